"""A space's facts by subject, with their earlier values, and the graph of who is tied to whom."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

from memthru.notes import USER, Note, Space, by_time
from memthru.recall.graph import Edge, Entity, Graph
from memthru.store import facts, notes, panel
from memthru.store.database import Database

_MOST_PAST = 400
_MOST_ENDED = 20
_GRAPH_FACTS = 300


class Slot(NamedTuple):
    """One key of one subject. Both lists are oldest first."""

    key: str
    current: list[Note]
    past: list[Note]


class Subject(NamedTuple):
    entity: Entity
    slots: list[Slot]


@dataclass(frozen=True)
class Facts:
    _space: Space
    _db: Database

    def subjects(self, current: list[Note]) -> list[Subject]:
        """These facts with their earlier values, by whom or what they are about. The user comes first."""
        keyed = [fact for fact in current if fact.key and fact.value]
        with self._db.read() as conn:
            past = panel.past_values(conn, self._space, keyed, _MOST_PAST)
        earlier = defaultdict(list)
        for fact in reversed(past):
            earlier[notes.slot(fact.subject, fact.key)].append(fact)
        by_id, found = {fact.id: fact for fact in keyed}, []
        for entity in _graph(keyed).entities():
            slots = defaultdict(list)
            for fact in by_time([by_id[fact_id] for fact_id in entity.facts]):
                slots[notes.slot(fact.subject, fact.key)].append(fact)
            if slots:
                listed = [Slot(held[0].key or "", held, earlier[slot]) for slot, held in slots.items()]
                found.append(Subject(entity, sorted(listed, key=lambda slot: (not slot.past, slot.key))))
        return sorted(
            found, key=lambda subject: (subject.entity.kind != "user", subject.entity.name.casefold())
        )

    def current(self, subject: str | None, key: str) -> list[Note]:
        """The values that this key has now, oldest first."""
        with self._db.read() as conn:
            held = facts.of_key(conn, self._space, subject or USER, key)
        return by_time(fact for fact in held if not (fact.past or fact.hidden))

    def ended(self) -> list[Note]:
        """The newest facts that stopped being true with nothing in their place, and so are in no time line."""
        with self._db.read() as conn:
            return panel.ended(conn, self._space, _MOST_ENDED)

    def graph(self) -> tuple[list[Entity], list[Edge]]:
        """Who and what the newest facts are about, and how they are tied."""
        with self._db.read() as conn:
            built = _graph(notes.page(conn, self._space, kind="fact", limit=_GRAPH_FACTS))
        return built.entities(), built.edges()


def _graph(current: list[Note]) -> Graph:
    built = Graph()
    built.apply([fact if fact.subject else replace(fact, subject=USER) for fact in by_time(current)], ())
    return built
