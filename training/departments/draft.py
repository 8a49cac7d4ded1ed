"""Proposes a register from an office's history, for a person to correct."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from schemas.register import Department, Register
from training.departments.areas import COUNTY, TOWN, Area, Gazetteer
from training.departments.grouping import Days, Unit, group
from training.departments.offices import OfficeName, parse
from training.evaluation.spreadsheets import WRITERS, Cell, Table
from training.evaluation.whole_file import whole_file
from training.reading.register import LIST_SEPARATOR

HEADER = ["name", "parent", "aliases", "places", "duties", "manual", "rows", "first", "last", "notes"]
_BRANCHES = ("分局", "局", "大队", "中队", "分公司", "中心", "所")


@dataclass(frozen=True)
class Draft:
    register: Register
    evidence: dict[str, Unit]  # by name. A parent that no row names has none


def draft(history: Mapping[str, Days]) -> Draft:
    # A cell of aliases or of parents could not hold these.
    apart = [label for label in history if LIST_SEPARATOR.search(label)]
    history = {label: days for label, days in history.items() if label not in apart}
    gazetteer = Gazetteer(history)
    evidence = {unit.label: unit for unit in group(history, gazetteer)}
    tree = _Tree(gazetteer, list(evidence.values()))
    for unit in evidence.values():
        tree.add(unit.label, unit.name, aliases=tuple(unit.rows)[1:])
    register = Register((*tree.departments.values(), *map(Department, apart)))
    tops = list(dict.fromkeys(register.top(unit.name) for unit in register))  # by their largest unit
    lines = [register.line(unit.name)[::-1] for unit in register]
    lines.sort(key=lambda line: (tops.index(line[0]), line))
    listed = [register.unit(line[-1]) for line in lines]
    return Draft(Register(tuple(listed)), evidence)


class _Tree:
    """Finds each unit's parent, and adds the parents that no label names."""

    def __init__(self, gazetteer: Gazetteer, units: list[Unit]) -> None:
        self._gazetteer = gazetteer
        self._labels = {(name.setting, name.body): unit.label for unit in units for name in unit.names}
        self.departments: dict[str, Department] = {}

    def add(self, label: str, name: OfficeName, aliases: tuple[str, ...] = ()) -> None:
        parent = self._parent(label, name)  # in a garbled name, it can be the unit itself
        self.departments[label] = Department(
            label, None if parent == label else parent, aliases, self._places(name)
        )

    def _parent(self, label: str, name: OfficeName) -> str | None:
        if len(name.counties) == 1 and self._gazetteer.is_home(name.scope) and name.kind in _BRANCHES:
            (county,) = name.counties  # a city bureau's branch answers for that county
            return self._unit(_government(name.as_written(county.stem) + county.suffix, county))
        if heads := name.heads():
            known = (found for head in heads if (found := self._find(head)) and found != label)
            return next(known, None) or (None if self._find(heads[-1]) else self._unit(heads[-1]))
        depth = len(name.prefix.areas) - (0 if name.body else 1)
        areas = name.prefix.areas[:depth]
        if not areas or self._gazetteer.is_home(self._gazetteer.scope(areas)):
            return None
        government = _government(name.label[: name.prefix.ends[depth - 1]], areas[-1])
        # A subject such as 住宅区物业 is no sign that there is an area called 住宅区.
        return self._unit(government) if name.kind or not name.body else self._find(government)

    def _places(self, name: OfficeName) -> tuple[str, ...]:
        if name.body or self._gazetteer.is_home(name.scope):
            return ()
        area = name.scope[-1]
        # 石门 or 高新 alone could be anything, and a county's stem is how people speak of it.
        place = area.stem if area.level <= COUNTY and len(area.stem) > 1 and not _is_zone(area) else area.name
        return tuple(filter(None, (name.as_written(place), name.prefix.also_called)))

    def _find(self, label: str) -> str | None:
        name = parse(label, self._gazetteer)
        return self._labels.get((name.setting, name.body))

    def _unit(self, label: str) -> str:
        if found := self._find(label):
            return found
        name = parse(label, self._gazetteer)
        self._labels[name.setting, name.body] = label
        self.add(label, name)
        return label


def _is_zone(area: Area) -> bool:
    return area.name.endswith(("新区", "开发区", "园区", "经开区"))


def _government(written: str, area: Area) -> str:
    if area.level == TOWN and area.suffix == "街道":
        return written + "办事处"
    written += area.suffix if written.endswith(area.stem) else ""
    return written + ("管理委员会" if _is_zone(area) else "人民政府")


def write_draft(found: Draft, out: Path) -> None:
    rows = [[*_proposal(unit), *_evidence(found.evidence.get(unit.name))] for unit in found.register]
    with whole_file(out, being_read=Path()) as partial:
        WRITERS[out.suffix.lower()](Table(HEADER, rows, len(rows)), partial)


def _proposal(unit: Department) -> list[Cell]:
    return [unit.name, unit.parent or "", "；".join(unit.aliases), "；".join(unit.places), "", ""]


def _evidence(unit: Unit | None) -> list[Cell]:
    if unit is None:
        return [0, "", "", "Added as a parent"]
    first, last = (str(unit.days[0]), str(unit.days[-1])) if unit.days else ("", "")
    return [unit.size, first, last, "; ".join(unit.notes)]
