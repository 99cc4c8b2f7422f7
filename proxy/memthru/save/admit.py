"""The one door through which new notes enter a space."""

from collections.abc import Iterable
from dataclasses import replace

from memthru.notes import Note, storable
from memthru.recall.salience import weigh
from memthru.store import notes
from memthru.store.database import Change


def keep(change: Change, new: Iterable[Note]) -> list[Note]:
    """Store notes, each with an importance and an emotional weight, and queue their embedding."""
    kept = [weigh(replace(note, text=storable(note.text))) for note in new]
    notes.add(change, kept)
    return kept
