"""Saves the bundled model-written sample as two workbooks in the current folder, for docs/tutorial.md.

history.xlsx has labelled messages to train on. new.xlsx has a few others, without their labels.

python examples/sample_spreadsheets.py
"""

import json
from pathlib import Path

import xlsxwriter

SAMPLE = Path(__file__).resolve().parents[1] / "worker" / "sample"
HEADINGS = {"id": "留言编号", "title": "留言主题", "text": "留言详情", "label": "一级标签"}
NEW_PER_DEPARTMENT = 2


def save(name: str, messages: list[dict[str, str]], fields: list[str]) -> None:
    with xlsxwriter.Workbook(name) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, [HEADINGS[field] for field in fields])
        for number, message in enumerate(messages, start=1):
            sheet.write_row(number, 0, [message[field] for field in fields])
    print(f"Wrote {name}, with {len(messages)} messages.")


def main() -> None:
    history, new = [], []
    for file in sorted(SAMPLE.glob("*.jsonl")):
        messages = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
        history += messages[:-NEW_PER_DEPARTMENT]
        new += messages[-NEW_PER_DEPARTMENT:]
    save("history.xlsx", history, ["id", "title", "text", "label"])
    save("new.xlsx", new, ["id", "title", "text"])


if __name__ == "__main__":
    main()
