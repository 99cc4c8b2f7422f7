"""Forgets that wait for a person. What they point at is out of sight at once, and nothing is lost yet."""

import time
from collections import defaultdict
from dataclasses import replace
from typing import Any, Literal

from memthru.fingerprints import Fingerprints
from memthru.forget.cutting import FORGET, fields_holding
from memthru.forget.finder import Finder, Values
from memthru.forget.plans import Plan, plan_for
from memthru.notes import FORGOTTEN, Note, Space, new_id
from memthru.store import copies, facts, notes, reviews
from memthru.store.database import Change, Connection
from memthru.store.erasures import Tombstone
from memthru.store.reviews import Review
from memthru.text.details import stems
from memthru.text.sentences import sentences

Reason = Literal["unclear", "likely", "broad", "everything", "tool", "extractor"]

REASONS: dict[str, str] = {
    "unclear": "The request did not say exactly what to forget; this is the best match.",
    "likely": "A message sounded like a request to forget this.",
    "broad": "These are ordinary words, and they match many notes.",
    "everything": "The request was to forget everything.",
    "tool": "A model's tool call asked for this.",
    "extractor": "The extractor read a message as a request to forget.",
}
DAYS_HELD = 7
_GUESSES = ("unclear", "likely", "extractor")


def hold(change: Change, plan: Plan, words: Values, reason: Reason, expires: bool) -> Review:
    """Hide a plan's notes. With `expires`, they are erased in a week unless someone answers.

    The review keeps ids and keyed hashes. The values stay only where they were: in the hidden notes.
    """
    quotes = _quotes_to_cut(change, plan)
    ids = sorted(note.id for note in plan.notes if note.id not in quotes)
    due = time.time() + DAYS_HELD * 86_400 if expires else None
    others, marks = waiting(change.conn, change.space), sorted(stone.mark for stone in words.tombstones)
    for other in others:
        theirs = sorted(Tombstone(*stone).mark for stone in other.detail["tombstones"])
        if (ids, marks) == (sorted(other.note_ids), theirs):
            # The user's own words start the seven days even if a tool asked first.
            return reviews.update(change, other, due_at=other.due_at or due, created_at=time.time())
    was = {note.id: note.hidden for note in plan.notes if note.hidden}
    for other in others:
        was |= {id_: other.detail["was"].get(id_) for id_ in was.keys() & set(other.note_ids)}
    remainders = [one for cut in plan.cuts.values() if reason in _GUESSES and (one := _remainder(*cut))]
    notes.add(change, remainders)
    for id_ in quotes:
        notes.update(change, plan.cuts[id_][0], **plan.cuts[id_][1])
    copies.set_hidden(change, ids, "held")
    change.forgot = True
    detail = {
        "reason": reason,
        "everything": plan.everything,
        "whole": plan.chosen,
        "was": {id_: hidden for id_, hidden in was.items() if hidden not in (None, "held")},
        "tombstones": words.tombstones,
        "marks": plan.marks,
        "remainders": [note.id for note in remainders],
        "quotes": quotes,
    }
    return reviews.add(change, Review(kind=FORGET, note_ids=tuple(ids), detail=detail, due_at=due))


def _remainder(note: Note, changes: dict[str, Any]) -> Note | None:
    """What else a hidden message says, as a note that stands in for it until the review ends."""
    if (
        note.hidden
        or note.source == "replied"
        or note.kind not in ("message", "journal")
        or "text" not in changes
    ):
        return None
    untouched = (one for one in sentences(changes["text"]) if FORGOTTEN not in one)
    if not any(map(stems, untouched)) and len(stems(changes["text"].replace(FORGOTTEN, ""))) < 3:
        return None
    alone: dict[str, Any] = {
        "link": None,
        "fingerprint": None,
        "origin": None,
        "statements": (),
        "role": None,
        "sensitive": None,
    }
    return replace(note, id=new_id("n"), derived_from=(note.id,), **alone | changes)


def _quotes_to_cut(change: Change, plan: Plan) -> dict[str, tuple[str, int, int]]:
    """The facts that only quote the words, and so stay in sight. Each with where its whole quote can be read again."""
    found = {}
    for fact, changes in plan.cuts.values():
        sources = (
            notes.get(change.conn, change.space, fact.derived_from) if changes.keys() == {"quote"} else {}
        )
        for source in sources.values():
            if fact.quote and (start := source.text.find(fact.quote)) >= 0:
                found[fact.id] = source.id, start, start + len(fact.quote)
    return found


def plan_of(
    conn: Connection, space: Space, fingerprints: Fingerprints, review: Review
) -> tuple[Plan, list[Tombstone]]:
    """What approving a held forget does, and the tombstones that it leaves."""
    stones = [Tombstone(*stone) for stone in review.detail["tombstones"]]
    finder, hidden = Finder(stones, fingerprints), notes.get(conn, space, review.note_ids)
    whole = hidden if review.detail["everything"] else review.detail["whole"]
    found = [note for note in hidden.values() if fields_holding(note, finder)]
    plan = plan_for(conn, space, fingerprints, finder, found, [hidden[id_] for id_ in whole if id_ in hidden])
    plan.marks |= review.detail["marks"]
    plan.review = review.id
    return plan, stones


def remove_remainders(change: Change, review: Review) -> None:
    ids = review.detail.get("remainders", [])
    notes.remove(change, [*ids, *(note.id for note in notes.derived_from(change.conn, change.space, ids))])


def release(change: Change, review: Review, state: Literal["approved", "rejected"]) -> Review:
    """End a review. Its notes that are left return to what they were, unless another review holds them too."""
    conn, space = change.conn, change.space.whole()
    remove_remainders(change, review)
    for fact_id, (source_id, start, end) in (
        review.detail.get("quotes", {}).items() if state == "rejected" else ()
    ):
        if len(found := notes.get(conn, space, [fact_id, source_id])) == 2:
            notes.update(change, found[fact_id], quote=found[source_id].text[start:end])
    others = {id_ for other in waiting(conn, space) if other.id != review.id for id_ in other.note_ids}
    left = notes.get(conn, space, set(review.note_ids) - others).values()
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


def waiting(conn: Connection, space: Space) -> list[Review]:
    """The held forgets, newest first."""
    return [review for review in reviews.listed(conn, space) if review.kind == FORGET]
