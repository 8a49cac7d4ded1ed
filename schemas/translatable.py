"""Reasons and errors as codes with values, so that each reader can be shown them in their own language."""

from collections.abc import Callable

import msgspec


class Translatable(msgspec.Struct, frozen=True):
    """The English is stored with the code, so a report stays readable after its sentence is reworded."""

    code: str
    english: str
    values: "dict[str, Text | int | float | tuple[str, ...]]"

    def render(self, gettext: Callable[[str], str]) -> str:
        values = dict(self.values)
        for name, value in values.items():
            if isinstance(value, Translatable):
                values[name] = value.render(gettext)
            elif isinstance(value, tuple):
                values[name] = gettext(", ").join(value)
        return gettext(self.english).format_map(values)

    def __str__(self) -> str:
        return self.render(lambda english: english)


Text = Translatable | str  # a plain string, such as a person's name, is shown as it is


def translatable(code: str, english: str, /, **values: Text | int | float | tuple[str, ...]) -> Translatable:
    """`make messages` finds these calls, so `english` must be a literal, with its values as {names}."""
    return Translatable(code, english, values)
