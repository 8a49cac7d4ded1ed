import re
from collections import Counter
from string import Formatter
from typing import get_args

from schemas.console import ActionKind, Role
from schemas.message import ReviewReason
from schemas.records import Closure
from schemas.stored import Outcome
from tests.training.retraining.test_gate import TRUTH, answers, rows, spread, verdict
from training.progress import progress
from worker.console.chart import COLOURS, chart
from worker.console.pages.models import progress_in
from worker.console.request import STATIC
from worker.console.wording import WORDS, Wording
from worker.state.traffic import REVIEW


def test_every_word_that_a_page_can_ask_for_is_in_both_languages():
    files = [*STATIC.parent.rglob("*.html"), *STATIC.parent.rglob("*.py")]
    asked = {
        key for file in files for key in re.findall(rf'"((?:{"|".join(WORDS)})\.\w*[a-z])"', file.read_text())
    }
    kinds = {"deed": ActionKind, "role": Role, "closed": Closure, "state": Outcome, "outcome": Outcome}
    for section, kind in (kinds | {"reason": ReviewReason}).items():
        asked |= {f"{section}.{name}" for name in get_args(kind)}
    known = {f"{section}.{name}": pair for section in WORDS for name, pair in WORDS[section].items()}
    assert len(asked) > 150
    assert {key for key in asked - known.keys() if not key.endswith((".js", ".lua"))} == set()
    for key, pair in known.items():
        english, chinese = (sum(name is not None for _, name, *_ in Formatter().parse(each)) for each in pair)
        assert english == chinese, key


def test_the_gates_own_reasons_are_put_into_chinese():
    few = TRUTH[:50]
    verdicts = [
        verdict(
            answers("v2", wrong=spread(200), reviewed=range(300), labels="ab"),
            answers("v1"),
            [answers("v0", labels="ab")],
        ),
        verdict(answers("v2", wrong=range(300), says="d", labels="abcd"), answers("v1")),
        verdict(answers("v2", truth=few), answers("v1", truth=few), judged=rows(few)),
    ]
    reasons = [reason for each in verdicts for reason in (*each.refusals, *each.doubts)]
    assert len({reason[:6] for reason in reasons}) == 6
    for reason in reasons:
        chinese = Wording("zh").sentence(reason)
        assert not re.search("[a-z]{2}", chinese.replace("gate.min_rows", "")), chinese
        assert sorted(re.findall(r"\d+", chinese)) == sorted(re.findall(r"\d+", reason))


def test_a_trainings_bar_is_read_from_its_log(tmp_path):
    with progress("Epoch 2", 200, done=50) as bar:
        line = str(bar)
    (tmp_path / "log").write_text(f"Rows: 7\n\rEpoch 2: 0%\r{line}")
    found = progress_in(tmp_path / "log")
    assert (found["lines"], found["bar"]["step"], found["bar"]["percent"]) == (
        ["Rows: 7", line],
        "Epoch 2",
        "25",
    )


def test_the_chart_keeps_every_message_of_200_departments():
    hour = Counter({f"d{number}": number for number in range(1, 201)} | {REVIEW: 50})
    drawn = chart(range(12), [hour] * 12, 6)
    assert (drawn.messages, drawn.reviewed, len(drawn.labels)) == (12 * 20100, 600, 200)
    for bar in drawn.bars:
        assert len(bar.blocks) == COLOURS
        assert bar.blocks[-1].below + bar.blocks[-1].size == 6 * 20100 <= drawn.top
