"""Removes links and pictures, as plain text, Markdown and forums write them."""

import re

DATA = r"data:[a-z]{1,20}/[a-z0-9.+;=-]{1,60};base64,"
_START = rf"(?:(?:blob:)?https?://|ftp://|file://|www\.[a-z0-9-]{{1,63}}\.|{DATA})"
_HOST_ENDING = r"\.(?:com|cn|net|org)/"  # of an address with nothing before its host: t.cn/A6x
_IN_ADDRESS = r"[a-z0-9_.~:/?#@!$&*+,;=%|-]"
_CHINESE_FILE = r"(?<=/)[㐀-鿿][㐀-鿿\w/-]{0,60}\.(?:jpe?g|png|gif|mp4|pdf|docx?|xlsx?)"  # 微信图片_1.jpg
_REST = rf"(?:{_IN_ADDRESS}{{0,200}}+{_CHINESE_FILE})?{_IN_ADDRESS}*(?<![.,;:!?])"
_MARKDOWN_TARGET = r"\]\([a-z:.]{0,20}/"
_FORUM_NAME = "url|img|attach|attachimg|b|i|u|p|color|backcolor|size|font|align|quote|list|hr|table|tr|td"
_FORUM_TAG = rf"\[/?(?:{_FORUM_NAME})(?:=[^\]\n]{{0,200}})?\]"
_FORUM_PICTURE = r"\[(?:img|attach)[^][\n]{0,20}\][^][\n]*+\[/(?:img|attach|attachimg)\]"

# Text with no match holds none of them.
LINKED = "|".join([_START, _HOST_ENDING, _MARKDOWN_TARGET, _FORUM_TAG])

_FLAGS = re.IGNORECASE | re.ASCII
_MARKDOWN = re.compile(rf"(?:!\[[^][\n]{{0,100}}|\[([^][\n]{{0,100}})){_MARKDOWN_TARGET}[^()\n]*+\)", _FLAGS)
_FORUM = re.compile(f"{_FORUM_PICTURE}|{_FORUM_TAG}", _FLAGS)
_ADDRESS = re.compile(f"(?=[bdfhw]){_START}{_REST}", _FLAGS)  # looking ahead passes over Chinese sooner
_BARE_ADDRESS = re.compile(rf"(?<![a-z0-9.@-])[a-z0-9.-]{{1,63}}{_HOST_ENDING}{_REST}", _FLAGS)


def without_links(text: str) -> str:
    """The words that a link was put on stay."""
    if "[" in text:
        text = _FORUM.sub("", _MARKDOWN.sub(r"\1", text))
    text = _ADDRESS.sub("", text)
    return _BARE_ADDRESS.sub("", text) if re.search(_HOST_ENDING, text, _FLAGS) else text
