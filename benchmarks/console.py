"""Times every page of the console, with a long review queue and 200 departments.

    python -m benchmarks.console LABELLED_FILE [--messages 100000]

The messages are a week of traffic, all of it in the review topic. A time runs from opening the connection to
the last byte of the answer. Signing in is slow on purpose, and is left out.
"""

import json
import random
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
import redis
from msgspec.structs import replace

from benchmarks.sidecar import traffic, trained_city
from models.classifier import Classifier
from schemas.inputs import decode_input
from schemas.records import encode, routed_record
from scripts.deployment import Deployment, wait_for
from scripts.visitor import Answer, Visitor
from training.progress import chunks
from training.reading import read_rows
from worker.console.accounts import Accounts, random_password

DEPARTMENTS, REPEATS, WEEK = 200, 50, 7 * 86400
BASE = "/streams/messages"


def fill_review(city: Deployment, file: Path, count: int) -> None:
    model, producer, start = Classifier.open(city.stream.model), city.producer(), time.time() - WEEK
    messages, labels, topic = (
        [row.message for row in read_rows(file)],
        list(city.stream.routes),
        city.stream.review_topic,
    )
    draw, sent = random.Random(0), 0
    for some in chunks(traffic(messages, count, 0), 1000):
        inputs = [decode_input(raw) for _, raw in some]
        for input, decision in zip(inputs, model.decide([each.message for each in inputs]), strict=True):
            record = routed_record("messages", str(input.id), decision, model.version, input.raw)
            record = replace(record, label=draw.choice(labels), review=True, sent_to=topic)
            sent += 1
            producer.produce(
                topic, encode(record), record.id, timestamp=int(1000 * (start + WEEK * sent / count))
            )
        producer.flush()


def requests(visitor: Visitor) -> Iterator[tuple[str, Callable[[], Answer]]]:
    issue = visitor.get(f"{BASE}/rising?by=size").found(r'href="[^"]+/(issue\?[^"]+)"')[0]
    pages = ["overview", "overview?span=week", "review", "audit", "waiting", "waiting?start=50000"]
    for page in [*pages, "rising", issue, "try", "models", "actions"]:
        yield page.partition("?id")[0], lambda page=page: visitor.get(f"{BASE}/{page}")

    text = visitor.get(f"{BASE}/review").found(r'(?s)data-part="text">(.*?)</p>')[0]
    yield "try, deciding", lambda: visitor.post(f"{BASE}/try", {"text": text})
    shown = [visitor.get(f"{BASE}/review")]

    def settle() -> Answer:
        address, label = (
            shown[0].found(r'action="([^"]+/choose[^"]+)"'),
            shown[0].found(r'name="label" value="([^"]+)"'),
        )
        shown[0] = visitor.get(visitor.post(address[0], {"label": label[0]}).headers["Location"])
        return shown[0]

    yield "a choice and the next message", settle


def milliseconds(request: Callable[[], Answer]) -> float:
    time.sleep(0.2)  # so that a page's repeats span the sidecar's own rounds of work
    began = time.perf_counter()
    if (status := request().status) != 200:
        raise RuntimeError(f"the console answered {status}")
    return 1000 * (time.perf_counter() - began)


def report(page: str, taken: list[float]) -> None:
    times = {"first": taken[0], "median": statistics.median(taken[1:]), "slowest": max(taken[1:])}
    print(json.dumps({"page": page} | {name: round(ms) for name, ms in times.items()}), flush=True)


def measure(city: Deployment, count: int) -> None:
    Accounts(city.config.console).add("timer", "operator", password := random_password(), "the benchmark")
    store = redis.Redis.from_url(city.config.redis.url)
    before, sidecar = store.info("memory")["used_memory"], city.start_sidecar()
    visitor = Visitor(f"http://127.0.0.1:{sidecar.wait_for_event('monitoring')['port']}")
    began = time.monotonic()
    visitor.sign_in("timer", password)
    meanwhile = []
    while f'"count">{count:,}<' not in visitor.get(f"{BASE}/try").text:
        meanwhile.append(milliseconds(lambda: visitor.get(f"{BASE}/waiting")))
    built = time.monotonic() - began
    city.wait_until_collected()
    began = time.monotonic()
    wait_for(lambda: 'class="issue"' in visitor.get(f"{BASE}/rising").text, "the issues", 3600)
    facts = {
        "seconds_to_build_the_queue": round(built),
        "seconds_to_find_issues": round(time.monotonic() - began),
        "redis_megabytes": (store.info("memory")["used_memory"] - before) >> 20,
        "sidecar_megabytes": psutil.Process(sidecar.pid).memory_info().rss >> 20,
    }
    print(json.dumps(facts), flush=True)
    if len(meanwhile) > 1:
        report("waiting, while the queue is built", meanwhile)
    for page, request in requests(visitor):
        report(page, [milliseconds(request) for _ in range(1 + REPEATS)])


def main() -> None:
    with trained_city(__doc__) as (city, file, count):
        routes = city.settings["routes"]
        routes |= {f"部门{number}": f"{city.prefix}.others" for number in range(DEPARTMENTS - len(routes))}
        city.create(partitions=2)
        fill_review(city, file, count)
        measure(city, count)


if __name__ == "__main__":
    main()
