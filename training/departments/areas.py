"""The areas in the names of Chinese offices, such as 洛南县 and 石门镇 in 洛南县石门镇人民政府."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from models.text.simplified import to_simplified

PROVINCE, CITY, COUNTY, TOWN = range(4)
MANY_LABELS = 10
_LEVELS = {
    PROVINCE: "省|自治区",
    CITY: "市|州|盟|地区",
    COUNTY: "县|区|旗",
    TOWN: "镇|乡|街道",
}
_SUFFIX = "|".join(_LEVELS.values()).replace("州", "(?<=自治)州")  # 苏州 is a stem
# People shorten 长阳土家族自治县 to 长阳县. These are the peoples' names of more than one character.
_PEOPLES = "土家|蒙古|朝鲜|哈萨克|柯尔克孜|布依|哈尼|傈僳|景颇|纳西|拉祜|仫佬|毛南|仡佬|东乡|撒拉|布朗|普米"
_AUTONOMOUS = f"(?:(?:{_PEOPLES}|[一-鿿])族)*自治(?=[州县旗])"
# Words that only end as an area does, and words that show an office's own name has begun.
_NO_AREA = re.compile("(?:[城都超集]市|[小社景片库校]区|城乡|[乡村]镇|..城镇)$|[局委办厅处队]|公司|中心")
_NAMED = re.compile(
    rf"([一-鿿]{{2,9}}?)(?:{_AUTONOMOUS})?(?!市场|乡村|乡镇|区域)({_SUFFIX})(?:[(（]([一-鿿]+区)[)）])?"
)
_PREFECTURE = re.compile(
    "([一-鿿]{2,4}?)(?<![市县区治])州(?![市区县镇乡])"
)  # 恩施州, where others say only 州
_SHORT = re.compile("([东西南北中郊矿城](?=区)|[一-鿿](?=县))(区|县)")  # 东区, 沛县
# 市教育局 leaves its city unnamed. 市场监管局, 市政局 and 市民热线 only start with that character.
_UNNAMED = re.compile("省|州|县|区(?!域)|市(?![场容区]|政(?![府务协法])|民(?![政宗族防]))")


class Area(NamedTuple):
    stem: str  # empty where the name leaves it out
    suffix: str

    @property
    def name(self) -> str:
        return self.stem + self.suffix

    @property
    def level(self) -> int:
        return next(level for level, suffixes in _LEVELS.items() if self.suffix in suffixes.split("|"))


class Prefix(NamedTuple):
    """The areas that a name starts with, the widest first."""

    areas: tuple[Area, ...]
    ends: tuple[int, ...]  # where each ends in the name
    also_called: str = ""  # 商丹园区 in 高新区（商丹园区）

    @property
    def length(self) -> int:
        return self.ends[-1] if self.ends else 0


def simplified(name: str) -> str:
    """Of the same length, so that a position in one is a position in the other."""
    return name.translate(to_simplified()).replace("臺", "台")


class Gazetteer:
    """The areas that one office's labels name. It needs no list of China's counties."""

    def __init__(self, labels: Collection[str]) -> None:
        self._in_prefecture = sum(label.startswith("州") for label in labels) > 1
        # A first reading finds the areas. The second can then also know them without their suffix.
        self._by_stem: dict[str, Area] = {}
        named = {area for label in labels for area in self.prefix(label).areas if len(area.stem) > 1}
        stems = Counter(area.stem for area in named)  # 长沙 alone could be 长沙市 or 长沙县
        self._by_stem = {
            area.stem: area for area in sorted(named) if stems[area.stem] == 1 and area.level < TOWN
        }
        prefixes = {label: prefix for label in labels if (prefix := self.prefix(label)).areas}

        first = Counter(prefix.areas[0] for prefix in prefixes.values())
        lesser = _lesser_cities(prefixes, first)
        if self._in_prefecture:
            lesser |= {area for area in first if area.suffix == "市"}
        self._main = {area for level in (PROVINCE, CITY) if (area := _main_area(first, level, lesser))}
        self._home = Area("", "州" if self._in_prefecture else "市")
        scopes = Counter(self.scope(prefix.areas)[0] for prefix in prefixes.values())
        counties = [area for area in scopes if area.level == COUNTY and area.stem]
        if len(counties) == 1 and scopes[counties[0]] > scopes[self._home] + 1:  # a county's own hotline
            self._main.add(counties[0])
            self._home = Area("", counties[0].suffix)
        self._local = {stem: area for stem, area in self._by_stem.items() if area not in self._main}

    def prefix(self, label: str) -> Prefix:
        text, areas, ends, also_called = simplified(label), list[Area](), list[int](), ""
        at = 2 if text.startswith("中共") else 0
        while found := self._area_at(text, at, first=not areas):
            area, at, remark = found
            city_in_city = bool(areas) and area.level == areas[-1].level == CITY  # 苏州市昆山市
            if areas and area.level <= areas[-1].level and not city_in_city:
                break
            areas.append(area)
            ends.append(at)
            also_called = label[at - 1 - len(remark) : at - 1] if remark else also_called
        return Prefix(tuple(areas), tuple(ends), also_called)

    def scope(self, areas: tuple[Area, ...]) -> tuple[Area, ...]:
        """The same for 市, 商洛市 and no area at all. And for 商州区 and 商洛市商州区."""
        unnamed = [Area("", area.suffix) if area in self._main else area for area in areas]
        while len(unnamed) > 1 and not unnamed[0].stem and self._implied(unnamed[0]):
            del unnamed[0]
        return tuple(unnamed) or (self._home,)

    def is_home(self, scope: tuple[Area, ...]) -> bool:
        """Whether it is the area of the office itself, or one above that."""
        return len(scope) == 1 and not scope[0].stem

    def counties_in(self, text: str) -> frozenset[Area]:
        """Anywhere in it, as in 市公安局商州分局."""
        return frozenset(area for stem, area in self._local.items() if stem in simplified(text))

    def _implied(self, area: Area) -> bool:
        return area.level < COUNTY or area == self._home

    def _area_at(self, text: str, at: int, first: bool) -> tuple[Area, int, str] | None:
        """The area, where it ends, and any other name for it."""
        if first and (found := _UNNAMED.match(text, at)):
            return Area("", found[0]), found.end(), ""
        if first and self._in_prefecture and (found := _PREFECTURE.match(text, at)):
            return Area(found[1], "州"), found.end(), ""
        if not first and text.startswith("人民政府", at):  # 镇安县人民政府永乐街道办事处
            at += len("人民政府")
        if found := _SHORT.match(text, at):
            return Area(found[1], found[2]), found.end(), ""
        known = next((area for stem, area in self._by_stem.items() if text.startswith(stem, at)), None)
        if (found := _NAMED.match(text, at)) and not _NO_AREA.search(found[1] + found[2]):
            # 商洛高新区 is two areas.
            starts_with_city = known and known.level < COUNTY and len(found[1]) > len(known.stem) + 1
            if not (first and starts_with_city):
                return Area(found[1], found[2]), found.end(), found[3] or ""
        if known is None:
            return None
        return known, at + len(known.stem), ""  # 商洛供电局 leaves out the 市


def _lesser_cities(prefixes: dict[str, Prefix], first: Counter[Area]) -> set[Area]:
    """Counties that are called 市: they follow another city, or their government answers as others do."""
    inner = {b for prefix in prefixes.values() for a, b in pairwise(prefix.areas) if a.level == b.level}
    governments = {
        prefix.areas[0]
        for label, prefix in prefixes.items()
        if len(prefix.areas) == 1 and re.fullmatch("(?:(?:人民)?政府(?:办|办公室)?)?", label[prefix.length :])
    }
    ranked = sorted((area for area in governments if area.stem), key=lambda area: -first[area])
    if len(ranked) < 2:
        return inner
    stands_out = first[ranked[0]] >= max(MANY_LABELS, 2 * first[ranked[1]])  # as only the main city can
    return inner.union(ranked[1:] if stands_out else ranked)


def _main_area(first: Counter[Area], level: int, lesser: set[Area]) -> Area | None:
    """The one that plain 市 or 省 stands for, if one clearly leads."""
    named = [(area, n) for area, n in first.most_common() if area.level == level and area.stem]
    if not (named := [(area, n) for area, n in named if area not in lesser]):
        return None
    (area, labels), *others = named
    runner_up = others[0][1] if others else 0
    unnamed = first[Area("", area.suffix)]
    return area if labels > 2 * runner_up and 3 * labels >= unnamed else None
