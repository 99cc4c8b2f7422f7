"""Withdrawing and restoring the notes that a request's edits and swipes concern."""

from memthru.ask.edits import Revision
from memthru.store import facts, notes, turns
from memthru.store.database import Change


def apply_revision(change: Change, revision: Revision) -> None:
    for turn_id, withdrawn in revision.marks.items():
        turns.update(change, turn_id, withdrawn=withdrawn)
    moved = []
    for note in notes.get(change.conn, change.space, revision.withdrawn | revision.restored).values():
        if note.id in revision.restored:
            if note.hidden == "withdrawn":
                moved.append(notes.update(change, note, hidden=None))
        elif note.hidden is None and not note.pinned:
            moved.append(notes.update(change, note, hidden="withdrawn"))
    if moved:
        facts.settle(change, moved)
