"""Logs as JSON Lines on standard error, with no message text and no secrets."""

import json
import logging
import traceback
from collections.abc import Mapping
from datetime import UTC, datetime

from aiokafka.errors import KafkaError

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime"}
REPEAT_SECONDS = 5


class JsonLines(logging.Formatter):
    def __init__(self, facts: Mapping[str, object]) -> None:
        super().__init__()
        self._facts = facts

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": record.getMessage(),
            **self._facts,
            **{name: value for name, value in vars(record).items() if name not in _BUILT_IN},
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's own text is left out: a library may have quoted a citizen's words in it.
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__name__
            line["traceback"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps(line, ensure_ascii=False, default=str)


class FewerRepeats(logging.Filter):
    """With a broker down, aiokafka says so many times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name == "asyncio" and _left_by_aiokafka(record):
            return False
        if not record.name.startswith("aiokafka"):
            return True
        log_call = (record.pathname, record.lineno)
        if record.created - self._last.get(log_call, 0) < REPEAT_SECONDS:
            return False
        self._last[log_call] = record.created
        return True


def _left_by_aiokafka(record: logging.LogRecord) -> bool:
    """A producer that fails leaves errors in its futures and tasks. The one that matters was awaited."""
    error = record.exc_info[1] if record.exc_info else None
    return isinstance(error, KafkaError) or "Sender._send_produce_req" in record.getMessage()


def start_logging(**facts: object) -> None:
    """Every line carries the facts."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(facts))
    handler.addFilter(FewerRepeats())
    # aiokafka's debug lines have payloads.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("worker").setLevel(logging.INFO)
    logging.captureWarnings(True)
