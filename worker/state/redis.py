"""The connection to Redis, and the names of a stream's keys."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from redis import RedisError
from redis.asyncio import Redis

from models.store.folder import ModelFolder
from schemas.config import Config, password_of
from schemas.errors import PaidanError
from schemas.stored import S, StoredRow, decode_stored
from schemas.translatable import translatable

HOUR, DAY = 3600, 86400
KEY_PREFIX = "paidan:1"  # the number is the format of the keys' layout; each value has its own


def connect_redis(config: Config) -> Any:
    """It connects when first used, and again after a failure."""
    seconds = config.redis.deadline_seconds
    return Redis.from_url(
        config.redis.url,
        password=password_of(config.redis),
        socket_timeout=seconds,
        socket_connect_timeout=seconds,
    )


def redis_failure(config: Config, error: RedisError) -> PaidanError:
    # Only the kind: redis-py quotes a failed command, and commands hold messages.
    reason = translatable(
        "redis_failed",
        "Redis at {url} failed ({kind}). "
        "Check that it is running and has memory to spare, and the [redis] settings.",
        url=str(config.redis.url),
        kind=type(error).__name__,
    )
    return PaidanError(reason)


@asynccontextmanager
async def open_redis(config: Config) -> AsyncIterator[Any]:
    try:
        async with connect_redis(config) as client:
            yield client
    except RedisError as error:
        raise redis_failure(config, error) from None


class StreamStore:
    def __init__(self, client: Any, config: Config, name: str) -> None:
        self.client, self.config, self.name = client, config, name
        self.stream, self.settings = config.streams[name], config.learning
        if self.stream.shadow:
            raise PaidanError(f"{name} is a shadow, and only live streams learn. Name one with --stream.")
        self.folder = ModelFolder(self.stream.model)
        self.prefix = f"{KEY_PREFIX}:{config.group(name)}:"

    def read(self, raw: bytes, kind: type[S]) -> S:
        return decode_stored(raw, kind, f"A row in Redis under {self.prefix}")

    async def read_many(self, key: str, fields: Sequence[str], kind: type[S]) -> dict[str, S]:
        """Those that the hash has, in the order asked for."""
        found = await self.client.hmget(key, fields) if fields else []
        return {field: self.read(raw, kind) for field, raw in zip(fields, found, strict=True) if raw}

    async def not_held_as_hashes(self, key: str, rows: Sequence[StoredRow]) -> list[StoredRow]:
        """Leaves out a repeat of a message that came from format 1, which hashed its ticket number."""
        hashes = [self.folder.ids.hashed(row.id) for row in rows]
        found = await self.client.hmget(key, hashes) if rows else []
        return [row for row, id, held in zip(rows, hashes, found, strict=True) if id == row.id or not held]

    async def rows_in(self, key: str, fields: str = "*") -> list[StoredRow]:
        found = {field: raw async for field, raw in self.client.hscan_iter(key, fields, count=1000)}
        return [self.read(raw, StoredRow) for raw in found.values()]
