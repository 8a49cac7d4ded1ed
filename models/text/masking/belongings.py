"""A person's flat, car and chat accounts. District, road, estate and building stay, for routing."""

import re

from models.text.masking.rule import (
    DASHES,
    DIGIT,
    HAN,
    LETTER,
    LETTER_OR_DIGIT,
    OPENING_MARKS,
    SPACE,
    Match,
    Rule,
    after,
    any_of,
    before,
    compiled,
)

FLAT, PLATE, ACCOUNT = "[flat]", "[plate]", "[account]"

_IS = f"(?:[就是为叫:：;；={OPENING_MARKS}]|{SPACE}){{0,5}}"
_DOOR = f"(?:{DIGIT}{{3,6}}|[一二三四五六七八九幺][零〇一二三四五六七八九]{{2,3}})"
_DOOR_DIGIT = "[0-9０-９零〇幺一二三四五六七八九]"
_ROOM = "号?(?:[室房]|的?住户|的?业主)"
_MORE_DOORS = f"(?:[、,，/和及]{DIGIT}{{3,4}})*"
_BUILDING = any_of("栋 幢 座 号楼 单元 楼 层 梯 [#＃] [0-9]门 弄[0-9]+号")
_BEFORE_DOOR = f"(?:[-{DASHES}的:：(（]| {{1,2}}|[东西南北中]门)?"
_ESTATE = any_of("小区 花园 家园 公寓 大厦 新村 [苑园府城湾庭郡居期区院栋幢座楼]")
# What makes a number a year, a measure, a road or a count. A counter also begins other words: 天花板, 来电.
_UNIT = compiled(r"[.．]?\d|[%％年月户元米平余万块吨斤度㎡m]|多[^次]|路[^由]|[国省县]道")
_COUNTER = compiled("[方多来人个套名天次家台辆位间]")
_FLOOR_AND_DOOR = "[1-9][0-9]?0[1-9]"  # 1203
_BUILDING_AND_STAIR = f"(?:{DIGIT}{{1,2}}[#＃]?[-－/]){{2}}"  # the 7-2- of 7-2-1203
_STILL_A_DOOR = compiled("户主|住户|家[里中]")

_PROVINCE = "[京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼]"
_PLATE_DOT = f"[-{DASHES}·•・.:： ]{{0,2}}"
_PLATE_CUE = any_of("车牌号码 车牌号 车牌 牌照号 牌照 车号")
_CHAT = any_of("""
微[\\x20]?信 [威薇v]信 微x [加+＋][v微薇] vx wx weixin wechat qq q[号群] 扣扣 企鹅号
抖音 快手 微博 小红书 钉钉 支付宝
""")
_ID_WORD = any_of("号码 [账帐][号户] 群号 群 号 名 昵称 id")
_CHAT_ID = f"{LETTER}[a-z0-9ａ-ｚ０-９_-]{{5,}}|{DIGIT}{{5,}}"
_CHAT_CUE = compiled(_CHAT)
_BARE_PLATE = "(?-i:[A-Z][·•-]?[A-Z0-9]{2}[0-9][A-Z0-9][0-9])"  # with no province before it


def _is_door(found: Match) -> bool:
    following = after(found, 2)
    if _STILL_A_DOOR.match(following):
        return True
    is_count = _COUNTER.match(following) and not re.fullmatch(_FLOOR_AND_DOOR, found.detail)
    return not (is_count or _UNIT.match(following))


def _is_no_year(found: Match) -> bool:
    return not (re.fullmatch("20[12][0-9]", found.detail) and after(found) == "房")  # 2019房价


def _has_digits(found: Match) -> bool:
    return sum(map(str.isdecimal, found.detail)) >= 2


def _is_account(found: Match) -> bool:
    """Not 微信10000元, nor a word of an English sentence."""
    if found.detail.isdecimal():
        return not _UNIT.match(after(found, 2))
    return not (found.detail.isalpha() and re.fullmatch("[a-zA-Z] ", before(found, 2)))


def _is_id_near_a_cue(found: Match) -> bool:
    """Letters with digits or an underscore are no word, so any wording may lie between them and the cue."""
    is_id = re.search("[a-zA-Z]", found.detail) and re.search("[0-9_]", found.detail)
    near = before(found, 24) + found.detail + after(found, 8)
    return bool(is_id and _CHAT_CUE.search(near))


BELONGING_RULES = [
    Rule(FLAT, f"{_BUILDING}{_BEFORE_DOOR}({LETTER}?{_DOOR}{_MORE_DOORS})", _is_door),
    Rule(FLAT, f"单元{DIGIT}{{1,2}}(?:[楼层]|[-－])({DIGIT}{{1,2}})(?:号|$|[^0-9０-９楼层单栋号])", _is_door),
    Rule(FLAT, f"(?:住在?|room )({_FLOOR_AND_DOOR})", _is_door),
    Rule(FLAT, f"({_DOOR}{_MORE_DOORS}){_ROOM}", _is_no_year, hint=f"{_DOOR_DIGIT}{{3}}{_ROOM}"),
    Rule(
        FLAT,
        f"(?:{_ESTATE}|住在?){LETTER}?{DIGIT}{{1,3}}(?:[-－—]{DIGIT}{{1,2}})?[-－—]({_DOOR})",
        _is_door,
        hint=f"[^0-9]{DIGIT}{{1,3}}[-－—]{_DOOR_DIGIT}{{3}}",
    ),
    Rule(FLAT, f"(?:^|[^0-9./-]){_BUILDING_AND_STAIR}({_FLOOR_AND_DOOR})", _is_door),
    Rule(FLAT, f"{any_of('房号 房间号 门牌号 门牌 室号')}{_IS}((?:{LETTER}-?)?{DIGIT}[0-9０-９-]*)"),
    Rule(FLAT, f"{any_of('apt apt[.] apartment flat')} #?({DIGIT}{{1,4}}{LETTER}?)"),
    Rule(PLATE, f"({_PROVINCE} ?{LETTER}{_PLATE_DOT}{LETTER_OR_DIGIT}{{4,6}}[挂学警]?)", _has_digits),
    Rule(PLATE, f"{HAN}({_BARE_PLATE})(?:$|[^a-z0-9－-])"),
    Rule(PLATE, f"{_PLATE_CUE}{_IS}({HAN}?{LETTER_OR_DIGIT}[a-z0-9ａ-ｚ０-９·*-]{{4,8}})", _has_digits),
    Rule(ACCOUNT, f"{any_of('账号 帐号 用户名 密码')}{_IS}({LETTER_OR_DIGIT}[a-z0-9_.-]{{4,}})", _is_account),
    Rule(ACCOUNT, "(wxid_[a-z0-9_-]+)"),
    Rule(ACCOUNT, f"{_CHAT} ?{_ID_WORD}?{_IS}({_CHAT_ID})", _is_account),
    Rule(ACCOUNT, "([a-z0-9_][a-z0-9_.-]{4,}[a-z0-9_])", _is_id_near_a_cue, hint=_CHAT),
]
