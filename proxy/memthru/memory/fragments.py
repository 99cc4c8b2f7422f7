"""A space's fragments by category, and which of them a sentence would fire."""

from dataclasses import dataclass

from memthru.notes import Note, Space
from memthru.recall.recaller import Recaller
from memthru.store import notes, panel, spaces
from memthru.store.database import Database

_MOST_CATEGORIES = 40


@dataclass(frozen=True)
class Fragments:
    _space: Space
    _db: Database
    _recall: Recaller

    def categories(self) -> dict[str, int]:
        with self._db.read() as conn:
            return panel.categories(conn, self._space, _MOST_CATEGORIES)

    def listed(self, category: str | None, offset: int, limit: int) -> list[Note]:
        with self._db.read() as conn:
            return panel.fragments(conn, self._space, category, offset, limit)

    def firing(self, sentence: str, limit: int) -> list[tuple[Note, str | None]]:
        """The fragments that a turn of these words would fire, in order, each with the keyword that did it."""
        with self._db.read() as conn:
            state = spaces.state(conn, self._space)
        fired = self._recall.fragments(state).explain([sentence], 1)[:limit]
        with self._db.read() as conn:
            found = notes.get(conn, self._space, (each.id for each in fired))
        return [(found[each.id], each.keyword) for each in fired if each.id in found]
