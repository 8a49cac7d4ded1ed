"""What masking catches, and what it hides wrongly, in a model-labelled sample of real messages.

python -m benchmarks.masking DATA

DATA holds the folders messages/ and mailbox/. personal_details.jsonl gives the place of each
detail in the title and text, joined by a line break. A model labelled them without seeing the rules.
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from models.text.masking import PLACEHOLDERS, cleaned, masked
from schemas.message import Message
from training.data.split import Dataset
from training.members.linear import predict_out_of_fold
from training.reading import read_rows

LABELS = Path(__file__).with_name("personal_details.jsonl")


def joined(message: Message) -> str:
    return f"{message.title}\n{message.text}"


def hidden_pieces(before: str, after: str) -> set[str]:
    for placeholder in PLACEHOLDERS:
        before, after = before.replace(placeholder, "\0"), after.replace(placeholder, "\0")
    changes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return {before[start:end] for change, start, end, *_ in changes if change == "replace"}


def accuracy(data: Path, prepare: Callable[[Message], Message]) -> float:
    """Of `fast`, by cross-validation on the training messages."""
    rows = list(read_rows(data / "messages" / "train.jsonl.gz"))
    labels, targets = np.unique([row.label for row in rows], return_inverse=True)
    dataset = Dataset([prepare(row.message) for row in rows], targets, np.arange(len(rows), dtype=np.int32))
    return np.mean(predict_out_of_fold(dataset, len(labels)).argmax(axis=1) == targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--show", action="store_true", help="Print each mistake. They name real people.")
    arguments = parser.parse_args()
    messages = {
        (name, row.id): row.message
        for name in ("messages", "mailbox")
        for row in read_rows(arguments.data / name / "test.jsonl.gz")
    }
    labelled, caught, hidden, wrong = Counter(), Counter(), 0, 0
    for sampled in map(json.loads, LABELS.read_text().splitlines()):
        message = messages[sampled["set"], sampled["id"]]
        after = joined(masked(message))
        details = {joined(message)[start:end]: kind for kind, start, end in sampled["details"]}
        missed = [detail for detail in details if detail in after]
        pieces = hidden_pieces(joined(cleaned(message)), after)
        harmless = [piece for piece in pieces if not any(piece in d or d in piece for d in details)]
        labelled.update(details.values())
        caught.update(kind for detail, kind in details.items() if detail not in missed)
        hidden, wrong = hidden + len(pieces), wrong + len(harmless)
        if arguments.show and (missed or harmless):
            print(sampled["id"], "missed:", [(details[each], each) for each in missed], "hidden:", harmless)
    print("| Kind | Details, each once in a message | Hidden everywhere in it |\n|---|--:|--:|")
    for kind, count in labelled.most_common():
        print(f"| {kind} | {count} | {caught[kind]} |")
    print(f"\nOf {hidden} pieces hidden, {wrong} were not labelled as personal.")
    with_masking, without = accuracy(arguments.data, masked), accuracy(arguments.data, cleaned)
    print(f"Accuracy is {with_masking:.4f} with masking, and {without:.4f} without.")


if __name__ == "__main__":
    main()
