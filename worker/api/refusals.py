"""Every answer but a decision: its cause, its status, and its JSON body."""

from typing import Annotated, Literal, get_args

import msgspec

from schemas.envelopes import Skipped
from schemas.records import Cause

HttpCause = Literal[
    "unauthorized",
    "forbidden",
    "not_found",
    "wrong_method",
    "too_slow",
    "compressed",
    "overloaded",
    "unavailable",
]
AnyCause = Cause | Skipped | HttpCause

STATUSES: dict[str, int] = {
    **dict.fromkeys([*get_args(Cause), *get_args(Skipped)], 422),
    "not_utf8": 400,
    "not_json": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "wrong_method": 405,
    "too_slow": 408,
    "too_large": 413,
    "compressed": 415,
    "overloaded": 429,
    "unavailable": 503,
}


class Problem(msgspec.Struct, omit_defaults=True):
    """Why nothing was decided. For bad input, the cause and detail are those of its dead letter."""

    cause: Annotated[str, msgspec.Meta(extra_json_schema={"enum": sorted(STATUSES)})]
    detail: str
    index: int | None = None  # of the record at fault, in an array
    row: int | None = None  # of the row at fault, in an envelope of several


class Refusal(Exception):
    """Its detail never quotes the request."""

    def __init__(
        self,
        cause: AnyCause,
        detail: str,
        index: int | None = None,
        row: int | None = None,
        headers: dict[str, str] | None = None,
    ) -> None:
        super().__init__(detail)
        self.status, self.problem, self.headers = STATUSES[cause], Problem(cause, detail, index, row), headers
