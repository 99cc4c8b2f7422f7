"""The steps of one pass over one space. Each write is short, and checks again what was read before it."""

import time
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from itertools import islice

from memthru.fingerprints import Fingerprints
from memthru.notes import Space, now
from memthru.save.nightly import duplicates
from memthru.save.nightly.contradictions import contradictions
from memthru.save.nightly.names import recurring_names
from memthru.save.nightly.outdated import outdated
from memthru.save.nightly.pins import recurring, to_unpin
from memthru.save.nightly.snapshot import Snapshot, read_snapshot
from memthru.save.nightly.suggestion import BY_TOOL, KINDS, Suggestion, stands
from memthru.store import nightly, notes, reviews
from memthru.store.database import Database, batches
from memthru.store.reviews import Review

MOST_OF_A_KIND = 10
"""More wait for a later night, so that the list stays short enough to be read."""
_GROUPS_A_WRITE = 20


class Pass:
    def __init__(self, db: Database, fingerprints: Fingerprints, space: Space, zone: tzinfo) -> None:
        self._db, self._fingerprints, self._space, self._zone = db, fingerprints, space, zone
        self._wanted: set[str] = set()
        self.merged = 0

    def examine(self, pin_budget: int) -> list[Suggestion]:
        """Merge the duplicates, and return the suggestions that are neither decided nor already waiting."""
        snapshot = self._read()
        if self._merge(snapshot):
            snapshot = self._read()
        with self._db.read() as conn:
            earlier = [review for review in reviews.listed(conn, self._space, None) if review.kind in KINDS]
            waiting = [review for review in earlier if review.state == "open"]
            cited = notes.get(conn, self._space, (id_ for review in waiting for id_ in review.note_ids))
        decided = {review.mark for review in earlier if review.state != "open"}

        def declined(suggestion: Suggestion) -> bool:
            return suggestion.mark(self._fingerprints) in decided

        def first(found: Iterable[Suggestion]) -> list[Suggestion]:
            return list(islice((each for each in found if not declined(each)), MOST_OF_A_KIND))

        suggestions = [
            *first(contradictions(snapshot)),
            *first(to_unpin(snapshot, pin_budget, declined)),
            *first(outdated(snapshot, declined)),
            *first(recurring(snapshot, pin_budget)),
            *first(recurring_names(snapshot)),
            *first(duplicates.near_twins(snapshot)),
        ]
        by_mark = {suggestion.mark(self._fingerprints): suggestion for suggestion in suggestions}
        self._wanted = set(by_mark)
        standing = {review.mark for review in waiting if stands(self._fingerprints, review, cited)}
        return [suggestion for mark, suggestion in by_mark.items() if mark not in standing]

    def still_stands(self, suggestion: Suggestion) -> bool:
        """Asked before its evidence goes to a model: it may have been forgotten since the reading."""
        review = suggestion.review(self._fingerprints)
        with self._db.read() as conn:
            return stands(self._fingerprints, review, notes.get(conn, self._space, review.note_ids))

    def record(self, suggestions: Sequence[Suggestion]) -> list[Review]:
        """List the new suggestions, and drop the waiting ones that no longer apply."""
        new = [suggestion.review(self._fingerprints) for suggestion in suggestions]
        with self._db.write(self._space) as change:
            earlier = [r for r in reviews.listed(change.conn, self._space, None) if r.kind in KINDS]
            waiting = [review for review in earlier if review.state == "open"]
            ids = (note_id for review in (*waiting, *new) for note_id in review.note_ids)
            cited = notes.get(change.conn, self._space, ids)
            taken = {review.mark for review in earlier}
            for review in waiting:
                wanted = review.mark in self._wanted or review.detail["reason"] == BY_TOOL
                if not wanted or not stands(self._fingerprints, review, cited):
                    reviews.remove(change, review.id)
                    taken.discard(review.mark)
            nightly.finish(change, time.time())
            # A forget since the reading has changed the evidence, and so takes the suggestion with it.
            return [
                reviews.add(change, review)
                for review in new
                if review.mark not in taken and stands(self._fingerprints, review, cited)
            ]

    def _read(self) -> Snapshot:
        with self._db.read() as conn:
            return read_snapshot(conn, self._space.for_user(), now(), self._zone)

    def _merge(self, snapshot: Snapshot) -> bool:
        twins, respelled = duplicates.twins(snapshot), duplicates.respelled_keys(snapshot)
        for groups in batches(twins, _GROUPS_A_WRITE):
            with self._db.write(self._space) as change:
                self.merged += sum(duplicates.merge(change, group) for group in groups)
        for first, sayings in respelled:
            with self._db.write(self._space) as change:
                self.merged += duplicates.respell(change, first, sayings)
        return bool(twins or respelled)
