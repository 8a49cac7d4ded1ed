"""How the terminal, the report and the console write a share."""


def percent(share: float | None, sign: str = "") -> str:
    return "–" if share is None else f"{share:{sign}.1%}"
