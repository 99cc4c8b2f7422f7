"""Taking forgotten text out of a request. The app still holds the old chat, and resends it."""

from collections.abc import Collection, Iterable
from functools import partial

from memthru.ask.match import Place
from memthru.ask.transcript import Transcript, Turn, Utterance, all_utterances
from memthru.fingerprints import Fingerprints
from memthru.forget.guard import Guard
from memthru.notes import FORGOTTEN
from memthru.protocols.messages import Message, map_text
from memthru.store.turns import StoredTurn


class Scrubbed:
    """Changes each message's `raw`. Its `words` stay as they were sent, since turns are matched by those."""

    def __init__(
        self,
        guard: Guard,
        fingerprints: Fingerprints,
        transcript: Transcript,
        place: Place | None,
        forgetting: bool,
    ) -> None:
        self.turns: set[int] = set()
        """The turns that were changed."""
        self.exempt: list[str] = []
        """Tombstones of the values that the user says anew in the current turn."""
        self._guard = guard
        self._words: dict[int, str] = {}
        if guard.empty:
            return
        scrub_messages(guard, transcript.lead)
        turns = transcript.turns
        stored = place.stored if place else [None] * len(transcript.history)
        twin = place.twins[-1] if place and place.twins and not place.stale else None
        spoken = all_utterances(turns, place.before if place else None, fingerprints)
        for at, (turn, words, row) in enumerate(zip(turns, spoken, [*stored, twin], strict=True)):
            current = turn is transcript.current
            erased = [
                (one, how) for one in words if (how := guard.erased(one.link, current and one.role == "user"))
            ]
            exempt = _exempt(row)
            if current and row is None and place is not None and not forgetting:
                exempt = list(guard.found(turn.words))
            if erased:
                exempt = []
            if current:
                self.exempt = exempt
            if self._scrub(turn, [one for one, how in erased if how == "whole"], exempt):
                self.turns.add(at)

    def words(self, message: Message) -> str:
        """The message's own words, as the model will see them."""
        return self._words.get(id(message), message.words)

    def _scrub(self, turn: Turn, gone: list[Utterance], exempt: Collection[str]) -> bool:
        changed = False
        scrub = partial(self._guard.scrub, exempt=exempt)
        for message in turn.messages:
            if message.role == "system":
                continue
            erased = message.words and any(
                one.role == message.role and message.words in one.words for one in gone
            )
            change = _blank if erased else scrub
            raw = map_text(message.raw, change)
            if raw is not message.raw:
                message.raw, self._words[id(message)], changed = raw, change(message.words), True
        return changed


def scrub_messages(guard: Guard, messages: Iterable[Message]) -> None:
    """For text that is nobody's turn, such as the chat that an app quotes when it asks for a title."""
    if not guard.empty:
        for message in messages:
            if message.role != "system":
                message.raw = map_text(message.raw, guard.scrub)


def _blank(text: str) -> str:
    return FORGOTTEN if text.strip() else text


def _exempt(stored: StoredTurn | None) -> list[str]:
    return list(stored.record.get("exempt", ())) if stored and stored.record else []
