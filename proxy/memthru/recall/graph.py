"""Who and what a space's facts are about: people, pets, places and projects, their other names and their ties.

It is made from the current facts alone and stores nothing, so what is forgotten or replaced leaves it too.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from memthru.notes import USER, Note
from memthru.text.kin import ANIMALS, WIDER, relation
from memthru.text.people import NAMING_KEYS, TIE_KEYS, bare_words, person, relation_of
from memthru.text.words import word_list

EntityKind = Literal["user", "person", "pet", "place", "project", "thing"]

_NAMED, _ONE_HOP = 1.0, 0.5
_LONGEST_NAME = 5
_MOST_PER_NAME = 40
_FACT_BYTES = 700
_PLACES, _PROJECTS = word_list("place_keys"), word_list("project_keys")


class Entity(NamedTuple):
    name: str
    kind: EntityKind
    aliases: tuple[str, ...]
    facts: tuple[str, ...]
    """Ids of the facts that it is the subject of."""


class Edge(NamedTuple):
    subject: str
    relation: str
    value: str
    note: str


class _Fact(NamedTuple):
    id: str
    subject: str
    key: str
    value: str
    """Empty where the value is too long to be a name."""
    tie: str | None
    """The relation that the key names, as "cousin" does."""
    shown: tuple[str, str]

    @property
    def joins(self) -> tuple[str, str] | None:
        """Two names that this fact says are one entity's."""
        if self.value and self.key in NAMING_KEYS:
            return self.subject, self.value
        if self.value and self.subject == USER and self.tie:
            return self.tie, self.value
        if self.key in TIE_KEYS and (tie := relation_of(self.value)):
            return tie, self.subject
        return None


def _name(text: str) -> str:
    """As it is looked for among the words of a question."""
    return " ".join(bare_words(person(text)))


class Graph:
    def __init__(self) -> None:
        self._facts: dict[str, _Fact] = {}
        self._about: defaultdict[str, dict[str, _Fact]] = defaultdict(dict)
        self._naming: defaultdict[str, dict[str, _Fact]] = defaultdict(dict)
        self._called: defaultdict[str, dict[str, _Fact]] = defaultdict(dict)

    @property
    def nbytes(self) -> int:
        return len(self._facts) * _FACT_BYTES

    def apply(self, changed: Sequence[Note], removed: Iterable[str]) -> None:
        for note_id in (*removed, *(note.id for note in changed)):
            if fact := self._facts.pop(note_id, None):
                for table, name in self._places(fact):
                    table[name].pop(note_id, None)
                    if not table[name]:
                        del table[name]
        for note in changed:
            if (
                note.kind == "fact"
                and note.subject
                and note.key
                and note.value
                and not (note.hidden or note.past)
            ):
                key, value = " ".join(bare_words(note.key)), _name(note.value[:200])
                short = value if value.count(" ") < _LONGEST_NAME else ""
                fact = _Fact(
                    note.id,
                    _name(note.subject),
                    key,
                    short,
                    relation_of(key),
                    (note.subject, note.value[:80]),
                )
                self._facts[note.id] = fact
                for table, name in self._places(fact):
                    table[name][note.id] = fact

    def candidates(self, words: str) -> dict[str, float]:
        """The facts of each entity that the words name, and more weakly those one hop out."""
        if not self._facts:
            return {}
        found: dict[str, float] = {}
        near: set[str] = set()
        for name in self._with_aliases(self._mentioned(words), found):
            for fact in (*self._newest(self._about, name), *self._newest(self._naming, name)):
                # A city's name alone says little about everyone who lives there.
                found[fact.id] = max(found.get(fact.id, 0), _NAMED if fact.subject == name else _ONE_HOP)
                near.update((fact.subject, fact.value))
        for name in near - {USER, ""}:
            for fact in self._newest(self._about, name):
                found.setdefault(fact.id, _ONE_HOP)
        return found

    def entities(self) -> list[Entity]:
        names = self._display()
        aliases: defaultdict[str, set[str]] = defaultdict(set)
        facts: defaultdict[str, list[str]] = defaultdict(list)
        kinds: dict[str, EntityKind] = {names.get(USER, USER): "user"}
        for name, shown in names.items():
            aliases[shown].add(name)
            if tie := relation_of(name):
                kinds.setdefault(shown, _kind_of_tie(tie))
        for fact in self._facts.values():
            facts[names[fact.subject]].append(fact.id)
            if fact.value in names and (kind := _kind(fact)) != "thing":
                kinds.setdefault(names[fact.value], kind)
        return [
            Entity(
                shown, kinds.get(shown, "thing"), tuple(sorted(others - {_name(shown)})), tuple(facts[shown])
            )
            for shown, others in aliases.items()
        ]

    def edges(self) -> list[Edge]:
        """The facts whose value is an entity too, between the names that `entities` gives."""
        names = self._display()
        return [
            Edge(names[fact.subject], fact.key, names[fact.value], fact.id)
            for fact in self._facts.values()
            if fact.value in names and names[fact.value] != names[fact.subject]
        ]

    def _places(self, fact: _Fact) -> Iterator[tuple[defaultdict[str, dict[str, _Fact]], str]]:
        yield self._about, fact.subject
        if fact.value:
            yield self._naming, fact.value
        for name in self._calls(fact):
            yield self._called, name

    @staticmethod
    def _calls(fact: _Fact) -> set[str]:
        """The words that lead to this fact's entity without being its whole name."""
        calls = set(fact.joins or ())
        for name in (fact.subject, fact.value if fact.joins else ""):
            first, _, rest = name.partition(" ")
            if rest and len(first) > 2 and name.count(" ") < 3:
                calls.update((relation(first) or first, *([rest] if relation(first) else [])))
        calls.update(filter(None, map(relation, (fact.key if fact.subject == USER else "").split())))
        calls.update(WIDER[name] for name in (*calls, fact.subject) if name in WIDER)
        return calls - {USER}

    def _mentioned(self, text: str) -> set[str]:
        words = bare_words(text[:4000])
        phrases = set(filter(None, map(relation, words)))
        for length in range(1, _LONGEST_NAME + 1):
            phrases.update(" ".join(words[at : at + length]) for at in range(len(words) - length + 1))
        return {
            name for name in phrases if name in self._about or name in self._called or name in self._naming
        }

    def _with_aliases(self, names: set[str], found: dict[str, float]) -> set[str]:
        """These names and the others of the same entities. The facts that tie them together go into `found`."""
        known, fresh = set(names), names
        for _ in range(2):
            reached: set[str] = set()
            for name in fresh:
                for fact in self._newest(self._called, name):
                    found[fact.id] = _NAMED
                    reached.update(fact.joins or (fact.subject,))
                    if fact.tie and fact.subject == USER:
                        reached.add(fact.value.partition(" ")[0])
            # A relation leads to each of its bearers, but Teo does not lead to the other cousins.
            fresh = {name for name in reached - known - {USER, ""} if len(self._bearers(name)) < 2}
            known |= fresh
        return known - {USER}

    def _bearers(self, name: str) -> set[str]:
        if not relation(name):
            return set()
        pairs = (fact.joins for fact in self._newest(self._called, name))
        return {pair[1] for pair in pairs if pair and pair[0] == name}

    @staticmethod
    def _newest(table: dict[str, dict[str, _Fact]], name: str) -> list[_Fact]:
        return list(table.get(name, {}).values())[-_MOST_PER_NAME:]

    def _display(self) -> dict[str, str]:
        """Each name of an entity, with the one that it is shown by."""
        names = {fact.subject: fact.shown[0] for fact in self._facts.values()}
        stands_for: dict[str, str] = {}
        for fact in self._facts.values():
            if fact.value and (fact.value in self._about or _kind(fact) != "thing"):
                names.setdefault(fact.value, fact.shown[1])
            first, second = fact.joins or ("", "")
            if relation(first) and len(self._bearers(first)) == 1:
                stands_for[first] = second
                names.setdefault(second, fact.shown[1])
            elif first and not relation(first):
                stands_for[second] = first
            if fact.tie and (given := second.partition(" ")[0]) != second and given in self._about:
                stands_for[given] = second

        def main(name: str) -> str:
            # Bounded, because two names can each be given as the other's alias.
            for _ in range(4):
                name = stands_for.get(name, name)
            return name

        return {name: names.get(main(name), name) for name in (*names, *stands_for)}


def _kind_of_tie(tie: str | None) -> EntityKind:
    return "thing" if tie is None else "pet" if tie in ANIMALS else "person"


def _kind(fact: _Fact) -> EntityKind:
    """What a fact's value is, going by its key."""
    words = set(fact.key.split())
    if fact.tie:
        return _kind_of_tie(fact.tie)
    return "place" if words & _PLACES else "project" if words & _PROJECTS else "thing"
