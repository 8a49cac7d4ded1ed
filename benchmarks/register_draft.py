"""Compares what `departments draft` proposes with a register that is taken to be right.

    python -m benchmarks.register_draft FOLDER... [--mistakes]

Each folder has train.jsonl.gz, test.jsonl.gz and departments.csv. It drafts from train, and from both.
"""

import argparse
from collections.abc import Collection
from itertools import combinations
from pathlib import Path

from schemas.register import Register
from training.departments.draft import draft
from training.departments.grouping import history_of
from training.reading import read_labelled
from training.reading.register import read_register

Facts = set[tuple[str, str]]


def facts(register: Register, labels: Collection[str], truth: Register) -> dict[str, Facts]:
    """Two registers may call one unit by different names, so each fact is about labels."""
    pairs = list(combinations(sorted(labels), 2))
    apart = [(a, b) for a, b in pairs if truth.name(a) != truth.name(b)]
    return {
        "Two labels are one unit": {(a, b) for a, b in pairs if register.name(a) == register.name(b)},
        "Two units are under one top-level unit": {
            (a, b) for a, b in apart if register.top(a) == register.top(b)
        },
        "A place belongs to a label": {(a, place) for a in labels for place in register.unit(a).places},
    }


def share(part: Facts, whole: Facts) -> str:
    return f"{len(part) / len(whole):.3f} of {len(whole):,}" if whole else "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--mistakes", action="store_true", help="list what the draft of train gets wrong")
    options = parser.parse_args()

    print("| Rows | Labels | Claim | Precision | Recall |\n|---|--:|---|--:|--:|")
    for folder in options.folders:
        truth = read_register(folder / "departments.csv")
        for names in ["train"], ["train", "test"]:
            history = history_of(read_labelled(folder / f"{name}.jsonl.gz" for name in names))
            proposed = facts(draft(history).register, history, truth)
            for claim, true in facts(truth, history, truth).items():
                right = proposed[claim] & true
                if proposed[claim] or true:
                    scores = f"{share(right, proposed[claim])} | {share(right, true)}"
                    print(f"| `{folder.name}/` {' and '.join(names)} | {len(history)} | {claim} | {scores} |")
                if options.mistakes and names == ["train"]:
                    print("Wrong:", sorted(proposed[claim] - true), "\nMissed:", sorted(true - right))


if __name__ == "__main__":
    main()
