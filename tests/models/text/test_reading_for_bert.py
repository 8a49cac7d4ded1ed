import numpy as np
import pytest

from models.model import Decoded
from models.text.clauses import BITS, ClausePicker, pair_buckets
from training.neural.encoders import open_encoder

STOP = 1
NO_ATTENTION = np.zeros(0, np.float32)
BODY = np.array([id for start in (10, 20, 30, 40) for id in [*range(start, start + 7), STOP]])


@pytest.fixture(scope="module")
def vocabulary(tiny_encoder):
    return open_encoder(str(tiny_encoder), labels=2)[1]


def picker(*salient):
    salience = np.zeros(1 << BITS, np.float32)
    for ids, worth in salient:
        salience[pair_buckets(ids)] = worth
    return ClausePicker(salience, np.arange(1000) == STOP)


def test_the_most_salient_clauses_are_kept_in_their_original_order():
    picked = picker((BODY[24:], 2), (BODY[8:16], 1)).pick(BODY, 16, NO_ATTENTION, 0)
    assert picked.tolist() == [*BODY[8:16], *BODY[24:]]


def test_attention_promotes_a_clause():
    attention = (np.arange(24) >= 16).astype(np.float32)
    assert picker().pick(BODY, 8, attention, 1).tolist() == BODY[16:24].tolist()


def test_a_salient_passage_is_found_in_text_with_no_punctuation():
    body = np.arange(100, 500)
    picked = picker((body[300:310], 1)).pick(body, 40, NO_ATTENTION, 0)
    assert len(picked) == 40
    assert set(body[300:310]) <= set(picked)


@pytest.mark.parametrize("length", [0, 509, 510, 511, 513])
def test_joined_parts_fit_the_limit_and_end_in_the_marker(vocabulary, length):
    ids = vocabulary.join([np.zeros(0, np.int64), np.full(length, 7)], 512)
    assert ids.tolist() == [2, *[7] * min(length, 510), 3]


def test_a_typed_marker_is_text(vocabulary):
    assert vocabulary.markers.end not in vocabulary.tokenize(["你好[SEP]"])[0].ids


def test_a_summary_restores_capitals_and_unknown_characters(vocabulary):
    (source,) = vocabulary.tokenize(["  ＫＴＶ噪音犇 Bus Stops"])
    assert vocabulary.markers.unknown in source.ids
    summary = Decoded(source.ids, np.arange(len(source.ids)), NO_ATTENTION)
    assert vocabulary.spell(summary, source) == "ＫＴＶ噪音犇Bus Stops"


def test_a_generated_word_is_spelt_from_the_vocabulary(vocabulary):
    words, source = vocabulary.tokenize(["学校 bus stops", "你好"])
    summary = Decoded(words.ids, np.full(len(words.ids), -1), NO_ATTENTION)
    assert vocabulary.spell(summary, source) == "学校bus stops"
