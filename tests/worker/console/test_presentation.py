from collections import Counter
from typing import get_args

from schemas.console import ActionKind, Role
from schemas.message import ReviewReason
from schemas.records import Closure
from schemas.stored import Outcome
from worker.console.chart import COLOURS, chart
from worker.console.request import templates
from worker.state.traffic import REVIEW


def test_every_stored_code_has_a_name_on_the_pages():
    names = templates("zh").globals["names"]
    for table, codes in [
        (names.actions, ActionKind),
        (names.roles, Role),
        (names.closures, Closure),
        (names.states, Outcome),
        (names.outcomes, Outcome),
        (names.review_reasons, ReviewReason),
    ]:
        assert set(get_args(codes)) <= table.keys()


def test_the_chart_keeps_every_message_of_200_departments():
    hour = Counter({f"d{number}": number for number in range(1, 201)} | {REVIEW: 50})
    drawn = chart(range(12), [hour] * 12, 6)
    assert (drawn.messages, drawn.reviewed, len(drawn.labels)) == (12 * 20100, 600, 200)
    for bar in drawn.bars:
        assert len(bar.blocks) == COLOURS
        assert bar.blocks[-1].below + bar.blocks[-1].size == 6 * 20100 <= drawn.top
