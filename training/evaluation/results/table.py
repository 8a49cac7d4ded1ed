"""Routed records as rows and columns.

The header comes first, but the last record can bring a new field or a longer text. So the rows wait on
disk until all have been seen.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from schemas.errors import PaidanError
from schemas.records import RoutedRecord, decode_json, encode, top_level
from training.reading.columns import distinct

Cell = str | float
CELL_UNITS = 32_766  # UTF-16 units in one of Excel's cells, less one for what CSV may put in front
MOST_COLUMNS = 16_384

_TEXT = msgspec.json.Decoder(str)
_WAITING = msgspec.json.Decoder(tuple[dict[str, Cell], dict[str, str]])


class Table:
    def __init__(self, batches: Iterable[list[RoutedRecord]], waiting: Path) -> None:
        self._waiting, self.count = waiting, 0
        self._decided: dict[str, bool] = {}  # whether any row fills the column
        self._fields = {"id": 1}  # how many cells the longest value takes
        with waiting.open("wb") as file:
            for record in (record for records in batches for record in records):
                decided, fields = _decided(record), _fields(record)
                self._widen(decided, fields)
                file.write(encode((decided, fields)) + b"\n")
                self.count += 1
        self._shown = [name for name, filled in self._decided.items() if filled]
        # No name here is one that the reader takes for a label, so a guess is never learnt as the truth.
        names = [
            name if n == 0 else f"{name} (continued)"
            for name, cells in self._fields.items()
            for n in range(cells)
        ]
        self.header = distinct(["id", *self._shown, *(name[:255] for name in names[1:])])

    def _widen(self, decided: dict[str, Cell], fields: dict[str, str]) -> None:
        for name, value in decided.items():
            self._decided[name] = self._decided.get(name, False) or value != ""
        for name, text in fields.items():
            if name not in self._fields or len(text) > CELL_UNITS // 2:
                self._fields[name] = max(self._fields.get(name, 1), len(_pieces(text)))
                if sum(self._fields.values()) + len(decided) > MOST_COLUMNS:
                    raise PaidanError(f"The rows have over {MOST_COLUMNS:,} fields. Write .jsonl instead.")

    def __iter__(self) -> Iterator[list[Cell]]:
        with self._waiting.open("rb") as file:
            for decided, fields in map(_WAITING.decode, file):
                row: list[Cell] = []
                for name, cells in self._fields.items():
                    text = fields.get(name, "")
                    row += [text] if cells == 1 else (_pieces(text) + [""] * cells)[:cells]
                row[1:1] = [decided[name] for name in self._shown]
                yield row


def _decided(record: RoutedRecord) -> dict[str, Cell]:
    second, third, *_ = (*record.candidates[1:], None, None)
    return {
        "predicted_label": record.label,
        "confidence": record.confidence,
        "review": "yes" if record.review else "no",
        "review_reason": record.review_reason or "",
        "why": " | ".join(phrase.text for phrase in record.phrases),
        "second_choice": second.label if second else "",
        "third_choice": third.label if third else "",
        "summary": record.summary or "",
        "model": record.model,
    }


def _fields(record: RoutedRecord) -> dict[str, str]:
    """A number stays as it was written, since it may be a phone number or a 19-digit id."""
    fields = {}
    for name, value in top_level(bytes(record.message)).items():
        token = bytes(value)
        fields[name] = (
            decode_json(token, _TEXT) if token[:1] == b'"' else "" if token == b"null" else token.decode()
        )
    return fields | {"id": record.id}


def _pieces(text: str) -> list[str]:
    size = CELL_UNITS if max(text, default="") <= "\uffff" else CELL_UNITS // 2
    return [text[start : start + size] for start in range(0, len(text), size)]
