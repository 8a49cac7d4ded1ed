"""Puts back what the release of format 1 stored, as a site that upgrades would have it."""

import base64
import json
import shutil
import tarfile
import tomllib
from contextlib import contextmanager
from pathlib import Path

import msgspec
import redis

from models.store.ids import StoredIds
from models.text.masking import masked
from schemas.message import Message
from scripts.deployment import Deployment
from tests.support.learning import everything_in_files

FORMAT_1 = Path(__file__).parents[1] / "released" / "format-1"
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_bytes())
PREFIX = "released"  # of the recorded topics, groups and keys
FOR_EVER = 100_000  # days, so that nothing expires however old the fixtures are


# What the fixtures' messages hold that the release did not mask.
DETAILS = ("张某某", "1203室", "湘A00X00", "wxid_example01", "88880000", "<p style")
REAL_IDS = {hashed: id for id, hashed in EXPECTED["hashed_ids"].items()}


def details_in(text):
    """Those details, and the release's hashes of ids, which trying every number reverses."""
    return [each for each in (*DETAILS, *REAL_IDS) if each in text]


def details_in_folder(folder):
    """Outside the versions, which never change, and whose vocabularies hold what they were trained on."""
    return details_in(everything_in_files(folder, skip=["versions"]))


def as_upgraded(written, model, real_id=False):
    """A row or a card that the release wrote, as an upgrade must leave it."""
    ids, id = StoredIds(model), written["id"]
    if id in REAL_IDS:
        id = ids.of(REAL_IDS[id]) if real_id else ids.hashed(REAL_IDS[id])
    message = masked(msgspec.convert(written["message"], Message))
    return written | {"id": id, "message": msgspec.json.decode(msgspec.json.encode(message))}


def unpack_model(home):
    for path in FORMAT_1.glob("archives/*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(home, filter="data")
    return home / "model"


def unpack_console(home):
    return shutil.copytree(FORMAT_1 / "console", home / "console")


def json_lines(raw):
    return [json.loads(line) for line in raw.splitlines()]


def recorded(name, prefix=PREFIX):
    """The lines of redis.jsonl or kafka.jsonl, under a site's own prefix."""
    return json_lines((FORMAT_1 / name).read_bytes().replace(PREFIX.encode(), prefix.encode()))


def assert_kept(today, written, where="it"):
    """Everything that the release wrote is in what was read. Later formats may add fields."""
    today = msgspec.json.decode(msgspec.json.encode(today))
    if isinstance(written, dict):
        for name in written.keys() - {"format"}:
            assert name in today, f"{where} has lost {name}"
            assert_kept(today[name], written[name], f"{where}.{name}")
    elif isinstance(written, list):
        assert len(today) == len(written), where
        for index, pair in enumerate(zip(today, written, strict=True)):
            assert_kept(*pair, f"{where}[{index}]")
    else:
        assert today == written, where


@contextmanager
def restored_site(bootstrap, redis_url, home):
    """With Kafka's records back, and Redis still empty."""
    unpack_console(home)
    with Deployment(bootstrap, home, unpack_model(home)) as site:
        config = (FORMAT_1 / "paidan.toml").read_text(encoding="utf-8")
        site.table = tomllib.loads(config.replace(PREFIX, site.prefix))
        site.table["kafka"]["bootstrap"] = bootstrap
        site.table["redis"] = {"url": redis_url}
        site.table["learning"]["retention_days"] = site.table["console"]["rising_days"] = FOR_EVER
        site.create()
        producer = site.producer()
        # The offsets come out as recorded. The timestamps are today's, since a broker may refuse others.
        for record in recorded("kafka.jsonl", site.prefix):
            headers = [(name, _bytes(value)) for name, value in record["headers"]]
            pair = (record["key"], _bytes(record["value"]))
            site.send([pair], producer=producer, topic=record["topic"], headers=headers)
        yield site


def restore_redis(site):
    """No key is given its recorded time to live."""
    with redis.Redis.from_url(site.config.redis.url) as client:
        for entry in recorded("redis.jsonl", site.prefix):
            key, value = entry["key"], entry["value"]
            match entry["type"]:
                case "string":
                    client.set(key, _bytes(value))
                case "set":
                    client.sadd(key, *value)
                case "zset":
                    client.zadd(key, dict(value))
                case "hash":
                    client.hset(key, mapping={_bytes(field): _bytes(each) for field, each in value})


def _bytes(value):
    if isinstance(value, dict):
        return base64.b64decode(value["base64"])
    return None if value is None else value.encode()
