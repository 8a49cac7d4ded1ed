"""Takes an office's name apart, and says when two names look like those of one office.

Whatever differs by an area, or by a number, is another office. So no rule here can merge two counties.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from pypinyin import lazy_pinyin

from training.departments.areas import Area, Gazetteer, Prefix, simplified
from training.reading.column_names import spelling

_KIND = re.compile(
    "(?:分局|局|委员会|委|办公室|办事处|办|厅|处|所|院|馆|中心|分公司|公司|[总支大中]?队"
    "|科|股|课|组|室|站|厂|场|联合会|联|政府)$"
)
_HAS_BRANCHES = re.compile(
    "分局|局|委员会|委(?!员)|厅|处(?![理置])|所|医院|中心(?![村校])|公司(?!.*分公司)|[总支大]队"
)
_NAMED_BY_DUTY = ("局", "委", "办", "厅", "联")  # branches, stations and schools are named after places
_JOINT = re.compile(r"[\s、,，+]+")
_NUMBER = re.compile(r"\d{1,20}|[一二三四五六七八九十]+")
_GOVERNMENT = re.compile("(?:委?政府办?|办事处|办|管委办?|公所|委)?")
_SHORTER = {
    "人民政府": "政府",
    "办公[室厅]": "办",
    "管理委员会|管委会": "管委",
    "委员会": "委",
    "联合会": "联",
    "监督管理": "监管",
    "交通警察": "交警",
    "(?:股份)?有限(?:责任)?公司": "公司",
    "集团$": "集团公司",
    "(?<=..)[和与及暨](?=...)": "",
    "(?<=[局委厅])办$": "",  # a bureau's general office signs for the bureau
    "^政府(?=...)": "",
}
# Offices that the nationwide reforms of 2008 to 2021 renamed or merged, and what they became.
_REFORMS = {
    "环境?保护?": "生态环境",
    "国土(?:资源)?": "自然资源(?:规划)?|规划自然资源",
    "卫生|计生|卫计|卫生计生|(?:卫生|人口)?计划生育": "卫生?健康?",
    "工商(?:行政管理)?|质监|质量技术监督|食药监|食品药品监管": "市场监管|市监",
    "安监|安全(?:生产)?监管": "应急(?:管理)?",
    "农[业牧]": "农业农村",
    "建设|城乡建设": "住建|住房城乡建设",
    "人事|劳动|劳动(?:社会)?保障": "人社|人力资源社会保障",
    "文化|旅游": "文旅|文化(?:广电)?旅游(?:体育)?",
    "国税|地税|国家税务|地方税务": "税务",
    "扶贫(?:开发)?": "乡村振兴",
    "法制": "司法",
}


@dataclass(frozen=True)
class OfficeName:
    label: str
    prefix: Prefix
    scope: tuple[Area, ...]
    counties: frozenset[Area]  # those that the rest of the name mentions
    body: str  # the rest, spelt one way. It is empty for the area's own government
    joint: bool  # the label names several offices, and this is the first

    @cached_property
    def setting(self) -> tuple[object, ...]:
        """Two names of one office must agree in this. 1.11 is not 11.1."""
        numbers = _NUMBER.findall(self.label[self.prefix.length :])
        return self.scope, self.counties, tuple(number.lstrip("0") for number in numbers)

    @cached_property
    def kind(self) -> str:
        found = _KIND.search(self.body)
        return found[0] if found else ""

    @property
    def duty(self) -> str:
        return self.body.removesuffix(self.kind)

    @cached_property
    def sounds(self) -> list[str]:
        return lazy_pinyin(self.body)

    def as_written(self, part: str) -> str:
        """In the label's own characters, which may be Traditional."""
        at = simplified(self.label).find(part)
        return self.label[at : at + len(part)] if at >= 0 else part

    def heads(self) -> list[str]:
        """The offices that the name says it belongs to, the nearest first: 市公安局 for 市公安局交警支队."""
        text = simplified(self.label)
        ends = [found.end() for found in _HAS_BRANCHES.finditer(text, self.prefix.length + 2)]
        return [self.label[:end] for end in reversed(ends) if len(text) - end > 2 and _KIND.search(text)]


def parse(label: str, gazetteer: Gazetteer) -> OfficeName:
    first, *others = _JOINT.split(label.strip())
    joint = bool(others) and all(_KIND.search(simplified(part)) for part in (first, *others))
    joint = joint and len({gazetteer.counties_in(part) for part in (first, *others)} - {frozenset()}) < 2
    name = first if joint else label
    prefix = gazetteer.prefix(name)
    rest = name[prefix.length :]
    body, counties = spelling(simplified(rest)), gazetteer.counties_in(rest)
    for county in counties:
        body = body.replace(county.name, county.stem)
    for long, short in _SHORTER.items():
        body = re.sub(long, short, body)
    body = "" if prefix.areas and _GOVERNMENT.fullmatch(body) else body
    return OfficeName(name, prefix, gazetteer.scope(prefix.areas), counties, body, joint)


def is_short_for(short: OfficeName, full: OfficeName) -> bool:
    """住建局 for 住房和城乡建设局, and 交警支队 for 公安局交警支队."""
    if short.kind != full.kind or len(short.duty) < 1 or len(full.body) - len(short.body) < 2:
        return False
    if short.kind in ("支队", "总队"):
        return full.body.endswith("局" + short.body)
    same_start = short.body[0] == full.body[0]
    return (
        short.kind in _NAMED_BY_DUTY and same_start and not full.heads() and _is_within(short.duty, full.duty)
    )


def is_misspelling_of(wrong: OfficeName, right: OfficeName) -> bool:
    """A character of the same sound, one too many or too few, or two in the wrong order."""
    a, b = wrong.body, right.body
    named_by_place = right.kind and right.kind not in _NAMED_BY_DUTY
    if named_by_place or min(len(a), len(b)) < (6 if b.isascii() else 3) or abs(len(a) - len(b)) > 1:
        return False
    if len(a) != len(b):
        shorter, longer = sorted((a, b), key=len)
        return len(shorter) > 3 and a[:2] == b[:2] and _is_within(shorter, longer)
    differing = [place for place in range(len(a)) if a[place] != b[place]]
    swapped = (
        len(differing) == 2
        and differing[0] > 1
        and differing[1] == differing[0] + 1
        and sorted(a) == sorted(b)
    )
    return swapped or (len(differing) == 1 and wrong.sounds == right.sounds)


def was_reformed_into(old: OfficeName, new: OfficeName) -> bool:
    if old.kind not in _NAMED_BY_DUTY or new.kind not in _NAMED_BY_DUTY:
        return False
    return any(re.fullmatch(was, old.duty) and re.fullmatch(now, new.duty) for was, now in _REFORMS.items())


def share_a_duty(one: OfficeName, other: OfficeName) -> bool:
    """信息办 and 政务信息服务中心."""
    shorter, longer = sorted((one.duty, other.duty), key=len)
    return len(shorter) > 1 and len(one.heads()) == len(other.heads()) and _is_within(shorter, longer)


def _is_within(short: str, long: str) -> bool:
    """Whether its characters all come in the other, in order."""
    rest = iter(long)
    return all(character in rest for character in short)
