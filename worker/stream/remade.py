"""Keeps default ids unique when the input topic is deleted and made again, and its offsets start over.

Deleting a topic deletes its commits too, so the first input's id is noted in those of the corrections.
"""

import dataclasses
from collections.abc import Sequence

from aiokafka import ConsumerRecord

from schemas.config import Config
from worker.kafka.clients import deadline, open_admin
from worker.kafka.lag import read_commits
from worker.kafka.topics import partitions_of
from worker.stream.deliveries import REMADE, SOURCE

MARK_LENGTH = 8


@dataclasses.dataclass(frozen=True)
class InputTopic:
    id: str = ""
    first_id: str = ""

    def marked(self, records: list[ConsumerRecord]) -> list[ConsumerRecord]:
        """Adds the header that `default_id` looks for. A replayed record has its own, or needs none."""
        if not self.id or self.id == self.first_id:
            return records
        mark = (REMADE, self.id[:MARK_LENGTH].encode())
        return [each if SOURCE in dict(each.headers) else _with_header(each, mark) for each in records]


def _with_header(record: ConsumerRecord, header: Sequence[object]) -> ConsumerRecord:
    return dataclasses.replace(record, headers=[*record.headers, header])


async def read_input_topic(config: Config, name: str, id: str) -> InputTopic:
    """`id` is the one that the input has now."""
    kafka, stream = config.kafka, config.streams[name]
    if stream.shadow:
        return InputTopic(id, id)
    async with open_admin(kafka) as admin, deadline(kafka, "reading the commits"):
        partitions = await partitions_of(admin, [stream.corrections_topic])
        commits = await read_commits(admin, config.corrections_group(name), partitions)
    notes = [commits[partition].metadata for partition in sorted(commits)]
    return InputTopic(id, next(filter(None, notes), id))
