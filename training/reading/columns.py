"""Works out which column holds the id, the title, the text, the label and the date."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self, get_args

from models.text.simplified import to_simplified
from schemas.errors import PaidanError
from schemas.layout import ColumnRole, Layout

ROLES: tuple[ColumnRole, ...] = get_args(ColumnRole)
LONGEST_NAME = 40

# What the thing is called: 留言 in 留言编号, ticket in "Ticket ID". Never the reply or the person.
_THING = (
    "(?:群众|市民)?(?:留言|诉求|工单|来电|来信|信件|信访|投诉|举报|反映|反映问题|问题|事件|事项|案件|咨询|受理|"
    "消息|新闻|文章|message|msg|ticket|case|request|servicerequest|sr|complaint|issue|record|article)?"
)
_LEVEL = "(?:[一二三四五1-5]级|level[1-5]|sub|main)"
_KIND = "(?:标签|分类|类别|类目|类型|归口|label|category|class|type)"
# 序号 and "index" are no ids: they start again in every file, and departments drop repeated ids.
_USUAL: dict[ColumnRole, re.Pattern[str]] = {
    "id": re.compile(
        f"{_THING}(?:编号|单号|流水号|id)|工单号|(?:ticket|case|request|sr)(?:no|number)|uniquekey"
    ),
    "title": re.compile(f"{_THING}(?:标题|主题|title|subject|headline)"),
    "text": re.compile(
        f"{_THING}(?:主要|具体|详细)?(?:内容|详情|正文|描述|文本|text|body|content|description|details?)"
        "|留言|诉求|(?:群众|市民|主要)诉求|反映的?问题|message|complaint|narrative"
    ),
    "label": re.compile(
        f"{_THING}{_LEVEL}?{_KIND}(?:{_LEVEL}|名称|[1-5])?|[一二三四五]级|[大中小]类|部门"
        "|(?:承办|办理|处理|处置|责任|主办|主管|归口|转办|答复|回复)(?:部门|单位)(?:名称)?|department|dept|agency"
    ),
    "date": re.compile("date|(?:出版|发布)?日期"),
}
_VARIANTS = str.maketrans("籤諮覆", "签咨复")  # which the general table leaves alone
_REMARK = re.compile(r"\((?:必填|选填|required|optional)\)")
_PUNCTUATION = re.compile(r"[\W_]+")


@lru_cache(maxsize=4096)
def spelling(name: str) -> str:
    """The same for "Ticket ID", "ticket_id" and "ＴＩＣＫＥＴ ID*"."""
    folded = unicodedata.normalize("NFKC", name).casefold().translate(to_simplified()).translate(_VARIANTS)
    return _PUNCTUATION.sub("", _REMARK.sub("", folded)) or folded


@lru_cache(maxsize=4096)
def usual_role(name: str) -> ColumnRole | None:
    return next((role for role, usual in _USUAL.items() if usual.fullmatch(spelling(name))), None)


def count_known_names(cells: Iterable[str], layout: Layout, roles: Sequence[ColumnRole] = ROLES) -> int:
    """How many of the cells read as the name of a column with one of these roles."""
    names = [name for role in roles for name in layout.columns.get(role, ()) if name]
    given = {spelling(part) for name in names for part in (name, *name.split("+"))}
    longest = max([LONGEST_NAME, *map(len, names)])
    return sum(usual_role(cell) in roles or spelling(cell) in given for cell in cells if len(cell) <= longest)


def quoted(names: Iterable[str]) -> str:
    return ", ".join(repr(name[:LONGEST_NAME]) for name in names)


def distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """A second 备注 becomes 备注 (2)."""
    used, result = dict.fromkeys(taken, 1), []
    for name in names:
        unique = name
        while unique in used:
            used[name] += 1
            unique = f"{name} ({used[name]})"
        used[unique] = 1
        result.append(unique)
    return result


@dataclass(frozen=True)
class Columns:
    names: list[str]
    chosen: dict[ColumnRole, list[int]]  # several columns may be joined

    @classmethod
    def choose(cls, names: Sequence[str], layout: Layout, where: str) -> Self:
        columns = cls(distinct(names), {})
        for role, wanted in layout.columns.items():
            if found := columns._named(role, wanted, where):
                columns.chosen[role] = found
        taken = {place for places in columns.chosen.values() for place in places}
        for role in (role for role in ROLES if role not in layout.columns):
            found = [n for n, name in enumerate(names) if n not in taken and usual_role(name) == role]
            found = [n for n in found if spelling(names[n]) == role] or found
            if len(found) == 1:
                columns.chosen[role] = found
            elif found and role != "date":  # most recipes never read it
                raise columns._refusal(
                    f"{where}: any of {quoted(columns.names[n] for n in found)} could be the {role}. "
                    f"Choose with --{role}-column NAME"
                    + (", or join some with NAME+NAME." if role in ("text", "label") else ".")
                )
        if "text" not in columns.chosen:
            # With a column of unknown meaning, reading the titles alone would quietly ignore the messages.
            understood = "text" in layout.columns or count_known_names(names, layout) == len(names)
            if "title" not in columns.chosen or not understood:
                raise columns.lacking("text", where)
        return columns

    def _named(self, role: ColumnRole, wanted: Sequence[str], where: str) -> list[int]:
        places = {spelling(name): n for n, name in reversed(list(enumerate(self.names)))}
        for name in filter(None, wanted):
            if name in self.names:
                return [self.names.index(name)]
            for parts in (name.split("+"), [name]):
                if all(spelling(part) in places for part in parts):
                    return [places[spelling(part)] for part in parts]
        if "" in wanted:
            return []
        raise self._refusal(f"{where} has no column {quoted(wanted)}, which --{role}-column names.")

    def lacking(self, role: ColumnRole, where: str) -> PaidanError:
        advice = f"Name it with --{role}-column NAME"
        if role == "text" and "title" in self.chosen:
            advice += ', or pass --text-column "" if titles are all there is'
        return self._refusal(f"{where}: no column has a usual name for the {role}. {advice}.")

    def _refusal(self, problem: str) -> PaidanError:
        return PaidanError(f"{problem} The columns are: {quoted(self.names)}.")

    def called(self, role: ColumnRole) -> str:
        return "+".join(repr(self.names[place]) for place in self.chosen.get(role, ())) or repr(role)

    def renamed(self) -> dict[ColumnRole, list[int]]:
        """The columns that a record holds under a standard name. A label stays under its own."""
        return {role: places for role, places in self.chosen.items() if role != "label"}

    def others(self) -> dict[str, int]:
        """Every other column, by its name in the record, where it must not pass for the id or the text."""
        renamed = {place for places in self.renamed().values() for place in places}
        places = [place for place in range(len(self.names)) if place not in renamed]
        names = distinct((self.names[place] for place in places), {"id", "title", "text", *self.renamed()})
        return dict(zip(names, places, strict=True))

    def __str__(self) -> str:
        return ", ".join(f"{role} from {self.called(role)}" for role in ROLES if role in self.chosen)
