"""Where a name ends, and whether it is one.

Many surnames are also common words (高, 于, 向), and many places begin with one (杨家镇). So the weaker
the cue and the commoner the word, the more the rest must look like a name.
"""

from collections.abc import Callable, Iterator

from models.text.masking import name_words as words
from models.text.masking.rule import HAN, compiled

NAME = "[name]"

ANY_GIVEN = "[㐀-鿿x*＊×]"
USUAL_GIVEN = f"[{words.GIVEN_NAME_CHARACTERS}]"
CLEAR_SURNAME = f"(?:{words.DOUBLE_SURNAME}|[{words.CLEAR_SURNAMES}])"
USUAL_SURNAME = f"(?:{CLEAR_SURNAME}|[{words.COMMON_SURNAMES}])"
KNOWN_SURNAME = f"(?:{USUAL_SURNAME}|[{words.DOUBTFUL_SURNAMES}])"
ANY_SURNAME = f"(?:{KNOWN_SURNAME}|[{words.RARE_SURNAMES}])"
BETWEEN_NAMES = "[、 \u3000]{1,4}"

Shape = Callable[[str], object]  # says whether some characters look enough like a name

is_possible: Shape = compiled(f"{HAN}{ANY_GIVEN}+").fullmatch
has_surname: Shape = compiled(f"{ANY_SURNAME}{ANY_GIVEN}+").fullmatch
is_likely: Shape = compiled(
    f"{CLEAR_SURNAME}{ANY_GIVEN}+|{USUAL_SURNAME}{HAN}?{USUAL_GIVEN}{HAN}?|{KNOWN_SURNAME}{USUAL_GIVEN}+"
).fullmatch
is_typical: Shape = compiled(f"{USUAL_SURNAME}{USUAL_GIVEN}+|{KNOWN_SURNAME}{USUAL_GIVEN}{{2}}").fullmatch

_DOUBLE_SURNAME, _CLEAR_SURNAME = compiled(words.DOUBLE_SURNAME), compiled(CLEAR_SURNAME)
_ENDS_NAME = compiled(f"$|[^㐀-鿿]|{words.NEXT_WORD}|{words.TITLE}")
_PLACE = compiled(f"{HAN}{{1,3}}?(?!{words.TITLE}){words.PLACE_ENDING}")
_NOT_IN_A_NAME, _COMMON_WORD = compiled(f"{words.NEVER_IN_A_NAME}|{words.TITLE}"), compiled(words.COMMON_WORD)
_ENDS_IN_A_SURNAME = compiled(words.ENDING_IN_A_SURNAME)
_ADDRESS_ENDING = compiled("[镇乡村街路](?![长民委过])|大道|[小社]区")
_NEXT_IN_LIST = compiled(f"{BETWEEN_NAMES}|[,，和与及]")
_PREVIOUS_IN_LIST = compiled(f"(?<!{HAN})({HAN}{{2,3}}){BETWEEN_NAMES}$")
_LONGEST_ENTRY = 8  # of a list: a name and what follows it


def could_be_name(name: str) -> bool:
    is_word = _COMMON_WORD.match(name) or _NOT_IN_A_NAME.search(name, 1) or _PLACE.fullmatch(name)
    return bool(is_possible(name)) and not is_word


def is_inside_a_word(text: str, start: int) -> bool:
    """As 张 is in 紧张."""
    return start > 0 and bool(_ENDS_IN_A_SURNAME.match(text, start - 1))


def begins_a_place(text: str, start: int) -> bool:
    return bool(_PLACE.match(text, start))


def hide_name(text: str, name: str) -> str:
    """Everywhere, except in a place that is called the same: 黄兴路."""
    first, *rest = text.split(name)
    return first + "".join((name if _ADDRESS_ENDING.match(piece) else NAME) + piece for piece in rest)


def name_at(text: str, start: int, looks_right: Shape) -> str | None:
    """The shortest name that something ends. Failing that, one that its own characters vouch for."""
    given = start + (2 if _DOUBLE_SURNAME.match(text, start) else 1)
    short, long = text[start : given + 1], text[start : given + 2]
    names = [name for name in (short, long) if looks_right(name) and could_be_name(name)]
    fills_a_clause = text[given + 2 : given + 3] in tuple("，,。、；;")  # then even 和 can be part of it
    for name in reversed(names) if fills_a_clause else names:
        if _ENDS_NAME.match(text, start + len(name)):
            return name
    if not names or begins_a_place(text, start):
        return None
    typical = [name for name in names if is_typical(name)]
    if typical:
        return typical[-1]
    return long if long in names and (looks_right is has_surname or _CLEAR_SURNAME.match(long)) else None


def with_neighbours(text: str, start: int, name: str) -> Iterator[str]:
    """One name gives away the others of a list: 张三、李四、王五."""
    yield name
    end = start + len(name)
    while (gap := _NEXT_IN_LIST.match(text, end)) and (following := _listed_at(text, gap.end(), gap[0])):
        yield following
        end = gap.end() + len(following)
    while previous := _PREVIOUS_IN_LIST.search(text, max(0, start - _LONGEST_ENTRY), start):
        if not (has_surname(previous[1]) and could_be_name(previous[1])):
            return
        yield previous[1]
        start = previous.start()


def _listed_at(text: str, start: int, gap: str) -> str | None:
    if gap in ",，和与及":  # these join much else
        return name_at(text, start, is_typical)
    name = name_at(text, start, has_surname)
    return name if name and (is_likely(name) or _ENDS_NAME.match(text, start + len(name))) else None
