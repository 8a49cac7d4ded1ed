"""Times the commands that read files, and each reader, with peak memory, at two sizes.

    python -m benchmarks.commands LABELLED_FILE [--recipes fast cascade] [--rows 2000]

Each step runs in a process of its own, so start-up counts. The large input has ten times the rows of the
small one. Rows are made by splicing the file's messages, so that they differ from each other, and no accuracy
comes from them. If pandas is installed, its readers are timed beside ours.
`--why` takes far longer than the rest, so it runs only when --steps names it.
"""

import argparse
import csv
import gzip
import importlib.util
import json
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import xlsxwriter

from training.reading import read_labelled

STEPS = ("read", "check", "train", "classify", "write", "why", "evaluate", "report")
FORMATS = ("jsonl", "jsonl.gz", "csv", "gb18030.csv", "xlsx")
HEADER = ("留言编号", "留言主题", "留言详情", "区县", "一级标签")
USUAL_CHARACTERS = 400  # longer messages get fewer rows, so that a file stays about one size
FEWEST_ROWS = 100
PAIDAN = (sys.executable, "-m", "worker")

# A child starts with its parent's peak memory, so a small process stands between this one and the step.
METER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""
OUR_READER = """
import collections, pathlib, sys, training.reading
collections.deque(training.reading.read_rows(pathlib.Path(sys.argv[1])), maxlen=0)
"""
PANDAS_READER = """
import sys, pandas
path = sys.argv[1]
if ".jsonl" in path: pandas.read_json(path, lines=True, dtype=False)
elif ".csv" in path: pandas.read_csv(path, dtype=str, encoding="gb18030" if "gb18030" in path else "utf-8")
else: pandas.read_excel(path, dtype=str, engine="calamine")
"""

Table = list[tuple[str, ...]]
Command = tuple[str | Path, ...]


def spliced(path: Path, rows: int, characters: int) -> Table:
    """Each text is pieces of its department's messages. With 0 characters, lengths are as in the file."""
    labelled, draw = read_labelled([path]), random.Random(0)
    texts = defaultdict(list)
    for row, label in labelled:
        texts[label].append(" ".join(f"{row.message.title} {row.message.text}".split()))
    table = []
    for number, (row, label) in enumerate(draw.choices(labelled, k=rows)):
        length, text = characters or max(1, len(row.message.text)), ""
        while len(text) < length:
            source = draw.choice(texts[label])
            start = draw.randrange(len(source))
            text += source[start : start + min(60, length // 3 + 1)]
        title = "" if 0 < characters < 100 else row.message.title
        table.append((str(4301002019000000001 + number), title, text[:length], f"{number % 9}区", label))
    return table


def save(table: Table, path: Path) -> None:
    if ".jsonl" in path.suffixes:
        keys = ("id", "title", "text", "district", "label")
        with (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8") as file:
            file.writelines(
                json.dumps(dict(zip(keys, row, strict=True)), ensure_ascii=False) + "\n" for row in table
            )
    elif path.suffix == ".csv":
        with path.open("w", encoding="gb18030" if "gb18030" in path.name else "utf-8", newline="") as file:
            csv.writer(file).writerows([HEADER, *table])
    else:
        with xlsxwriter.Workbook(path, {"strings_to_formulas": False, "strings_to_urls": False}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate([HEADER, *table]):
                sheet.write_row(number, 0, row)


def commands(folder: Path, options: argparse.Namespace) -> Iterator[tuple[str, str, Command]]:
    """Each step, what to call it, and its command line."""
    files = {name: folder / f"rows.{name}" for name in FORMATS}
    for name, file in files.items():
        yield "read", f"read {name}", (sys.executable, "-c", OUR_READER, file)
        if importlib.util.find_spec("pandas"):
            yield "read", f"read {name}, pandas", (sys.executable, "-c", PANDAS_READER, file)
    rows = files["csv"]
    yield "check", "check", (*PAIDAN, "check", rows)
    models = {path.name: path for path in options.models}
    for recipe in options.recipes:
        name, trained = Path(recipe).stem, folder / Path(recipe).stem
        yield "train", f"train {name}", (*PAIDAN, "train", rows, "--out", trained, "--recipe", recipe)
        # Both sizes are served by the version trained on the small one, so that only the file differs.
        models[name] = folder.with_name("small") / name
    for name, model in models.items():
        classify, evaluate = (*PAIDAN, "classify", model), (*PAIDAN, "evaluate", model, rows)
        for kind in ("jsonl", "csv", "xlsx"):
            yield "classify", f"classify {name}, from {kind}", (*classify, files[kind])
        for kind in ("csv", "xlsx"):
            yield "write", f"classify {name}, to {kind}", (*classify, rows, "--out", folder / f"out.{kind}")
        yield "why", f"classify {name} --why", (*classify, rows, "--why")
        yield "evaluate", f"evaluate {name}", evaluate
        yield "report", f"evaluate {name} --report", (*evaluate, "--report", folder / "page.html")


def measure(command: Command) -> list[float]:
    """Seconds on the clock and on the CPU, and peak megabytes."""
    done = subprocess.run([sys.executable, "-S", "-c", METER, *command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return list(map(float, done.stdout.split()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--recipes", nargs="*", default=["fast"], help="trained here, and then served")
    parser.add_argument("--models", nargs="*", type=Path, default=[], help="model folders to serve as well")
    parser.add_argument("--rows", type=int, default=2000, help="of the small input")
    parser.add_argument(
        "--characters", nargs="+", type=int, default=[20, 0, 20_000], help="0: as in the file"
    )
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=[s for s in STEPS if s != "why"])
    options = parser.parse_args()
    if options.recipes and "train" not in options.steps and set(options.steps) - {"read", "check"}:
        parser.error("--recipes needs the train step. To serve only --models, pass --recipes with no name.")

    print("| Step | Characters | Rows | Seconds | CPU seconds | Growth | Peak MB |\n|---|" + "--:|" * 6)
    for characters in options.characters:
        rows = max(FEWEST_ROWS, options.rows * USUAL_CHARACTERS // max(characters, USUAL_CHARACTERS))
        table = spliced(options.file, 10 * rows, characters)
        with tempfile.TemporaryDirectory() as scratch:
            folders = Path(scratch, "small"), Path(scratch, "large")
            for folder, part in zip(folders, (table[:rows], table), strict=True):
                folder.mkdir()
                for name in FORMATS:
                    save(part, folder / f"rows.{name}")
            for (step, name, small), (_, _, large) in zip(
                *(commands(f, options) for f in folders), strict=True
            ):
                if step in options.steps:
                    clock, cpu, memory = zip(measure(small), measure(large), strict=True)
                    print(
                        f"| {name} | {characters or 'as filed'} | {rows:,}; {10 * rows:,} "
                        f"| {clock[0]:.1f}; {clock[1]:.1f} | {cpu[0]:.1f}; {cpu[1]:.1f} "
                        f"| {cpu[1] / cpu[0]:.1f}× | {memory[0]:,.0f}; {memory[1]:,.0f} |",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
