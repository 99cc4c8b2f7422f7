"""What an edit leaves of a note's old words in other rows, and taking it away."""

from memthru.fingerprints import Fingerprints
from memthru.forget.plans import Plan, carry_out, suggestions_about
from memthru.notes import Note
from memthru.store import notes
from memthru.store.copies import NOTE_WORDS
from memthru.store.database import Change
from memthru.text.folding import squash


def scrub_edit(change: Change, old: Note, new: Note, fingerprints: Fingerprints) -> Plan | None:
    """Call it after the note's own row was updated. Returns what else it took, or None if no word changed.

    No tombstone is made: the old words may be true elsewhere.
    """
    if all(getattr(old, name) == getattr(new, name) for name in NOTE_WORDS if name != "options"):
        return None
    conn, space = change.conn, change.space
    if squash(old.value or "") != squash(new.value or "") or (old.text != new.text and not old.key):
        stored = notes.get(conn, space, [new.id])[new.id]
        notes.update(change, stored, quote=None, cues=() if new.cues == old.cues else new.cues)
    plan = Plan(chosen=[old.id])
    for made in notes.derived_from(conn, space, [old.id]) if old.text != new.text else ():
        if made.kind == "summary" or made.options.get("merged_into") == old.id:
            plan.whole[made.id] = made
        elif made.quote and squash(made.quote) not in squash(new.text):
            if squash(made.value or "") in squash(new.text):
                plan.cuts[made.id] = made, {"quote": None}
            else:
                plan.whole[made.id] = made
    plan.suggestions = suggestions_about(conn, space, {old.id, *plan.whole, *plan.cuts})
    if old.text != new.text:
        # The app still has the old words, and they must not be stored again when it resends them.
        plan.marks = dict.fromkeys(filter(None, (old.link, old.origin)), "cut")
    plan.marks |= {fingerprints.mark("note", id_): "cut" for id_ in plan.whole}
    carry_out(change, plan)
    return plan
