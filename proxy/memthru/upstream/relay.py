"""Carrying one reply from the upstream to the client, and seeing that it is recorded before its end is shown.

Starlette's StreamingResponse would neither close the upstream when the client leaves nor record after an error.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from starlette.types import Receive, Send

from memthru.errors import MemthruError, UpstreamError
from memthru.protocols import Protocol, Reply, json, sse
from memthru.protocols.replies import Watcher
from memthru.upstream import UpstreamResponse

log = logging.getLogger(__name__)

Recorder = Callable[[Reply | None], Awaitable[None]]


async def relay(
    open_upstream: Callable[[], Awaitable[UpstreamResponse]],
    protocol: Protocol,
    headers: Mapping[str, str],
    receive: Receive,
    send: Send,
    record: Recorder | None = None,
    watcher: Watcher | None = None,
) -> None:
    """Answer the client, whose body has been read, with the upstream's reply and our `headers`.

    `record` is awaited exactly once: with the reply, before the bytes that end it are sent, or else with None.
    Without a watcher the bytes are only passed on.
    """
    reply = _Relay(protocol, headers, send, record, watcher)
    carrying = asyncio.ensure_future(reply.carry(open_upstream))
    leaving = asyncio.ensure_future(_client_leaves(receive))
    leaving.add_done_callback(lambda _: carrying.cancel())
    try:
        await asyncio.wait([carrying])
    finally:
        leaving.cancel()
        await asyncio.wait([carrying])
        await reply.finish()
    if not carrying.cancelled():
        carrying.result()


async def _client_leaves(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


class _Relay:
    def __init__(
        self,
        protocol: Protocol,
        headers: Mapping[str, str],
        send: Send,
        record: Recorder | None,
        watcher: Watcher | None,
    ) -> None:
        self._protocol = protocol
        self._headers = {name.lower(): value for name, value in headers.items()}
        self._send = send
        self._recorder = record
        self._watcher = watcher
        self._recording: asyncio.Future[None] | None = None
        self._upstream: UpstreamResponse | None = None
        self._events: sse.EventReader | None = None
        self._started = False

    async def carry(self, open_upstream: Callable[[], Awaitable[UpstreamResponse]]) -> None:
        try:
            self._upstream = upstream = await open_upstream()
            if upstream.status >= 300:
                await self._whole(upstream, await upstream.read(), None)
            elif upstream.headers.get("content-type", "").lower().startswith(sse.MEDIA_TYPE):
                await self._stream(upstream, b"")
            elif self._watcher is None:
                await self._pass_on(upstream)
            elif sse.looks_like_events(first := await anext(upstream.chunks, b"")):
                await self._stream(upstream, first)
            else:
                await self._completion(upstream, await upstream.read(first), self._watcher)
        except MemthruError as error:
            await self._fail(error)

    async def finish(self) -> None:
        if self._upstream is not None:
            await self._upstream.aclose()
        if self._recording is None or not self._recording.done():
            await self._record(None)

    async def _record(self, reply: Reply | None) -> None:
        """Only the first call records, and a client that leaves does not interrupt it."""
        if self._recorder is None:
            return
        if self._recording is None:
            self._recording = asyncio.ensure_future(self._recorder(reply))
        if not self._recording.done():
            await asyncio.shield(self._recording)

    async def _completion(self, upstream: UpstreamResponse, data: bytes, watcher: Watcher) -> None:
        body = json.parse(data)
        if body is None:
            message = "the upstream's answer is not JSON; check its base URL, which usually ends in /v1"
            raise UpstreamError(message, code="upstream_bad_reply")
        watcher.whole(body)
        await self._whole(upstream, data, watcher.reply)

    async def _whole(self, upstream: UpstreamResponse, data: bytes, reply: Reply | None) -> None:
        await self._record(reply)
        await self._start(upstream.status, upstream.headers | {"content-length": str(len(data))})
        await self._write(data, more=False)

    async def _pass_on(self, upstream: UpstreamResponse) -> None:
        await self._start(upstream.status, upstream.headers)
        async for chunk in upstream.chunks:
            await self._write(chunk)
        await self._write(b"", more=False)

    async def _stream(self, upstream: UpstreamResponse, first: bytes) -> None:
        self._events = events = sse.EventReader()
        watcher = self._watcher
        await self._start(
            upstream.status, {"cache-control": "no-cache"} | upstream.headers | {"x-accel-buffering": "no"}
        )
        broken = None
        try:
            await self._show(*events.feed(first), watcher)
            async for chunk in upstream.chunks:
                await self._show(*events.feed(chunk), watcher)
        except UpstreamError as error:
            broken = error
        rest, values = events.close()
        if watcher is not None:
            for value in values:
                watcher.event(value)
            if broken is None:
                watcher.close()
            if not watcher.ended:
                raise broken or UpstreamError(
                    "the upstream ended its stream before the reply was finished", code="upstream_cut"
                )
            await self._record(watcher.reply)
        elif broken:
            raise broken
        await self._write(b"" if broken else rest, more=False)

    async def _show(self, lines: bytes, values: list[Any], watcher: Watcher | None) -> None:
        if watcher is not None and not watcher.ended:
            going_on = 0
            for value in values:
                watcher.event(value)
                going_on += not watcher.ended
            if watcher.ended:
                # What came in the same chunk as the end need not wait for the save.
                if early := sse.first_events(lines, going_on, len(values)):
                    await self._write(early)
                lines = lines[len(early) :]
                await self._record(watcher.reply)
        if lines:
            await self._write(lines)

    async def _fail(self, error: MemthruError) -> None:
        if isinstance(error, UpstreamError):
            log.warning("%s", error.message)
        with suppress(MemthruError):  # The client is told of the first failure.
            await self._record(None)
        if not self._started:
            status, body = self._protocol.error(error)
            data = json.dumps(body)
            await self._start(
                status,
                error.headers | {"content-type": "application/json", "content-length": str(len(data))},
            )
            await self._write(data, more=False)
        elif self._events is not None:
            # Two line ends, since the first may only complete a CRLF.
            gap = b"\n\n" if self._events.in_event else b""
            await self._write(gap + self._protocol.error_frame(error), more=False)
        # Other bodies have no way to carry an error. Left unfinished, the server drops their connection.

    async def _start(self, status: int, headers: Mapping[str, str]) -> None:
        self._started = True
        pairs = [(name.encode(), value.encode()) for name, value in {**headers, **self._headers}.items()]
        await self._send({"type": "http.response.start", "status": status, "headers": pairs})

    def _write(self, data: bytes, more: bool = True) -> Awaitable[None]:
        return self._send({"type": "http.response.body", "body": data, "more_body": more})
