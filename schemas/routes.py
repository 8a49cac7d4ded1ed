"""Which topic a label leads to, by a stream's routes and the register."""

import msgspec

from schemas.config.stream import RouteByField, Stream
from schemas.raw_json import field_text
from schemas.register import NO_REGISTER, Register

Route = str | RouteByField


class Routes:
    """A unit takes the route under its name, or else under a former name, or else its parent's."""

    def __init__(self, stream: Stream, register: Register = NO_REGISTER) -> None:
        self.stream, self.register = stream, register
        self._written: dict[str, Route] = {**stream.routes, **stream.routes_by_field}
        self._rename = register.renames(stream.rename)

    def __contains__(self, label: str) -> bool:
        return self._route(label) is not None

    def topic(self, label: str, fields: dict[str, msgspec.Raw]) -> str | None:
        """None if the label has no route, or none for these fields."""
        route = self._route(label)
        if isinstance(route, RouteByField):
            return route.topics.get(field_text(fields, route.field), route.otherwise)
        return route

    def leads_to_review(self, label: str) -> bool:
        return self._route(label) == self.stream.review_topic

    def renamed(self, unit: str) -> str:
        """Routes go by the names that the stream's `rename` gives."""
        return self._rename.get(unit, unit)

    def choices(self) -> list[str]:
        """The labels that a person can give."""
        units = [self.renamed(unit.name) for unit in self.register]
        labels = dict.fromkeys([*units, *map(self.register.name, self._written)])
        return [label for label in labels if label in self]

    def _route(self, label: str) -> Route | None:
        parents = map(self.renamed, self.register.ancestors(label))
        for unit in map(self.register.unit, [label, *parents]):
            if unit.name in self._written:
                return self._written[unit.name]
            if former := [self._written[alias] for alias in unit.aliases if alias in self._written]:
                # Merged units had a topic each, and only the operator knows which is still read.
                return former[0] if all(route == former[0] for route in former) else None
        return None
