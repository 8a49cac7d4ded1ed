"""Undoes what a portal did to its editor's markup to carry it or make it safe, other than HTML's escaping."""

import json
import re
from urllib.parse import unquote

# JSON's, left by encoding twice. The \n of C:\new is none.
_BACKSLASHED = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["/]|\\[rnt](?![a-z]))+')
_PERCENT_END_TAG = "%3[cC](?:%2[fF]|/)[a-zA-Z]"  # from encodeURIComponent
# Filters against scripts write these for < and >.
_SPACED_ENTITY = "& (lt|gt|#[0-9]{2});"
_WIDE_END_TAG = "＜/[a-zA-Z]"
_NARROW = str.maketrans("＜＞＂＇", "<>\"'")

# Text with no match holds none of them.
ESCAPED = "|".join([r'\\[urnt"/]', _PERCENT_END_TAG, _SPACED_ENTITY, _WIDE_END_TAG])


def unescaped(text: str) -> str:
    if re.search(_PERCENT_END_TAG, text):
        text = unquote(text)
    if re.search(_WIDE_END_TAG, text):
        text = text.translate(_NARROW)
    text = re.sub(_SPACED_ENTITY, r"&\1;", text)
    if "\\" in text:
        text = _BACKSLASHED.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)
    return text
