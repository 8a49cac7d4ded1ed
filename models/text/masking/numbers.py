"""Phone, identity and card numbers, however they are typed, and e-mail addresses."""

import re

from models.text.masking.rule import DASHES, DIGIT, Match, Rule, after, any_of, before, compiled

NUMBER, EMAIL = "[number]", "[email]"

_SPACES = " \xa0\u2002\u2003\u2009\u202f\u3000"

# Seven digits or more, as most people type them: spaced, hyphenated, with an identity number's X.
_CLOSE_GAP = f"[-{DASHES}{_SPACES}.()（）]{{0,2}}"
_DIGITS = f"{DIGIT}(?:{_CLOSE_GAP}{DIGIT}){{6,}}[xｘ]?"
_NUMERALS = "零〇○一二三四五六七八九幺壹贰叁肆伍陆柒捌玖两洞"
_SPELT_OUT = f"[{_NUMERALS}](?:[- ]?[{_NUMERALS}]){{6,}}"

# Commas and slashes also separate lists and dates, so with those a number must have a known shape.
_ANY = f"[0-9０-９⓪①-⑨{_NUMERALS}]"
_SEPARATORS = "．。·•/／,，、;；:：#＃_＿~～*＊+|杠\t\r\n"
_GAP = f"[-{DASHES}{_SPACES}{_SEPARATORS}.\\\\]"
_UNUSUAL_GAP = f"(?:[{_SEPARATORS}]{_GAP}*|{_GAP}{{3,4}})"
_WIDE = f"{_GAP}{{0,5}}"
_ONE, _THREE_TO_NINE = "[1１①一幺壹]", "[3-9３-９③-⑨三四五六七八九叁肆伍陆柒捌玖]"
_SHAPES = [
    f"1[3-9]{DIGIT}一{DIGIT}{{4}}一{DIGIT}{{4}}",  # 一 typed for a dash
    f"{_ONE}{_THREE_TO_NINE}{_ANY}{_WIDE}{_ANY}{{4}}{_WIDE}{_ANY}{{4}}",  # 138 0000 1234
    f"{_ONE}{_THREE_TO_NINE}{_ANY}{{2}}{_WIDE}{_ANY}{{3}}{_WIDE}{_ANY}{{4}}",  # 1380 000 1234
    f"{_ONE}{_THREE_TO_NINE}{_ANY}{{2}}{_WIDE}{_ANY}{{4}}{_WIDE}{_ANY}{{3}}",  # 1380 0001 234
    f"{_ONE}{_GAP}{_THREE_TO_NINE}(?:{_GAP}{_ANY}){{9}}",  # digit by digit
    f"[0０零]{_ANY}{{2,3}}{_WIDE}{_ANY}{{3,4}}{_WIDE}{_ANY}{{4}}",  # with an area code
    f"{DIGIT}{{6}}{_WIDE}(?:19|20){DIGIT}{{2}}{_WIDE}{DIGIT}{{4}}{_WIDE}{DIGIT}{{3}}[0-9xｘ]",  # identity
    f"62{DIGIT}{{2}}(?:{_WIDE}{DIGIT}{{4}}){{3}}(?:{_WIDE}{DIGIT}{{3}})?",  # bank card
]
_PHONE = any_of("电话 座机 手机 热线 号码 传真 致电 拨打 联系 联系方式 tel") + "[是为:： ]{0,3}"
_MIXED = f"[{_NUMERALS}]{{3}}{DIGIT}|{DIGIT}[{_NUMERALS}]{{3}}"
_CUED = f"(?:{_PHONE}|身份证号?码?[是为:： ]{{0,3}})"

_DAY = r"(?:19|20)\d\d[-.](?:0?[1-9]|1[0-2])(?:[-.][0-3]?\d)?"
_DATES_OR_DECIMAL = re.compile(
    rf"(?:(?:{_DAY}|(?:19|20)\d\d)(?:[- ]{{1,2}}|$)){{1,9}}(?:[0-2]?\d)?|\d{{1,7}}\.\d{{1,2}}"
)
_DOCUMENT = compiled(r"(?:19|20)\d\d[)）] ?\d{3,4}号")
# Such as GB3096-2008.
_STANDARD = compiled(r"(?:GB|DB|[A-Z]{1,3}J|[A-Z]{2}/T) ?\d{2,5}(?:\.\d\d?)?-(?:19|20)\d\d$")
_QUANTITY = re.compile(r"[1-9]\d{6,8}(?:\.\d\d?)?|[1-9]\d{1,4}-{1,2}[1-9]\d{1,4}")
# Whole words: 平时 and 人工 begin like 平方米 and 人.
_UNIT = compiled(
    r"元(?![旦宵月])|万(?![一分])|块钱|不等|人民币|人次|[平立]方|平米|千瓦|公[斤里]|[吨亩]|[人块米户](?!\w)"
)
_PHONE_CUE = compiled(f"{_PHONE}$")
_TO_PLAIN = str.maketrans(_NUMERALS + DASHES, "000123456789112345678920" + "-" * len(DASHES))

_BEFORE_AT = "[a-z0-9ａ-ｚ０-９._%+-]+"
_DOMAIN = "[a-z0-9ａ-ｚ０-９-]+"
_DISGUISED_AT = "(?:[@＠#＃]|[(（]at[)）]|\\[at]| at |艾特)"
_ENDING = f"(?:(?:[.．。点]|[(（]dot[)）]| dot ){any_of('com cn net org edu gov tw hk')})"


def _is_personal(found: Match) -> bool:
    number = found.detail.translate(_TO_PLAIN)
    is_amount = _QUANTITY.fullmatch(number) and _UNIT.match(after(found, 4))
    if _DOCUMENT.fullmatch(number + after(found)) or _STANDARD.search(before(found, 6) + number):
        return False
    if is_amount and not _PHONE_CUE.search(before(found, 8)):
        return False
    return not _DATES_OR_DECIMAL.fullmatch(number)


def _stands_alone(found: Match) -> bool:
    """Or it is part of a longer number, which the next rule hides whole."""
    return not (before(found).isdecimal() or after(found).isdecimal())


def _has_wide_gaps(found: Match) -> bool:
    return not re.fullmatch(f"{_DIGITS}|{_SPELT_OUT}", found.detail, re.IGNORECASE) and _stands_alone(found)


def _mixes_scripts(found: Match) -> bool:
    """As 8888零零零零 does, but not 12345两三次."""
    return bool(re.search(_MIXED, found.detail))


def without_last_number(text: str) -> str:
    """For text that has been cut: the start of a number may be too short for a rule to know."""
    return text.rstrip(f"0123456789０１２３４５６７８９{_NUMERALS}-{DASHES}{_SPACES}{_SEPARATORS}.")


NUMBER_RULES = [
    Rule(EMAIL, f"({_BEFORE_AT} ?[@＠] ?{_DOMAIN}(?:[.．。]{_DOMAIN})+)", hint="[@＠]"),
    Rule(EMAIL, f"({_BEFORE_AT}{_DISGUISED_AT}{_DOMAIN}{_ENDING}+)", hint=_ENDING),
    Rule(NUMBER, f"{_CUED}({_ANY}{{7,}}[xｘ]?)", _mixes_scripts, hint=_MIXED),
    Rule(NUMBER, f"({'|'.join(_SHAPES)})", _has_wide_gaps, hint=f"{_ANY}(?:{_GAP}*{_ANY}){{9}}"),
    Rule(NUMBER, f"({_DIGITS}|{_SPELT_OUT})", _is_personal),
    Rule(NUMBER, f"{_PHONE}({_ANY}{{3,4}}{_UNUSUAL_GAP}{_ANY}{{4}})", _stands_alone),
]
