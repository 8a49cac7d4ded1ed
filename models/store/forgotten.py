"""The ids that must never be stored or learnt from again, and the stream that each was forgotten in.

Streams can share a model folder. But ids are unique only within a stream, and another stream's message
of the same id must go on waiting for its reviewer.
"""

from collections.abc import Iterable, Iterator, Set
from pathlib import Path

from models.store.files import write_json
from models.store.ids import StoredIds
from schemas.errors import PaidanError
from schemas.stored import Forgotten, ForgottenIn, StoredRow, decode_stored, is_outdated


class IdSet(Set[str]):
    """It also contains an id of which it has only the hash."""

    def __init__(self, members: Iterable[str] = (), ids: StoredIds | None = None) -> None:
        self._members, self._ids = frozenset(members), ids

    def __contains__(self, id: object) -> bool:
        return id in self._members or bool(self._ids and self._ids.hashed(str(id)) in self._members)

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)


class ForgottenIds:
    def __init__(self, folder: Path, ids: StoredIds) -> None:
        self._ids_file, self._streams_file = folder / "forgotten.json", folder / "forgotten-in.json"
        self._ids = ids

    def ids(self) -> IdSet:
        stored = self._read()
        return IdSet(stored.ids, self._ids if stored.key_name else None)

    def in_stream(self, name: str) -> IdSet:
        """An id with no stream noted counts for all of them."""
        stored, streams = self._read(), self._streams()
        ids = (id for id in stored.ids if id not in streams or name in streams[id])
        return IdSet(ids, self._ids if stored.key_name else None)

    def leave_out(self, rows: Iterable[StoredRow]) -> list[StoredRow]:
        forgotten = self.ids()
        return [row for row in rows if row.id not in forgotten]

    def add(self, id: str, stream: str) -> None:
        """Under the folder's lock."""
        ids, streams, forms = self._read().ids, self._streams(), self._ids.forms(id)
        for form in forms:
            streams[form] = streams.get(form, frozenset()) | {stream}
        self._write(ids | forms, streams)

    def upgrade(self) -> None:
        """Under the folder's lock."""
        if self._ids_file.exists() and is_outdated(self._ids_file.read_bytes(), Forgotten):
            streams = {self._ids.of(id): names for id, names in self._streams().items()}
            self._write(frozenset(map(self._ids.of, self._read().ids)), streams)

    def _read(self) -> Forgotten:
        path, key = self._ids_file, self._ids.key_path
        stored = decode_stored(path.read_bytes(), Forgotten, path) if path.exists() else Forgotten()
        if stored.key_name and not (key.exists() and stored.key_name == self._ids.key_name):
            raise PaidanError(
                f"{key} is missing or is another folder's, so forgotten messages would come back. "
                f"Restore it. If it is lost, delete {path}, and run `paidan forget` again for each id."
            )
        return stored

    def _streams(self) -> dict[str, frozenset[str]]:
        path = self._streams_file
        return decode_stored(path.read_bytes(), ForgottenIn, path).streams if path.exists() else {}

    def _write(self, ids: frozenset[str], streams: dict[str, frozenset[str]]) -> None:
        """The streams first, or a new id would briefly count for all."""
        write_json(self._streams_file, ForgottenIn(streams), private=True)
        write_json(self._ids_file, Forgotten(ids, self._ids.key_name), private=True)
