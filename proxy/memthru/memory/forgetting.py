"""Forgetting, auditing and scrubbing, as the API, the commands, the panel and the tools ask for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from memthru.errors import BadRequest, NotFound
from memthru.forget import audit as auditing
from memthru.forget.audit import Place
from memthru.forget.finder import Values
from memthru.forget.receipts import Held, Receipt
from memthru.forget.requests import LONGEST_VALUE, request_for
from memthru.forget.targets import Target
from memthru.memory.parts import Memory
from memthru.notes import Space, storable
from memthru.store import notes, spaces
from memthru.store.reclaim import Reclaimed, reclaim
from memthru.text.spellings import spellings

__all__ = ["Audit", "Held", "Receipt", "audit", "forget", "scrub"]


@dataclass(frozen=True)
class Audit:
    places: list[Place]

    @property
    def copies(self) -> int:
        """A live row's bytes are not counted a second time."""
        return sum(place.copies for place in self.places if not place.live)

    def public(self) -> dict[str, Any]:
        return {"copies": self.copies, "places": [place.public() for place in self.places]}


def forget(
    memory: Memory,
    space: Space,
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
    within = _spaces(memory, space, all_personas)
    if value is not None:
        target = Target(values=(_checked(value, "value"),))
    elif about is not None:
        request, target = request_for(_checked(about, "about")), Target()
        for one in within:
            target |= memory.forgetter.find(one, request, memory.policy_of(one))
        if target.everything and confirm:
            raise BadRequest(
                "those words mean everything; ask for that by name to erase it at once", param="about"
            )
    elif ids is not None:
        target = Target(ids=_existing(memory, within, ids))
    else:
        target = Target(everything=True)
    result = memory.forgetter.forget(within, target, dry_run=dry_run, confirm=confirm, by_tool=by_tool)
    memory.worker.wake()
    return result


def audit(memory: Memory, within: Space | Sequence[Space] | None, value: str) -> Audit:
    """Where a value is: in one space or some, or with None in the whole installation."""
    values = Values([_checked(value, "value")], memory.fingerprints)
    chosen = [within] if isinstance(within, Space) else within
    places = auditing.audit(memory.db, memory.settings.data, values, chosen)
    if chosen is not None and all(place.store == "file" for place in places):
        # Those bytes are another space's, and whether anyone else holds a value is no business of this one's.
        places = [place for place in places if not place.live]
    return Audit(places)


def scrub(memory: Memory) -> Reclaimed:
    """Reclaim the bytes of every deleted row, whether a forget deleted it or not."""
    memory.forgetter.finish()
    return reclaim(memory.db)


def _spaces(memory: Memory, space: Space, all_personas: bool) -> list[Space]:
    if not all_personas:
        return [space]
    with memory.db.read() as conn:
        others = [state.space for state in spaces.listed(conn, space.tenant, space.user)]
    return list(dict.fromkeys([space, *others]))


def _checked(text: str, name: str) -> str:
    if len(text) > LONGEST_VALUE:
        raise BadRequest(
            f"{name} takes at most {LONGEST_VALUE} characters; forget a long note by its id", param=name
        )
    if not spellings(text := storable(text).strip()):
        raise BadRequest(f"{name} must have a letter or a digit; nothing was erased", param=name)
    return text


def _existing(memory: Memory, within: Sequence[Space], ids: Sequence[str]) -> tuple[str, ...]:
    if not ids or not all(id_.strip() for id_ in ids):
        raise BadRequest("ids must name at least one note, and none may be empty", param="ids")
    with memory.db.read() as conn:
        found = {id_ for space in within for id_ in notes.get(conn, space, ids)}
    if missing := set(ids) - found:
        raise NotFound(
            f"the space {within[0]} has no note {min(missing)[:80]!r}; nothing was erased", param="ids"
        )
    return tuple(found)
