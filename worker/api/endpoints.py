"""The HTTP side: each path, and the limits on what one client can hold up."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from aiohttp import HttpVersion11, hdrs, web
from aiohttp.http import HttpProcessingError
from prometheus_client import CONTENT_TYPE_LATEST, Counter, Gauge, Histogram, generate_latest

from schemas.config import Config
from schemas.records import BadRecord, encode
from worker.api.access import Access
from worker.api.batching import Batcher
from worker.api.bodies import read_body
from worker.api.openapi import openapi
from worker.api.refusals import Refusal

REQUESTS = Counter("paidan_requests", "Requests to classify, by the answer's status", ["stream", "status"])
REQUEST_SECONDS = Histogram(
    "paidan_request_seconds",
    "Time until a request's messages are decided",
    ["stream"],
    buckets=[0.001, 0.0025, 0.005, 0.015, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10],
)
WAITING = Gauge("paidan_waiting_messages", "Messages queued for the model", ["stream"])

# labels() costs several times as much as counting.
_requests, _request_seconds = cache(REQUESTS.labels), cache(REQUEST_SECONDS.labels)

SMALL_BYTES = 2**15  # quick enough to parse on the event loop, and to write without waiting
JSON = {"Content-Type": "application/json"}
RETRY_SOON = {"Retry-After": "1"}


class Endpoints:
    """For aiohttp's low-level server, which lets a request be refused before `100 Continue` is sent."""

    def __init__(self, config: Config, access: Access, batchers: Sequence[Batcher]) -> None:
        self.warm = False
        self._stopping = False
        self._settings, self._access, self._batchers = config.serve, access, batchers
        self._streams = {f"/streams/{batcher.name}/classify": batcher for batcher in batchers}
        self._in_hand: dict[int, int] = {}  # by id() of each request, the bytes of its body so far
        self._held_bytes = 0
        self._finished = asyncio.Event()
        description = encode(openapi(config, access.needs_token))
        self._pages: dict[str, Callable[[], web.Response]] = {
            "/healthz": self._health,
            "/readyz": self._readiness,
            "/metrics": self._metrics,
            "/openapi.json": lambda: web.Response(body=description, headers=JSON),
        }

    async def handle(self, request: web.BaseRequest) -> web.Response:
        batcher = self._streams.get(request.path)
        try:
            self._access.check_site(request)
            response = await self._classify(request, batcher) if batcher else self._page(request)
        except Refusal as refusal:
            headers = JSON | (refusal.headers or {})
            response = web.Response(status=refusal.status, body=encode(refusal.problem), headers=headers)
        if batcher:
            _requests(batcher.name, response.status).inc()
        if self._stopping:
            response.force_close()
        if request.transport and request.transport.get_write_buffer_size():  # earlier answers lie unread
            await self._send(request, response)
        return response

    async def finish(self) -> None:
        """Refuses new requests, and returns once those in hand are answered."""
        self._stopping = True
        if self._in_hand:
            await self._finished.wait()

    def _page(self, request: web.BaseRequest) -> web.Response:
        if request.path not in self._pages:
            raise Refusal("not_found", f"the paths are {', '.join([*self._streams, *self._pages])}")
        if request.method not in ("GET", "HEAD"):
            raise Refusal("wrong_method", "use GET", headers={"Allow": "GET, HEAD"})
        return self._pages[request.path]()

    def _health(self) -> web.Response:
        if failing := [batcher.name for batcher in self._batchers if not batcher.healthy]:
            return web.Response(status=503, text=f"broken or stuck: {', '.join(failing)}\n")
        return web.Response(text="healthy\n")

    def _readiness(self) -> web.Response:
        if self._stopping or not self.warm:
            return web.Response(status=503, text="stopping\n" if self._stopping else "warming up\n")
        health = self._health()
        return web.Response(text="ready\n") if health.status == 200 else health

    def _metrics(self) -> web.Response:
        for batcher in self._batchers:
            WAITING.labels(batcher.name).set(batcher.waiting)
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _classify(self, request: web.BaseRequest, batcher: Batcher) -> web.Response:
        started, limit = time.perf_counter(), max(self._settings.max_body_bytes, batcher.stream.max_bytes)
        self._check_headers(request, limit)
        batcher.check_room()
        self._in_hand[id(request)] = 0
        try:
            answer = await self._decide(request, await self._receive(request, limit), batcher)
            _request_seconds(batcher.name).observe(time.perf_counter() - started)
            response = web.Response(body=answer, headers=JSON)
            if len(answer) > SMALL_BYTES:
                await self._send(request, response)
            return response
        finally:
            self._held_bytes -= self._in_hand.pop(id(request))
            if self._stopping and not self._in_hand:
                self._finished.set()

    def _check_headers(self, request: web.BaseRequest, limit: int) -> None:
        self._access.check_token(request)
        if request.method != "POST":
            raise Refusal("wrong_method", "use POST", headers={"Allow": "POST"})
        if request.headers.get(hdrs.CONTENT_ENCODING, "identity") != "identity":
            raise Refusal("compressed", "send the body with no Content-Encoding")
        if (request.content_length or 0) > limit:
            raise _too_large(limit)
        if self._stopping:
            raise Refusal("unavailable", "the server is stopping", headers=RETRY_SOON)

    async def _receive(self, request: web.BaseRequest, limit: int) -> bytes:
        try:
            if request.content.is_eof():  # most bodies come with their headers, and need no timer
                return self._hold(request, request.content.read_nowait(), limit)
            if (
                request.headers.get(hdrs.EXPECT, "").lower() == "100-continue"
                and request.version == HttpVersion11
            ):
                await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            async with asyncio.timeout(self._settings.client_seconds):
                return b"".join(
                    [self._hold(request, part, limit) async for part in request.content.iter_any()]
                )
        except TimeoutError:
            raise Refusal("too_slow", f"the body took over {self._settings.client_seconds:g} s") from None
        except (web.RequestPayloadError, HttpProcessingError):
            raise Refusal("not_json", "the body was cut short, or its chunks are malformed") from None

    def _hold(self, request: web.BaseRequest, part: bytes, limit: int) -> bytes:
        """Bytes count as they arrive, so that a client cannot take all the room by promising them."""
        self._in_hand[id(request)] += len(part)
        self._held_bytes += len(part)
        own = self._in_hand[id(request)]
        if own > limit:
            raise _too_large(limit)
        if self._held_bytes > max(own, self._settings.max_held_bytes):
            raise Refusal("overloaded", "too many bytes of other requests are in hand", headers=RETRY_SOON)
        return part

    async def _decide(self, request: web.BaseRequest, body: bytes, batcher: Batcher) -> bytes:
        unwrapped = bool(batcher.stream.envelope) and request.query.get("envelope") == "false"
        arguments = (body, batcher.stream, unwrapped, self._settings.max_messages)
        if len(body) > SMALL_BYTES:
            asked = await asyncio.to_thread(read_body, *arguments)
        else:
            asked = read_body(*arguments)
        batcher.check_room()  # again, since the queue may have grown while the body came
        records = []
        for answer, place in zip(await batcher.decide(asked.inputs), asked.places, strict=True):
            if isinstance(answer, BadRecord):
                raise Refusal(answer.cause, str(answer), *place)
            records.append(answer)
        return b"[%s]" % b",".join(records) if asked.wants_array else records[0]

    async def _send(self, request: web.BaseRequest, response: web.Response) -> None:
        """Left to itself, aiohttp waits for ever for a client that does not read."""
        if not (transport := request.transport):
            return
        transport.set_write_buffer_limits(0)  # so that the deadline covers the last byte
        try:
            with suppress(ConnectionError):
                async with asyncio.timeout(self._settings.client_seconds):
                    await response.prepare(request)
                    await response.write_eof()
        except TimeoutError:
            transport.abort()


def _too_large(limit: int) -> Refusal:
    return Refusal("too_large", f"the body is over the limit of {limit:,} bytes")
