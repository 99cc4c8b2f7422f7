"""Tells an open chat what a person has corrected since its last turn. Its history still says the old thing."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memthru.ask.match import Match
from memthru.notes import Note
from memthru.recall.block import escaped
from memthru.store.corrections import is_corrected
from memthru.store.profile import edited_since

_MOST, _LONGEST = 5, 400


class Corrections(NamedTuple):
    """Ids and numbers only, so that a turn can record them."""

    edited: Sequence[str] = ()
    replies: int = 0
    """How many of the chat's replies repeat something that was edited, deleted or marked wrong."""


def corrections_for(by_hand: Sequence[Note], seen: int, match: Match, first: int) -> Corrections:
    """`by_hand` is what people have changed since the version `seen`. The prompt begins at the turn `first`."""
    here = set(match.notes_of(first))
    if not by_hand or not here:
        return Corrections()
    echoes = sum(note.id in here and note.source == "replied" and is_corrected(note) for note in by_hand)
    edited = [
        note.id
        for note in by_hand
        if edited_since(note, seen) and (echoes or not here.isdisjoint((note.id, *note.derived_from)))
    ]
    return Corrections(edited[:_MOST], echoes)


def render(corrections: Corrections, notes: Mapping[str, Note]) -> str:
    texts = (" ".join(notes[id_].text[:_LONGEST].split()) for id_ in corrections.edited if id_ in notes)
    if lines := [f"- {escaped(text)}" for text in texts]:
        told = "The user has corrected these notes. They override anything said earlier in this chat."
    elif corrections.replies:
        told = (
            "The user has withdrawn a note that you repeated earlier in this chat. Ask before you rely on it."
        )
    else:
        return ""
    return "\n".join(["<memory>", told, *lines, "</memory>"])
