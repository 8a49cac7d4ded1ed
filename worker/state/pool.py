"""The bounded pool: confident predictions by label, and unsure messages as unlabelled text."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from schemas.records import encode
from schemas.stored import StoredRow
from training.data.duplicates import BAND_SIZE, BANDS, SIMILAR, signature
from training.progress import chunks
from worker.state.redis import DAY, StreamStore

UNSURE = ""  # the bucket's name, which no label can have
AT_ONCE = 200  # Redis serves nobody else while a script runs
_SCRIPT = Path(__file__).with_name("pool.lua").read_text(encoding="utf-8")


def _short_signature(row: StoredRow) -> bytes:
    """A byte of each hash is enough to tell whether two of them are the same."""
    return (signature(row.message) >> 8).astype(np.uint8).tobytes()


class Pool(StreamStore):
    def cap(self, bucket: str) -> int:
        return self.settings.max_unsure if bucket == UNSURE else self.settings.max_per_label

    async def sizes(self) -> dict[str, int]:
        buckets = sorted(bucket.decode() for bucket in await self.client.smembers(f"{self.prefix}buckets"))
        pipeline = self.client.pipeline(transaction=False)
        for bucket in buckets:
            pipeline.zcard(f"{self.prefix}bucket:{bucket}")
        return dict(zip(buckets, await pipeline.execute(), strict=True))

    async def add(self, rows: Sequence[StoredRow]) -> int:
        """Counts those taken: not one whose id or near-duplicate is here. A full bucket sheds its oldest."""
        entries = []
        for row in await self.not_held_as_hashes(f"{self.prefix}rows", rows):
            bucket = row.label or UNSURE
            entries.append((row.id, bucket, self.cap(bucket), row.time, _short_signature(row), encode(row)))
        return await self._run("add", entries)

    async def sign_again(self) -> None:
        """After the rows' words have changed, or their near-duplicates would get in."""
        await self._run("sign", [(row.id, _short_signature(row)) for row in await self.rows()])

    async def drop(self, ids: Collection[str | bytes]) -> int:
        return await self._run("drop", [(id,) for id in ids])

    async def expire(self, now: float) -> None:
        before = now - self.settings.retention_days * DAY
        for bucket in await self.sizes():
            key = f"{self.prefix}bucket:{bucket}"
            await self.drop(await self.client.zrangebyscore(key, "-inf", before))
            await self.drop(await self.client.zrange(key, 0, -self.cap(bucket) - 1))  # a cap can be lowered

    async def rows(self) -> list[StoredRow]:
        return await self.rows_in(f"{self.prefix}rows")

    async def _run(self, action: str, entries: Sequence[tuple[object, ...]]) -> int:
        script, count = self.client.register_script(_SCRIPT), 0
        for some in chunks(entries, AT_ONCE):
            values = [value for entry in some for value in entry]
            count += await script(args=[self.prefix, action, BANDS, BAND_SIZE, SIMILAR, *values])
        return count
