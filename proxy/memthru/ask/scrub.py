"""Taking forgotten text out of a request. The app still holds the old chat, and resends it."""

from collections.abc import Collection, Iterable
from functools import partial
from typing import Literal, NamedTuple

from memthru.ask.match import Match
from memthru.ask.request import ChatRequest
from memthru.ask.transcript import Turn, Utterance, all_utterances
from memthru.forget.guard import ANEW, Guard, Setting
from memthru.notes import FORGOTTEN
from memthru.protocols import Message
from memthru.store.turns import StoredTurn

Erased = list[tuple[Utterance, Literal["whole", "cut"]]]
"""Those of a turn's utterances that a forget touched, and how."""


class Scrubbed(NamedTuple):
    turns: set[int]
    """The turns that were changed."""
    exempt: list[str]
    """Tombstones of the values that the user says anew in the current turn."""


def scrub(request: ChatRequest, match: Match, forgetting: bool) -> Scrubbed:
    """Change each message's `raw` and `shown`. Its `words` stay as they were sent, since turns are matched by those.

    With `forgetting`, the current turn asks for a forget, so a value that it spells out is not said anew.
    """
    guard, transcript, changed = match.guard, request.transcript, set[int]()
    if guard.empty:
        return Scrubbed(changed, [])
    scrub_messages(guard, transcript.lead)
    rows = [*match.stored, match.tries[-1] if match.tries and not match.stale else None]
    spoken = all_utterances(transcript.turns, match.before, guard.fingerprints)
    exempt: list[str] = []
    for at, (turn, words, row) in enumerate(zip(transcript.turns, spoken, rows, strict=True)):
        erased = [(one, how) for one in words if (how := guard.erased(one.link))]
        exempt = _exempt(row)
        if ANEW in exempt and row and not any(map(guard.erased_note, row.notes)):
            erased = []
        elif turn is transcript.current:
            fresh = not match.trouble and not forgetting
            exempt, erased = _said_now(
                request, match, erased, None if row is None and fresh else exempt, fresh
            )
        elif erased:
            exempt = []
        if _scrub_turn(guard, turn, erased, exempt):
            changed.add(at)
    return Scrubbed(changed, exempt)


def opens_another_chat(request: ChatRequest, guard: Guard) -> bool:
    """Whether the app's id shows that this first message is no regenerate of one that was erased."""
    return bool(request.opening and request.named) and not guard.erased_from(request.conversation)


def _said_now(
    request: ChatRequest, match: Match, erased: Erased, earlier: list[str] | None, fresh: bool
) -> tuple[list[str], Erased]:
    """The current turn's exemptions, and what of it is still taken out. The user's message is never blanked.

    `earlier` has the exemptions of an earlier try at the turn.
    """
    guard, words = match.guard, request.transcript.current.words
    if not erased:
        return list(guard.found(words)) if earlier is None else earlier, []
    if fresh and opens_another_chat(request, guard):
        return [ANEW, *guard.found(words)], []
    whole = [(one, how) for one, how in erased if one.role == "user" and how == "whole"]
    # With no id it may be a regenerate, so it is stored only if the chat goes on.
    waits = whole and fresh and request.opening and not request.named
    return [ANEW] if waits else [], [one for one in erased if one not in whole]


def scrub_messages(guard: Guard, messages: Iterable[Message]) -> None:
    """For text that is nobody's turn, such as the chat that an app quotes when it asks for a title."""
    if not guard.empty:
        for message in messages:
            if message.role != "system":
                message.raw = message.protocol.map_text(
                    message.raw, partial(_scrub_text, guard, message, (), "prose")
                )


def _scrub_turn(guard: Guard, turn: Turn, erased: Erased, exempt: Collection[str]) -> bool:
    changed = False
    for message in turn.messages:
        if message.role == "system":
            continue
        own = {
            how
            for one, how in erased
            if message.words and one.role == message.role and message.words in one.words
        }
        change = (
            _blank
            if "whole" in own
            else partial(_scrub_text, guard, message, exempt, "source" if own else "prose")
        )
        raw = message.protocol.map_text(message.raw, change)
        if raw is not message.raw:
            message.raw, message.scrubbed = raw, change(message.words)
        changed |= message.scrubbed is not None
    return changed


def _scrub_text(guard: Guard, message: Message, exempt: Collection[str], setting: Setting, text: str) -> str:
    from_tool = message.role == "tool" or (message.calls and text.strip() not in message.words)
    return guard.scrub(text, exempt, "tool" if from_tool else setting)


def _blank(text: str) -> str:
    return FORGOTTEN if text.strip() else text


def _exempt(stored: StoredTurn | None) -> list[str]:
    return list(stored.record.get("exempt", ())) if stored and stored.record else []
