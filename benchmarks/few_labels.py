"""Compares ways to learn from unlabelled messages, and runs the Ptr4BERT paper's ablations.

    python -m benchmarks.few_labels DATA_FOLDER methods
    python -m benchmarks.few_labels DATA_FOLDER ablations

The folder holds few-labelled, few-unlabelled, unlabelled, train and test, each .jsonl.gz. Validation
scores few-unlabelled against its true labels, which are in train and which no model here is given.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from models.classifier import Classifier
from schemas.recipe import DEFAULT_ENCODER, Recipe
from training.data.shares import Labelled, TrainingData
from training.evaluation.metrics import score
from training.recipes import load_recipe
from training.version import train_version

PAPER = {"selection": "cosine", "rounds": 6}
BOTH = ("few-unlabelled", "unlabelled")


class Variant(NamedTuple):
    unlabelled: tuple[str, ...]
    bert: dict[str, Any]
    self_training: dict[str, Any]
    threshold_rows: int = 300  # 0 saves the fits that only the review threshold needs


# Each is a cascade. All but the default fine-tune two layers, and briefly, to keep the run short.
BRIEF = {"masked_epochs": 0, "views": False, "epochs": 3, "summariser": {"epochs": 1, "batch_size": 64}}
METHODS = {
    "default": Variant(BOTH, msgspec.to_builtins(load_recipe("cascade"))["model"]["members"][1], {}),
    "views": Variant(BOTH, BRIEF | {"views": True, "epochs": 4}, {}, threshold_rows=0),
    "supervised": Variant((), BRIEF, {}),
    "masked-language": Variant(BOTH, BRIEF | {"masked_epochs": 6}, {}),
    "topics": Variant(BOTH, BRIEF, {}),
    "confidence": Variant(BOTH, BRIEF, {"selection": "confidence", "rounds": 1}),
    "cosine": Variant(BOTH, BRIEF, PAPER),
}


def _paper(unlabelled: tuple[str, ...] = BOTH[:1], **summariser: Any) -> Variant:
    summariser |= {"batch_size": 64}
    return Variant(
        unlabelled, {"reads": "summary", "epochs": 3, "masked_epochs": 0, "summariser": summariser}, PAPER
    )


# Each is one network alone, in the paper's form and on its 20/80 split.
ABLATIONS = {
    "paper": _paper(),
    "no-summariser": Variant(
        BOTH[:1], {"kind": "bert", "tokens": 128, "trained_layers": 2, "masked_epochs": 0}, PAPER
    ),
    "no-copying": _paper(copies=False),
    "word2vec": _paper(embeddings="word2vec"),
    "supervised": _paper()._replace(self_training={}),
}


def recipe_of(table: str, variant: Variant, encoder: str) -> Recipe:
    model = {"kind": "ptr4bert"} | variant.bert | {"encoder": encoder}
    settings: dict[str, Any] = {
        "self_training": variant.self_training,
        "threshold_rows": variant.threshold_rows,
    }
    if table == "methods":
        model = {"kind": "ensemble", "escalate": "auto", "members": [{"kind": "linear"}, model]}
    else:
        settings["threshold_rows"] = 0  # that table has no use for the review threshold
    return msgspec.convert({"model": model} | settings, Recipe)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("table", choices=["methods", "ablations"])
    parser.add_argument("only", nargs="*", help="rows to run; all by default")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    arguments = parser.parse_args()

    def read(name: str, unlabelled: tuple[str, ...] = ()) -> TrainingData:
        paths = [arguments.data / f"{stem}.jsonl.gz" for stem in (name, *unlabelled)]
        return TrainingData.read(paths[:1], paths[1:])

    given = {row.id for row in read("few-labelled").labelled}
    validation: list[Labelled] = [row for row in read("train").labelled if row.id not in given]
    variants = METHODS if arguments.table == "methods" else ABLATIONS
    print("| Variant | Validation | Test | Dispatched | Their accuracy |\n|---|---|---|---|---|")
    for name in arguments.only or variants:
        data = read("few-labelled", variants[name].unlabelled)
        with tempfile.TemporaryDirectory() as folder:
            train_version(
                data,
                Path(folder),
                recipe_of(arguments.table, variants[name], arguments.encoder),
                name,
                "auto",
            )
            classifier = Classifier.open(Path(folder))
            chosen_on, test = (
                score(classifier.decide([row.message for row in rows]), [row.label for row in rows])
                for rows in (validation, read("test").labelled)
            )
        print(
            f"| {name} | {chosen_on.accuracy:.3f} | {test.accuracy:.3f} | {test.auto_share:.0%} "
            f"| {test.auto_accuracy or 0:.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
