"""A person's flat, car and chat accounts. District, road, estate and building stay, for routing."""

import re

from models.text.masking.rule import (
    DIGIT,
    HAN,
    LETTER,
    LETTER_OR_DIGIT,
    SPACE,
    Match,
    Rule,
    after,
    any_of,
    before,
    compiled,
)

FLAT, PLATE, ACCOUNT = "[flat]", "[plate]", "[account]"

_IS = f"(?:[是为:：;；]|{SPACE}){{0,4}}"
_DOOR = f"(?:{DIGIT}{{3,6}}|[一二三四五六七八九幺][零〇一二三四五六七八九]{{2,3}})"
_DOOR_DIGIT = "[0-9０-９零〇幺一二三四五六七八九]"
_ROOM = "号?(?:[室房]|住户|业主)"
_MORE_DOORS = f"(?:[、,，/和及]{DIGIT}{{3,4}})*"
_BUILDING = any_of("栋 幢 座 号楼 单元 楼 层 梯 [#＃]")
_ESTATE = any_of("小区 花园 家园 公寓 大厦 新村 [苑园府城湾庭郡居期区院栋幢座楼]")
# What makes a number a count, a year or a measure.
_COUNTED = compiled(r"[.．]?\d|[%％年月户元米平方多余来人个套万名块路吨斤度天次家台辆位间㎡m]")
_STILL_A_DOOR = compiled("户主|住户|家[里中]")

_PROVINCE = "[京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼]"
_PLATE_CUE = any_of("车牌号码 车牌号 车牌 牌照号 牌照 车号")
_CHAT = any_of("微信 威信 薇信 v信 vx wx weixin wechat qq 扣扣 抖音 支付宝")
_ID_WORD = any_of("号码 账号 帐号 群号 群 号 id")
_CHAT_ID = f"{LETTER}[a-z0-9ａ-ｚ０-９_-]{{5,}}|{DIGIT}{{5,}}"
_BARE_PLATE = "(?-i:[A-Z][·•-]?[A-Z0-9]{2}[0-9][A-Z0-9][0-9])"  # with no province before it


def _is_door(found: Match) -> bool:
    following = after(found, 2)
    return not _COUNTED.match(following) or bool(_STILL_A_DOOR.match(following))


def _is_no_year(found: Match) -> bool:
    return not (re.fullmatch("20[12][0-9]", found.detail) and after(found) == "房")  # 2019房价


def _has_digits(found: Match) -> bool:
    return sum(map(str.isdecimal, found.detail)) >= 2


def _is_account(found: Match) -> bool:
    """Not 微信10000元, nor a word of an English sentence."""
    if found.detail.isdecimal():
        return _is_door(found)
    return not (found.detail.isalpha() and before(found) == " " and before(found, 2).isascii())


BELONGING_RULES = [
    Rule(FLAT, f"{_BUILDING}(?:[-－—的 ]|[东西南北中]门)?({LETTER}?{_DOOR}{_MORE_DOORS})", _is_door),
    Rule(FLAT, f"({_DOOR}{_MORE_DOORS}){_ROOM}", _is_no_year, hint=f"{_DOOR_DIGIT}{{3}}{_ROOM}"),
    Rule(
        FLAT,
        f"(?:{_ESTATE}|住在?){LETTER}?{DIGIT}{{1,3}}(?:[-－—]{DIGIT}{{1,2}})?[-－—]({_DOOR})",
        _is_door,
        hint=f"[^0-9]{DIGIT}{{1,3}}[-－—]{_DOOR_DIGIT}{{3}}",
    ),
    Rule(FLAT, f"(?:^|[^0-9.-])(?:{DIGIT}{{1,2}}[-－]){{2}}([1-9][0-9]?0[1-9])", _is_door),  # 7-2-1203
    Rule(FLAT, f"{any_of('房号 房间号 门牌号 门牌 室号')}{_IS}({LETTER}?{DIGIT}[0-9０-９-]*)"),
    Rule(FLAT, f"{any_of('apt apt[.] apartment flat')} #?({DIGIT}{{1,4}}{LETTER}?)"),
    Rule(PLATE, f"({_PROVINCE} ?{LETTER}[·•.\\- ]?{LETTER_OR_DIGIT}{{4,6}}[挂学警]?)", _has_digits),
    Rule(PLATE, f"{HAN}({_BARE_PLATE})(?:$|[^a-z0-9－-])"),
    Rule(PLATE, f"{_PLATE_CUE}{_IS}[(（]?({HAN}?{LETTER_OR_DIGIT}[a-z0-9ａ-ｚ０-９·*-]{{4,8}})", _has_digits),
    Rule(ACCOUNT, f"{any_of('账号 帐号 用户名 密码')}{_IS}({LETTER_OR_DIGIT}[a-z0-9_.-]{{4,}})", _is_account),
    Rule(ACCOUNT, "(wxid_[a-z0-9_-]+)"),
    Rule(ACCOUNT, f"{_CHAT} ?{_ID_WORD}?{_IS}[(（“]?({_CHAT_ID})", _is_account),
]
