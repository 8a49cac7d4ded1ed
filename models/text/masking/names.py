"""Names that something gives away: a cue such as 我叫 or 先生, a signature, or their own characters."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from models.text.masking.name_spans import (
    ANY_GIVEN,
    ANY_SURNAME,
    BETWEEN_NAMES,
    CLEAR_SURNAME,
    KNOWN_SURNAME,
    NAME,
    USUAL_GIVEN,
    USUAL_SURNAME,
    Shape,
    begins_a_place,
    could_be_name,
    has_surname,
    is_inside_a_word,
    is_likely,
    is_possible,
    is_typical,
    name_at,
    with_neighbours,
)
from models.text.masking.name_words import CALLED, PERSON, ROLE, TITLE
from models.text.masking.rule import (
    COLON,
    DIGIT,
    HAN,
    OPENING_MARKS,
    SPACE,
    Match,
    Rule,
    after,
    any_of,
    compiled,
)

Span = tuple[int, str]  # where a name starts, and the name

_DATE = f"(?:20{DIGIT}{{2}}|二[零〇○o0][一二])[0-9０-９一二三四五六七八九十零〇○元年月日号./ -]*"
_PHONE_WORD = any_of("联系电话 联系方式 手机号码 电话号码 手机号 电话 手机")
_NUMBER = "(?:[0-9０-９*-]+|\\[number])"
_RESPECTFULLY = any_of("[敬谨呈拜]上 [敬谨]呈 敬启")
_AFTER_SIGNATURE = f"(?:{_RESPECTFULLY}|[,，(（]?(?:(?:{_PHONE_WORD}{COLON}?)?{_NUMBER}|{_DATE})[)）]?)"
_SIGNED = f"(?:{SPACE}*{_AFTER_SIGNATURE}。?)+{SPACE}*$"
_SIGNED_HINT = f"(?:[0-9０-９一二三四五六七八九十零〇○元年月日号上呈启o*./)）-]|\\]) *。?{SPACE}*$"
_LAST_WORDS = f"[^㐀-鿿]({KNOWN_SURNAME}{ANY_GIVEN}{{1,2}})。?{SPACE}*$"
_PHONED = f"[:：,，、(（ ]{{0,2}}(?:{_PHONE_WORD}[:：;；为是 ]{{0,2}}[0-9０-９*[]|\\[number])"
# Hints are looked for before numbers are hidden.
_PHONED_HINT = f"{ANY_GIVEN}(?:{_PHONED}|[:：,，、(（ ]{{0,2}}{DIGIT}{{3}}[- ]?{DIGIT}[- ]?{DIGIT}{{3}})"
_SEX_OR_IDENTITY = "[,，、(（ ]{1,2}(?:[男女]性?[,，、。;； )）]|身份证|[现今]年[0-9]{2}岁)"
_STYLED = f"(?:某(?:某|{USUAL_GIVEN})?|先生|女士|小姐)"
_WITH_A_DOT = f"(?:{CALLED}|{ROLE}{COLON}|我是|本人)({HAN}{{2,5}}[·•]{HAN}{{2,4}})"  # as Uyghur names are
_WITH_A_SPACE = f"(?:{CALLED}|{ROLE}{COLON}) ?({ANY_SURNAME}(?:[ \u3000]{{1,2}}{HAN}){{1,2}})(?:$|[^㐀-鿿])"
_IN_TWO_PARTS = f"姓({ANY_SURNAME}[,，]?名{HAN}{{1,2}})[,，。]"  # 我姓王名志远
_ENGLISH_CUE = f"(?:my name is|regards,|sincerely,|我叫|{ROLE}{COLON})"
_ENGLISH = f"{_ENGLISH_CUE}{SPACE}*((?-i:[A-Z][a-z]+(?: [A-Z][a-z]+)?))"
# With the strongest cues, a name that fills its clause needs to look less like one.
_INTRODUCED = f"(?:[^㐀-鿿]我叫|(?:联系人|姓名){COLON}{SPACE}*)"
_CLAUSE_END = f"(?:$|[,，。;；(（]|{SPACE})"
_LIKE_A_WORD = f"{_INTRODUCED}({CLEAR_SURNAME}{HAN}{{1,2}}){_CLAUSE_END}"  # 张路, 王在田
_OF_FOUR = f"{_INTRODUCED}({HAN}{{4}}){_CLAUSE_END}"  # 扎西次仁
_RARE = f"联系人[是为]?({ANY_SURNAME}{HAN}{{1,2}}){_CLAUSE_END}"

_IS_HAN, _STARTS_CLEARLY = compiled(HAN).match, compiled(CLEAR_SURNAME).match


def _after_cue(looks_right: Shape, found: Match) -> Iterable[Span]:
    name = name_at(found.text, found.start, looks_right)
    return [(found.start, name)] if name else []


def _before_cue(looks_right: Shape, found: Match) -> Iterator[Span]:
    """The longest name that ends where the cue begins. With other words before it, it must be typical."""
    text, end = found.text, found.end
    for start in range(found.start, end - 1):
        name = text[start:end]
        is_set_apart = start == 0 or not _IS_HAN(text[start - 1])
        fits = looks_right(name) if is_set_apart else is_typical(name) or _is_clear(name, looks_right)
        if fits and could_be_name(name) and not is_inside_a_word(text, start):
            yield start, name
            return


def _is_clear(name: str, looks_right: Shape) -> bool:
    return bool(len(name) < 4 and _STARTS_CLEARLY(name) and looks_right(name))


def _without_cue(found: Match) -> Iterable[Span]:
    text, start = found.text, found.start
    is_other = is_inside_a_word(text, start) or begins_a_place(text, start)
    return [(start, found.detail)] if could_be_name(found.detail) and not is_other else []


def _without_given_name(found: Match) -> Iterable[Span]:
    """李某, but not the end of 导致某些 or 内陆某省."""
    is_other = after(found) in tuple("些个种一") or is_inside_a_word(found.text, found.start)
    return [] if is_other else _as_matched(found)


def _if_possible(found: Match) -> Iterable[Span]:
    return _as_matched(found) if could_be_name(found.detail) else []


def _as_matched(found: Match) -> Iterable[Span]:
    return [(found.start, found.detail)]


_WORDS = f"({HAN}{ANY_GIVEN}{{1,3}})"
_LIKELY_START = f"{CLEAR_SURNAME}|{KNOWN_SURNAME}{USUAL_GIVEN}|{USUAL_SURNAME}{HAN}{USUAL_GIVEN}"
_CUE = f"(?:{PERSON}|{ROLE}|我叫)[是系为叫]?[:：;； {OPENING_MARKS}]?"
_FAINT_CUE = f"(?:[我叫组]|关于|(?:{PERSON}|我)[,，])"
_OF_A_PLACE = f"[村区组镇校司厂院局室栋楼元]的({CLEAR_SURNAME}){HAN}{{1,2}}[,，。]"  # 我是幸福小区的张三，
_NEXT_NAME = f"{BETWEEN_NAMES}{USUAL_SURNAME}{HAN}{{1,2}}(?:{BETWEEN_NAMES}|等)"

# Each rule finds where a name may be, and its function says whether one is there.
NAME_RULES: dict[Rule, Callable[[Match], Iterable[Span]]] = {
    # After a cue, from the strongest to the faintest.
    Rule(NAME, f"{ROLE}{SPACE}?{COLON}{SPACE}*({HAN})"): partial(_after_cue, is_possible),
    Rule(NAME, f"[^㐀-鿿]我叫({HAN}{{2,3}})[,，。]"): partial(_after_cue, is_possible),
    Rule(NAME, f"{CALLED}(?:[,，:：]|{SPACE})*({ANY_SURNAME})"): partial(_after_cue, has_surname),
    Rule(NAME, f"{_CUE}({_LIKELY_START})"): partial(_after_cue, is_likely),
    Rule(NAME, f"{_FAINT_CUE}({USUAL_SURNAME}{USUAL_GIVEN})"): partial(_after_cue, is_typical),
    Rule(NAME, _LIKE_A_WORD): _as_matched,
    Rule(NAME, _OF_FOUR): _if_possible,
    Rule(NAME, _RARE): _if_possible,
    Rule(NAME, _OF_A_PLACE): partial(_after_cue, is_likely),
    # Before one.
    Rule(NAME, f"{_WORDS}{_SEX_OR_IDENTITY}", hint=_SEX_OR_IDENTITY): partial(_before_cue, has_surname),
    Rule(NAME, f"{_WORDS}{_PHONED}", hint=_PHONED_HINT): partial(_before_cue, is_likely),
    Rule(NAME, f"({KNOWN_SURNAME}{USUAL_GIVEN}{{1,2}}){TITLE}"): partial(_before_cue, is_typical),
    Rule(NAME, f"{_WORDS}{_SIGNED}", hint=_SIGNED_HINT): partial(_before_cue, is_likely),
    Rule(NAME, f"[\n ]({ANY_SURNAME}{HAN}{{1,2}}){_SIGNED}", hint=_SIGNED_HINT): _if_possible,
    # By their own form or place.
    Rule(NAME, _LAST_WORDS): partial(_after_cue, is_likely),
    Rule(NAME, f"({USUAL_SURNAME}{_STYLED})"): _without_given_name,
    Rule(NAME, f"({CLEAR_SURNAME}{USUAL_GIVEN}{{2}})"): _without_cue,
    Rule(NAME, f"({USUAL_SURNAME}{USUAL_GIVEN}{{1,2}}){_NEXT_NAME}"): _without_cue,
    Rule(NAME, _WITH_A_DOT, hint="[·•]"): _as_matched,
    Rule(NAME, _WITH_A_SPACE): _as_matched,
    Rule(NAME, _IN_TWO_PARTS): _as_matched,
    Rule(NAME, _ENGLISH): _as_matched,
}


def names_in(text: str, rule: Rule) -> set[str]:
    names: set[str] = set()
    for found in rule.matches(text):
        for start, name in NAME_RULES[rule](found):
            if name not in names:  # or a long list would be walked once for each name in it
                names.update(with_neighbours(text, start, name))
    return names
