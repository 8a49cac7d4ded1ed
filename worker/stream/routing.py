"""Where a decided message goes. Nothing here touches Kafka or a model."""

import re
from collections.abc import Iterable

import msgspec

from models.naming import Naming
from models.text.masking import cleaned
from schemas.config.stream import Rule, Stream
from schemas.errors import PaidanError
from schemas.message import Message
from schemas.raw_json import field_text, top_level
from schemas.records import RoutedRecord
from schemas.register import Register
from schemas.routes import Routes
from schemas.translatable import translatable

_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}  # as Chinese keyboards type ETC or 110


class Router:
    def __init__(self, name: str, stream: Stream, labels: Iterable[str], register: Register) -> None:
        """`labels` are a version's, as it was trained."""
        labels, self._routes = list(labels), Routes(stream, register)
        if unknown := [label for label in stream.rename if label not in labels and label not in register]:
            raise PaidanError(
                f"[streams.{name}.rename] names {', '.join(unknown)}, but the model's labels are "
                f"{', '.join(labels)}. Correct or remove it."
            )
        renamed = dict.fromkeys(map(Naming(labels, register, stream.rename).name, labels))
        if unrouted := [label for label in renamed if label not in self._routes]:
            raise PaidanError(
                translatable(
                    "no_route",
                    "No route for {labels}. Under [streams.{stream}.routes], "
                    'add a line for each, such as "{first}" = "dept.name".',
                    labels=tuple(unrouted),
                    stream=name,
                    first=unrouted[0],
                )
            )
        self._stream, self._review_topic = stream, stream.review_topic
        self._rules = [(rule, _any_of(rule.keywords)) for rule in stream.rules]
        self._has_keywords = any(rule.keywords for rule in stream.rules)
        self._reads_fields = bool(stream.routes_by_field) or any(rule.fields for rule in stream.rules)

    def route(self, record: RoutedRecord, message: Message) -> list[tuple[str, RoutedRecord]]:
        """The topic and record of the message itself, then those of any copies. It changes `record`."""
        stream = self._stream
        fields = top_level(bytes(record.message)) if self._reads_fields else {}
        message = cleaned(message) if self._has_keywords else message
        matched = []
        for rule, keywords in self._rules:
            if _matches(rule, keywords, message, fields):
                matched.append(rule)
        for rule in matched:
            if rule.label:
                label = self._routes.register.name(rule.label)
                record = _by_rule(record, rule, label=label, confidence=1.0, phrases=())
                record.review, record.review_reason = False, None
                break
        topic = None if record.review else self._routes.topic(record.label, fields)
        if topic is None or topic == self._review_topic:
            topic, record.review = self._review_topic, True
        routed = {topic: record}
        for rule in matched:
            if rule.copy_to:
                routed.setdefault(rule.copy_to, _by_rule(record, rule, copy=True))
        if stream.shadow:
            return [(stream.shadow_topic, msgspec.structs.replace(routed[to], shadow_of=to)) for to in routed]
        for to in routed:
            routed[to].sent_to = to
        return [*routed.items()]


def _any_of(keywords: tuple[str, ...]) -> re.Pattern[str]:
    spellings = {*keywords, *(keyword.translate(_FULL_WIDTH) for keyword in keywords)}
    return re.compile("|".join(map(re.escape, spellings)), re.IGNORECASE)


def _matches(rule: Rule, keywords: re.Pattern[str], message: Message, fields: dict[str, msgspec.Raw]) -> bool:
    if not (keywords.search(message.title) or keywords.search(message.text)):
        return False
    return all(field_text(fields, name) in values for name, values in rule.fields.items())


def _by_rule(record: RoutedRecord, rule: Rule, **changes: object) -> RoutedRecord:
    return msgspec.structs.replace(record, decided_by="rule", rule=rule.name, **changes)
