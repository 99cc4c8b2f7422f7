"""Taking forgotten text out of a request. The app still holds the old chat, and resends it."""

from collections.abc import Collection, Iterable
from functools import partial
from typing import NamedTuple

from memthru.ask.match import Match
from memthru.ask.transcript import Transcript, Turn, Utterance, all_utterances
from memthru.forget.guard import Guard
from memthru.notes import FORGOTTEN
from memthru.protocols import Message
from memthru.store.turns import StoredTurn


class Scrubbed(NamedTuple):
    turns: set[int]
    """The turns that were changed."""
    exempt: list[str]
    """Tombstones of the values that the user says anew in the current turn."""


def scrub(transcript: Transcript, match: Match, forgetting: bool) -> Scrubbed:
    """Change each message's `raw` and `shown`. Its `words` stay as they were sent, since turns are matched by those.

    With `forgetting`, the current turn asks for a forget, so a value that it spells out is not said anew.
    """
    guard, changed = match.guard, set[int]()
    if guard.empty:
        return Scrubbed(changed, [])
    scrub_messages(guard, transcript.lead)
    rows = [*match.stored, match.tries[-1] if match.tries and not match.stale else None]
    spoken = all_utterances(transcript.turns, match.before, guard.fingerprints)
    exempt: list[str] = []
    for at, (turn, words, row) in enumerate(zip(transcript.turns, spoken, rows, strict=True)):
        current = turn is transcript.current
        erased = [
            (one, how) for one in words if (how := guard.erased(one.link, current and one.role == "user"))
        ]
        said_anew = current and row is None and not match.trouble and not forgetting
        exempt = [] if erased else list(guard.found(turn.words)) if said_anew else _exempt(row)
        if _scrub_turn(guard, turn, [one for one, how in erased if how == "whole"], exempt):
            changed.add(at)
    return Scrubbed(changed, exempt)


def scrub_messages(guard: Guard, messages: Iterable[Message]) -> None:
    """For text that is nobody's turn, such as the chat that an app quotes when it asks for a title."""
    if not guard.empty:
        for message in messages:
            if message.role != "system":
                message.raw = message.protocol.map_text(message.raw, guard.scrub)


def _scrub_turn(guard: Guard, turn: Turn, gone: list[Utterance], exempt: Collection[str]) -> bool:
    changed = False
    for message in turn.messages:
        if message.role == "system":
            continue
        erased = message.words and any(
            one.role == message.role and message.words in one.words for one in gone
        )
        change = _blank if erased else partial(guard.scrub, exempt=exempt)
        raw = message.protocol.map_text(message.raw, change)
        if raw is not message.raw:
            message.raw, message.scrubbed = raw, change(message.words)
        changed |= message.scrubbed is not None
    return changed


def _blank(text: str) -> str:
    return FORGOTTEN if text.strip() else text


def _exempt(stored: StoredTurn | None) -> list[str]:
    return list(stored.record.get("exempt", ())) if stored and stored.record else []
