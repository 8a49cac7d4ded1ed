"""Records and rows for the learning tests, and what became of them."""

import asyncio
import gzip
import json
import random
import time
from pathlib import Path

import msgspec
from typer.testing import CliRunner

from schemas.corrections import decode_routed
from schemas.message import Message
from schemas.records import RoutedRecord, encode
from schemas.stored import StoredRow
from scripts.audit import read_topics
from tests.support import toy
from worker.cli import app_for
from worker.state.pool import Pool
from worker.state.redis import open_redis

ROADS, AIR, SCHOOLS = toy.TOPICS
HEALTH, HEALTH_WORDS = "卫生健康", ["医院", "护士", "挂号", "疫苗", "门诊", "药房"]


def health_rows(count, seed):
    """Toy rows for a department that the first model has never heard of."""
    draw, made = random.Random(seed), []
    for row in toy.rows(count, seed):
        title = "".join(draw.sample(HEALTH_WORDS, 2))
        made.append(row | {"title": title, "text": row["text"].replace(row["title"], title), "label": HEALTH})
    return made


def stored(rows, origin, **fields):
    return [
        StoredRow(
            **{"id": row["id"], "label": row["label"], "time": time.time()} | fields,
            message=Message(row["text"], row["title"]),
            origin=origin,
        )
        for row in rows
    ]


def wrongly(rows):
    return [row | {"label": {ROADS: AIR, AIR: SCHOOLS, SCHOOLS: ROADS}[row["label"]]} for row in rows]


def decided(row, **fields):
    """The routed record that a sure and right model would make of a toy row."""
    usual = {"stream": "messages", "id": row["id"], "revision": 0, "label": row["label"], "confidence": 0.99}
    usual |= {"review": False, "candidates": (), "decided_by": "model", "model": "v"}
    message = {name: value for name, value in row.items() if name != "label"}
    return RoutedRecord(**usual | fields, message=msgspec.Raw(encode(message)))


def send_rows(town, rows):
    town.send((row["id"], encode({key: row[key] for key in row if key != "label"})) for row in rows)


def send_corrections(town, records, **options):
    pairs = [(record.id, encode(record)) for record in records]
    town.send(pairs, topic=town.stream.corrections_topic, **options)


def arrivals(town):
    """(topic, routed record), from the departments and the review topic."""
    topics = [*town.stream.department_topics, town.stream.review_topic]
    return [(each.topic(), decode_routed(each.value())) for each in read_topics(town.bootstrap, topics)]


def holders(arrived):
    """By id, the topics whose consumer holds the message if it keeps the highest revision."""
    kept, holding = {}, {}
    for topic, record in arrived:
        if (topic, record.id) not in kept or record.revision > kept[topic, record.id].revision:
            kept[topic, record.id] = record
    for (topic, id), record in kept.items():
        holding.setdefault(id, set()).update([] if record.withdrawn else [topic])
    return holding


def with_redis(town, work):
    """Runs `work(client, config, name)`."""

    async def run():
        async with open_redis(town.config) as client:
            return await work(client, town.config, "messages")

    return asyncio.run(run())


def _as_text(answer):
    """Not its repr, in which no Chinese word could be found."""
    if isinstance(answer, dict):
        answer = list(answer.items())
    if isinstance(answer, list | tuple | set):
        return "\n".join(map(_as_text, answer))
    return answer.decode(errors="replace") if isinstance(answer, bytes) else str(answer)


def everything_in_redis(town):
    async def read(client, config, name):
        found = []
        async for key in client.scan_iter(f"{Pool(client, config, name).prefix}*"):
            command = {b"hash": ["HGETALL", key], b"zset": ["ZRANGE", key, 0, -1], b"set": ["SMEMBERS", key]}
            found.append(
                (key, await client.execute_command(*command.get(await client.type(key), ["GET", key])))
            )
        return _as_text(found)

    return with_redis(town, read)


def everything_in_files(folder, skip=()):
    """The model folder's or the console's, unpacked."""
    contents, paths = [], (path for path in folder.rglob("*") if set(skip).isdisjoint(path.parts))
    for path in filter(Path.is_file, sorted(paths)):
        raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        contents.append(raw.decode(errors="replace"))
    return "\n".join(contents)


def paidan(town, *arguments, code=0):
    """Runs a command in this process, which saves a second of imports."""
    words = list(map(str, arguments))
    done = CliRunner().invoke(
        app_for(words), words, env={"PAIDAN_CONFIG": str(town.path)}, catch_exceptions=False
    )
    assert done.exit_code == code, done.output
    return done.stdout


def pool_of(town):
    return json.loads(paidan(town, "pool", "--json"))
