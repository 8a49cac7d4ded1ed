"""An office's register of departments: what each unit is called today, and which stands above which."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import msgspec
from msgspec.structs import replace

from schemas.errors import PaidanError

NEARLY_ALL = 0.9  # of a model's rows


class Department(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    parent: str | None = None
    aliases: tuple[str, ...] = ()  # other spellings, short forms and former names
    places: tuple[str, ...] = ()
    duties: str = ""
    manual: bool = False  # only a person sends here, and its rows teach nothing


class Register(msgspec.Struct, frozen=True, dict=True):
    """Its methods take any label. One that it does not list is a unit with no parent.

    An empty register is false, and changes nothing.
    """

    departments: tuple[Department, ...] = ()

    def __post_init__(self) -> None:
        for unit in self.departments:
            if unit.parent and unit.parent not in self:
                raise PaidanError(
                    f"The parent of {unit.name} is {unit.parent}, which is neither a name nor an alias. "
                    "Give it a row, or correct the spelling."
                )
        for unit in self.departments:
            self.line(unit.name)  # raises for a circle

    @cached_property
    def _by_label(self) -> dict[str, Department]:
        units: dict[str, Department] = {}
        for unit in self.departments:
            if unit.name in units:
                raise PaidanError(f"{unit.name} has two rows. Make them one.")
            units[unit.name] = unit
        for unit in self.departments:
            for alias in unit.aliases:
                if (owner := units.setdefault(alias, unit)) is unit:
                    continue
                if owner.name == alias:
                    raise PaidanError(
                        f"{alias} is an alias of {unit.name}, and also has a row of its own. "
                        "Delete the row if they are one unit, or else the alias."
                    )
                raise PaidanError(
                    f"{alias} is an alias of both {owner.name} and {unit.name}. "
                    "Keep it for the one that now gets most of its messages."
                )
        return units

    def __len__(self) -> int:
        return len(self.departments)

    def __iter__(self) -> Iterator[Department]:
        return iter(self.departments)

    def __contains__(self, label: str) -> bool:
        return label in self._by_label

    def unit(self, label: str) -> Department:
        return self._by_label.get(label) or Department(label)

    def name(self, label: str) -> str:
        """What the unit is called today."""
        return self.unit(label).name

    def parent(self, label: str) -> str | None:
        parent = self.unit(label).parent
        return self.name(parent) if parent else None

    def line(self, label: str) -> list[str]:
        """The unit's name, and then those above it."""
        line = [self.name(label)]
        while parent := self.parent(line[-1]):
            if parent in line:
                circle = " → ".join([*line[line.index(parent) :], parent])
                raise PaidanError(f"The parents go round in a circle: {circle}. Clear one of them.")
            line.append(parent)
        return line

    def ancestors(self, label: str) -> list[str]:
        """The nearest first."""
        return self.line(label)[1:]

    def top(self, label: str) -> str:
        """The highest unit above it, or else itself."""
        return self.line(label)[-1]

    def covers(self, unit: str, label: str) -> bool:
        """Whether the label is that unit or under it, so that a dispatch to the unit is right."""
        return self.name(unit) in (self.name(label), *self.ancestors(label))

    def labels(self) -> set[str]:
        """The units that a model learns even with no rows. A parent with no duties only groups its units."""
        parents = {self.parent(unit.name) for unit in self}
        return {unit.name for unit in self if not unit.manual and (unit.duties or unit.name not in parents)}

    def manual(self, label: str) -> bool:
        return self.unit(label).manual

    def catch_alls(self, labels: Sequence[str], rows: Mapping[str, int]) -> set[str]:
        """The units that must not take messages on behalf of those under them, given a model's labels.

        One that stands above nearly all the rows, as a city's government does, would always be sure, and
        would only hide the doubt. A manual one takes messages from people alone.
        """
        weights = {label: 1 + rows.get(label, 0) for label in labels}  # a model may have no rows yet
        under: Counter[str] = Counter()
        for label, weight in weights.items():
            under.update(dict.fromkeys(self.line(label), weight))
        most = NEARLY_ALL * sum(weights.values())
        return {unit.name for unit in self if unit.manual or under[unit.name] >= most}

    def renames(self, rename: Mapping[str, str]) -> dict[str, str]:
        """A stream's `rename` in today's names, so that it outlasts a change of the register."""
        return {self.name(old): self.name(new) for old, new in rename.items()}

    def renamed(self, rename: Mapping[str, str]) -> "Register":
        """Under the names that a stream's `rename` puts in its records."""
        if not (names := self.renames(rename)):
            return self
        units: dict[str, Department] = {}
        # Units that get one name take the highest of their places, so that no circle can form.
        for unit in sorted(self, key=lambda unit: (len(self.line(unit.name)), unit.name in names)):
            name, parent = names.get(unit.name, unit.name), self.parent(unit.name)
            units.setdefault(name, replace(unit, name=name, parent=parent and names.get(parent, parent)))
        return Register(tuple(units.values()))


NO_REGISTER = Register()
