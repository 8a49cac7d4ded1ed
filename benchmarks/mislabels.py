"""Plants wrong labels in a file, and counts how many of them `check` finds.

    python -m benchmarks.mislabels LABELLED_FILE [--shares 0.01 0.05] [--seed 0]

A flagged row that was not flipped counts against precision, though the file has mistakes of its own.
"""

import argparse
import random
import tempfile
from pathlib import Path

from schemas.records import encode
from training.check import check
from training.reading import read_labelled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--shares", nargs="+", type=float, default=[0, 0.01, 0.05, 0.2])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rows, draw = read_labelled([options.file]), random.Random(options.seed)
    labels = sorted({label for _, label in rows})

    print("| Flipped | Flagged | Flips among them | Of the first, as many as were flipped |\n|" + "--:|" * 4)
    for share in options.shares:
        flipped = set(draw.sample(range(len(rows)), round(share * len(rows))))
        with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
            for number, (row, label) in enumerate(rows):
                if number in flipped:
                    label = draw.choice([other for other in labels if other != label])
                record = {"id": number, "title": row.message.title, "text": row.message.text, "label": label}
                file.write(encode(record) + b"\n")
            file.flush()
            found = [int(each.row.id) in flipped for each in check([Path(file.name)]).mislabels or ()]
        print(
            f"| {len(flipped):,} | {len(found):,} | {sum(found):,} | {sum(found[: len(flipped)]):,} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
