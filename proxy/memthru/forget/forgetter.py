"""The one forget behind every door.

A deletion is one transaction, so a crash leaves all of it or none. What must follow it is owed in that same
transaction, and whichever process comes next finishes it.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from memthru.cache import Caches
from memthru.errors import BadRequest, Conflict, NotFound
from memthru.fingerprints import Fingerprints
from memthru.forget import audit, holding
from memthru.forget.cleanup import Cleanup
from memthru.forget.cutting import FORGET, fields_holding
from memthru.forget.edits import scrub_edit
from memthru.forget.finder import Finder, Values
from memthru.forget.guard import Guards
from memthru.forget.plans import Plan, carry_out, fact_marks, plan_for, plan_for_everything, plan_for_expiry
from memthru.forget.receipts import Held, Outcome, Receipt, out_of_reach
from memthru.forget.requests import ForgetRequest
from memthru.forget.targets import Resolver, Target
from memthru.notes import Note, Space, now
from memthru.policy import Policy
from memthru.recall.recaller import Query, Recaller
from memthru.settings import Settings
from memthru.store import copies, erasures, notes, reviews, spaces
from memthru.store.database import Change, Connection, Database
from memthru.store.erasures import Tombstone
from memthru.store.reviews import Review
from memthru.text.folding import squash
from memthru.text.spellings import Proper
from memthru.text.values import is_year, typed_values

MOST_NOTES = 20
"""Ordinary words that are in more notes than this are held."""
# A search fills its budget with loose fits. A guess takes only those that score this near to the best.
_AS_GOOD = 1.0


@dataclass(frozen=True)
class _Look:
    """A space as it was searched before its transaction, so that writers do not wait for the search."""

    space: Space
    version: int
    holding: list[Note]


class Forgetter:
    def __init__(
        self,
        db: Database,
        settings: Settings,
        fingerprints: Fingerprints,
        recall: Recaller,
        guards: Guards,
        caches: Caches,
    ) -> None:
        self._db, self._settings, self._fingerprints = db, settings, fingerprints
        self._recall, self._guards = recall, guards
        self._cleanup = Cleanup(db, caches, guards, recall)

    def on_erase(self, listener: Callable[[Space], object]) -> None:
        """Call it whenever notes were erased, edited, held or restored. If it raises, it is called again later."""
        self._cleanup.listeners.append(listener)

    def find(self, space: Space, request: ForgetRequest, policy: Policy) -> Target:
        with self._db.read() as conn:
            search = partial(self._search, spaces.state(conn, space), policy)
            return Resolver(conn, space, search, self._settings.zone).resolve(request)

    def heed(self, space: Space, request: ForgetRequest, policy: Policy) -> Outcome:
        """Do what a user's own words in a chat ask for."""
        return Outcome(self.forget([space], self.find(space, request, policy), own_words=True))

    def forget(
        self,
        within: Sequence[Space],
        target: Target,
        *,
        dry_run: bool = False,
        confirm: bool = False,
        own_words: bool = False,
        by_tool: bool = False,
    ) -> Receipt | Held:
        """Erase the target from these spaces of one user, or hold it. It returns when the bytes are gone."""
        values = Values(target.values, self._fingerprints)
        looks = [self._look(space, values) for space in within]
        reason = "tool" if by_tool else None if confirm else _doubt(target, values, looks)
        if dry_run:
            return self._preview(looks, target, values, would_hold=reason is not None)
        if reason:
            held = self._hold(looks, target, values, reason, own_words)
            if held.reviews:
                return held
            # Nothing is stored, so a guess has nothing to show for review and leaves no tombstone either.
            target, values = Target(), Values((), self._fingerprints)
        erased: Counter[str] = Counter()
        gone: dict[Space, list[Note]] = {}
        for look in looks if target else ():
            with self._db.write(look.space) as change:
                plan = self._plan(change.conn, look, target, values)
                erased += self._erase(change, plan, values.tombstones)
                if not target.values:
                    deleted = (note for note in plan.whole.values() if note.key and not own_words)
                    marks = (mark for fact in deleted for mark in fact_marks(fact, self._fingerprints))
                    erasures.add_marks(change, dict.fromkeys(marks, "whole"))
            gone[look.space] = list(plan.whole.values())
            self._cleanup.refresh(look.space)
        return self._receipt(looks, erased, values, gone, target.everything)

    def approve(self, space: Space, review_id: str) -> Receipt:
        """Erase what a held forget hid. Its values are read back from the notes that still hold them."""
        with self._db.write(space) as change:
            review = _open_forget(change.conn, space, review_id)
            stones = [Tombstone(*stone) for stone in review.detail["tombstones"]]
            finder, everything = Finder(stones, self._fingerprints), review.detail["everything"]
            hidden = notes.get(change.conn, space, review.note_ids)
            chosen = (
                hidden.values()
                if everything
                else [hidden[id_] for id_ in review.detail["whole"] if id_ in hidden]
            )
            found = [note for note in hidden.values() if fields_holding(note, finder)]
            spelt = {note.text[hit.start : hit.end] for note in found for hit in finder.hits(note.text)}
            plan = plan_for(change.conn, space, self._fingerprints, finder, found, chosen)
            plan.marks |= review.detail["marks"]
            erased = self._erase(change, plan, stones)
            holding.release(change, review, "approved")
        as_found = (value if finder.hits(value.lower()) else Proper(value) for value in sorted(spelt)[:50])
        values = Values(as_found, self._fingerprints)
        return self._receipt(
            [_Look(space, 0, found)], erased, values, {space: list(plan.whole.values())}, False
        )

    def reject(self, space: Space, review_id: str) -> Review:
        with self._db.write(space) as change:
            review = holding.release(change, _open_forget(change.conn, space, review_id), "rejected")
        self._cleanup.tell(space)
        return review

    def edited(self, change: Change, old: Note, new: Note) -> None:
        """Inside an edit's transaction. `finish`, or else the chores, then reclaim the old bytes."""
        scrub_edit(change, old, new, self._fingerprints)

    def finish(self) -> tuple[str, ...]:
        """Do the cleaning that is owed, outside any transaction, and return what could not be reached yet."""
        return self._cleanup.run()

    def chores(self) -> None:
        """Erase the held forgets whose time has come, and finish what a crash or an edit left."""
        with self._db.read() as conn:
            due = [(spaces.by_id(conn, space_id), review) for space_id, review in reviews.overdue(conn)]
        for state, review in due:
            if state and review.kind == FORGET:
                try:
                    self.approve(state.space, review.id)
                except BadRequest:
                    continue  # A person or another replica decided it first.
        self._cleanup.resume()

    def expire(self, policy_of: Callable[[Space], Policy]) -> None:
        """Erase the notes that are older than their space's policy keeps them."""
        with self._db.read() as conn:
            everyone = spaces.listed(conn)
        days: dict[str | None, int] = {}
        for state in everyone:
            if (name := state.chosen.get("policy")) not in days:
                days[name] = policy_of(state.space).save.retention_days
            while days[name] and self._expire_some(state.space, time.time() - days[name] * 86_400):
                pass
        self._cleanup.run()

    def _expire_some(self, space: Space, before: float) -> bool:
        with self._db.read() as conn:
            if not copies.older_than(conn, space, before, 1):
                return False
        with self._db.write(space) as change:
            self._erase(change, plan_for_expiry(change.conn, space, self._fingerprints, before), [])
        return True

    def _search(self, state: spaces.SpaceState, policy: Policy, words: str) -> list[Note]:
        query = Query(
            words=words, earlier=(), time=now(), zone=self._settings.zone, budget=500, held=(), held_spans={}
        )
        recalled = self._recall.recall(state, query, policy)
        said = [pick for pick in recalled.picks if recalled.notes[pick.id].source != "replied"]
        return [recalled.notes[pick.id] for pick in said if pick.score >= said[0].score - _AS_GOOD]

    def _look(self, space: Space, values: Values) -> _Look:
        with self._db.read() as conn:
            return _Look(space, spaces.state(conn, space).version, audit.notes_holding(conn, space, values))

    def _plan(self, conn: Connection, look: _Look, target: Target, values: Values) -> Plan:
        if target.everything:
            return plan_for_everything(conn, look.space, self._fingerprints)
        newer = audit.notes_holding(conn, look.space, values, look.version)
        current = notes.get(conn, look.space, (note.id for note in (*look.holding, *newer))).values()
        found = [note for note in current if fields_holding(note, values)]
        chosen = notes.get(conn, look.space, target.ids).values()
        return plan_for(conn, look.space, self._fingerprints, values, found, chosen)

    def _erase(self, change: Change, plan: Plan, stones: Sequence[Tombstone]) -> Counter[str]:
        counts = plan.counts(change.conn, change.space)
        if plan.everything:
            stones = erasures.held(change.conn, change.space)[0]
        carry_out(change, plan)
        erasures.add_tombstones(change, stones)
        if counts.total():
            erasures.owe_cleanup(change)
        change.forgot = True
        return counts

    def _hold(
        self, looks: Sequence[_Look], target: Target, values: Values, reason: holding.Reason, own_words: bool
    ) -> Held:
        held = Held({})
        for look in looks:
            with self._db.write(look.space) as change:
                if (plan := self._plan(change.conn, look, target, values)).notes:
                    held.reviews[look.space] = holding.hold(change, plan, values, target, reason, own_words)
            self._cleanup.tell(look.space)
        return held

    def _preview(self, looks: Sequence[_Look], target: Target, values: Values, would_hold: bool) -> Receipt:
        receipt = Receipt(dry_run=True)
        with self._db.read() as conn:
            for look in looks:
                plan = self._plan(conn, look, target, values)
                receipt.erased += plan.counts(conn, look.space)
                shown = notes.get(conn, look.space, [note.id for note in plan.notes[:1000]]).values()
                receipt.notes += sorted(shown, key=lambda note: (note.time, note.seq))
            covered = [look.space for look in looks]
            receipt.out_of_reach = out_of_reach(conn, self._settings, covered, target.everything)
        return replace(receipt, remaining=receipt.note_count, would_hold=would_hold and bool(receipt.notes))

    def _receipt(
        self,
        looks: Sequence[_Look],
        erased: Counter[str],
        values: Values,
        gone: dict[Space, list[Note]],
        everything: bool,
    ) -> Receipt:
        """Finish the cleaning, then search for what should be gone."""
        missed = self._cleanup.run()
        remaining, covered = 0, [look.space for look in looks]
        with self._db.read() as conn:
            for space, removed in gone.items():
                remaining += sum(place.copies for place in audit.in_words(conn, space, values))
                remaining += len(notes.get(conn, space, (note.id for note in removed)))
            beyond = out_of_reach(conn, self._settings, covered, everything)
        texts = audit.surface_forms(values, (note for look in looks for note in look.holding[:100]))
        texts += [note.text for removed in gone.values() for note in removed[:4] if not values.values]
        stale = [place for place in audit.in_files(self._db, self._settings.data, texts) if not place.live]
        return Receipt(erased, remaining + sum(place.copies for place in stale), [*beyond, *missed])


def _doubt(target: Target, values: Values, looks: Sequence[_Look]) -> holding.Reason | None:
    if not target.clear:
        return "everything" if target.everything else "unclear"
    found = [note for look in looks for note in look.holding]
    # Symbols are no part of a match, so "C++" would take the C out of "vitamin C".
    if any(len(squash(value)) < 2 for value in values.values) and found:
        return "unclear"
    ordinary = [value for value in values.values if is_year(value) or not typed_values(value)]
    if len(found) > MOST_NOTES and ordinary:
        words = values.only(ordinary)
        if sum(bool(fields_holding(note, words)) for note in found) > MOST_NOTES:
            return "broad"
    return None


def _open_forget(conn: Connection, space: Space, review_id: str) -> Review:
    review = reviews.get(conn, space, review_id)
    if review is None or review.kind != FORGET:
        raise NotFound(
            f"the space {space} has no held forget {review_id[:80]!r}; list its reviews for their ids"
        )
    if review.state != "open":
        raise Conflict(f"this forget was already {review.state}")
    return review
