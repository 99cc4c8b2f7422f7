"""Marks on the sentences that repeat what a person has corrected. A marked sentence is kept, and never recalled."""

from collections.abc import Sequence

from memthru.notes import Note
from memthru.store import notes
from memthru.store.database import Change
from memthru.text.sentences import Span

CORRECTED = "corrected"
"""The option that holds the marks: for each cause, the length of the text then and the places in it."""


def corrected_spans(note: Note) -> list[Span]:
    """If the text has changed since it was marked, the places say nothing any more, and all of it counts."""
    marks = note.options.get(CORRECTED)
    if not isinstance(marks, dict) or not marks:
        return []
    try:
        if all(length == len(note.text) for length, _ in marks.values()):
            return [(int(start), int(end)) for _, spans in marks.values() for start, end in spans]
    except (TypeError, ValueError):  # an imported file may hold anything here
        pass
    return [(0, len(note.text))]


def is_corrected(note: Note, spans: Sequence[Span] = ()) -> bool:
    """Whether any of these places is marked. No places stand for the whole note."""
    marked = corrected_spans(note)
    return (
        any(start < last and first < end for start, end in marked for first, last in spans)
        if spans
        else bool(marked)
    )


def mark(change: Change, note: Note, cause: str, spans: Sequence[Span]) -> None:
    """No spans take the mark of this cause off."""
    stored = note.options.get(CORRECTED)
    marks = {
        other: one for other, one in (stored if isinstance(stored, dict) else {}).items() if other != cause
    }
    marks |= {cause: [len(note.text), [list(span) for span in spans]]} if spans else {}
    options = {name: value for name, value in note.options.items() if name != CORRECTED}
    notes.update(change, note, options=options | ({CORRECTED: marks} if marks else {}))
    change.rewrote = True
