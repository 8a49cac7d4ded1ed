"""Tells a message that breaks the model from a model that is broken."""

import logging
from collections import deque
from collections.abc import Sequence

from models.classifier import Classifier
from schemas.errors import MissingAttribute, PaidanError
from schemas.message import Decision, Message
from schemas.records import BadRecord

log = logging.getLogger(__name__)

ANSWERS_PER_ERROR = 20


class ErrorRate:
    """Each error adds to a debt that answers pay off, so a burst or a steady high rate runs it up."""

    def __init__(self, max_errors: int) -> None:
        self._limit = max_errors * ANSWERS_PER_ERROR
        self.debt = 0  # in answers
        self._latest: deque[int] = deque(maxlen=1000)  # hashes: one message sent many times counts once

    def resume(self, debt: int) -> None:
        self.debt = max(self.debt, debt)

    def answered(self, count: int) -> None:
        self.debt = max(0, self.debt - count)

    def allows_error_on(self, message: Message) -> bool:
        if hash(message) not in self._latest:
            if self.debt + ANSWERS_PER_ERROR > self._limit:
                return False
            self.debt += ANSWERS_PER_ERROR
            self._latest.append(hash(message))
        return True


class FaultIsolator:
    def __init__(self, model: Classifier, errors: ErrorRate) -> None:
        self.model, self._errors = model, errors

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
        self._errors.answered(len(messages))
        return decisions

    def _second_chance(self, message: Message) -> Sequence[Decision | BadRecord]:
        self.warm()
        try:
            return self._try([message])
        except Exception as error:
            log.exception("the model failed on a message", extra={"version": self.model.version})
            problem = BadRecord("model_error", f"model {self.model.version} raised {type(error).__name__}")
        if not self._errors.allows_error_on(message):
            raise PaidanError(
                f"Model {self.model.version} fails on too many messages, so it is taken to be broken. "
                "Fix it, or raise worker.max_model_errors to dead-letter them."
            )
        return [problem]
