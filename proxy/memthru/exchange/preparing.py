"""Everything between a request's arrival and its forwarding. It runs in a thread, and as a rule only reads."""

import logging
from dataclasses import dataclass, field, replace

from memthru.ask import chains
from memthru.ask.chains import Chain
from memthru.ask.headers import DEBUG_NOTES, debug_header, injected, memory_headers
from memthru.ask.match import Place
from memthru.ask.record import Record
from memthru.ask.scrub import Scrubbed, scrub_messages
from memthru.ask.transcript import Transcript
from memthru.errors import MemthruError, StoreError
from memthru.exchange.arrival import Arrival, Visit
from memthru.exchange.asking import Asking, Prompt, earlier_try, forward_whole
from memthru.exchange.trimming import Situation
from memthru.forget.requests import ForgetRequest, parse_request
from memthru.memory import Memory
from memthru.notes import Note, Space
from memthru.observe.stopwatch import Stopwatch
from memthru.protocols.apps import KnownApps
from memthru.protocols.dialects import RESPONSES
from memthru.protocols.json import Json
from memthru.protocols.messages import count_tokens
from memthru.save.record import Incoming
from memthru.store import notes, spaces
from memthru.store.traces import Trace

log = logging.getLogger(__name__)

_NOT_FORGOTTEN = (
    "The user asked you to forget something, but memory is unavailable: nothing was erased. Say so."
)


@dataclass(slots=True)
class Prepared:
    visit: Visit
    chain: Chain
    trace: Trace
    body: Json = field(default_factory=dict)
    """What to forward."""
    headers: dict[str, str] = field(default_factory=dict)
    incoming: Incoming | None = None
    """None where there is no turn to record: an app's own task, or no user."""
    place: Place | None = None
    record: Record = field(default_factory=Record)
    forgets: int = 0
    """The space's count of forgets that this prompt obeys."""
    command: Situation | None = None
    """Set if memthru is to answer this itself."""


def prepare(memory: Memory, apps: KnownApps, arrival: Arrival, trace_id: str, watch: Stopwatch) -> Prepared:
    chain = _follow(memory, arrival)
    visit = Visit(memory, apps, replace(arrival, body=chain.body), trace_id)
    trace = Trace(id=trace_id, space=arrival.space or Space(), created_at=visit.arrived, task=visit.task)
    trace.tokens = {"client": visit.client_tokens, "sent": visit.client_tokens, "notes": 0, "trimmed": 0}
    prepared = Prepared(visit, chain, trace, visit.body)
    watch.lap("read")
    if arrival.space is None:
        trace.status = "off; reason=no-user"
    else:
        try:
            prompt = _with_memory(memory, prepared, arrival.space, watch)
        except Exception as error:
            prompt = _without_memory(memory, prepared, arrival.space, error)
        if prompt is not None:
            _settle(memory, prepared, prompt)
    trace.model, trace.app = visit.destination.model, visit.sighting.app
    trace.policy, trace.mode, trace.tokens["budget"] = visit.policy.name, visit.mode, visit.budget
    prepared.headers = memory_headers(trace)
    if visit.options.debug:
        prepared.headers["X-Memory-Debug"] = debug_header(trace, _best_notes(memory, trace), visit.zone)
    watch.lap("render")
    return prepared


def _follow(memory: Memory, arrival: Arrival) -> Chain:
    """This is an access check, so it fails with the database rather than going on without it."""
    if arrival.dialect is not RESPONSES or not chains.names_history(arrival.body):
        return Chain(arrival.body)
    model = arrival.body.get("model")
    destination = memory.upstreams.route(model if isinstance(model, str) else None)
    with memory.db.read() as conn:
        state = spaces.state(conn, arrival.space) if arrival.space else None
        return chains.follow(conn, state, arrival.body, destination)


def _with_memory(memory: Memory, prepared: Prepared, space: Space, watch: Stopwatch) -> Prompt | None:
    visit, chain = prepared.visit, prepared.chain
    with memory.db.read() as conn:
        state = spaces.state(conn, space)
        guard, prepared.forgets = memory.guards.of(state, conn), state.forgets
        if visit.task:
            scrub_messages(guard, visit.messages)
            return Prompt([message.raw for message in visit.messages])
        incoming = prepared.incoming = visit.incoming(space, state.chosen, chain.conversation, chain.turn)
        place = memory.recorder.place(conn, state, incoming)
        pins = notes.pins(conn, space) if state.version and visit.mode != "off" else []
    watch.lap("match")
    now, transcript = Situation(visit, incoming, state, place, pins), incoming.transcript
    if transcript.command:
        prepared.command, prepared.trace.task = now, True
        return None
    if visit.mode == "off":
        prepared.place = place
        return forward_whole(
            transcript, place, Scrubbed(guard, memory.fingerprints, transcript, place, False)
        )
    again = earlier_try(now)
    request = _forget_request(transcript) if visit.policy.forget.plain else None
    notice = None
    if request is not None:
        # The request names what is to go, and the reply will echo it.
        incoming.said_instead, incoming.keeps_reply = request.rest, False
        if again is None:
            now.store_history(memory)
            request = replace(request, chat=now.place.tree.conversation)
            notice = memory.forgetter.heed(space, request, visit.policy).notice
            now.reload(memory)
            guard, prepared.forgets = memory.guards.of(now.state), now.state.forgets
            watch.lap("forget")
    scrubbed = Scrubbed(guard, memory.fingerprints, transcript, now.place, request is not None)
    watch.lap("scrub")
    prompt = Asking(memory, now, scrubbed, prepared.trace, watch).prompt(again, notice)
    prepared.place = now.place
    return prompt


def _forget_request(transcript: Transcript) -> ForgetRequest | None:
    return parse_request(transcript.current.words, transcript.last_reply)


def _without_memory(memory: Memory, prepared: Prepared, space: Space, error: Exception) -> Prompt:
    """Chat survives memory trouble: the request goes whole, less what this process knows to be forgotten."""
    if isinstance(error, MemthruError) and error.status < 500:
        raise error
    if isinstance(error, StoreError):
        log.warning("a request goes on without memory: %s", error)
    else:
        log.error("a request goes on without memory", exc_info=error)
    visit, guard = prepared.visit, memory.guards.cached(space)
    prepared.trace.notes, prepared.trace.unranked, prepared.forgets = [], {}, guard.forgets
    reason = "database" if isinstance(error, StoreError) else "error"
    if visit.task:
        scrub_messages(guard, visit.messages)
        return Prompt([message.raw for message in visit.messages], degraded=reason)
    incoming = prepared.incoming = prepared.incoming or visit.incoming(space, {})
    if incoming.transcript.command:
        raise StoreError(f"/{incoming.transcript.command.name} did nothing, because memory is unavailable")
    forgetting = visit.mode != "off" and _forget_request(incoming.transcript) is not None
    if forgetting:
        incoming.said_instead, incoming.keeps_reply = "", False
    scrubbed = Scrubbed(guard, memory.fingerprints, incoming.transcript, None, forgetting)
    prompt = forward_whole(incoming.transcript, None, scrubbed, _NOT_FORGOTTEN if forgetting else None)
    return replace(prompt, degraded=reason)


def _settle(memory: Memory, prepared: Prepared, prompt: Prompt) -> None:
    visit, trace = prepared.visit, prepared.trace
    degraded = prompt.degraded
    if memory.settings.strict and degraded in ("database", "error", "recall-failed"):
        raise StoreError(f"memory is unavailable ({degraded}), and MEMTHRU_STRICT is set; see /api/status")
    if memory.saves.failed_lately(trace.space) and degraded != "database":
        degraded = "save-failed"
    if degraded:
        trace.status = f"degraded; reason={degraded}"
    elif visit.mode == "off":
        trace.status = f"off; reason={'task' if visit.task else 'mode'}"
    if "turn" not in trace.tokens:
        trace.tokens["sent"] = visit.tool_tokens + sum(map(count_tokens, prompt.items))
    prepared.body, prepared.record = visit.arrival.dialect.with_items(visit.body, prompt.items), prompt.record


def _best_notes(memory: Memory, trace: Trace) -> dict[str, Note]:
    ids = injected(trace)[:DEBUG_NOTES]
    try:
        with memory.db.read() as conn:
            return notes.get(conn, trace.space, ids)
    except StoreError:
        return {}
