"""Where a decided message goes. Nothing here touches Kafka or a model."""

import re
from collections import defaultdict
from collections.abc import Iterable

import msgspec

from models.text.masking import cleaned
from schemas.config.stream import Rule, Stream
from schemas.errors import PaidanError
from schemas.message import Candidate, Message
from schemas.raw_json import field_text, top_level
from schemas.records import RoutedRecord
from schemas.translatable import translatable

_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}  # as Chinese keyboards type ETC or 110


class Router:
    def __init__(self, name: str, stream: Stream, labels: Iterable[str]) -> None:
        labels = list(labels)
        if unknown := [label for label in stream.rename if label not in labels]:
            raise PaidanError(
                f"[streams.{name}.rename] names {', '.join(unknown)}, but the model's labels are "
                f"{', '.join(labels)}. Correct or remove it."
            )
        renamed = dict.fromkeys(stream.rename.get(label, label) for label in labels)
        if unrouted := [label for label in renamed if not stream.has_route(label)]:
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
        if stream.rename:
            record = _renamed(record, stream.rename)
        for rule in matched:
            if rule.label:
                record = _by_rule(record, rule, label=rule.label, confidence=1.0, phrases=())
                record.review, record.review_reason = False, None
                break
        topic = None if record.review else department(stream, record.label, fields)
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


def department(stream: Stream, label: str, fields: dict[str, msgspec.Raw]) -> str | None:
    if topic := stream.routes.get(label):
        return topic
    route = stream.routes_by_field[label]
    return route.topics.get(field_text(fields, route.field), route.otherwise)


def _any_of(keywords: tuple[str, ...]) -> re.Pattern[str]:
    spellings = {*keywords, *(keyword.translate(_FULL_WIDTH) for keyword in keywords)}
    return re.compile("|".join(map(re.escape, spellings)), re.IGNORECASE)


def _matches(rule: Rule, keywords: re.Pattern[str], message: Message, fields: dict[str, msgspec.Raw]) -> bool:
    if not (keywords.search(message.title) or keywords.search(message.text)):
        return False
    return all(field_text(fields, name) in values for name, values in rule.fields.items())


def _by_rule(record: RoutedRecord, rule: Rule, **changes: object) -> RoutedRecord:
    return msgspec.structs.replace(record, decided_by="rule", rule=rule.name, **changes)


def _renamed(record: RoutedRecord, names: dict[str, str]) -> RoutedRecord:
    """Labels that are given one name pool their confidence. If that changes the winner, a person decides."""
    pooled: dict[str, float] = defaultdict(float)
    for candidate in record.candidates:
        pooled[names.get(candidate.label, candidate.label)] += candidate.confidence
    ranked = sorted(pooled.items(), key=lambda item: -item[1])
    candidates = tuple(Candidate(label, min(1.0, round(confidence, 6))) for label, confidence in ranked)
    best = candidates[0]
    if best.label != names.get(record.label, record.label):
        record = msgspec.structs.replace(record, review=True, phrases=())  # they spoke for another label
    return msgspec.structs.replace(
        record, label=best.label, confidence=best.confidence, candidates=candidates
    )
