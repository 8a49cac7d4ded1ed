"""Chooses the version that a stream routes with: the current one, or failing that the last good one."""

import gc
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from models.classifier import Classifier
from models.store.folder import ModelFolder
from schemas.config import Config
from schemas.errors import PaidanError
from schemas.manifest import Manifest
from schemas.register import NO_REGISTER
from worker.stream import metrics
from worker.stream.deciding import Decider

log = logging.getLogger(__name__)

RETRY_SECONDS = 60  # a version that was still being copied may be whole by then


class ModelReloader:
    def __init__(self, config: Config, name: str) -> None:
        self._name, self._stream, self._settings = name, config.streams[name], config.worker
        self._folder = ModelFolder(self._stream.model)
        self._held = ExitStack()
        self._version = ""
        self._manifest: Manifest | None = None
        self._register = NO_REGISTER
        self._refused: tuple[str | None, float] | None = None  # which version, and when

    def first(self) -> Decider:
        """Raises the current version's error only if no earlier one will do either."""
        wanted = None
        try:
            wanted = self._folder.current()
            return self._take(*self._load(wanted))
        except Exception as error:
            for version in self._folder.history().served():
                if version != wanted:
                    with suppress(Exception):
                        decider = self._take(*self._load(version))
                        self._refuse(wanted, error)
                        return decider
            raise

    @contextmanager
    def following(self, swap: Callable[[Decider], None]) -> Iterator[None]:
        """Follows the pointer and the register on a thread, so that the old model routes while the new warms.

        `swap` returns once the old one is no longer in use.
        """
        ended = threading.Event()

        def follow() -> None:
            while not ended.wait(self._settings.reload_seconds):
                self._follow_once(swap)

        threading.Thread(target=follow, name=f"versions of {self._name}", daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def _follow_once(self, swap: Callable[[Decider], None]) -> None:
        wanted = None
        try:
            wanted = self._folder.current()
            if wanted == self._version and self._folder.register(self._manifest) == self._register:
                self._accept()
                return
            if self._refused and self._refused[0] == wanted and time.monotonic() < self._refused[1]:
                return
            loaded = self._load(wanted)
        except Exception as error:
            self._refuse(wanted, error)
            return
        swap(loaded[0])
        self._take(*loaded)
        gc.unfreeze()  # or the old version's cycles would never be freed
        gc.collect()
        gc.freeze()

    def _load(self, version: str) -> tuple[Decider, ExitStack]:
        with ExitStack() as held:
            held.enter_context(self._folder.hold(version))
            stream, settings = self._stream, self._settings
            model = Classifier.open(stream.model, settings.device, settings.threads, version, stream.why)
            decider = Decider(self._name, stream, model, settings)
            decider.warm()
            return decider, held.pop_all()

    def _take(self, decider: Decider, held: ExitStack) -> Decider:
        self._held.close()
        version, runtime = decider.version, decider.runtime
        self._held, self._version = held, version
        self._manifest, self._register = decider.manifest, decider.register
        self._held.enter_context(metrics.model_in_use(self._name, version, runtime))
        self._accept()
        log.info("model ready", extra={"stream": self._name, "version": version, "runtime": runtime})
        return decider

    def _accept(self) -> None:
        self._refused = None
        metrics.MODEL_REFUSED.labels(self._name).set(0)

    def _refuse(self, version: str | None, error: Exception) -> None:
        metrics.MODEL_REFUSED.labels(self._name).set(1)
        if not self._refused or self._refused[0] != version:
            # Loading reads no citizen's message, so its error cannot quote one.
            reason = str(error) if isinstance(error, PaidanError) else f"{type(error).__name__}: {error}"
            facts = {"stream": self._name, "version": version, "serving": self._version, "reason": reason}
            log.error("the current version cannot be served", extra=facts)
        self._refused = (version, time.monotonic() + RETRY_SECONDS)
