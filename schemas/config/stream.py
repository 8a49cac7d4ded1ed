"""A stream's part of paidan.toml: where its messages come from, and where each label goes."""

import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from schemas.config.envelope import Envelope
from schemas.inputs import MAX_INPUT_BYTES, FieldNames


def _legal_topic(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name) or name in (".", ".."):
        raise ValueError(f'"{name}" is not a Kafka topic name: use up to 249 of A-Z a-z 0-9 . _ -')
    return name


Topic = Annotated[str, AfterValidator(_legal_topic)]
Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Fields(Section):
    id: Word = "id"
    title: Word = "title"
    text: Word = "text"

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({self.id, self.title, self.text}) < 3:
            raise ValueError("id, title and text need three different field names")
        return self

    @cached_property
    def names(self) -> FieldNames:
        return FieldNames(self.id, self.title, self.text)


class RouteByField(Section):
    """Only listed values choose a topic, so that a message can never name its own."""

    field: Word
    topics: dict[Word, Topic] = Field(min_length=1)
    otherwise: Topic | None = None  # without it, any other value goes to review


class Rule(Section):
    """Matches when one of the keywords is present and every field has one of its values."""

    name: Word
    keywords: tuple[Word, ...] = ()
    fields: dict[Word, Annotated[tuple[Word, ...], Field(min_length=1)]] = {}
    label: str | None = None
    copy_to: Topic | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.keywords or self.fields):
            raise ValueError(f'rule "{self.name}" would match every message: give it keywords or fields')
        if not (self.label or self.copy_to):
            raise ValueError(f'rule "{self.name}" does nothing: give it a label or copy_to')
        return self


class Stream(Section):
    topic: Topic
    model: Path
    routes: dict[str, Topic] = {}
    routes_by_field: dict[str, RouteByField] = {}
    rename: dict[str, Word] = {}
    rules: tuple[Rule, ...] = ()
    envelope: Envelope | None = None
    fields: Fields = Fields()
    max_bytes: int = Field(MAX_INPUT_BYTES, gt=0)
    status: bool = False
    why: bool = False
    shadow: bool = False
    allow_expiry: bool = False
    pass_corrupt: tuple[Annotated[str, StringConstraints(pattern=r"^[\w.-]+:\d+:\d+$")], ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _legal_topic(self.corrections_topic)  # no suffix is longer
        if both := sorted(self.routes.keys() & self.routes_by_field.keys()):
            raise ValueError(f"{', '.join(both)} is in both routes and routes_by_field: keep one")
        for rule in self.rules:
            if rule.label and not self.has_route(rule.label):
                raise ValueError(f'rule "{rule.name}" gives the label {rule.label}, which has no route')
        return self

    def has_route(self, label: str) -> bool:
        return label in self.routes or label in self.routes_by_field

    @property
    def review_topic(self) -> str:
        return f"{self.topic}.review"

    @property
    def dead_topic(self) -> str:
        return f"{self.shadow_topic if self.shadow else self.topic}.dead"

    @property
    def corrections_topic(self) -> str:
        return f"{self.topic}.corrections"

    @property
    def ledger_topic(self) -> str:
        return f"{self.topic}.ledger"

    @property
    def replayed_topic(self) -> str:
        return f"{self.topic}.replayed"

    @property
    def shadow_topic(self) -> str:
        return f"{self.topic}.shadow"

    @property
    def status_topic(self) -> str | None:
        return f"{self.topic}.status" if self.status and not self.shadow else None

    @property
    def route_topics(self) -> list[str]:
        """The departments that can hold a message itself, and not only a copy."""
        topics: list[str | None] = [*self.routes.values()]
        for route in self.routes_by_field.values():
            topics += [*route.topics.values(), route.otherwise]
        return [topic for topic in dict.fromkeys(topics) if topic and topic != self.review_topic]

    @property
    def department_topics(self) -> list[str]:
        copies = [rule.copy_to for rule in self.rules if rule.copy_to and rule.copy_to != self.review_topic]
        return list(dict.fromkeys([*self.route_topics, *copies]))

    @property
    def output_topics(self) -> list[str]:
        """Every topic in which a message can end."""
        if self.shadow:
            return [self.shadow_topic, self.dead_topic]
        return [*self.department_topics, self.review_topic, self.dead_topic]
