"""One chat request from top to bottom: read, match, forget, ask, relay, save.

Three values are passed on. `ChatRequest` is what arrived, `Match` is how it lines up with the stored turns,
and `Prompt` is what will be sent. The steps in `ask/` only read the store, so every write is a step in this file.
"""

import asyncio
import logging
import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from starlette.responses import Response
from starlette.types import Receive, Send

from memthru import commands, threads
from memthru.ask import chains, explain
from memthru.ask.headers import injected, memory_headers, status_of
from memthru.ask.match import Match, match_turns, unmatched
from memthru.ask.prompt import Prompt, drops_unseen, fitted_window, memory_prompt, task_prompt, whole_prompt
from memthru.ask.record import Record
from memthru.ask.render import Renderer
from memthru.ask.request import ChatRequest, Received, RequestReader
from memthru.ask.scrub import scrub
from memthru.errors import MemthruError, StoreError
from memthru.forget.guard import Guard
from memthru.memory import Memory
from memthru.memory.keys import Caller
from memthru.notes import Space, new_id, storable
from memthru.observe import logs
from memthru.observe.spans import ChatSpan
from memthru.observe.stopwatch import Stopwatch
from memthru.protocols import Reply
from memthru.save.limits import Limits
from memthru.store import spaces
from memthru.store.spaces import SpaceState
from memthru.text.forgetting import ForgetRequest, MessageInContext
from memthru.upstream.relay import relay

log = logging.getLogger(__name__)

_NOT_FORGOTTEN = (
    "The user asked you to forget something, but memory is unavailable: nothing was erased. Say so."
)


Prepared = tuple[Match, Prompt, dict[str, str]]
"""The match as it ended, the prompt, and the response headers that tell of it."""


class Forgotten(NamedTuple):
    """What came of a turn's request to forget, if it made one."""

    notice: str | None = None
    """For the model."""
    rest: str | None = None
    """What is to be stored in place of the user's message. The reply is then not stored, since it may echo it."""


class Exchange:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._reader = RequestReader(memory.settings, memory.policies, memory.fingerprints)

    async def chat(self, received: Received, caller: Caller, receive: Receive, send: Send) -> None:
        """Raises a MemthruError only before anything has been sent."""
        memory, watch = self._memory, Stopwatch()
        protocol, path, query, headers, body, _ = received
        logs.trace_id.set(trace_id := new_id("t"))
        with memory.spans.chat(body.get("model"), headers) as span:

            def understand() -> tuple[ChatRequest, Match, ForgetRequest | None, Prepared | None]:
                """All in one visit to a thread, unless there is something to forget first."""
                request = self._read(received, trace_id)
                watch.lap("read")
                request, match = self._match(request, caller)
                watch.lap("match")
                wish = self._hear_forget(request)
                return request, match, wish, None if wish else self._ask(request, match, Forgotten(), watch)

            with memory.worker.live:
                request, match, wish, prepared = await threads.run("ask", understand)

            forgotten = Forgotten()
            if wish is not None:
                match, forgotten = await threads.run("forget", self._forget, request, match, wish)
                watch.lap("forget")

            with memory.worker.live:
                match, prompt, told = prepared or await threads.run(
                    "ask", self._ask, request, match, forgotten, watch
                )

            save = partial(self._save, request, match, prompt, forgotten, span)
            try:
                if request.transcript.command and request.space:
                    await self._answer(request, match, prompt, told, span, receive, send)
                else:
                    body = protocol.with_items(request.body, prompt.items) if request.space else request.body
                    forward = partial(memory.upstreams.send, request.destination, path, body, headers, query)
                    if path == protocol.count_path:
                        await relay(forward, protocol, told, receive, send)
                    else:
                        await relay(forward, protocol, told, receive, send, save, protocol.watcher(body))
            finally:
                self._report(prompt, watch, span)
        if request.space and request.stores:
            # While the user reads the reply, so that their next request finds the index up to date.
            asyncio.get_running_loop().run_in_executor(None, memory.recall.keep_up, request.space)

    def _read(self, received: Received, trace_id: str) -> ChatRequest:
        memory, protocol, space = self._memory, received.protocol, received.space
        model = received.body.get("model")
        destination = memory.upstreams.route(model if isinstance(model, str) else None, protocol)
        # This is an access check, so it fails with the database rather than going on without it.
        chain = chains.chain_of(memory.db, protocol, space, received.body, destination)
        request = self._reader.read(received, chain, destination, trace_id)
        # While no other request needs the second core, it embeds the user's words.
        speaks = request.messages and request.messages[-1].role == "user" and request.mode != "off"
        if space and speaks and memory.worker.live.requests <= 1 and request.policy.recall.select == "ranked":
            ahead = memory.recall.look_ahead(space, request.messages[-1].words)
            return replace(request, ahead=ahead)
        return request

    def _match(self, request: ChatRequest, caller: Caller) -> tuple[ChatRequest, Match]:
        memory, space = self._memory, request.space
        if space is None:
            return request, unmatched(request, SpaceState(Space()), Guard(memory.fingerprints))
        try:
            with memory.db.read() as conn:
                state = spaces.state(conn, space)
                full = Limits.of(memory.settings, state.tenant).full(state.user_bytes)
                request = replace(
                    request.under(memory.policies, state.chosen), paused=state.paused, full=full
                )
                cache, guard = memory.caches.of(state, conn), memory.guards.of(state, conn)
                match = match_turns(conn, cache, state, guard, request)
                if reads := caller.reads(space, request.options.reads, state.tenant.reads):
                    states = {name: spaces.state(conn, other) for name, other in reads.items()}
                    match = replace(match, others={name: one for name, one in states.items() if one.version})
                return request, match
        except Exception as error:
            return request, self._without_memory(request, space, error)

    def _hear_forget(self, request: ChatRequest) -> ForgetRequest | None:
        if not request.space or request.mode == "off" or (transcript := request.transcript).command:
            return None
        system = "\n".join(message.words for message in transcript.lead if message.role == "system")
        earlier = [turn.words for turn in transcript.history]
        words = storable(transcript.current.words)
        asked = MessageInContext(words, transcript.last_reply, system, earlier, request.mode == "on")
        return self._memory.forget_requests.read(request.space, asked, request.policy)

    def _forget(self, request: ChatRequest, match: Match, wish: ForgetRequest) -> tuple[Match, Forgotten]:
        """Do what the user's own words ask for, once: a retry or a later round is only told what was done."""
        if match.earlier_try(request):
            return match, Forgotten(None, wish.rest)
        memory, space, forgotten = self._memory, match.state.space, Forgotten(_NOT_FORGOTTEN, "")
        if match.trouble:
            return match, forgotten
        try:
            match = self._store_history(request, match)
            outcome = memory.forget_requests.heed(
                space.for_user(), wish, request.policy, match.tree.conversation
            )
            forgotten = Forgotten(outcome.notice, outcome.rest) if outcome else Forgotten()
            with memory.db.read() as conn:
                state = spaces.state(conn, space)
                return replace(
                    match, state=state, guard=memory.guards.of(state, conn), said_at=state.now()
                ), forgotten
        except Exception as error:
            return self._without_memory(request, space, error), forgotten

    def _ask(self, request: ChatRequest, match: Match, forgotten: Forgotten, watch: Stopwatch) -> Prepared:
        memory = self._memory
        if request.space is None or request.transcript.command:
            prompt = Prompt(request.items, explain.plain_trace(request), Record())
        elif request.task:
            prompt = task_prompt(request, match)
        elif request.mode == "off" or request.paused or match.trouble:
            scrubbed = scrub(request, match, forgotten.rest is not None)
            prompt = whole_prompt(request, match, scrubbed, forgotten.notice)
        else:
            try:
                match, prompt = self._remember(request, match, forgotten, watch)
            except Exception as error:
                return self._ask(
                    request, self._without_memory(request, request.space, error), forgotten, watch
                )
        if memory.settings.strict and prompt.degraded in ("database", "error", "recall-failed"):
            raise StoreError(
                f"memory is unavailable ({prompt.degraded}), and MEMTHRU_STRICT is set; see /api/status"
            )
        unsaved = request.space is not None and memory.saves.failed_lately(request.space)
        prompt.trace.status = status_of(request, prompt.degraded, unsaved)
        told = memory_headers(memory.db, request, prompt.trace)
        watch.lap("render")
        return match, prompt, told | {"Server-Timing": f"memory;dur={watch.milliseconds:.1f}"}

    def _remember(
        self, request: ChatRequest, match: Match, forgotten: Forgotten, watch: Stopwatch
    ) -> tuple[Match, Prompt]:
        """The prompt with memory on: scrub, trim, recall."""
        memory, notice = self._memory, forgotten.notice
        scrubbed = scrub(request, match, forgotten.rest is not None)
        watch.lap("scrub")
        cache = memory.caches.of(match.state)
        renderer = Renderer(memory.db, cache, request.zone, match.others)
        window = fitted_window(memory.db, request, match, renderer, notice)
        if drops_unseen(request, match, window):
            # Nobody's words leave the prompt unless they are stored, and this same turn may then recall them.
            match = self._store_history(request, match)
            window = fitted_window(memory.db, request, match, renderer, notice)
        watch.lap("trim")
        prompt = memory_prompt(memory.db, memory.recall, renderer, request, match, window, scrubbed, notice)
        memory.caches.measure(cache)
        watch.lap("recall")
        return match, prompt

    def _store_history(self, request: ChatRequest, match: Match) -> Match:
        """Store the turns that memthru has not seen now, where saving the reply would be too late."""
        if not request.stores or not match.unseen:
            return match
        match, new = self._memory.recorder.store_history(request, match)
        self._memory.recall.embed_now(match.state.space, [note.id for note in new])
        with self._memory.db.read() as conn:
            return replace(match, state=spaces.state(conn, match.state.space))

    def _without_memory(self, request: ChatRequest, space: Space, error: Exception) -> Match:
        """Chat survives memory trouble: the request goes whole, less what this process knows to be forgotten."""
        if isinstance(error, MemthruError) and error.status < 500:
            raise error
        if isinstance(error, StoreError):
            log.warning("a request goes on without memory: %s", error)
        else:
            log.error("a request goes on without memory", exc_info=error)
        if command := request.transcript.command:
            raise StoreError(f"/{command.name} did nothing, because memory is unavailable")
        trouble = "database" if isinstance(error, StoreError) else "error"
        return unmatched(request, SpaceState(space), self._memory.guards.cached(space), trouble)

    async def _answer(
        self,
        request: ChatRequest,
        match: Match,
        prompt: Prompt,
        told: dict[str, str],
        span: ChatSpan,
        receive: Receive,
        send: Send,
    ) -> None:
        """A chat command is answered by memthru itself, and never reaches a model."""
        command = request.transcript.command
        assert command is not None
        if command.name in commands.READ_HISTORY:
            match = await asyncio.to_thread(self._store_history, request, match)
        text = await commands.answer(self._memory, request, match, command)
        if command.name == "new":
            request = replace(request, chain=chains.afresh(request.chain))
        reply = Reply((), request.protocol.new_id())
        await self._save(request, match, prompt, Forgotten(), span, reply)
        media_type, data = request.protocol.answer(request.body, text, id=reply.id)
        await Response(data, headers=told, media_type=media_type)({"type": "http"}, receive, send)

    async def _save(
        self,
        request: ChatRequest,
        match: Match,
        prompt: Prompt,
        forgotten: Forgotten,
        span: ChatSpan,
        reply: Reply | None,
    ) -> None:
        """Commit the turn before the reply's last chunk is relayed. `reply` is None if it broke off."""
        memory, began = self._memory, time.perf_counter()
        if reply is None:
            span.failed("broken_reply")
            prompt.trace.failed = True
        else:
            span.replied(reply.id)
        if request.space is not None:
            light, size = request.words_only()
            write = partial(
                memory.recorder.store_turn, light, match, replace(prompt, items=[]), reply, forgotten.rest
            )
            await memory.saves.save(
                request.space, write, size + sum(len(one.words) for one in (reply.texts if reply else ()))
            )
            memory.metrics.stage("save", time.perf_counter() - began)

    def _report(self, prompt: Prompt, watch: Stopwatch, span: ChatSpan) -> None:
        trace = prompt.trace
        status, _, reason = trace.status.partition("; reason=")
        notes, sent = len(injected(trace)), trace.tokens["sent"]
        figures = (watch.stages, status, reason or None, trace.tokens["client"], sent, notes)
        self._memory.metrics.request(*figures)
        span.forwarded(trace.id, *figures)
        log.info("chat: %s, %d notes, %d tokens sent, %.1f ms", trace.status, notes, sent, watch.milliseconds)
