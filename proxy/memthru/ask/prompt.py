"""From a matched request to what is sent upstream: scrub, trim, recall, render, explain."""

from dataclasses import dataclass, replace

from memthru.ask import explain
from memthru.ask.assemble import assemble
from memthru.ask.edits import withdrawn_by
from memthru.ask.match import Match
from memthru.ask.recall import addition_of, block_of, recall_for
from memthru.ask.record import Record
from memthru.ask.render import NOTHING, Addition, Renderer, turn_addition
from memthru.ask.request import ChatRequest
from memthru.ask.scrub import Scrubbed, scrub_messages
from memthru.ask.trim import Cut
from memthru.ask.window import Window, can_cut, cut_window, limit_of, open_window, reserve_for
from memthru.notes import new_id
from memthru.protocols.json import Json
from memthru.recall.recaller import Recalled, Recaller
from memthru.store.database import Database
from memthru.store.traces import Trace


@dataclass(frozen=True)
class Prompt:
    """What is sent upstream, and why."""

    items: list[Json]
    trace: Trace
    record: Record
    degraded: str | None = None


def whole_prompt(request: ChatRequest, match: Match, scrubbed: Scrubbed, notice: str | None = None) -> Prompt:
    """The prompt with memory off or out of reach: all that the app sent, less what is forgotten."""
    additions = [*[NOTHING] * len(request.transcript.history), turn_addition(None, notice, {})]
    items, prefix, stripped = assemble(request, match, Cut(), NOTHING, NOTHING, additions, scrubbed.turns)
    record = Record(exempt=scrubbed.exempt, prefix=prefix, stripped=stripped)
    return Prompt(items, explain.plain_trace(request, items), record, match.trouble)


def task_prompt(request: ChatRequest, match: Match) -> Prompt:
    """An app's own request is nobody's turn, but it may quote a chat, and so what was forgotten of it."""
    scrub_messages(match.guard, request.messages)
    items = [message.raw for message in request.messages]
    # The chat's reasoning was signed over the notes that its turns had, and over the text that is now forgotten.
    had_notes = any(row and (row.record or {}).get("prefix") for row in (*match.stored, *match.tries))
    if (scrubbed := items != request.items) or had_notes:
        items = request.protocol.strip_thinking(items, in_loop=True, scrubbed=scrubbed)
    return Prompt(items, explain.plain_trace(request, items), Record(), match.trouble)


def fitted_window(
    db: Database, request: ChatRequest, match: Match, renderer: Renderer, notice: str | None
) -> Window:
    """The window, cut if it leaves no room for what must go with this turn."""
    again = match.earlier_try(request)
    window = open_window(request, match, renderer, again, withdrawn_by(db, request.transcript, match))
    limit = limit_of(request, again)
    needed = (renderer.carried([again.to_json()])[0] if again else turn_addition(None, notice, {})).tokens
    if limit is None or window.tokens + needed <= limit:
        return window
    return cut_window(
        window, request, match, renderer, limit, needed + (0 if again else reserve_for(request))
    )


def drops_unseen(request: ChatRequest, match: Match, window: Window) -> bool:
    """Whether history that is not stored yet leaves the prompt, or would if this turn's notes needed its room."""
    if not match.unseen or window.cut.first > len(match.seen):
        return bool(match.unseen)
    return request.policy.window.trim and window.tokens + 2 * reserve_for(request) > request.budget


def memory_prompt(
    db: Database,
    recaller: Recaller,
    renderer: Renderer,
    request: ChatRequest,
    match: Match,
    window: Window,
    scrubbed: Scrubbed,
    notice: str | None,
) -> Prompt:
    """The window with this turn's notes: those of its earlier try, or else freshly recalled ones."""
    again = match.earlier_try(request)
    if again and (request.transcript.current.in_tool_loop or again.notice or not any(window.corrections)):
        [added] = renderer.carried([again.to_json()])
        turn, notice, degraded = again, None, None
        reasons = explain.earlier_reasons(db, again, added)
    else:
        window, recalled, added = _with_fresh_notes(recaller, renderer, request, match, window, notice)
        turn = _record_of(request, window, recalled, added, notice)
        degraded, reasons = recalled.degraded if recalled else None, explain.reasons(recalled, added)
        if turn.id:
            renderer.keep(turn.id, added)

    additions = [*window.carried, added]
    items, prefix, stripped = assemble(
        request, match, window.cut, window.standing, window.profile, additions, scrubbed.turns
    )
    record = replace(
        window.record(match),
        **{
            name: getattr(turn, name)
            for name in ("id", "block", "origins", "notice", "corrections", "trace", "hampered")
        },
        exempt=scrubbed.exempt,
        options=request.recalled_under,
        prefix=prefix,
        stripped=stripped,
    )
    if request.policy.window.trim and window.tokens + added.tokens > request.budget:
        degraded = "over-budget"
    trace = explain.full_trace(request, match, window, renderer.pins, added, reasons, notice)
    return Prompt(items, trace, record, degraded)


def _with_fresh_notes(
    recaller: Recaller,
    renderer: Renderer,
    request: ChatRequest,
    match: Match,
    window: Window,
    notice: str | None,
) -> tuple[Window, Recalled | None, Addition]:
    """Recall first, and trim the history only if the notes that were found do not fit."""
    corrected = renderer.corrected(window.corrections)
    told = turn_addition(None, notice, corrected, window.corrections).tokens

    def recall(window: Window, room: int | None) -> tuple[Window, Recalled | None, Addition]:
        recalled = recall_for(recaller, renderer, request, match, window, room)
        return window, recalled, addition_of(recalled, notice, window.corrections, corrected)

    if (limit := limit_of(request, None)) is None:
        return recall(window, None)
    free, reserve = limit - window.tokens, reserve_for(request) + told
    if not can_cut(window, request):
        return recall(window, free - told)
    _, recalled, added = recall(window, max(free, reserve) - told)
    if added.tokens <= max(free, told):
        return window, recalled, added
    window = cut_window(window, request, match, renderer, limit, reserve)
    return recall(window, limit - window.tokens - told)


def _record_of(
    request: ChatRequest, window: Window, recalled: Recalled | None, added: Addition, notice: str | None
) -> Record:
    # A notice tells of a forget, which a later try must not do again.
    record = Record(trace=request.trace_id, hampered=bool(recalled and recalled.degraded) and notice is None)
    if not added.text:
        return record
    block = block_of(recalled)
    return replace(
        record,
        id=new_id("b"),
        block=block.to_json() if block else None,
        origins=dict(added.origins),
        notice=notice,
        corrections=list(window.corrections) if any(window.corrections) else [],
    )
