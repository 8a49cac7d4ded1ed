"""Follows a city that starts with few labels, round by round, through real Kafka and Redis.

    python -m benchmarks.learning DATA [--recipe fast] [--rounds 6] [--audits 100] [--plot FILE.svg]

DATA holds few-labelled, few-unlabelled, train and test, each as .jsonl.gz. A round streams its part of
few-unlabelled, answers the review queue and the audit sample with the labels in train, retrains, and
scores whichever version is then current on test. Where the gate asks for a person, it promotes.
"""

import argparse
import asyncio
import json
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.ticker import PercentFormatter

from models.classifier import Classifier
from models.store.folder import ModelFolder
from schemas.corrections import correct, decode_routed
from schemas.records import encode
from scripts import services
from scripts.audit import read_topics
from scripts.deployment import Deployment, wait_for
from training.evaluation.evaluate import evaluate
from training.reading import Row, read_rows
from training.train import train
from worker.sidecar.launch import start_retraining
from worker.state.audits import submit_audits, waiting_audits

BY = "benchmark"


def answer(city: Deployment, rows: list[Row], truth: dict[str, str]) -> tuple[int, int]:
    """Streams the rows. Returns how many were reviewed, and how many audited."""
    city.send(
        (row.id, encode({"id": row.id, "title": row.message.title, "text": row.message.text})) for row in rows
    )
    city.wait_until_drained(seconds=3600)
    ids = {row.id for row in rows}
    queue = [decode_routed(each.value()) for each in read_topics(city.bootstrap, [city.stream.review_topic])]
    settled = [correct(each, BY, truth[each.id]) for each in queue if each.id in ids and not each.revision]
    city.send(((each.id, encode(each)) for each in settled), topic=city.stream.corrections_topic)
    city.wait_until_corrected()
    city.wait_until_collected()
    stored_id = ModelFolder(city.stream.model).ids.of
    stored = {stored_id(id): label for id, label in truth.items()}
    audits = {row.id: stored[row.id] for row in asyncio.run(waiting_audits(city.config, "messages"))}
    asyncio.run(submit_audits(city.config, "messages", audits, BY))
    return len(settled), len(audits)


def follow(city: Deployment, data: Path, rounds: int) -> list[dict[str, object]]:
    folder, worker = ModelFolder(city.stream.model), city.start_worker()
    city.start_sidecar()
    truth = {row.id: str(row.label) for row in read_rows(data / "train.jsonl.gz")}
    stream, results = list(read_rows(data / "few-unlabelled.jsonl.gz")), []

    def score(**facts: object) -> None:
        scored = evaluate(Classifier.open(folder.path), data / "test.jsonl.gz").metrics
        measured = {name: getattr(scored, name) for name in ("accuracy", "auto_share", "auto_accuracy")}
        results.append({"round": len(results), **facts, **measured})
        print(json.dumps(results[-1], ensure_ascii=False), flush=True)

    score(outcome="first")
    for number in range(rounds):
        worker.wait_for_event("model ready")
        wait_for(lambda: worker.events("model ready")[-1]["version"] == folder.current(), "the swap", 600)
        reviewed, audited = answer(city, stream[number::rounds], truth)
        report = start_retraining(city.path, city.config, "messages", BY).wait()
        if report.outcome == "failed":
            raise RuntimeError(report.reasons[0])
        if report.outcome == "manual":
            folder.promote(str(report.version), BY)
        judged = report.comparisons[0].rows if report.comparisons else 0
        score(outcome=report.outcome, reviewed=reviewed, audited=audited, gate_rows=judged, rows=report.rows,
              reasons=list(map(str, report.reasons)))  # fmt: skip
    return results


def plot(results: list[dict[str, object]], path: Path) -> None:
    plt.rcParams["svg.fonttype"] = "none"
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    titles = {"accuracy": "Accuracy", "auto_share": "Dispatched automatically"}
    marks = {"first": "s", "promoted": "o", "manual": "^", "refused": "x", "unchanged": "_"}
    for panel, (name, title) in zip(panels, titles.items(), strict=True):
        panel.plot([each[name] for each in results], color="C0")
        for outcome, mark in marks.items():
            if points := [(each["round"], each[name]) for each in results if each["outcome"] == outcome]:
                panel.scatter(*zip(*points, strict=True), marker=mark, label=outcome, zorder=3)
        panel.set(title=title, xlabel="Round", xticks=range(len(results)))
        panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
    panels[0].legend(frameon=False)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--recipe", default="fast")
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument(
        "--audits", type=int, default=100, help="learning.audits_per_day; all rounds share a day"
    )
    parser.add_argument("--predicted-ratio", type=float, help="0 learns from no prediction in the pool")
    parser.add_argument("--plot", type=Path, default=Path("learning.svg"))
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="paidan-") as scratch,
        services.kafka() as broker,
        services.redis() as url,
    ):
        model = Path(scratch, "model")
        train([arguments.data / "few-labelled.jsonl.gz"], model, arguments.recipe)
        with Deployment(broker, Path(scratch), model) as city:
            city.table["redis"] = {"url": url}
            city.table["learning"] = {"audits_per_day": arguments.audits, "niceness": 0}
            if arguments.predicted_ratio is not None:
                city.table["learning"]["predicted_ratio"] = arguments.predicted_ratio
            city.create()
            plot(follow(city, arguments.data, arguments.rounds), arguments.plot)


if __name__ == "__main__":
    main()
