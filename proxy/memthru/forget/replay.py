"""Applying a ledger's forgets and lifts again, to a space that was restored from before them."""

from collections.abc import Sequence

from memthru.fingerprints import Fingerprints
from memthru.forget import holding
from memthru.forget.cutting import fields_holding
from memthru.forget.finder import Finder
from memthru.forget.plans import carry_out, plan_for
from memthru.notes import Note, Space
from memthru.store import copies, erasures, ledger, notes, reviews, spaces
from memthru.store.database import Change, Connection, Database
from memthru.store.erasures import Tombstone
from memthru.store.ledger import Entry


def replay(db: Database, fingerprints: Fingerprints, space_id: str, entries: Sequence[Entry]) -> int:
    """Apply one space's entries in order, and count the notes that were removed or cut."""
    with db.read() as conn:
        state = spaces.by_id(conn, space_id)
    if state is None or state.space.id != space_id:
        # The backup has none of this space's notes, but its user's app may still resend what was forgotten.
        with db.transaction() as conn:
            spaces.touch_nameless(conn, space_id)
            for entry in entries:
                _record(conn, space_id, entry)
        return 0
    touched, count = _touched(db, fingerprints, state.space, entries), 0
    for entry in entries:
        with db.write(state.space) as change:
            if entry["kind"] == "forget":
                count += _erase(change, fingerprints, entry, touched)
            _record(change.conn, space_id, entry)
            change.forgot = True
    return count


def _stones(entry: Entry) -> list[Tombstone]:
    return [Tombstone(*stone) for stone in entry["tombstones"]] if entry["kind"] == "forget" else []


def _touched(db: Database, fingerprints: Fingerprints, space: Space, entries: Sequence[Entry]) -> list[str]:
    """The notes that any of the forgets marked, or that hold one of their values. One pass serves them all."""
    marks = {mark for entry in entries if entry["kind"] == "forget" for mark in entry["marks"]}
    finder = _everywhere([stone for entry in entries for stone in _stones(entry)], fingerprints)
    with db.read() as conn:
        every = (note for batch in notes.changed_since(conn, space, 0) for note in batch)
        return [n.id for n in every if fingerprints.mark("note", n.id) in marks or fields_holding(n, finder)]


def _everywhere(stones: Sequence[Tombstone], fingerprints: Fingerprints) -> Finder:
    return Finder((stone for stone in stones if stone.reach != "sources"), fingerprints)


def _erase(change: Change, fingerprints: Fingerprints, entry: Entry, touched: Sequence[str]) -> int:
    conn, space = change.conn, change.space
    review = reviews.get(conn, space, entry.get("review") or "")
    if held := review if review and review.state == "open" else None:
        holding.remove_remainders(change, held)
    # A tombstone that the backup has was obeyed there, and a note that still holds its value said it anew.
    known = {stone.id for stone in erasures.tombstones_of(conn, space)}
    stones = [stone for stone in _stones(entry) if stone.id not in known]
    finder, everywhere = Finder(stones, fingerprints), _everywhere(stones, fingerprints)
    found = notes.get(conn, space, touched).values()

    def extent(note: Note) -> object:
        return entry["marks"].get(fingerprints.mark("note", note.id))

    cut = [note for note in found if fields_holding(note, finder if extent(note) else everywhere)]
    whole = [note for note in found if extent(note) in ("whole", "opening")]
    plan = plan_for(conn, space, fingerprints, finder, cut, whole)
    carry_out(change, plan, entry["forget"])
    if held:
        holding.release(change, held, "approved")
    if entry.get("everything"):
        copies.remove_history(change)
    erasures.owe_cleanup(change)
    return len(plan.notes)


def _record(conn: Connection, space_id: str, entry: Entry) -> None:
    (erasures.leave if entry["kind"] == "forget" else erasures.take_away)(conn, space_id, entry)
    ledger.add(conn, entry)
