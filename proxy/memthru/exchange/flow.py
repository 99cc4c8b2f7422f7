"""A chat request from end to end: prepare, forward, relay, record."""

import asyncio
import contextvars
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import perf_counter

from starlette.responses import Response
from starlette.types import Receive, Send

from memthru.ask import chains
from memthru.ask.headers import injected
from memthru.exchange import commands
from memthru.exchange.arrival import Arrival
from memthru.exchange.preparing import Prepared, prepare
from memthru.exchange.saving import save
from memthru.exchange.trimming import Situation
from memthru.memory import Memory
from memthru.notes import new_id
from memthru.observe import logs
from memthru.observe.spans import ChatSpan
from memthru.observe.stopwatch import Stopwatch
from memthru.protocols.answers import new_response_id
from memthru.protocols.apps import KnownApps
from memthru.protocols.dialects import choices_of
from memthru.protocols.replies import Reply
from memthru.upstream.relay import relay

log = logging.getLogger(__name__)


class Exchange:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._apps = KnownApps(memory.settings.apps)
        # Threads of their own, so that no import, forget or job can keep a request from its first byte.
        self._threads = ThreadPoolExecutor(32, thread_name_prefix="ask")

    async def chat(self, arrival: Arrival, receive: Receive, send: Send) -> None:
        """Raises a MemthruError only before anything has been sent."""
        memory, watch, trace_id = self._memory, Stopwatch(), new_id("t")
        logs.trace_id.set(trace_id)
        with memory.spans.chat(arrival.body.get("model"), arrival.headers) as span:
            with memory.worker.live:
                work = partial(
                    contextvars.copy_context().run, prepare, memory, self._apps, arrival, trace_id, watch
                )
                prepared = await asyncio.get_running_loop().run_in_executor(self._threads, work)
            prepared.headers["Server-Timing"] = f"memory;dur={watch.milliseconds:.1f}"
            try:
                if prepared.command is not None:
                    await self._answer(prepared, prepared.command, span, receive, send)
                else:
                    to, dialect = prepared.visit.destination, arrival.dialect
                    forward = partial(memory.upstreams.send, to, dialect.path, prepared.body, arrival.headers)
                    record = partial(self._record, prepared, span)
                    await relay(
                        forward,
                        dialect,
                        prepared.headers,
                        receive,
                        send,
                        record,
                        choices=choices_of(prepared.body),
                    )
            finally:
                self._report(prepared, watch, span)

    async def _answer(
        self, prepared: Prepared, now: Situation, span: ChatSpan, receive: Receive, send: Send
    ) -> None:
        command = now.incoming.transcript.command
        assert command is not None
        text = await commands.answer(self._memory, now, command)
        if command.name == "new":
            prepared.chain = chains.afresh(prepared.chain)
        response_id = new_response_id()
        await self._record(prepared, span, Reply((), response_id))
        media_type, data = prepared.visit.arrival.dialect.answer(prepared.visit.body, text, id=response_id)
        await Response(data, headers=prepared.headers, media_type=media_type)({"type": "http"}, receive, send)

    async def _record(self, prepared: Prepared, span: ChatSpan, reply: Reply | None) -> None:
        memory, arrival, began = self._memory, prepared.visit.arrival, perf_counter()
        if reply is None:
            span.failed("broken_reply")
        else:
            span.replied(reply.id)
        if arrival.space is not None:
            await memory.saves.save(arrival.space, partial(save, memory, prepared, reply), arrival.size)
            memory.metrics.stage("save", perf_counter() - began)

    def _report(self, prepared: Prepared, watch: Stopwatch, span: ChatSpan) -> None:
        trace = prepared.trace
        status, _, reason = trace.status.partition("; reason=")
        notes = len(injected(trace))
        figures = (watch.stages, status, reason or None, trace.tokens["client"], trace.tokens["sent"], notes)
        self._memory.metrics.request(*figures)
        span.forwarded(trace.id, *figures)
        log.info(
            "chat: %s, %d notes, %d tokens sent, %.1f ms", trace.status, notes, figures[4], watch.milliseconds
        )
