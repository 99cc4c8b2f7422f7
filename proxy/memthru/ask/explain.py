"""A request's trace: which notes went into its prompt and why, what was left out, and where its tokens went."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from memthru import tokens
from memthru.ask.match import Match
from memthru.ask.record import Record
from memthru.ask.render import JOIN, Addition
from memthru.ask.request import ChatRequest
from memthru.ask.tool_results import shortenings
from memthru.ask.window import Window
from memthru.notes import Note, Space
from memthru.protocols.json import Json
from memthru.recall.recaller import Pick, Recalled
from memthru.store import traces
from memthru.store.database import Database
from memthru.store.traces import Trace

_TRIMMED_IDS = 50
_TOOLS_NAMED = 12


class Reasons(NamedTuple):
    """As `Trace.notes` and `Trace.near_misses`."""

    notes: list[dict[str, Any]]
    near_misses: list[dict[str, Any]]


def reasons(recalled: Recalled | None, added: Addition) -> Reasons:
    if recalled is None:
        return Reasons([], [])
    picks = {pick.id: pick for pick in recalled.picks}
    found = {one.id for one in recalled.block.shown}
    shown = [
        _reason(picks.get(id_) or Pick(id_, 0.0, {"keyword" if id_ in found else "corrected": 1.0}))
        | {"place": "recalled", "spans": spans}
        for id_, spans in added.shown.items()
    ]
    return Reasons(shown, [_reason(pick) for pick in recalled.near_misses])


def earlier_reasons(db: Database, again: Record, added: Addition) -> Reasons:
    """Those of the try that recalled the notes, while its trace is kept."""
    first = None
    if again.trace and added.shown:
        with db.read() as conn:
            first = traces.get(conn, again.trace, 0)
    known = {entry["id"]: entry for entry in first.notes if entry["place"] == "recalled"} if first else {}
    unknown = {"place": "recalled", "score": 0.0, "why": {"carried": 1.0}}
    shown = [known.get(id_) or {"id": id_, "spans": spans} | unknown for id_, spans in added.shown.items()]
    return Reasons(shown, first.near_misses if first else [])


def plain_trace(request: ChatRequest, items: Sequence[Json] | None = None) -> Trace:
    """Of a request that memory added nothing to. `items` are what is sent, if that is not what came."""
    sent = (
        request.client_tokens
        if items is None
        else request.tool_tokens + sum(map(request.protocol.count_tokens, items))
    )
    return Trace(
        id=request.trace_id,
        space=request.space or Space(),
        created_at=request.arrived,
        task=request.task or request.transcript.command is not None,
        model=request.destination.model,
        app=request.app.app,
        policy=request.policy.name,
        mode=request.mode,
        tokens={
            "client": request.client_tokens,
            "sent": sent,
            "notes": 0,
            "trimmed": 0,
            "budget": request.budget,
        },
    )


def full_trace(
    request: ChatRequest,
    match: Match,
    window: Window,
    pins: Sequence[Note],
    added: Addition,
    reasons: Reasons,
    notice: str | None,
) -> Trace:
    trace, first, standing = plain_trace(request), window.cut.first, window.standing
    trace.notes, trace.near_misses, trace.notice = reasons.notes, reasons.near_misses, notice
    summary = [id_ for id_ in window.summary if id_ in standing.shown]
    carried = {id_: None for addition in reversed(window.carried) for id_ in addition.shown}
    pinned, profile = [pin.id for pin in pins], window.profile.shown
    said = {"place": "profile", "score": 0.0, "why": {"profile": 1.0}}
    trace.notes = [
        *trace.notes,
        *({"id": id_, "spans": spans} | said for id_, spans in profile.items() if spans),
    ]
    trace.unranked = {
        "profile": [id_ for id_, spans in profile.items() if not spans and id_ not in pinned],
        "pinned": pinned,
        "summary": summary,
        "carried": [id_ for id_ in carried if id_ not in added.shown],
    }
    for addition in (standing, window.profile, *window.carried, added):
        trace.origins |= addition.origins
    pin_tokens = (
        min(standing.tokens, sum(tokens.count(pin.text) for pin in pins if pin.id in standing.shown))
        if summary
        else standing.tokens
    )
    parts = {
        "system": window.lead_tokens - request.tool_tokens,
        "tools": request.tool_tokens,
        "profile": window.profile.tokens,
        "pins": pin_tokens,
        "summary": standing.tokens - pin_tokens,
        "history": sum(window.costs[first:-1]),
        "carried": sum(addition.tokens for addition in window.carried),
        "recalled": added.tokens,
        "turn": window.costs[-1],
    }
    cleared, left_out = _cleared(request, window), sum(window.costs[:first])
    trace.trimmed = {
        "messages": sum(len(turn.messages) for turn in request.transcript.history[:first]),
        "tokens": left_out,
        "cut": window.cut.moved,
        "notes": match.notes_of(max(first - _TRIMMED_IDS, 0), first)[-_TRIMMED_IDS:],
    } | ({"cleared": cleared} if cleared else {})
    ours = window.profile.tokens + standing.tokens + parts["carried"] + max(added.tokens - JOIN, 0)
    saved = left_out + (cleared["tokens"] if cleared else 0)
    trace.tokens |= parts | {"sent": sum(parts.values()), "notes": ours, "trimmed": saved}
    return trace


def _cleared(request: ChatRequest, window: Window) -> dict[str, Any] | None:
    turns = enumerate(request.transcript.turns)
    found = [one for at, turn in turns if turn.results for one in shortenings(turn, at, window.cut.tools)]
    if not found:
        return None
    return {
        "results": sum(not one.clipped for one in found),
        "clipped": sum(one.clipped for one in found),
        "tokens": sum(one.tokens - tokens.count_once(one.text) for one in found),
        "tools": dict(Counter(one.tool for one in found).most_common(_TOOLS_NAMED)),
    }


def _reason(pick: Pick) -> dict[str, Any]:
    return {"id": pick.id, "score": pick.score, "why": pick.why}
