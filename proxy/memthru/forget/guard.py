"""Keeps what was forgotten from coming back in resent history, an import or a job that was under way."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from memthru.cache import Caches, Part, SpaceCache
from memthru.fingerprints import Fingerprints
from memthru.forget.finder import Finder, Hit, cut
from memthru.notes import Space
from memthru.store import erasures
from memthru.store.database import Change, Connection, Database
from memthru.store.erasures import Extent, Tombstone
from memthru.store.spaces import SpaceState
from memthru.text.values import is_distinctive

Setting = Literal["prose", "tool", "source"]
"""What a text is: any message, a tool's call or output, or a message that a forget cut something from."""

ANEW = "anew"
"""Among a turn's exemptions: erased words have opened another chat, so their marks do not apply there."""

_CODE = re.compile(r"```(?:[^`]++|`(?!``))*+(?:```|\Z)|`[^`\n]{1,200}+`")
_TEXTS_KEPT = 32_768
_ENTRY_BYTES = 150


class Guard:
    """One space's tombstones and erased marks, held ones included. It holds no text."""

    def __init__(
        self,
        fingerprints: Fingerprints,
        tombstones: Iterable[Tombstone] = (),
        marks: Mapping[str, Extent] | None = None,
        forgets: int = 0,
    ) -> None:
        self.fingerprints = fingerprints
        stones = list(tombstones)
        self._finder = Finder((stone for stone in stones if stone.reach != "sources"), fingerprints)
        self._in_sources = Finder((stone for stone in stones if stone.reach == "sources"), fingerprints)
        self._reach = {stone.id: stone.reach for stone in stones}
        self._marks = marks or {}
        # History is resent on every turn, so each text is searched once and then known by its hash.
        self._seen: dict[int, tuple[Hit, ...]] = {}
        self.forgets = forgets
        self.empty = not stones and not self._marks

    @property
    def nbytes(self) -> int:
        return _ENTRY_BYTES * (len(self._marks) + len(self._reach) + len(self._seen))

    def scrub(self, text: str, exempt: Collection[str] = (), setting: Setting = "prose") -> str:
        """The text without forgotten values, but for those whose ids are exempt."""
        hits = self._hits(text)
        if setting == "source":
            hits = tuple(sorted((*hits, *self._in_sources.hits(text))))
        if not hits:
            return text
        code = (
            [0, len(text)] if setting == "tool" else [at for one in _CODE.finditer(text) for at in one.span()]
        )

        def is_cut(hit: Hit) -> bool:
            reach, in_code = self._reach[hit.tombstone], bisect_right(code, hit.start) % 2
            return (
                reach == "all"
                or not in_code
                or (reach != "prose" and is_distinctive(text[hit.start : hit.end]))
            )

        return cut(text, (hit for hit in hits if hit.tombstone not in exempt and is_cut(hit)))

    def found(self, text: str, setting: Setting = "prose") -> tuple[str, ...]:
        """The ids of the forgotten values in the text."""
        hits = (*self._hits(text), *(self._in_sources.hits(text) if setting == "source" else ()))
        return tuple(dict.fromkeys(hit.tombstone for hit in hits))

    def erased(self, link: str | None) -> Literal["whole", "cut"] | None:
        """What a forget did to the note with this link, origin or mark. Either way it is not stored again."""
        extent = self._marks.get(link) if link else None
        return "whole" if extent == "opening" else extent

    def erased_from(self, conversation: str) -> bool:
        return self.fingerprints.mark("erased from", conversation) in self._marks

    def erased_note(self, note_id: str) -> bool:
        return not self.empty and self.erased(self.fingerprints.mark("note", note_id)) is not None

    def _hits(self, text: str) -> tuple[Hit, ...]:
        if not self._finder.tombstones:
            return ()
        key = hash(text)
        hits = self._seen.get(key)
        if hits is None:
            if len(self._seen) >= _TEXTS_KEPT:
                self._seen = {}
            hits = self._seen[key] = self._finder.hits(text)
        return hits


_GUARD = Part[Guard]("forgets")


class Guards:
    """Reads a space's guard into its cache."""

    def __init__(self, db: Database, caches: Caches, fingerprints: Fingerprints) -> None:
        self.fingerprints = fingerprints
        self._db, self._caches = db, caches
        self._none = Guard(fingerprints)

    def of(self, state: SpaceState, conn: Connection | None = None) -> Guard:
        """The guard as of this state, or a later one."""
        if conn is None:
            with self._db.read() as own:
                return self.of(state, own)
        return self._from(self._caches.of(state, conn), conn)

    def within(self, change: Change) -> Guard:
        """The guard inside a transaction, where no forget can overtake it."""
        return self._from(self._caches.within(change), change.conn)

    def cached(self, space: Space) -> Guard:
        """What this process last knew, for when the database is down."""
        cache = self._caches.peek(space)
        return (cache and cache.peek(_GUARD)) or self._none

    def _from(self, cache: SpaceCache, conn: Connection) -> Guard:
        return cache.get(_GUARD, lambda: self._read(conn, cache.state))

    def _read(self, conn: Connection, state: SpaceState) -> Guard:
        if not state.forgets:
            return self._none
        # The held ones are read first: a review that is approved meanwhile is then in one set or in both.
        stones, marks = erasures.held(conn, state.space)
        for mark, extent in erasures.marks_of(conn, state.space).items():
            if marks.get(mark) != "whole":
                marks[mark] = extent
        stones += erasures.tombstones_of(conn, state.space)
        return Guard(self.fingerprints, stones, marks, state.forgets)
