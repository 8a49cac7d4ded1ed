import html
import json
import unicodedata
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.classifier import Classifier
from models.text.masking import cleaned
from schemas.message import Message

FIRST, SECOND = "工厂夜里排放污水，pH<5。", "请尽快处理。"
BOTH = f"{FIRST}\n{SECOND}"
EDITOR = f"""<p style="text-indent:2em"><span style="color:rgb(5,5,5)">{html.escape(FIRST)}</span></p>
<p>{SECOND}&nbsp;</p>"""
FORMS = {
    "editor": EDITOR,
    "escaped": html.escape(EDITOR),
    "escaped twice": html.escape(html.escape(EDITOR)),
    "word": "<!--[if gte mso 9]><xml><w:View>Normal</w:View></xml><![endif]--><style id=a>p{mso-x:1}</style>"
    f"<P class=MsoNormal><FONT face=仿宋>{FIRST[:3]}</FONT>{FIRST[3:]}<o:p></o:p></P>"
    f"<![if !x]>{SECOND}<![endif]>",
    "whole page": f"<!DOCTYPE html><title>留言</title><body>{FIRST}<br/>{SECOND}</body></html>",
    "entities": "".join(f"&#{ord(character)};" for character in BOTH),
    "zero width": "\u200b".join(BOTH) + "\ufeff",
    "spaced": f"{' '.join(FIRST)}\n{' '.join(SECOND)}",
    "link": f"{FIRST}https://example.org/a/b.jpg?token=1&c=2\n{SECOND}www.example.org/x",
    "photo": f'<img alt="a > b" src="data:image/png;base64,{"iVBOR" * 90_000}">{BOTH}',
    "photo, cut short": f'{BOTH}<img src="data:image/png;base64,iVBOR',
    "markdown": f"{BOTH}![图](https://example.org/a.png)",
    "forum": f"[color=red]{BOTH}[/color][img]https://example.org/a.png[/img]",
    "tags of its own": f"<ne-p><span data-leaf><st1:place>{BOTH}</st1:place></span></ne-p>",
    "cdata": f"<![CDATA[{BOTH}]]>",
    "json twice": json.dumps(EDITOR)[1:-1].replace("/", "\\/"),
    "percent": quote(EDITOR),
    "spaced entities": EDITOR.replace("<", "& lt;").replace(">", "& gt;"),
    "full-width tags": EDITOR.replace("<", "＜").replace(">", "＞"),
    "other links": f"{FIRST}t.example.cn/A6x\n{SECOND}file:///C:/Users/li/微信图片_1.jpg",
    "markdown, relative": f'{FIRST}\n[{SECOND}](https://example.org/a)![](/upload/a.png "图")',
    "forum, attached": f"[p=30, 2, left]{BOTH}[/p][attach]12[/attach][img=3,2]/a/b.jpg[/img]",
    "controls": f"{BOTH}\x08\u3164\ufffc",
    "excel": f"{FIRST}_x000D_\n{SECOND}",
    "nested deeply": "<div><b>" * 20_000 + BOTH,
}


def clean(text):
    return cleaned(Message(text)).text


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_plain_words(form):
    assert cleaned(Message(FORMS[form], FORMS[form])) == Message(BOTH, BOTH)


@pytest.mark.parametrize(
    "text",
    [
        "pH<5，氨氮>2",
        "a<b and c>d",
        "50m<H≤100m",
        "《关于印发<A市办法>的通知》",
        "R&D 和 a&copy=1",
        "<<告知书>>",
        "x<y",
        "pH＜5，氨氮＞2",
        "浓度超标30%3次",
        r"C:\new\temp",
        "见[1](第3页)",
    ],
)
def test_a_citizens_own_signs_stay_with_or_without_markup_around_them(text):
    assert clean(text) == clean(f"<p>{text}</p>").replace("©", "&copy") == text


def test_decomposed_accents_are_composed():
    assert clean(unicodedata.normalize("NFD", "Café près de Hà Nội")) == "Café près de Hà Nội"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.sampled_from("路灯a5<>\"'=/，"), min_size=1, max_size=30))
def test_what_an_editor_wraps_reads_as_it_does_unwrapped(text):
    assert clean(f"<p>{html.escape(text)}</p>") == clean(text)


def test_a_model_decides_and_explains_every_form_alike(toy_cascade):
    classifier = Classifier.open(toy_cascade, "cpu", why=True)
    plain, *others = classifier.decide([Message(text) for text in (BOTH, *FORMS.values())])
    assert plain.phrases and others == [plain] * len(FORMS)
