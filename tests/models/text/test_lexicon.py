import marshal
import os
import subprocess
import sys

from models.text.lexicon import Lexicon, Splitter
from schemas.message import Message
from schemas.recipe import NetworkSettings
from training.neural.small_networks import common_tokens


def test_the_papers_sentence_has_the_papers_radicals():
    assert Splitter("radicals", 16)([Message("她想吃晚饭"), Message("Ａ1说")]) == ["女心口日饣", "a1讠"]


def test_words_survive_a_line_break_and_the_title_comes_first():
    assert Splitter("words", 5)([Message("国\n家 bus stop 领导", "体育")]) == [
        ["体育", "。", "国家", "bus", "stop"]
    ]


def test_stop_words_punctuation_and_rare_words_are_left_out():
    split = Splitter("words", 16)
    texts = split([Message("我们的学校，食堂"), Message("我们的学校，操场")])
    lexicon = Lexicon(split, common_tokens(texts, NetworkSettings(network="textcnn", stop_words=True)))
    assert lexicon.entries == ["学校"]
    assert [ids.tolist() for ids in lexicon.read([Message("我们的学校"), Message("的😀")])] == [[1], [0]]


def test_jiebas_cache_file_is_neither_read_nor_written(tmp_path):
    """It is shared by all users of a machine, so another's could be unreadable, or hold any dictionary."""
    anothers = marshal.dumps(({"学": 1, "校": 1}, 2))
    (tmp_path / "jieba.cache").write_bytes(anothers)
    code = (
        "from models.text.lexicon import Message, Splitter\n"
        "assert Splitter('words', 16, False)([Message('\\u5b66\\u6821')]) == [['\\u5b66\\u6821']]"
    )
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"TMPDIR": str(tmp_path)}, check=True)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [anothers]
