"""The page that `evaluate` writes, in a real browser."""

import random
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from models.classifier import Classifier
from schemas.manifest import Metrics
from schemas.message import Candidate, Decision
from tests.support import toy
from training.evaluation.evaluate import Evaluation, Overlap
from training.evaluation.metrics import score
from training.evaluation.report_page.rendering import render
from training.reading import read_labelled

# A browser would run it. No editor writes tags like these, so cleaning leaves them in.
MARKUP = '</title/></script/><img/src="x"/onerror="document.title=1">'
TAXI = "出租车司机拒载，公交车总是不来"


def test_metrics_that_an_earlier_release_stored_still_open():
    stored = """{"rows": 1, "accuracy": 1, "macro_f1": 1, "auto_share": 0, "auto_accuracy": null,
        "escalated_share": 0, "calibration_error": 0,
        "labels": {"a": {"rows": 1, "precision": 1, "recall": 1, "f1": 1}}}"""
    assert msgspec.json.decode(stored, type=Metrics).top3_accuracy is None


@pytest.fixture
def show(model, page, tmp_path):
    """Opens the page for made-up decisions: (label, chosen, confidence, reason, text) for each row."""

    def run(outcomes, language="en", **manifest):
        file = toy.write(tmp_path / "a.jsonl", [{"text": each[4], "label": each[0]} for each in outcomes])
        rows, truth = zip(*read_labelled([file]), strict=True)
        decisions = [
            Decision(chosen, sure, bool(reason), (Candidate(chosen, sure),), "fast", review_reason=reason)
            for _, chosen, sure, reason, _ in outcomes
        ]
        classifier = Classifier.open(model)
        classifier.manifest = replace(classifier.manifest, **manifest)
        evaluation = Evaluation(classifier, rows, truth, decisions, score(decisions, truth))
        path, requests = Path(tmp_path, "a.html"), []
        path.write_text(render(evaluation, Overlap(0, None), language), encoding="utf-8")
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert requests == [path.as_uri()]
        return page

    return run


def test_the_page_gives_the_figures_and_keeps_messages_as_masked_text(show):
    page = show(
        [
            *[("交通运输", "交通运输", 0.99, None, TAXI)] * 7,
            (MARKUP, "交通运输", 0.95, None, f"{MARKUP}{TAXI}13800138000，写信到 someone@example.invalid"),
            ("交通运输", "教育文体", 0.5, "unsure", TAXI),
            ("交通运输", "交通运输", 0.9, "off_topic", TAXI),
        ]
    )
    assert page.inner_text("h1") == "80.0% of messages are dispatched automatically, at 87.5% accuracy"
    assert page.inner_text("#verdict") == "The target of 80.0% is met."
    assert page.locator("#by-department tr").last.inner_text().split() == ["交通运输", "8", "87.5%"]
    assert page.inner_text("#accuracy small") == "49.0% – 94.3%"
    assert page.locator("#reasons td:nth-child(2)").all_inner_texts() == ["1", "1"]
    assert page.locator(".matrix tbody tr").first.locator("td").all_inner_texts() == ["8", "", "1"]
    mistakes = page.inner_text("#mistakes")
    assert f"{MARKUP}{TAXI}[number]，写信到 [email]" in mistakes and "Because of" in mistakes
    assert "13800138000" not in page.content() and "someone" not in page.content()
    assert page.locator("img").count() == 0


def test_two_labels_and_nothing_dispatched_in_chinese(show):
    outcomes = [(label, label, 0.9, "little_evidence", "好") for label in "甲乙"]
    page = show(outcomes, "zh", labels=("甲", "乙"), review_below=None)
    assert page.inner_text("h1") == "所有留言都转人工审核"
    assert page.locator("#top3_accuracy, #mistakes li").count() == 0
    assert "nan" not in page.content().partition("<script>")[0]


def test_two_hundred_departments_fit_the_screen_and_can_be_found_and_sorted(show):
    draw, labels = random.Random(0), tuple(f"第{n}区住房和城乡建设局" for n in range(200))
    truth = [*labels, *draw.choices(labels, [1 / (n + 1) for n in range(200)], k=1500)]
    outcomes = [
        (t, t if draw.random() < 0.8 else draw.choice(labels), draw.random(), None, "好") for t in truth
    ]
    page = show(outcomes, labels=labels, unproven_labels=labels[150:], label_rows=dict.fromkeys(labels, 3))
    for width in (390, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
    assert "50 department(s) are never dispatched to" in page.inner_text("#unproven")
    numbers = page.locator(".matrix td").all_inner_texts()
    assert len(numbers) == 17 * 17 and sum(int(n.replace(",", "") or 0) for n in numbers) == len(truth)
    assert page.locator(".overview rect").count() == len({outcome[:2] for outcome in outcomes})

    page.get_by_role("button", name="Messages").click()
    sizes = list(map(int, page.locator("#departments td:nth-child(2)").all_inner_texts()))
    assert len(sizes) == 200 and sizes == sorted(sizes)
    page.get_by_role("searchbox").fill("第199区")
    (found,) = page.locator("#departments tbody tr:visible").all_inner_texts()
    assert "never dispatched to" in found
