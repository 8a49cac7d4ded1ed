"""Tells a message that breaks the model from a model that is broken."""

import logging
from collections.abc import Sequence

from models.classifier import Classifier
from schemas.errors import MissingAttribute, PaidanError
from schemas.message import Decision, Message
from schemas.records import BadRecord

log = logging.getLogger(__name__)


class FaultIsolator:
    def __init__(self, model: Classifier, max_errors: int) -> None:
        self.model = model
        self._max_errors = max_errors
        self._failed_in_a_row: set[int] = set()  # hashes, so that one message sent many times counts once

    def warm(self) -> None:
        try:
            self.model.warm()
        except Exception as error:  # it reads built-in messages, so the error quotes no citizen
            raise PaidanError(
                f"Model {self.model.version} or its device is broken ({type(error).__name__}: {error}). "
                "Nothing is decided until it is fixed."
            ) from None

    def decide(self, messages: Sequence[Message]) -> Sequence[Decision | BadRecord]:
        """Halves a failing batch until the message at fault stands alone."""
        try:
            return self._try(messages)
        except Exception as error:
            if len(messages) == 1:
                if isinstance(error, MissingAttribute):  # the producer's fault, however many there are
                    return [BadRecord("no_attribute", str(error))]
                return self._second_chance(messages[0])
        half = len(messages) // 2
        return [*self.decide(messages[:half]), *self.decide(messages[half:])]

    def _try(self, messages: Sequence[Message]) -> list[Decision]:
        if not messages:
            return []
        decisions = self.model.decide(messages)
        self._failed_in_a_row.clear()
        return decisions

    def _second_chance(self, message: Message) -> Sequence[Decision | BadRecord]:
        self.warm()
        try:
            return self._try([message])
        except Exception as error:
            log.exception("the model failed on a message", extra={"version": self.model.version})
            problem = BadRecord("model_error", f"model {self.model.version} raised {type(error).__name__}")
        self._failed_in_a_row.add(hash(message))
        if len(self._failed_in_a_row) > self._max_errors:
            raise PaidanError(
                f"Model {self.model.version} failed on more than {self._max_errors} messages in a row, so it "
                "is taken to be broken. Fix it, or raise worker.max_model_errors to dead-letter them."
            )
        return [problem]
