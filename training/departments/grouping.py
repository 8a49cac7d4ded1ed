"""Sorts an office's labels into units. `departments draft` and `check` both go by it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from schemas.message import DATE
from training.departments.areas import Gazetteer
from training.departments.offices import (
    OfficeName,
    is_misspelling_of,
    is_short_for,
    parse,
    share_a_duty,
    was_reformed_into,
)
from training.reading.dates import days_of
from training.reading.row import Row

RARER = 3  # times, for a name to pass as a slip of the pen
LEAST_ROWS = 5  # of each name, for their dates to show anything
STRAY_SHARE = 0.05  # of a name's rows, which may fall on the wrong side of a renaming

Days = Sequence[date | None]  # one for each row


@dataclass(eq=False)
class Unit:
    names: list[OfficeName]  # today's first, and then those that it has taken in
    rows: dict[str, int]  # by label, in the same order
    days: list[date]
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> OfficeName:
        return self.names[0]

    @property
    def label(self) -> str:
        return next(iter(self.rows))

    @property
    def size(self) -> int:
        return sum(self.rows.values())

    def take_in(self, other: "Unit", why: str) -> None:
        self.names += other.names
        self.rows |= other.rows
        self.days = sorted([*self.days, *other.days])
        self.notes += [*other.notes, f"{other.label}: {why}"]


def group(history: Mapping[str, Days], gazetteer: Gazetteer) -> list[Unit]:
    """`history` has each label's rows. The largest unit comes first."""
    by_setting: dict[object, dict[str, dict[str, OfficeName]]] = defaultdict(lambda: defaultdict(dict))
    for label in history:
        name = parse(label, gazetteer)
        by_setting[name.setting][name.body][label] = name
    found = []
    for spellings in by_setting.values():
        units = [_spelt_alike(names, history) for names in spellings.values()]
        _merge(units, "a misspelling", _is_a_slip)
        _merge(units, "a short form", lambda short, full: is_short_for(short.name, full.name))
        _merge(units, "renamed or merged nationwide", _was_reformed)
        _merge(units, "stops as this name starts", _was_renamed)
        for old in units:
            later = [new.label for new in units if old.name.kind and new.name.kind and _gives_way(old, new)]
            old.notes += [f"Stops as {', '.join(later)} starts"] if later else []
        found += units
    return sorted(found, key=lambda unit: (-unit.size, unit.label))


def similar_labels(history: Mapping[str, Days]) -> list[tuple[str, str]]:
    """Pairs of a rarer label and a commoner that seem to be one unit."""
    pairs = []
    for unit in group(history, Gazetteer(history)):
        commonest = max(unit.rows, key=unit.rows.__getitem__)
        pairs += [(label, commonest) for label in unit.rows if label != commonest]
    return sorted(pairs, key=lambda pair: -len(history[pair[0]]))


def _spelt_alike(names: dict[str, OfficeName], history: Mapping[str, Days]) -> Unit:
    def formality(label: str) -> tuple[object, ...]:
        name = names[label]
        names_area = any(area.stem and area.name in label for area in name.prefix.areas)
        return not name.joint, label.endswith("人民政府"), names_area, len(history[label]), len(label)

    labels = sorted(names, key=formality, reverse=True)
    days = sorted(day for label in labels for day in history[label] if day)
    return Unit([names[label] for label in labels], {label: len(history[label]) for label in labels}, days)


def _merge(units: list[Unit], why: str, belongs_to: Callable[[Unit, Unit], bool]) -> None:
    """Only where there is one candidate: 交通局 could be 交通运输局 or 交通管理局."""
    for unit in sorted(units, key=lambda unit: -len(unit.name.body)):
        candidates = [other for other in units if other is not unit and belongs_to(unit, other)]
        if len(candidates) == 1:
            candidates[0].take_in(unit, why)
            units.remove(unit)


def _is_a_slip(wrong: Unit, right: Unit) -> bool:
    return RARER * wrong.size <= right.size and is_misspelling_of(wrong.name, right.name)


def _was_reformed(old: Unit, new: Unit) -> bool:
    outlives = old.days and new.days and _last(old.days) > new.days[-1]
    return not outlives and was_reformed_into(old.name, new.name)


def _was_renamed(old: Unit, new: Unit) -> bool:
    return bool(old.name.kind and new.name.kind) and _gives_way(old, new) and share_a_duty(old.name, new.name)


def _gives_way(old: Unit, new: Unit) -> bool:
    """One name stops as the other starts, with a gap that is short beside the time that each was used."""
    if min(len(old.days), len(new.days)) < LEAST_ROWS:
        return False
    stops, starts = _last(old.days), _last(new.days[::-1])
    return stops <= starts and starts - stops < min(stops - old.days[0], new.days[-1] - starts)


def _last(days: Sequence[date]) -> date:
    return days[-1 - int(STRAY_SHARE * len(days))]


def history_of(rows: Sequence[tuple[Row, str]]) -> dict[str, list[date | None]]:
    """By label, the day of each of its rows."""
    history: dict[str, list[date | None]] = defaultdict(list)
    days = days_of([row.message.field(DATE) for row, _ in rows])
    for (_, label), day in zip(rows, days, strict=True):
        history[label].append(day)
    return dict(history)
