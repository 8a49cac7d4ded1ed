"""How many decisions stay the same when messages arrive as editors and word processors send them.

python -m benchmarks.markup MODEL_FOLDER MESSAGES.jsonl.gz
"""

import argparse
import html
import random
import re
import unicodedata
from base64 import b64encode
from collections.abc import Callable
from pathlib import Path

from models.classifier import Classifier
from schemas.message import Message
from training.reading import read_rows

PHOTO = b64encode(random.Random(0).randbytes(30_000)).decode()
EDITOR = '<p style="text-indent:2em;"><span style="font-family:宋体;font-size:16px;">{}&nbsp;</span></p>'
WORD = (
    '<p class="MsoNormal" style="mso-char-indent-count:2.0;"><span style="font-family:仿宋_GB2312;">'
    '<font face="仿宋_GB2312">{}</font></span><o:p></o:p></p>'
)


def in_paragraphs(text: str, paragraph: str) -> str:
    """A paragraph for each sentence, which is the most that an editor could add."""
    sentences = filter(str.strip, re.split(r"\n|(?<=[。！？])", text))
    return "".join(paragraph.format(html.escape(sentence)) for sentence in sentences)


FORMS: dict[str, Callable[[str], str]] = {
    "A rich-text editor": lambda text: in_paragraphs(text, EDITOR),
    "Pasted from Word": lambda text: in_paragraphs(text, WORD),
    "Escaped markup": lambda text: html.escape(in_paragraphs(text, EDITOR)),
    "Numeric entities": lambda text: "".join(f"&#{ord(character)};" for character in text),
    "A link": lambda text: f"{text} https://www.example.org/upload/ab3f9c77d1.jpg?token=Zk3j9xQpL0",
    "A pasted photo": lambda text: f'{text}<img src="data:image/png;base64,{PHOTO}">',
    "Zero-width characters": "\u200b".join,
    "Spaces between characters": " ".join,
    "Decomposed accents": lambda text: unicodedata.normalize("NFD", text),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("messages", type=Path)
    arguments = parser.parse_args()
    classifier = Classifier.open(arguments.model)
    messages = [row.message for row in read_rows(arguments.messages)]
    plain = [(decision.label, decision.review) for decision in classifier.decide(messages)]
    print("| Form | Same label, and same choice to dispatch |\n|---|--:|")
    for name, form in FORMS.items():
        decisions = classifier.decide([Message(form(message.text), message.title) for message in messages])
        same = sum((each.label, each.review) == was for each, was in zip(decisions, plain, strict=True))
        print(f"| {name} | {same / len(messages):.1%} |")


if __name__ == "__main__":
    main()
