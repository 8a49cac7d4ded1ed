"""The ids that must never be stored or learnt from again, and the stream that each was forgotten in.

Streams can share a model folder. But ids are unique only within a stream, and another stream's message
of the same id must go on waiting for its reviewer.
"""

from collections.abc import Iterable
from pathlib import Path

from models.store.files import write_json
from schemas.stored import Forgotten, ForgottenIn, StoredRow, decode_stored


class ForgottenIds:
    def __init__(self, folder: Path) -> None:
        self._ids_file, self._streams_file = folder / "forgotten.json", folder / "forgotten-in.json"

    def ids(self) -> frozenset[str]:
        path = self._ids_file
        return decode_stored(path.read_bytes(), Forgotten, path).ids if path.exists() else frozenset()

    def in_stream(self, name: str) -> frozenset[str]:
        """An id with no stream noted counts for all of them."""
        ids, streams = self.ids(), self._streams()
        return frozenset(id for id in ids if id not in streams or name in streams[id])

    def leave_out(self, rows: Iterable[StoredRow]) -> list[StoredRow]:
        forgotten = self.ids()
        return [row for row in rows if row.id not in forgotten]

    def add(self, id: str, stream: str) -> None:
        """Under the folder's lock. The stream is noted first, or the id would briefly count for all."""
        streams = self._streams()
        streams[id] = streams.get(id, frozenset()) | {stream}
        write_json(self._streams_file, ForgottenIn(streams))
        write_json(self._ids_file, Forgotten(self.ids() | {id}))

    def _streams(self) -> dict[str, frozenset[str]]:
        path = self._streams_file
        return decode_stored(path.read_bytes(), ForgottenIn, path).streams if path.exists() else {}
