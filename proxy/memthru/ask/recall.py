"""Recalling notes for the current turn: what to ask, what the prompt holds already, and how much room there is."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from memthru.ask.corrections import Corrections
from memthru.ask.match import Match
from memthru.ask.render import JOIN, Addition, Renderer, turn_addition
from memthru.ask.request import ChatRequest
from memthru.ask.shared import recall_across
from memthru.ask.window import Window, reserve_for
from memthru.notes import Note
from memthru.recall.block import Block, Span
from memthru.recall.recaller import Query, Recalled, Recaller

log = logging.getLogger(__name__)

_EARLIER_MESSAGES = 8


def recall_for(
    recaller: Recaller,
    renderer: Renderer,
    request: ChatRequest,
    match: Match,
    window: Window,
    room: int | None,
) -> Recalled | None:
    """The notes and fragments that fit `room` tokens. None if nobody has spoken, or there is no room."""
    current, policy = request.transcript.current, request.policy
    if current.asked is None or (room is not None and room <= JOIN):
        return None
    room = policy.recall.budget + policy.fragments.budget + JOIN if room is None else room
    if policy.fragments.budget > room // 2:
        fragments = policy.fragments.model_copy(update={"budget": room // 2})
        policy = policy.model_copy(update={"fragments": fragments})
    # Where history competes for the room, a block that took it all would force a cut on every turn.
    crowded = window.cut.first > window.cut.floor and not policy.window.messages
    budget = min(reserve_for(request) - JOIN if crowded else policy.recall.budget, room - JOIN)
    asked = current.messages[current.asked]
    held, held_spans = _held(renderer, request, match, window)
    query = Query(
        asked.shown, _earlier(request, window), request.time, request.zone, budget, held, held_spans
    )
    query.ahead = request.ahead
    try:
        recalled = recall_across(recaller, match.state, match.others, query, policy)
        # Fragments have a budget of their own, which a nearly full prompt has to take from recall's.
        if (
            budget + policy.fragments.budget + JOIN > room
            and (over := addition_of(recalled).tokens - room) > 0
        ):
            recalled = recall_across(
                recaller, match.state, match.others, replace(query, budget=max(budget - over, 0)), policy
            )
            if addition_of(recalled).tokens > room:
                recalled = replace(recalled, block=replace(recalled.block, shown=(), nothing_found=False))
    except Exception:
        log.exception("recall failed")
        return Recalled(Block(request.time.date(), "UTC"), degraded="recall-failed")
    if asked.attachments or len(asked.text.strip()) > len(asked.shown):
        # The answer may be in what came with the question, so the model is not told that there is none.
        return replace(recalled, block=replace(recalled.block, nothing_found=False))
    return recalled


def block_of(recalled: Recalled | None) -> Block | None:
    return recalled.block if recalled and (recalled.block.shown or recalled.block.nothing_found) else None


def addition_of(
    recalled: Recalled | None,
    notice: str | None = None,
    corrections: Corrections | None = None,
    corrected: Mapping[str, Note] | None = None,
) -> Addition:
    found = {**(recalled.notes if recalled else {}), **(corrected or {})}
    return turn_addition(block_of(recalled), notice, found, corrections)


def _earlier(request: ChatRequest, window: Window) -> list[tuple[str, str]]:
    turns = request.transcript.history[window.cut.floor :][-_EARLIER_MESSAGES:]
    said = (one for turn in turns for one in turn.messages if one.role in ("user", "assistant"))
    return [(str(one.role), one.shown) for one in said if one.words and not one.example][-_EARLIER_MESSAGES:]


def _held(
    renderer: Renderer, request: ChatRequest, match: Match, window: Window
) -> tuple[set[str], dict[str, list[Span]]]:
    """What recall must not add: what the prompt holds, and what this request takes back."""
    held = {
        *window.standing.shown,
        *match.notes_of(window.cut.first),
        *window.withdrawn,
        *window.corrections.edited,
    }
    for turn in request.transcript.turns[window.cut.first :]:
        held.update((turn.said, turn.reply))
    with_provider = list(match.tree.lineage(match.chained))
    held.update(id_ for stored in with_provider for id_ in stored.notes)
    spans: dict[str, list[Span]] = {}
    profile = (
        window.profile
        if window.profile.text
        else renderer.profile(window.entries, window.past_pins, window.day)
    )
    for addition in (profile, *window.carried, *renderer.carried([one.record for one in with_provider])):
        for id_, shown in addition.shown.items():
            if shown:
                spans.setdefault(id_, []).extend(shown)
            else:
                held.add(id_)
    return held, spans
