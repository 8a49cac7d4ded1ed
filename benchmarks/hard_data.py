"""Scores a model on messages in awkward forms and on text of other kinds, and checks its phrases.

python -m benchmarks.hard_data MODEL TEST_FILE [OFF_TOPIC_FILE]...
"""

import argparse
import random
from pathlib import Path

import numpy as np
from opencc import OpenCC

from models.classifier import Classifier
from models.phrases import split_phrases, without
from models.text.masking import masked
from schemas.message import Message
from training.evaluation.metrics import score
from training.reading import read_labelled, read_whole

EXPLAINED = 300


def forms(messages: list[Message]) -> dict[str, list[Message]]:
    taiwanese = OpenCC("s2twp").convert  # Taiwan's words as well as its characters
    return {
        "As written": messages,
        "No title": [Message(message.text) for message in messages],
        "Traditional Chinese": [Message(taiwanese(m.text), taiwanese(m.title)) for m in messages],
    }


def noise(draw: random.Random, alphabet: str) -> list[Message]:
    return [Message("".join(draw.choices(alphabet, k=draw.randint(5, 300)))) for _ in range(200)]


def phrase_falls(classifier: Classifier, messages: list[Message], draw: random.Random) -> np.ndarray:
    """How far the whole model's confidence falls without the telling phrases, and without as many others."""
    falls = []
    for message, decision in zip(map(masked, messages), classifier.decide(messages), strict=True):
        telling = [phrase.text for phrase in classifier.phrases(message, decision.label)]
        others = [phrase for phrase in split_phrases(message) if phrase not in telling]
        if 0 < len(telling) <= len(others):
            trials = [without(message, gone) for gone in (telling, draw.sample(others, len(telling)))]
            left = classifier.model.predict(trials).probabilities[:, classifier.labels.index(decision.label)]
            falls.append(decision.confidence - left)
    return np.array(falls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("off_topic", type=Path, nargs="*")
    arguments = parser.parse_args()
    classifier, draw = Classifier.open(arguments.model), random.Random(0)
    rows, truth = zip(*read_labelled([arguments.test]), strict=True)
    messages = [row.message for row in rows]

    print("| Text | Rows | Accuracy | Dispatched | Their accuracy | Taken for off-topic |")
    print("|---|--:|--:|--:|--:|--:|")
    others = {str(path): [row.message for row in read_whole(path)] for path in arguments.off_topic} | {
        "Random Chinese characters": noise(draw, "".join(map(chr, range(0x4E00, 0x9FA6)))),
        "The messages' own characters, shuffled": noise(draw, "".join(message.text for message in messages)),
        "Random ASCII": noise(draw, "".join(map(chr, range(32, 127)))),
    }
    for name, texts in (forms(messages) | others).items():
        decisions = classifier.decide(texts)
        metrics = None if name in others else score(decisions, truth)
        accuracy, theirs = (
            (f"{metrics.accuracy:.3f}", f"{metrics.auto_accuracy or 0:.1%}") if metrics else ("", "")
        )
        dispatched = np.mean([not decision.review for decision in decisions])
        off_topic = np.mean([decision.review_reason == "off_topic" for decision in decisions])
        print(
            f"| {name} | {len(texts):,} | {accuracy} | {dispatched:.1%} | {theirs} | {off_topic:.1%} |",
            flush=True,
        )

    telling, other = phrase_falls(classifier, draw.sample(messages, min(EXPLAINED, len(messages))), draw).T
    print(
        f"\nOn {len(telling)} messages, confidence falls by {telling.mean():.3f} without the phrases and by "
        f"{other.mean():.3f} without others. It falls further in {np.mean(telling > other):.0%} of them."
    )


if __name__ == "__main__":
    main()
