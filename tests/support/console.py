"""Messages for the console's tests, and what became of them."""

import random
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from schemas.records import encode
from scripts.deployment import wait_for
from scripts.visitor import Visitor
from tests.support import toy
from tests.support.learning import arrivals, holders, with_redis
from worker.state.desk import Desk

PASSWORD = "correct horse 电池"
TO_A_PERSON, UNDECIDED = "转人工", "待定"
DEPARTMENTS = [*(f"第{number}街道办" for number in range(1, 199)), "住房和城乡建设局", "Parks & <Trees>"]
REVIEW = "/streams/messages/review"
_seeds = count(100)


def apart(work, *arguments):
    """On a thread, since Playwright keeps an event loop running in the test's own."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work, *arguments).result()


def queued(city, name="messages"):
    return apart(with_redis, city, lambda client, config, _: Desk(client, config, name, "review").waiting())


def to_review(city, number=1, name="messages", **fields):
    """Sends rows through the worker, one after another, and returns them once they all wait."""
    rows = [
        row | {"text": f"{row['text']}，{TO_A_PERSON}"} | fields for row in toy.rows(number, next(_seeds))
    ]
    city.send([(None, encode(row)) for row in rows], name)
    wait_for(lambda: {row["id"] for row in rows} <= set(queued(city, name)), "the messages to wait")
    return rows


def wait_until_held(city, id, *labels):
    wanted = {city.stream.routes[label] for label in labels}
    wait_for(lambda: holders(arrivals(city)).get(id) == wanted, f"{id} to be with {labels}")
    return [record for _, record in arrivals(city) if record.id == id]


def signed_in(city, name="li", address=None):
    visitor = Visitor(address or city.address)
    assert visitor.sign_in(name, PASSWORD).status == 303
    return visitor


def complaints(site, problem, number, seed=0):
    """Rows about one problem, each with other words around it."""
    draw = random.Random(seed)

    def other_words(size):
        return "".join(chr(draw.randrange(0x6000, 0x7000)) for _ in range(size))

    return [
        {
            "id": f"{site}{problem}{index}",
            "title": f"{other_words(2)}{site}{problem}{other_words(2)}",
            "text": f"{other_words(12)}，{site}{other_words(3)}{problem}，{other_words(12)}",
        }
        for index in range(number)
    ]
