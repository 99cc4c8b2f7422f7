"""Forgetting in a space, and auditing and scrubbing the store."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from memthru.errors import BadRequest, NotFound, StoreError
from memthru.fingerprints import Fingerprints
from memthru.forget import audit as auditing
from memthru.forget import holding
from memthru.forget.audit import Place
from memthru.forget.finder import Values
from memthru.forget.forgetter import Forgetter
from memthru.forget.receipts import Held, PreviewToken, Receipt
from memthru.forget.requests import ForgetRequests
from memthru.forget.targets import Target
from memthru.memory.choices import PolicyOf
from memthru.notes import Space, storable
from memthru.save import corrections
from memthru.settings import Settings
from memthru.store import erasures, notes, spaces
from memthru.store.database import Database
from memthru.store.erasures import STORES, PastForget
from memthru.store.reclaim import Reclaimed, reclaim
from memthru.store.reviews import Review
from memthru.text.forgetting import LONGEST_REQUEST, command_request
from memthru.text.spellings import spellings

__all__ = ["STORES", "Audit", "Forgets", "Held", "PastForget", "PreviewToken", "Receipt", "Storage"]

_MOST_ECHOED = 20


@dataclass(frozen=True)
class Audit:
    places: list[Place]

    @property
    def copies(self) -> int:
        """A live row's bytes are not counted a second time."""
        return sum(place.copies for place in self.places if not place.live)

    def public(self) -> dict[str, Any]:
        return {"copies": self.copies, "places": [place.public() for place in self.places]}


@dataclass(frozen=True)
class Forgets:
    _space: Space
    _db: Database
    _policy_of: PolicyOf
    _forgetter: Forgetter
    _requests: ForgetRequests
    _storage: "Storage"

    def forget(
        self,
        *,
        value: str | None = None,
        about: str | None = None,
        ids: Sequence[str] | None = None,
        everything: bool = False,
        dry_run: bool = False,
        all_personas: bool = False,
        confirm: bool = False,
        by_tool: bool = False,
        preview: str | None = None,
    ) -> Receipt | Held:
        """Give one of `value`, `about`, `ids` and `everything`. What a model's tool asks for is always held.

        With the `preview` token of a dry run, it erases what that showed: at once, and no note that came later.
        """
        if sum((value is not None, about is not None, ids is not None, everything)) != 1:
            raise BadRequest("say what to forget with exactly one of value, about, ids and everything")
        within, shown = self._spaces(all_personas), None if preview is None else PreviewToken.of(preview)
        if value is not None:
            target = Target(values=(_checked(value, "value"),), named=True)
        elif about is not None:
            request, target = command_request(_checked(about, "about")), Target()
            for one in within:
                if not (dry_run or shown or by_tool):
                    self._forgetter.cover_earlier(one)
                target |= self._requests.find(one, request, self._policy_of(one), shown=shown)
            if target.everything and (confirm or shown):
                raise BadRequest(
                    "those words mean everything; ask for that by name to erase it at once", param="about"
                )
        elif ids is not None:
            target = Target(ids=self._existing(within, ids))
        else:
            target = Target(everything=True)
        with self._db.read() as conn:
            chosen = notes.get(conn, self._space, (ids or ())[:_MOST_ECHOED]).values()
        outcome = self._forgetter.forget(
            within, target, dry_run=dry_run, confirm=confirm or bool(shown), by_tool=by_tool, shown=shown
        )
        if chosen and not dry_run and isinstance(outcome, Receipt):
            # The forget has committed, and must be reported even if its echoes cannot be marked.
            with suppress(StoreError), self._db.write(self._space) as change:
                for note in chosen:
                    corrections.corrected(change, note, None)
        return outcome

    def listed(self) -> list[PastForget]:
        """Newest first."""
        with self._db.read() as conn:
            return erasures.past_forgets(conn, self._space)

    def lift(self, forget_id: str) -> PastForget:
        """End a forget's tombstones and marks. Nothing comes back, but it can be stored again."""
        found = next((one for one in self.listed() if one.id == forget_id), None)
        if found is None:
            raise NotFound(
                f"the space {self._space} has no forget {forget_id[:80]!r}; list them for their ids"
            )
        self._forgetter.lift(self._space, forget_id)
        return found._replace(lifted_at=found.lifted_at or time.time())

    def lift_values(self, text: str) -> None:
        """A person has asked for this text to be remembered, which ends the tombstones of the values in it."""
        self._forgetter.lift_values(self._space, text)

    def erase_latest(self) -> Receipt | None:
        """Erase what the latest held forget hides. None if there is none."""
        review = self._latest()
        return self._forgetter.approve(self._space, review.id) if review else None

    def restore_latest(self) -> int | None:
        """Bring back what the latest held forget hides, and count the notes. None if there is none."""
        if review := self._latest():
            self._forgetter.reject(self._space, review.id)
        return len(review.note_ids) if review else None

    def _latest(self) -> Review | None:
        with self._db.read() as conn:
            return next(iter(holding.waiting(conn, self._space)), None)

    def audit(self, value: str) -> Audit:
        """Where a value is, in this space."""
        return self._storage.audit(value, [self._space])

    def _spaces(self, all_personas: bool) -> list[Space]:
        if not all_personas or self._space.is_shared:
            return [self._space]
        with self._db.read() as conn:
            found = spaces.listed(conn, self._space.tenant, self._space.user)
        others = [replace(self._space, persona=state.space.persona) for state in found]
        return list(dict.fromkeys([self._space, *others]))

    def _existing(self, within: Sequence[Space], ids: Sequence[str]) -> tuple[str, ...]:
        if not ids or not all(id_.strip() for id_ in ids):
            raise BadRequest("ids must name at least one note, and none may be empty", param="ids")
        with self._db.read() as conn:
            found = {id_ for space in within for id_ in notes.get(conn, space, ids)}
        if missing := set(ids) - found:
            raise NotFound(
                f"the space {within[0]} has no note {min(missing)[:80]!r}; nothing was erased", param="ids"
            )
        return tuple(found)


@dataclass(frozen=True)
class Storage:
    """Searching and scrubbing the bytes of the whole installation."""

    _db: Database
    _settings: Settings
    _fingerprints: Fingerprints
    _forgetter: Forgetter

    def audit(self, value: str, within: Sequence[Space] | None = None) -> Audit:
        """Where a value is: in these spaces, or with None in the whole installation."""
        values = Values([_checked(value, "value")], self._fingerprints)
        places = auditing.audit(self._db, self._settings.data, values, within)
        if within is not None and all(place.store == "file" for place in places):
            # Those bytes are another space's, and whether anyone else holds a value is no business of this one's.
            places = [place for place in places if not place.live]
        return Audit(places)

    def reclaim_names(self) -> None:
        """After a user's name has left its rows. PostgreSQL's autovacuum takes those, or `scrub` does."""
        if self._db.path:
            reclaim(self._db)

    def scrub(self) -> Reclaimed:
        """Reclaim the bytes of every deleted row, whether a forget deleted it or not."""
        self._forgetter.finish()
        return reclaim(self._db)


def _checked(text: str, name: str) -> str:
    if len(text) > LONGEST_REQUEST:
        raise BadRequest(
            f"{name} takes at most {LONGEST_REQUEST} characters; forget a long note by its id", param=name
        )
    if not spellings(text := storable(text).strip()):
        raise BadRequest(f"{name} must have a letter or a digit; nothing was erased", param=name)
    return text
