"""Trains the default recipe and its alternatives on each data set, and scores them on the test rows.

python -m benchmarks.accuracy DATA OUT [--sets NAME...] [--models NAME...]

DATA has a folder for each set, with train.jsonl.gz, test.jsonl.gz and perhaps departments.csv. A model
that is already in OUT is only scored, so an interrupted run goes on where it stopped.
"""

import argparse
import time
import tomllib
from pathlib import Path

import joblib
import tomli_w

from benchmarks.baseline_models import fit_svm, text_of
from models.classifier import Classifier
from models.dispatch import DispatchRule, Hierarchy, Thresholds
from models.model import Prediction, softmax
from schemas.manifest import Metrics
from schemas.message import Message
from schemas.register import NO_REGISTER, Register
from training.evaluation.evaluate import evaluate
from training.evaluation.metrics import score
from training.reading import read_labelled
from training.reading.register import read_register
from training.recipes import BUILT_IN
from training.train import train

SETS = ["messages", "units", "board", "mailbox"]
MODELS = ["scikit-learn", "fast", "cascade", "cascade-97", "no-summariser", "bert"]


def recipe_for(model: str) -> dict:
    recipe = tomllib.loads(BUILT_IN.get(model, BUILT_IN["cascade"]).read_text())
    if model == "cascade-97":
        recipe["target_accuracy"] = 0.97
    if model == "no-summariser":
        recipe["model"]["members"][1]["summariser"] = {"min_titles": 10**9}
    return recipe


def paidan(model: str, data: Path, out: Path, departments: Path | None) -> Metrics:
    if not (out / "current").exists():
        recipe, start = out.with_suffix(".toml"), time.process_time()
        recipe.write_text(tomli_w.dumps(recipe_for(model)))
        train([data / "train.jsonl.gz"], out, str(recipe), departments=departments)
        out.with_suffix(".seconds").write_text(f"{time.process_time() - start:.0f}")
    return evaluate(Classifier.open(out), data / "test.jsonl.gz").metrics


def scikit_learn(data: Path, out: Path, register: Register) -> Metrics:
    """It gets the register's names and parents too. It has no threshold, so it dispatches nothing."""

    def read(name: str) -> tuple[list[Message], list[str]]:
        rows = [(row, label) for row, label in read_labelled([data / name]) if not register.manual(label)]
        return [row.message for row, _ in rows], [register.name(label) for _, label in rows]

    fit_svm(*read("train.jsonl.gz"), out)
    svm, (messages, truth) = joblib.load(out), read("test.jsonl.gz")
    prediction = Prediction.of(softmax(svm.decision_function([*map(text_of, messages)])))
    rule = DispatchRule(Hierarchy(svm.classes_.tolist(), register), Thresholds(None))
    return score(rule.decisions(prediction), truth, register)


def percent(share: float | None) -> str:
    return f"{share:.1%}" if share else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS)
    arguments = parser.parse_args()

    print(
        "| Set | Model | Accuracy | Right top-level unit among three | Dispatched | Right "
        "| To a parent | Right | Escalated | CPU seconds to train |\n|---|---|" + "--:|" * 8
    )
    for name in arguments.sets:
        data, out = arguments.data / name, arguments.out / name
        out.mkdir(parents=True, exist_ok=True)
        departments = next(data.glob("departments.csv"), None)
        for model in arguments.models:
            if model == "scikit-learn":
                metrics = scikit_learn(
                    data, out / model, read_register(departments) if departments else NO_REGISTER
                )
            else:
                metrics = paidan(model, data, out / model, departments)
            seconds = next(out.glob(f"{model}.seconds"), None)
            shares = [
                metrics.auto_share,
                metrics.auto_accuracy,
                metrics.parent_share,
                metrics.parent_accuracy,
                metrics.escalated_share,
            ]
            cells = [
                f"`{name}`",
                f"`{model}`",
                f"{metrics.accuracy:.3f}",
                f"{metrics.top3_top_level:.3f}" if metrics.top3_top_level else "",
                *map(percent, shares),
                seconds.read_text() if seconds else "",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
