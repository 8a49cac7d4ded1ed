"""Erases one message from all that learning and the console keep, and says where it remains."""

from dataclasses import dataclass, field

from models.store.folder import ModelFolder
from models.store.ids import unkeyed_hash
from models.store.reports import RunReports
from models.store.rows import RowStore
from models.store.workspace import discard_unfinished
from schemas.config import Config
from schemas.corrections import AUDIT_KEY
from schemas.errors import PaidanError
from training.upgrading import upgrade_folder
from worker.kafka.clients import deadline, open_admin
from worker.kafka.publisher import Outgoing, Publisher
from worker.kafka.topics import partitions_of
from worker.state.actions import ActionLog
from worker.state.audits import AuditSample
from worker.state.desk import Desk
from worker.state.human_labels import HumanLabels
from worker.state.pool import Pool
from worker.state.recent import Recent
from worker.state.redis import open_redis
from worker.state.upgrading import Upgrade


@dataclass
class Forgetting:
    erased: list[str] = field(default_factory=list)
    remains: list[str] = field(default_factory=list)


async def forget_message(config: Config, name: str, id: str) -> Forgetting:
    stream, done = config.streams[name], Forgetting()
    folder = ModelFolder(stream.model)
    folder.current()
    upgrade_folder(folder)
    forms = folder.ids.forms(id)
    # The folder first: its list of forgotten ids keeps the message out, whatever fails below.
    if versions := RowStore(folder).forget(id, name):
        done.erased.append(f"the training rows of {', '.join(versions)}")
    if reports := RunReports(folder).forget(id):
        done.erased.append(f"{reports} of the gate's reports")
    if not discard_unfinished(folder):
        done.remains.append("the training that is running now, and the version that it will make")
    try:
        # With format 1's hash, since the upgrade below replaces that only if Redis and Kafka are up.
        if actions := ActionLog(config.console).forget(name, forms | {unkeyed_hash(id)}):
            done.erased.append(f"{actions} lines of the console's record of actions")
        async with open_redis(config) as client:
            await Upgrade(client, config, name).run()
            human_labels = HumanLabels(client, config, name)
            # Before the tombstones, which a choice that is still to be sent would follow.
            queued = await Desk(client, config, name, "review").drop(forms)
            await Desk(client, config, name, "audit").drop(forms)
            await _send_tombstones(
                config, name, [id.encode(), *(AUDIT_KEY + each.encode() for each in forms)]
            )
            found = {
                "the pool": await Pool(client, config, name).drop(forms),
                "the audit sample": await AuditSample(client, config, name).drop(forms),
                "the review queue": queued,
                "the recent messages and rising issues": await Recent(client, config, name).drop(forms),
                "people's labels": await human_labels.holds(forms),
            }
            await human_labels.catch_up()
    except PaidanError as error:
        raise PaidanError(
            f"{error} No retraining will use {id}. Run this again to finish erasing it."
        ) from None
    done.erased += [f"{store} in Redis" for store, held in found.items() if held]
    done.remains += [
        f"{stream.corrections_topic}, until Kafka compacts away what the tombstones just sent replace",
        f"{stream.topic} and the topics that it was routed to, until their retention ends: "
        f"{stream.review_topic} and {stream.dead_topic} keep records for ever",
        f"a hash of its id, with the topic that holds it, in {stream.ledger_topic} if it was corrected",
        "the weights of any version trained on it, and a hash of its words in their split.json, until pruned",
        "Redis's files on disk, until BGREWRITEAOF and BGSAVE",
        "the departments' own systems, your original training files, and backups",
    ]
    return done


async def _send_tombstones(config: Config, name: str, keys: list[bytes]) -> None:
    """To every partition, since producers differ in where they put a key."""
    kafka, topic = config.kafka, config.streams[name].corrections_topic
    async with open_admin(kafka) as admin, deadline(kafka, "finding the corrections"):
        partitions = await partitions_of(admin, [topic])
    async with Publisher(kafka) as publisher:
        await publisher.publish(
            [Outgoing(topic, key, None, partition=each.partition) for key in keys for each in partitions]
        )
