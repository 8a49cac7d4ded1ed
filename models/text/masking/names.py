"""Names that a cue gives away: 我叫, 联系人, 本人, a relative, a signature.

Many surnames are also common words (高, 于, 向), and many places begin with one (杨家镇). So the weaker
the cue and the commoner the word, the more the text that follows must look like the end of a name.
"""

import re
from collections.abc import Callable, Iterable, Iterator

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
from models.text.masking.rule import COLON, DIGIT, HAN, SPACE, Match, Rule, after, any_of, before, compiled

NAME = "[name]"

_GIVEN = "[㐀-鿿x*＊×]"
_USUAL_SURNAME = f"(?:{DOUBLE_SURNAME}|[{CLEAR_SURNAMES}{COMMON_SURNAMES}])"
_SURNAME = f"(?:{DOUBLE_SURNAME}|[{CLEAR_SURNAMES}{COMMON_SURNAMES}{DOUBTFUL_SURNAMES}])"

_DATE = f"(?:20{DIGIT}{{2}}|二[零〇○o0][一二])[0-9０-９一二三四五六七八九十零〇○元年月日号./ -]*"
_PHONE = f"(?:{any_of('联系电话 电话 手机')}{COLON}?)?(?:[0-9０-９*-]+|\\[number])"
_BEFORE_SIGNATURE = "[ \t\r\n\xa0\u3000。！!？?—:：、-]"
_AFTER_SIGNATURE = f"(?:{SPACE}|[敬谨呈]上|[,，]?(?:{_PHONE}|{_DATE})。?)*$"
_SEX_OR_IDENTITY = "[,，、(（ ](?:[男女][,，、。;； ]|身份证)"
_BETWEEN = "[、 \u3000]{1,3}"
_STYLED = "(?:某|先生|女士|小姐)"

_ENDS_NAME = compiled(f"$|[^㐀-鿿]|{NEXT_WORD}")
_PLACE = compiled(f"{HAN}{{1,3}}?{PLACE_ENDING}")
_NOT_IN_A_NAME, _COMMON_WORD = compiled(NEVER_IN_A_NAME), compiled(COMMON_WORD)
_CLEAR_SURNAME, _ANY_SURNAME = compiled(f"{DOUBLE_SURNAME}|[{CLEAR_SURNAMES}]"), compiled(_SURNAME)
_BETWEEN_NAMES, _BEFORE_ANOTHER = compiled(_BETWEEN), compiled(f"{_BETWEEN}(?={_SURNAME})")
_SETS_APART = compiled(_BEFORE_SIGNATURE)
_DOUBLE_SURNAME, _NAME_CHARACTERS = compiled(DOUBLE_SURNAME), compiled(f"{HAN}{_GIVEN}+")


def _could_be_name(name: str) -> bool:
    if _COMMON_WORD.match(name) or _NOT_IN_A_NAME.search(name, 1):
        return False
    return bool(_NAME_CHARACTERS.fullmatch(name))


def _name_at(text: str, start: int, trusted_surname: re.Pattern[str]) -> str | None:
    """The shortest name that something ends. Failing that, a trusted surname and two more characters."""
    given = start + (2 if _DOUBLE_SURNAME.match(text, start) else 1)
    short, long = text[start : given + 1], text[start : given + 2]
    fills_a_clause = text[given + 2 : given + 3] in tuple("，,。、；;")  # then even 和 can be part of it
    for name in (long, short) if fills_a_clause else (short, long):
        if _could_be_name(name) and _ENDS_NAME.match(text, start + len(name)) and not _PLACE.fullmatch(name):
            return name
    if trusted_surname.match(long) and _could_be_name(long) and not _PLACE.match(text, start):
        return long
    return None


def _names_from(found: Match, trusted_surname: re.Pattern[str]) -> Iterator[str]:
    """One cue can stand before several: 投诉人：张三、李四."""
    text, start = found.string, found.start(1)
    while name := _name_at(text, start, trusted_surname):
        yield name
        if not (between := _BEFORE_ANOTHER.match(text, start + len(name))):
            return
        start, trusted_surname = between.end(), _CLEAR_SURNAME


def _after_strong_cue(found: Match) -> Iterable[str]:
    return _names_from(found, _ANY_SURNAME)


def _after_weak_cue(found: Match) -> Iterable[str]:
    return _names_from(found, _CLEAR_SURNAME)


def _whole(found: Match) -> Iterable[str]:
    names = _BETWEEN_NAMES.split(found[1])
    return [name for name in names if _could_be_name(name) and not _PLACE.fullmatch(name)]


def _is_signature(found: Match) -> bool:
    """Set apart from the text, or else a clear surname with a date or a number after it."""
    is_set_apart = _SETS_APART.match(before(found))
    is_followed = found.string[found.end(1) :].strip()
    return bool(is_set_apart or (is_followed and _CLEAR_SURNAME.match(found[1])))


def _without_given_name(found: Match) -> Iterable[str]:
    """李某, but not the end of 导致某些."""
    return () if after(found) in ("些", "个", "种", "一") else [found[1]]


def _as_matched(found: Match) -> Iterable[str]:
    return [found[1]]


_NAME, _USUAL_NAME = f"{_SURNAME}{_GIVEN}{{1,2}}", f"{_USUAL_SURNAME}{_GIVEN}{{1,2}}"
_CLEAR_NAME = f"[{CLEAR_SURNAMES}]{_GIVEN}{{1,2}}?"
_SIGNATURE = f"((?:{_USUAL_NAME}{_BETWEEN})*{_USUAL_NAME}?){_AFTER_SIGNATURE}"
_DATE_OR_NUMBER_ENDING = "(?:[0-9０-９*日号月年元零〇○一二三四五六七八九十./-]|\\]|[敬谨呈]上) *。?"
_SIGNED_ENDING = f"(?:{_BEFORE_SIGNATURE}{_GIVEN}{{2,4}}|{_DATE_OR_NUMBER_ENDING}){SPACE}*$"
_PHONED = f"[:：,， ]?{any_of('电话 手机')}?[:： ]?(?:\\[number]|{DIGIT}{{4}}-?{DIGIT}{{4}})"
_WITH_A_DOT = f"(?:{CALLED}|{ROLE}{COLON}|我是|本人)({HAN}{{2,5}}[·•]{HAN}{{2,4}})"  # as Uyghur names are
_ENGLISH = f"(?:my name is|regards,|sincerely,){SPACE}*((?-i:[A-Z][a-z]+(?: [A-Z][a-z]+)?))"

# Each rule finds where names may be, and its function says what they are.
NAME_RULES: dict[Rule, Callable[[Match], Iterable[str]]] = {
    Rule(NAME, f"{ROLE}{SPACE}?{COLON}{SPACE}*({HAN})"): _after_strong_cue,
    Rule(NAME, f"{CALLED}(?:[,，:：]|{SPACE})*({_SURNAME})"): _after_strong_cue,
    Rule(NAME, f"(?:{PERSON}|{ROLE})[是系为叫]?[:：;； ]?({_USUAL_SURNAME})"): _after_weak_cue,
    Rule(NAME, _SIGNATURE, _is_signature, hint=_SIGNED_ENDING): _whole,
    Rule(NAME, f"({_CLEAR_NAME}){_PHONED}", hint=f"{HAN}{_PHONED}"): _whole,
    Rule(NAME, f"({_NAME}?)[,， ]?{_SEX_OR_IDENTITY}", hint=_SEX_OR_IDENTITY): _whole,
    Rule(NAME, f"({_USUAL_SURNAME}某?{_STYLED})", hint=_STYLED): _without_given_name,
    Rule(NAME, _WITH_A_DOT, hint="[·•]"): _as_matched,
    Rule(NAME, _ENGLISH): _as_matched,
}
