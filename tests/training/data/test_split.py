import random
from collections import Counter

import numpy as np

from schemas.message import Message
from training.data.duplicates import digest, near_duplicate_groups
from training.data.split import Dataset, assign_shares

CHARACTERS = [chr(point) for point in range(0x4E00, 0x5200)]


def texts(count, seed=0):
    draw = random.Random(seed)
    return ["".join(draw.choices(CHARACTERS, k=80)) for _ in range(count)]


def shares(texts, earlier=None, targets=None):
    messages = [Message(text) for text in texts]
    examples = Dataset(messages, np.array(targets or [0] * len(texts)), near_duplicate_groups(messages))
    digests = [digest(message) for message in messages]
    return dict(zip(digests, assign_shares(examples, digests, earlier or {}), strict=True))


def test_near_duplicates_share_a_group_and_a_common_greeting_does_not():
    first, second = texts(2)
    edited = [
        first,
        f"\t{first[:40]} 谢谢{first[42:]}",
        f"尊敬的市长您好{first}",
        f"尊敬的市长您好{second}",
        "路",
        "\u200b",
    ]
    assert near_duplicate_groups([Message(text) for text in edited]).tolist() == [0, 0, 0, 1, 2, 3]


def test_shares_have_about_their_stated_sizes():
    counts = Counter(shares(texts(2000)).values())
    assert 160 < counts["calibration"] < 240
    assert 70 < counts["gate"] < 130


def test_order_and_other_rows_do_not_move_a_row():
    before = shares(texts(300))
    assert before.items() <= shares(texts(300, seed=1) + texts(300)[::-1]).items()


def test_a_new_near_duplicate_joins_the_share_that_its_group_has_always_had():
    old = texts(300)
    new = [f"{text}谢谢" for text in old]
    before = shares(old)
    after = list(shares(old + new, earlier=before).values())
    assert after == [*before.values(), *before.values()]


def test_a_label_with_one_example_is_always_fitted():
    assert set(shares(texts(100), targets=list(range(100))).values()) == {"fitting"}
