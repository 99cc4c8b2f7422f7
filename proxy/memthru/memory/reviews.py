"""The one list of what waits for a person: held forgets and the nightly pass's suggestions."""

from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from memthru.errors import Conflict, NotFound
from memthru.fingerprints import Fingerprints
from memthru.forget import holding
from memthru.forget.cutting import FORGET
from memthru.forget.forgetter import Forgetter
from memthru.forget.holding import REASONS
from memthru.forget.receipts import Held, Receipt
from memthru.notes import Note, Space, iso
from memthru.save.nightly import decisions, descriptions
from memthru.save.nightly.descriptions import Description
from memthru.save.nightly.suggestion import BY_TOOL, Suggestion, stands
from memthru.store import notes, reviews
from memthru.store.database import Connection, Database
from memthru.store.reviews import Review
from memthru.store.reviews import State as State

_EVIDENCE = 1000
_DECIDED = 50


@dataclass(frozen=True)
class ListedReview:
    review: Review
    title: str
    reason: str
    proposal: str | None
    evidence: list[Note]
    """For a held forget, the first of the notes that it hides."""
    receipt: Receipt | None = None
    """Of a forget that was just approved."""
    left: dict[str, str] = field(default_factory=dict)
    """For a held forget, by id, what approving it would leave of the notes that are only cut."""

    @property
    def is_forget(self) -> bool:
        return self.review.kind == FORGET

    @property
    def can_undo(self) -> bool:
        return self.review.state == "approved" and not self.is_forget

    def public(self) -> dict[str, Any]:
        review = self.review
        times = {"time": review.created_at, "erases_at": review.due_at, "decided_at": review.decided_at}
        return {
            "id": review.id,
            "kind": review.kind,
            "state": review.state,
            "title": self.title,
            "reason": self.reason,
            "proposal": self.proposal,
            "evidence": [note.public() | {"left": self.left.get(note.id)} for note in self.evidence],
            **{name: iso(at) for name, at in times.items()},
            **(self.receipt.public() if self.receipt else {}),
        }


@dataclass(frozen=True)
class Reviews:
    _space: Space
    _db: Database
    _fingerprints: Fingerprints
    _forgetter: Forgetter

    def listed(self, decided: bool = False) -> list[ListedReview]:
        """Newest first: the open ones, or with `decided`, those that were answered last."""
        with self._db.read() as conn:
            found = reviews.listed(conn, self._space, None if decided else "open")
        if decided:
            found = sorted((one for one in found if one.decided_at), key=lambda one: -(one.decided_at or 0))[
                :_DECIDED
            ]
        return [entry for review in found if (entry := self.describe(review))]

    def describe(self, review: Review, receipt: Receipt | None = None) -> ListedReview | None:
        """None for a suggestion whose evidence has gone."""
        if review.kind != FORGET:
            shown = self.suggestion(review)
            return (
                ListedReview(review, shown.title, shown.reason, shown.proposal, shown.evidence)
                if shown
                else None
            )
        with self._db.read() as conn:
            hidden = notes.get(conn, self._space, review.note_ids[:_EVIDENCE]).values()
            cuts = review.state == "open" and not review.detail["everything"]
            left = holding.plan_of(conn, self._space, self._fingerprints, review)[0].left if cuts else {}
        count = review.detail.get("count", len(review.note_ids))
        title = f"Forget {count} note{'s' * (count != 1)}"
        evidence = sorted(hidden, key=lambda note: (note.time, note.seq))
        return ListedReview(review, title, REASONS[review.detail["reason"]], None, evidence, receipt, left)

    def waiting(self) -> int:
        """How many entries the list of open reviews has."""
        with self._db.read() as conn:
            found = reviews.listed(conn, self._space)
        return sum(review.kind == FORGET or self.suggestion(review) is not None for review in found)

    def hidden(self) -> int:
        """How many notes the held forgets hide."""
        with self._db.read() as conn:
            return len({id_ for review in holding.waiting(conn, self._space) for id_ in review.note_ids})

    def held(self, forget: Held) -> dict[str, Any]:
        """A forget that was just held, as the API and `--json` give it. It may span the user's personas."""
        shown = [
            replace(self, _space=space)._entry(review).public() for space, review in forget.reviews.items()
        ]
        return {"review": shown[0], "reviews": shown}

    def approve(self, review_id: str) -> ListedReview:
        receipt = None
        if self._get(review_id).kind == FORGET:
            receipt = self._forgetter.approve(self._space, review_id)
        else:
            with self._db.write(self._space) as change:
                decisions.approve(change, self._fingerprints, self._get(review_id, change.conn))
        return self._entry(self._get(review_id), receipt)

    def reject(self, review_id: str) -> ListedReview:
        if self._get(review_id).kind == FORGET:
            return self._entry(self._forgetter.reject(self._space, review_id))
        with self._db.write(self._space) as change:
            review = decisions.reject(change, self._get(review_id, change.conn))
        return self._entry(review)

    def undo(self, review_id: str) -> ListedReview:
        if self._get(review_id).kind == FORGET:
            raise Conflict("a forget cannot be undone; one that is still held can be rejected")
        with self._db.write(self._space) as change:
            review = decisions.undo(change, self._fingerprints, self._get(review_id, change.conn))
        return self._entry(review)

    def suggest_pin(self, note: Note) -> Review | None:
        """Ask a person to pin a note for an agent. None if it is pinned, or a person has already decided."""
        asked = Suggestion(kind="pin", reason=BY_TOOL, identity=(BY_TOOL, note.text), about=[note])
        new = asked.review(self._fingerprints)
        if note.pinned:
            return None
        with self._db.write(self._space) as change:
            earlier = next(
                (r for r in reviews.listed(change.conn, self._space, None) if r.mark == new.mark), None
            )
            if earlier is None:
                return reviews.add(change, new)
        return earlier if earlier.state == "open" else None

    def suggestion(self, review: Review) -> Description | None:
        """None for an open suggestion whose notes have since been changed, held or erased."""
        with self._db.read() as conn:
            found = notes.get(conn, self._space, [*review.note_ids, review.detail.get("added", "")])
        if review.state == "open" and not stands(self._fingerprints, review, found):
            return None
        return descriptions.describe(review, found)

    def _get(self, review_id: str, within: Connection | None = None) -> Review:
        with nullcontext(within) if within else self._db.read() as conn:
            review = reviews.get(conn, self._space, review_id)
        if review is None:
            raise NotFound(
                f"the space {self._space} has no review {review_id[:80]!r}; list its reviews for their ids"
            )
        return review

    def _entry(self, review: Review, receipt: Receipt | None = None) -> ListedReview:
        entry = self.describe(review, receipt)
        assert entry is not None, "only an open suggestion can have no description"
        return entry
