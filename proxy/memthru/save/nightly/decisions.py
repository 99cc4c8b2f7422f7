"""Carrying out a suggestion, and taking it back. A decided suggestion keeps ids and marks, and no words."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from memthru.errors import Conflict
from memthru.fingerprints import Fingerprints
from memthru.notes import Note
from memthru.save.admit import Screen, admit
from memthru.save.nightly.duplicates import MERGED_INTO, folded, joined
from memthru.save.nightly.suggestion import stands
from memthru.store import facts, notes, reviews
from memthru.store.database import Change
from memthru.store.reviews import Review

_WORDS = ("text", "name", "category")
_TIMES = ("time", "valid_from", "valid_until")


@dataclass
class _Edits:
    """Changes notes, and remembers how they were."""

    change: Change
    before: dict[str, dict[str, Any]] = field(default_factory=dict)
    added: Note | None = None
    touched: list[Note] = field(default_factory=list)

    def set(self, note: Note, **fields: Any) -> None:
        old = {name: getattr(note, name) for name, value in fields.items() if getattr(note, name) != value}
        if "options" in old:
            old["options"] = None  # Only MERGED_INTO is ever added, and the rest can hold words.
        self.before[note.id] = {name: _stored(value) for name, value in old.items()}
        self.touched.append(notes.update(self.change, note, **fields))

    def add(self, note: Note) -> Note:
        # A person has approved these words, which come from stored notes.
        [self.added] = admit(self.change, [note], Screen(None, keeps_secrets=True))
        return self.added


def approve(change: Change, fingerprints: Fingerprints, review: Review) -> Review:
    _expect(review, "open")
    found = notes.get(change.conn, change.space, review.note_ids)
    if not stands(fingerprints, review, found):
        raise Conflict("the notes behind this suggestion have changed; run the nightly pass again")
    about = [found[note_id] for note_id in review.detail["about"]]
    evidence = [found[note_id] for note_id in review.note_ids if note_id not in review.detail["about"]]
    edits = _Edits(change)
    _STEPS[review.kind](edits, review.detail, about, evidence)
    facts.settle(change, edits.touched)
    change.rewrote = True  # What a person decides shows in the very next prompt.
    detail = _wordless(review) | {"before": edits.before}
    if edits.added:
        detail |= {"added": edits.added.id, "added_mark": _mark(fingerprints, edits.added)}
    return reviews.update(change, review, state="approved", detail=detail)


def reject(change: Change, review: Review) -> Review:
    _expect(review, "open")
    return reviews.update(change, review, state="rejected", detail=_wordless(review))


def undo(change: Change, fingerprints: Fingerprints, review: Review) -> Review:
    _expect(review, "approved")
    before, added_id = review.detail.get("before", {}), review.detail.get("added")
    found = notes.get(change.conn, change.space, [*before, added_id or ""])
    added = found.get(added_id or "")
    if added and (added.hidden or _mark(fingerprints, added) != review.detail["added_mark"]):
        raise Conflict(f"the note that this made has changed since; edit or delete {added.id} instead")
    if any(note.hidden == "held" for note in found.values()):
        raise Conflict("one of these notes is held by a forget; decide that first")
    restored = [
        notes.update(change, found[note_id], **{n: _loaded(found[note_id], n, v) for n, v in fields.items()})
        for note_id, fields in before.items()
        if note_id in found
    ]
    if added:
        notes.remove(change, [added.id])
    facts.settle(change, restored)
    change.rewrote = True
    return reviews.update(change, review, state="undone")


def _pin(edits: _Edits, detail: dict[str, Any], about: list[Note], evidence: list[Note]) -> None:
    if about:
        edits.set(about[0], pinned=True)
    else:
        edits.add(
            replace(_drawn_from(evidence, detail["text"]), source="said", time=evidence[0].time, pinned=True)
        )


def _unpin(edits: _Edits, detail: dict[str, Any], about: list[Note], evidence: list[Note]) -> None:
    edits.set(about[0], pinned=False)
    for heir in about[1:]:
        edits.set(heir, pinned=True)


def _fragment(edits: _Edits, detail: dict[str, Any], about: list[Note], evidence: list[Note]) -> None:
    made = _drawn_from(evidence, detail["text"])
    edits.add(replace(made, kind="fragment", keywords=(detail["name"],), category=detail.get("category")))


def _update(edits: _Edits, detail: dict[str, Any], about: list[Note], evidence: list[Note]) -> None:
    [old] = about
    rules = {name: getattr(old, name) for name in ("kind", "keywords", "category", "options", "pinned")}
    # Not derived from the news: deleting one message must not take a person's own definition with it.
    new = edits.add(replace(_drawn_from(evidence, detail["text"]), derived_from=old.derived_from, **rules))
    edits.set(old, **folded(old, new))


def _contradiction(edits: _Edits, detail: dict[str, Any], about: list[Note], evidence: list[Note]) -> None:
    older, newer = about
    if detail["reason"] == "unconfirmed":
        edits.set(newer, confirmed=True)
    elif older.kind == "fact":
        edits.set(older, valid_until=newer.time, pinned=False)
    elif older.kind == "message":
        edits.set(older, pinned=False)
    else:
        edits.set(older, hidden="retracted")


def _merge(edits: _Edits, detail: dict[str, Any], about: list[Note], evidence: list[Note]) -> None:
    twin, kept = about
    fields: dict[str, Any] = joined(kept, about)
    fields = {name: value for name, value in fields.items() if name not in ("keywords", "category")}
    if "text" in detail:
        worded = replace(_drawn_from(about, detail["text"]), kind=kept.kind, subject=kept.subject)
        new = edits.add(replace(replace(worded, **fields), confirmed=True))
        edits.set(kept, **folded(kept, new))
        edits.set(twin, **folded(twin, new))
    else:
        edits.set(kept, **fields)
        edits.set(twin, **folded(twin, kept))


_STEPS: dict[str, Callable[[_Edits, dict[str, Any], list[Note], list[Note]], None]] = {
    "pin": _pin,
    "unpin": _unpin,
    "fragment": _fragment,
    "update": _update,
    "contradiction": _contradiction,
    "merge": _merge,
}


def _drawn_from(evidence: list[Note], text: str) -> Note:
    """Inferred, because the pass or a model put it together; confirmed, because a person approved it."""
    time, sources = max(note.time for note in evidence), tuple(note.id for note in evidence)
    return Note(kind="journal", text=text, time=time, source="inferred", confirmed=True, derived_from=sources)


def _expect(review: Review, state: str) -> None:
    if review.state != state:
        wanted = "undone: only an approved one can be" if state == "approved" else "decided again"
        raise Conflict(f"this suggestion is {review.state}, so it cannot be {wanted}")


def _wordless(review: Review) -> dict[str, Any]:
    return {name: value for name, value in review.detail.items() if name not in _WORDS}


def _mark(fingerprints: Fingerprints, note: Note) -> str:
    return fingerprints.mark("added", note.text, *note.keywords)


def _stored(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else value


def _loaded(note: Note, name: str, value: Any) -> object:
    if name == "options":
        return {key: option for key, option in note.options.items() if key != MERGED_INTO}
    if name in _TIMES and value:
        return datetime.fromisoformat(value)
    return tuple(value) if isinstance(value, list) else value
