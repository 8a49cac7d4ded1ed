"""What the corrections topic holds, and what a correction means."""

import msgspec

from schemas.config.stream import Stream
from schemas.inputs import Input, decode_input
from schemas.raw_json import decode_json
from schemas.records import BadRecord, Closure, RoutedRecord

AUDIT_KEY = b"#audit:"  # audit labels share the topic, so that it can rebuild them too
MAX_REVISION = 2**31

_ROUTED = msgspec.json.Decoder(RoutedRecord)


class Correction(msgspec.Struct, frozen=True):
    record: RoutedRecord
    input: Input
    from_review: bool
    to_review: bool

    @property
    def confirms(self) -> bool:
        record = self.record
        return record.label == record.previous_label and not (
            self.from_review or self.to_review or record.closed or record.restated
        )


def correct(
    routed: RoutedRecord,
    by: str,
    label: str | None = None,
    *,
    review: bool = False,
    closed: Closure | None = None,
) -> RoutedRecord:
    """The correction of a record that was read from a department's topic or the review topic."""
    return msgspec.structs.replace(
        routed,
        revision=routed.revision + 1,
        label=label or routed.label,
        previous_label=routed.label,
        by=by,
        review=review,
        closed=closed,
        restated=False,
    )


def decode_routed(raw: bytes) -> RoutedRecord:
    raw.decode()  # msgspec does not check the bytes of a field that it passes over
    return decode_json(raw, _ROUTED)


def decode_correction(key: bytes | None, raw: bytes, name: str, stream: Stream) -> Correction:
    try:
        record = decode_routed(raw)
        input = decode_input(bytes(record.message), stream.fields.names, len(raw))
    except msgspec.ValidationError as error:
        # msgspec quotes a value that is not one of the choices, and the value could be anything.
        problem = (
            str(error) if "enum" not in str(error) else f"wrong value at {str(error).rpartition(' ')[2]}"
        )
        raise BadRecord("bad_correction", f"it is not a routed record: {problem}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise BadRecord("bad_correction", "it is not JSON in UTF-8") from None
    except BadRecord as problem:
        raise BadRecord("bad_correction", f'"message" must be the original: {problem}') from None
    for wrong, detail in (
        (record.stream != name, f'"stream" must be {name}'),
        (key != record.id.encode(), 'its key must be its "id"'),
        (not 0 < record.revision < MAX_REVISION, '"revision" must be raised by one'),
        (not (record.by or "").strip(), '"by" must say who made it'),
        (not record.label.strip(), '"label" is blank'),
        (record.copy or record.withdrawn, "it was made from a copy or a withdrawal, not from the message"),
    ):
        if wrong:
            raise BadRecord("bad_correction", detail)
    from_review = record.sent_to == stream.review_topic if record.sent_to else record.previous_label is None
    # A record from the review topic already says "review": true, and whoever settles it may leave that.
    return Correction(record, input, from_review, record.review and not from_review)


def routed_of(raw: bytes | None) -> RoutedRecord | None:
    try:
        return decode_routed(raw or b"")
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
