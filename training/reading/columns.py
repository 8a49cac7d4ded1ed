"""Works out which column holds the id, the title, the text, the label and the date."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self, get_args

from schemas.errors import PaidanError
from schemas.layout import ColumnRole, Layout
from training.reading.column_names import spelling, usual_name, usual_role

ROLES: tuple[ColumnRole, ...] = get_args(ColumnRole)
LONGEST_NAME = 40


class NoSuchColumn(PaidanError):
    """A column that is needed is not there."""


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


def _surest(role: ColumnRole, names: dict[int, str]) -> list[int]:
    """The places of the names that fit the role best. The role's own name beats any other."""
    if exact := [place for place, name in names.items() if spelling(name) == role]:
        return exact
    ranks = {
        place: usual.rank
        for place, name in names.items()
        if (usual := usual_name(name)) and usual.role == role
    }
    return [place for place, rank in ranks.items() if rank == min(ranks.values())]


@dataclass(frozen=True)
class Columns:
    names: list[str]
    chosen: dict[ColumnRole, list[int]]  # several columns may be joined
    keep_names: set[ColumnRole] = field(default_factory=lambda: {"label"})

    @classmethod
    def choose(cls, names: Sequence[str], layout: Layout, where: str) -> Self:
        columns = cls(distinct(names), {})
        for role, wanted in layout.columns.items():
            if found := columns._named(role, wanted, where):
                columns.chosen[role] = found
        taken = {place for places in columns.chosen.values() for place in places}
        for role in (role for role in ROLES if role not in layout.columns):
            found = _surest(role, {n: name for n, name in enumerate(names) if n not in taken})
            if len(found) == 1 or (found and role == "date"):  # any of these dates is the message's
                columns.chosen[role] = found[:1]
            elif found:
                raise columns._refusal(
                    f"{where}: any of {quoted(columns.names[n] for n in found)} could be the {role}. "
                    f"Choose with --{role}-column NAME"
                    + (", or join some with NAME+NAME." if role in ("text", "label") else ".")
                )
        for place in columns.chosen.get("date", ()):
            # Departments and rules know 留言时间 or created_at by that name. Only a plain 日期 gives way.
            if "date" not in layout.columns and usual_name(names[place]) != ("date", 0):
                columns.keep_names.add("date")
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
        problem = f"{where} has no column {quoted(wanted)}, which --{role}-column names."
        raise NoSuchColumn(self._refusal(problem).text)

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
        """The columns that a record holds only under a standard name."""
        return {role: places for role, places in self.chosen.items() if role not in self.keep_names}

    def others(self) -> dict[str, int]:
        """Every other column, by its name in the record, where it must not pass for the id or the text."""
        renamed = {place for places in self.renamed().values() for place in places}
        places = [place for place in range(len(self.names)) if place not in renamed]
        names = distinct((self.names[place] for place in places), {"id", "title", "text", *self.renamed()})
        return dict(zip(names, places, strict=True))

    def __str__(self) -> str:
        return ", ".join(f"{role} from {self.called(role)}" for role in ROLES if role in self.chosen)
