"""Format 1 had no ledger: its corrections topic alone said who held a corrected message."""

from confluent_kafka import Consumer, TopicPartition
from msgspec.structs import replace

from schemas.corrections import routed_of
from scripts.audit import read_topics
from tests.support.learning import arrivals, paidan, send_corrections
from tests.support.released import restored_site

MOVED = "13800002003"  # from 卫生计生 to 城市管理


def test_a_rival_of_a_correction_from_before_the_upgrade_takes_the_message_from_its_holder(
    bootstrap, redis_url, tmp_path
):
    with restored_site(bootstrap, redis_url, tmp_path) as site:
        topic, routes = site.stream.corrections_topic, site.stream.routes
        records = list(read_topics(bootstrap, [topic]))
        released_worker = Consumer({**site.client, "group.id": site.config.corrections_group("messages")})
        released_worker.commit(offsets=[TopicPartition(topic, 0, len(records))], asynchronous=False)
        released_worker.close()

        worker = site.start_worker()
        assert worker.wait(120) == 1 and "paidan init --create-topics" in worker.output
        assert "Noted 8 earlier corrections" in paidan(site, "init", "--create-topics")
        assert "Noted" not in paidan(site, "init", "--create-topics")

        moved = routed_of(next(each.value() for each in records if each.key() == MOVED.encode()))
        send_corrections(site, [moved, replace(moved, label="交通运输", by="wang")])
        site.start_worker()
        site.wait_until_corrected()
        sent = {topic: (each.revision, each.withdrawn) for topic, each in arrivals(site) if each.id == MOVED}
        assert sent.pop(routes["卫生计生"]) == (2, True)  # again: nothing records its first withdrawal
        assert sent == {routes["交通运输"]: (2, False), routes["城市管理"]: (2, True)}
