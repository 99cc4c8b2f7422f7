"""Forgetting in a space, and auditing and scrubbing the store."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from memthru.errors import BadRequest, NotFound
from memthru.fingerprints import Fingerprints
from memthru.forget import audit as auditing
from memthru.forget.audit import Place
from memthru.forget.finder import Values
from memthru.forget.forgetter import Forgetter
from memthru.forget.receipts import Held, Receipt
from memthru.forget.requests import LONGEST_VALUE, request_for
from memthru.forget.targets import Target
from memthru.memory.choices import PolicyOf
from memthru.notes import Space, storable
from memthru.settings import Settings
from memthru.store import notes, spaces
from memthru.store.database import Database
from memthru.store.reclaim import Reclaimed, reclaim
from memthru.text.spellings import spellings

__all__ = ["Audit", "Forgets", "Held", "Receipt", "Storage"]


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
    ) -> Receipt | Held:
        """Give one of `value`, `about`, `ids` and `everything`. What a model's tool asks for is always held."""
        if sum((value is not None, about is not None, ids is not None, everything)) != 1:
            raise BadRequest("say what to forget with exactly one of value, about, ids and everything")
        within = self._spaces(all_personas)
        if value is not None:
            target = Target(values=(_checked(value, "value"),))
        elif about is not None:
            request, target = request_for(_checked(about, "about")), Target()
            for one in within:
                target |= self._forgetter.find(one, request, self._policy_of(one))
            if target.everything and confirm:
                raise BadRequest(
                    "those words mean everything; ask for that by name to erase it at once", param="about"
                )
        elif ids is not None:
            target = Target(ids=self._existing(within, ids))
        else:
            target = Target(everything=True)
        return self._forgetter.forget(within, target, dry_run=dry_run, confirm=confirm, by_tool=by_tool)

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

    def scrub(self) -> Reclaimed:
        """Reclaim the bytes of every deleted row, whether a forget deleted it or not."""
        self._forgetter.finish()
        return reclaim(self._db)


def _checked(text: str, name: str) -> str:
    if len(text) > LONGEST_VALUE:
        raise BadRequest(
            f"{name} takes at most {LONGEST_VALUE} characters; forget a long note by its id", param=name
        )
    if not spellings(text := storable(text).strip()):
        raise BadRequest(f"{name} must have a letter or a digit; nothing was erased", param=name)
    return text
