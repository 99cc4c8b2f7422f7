"""Importing what was forgotten earlier, and ending the tombstones and marks that stood in its way."""

from dataclasses import dataclass, field

from memthru.forget.guard import Guard
from memthru.notes import FORGOTTEN, Note
from memthru.store import erasures, notes
from memthru.store.database import Change


@dataclass
class Restore:
    """Collects what to lift while an import runs. Nothing is lifted unless the import finishes."""

    guard: Guard
    _tombstones: set[str] = field(default_factory=set)
    _marks: set[str] = field(default_factory=set)
    _uncut: dict[str, str] = field(default_factory=dict)
    """By id, the whole text of each stored note that a forget had cut."""

    def add(self, note: Note, stored_as: str | None) -> bool:
        """Take note of an incoming note. True if it mends the one that is here under `stored_as`."""
        guard = self.guard
        own = (guard.fingerprints.mark("note", id_) for id_ in (note.id, stored_as or note.id))
        marks = {mark for mark in (note.link, note.origin, *own) if mark and guard.erased(mark)}
        self._marks |= marks
        self._tombstones.update(guard.found(note.text, "source" if marks else "prose"))
        if mends := bool(stored_as and guard.erased_note(stored_as) and FORGOTTEN not in note.text):
            self._uncut[stored_as or ""] = note.text
        return mends

    def finish(self, change: Change) -> None:
        for id_, stored in notes.get(change.conn, change.space, self._uncut).items():
            if FORGOTTEN in stored.text:
                notes.update(change, stored, text=self._uncut[id_])
        erasures.lift(change, None, self._tombstones, self._marks)
