"""When a worker swaps, and what it serves when the current version is bad."""

import asyncio
import shutil
from types import SimpleNamespace

from models.store.folder import ModelFolder
from schemas.config import Worker
from schemas.corrections import correct
from schemas.inputs import decode_input
from scripts.deployment import wait_for
from tests.support import toy
from tests.support.learning import arrivals, paidan, send_corrections, send_rows
from tests.support.toy_papers import news
from training.train import train
from worker.console import explaining
from worker.sidecar.job import collected
from worker.stream.messages import StreamLoop

REFUSED = "the current version cannot be served"


def test_running_and_restarting_workers_serve_the_last_good_version_and_alert(town, folder, tmp_path):
    town.create()
    versions = ModelFolder(folder)
    good, bad = (
        versions.current(),
        train([toy.write(tmp_path / "b.jsonl", toy.rows(200))], folder, "fast").version,
    )
    running = town.start_worker()
    running.wait_for_event("assigned")
    (versions.version_path(bad) / "model" / "linear.safetensors").write_bytes(b"damaged")
    (folder / "current").write_text(bad)

    def serves_the_good_one(worker, seed):
        assert "has changed since training" in worker.wait_for_event(REFUSED)["reason"]
        send_rows(town, toy.rows(20, seed))
        town.wait_until_drained()
        assert worker.metric("paidan_model_refused") == worker.metric("paidan_model_info", version=good) == 1

    serves_the_good_one(running, seed=1)
    assert running.stop() == 0
    restarted = town.start_worker()
    serves_the_good_one(restarted, seed=2)
    assert [record.model for _, record in arrivals(town)] == [good] * 40
    paidan(town, "model", "rollback", folder)
    wait_for(lambda: not restarted.metric("paidan_model_refused"), "the alert to end")


def test_the_fields_of_a_version_that_is_swapped_in_reach_it_and_what_is_kept_for_it(town, folder, toy_paper):
    town.create()
    worker = town.start_worker()
    worker.wait_for_event("assigned")
    version = ModelFolder(toy_paper("stacktext")).current()
    shutil.copytree(toy_paper("stacktext") / "versions", folder / "versions", dirs_exist_ok=True)
    paidan(town, "model", "promote", folder, version)
    worker.wait_for_event("model ready", 2)
    (row,) = news(1)
    send_rows(town, [row])
    town.wait_until_drained()
    ((_, routed),) = arrivals(town)
    assert routed.model == version

    (tried,) = explaining.routed("messages", town.stream, decode_input(bytes(routed.message)))
    assert tried.candidates == routed.candidates
    send_corrections(town, [correct(routed, "li")])
    (kept,), _ = asyncio.run(collected(town.config, "messages"))
    assert kept.message.extra_fields == (("date", row["date"]), ("pages", "8"))


def test_a_swap_waits_until_the_batches_in_flight_are_committed(town):
    town.save()

    def decider(size):
        return SimpleNamespace(
            name="messages", stream=town.stream, settings=Worker(max_batch=size), version="v", errors=None
        )

    async def swap_with_one_in_flight():
        loop = StreamLoop(town.config, "messages", decider(size=1), None)
        loop._in_flight.add("a batch")
        swapping = asyncio.create_task(asyncio.to_thread(loop.swap, decider(size=2)))
        await asyncio.to_thread(wait_for, lambda: not loop._offers.empty(), "the offer")
        fetching = asyncio.create_task(loop._next_batch())
        early, _ = await asyncio.wait([fetching], timeout=0.1)
        loop._in_flight.remove(1)
        await swapping
        return early, await fetching

    assert asyncio.run(swap_with_one_in_flight()) == (set(), 2)
