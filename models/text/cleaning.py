"""Leaves the words that a citizen would see, without markup, links, pictures or invisible characters."""

import re
import unicodedata

from selectolax.lexbor import LexborHTMLParser

from models.text.escapes import ESCAPED, unescaped
from models.text.links import DATA, LINKED, without_links

_BLOCKS = (
    "p div br hr li ul ol dl dt dd tr td th table tbody thead tfoot caption h1 h2 h3 h4 h5 h6 pre "
    "blockquote section article header footer figure figcaption center address html head body"
).replace(" ", "|")
_INLINE = (
    "a b i u s em strong span font sub sup small big strike del ins mark code label img video audio "
    "source iframe embed object meta link input col colgroup nobr wbr xml"
).replace(" ", "|")
_HIDDEN = ["script", "style", "title"]  # what they hold is not shown
_KNOWN = rf"(?:{_BLOCKS}|{_INLINE}|{'|'.join(_HIDDEN)}|[a-z]{{1,3}}:[a-z]{{1,30}})"  # Word writes <o:p>
_NAME = r"[a-z][a-z0-9:_-]{0,40}"
# What must follow "<" in markup. Anything else is the citizen's own: pH<5, a<b, <A市管理办法>.
_TAG = (
    rf"{_KNOWN}\s{{0,9}}/?>|/{_NAME}\s{{0,9}}>|{_KNOWN}\s+{_NAME}="
    rf"""|{_NAME}(?:\s+{_NAME}){{1,3}} ?= ?["']|(?:td|th|hr|input)\s+{_NAME}>|!--|!\[|!doctype|\?xml"""
)
_ENTITY = r"&(?:#[0-9]{1,7}|#x[0-9a-f]{1,6}|[a-z][a-z0-9]{1,9});|&nbsp"
_MOST_MARKUP = 2**18  # characters, less pictures: over ten times the words that a model reads
_ESCAPINGS = 4  # each system on a message's way may have escaped it once more

# Controls, zero-width characters, marks of direction, soft hyphens, fillers and what makes 1 an emoji.
_INVISIBLE = (
    "[\0-\x08\x0e-\x1b\x7f\xad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\u20e3\u2800\u3164"
    "\ufe00-\ufe0f\ufeff\ufffc\U000e0000-\U000e01ef]"
)
_EXCEL_RETURN = "_x000[dD]_"
_COMBINING = "[\u0300-\u036f\u1160-\u11ff\u1ab0-\u1aff\u1dc0-\u1dff\u3099\u309a]"
_SPACED = "[㐀-鿿][ \xa0\u3000][㐀-鿿][ \xa0\u3000][㐀-鿿][ \xa0\u3000][㐀-鿿]"

# Text with no match is clean already. It is for RE2, which calls half an emoji \p{Cs}.
UNCLEAN = "|".join(
    [f"<(?:{_TAG})", _ENTITY, ESCAPED, LINKED, _INVISIBLE, _EXCEL_RETURN, _COMBINING, _SPACED, r"\p{Cs}"]
)

_FLAGS = re.IGNORECASE | re.ASCII
_OPENING = "<(?=[a-z/!?])"  # an HTML parser takes any other "<" for text
_MARKUP = re.compile(f"{_OPENING}(?:{_TAG})|{_ENTITY}", _FLAGS)
# A < that begins no known tag. The group is the name of the tag that it may begin all the same.
_LESS_THAN = re.compile(rf"{_OPENING}(?!{_TAG})(?=({_NAME})(?:/?>|\s+[a-z])|)", _FLAGS)
_END_TAG = re.compile(f"</({_NAME})>", _FLAGS)
_CDATA = re.compile(r"<!\[CDATA\[|\]\]>")  # an HTML parser would drop the words between them
_HIDDEN_TAG = re.compile(rf"<({'|'.join(_HIDDEN)})\s", _FLAGS)
_BLOCK_TAG = re.compile(rf"</?(?:{_BLOCKS})(?=[\s/>])", _FLAGS)
_OTHER_TAG = re.compile(rf"</?(?!(?:{'|'.join(_HIDDEN)})[\s>]){_NAME}", _FLAGS)
_PASTED_PICTURE = re.compile(rf"{DATA}[a-z0-9+/=]*", _FLAGS)
_BLANK_LINES = re.compile(r"\n\s+")
_UNSEEN = re.compile(f"{_INVISIBLE}|{_EXCEL_RETURN}|[\ud800-\udfff]")
_PILED_ACCENTS = re.compile(r"([^\w\s]{30})[^\w\s]+")
_SPACED_WORDS = re.compile(_SPACED)
_SINGLE_CHARACTERS = re.compile(r"(?<!\S)\S(?:[ \xa0\u3000]\S(?!\S))+")


def clean(text: str) -> str:
    """The work grows only with the text's length, whatever it holds."""
    text = _UNSEEN.sub("", unescaped(text))
    for _ in range(_ESCAPINGS):
        if not _MARKUP.search(text):
            break
        text = _UNSEEN.sub("", _without_markup(text))
    if _SPACED_WORDS.search(text):
        text = _SINGLE_CHARACTERS.sub(lambda spaced: spaced[0][::2], text)
    return _composed(without_links(text))


def _without_markup(text: str) -> str:
    text = _PASTED_PICTURE.sub("", text)[:_MOST_MARKUP]
    text = _CDATA.sub("", text)
    # Editors invent tags, so one of any name is markup if something closes it.
    closed = set(_END_TAG.findall(text))
    text = _LESS_THAN.sub(lambda sign: "<" if sign[1] in closed else "&lt;", text)
    # The parser's work grows with the square of nesting, and of a tag's attributes. So each tag becomes
    # an end tag that closes nothing, which the parser reads and drops.
    text = _OTHER_TAG.sub("</x", _BLOCK_TAG.sub("\n</x", text))
    text = _HIDDEN_TAG.sub(r"<\1></x ", text)
    page = LexborHTMLParser(f"<body>{text}")
    page.strip_tags(_HIDDEN)
    return _BLANK_LINES.sub("\n", page.text()).replace("\xa0", " ").strip()


def _composed(text: str) -> str:
    """An e and an accent become é. Sorting thousands of accents on one letter would take minutes."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return unicodedata.normalize("NFC", _PILED_ACCENTS.sub(r"\1", text))
