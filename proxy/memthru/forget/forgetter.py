"""Erases or holds notes, for chats, the API, MCP, the panel and the commands alike.

A deletion is one transaction, so a crash leaves all of it or none. What must follow it is owed in that same
transaction, and whichever process comes next finishes it.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from subprocess import CalledProcessError

from memthru import threads
from memthru.errors import BadRequest, Conflict, NotFound, StoreError
from memthru.fingerprints import Fingerprints
from memthru.forget import audit, holding
from memthru.forget.cleanup import Cleanup
from memthru.forget.cutting import FORGET, fields_holding
from memthru.forget.edits import scrub_edit
from memthru.forget.finder import Finder, Values
from memthru.forget.guard import Guards
from memthru.forget.plans import Plan, carry_out, fact_marks, plan_for_expiry, plan_for_target, words_of
from memthru.forget.receipts import Held, PreviewToken, Receipt, internal_notes, out_of_reach
from memthru.forget.remnants import pieces_of
from memthru.forget.targets import Target
from memthru.notes import Note, Space, new_id
from memthru.policy import Policy
from memthru.settings import Settings
from memthru.store import copies, erasures, notes, reviews, spaces
from memthru.store.database import Change, Connection, Database
from memthru.store.erasures import Tombstone
from memthru.store.reviews import Review
from memthru.text.folding import squash
from memthru.text.forgetting import ForgetRequest
from memthru.text.spellings import Proper
from memthru.text.values import is_year, typed_values

MOST_NOTES = 20
"""Ordinary words that are in more notes than this are held."""


@dataclass(frozen=True)
class _Look:
    """A space as it was searched before its transaction, so that writers do not wait for the search."""

    space: Space
    version: int
    holding: list[Note]
    up_to: int | None = None
    """When a preview is confirmed, the `seq` of the last note that it could show."""


class Forgetter:
    def __init__(
        self,
        db: Database,
        settings: Settings,
        fingerprints: Fingerprints,
        guards: Guards,
        cleanup: Cleanup,
    ) -> None:
        self._db, self._settings, self._fingerprints = db, settings, fingerprints
        self._guards, self._cleanup = guards, cleanup

    def cover_earlier(self, space: Space) -> None:
        """Refuse the words that were said before now and are not stored yet, which no search could find."""
        asked_at = time.time()
        with self._db.write(space) as change:
            spaces.cover_earlier(change, asked_at)

    def forget(
        self,
        within: Sequence[Space],
        target: Target,
        *,
        dry_run: bool = False,
        confirm: bool = False,
        by_tool: bool = False,
        request: ForgetRequest | None = None,
        shown: PreviewToken | None = None,
    ) -> Receipt | Held:
        """Erase the target from these spaces of one user, or hold it. It returns when the bytes are gone.

        `request` is given if the user's own words in a chat asked for it, and `shown` to confirm a preview.
        """
        for space in within if target.everything and not (dry_run or shown) else ():
            self.cover_earlier(space)
        with threads.FORGETTING:
            values, words = Values(target.values, self._fingerprints), words_of(target, self._fingerprints)
            looks = [self._look(space, values, shown) for space in within]
        reason = "tool" if by_tool else None if confirm else _doubt(target, values, looks, request)
        if dry_run:
            return self._preview(looks, target, values, words, would_hold=reason is not None)
        if shown and self._preview(looks, target, values, words).preview != shown.token:
            raise Conflict(
                "the notes have changed since the preview, so nothing was erased; preview it again"
            )
        if reason:
            expires = bool(request and request.sure and not target.guessed)
            if (held := self._hold(looks, target, values, words, reason, expires)).reviews:
                return held
            # Nothing is stored, so a guess has nothing to show for review and leaves no tombstone either.
            target, values = Target(), Values((), self._fingerprints)
        receipt, forget_id = Receipt(), new_id("f")
        gone: dict[Space, list[Note]] = {}
        for look in looks if target else ():
            with self._db.write(look.space) as change:
                plan = self._plan(change.conn, look, target, values, words)
                if request and not request.command and not plan.notes:
                    continue
                if not target.values and request is None:
                    deleted = (note for note in plan.whole.values() if note.key)
                    plan.marks |= {
                        mark: "whole" for fact in deleted for mark in fact_marks(fact, self._fingerprints)
                    }
                receipt.erased += self._erase(change, plan, words.tombstones, forget_id, target.values)
            receipt.id, gone[look.space] = forget_id, list(plan.whole.values())
            with suppress(StoreError):  # The forget has committed, and the cleanup does this again.
                self._cleanup.refresh(look.space)
        return self._searched(receipt, looks, values, gone, target.everything)

    def approve(self, space: Space, review_id: str) -> Receipt:
        """Erase what a held forget hid. Its values are read back from the notes that still hold them."""
        with self._db.write(space) as change:
            review = _open_forget(change.conn, space, review_id)
            holding.remove_remainders(change, review)
            plan, stones = holding.plan_of(change.conn, space, self._fingerprints, review)
            forget_id = new_id("f")
            receipt = Receipt(self._erase(change, plan, stones, forget_id), id=forget_id)
            holding.release(change, review, "approved")
        finder = Finder((stone for stone in stones if stone.reach != "sources"), self._fingerprints)
        spelt = {note.text[hit.start : hit.end] for note in plan.notes for hit in finder.hits(note.text)}
        as_found = (value if finder.hits(value.lower()) else Proper(value) for value in sorted(spelt)[:50])
        values, gone = Values(as_found, self._fingerprints), {space: list(plan.whole.values())}
        return self._searched(receipt, [_Look(space, 0, plan.notes)], values, gone, False)

    def lift(self, space: Space, forget_id: str) -> None:
        """End a forget's tombstones and marks. Nothing comes back, but it can be said or imported again."""
        with self._db.write(space) as change:
            erasures.lift(change, forget_id)
        self._cleanup.refresh(space)

    def lift_values(self, space: Space, text: str) -> None:
        with self._db.read() as conn:
            found = self._guards.of(spaces.state(conn, space), conn).found(text)
        if found:
            with self._db.write(space) as change:
                erasures.lift(change, tombstone_ids=found)
            self._cleanup.refresh(space)

    def reject(self, space: Space, review_id: str) -> Review:
        with self._db.write(space) as change:
            review = holding.release(change, _open_forget(change.conn, space, review_id), "rejected")
        self._cleanup.tell(space)
        return review

    def edited(self, change: Change, old: Note, new: Note) -> None:
        """Inside an edit's transaction. `finish`, or else the chores, then reclaim the old bytes."""
        if plan := scrub_edit(change, old, new, self._fingerprints):
            stored = notes.get(change.conn, change.space, [new.id]).get(new.id)
            self._cleanup.owe(change, None if plan.suggestions else pieces_of([(old, stored), *plan.changes]))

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

    def vacuum_if_owed(self, before: float) -> None:
        self._cleanup.vacuum_if_owed(before)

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
            self._erase(change, plan_for_expiry(change.conn, space, self._fingerprints, before))
        return True

    def _look(self, space: Space, values: Values, shown: PreviewToken | None) -> _Look:
        with self._db.read() as conn:
            version = spaces.state(conn, space).version
            return _Look(space, version, audit.notes_holding(conn, space, values), shown and shown.up_to)

    def _plan(self, conn: Connection, look: _Look, target: Target, values: Values, words: Values) -> Plan:
        found = (*look.holding, *audit.notes_holding(conn, look.space, values, look.version))
        ids = (note.id for note in found if look.up_to is None or note.seq <= look.up_to)
        return plan_for_target(conn, look.space, self._fingerprints, target, words, ids, look.up_to)

    def _erase(
        self,
        change: Change,
        plan: Plan,
        stones: Sequence[Tombstone] = (),
        forget_id: str = "",
        values: Sequence[str] = (),
    ) -> Counter[str]:
        counts = plan.counts(change.conn, change.space)
        if plan.everything:
            held = holding.waiting(change.conn, change.space)
            stones = [Tombstone(*stone) for review in held for stone in review.detail["tombstones"]]
        carry_out(change, replace(plan, marks={}) if forget_id else plan)
        if forget_id:
            detail = {"erased": dict(+counts), "everything": plan.everything, "review": plan.review}
            erasures.add_forget(change, forget_id, stones, plan.marks, **detail)
        if counts.total():
            searchable = not (plan.everything or plan.suggestions)
            self._cleanup.owe(change, pieces_of(plan.changes, values) if searchable else None)
        change.forgot = True
        return counts

    def _hold(
        self,
        looks: Sequence[_Look],
        target: Target,
        values: Values,
        words: Values,
        reason: holding.Reason,
        expires: bool,
    ) -> Held:
        held = Held({})
        for look in looks:
            with self._db.write(look.space) as change:
                if (plan := self._plan(change.conn, look, target, values, words)).notes:
                    held.reviews[look.space] = holding.hold(change, plan, words, reason, expires)
            self._cleanup.tell(look.space)
        return held

    def _preview(
        self, looks: Sequence[_Look], target: Target, values: Values, words: Values, would_hold: bool = False
    ) -> Receipt:
        receipt, seen = Receipt(dry_run=True), []
        with self._db.read() as conn:
            up_to = looks[0].up_to or max(copies.last_seq(conn, look.space) for look in looks)
            for look in looks:
                plan = self._plan(conn, replace(look, up_to=up_to), target, values, words)
                receipt.erased += plan.counts(conn, look.space)
                listed = notes.get(conn, look.space, [note.id for note in plan.notes[:1000]]).values()
                receipt.notes += sorted(listed, key=lambda note: (note.time, note.seq))
                receipt.left |= plan.left
                seen += [(note.id, receipt.left.get(note.id)) for note in plan.notes if note.seq <= up_to]
            covered = [look.space for look in looks]
            receipt.out_of_reach = out_of_reach(conn, self._settings, covered, target.everything)
            receipt.out_of_reach += internal_notes(conn, covered, None if target.everything else values)
        receipt.preview = PreviewToken(
            up_to, self._fingerprints.mark("preview", repr(sorted(seen)))[-16:]
        ).token
        return replace(receipt, remaining=receipt.note_count, would_hold=would_hold and bool(receipt.notes))

    def _searched(
        self,
        receipt: Receipt,
        looks: Sequence[_Look],
        values: Values,
        gone: dict[Space, list[Note]],
        everything: bool,
    ) -> Receipt:
        """Finish the cleaning, then search for what should be gone. The forget stands even if that fails."""
        try:
            return self._search_for_copies(receipt, looks, values, gone, everything)
        except (StoreError, OSError, CalledProcessError) as error:
            cause = error.message if isinstance(error, StoreError) else "its files could not be searched"
            return replace(receipt, out_of_reach=[f"the database's old pages, for now ({cause})"])

    def _search_for_copies(
        self,
        receipt: Receipt,
        looks: Sequence[_Look],
        values: Values,
        gone: dict[Space, list[Note]],
        everything: bool,
    ) -> Receipt:
        missed = self._cleanup.run()
        remaining, covered = 0, [look.space for look in looks]
        with threads.FORGETTING, self._db.read() as conn:
            for space, removed in gone.items():
                # The notes that came after a confirmed preview were to stay.
                places = list(audit.in_words(conn, space, values))
                found = notes.get(conn, space, filter(None, (place.id for place in places))).values()
                later = {note.id for note in found if note.seq > (looks[0].up_to or note.seq)}
                remaining += sum(place.copies for place in places if place.id not in later)
                remaining += len(notes.get(conn, space, (note.id for note in removed)))
            beyond = out_of_reach(conn, self._settings, covered, everything)
            beyond += internal_notes(conn, covered, None if everything else values)
        texts = audit.surface_forms(values, (note for look in looks for note in look.holding[:100]))
        texts += [note.text for removed in gone.values() for note in removed[:4] if not values.values]
        stale = [place for place in audit.in_files(self._db, self._settings.data, texts) if not place.live]
        remaining += sum(place.copies for place in stale)
        return replace(receipt, remaining=remaining, out_of_reach=[*beyond, *missed])


def _doubt(
    target: Target, values: Values, looks: Sequence[_Look], request: ForgetRequest | None
) -> holding.Reason | None:
    if not target.clear:
        return "everything" if target.everything else "likely" if request and not request.sure else "unclear"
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
