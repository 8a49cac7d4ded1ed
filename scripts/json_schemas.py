"""Writes docs/schemas/ from the record types: python -m scripts.json_schemas"""

import json
from pathlib import Path
from typing import Any

import msgspec

from schemas.records import InputRecord, RoutedRecord, StatusRecord

FOLDER = Path(__file__).parents[1] / "docs" / "schemas"
TYPES = {"input.json": InputRecord, "routed.json": RoutedRecord, "status.json": StatusRecord}


def json_schema(kind: type) -> dict[str, Any]:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(kind)}
    if kind is InputRecord:
        not_blank = {"type": "string", "pattern": r"\S"}
        schema["anyOf"] = [
            {"required": [name], "properties": {name: not_blank}} for name in ("text", "title")
        ]
    return json.loads(json.dumps(schema))  # a default of () is [] in the file


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, kind in TYPES.items():
        (FOLDER / name).write_text(json.dumps(json_schema(kind), indent=2) + "\n")
