"""Writes docs/schemas/ from the record types: python -m scripts.json_schemas"""

import json
from pathlib import Path
from typing import Any

from schemas.records import InputRecord, RoutedRecord, StatusRecord, json_schema

FOLDER = Path(__file__).parents[1] / "docs" / "schemas"
TYPES = {"input.json": InputRecord, "routed.json": RoutedRecord, "status.json": StatusRecord}


def schema_file(kind: type) -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **json_schema(kind)}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, kind in TYPES.items():
        (FOLDER / name).write_text(json.dumps(schema_file(kind), indent=2) + "\n")
