"""A server's password, from its file or the environment."""

from schemas.config import Kafka
from schemas.errors import PaidanError
from schemas.learning import Redis


def password_of(server: Kafka | Redis) -> str | None:
    if not server.password_file:
        return server.password.get_secret_value() if server.password else None
    try:
        return server.password_file.read_text(encoding="utf-8-sig").rstrip("\n")
    except (OSError, UnicodeDecodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise PaidanError(f"Cannot read password_file {server.password_file}: {reason}.") from None
