"""A stream's `envelope`: JMESPath expressions that find the rows in a record, and presets of them."""

import re
from functools import cache
from typing import Annotated, Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions
from jmespath.parser import ParsedResult
from pydantic import AfterValidator, BaseModel, ConfigDict, PositiveInt, model_validator

_PAYLOAD = "payload || @"  # Kafka Connect wraps a value only when it sends the schema too
_NO_PAYLOAD = "sort(keys(@)) == ['payload', 'schema'] && !payload"

PRESETS = {
    "debezium": {
        "rows": f"{_PAYLOAD} | after || @",  # a flattened record is its own row
        "deleted": f"{_PAYLOAD} | op == 'd' || op == 't'",
        "skipped": f"({_NO_PAYLOAD}) || ({_PAYLOAD} | op == 'm')",
    },
    "connect": {"rows": _PAYLOAD, "skipped": _NO_PAYLOAD},
    "canal": {
        "rows": "data",
        "deleted": "type == 'DELETE' || type == 'delete'",  # Maxwell's records differ only in this
        "skipped": "isDdl == `true` || (contains(keys(@), 'data') && !data)",
    },
}
# How to tell each preset's records, for the dead letter of a stream that is not set up for them.
SIGNS = {
    "debezium": f"{_PAYLOAD} | op && (contains(keys(@), 'after') || contains(keys(@), 'before') || source)",
    "connect": "contains(keys(@), 'schema') && contains(keys(@), 'payload')",
    "canal": "isDdl != `null` || (type && type(data) == 'array')",
}

# Quoted parts are matched too, so that only a bare name reaches the group.
_NAME = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`(?:[^`\\]|\\.)*`|(\w+)""")


@cache
def compiled(expression: str) -> ParsedResult:
    """JMESPath wants quotes around a name that is not ASCII. Here 数据.列表 needs none."""
    return jmespath.compile(
        _NAME.sub(lambda name: f'"{name[1]}"' if name[1] and not name[1].isascii() else name[0], expression)
    )


def _valid(expression: str) -> str:
    try:
        _check(compiled(expression).parsed)
    except JMESPathError as error:
        reason = str(error).partition("\n")[0].removesuffix(", for expression:").rstrip(":.")
        raise ValueError(f"{expression!r} is not a JMESPath expression ({reason})") from None
    return expression


def _check(node: Any) -> None:
    """The mistakes that JMESPath would report only on a record, or never."""
    if not isinstance(node, dict):  # a slice's children are numbers
        return
    if node["type"] == "function_expression":
        name, given = node["value"], len(node["children"])
        if name not in Functions.FUNCTION_TABLE:
            raise ValueError(f"JMESPath has no function {name}()")
        wanted = Functions.FUNCTION_TABLE[name]["signature"]
        if given < len(wanted) or (given > len(wanted) and not wanted[-1].get("variadic")):
            raise ValueError(f"{name}() takes {len(wanted)} argument(s), and is given {given}")
    if node["type"] == "comparator" and node["children"][1]["type"] == "field":
        # op == "d" is never true, so every delete would be dispatched.
        name = node["children"][1]["value"]
        raise ValueError(
            f"{name} would be read as a field's name. Write '{name}' for text, "
            f"`{name}` for true, false or null, or @.{name} for the field"
        )
    for child in node["children"]:
        _check(child)


Expression = Annotated[str, AfterValidator(_valid)]


class Envelope(BaseModel):
    """Each expression is given the whole record."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    preset: str | None = None  # supplies the expressions that are not given
    rows: Expression = "@"  # an object, or a list of them
    deleted: Expression | None = None  # true when those rows have been deleted
    skipped: Expression | None = None  # true when the record holds no message, such as a change of schema
    max_rows: PositiveInt = 1000

    @model_validator(mode="before")
    @classmethod
    def _from_preset(cls, given: Any) -> Any:
        table = {"preset": given} if isinstance(given, str) else given
        if not isinstance(table, dict) or table.get("preset") is None:
            return table
        if str(table["preset"]) not in PRESETS:
            raise ValueError(f"use one of {', '.join(PRESETS)}, or a table of rows, deleted and skipped")
        return PRESETS[table["preset"]] | table
