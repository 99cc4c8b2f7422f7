"""Forgets that wait for a person. What they point at is out of sight at once, and nothing is lost yet."""

import time
from collections import defaultdict
from typing import Literal

from memthru.fingerprints import Fingerprints
from memthru.forget.audit import notes_holding
from memthru.forget.cutting import FORGET
from memthru.forget.finder import Values
from memthru.forget.plans import Plan, plan_for, plan_for_everything
from memthru.forget.requests import request_for
from memthru.forget.targets import Resolver, Target
from memthru.notes import Note
from memthru.store import copies, facts, notes, reviews
from memthru.store.database import Change
from memthru.store.erasures import Tombstone
from memthru.store.reviews import Review

Reason = Literal["unclear", "broad", "everything", "tool", "extractor"]

REASONS: dict[str, str] = {
    "unclear": "The request did not say exactly what to forget; this is the best match.",
    "broad": "These are ordinary words, and they match many notes.",
    "everything": "The request was to forget everything.",
    "tool": "A model's tool call asked for this.",
    "extractor": "The extractor read a message as a request to forget.",
}
DAYS_HELD = 7


def hold(
    change: Change, plan: Plan, values: Values, target: Target, reason: Reason, own_words: bool
) -> Review:
    """The review keeps ids and keyed hashes. The values stay only where they were: in the hidden notes."""
    ids = sorted(note.id for note in plan.notes)
    due = time.time() + DAYS_HELD * 86_400 if own_words else None
    waiting, asked = _waiting(change), (ids, sorted(stone.mark for stone in values.tombstones))
    for other in waiting:
        if asked == (
            sorted(other.note_ids),
            sorted(Tombstone(*stone).mark for stone in other.detail["tombstones"]),
        ):
            # The user's own words start the seven days even if a tool asked first.
            return reviews.update(change, other, due_at=other.due_at or due)
    was = {note.id: note.hidden for note in plan.notes if note.hidden}
    for other in waiting:
        was |= {id_: other.detail["was"].get(id_) for id_ in was.keys() & set(other.note_ids)}
    copies.set_hidden(change, ids, "held")
    change.forgot = True
    detail = {
        "reason": reason,
        "everything": target.everything,
        "whole": [id_ for id_ in target.ids if id_ in plan.whole],
        "was": {id_: hidden for id_, hidden in was.items() if hidden not in (None, "held")},
        "tombstones": values.tombstones,
        "marks": plan.marks,
    }
    return reviews.add(change, Review(kind=FORGET, note_ids=tuple(ids), detail=detail, due_at=due))


def release(change: Change, review: Review, state: Literal["approved", "rejected"]) -> Review:
    """End a review. Its notes that are left return to what they were, unless another review holds them too."""
    others = {id_ for other in _waiting(change) if other.id != review.id for id_ in other.note_ids}
    left = notes.get(change.conn, change.space, set(review.note_ids) - others).values()
    returning: dict[str | None, list[str]] = defaultdict(list)
    for note in left:
        if note.hidden == "held":
            returning[review.detail["was"].get(note.id)].append(note.id)
    for hidden, ids in returning.items():
        copies.set_hidden(change, ids, hidden)
    facts.settle(change, left)
    change.forgot = True
    summary = {"reason": review.detail["reason"], "count": len(review.note_ids)}
    return reviews.update(change, review, state=state, note_ids=(), detail=summary)


def _waiting(change: Change) -> list[Review]:
    return [review for review in reviews.listed(change.conn, change.space) if review.kind == FORGET]


def hold_caught(change: Change, fingerprints: Fingerprints, message: Note, about: str) -> Review | None:
    """Hold what the extractor took `message` to ask to forget. None if nothing stored fits."""
    conn, space = change.conn, change.space
    target = Resolver(conn, space).resolve(request_for(about))
    values = Values(target.values, fingerprints)
    if target.everything:
        plan = plan_for_everything(conn, space, fingerprints)
    else:
        chosen = notes.get(conn, space, set(target.ids) - {message.id}).values()
        plan = plan_for(conn, space, fingerprints, values, notes_holding(conn, space, values), chosen)
    if all(note.hidden == "held" for note in plan.notes):
        return None
    return hold(change, plan, values, target, "extractor", own_words=True)
