import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from models.text.ngrams import count
from models.text.normalising import MAX_CHARACTERS, normalise

any_text = st.text(st.characters(), max_size=40)  # lone surrogates included


def test_capitals_quotes_and_full_width_forms_become_what_bert_knows():
    assert normalise(["A市ＫＴＶ“吵”…\t１２３，"]) == ['a市ktv"吵"。 123,']


def test_a_lone_surrogate_is_a_space_and_an_emoji_is_kept():
    assert normalise(["好\ud83d😀"]) == ["好 😀"]


def test_text_past_the_limit_is_not_read():
    assert len(normalise(["路" * (MAX_CHARACTERS + 5)])[0]) == MAX_CHARACTERS


@settings(derandomize=True, deadline=None)
@given(st.lists(any_text, max_size=5))
def test_every_character_keeps_its_offset(texts):
    assert [len(text) for text in normalise(texts)] == [len(text) for text in texts]


@settings(derandomize=True, deadline=None)
@given(st.lists(any_text, min_size=1, max_size=5))
def test_counts_do_not_depend_on_neighbours(texts):
    together = count(texts)
    for row, text in enumerate(texts):
        assert (together[[row]] != count([text])).nnz == 0


def test_counts_are_of_characters_and_pairs():
    # 路 twice, 灯 twice, 路灯 twice, 灯路 once
    assert sorted(count(["路灯路灯"]).data) == [1, 2, 2, 2]


def test_a_line_break_splits_english_words_but_not_chinese_ones():
    assert np.array_equal(count(["路\r\n灯"]).indices, count(["路灯"]).indices)
    assert np.array_equal(count(["a  \n b"]).indices, count(["a b"]).indices)
    assert not np.array_equal(count(["a b"]).indices, count(["ab"]).indices)


def test_stored_models_keep_their_buckets():
    assert count(["路灯"]).indices.tolist() == [285684, 1111110, 3658444]


def test_a_spaced_word_counts_as_a_whole_too():
    # Twice: b, u, s, bu, us and bus. Once: the space and its two pairs.
    assert sorted(count(["bus bus"]).data) == [1, 1, 1, 2, 2, 2, 2, 2, 2]


def test_traditional_is_read_as_simplified_unless_both_scripts_use_the_character():
    assert normalise(["學校後面的環境噪聲", "著名的乾隆"]) == ["学校后面的环境噪声", "著名的乾隆"]
