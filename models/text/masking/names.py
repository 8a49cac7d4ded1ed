"""Names that a cue gives away: 我叫, 联系人, 本人, a relative, a signature.

Many surnames are also common words (高, 于, 向), and many places begin with one (杨家镇). So the weaker
the cue and the commoner the word, the more the text that follows must look like the end of a name.
"""

import re
from collections.abc import Callable

from models.text.masking.name_words import (
    CALLED,
    CLEAR_SURNAMES,
    COMMON_SURNAMES,
    COMMON_WORD,
    DOUBLE_SURNAME,
    DOUBTFUL_SURNAMES,
    NEVER_IN_A_NAME,
    NEXT_WORD,
    PERSON,
    PLACE_ENDING,
    ROLE,
)
from models.text.masking.rule import COLON, DIGIT, HAN, SPACE, Match, Rule, after, any_of, compiled

NAME = "[name]"

_GIVEN = "[㐀-鿿x*＊×]"
_USUAL_SURNAME = f"(?:{DOUBLE_SURNAME}|[{CLEAR_SURNAMES}{COMMON_SURNAMES}])"
_SURNAME = f"(?:{DOUBLE_SURNAME}|[{CLEAR_SURNAMES}{COMMON_SURNAMES}{DOUBTFUL_SURNAMES}])"

_DATE = f"(?:20{DIGIT}{{2}}|二[零〇○o0][一二])[0-9０-９一二三四五六七八九十零〇○元年月日号./ -]*"
_PHONE = f"(?:{any_of('联系电话 电话 手机')}{COLON}?)?(?:[0-9０-９*-]+|\\[number])"
_AFTER_SIGNATURE = f"(?:{SPACE}|[,，。]|敬上|谨上|呈上|敬呈|{_PHONE}|{_DATE})*$"
_SEX_OR_IDENTITY = "[,，、(（ ](?:[男女][,，、。;； ]|身份证)"
_STYLED = "(?:某|先生|女士|小姐)"

_ENDS_NAME = compiled(f"$|[^㐀-鿿]|{NEXT_WORD}")
_PLACE = compiled(f"{HAN}{{1,3}}?{PLACE_ENDING}")
_NOT_IN_A_NAME, _COMMON_WORD = compiled(NEVER_IN_A_NAME), compiled(COMMON_WORD)
_CLEAR_SURNAME, _ANY_SURNAME = compiled(f"{DOUBLE_SURNAME}|[{CLEAR_SURNAMES}]"), compiled(_SURNAME)
_DOUBLE_SURNAME, _NAME_CHARACTERS = compiled(DOUBLE_SURNAME), compiled(f"{HAN}{_GIVEN}+")


def _could_be_name(name: str) -> bool:
    if _COMMON_WORD.match(name) or _NOT_IN_A_NAME.search(name, 1):
        return False
    return bool(_NAME_CHARACTERS.fullmatch(name))


def _name_from(found: Match, trusted_surname: re.Pattern[str]) -> str | None:
    """The shortest name that something ends. Failing that, a trusted surname and two more characters."""
    text, start = found.string, found.start(1)
    given = start + (2 if _DOUBLE_SURNAME.match(text, start) else 1)
    fills_a_clause = text[given + 2 : given + 3] in tuple("，,。、；;")  # then even 和 can be part of it
    for end in (given + 2, given + 1) if fills_a_clause else (given + 1, given + 2):
        name = text[start:end]
        if _could_be_name(name) and _ENDS_NAME.match(text, end) and not _PLACE.fullmatch(name):
            return name
    name = text[start : given + 2]
    if trusted_surname.match(name) and _could_be_name(name) and not _PLACE.match(text, start):
        return name
    return None


def _after_strong_cue(found: Match) -> str | None:
    return _name_from(found, _ANY_SURNAME)


def _after_weak_cue(found: Match) -> str | None:
    return _name_from(found, _CLEAR_SURNAME)


def _whole(found: Match) -> str | None:
    return found[1] if _could_be_name(found[1]) else None


def _without_given_name(found: Match) -> str | None:
    """李某, but not the end of 导致某些."""
    return None if after(found) in ("些", "个", "种", "一") else found[1]


def _as_matched(found: Match) -> str | None:
    return found[1]


_SIGNATURE = f"(?:{SPACE}|[。！!？?—-])({_USUAL_SURNAME}{_GIVEN}{{1,2}}?){_AFTER_SIGNATURE}"
_WITH_A_DOT = f"(?:{CALLED}|{ROLE}{COLON}|我是|本人)({HAN}{{2,5}}[·•]{HAN}{{2,4}})"  # as Uyghur names are
_ENGLISH = f"(?:my name is|regards,|sincerely,){SPACE}*((?-i:[A-Z][a-z]+(?: [A-Z][a-z]+)?))"

# Each rule finds where a name may begin, and its function says what the name is.
NAME_RULES: dict[Rule, Callable[[Match], str | None]] = {
    Rule(NAME, f"{ROLE}{SPACE}?{COLON}{SPACE}*({HAN})"): _after_strong_cue,
    Rule(NAME, f"{CALLED}(?:[,，:：]|{SPACE})*({_SURNAME})"): _after_strong_cue,
    Rule(NAME, f"(?:{PERSON}|{ROLE})[是系为叫]?[:： ]?({_USUAL_SURNAME})"): _after_weak_cue,
    Rule(NAME, _SIGNATURE): _whole,
    Rule(NAME, f"({_SURNAME}{_GIVEN}{{1,2}}?)[,， ]?{_SEX_OR_IDENTITY}", hint=_SEX_OR_IDENTITY): _whole,
    Rule(NAME, f"({_USUAL_SURNAME}某?{_STYLED})", hint=_STYLED): _without_given_name,
    Rule(NAME, _WITH_A_DOT, hint="[·•]"): _as_matched,
    Rule(NAME, _ENGLISH): _as_matched,
}
