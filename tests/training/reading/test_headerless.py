import json

import pytest

from schemas.errors import PaidanError
from schemas.layout import Layout
from training.check import check
from training.reading import read_labelled, read_rows

TEXTS = [
    "门口的路灯坏了，问题，没人修，快来",
    '"工厂半夜排污水',
    "no water, no power, no answer",
    "等了四十分钟没有车",
]


def read(path, layout=None):
    return [(row.label, row.message.text) for row in read_rows(path, layout=layout or Layout())]


@pytest.mark.parametrize("labels", [["城建", "环保", "城建", "交通"], ["0", "1", "0", "12"]])
@pytest.mark.parametrize(
    ("line", "assumed"),
    [
        ("{label}\t{text}\n", "a label, a tab and a text"),
        ("{text}\t{label}\r\n", "a text, a tab and a label"),
        ("{label}\t{text}\t\n\n", "a label, a tab and a text"),
        ("__label__{label} {text}\n", "fastText"),
        ("__label__{label} , {text}\r\n", "fastText"),
        ("__label__{label}\t{text}\n", "fastText"),
        ("{text}\t__label__{label}\n", "fastText"),
        ("{text} __label__{label}\n\n", "fastText"),
    ],
)
def test_labels_and_texts_are_told_apart_and_the_log_says_how(line, assumed, labels, save, said):
    said.set_level("INFO", "training")
    pairs = list(zip(labels, TEXTS, strict=True))
    path = save("".join(line.format(label=label, text=text) for label, text in pairs), "a.txt")
    assert read(path) == pairs
    assert assumed in said.text
    assert json.loads(next(read_rows(path)).raw) == {"text": TEXTS[0], "label": labels[0]}
    assert read(path, Layout().without_labels()) == [(None, text) for text in TEXTS]


def test_labels_that_are_longer_than_their_texts_are_told_by_repeating(save):
    pairs = [(f"市政府产业发展局第{n % 3}科", f"怎么办{n}") for n in range(30)]
    assert read(save("".join(f"{text}\t{label}\n" for label, text in pairs))) == pairs


def test_cells_that_excel_quoted_keep_their_lines(save):
    path = save('水务\t"停水三天了\n没人管\n请处理"\n水务\t"水管""漏""了\n满地都是水"\n')
    assert read(path) == [("水务", "停水三天了\n没人管\n请处理"), ("水务", '水管"漏"了\n满地都是水')]


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("停水\t水务\n停电\t电力\n", "neither is clearly the label.*'停水', '水务'.*Add a first line"),
        ("".join(f"{n}\t第{n}条路的路灯坏了\n" for n in range(30)), "neither is clearly"),
        ("".join(f"2019/3/5\t第{n}条路的路灯坏了\n" for n in range(30)), "neither is clearly"),
        ("去向\t群众说\n水务\t停水三天了啊\n水务\t水管漏了一地\n", "'去向', '群众说' could be .* the names"),
        ("y\twhat the caller said\n0\tno water\n1\tno light\n", "could be a message or the names"),
        ("1\t水务\t停水三天了\n2\t水务\t水管漏了\n", "no row among the first"),
        (
            "水务\t停水三天了\n" * 5 + "水务\t停水\t三天\n",
            r"row 6: the row has 3 cell.s. and should have two",
        ),
        ("__label__a no water\nno light\n", "line 2: 'label' is blank"),
        ("__label__a no water\n__label__a __label__b no light\n", "line 2: 'label' is a list of several"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_is_ambiguous_is_refused(content, error, save):
    with pytest.raises(PaidanError, match=error):
        read_labelled([save(content, "a.txt")])


def test_check_says_why_a_file_of_lists_has_no_labels(save):
    findings = check([save("__label__a __label__b no water\nno light __label__b __label__c\n")])
    assert [row.problem for row in findings.unreadable] == ["'label' is a list of several labels"] * 2
