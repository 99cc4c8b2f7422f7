"""Which sentences a space's facts came from, and what replaced, ended or corrected those that hold no longer."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple, TypeVar

from memthru.notes import Note, Statement
from memthru.store.corrections import corrected_spans
from memthru.store.notes import slot
from memthru.store.timeline import STATUS
from memthru.text.folding import plain
from memthru.text.people import names_in, relation_of
from memthru.text.sentences import Span
from memthru.text.terms import terms
from memthru.text.words import words

Key = TypeVar("Key")

_LONGEST = 500  # characters of a value or a quote that are read
_NO_TERMS = frozenset[int]()


class LinkedLine(NamedTuple):
    """A sentence or passage of a note."""

    id: str
    span: Span
    terms: Set[int]
    time: float


class LastWord(NamedTuple):
    """The note that tells how a matter stands now: the user's message, or a fact that a person wrote."""

    id: str
    quote: Set[int]
    """The terms of the words that tell it. `covers` finds the note's lines that hold them."""
    start: int | None = None
    """In place of a quote, where the statement that tells it begins."""

    @property
    def guessed(self) -> bool:
        """No extractor has said that it replaces the earlier line; it only seems to be about the same matter."""
        return self.start is not None

    def is_in(self, line: LinkedLine) -> bool:
        if self.start is None:
            return self.id == line.id and self.quote <= line.terms
        return self.id == line.id and line.span[0] <= self.start < line.span[1]


class _Fact(NamedTuple):
    id: str
    sources: tuple[str, ...]
    slot: str
    value: str
    time: float
    until: float | None
    hidden: str | None
    status: str | None
    many: bool
    instruction: bool
    written: bool
    quote: frozenset[int]
    signs: tuple[frozenset[int], ...]
    """Of a fact that holds no longer: its value, and each name in it. A line with one of these speaks of it."""
    someone: bool
    """It names a person or a pet."""
    sensitive: bool
    shown: frozenset[int]


class _Update(NamedTuple):
    """A statement that overtakes an earlier one, as read without an extractor."""

    start: int
    word: LastWord
    time: float
    revokes: bool


def covers(quote: Set[int], line: Set[int]) -> bool:
    """Whether a line holds a quote, or a part of one that runs over several lines."""
    return 2 * len(quote & line) > min(len(quote), len(line)) or not quote


class Lineage:
    def __init__(self) -> None:
        self._facts: dict[str, _Fact] = {}
        self._by_source: dict[str, set[str]] = {}
        self._by_slot: dict[str, set[str]] = {}
        self._by_sign: dict[int, set[str]] = {}
        self._updates: defaultdict[str, dict[str, list[_Update]]] = defaultdict(dict)
        """By the earlier note's id, then the later one's."""
        self._updated: dict[str, set[str]] = {}
        self._corrected: dict[str, list[Span]] = {}

    @property
    def nbytes(self) -> int:
        others = len(self._by_source) + len(self._updates) + len(self._corrected)
        return 1500 * len(self._facts) + 300 * others

    def apply(self, changed: Sequence[Note], removed: Iterable[str]) -> None:
        """Takes hidden notes too: endings and repeats are among them."""
        for note_id in (*removed, *(note.id for note in changed)):
            self._drop(note_id)
        for note in changed:
            if note.hidden in ("withdrawn", "held"):
                continue
            if spans := corrected_spans(note):
                self._corrected[note.id] = spans
            if note.kind == "fact":
                self._add_fact(_fact(note))
            else:
                self.add_updates(note.id, note.time.timestamp(), note.statements, note.extracted)

    def twins(self, note_id: str) -> Iterable[str]:
        """The messages that a fact quotes, or the facts that quote a message."""
        return self._facts[note_id].sources if note_id in self._facts else self._by_source.get(note_id, ())

    def shown_terms(self, fact_id: str) -> Set[int]:
        return self._facts[fact_id].shown

    def edited_facts(self, message_id: str) -> list[str]:
        facts = (self._facts[fact] for fact in sorted(self._by_source.get(message_id, ())))
        return [fact.id for fact in facts if fact.written and fact.until is None]

    def gave_a_sensitive_fact(self, message_id: str) -> bool:
        return any(self._facts[fact].sensitive for fact in self._by_source.get(message_id, ()))

    def facts_in(self, line: LinkedLine) -> list[str]:
        """The facts that quote this line, or the fact that it is."""
        if line.id in self._facts:
            return [line.id]
        drawn = sorted(self._by_source.get(line.id, ()))
        return [fact for fact in drawn if covers(self._facts[fact].quote, line.terms)]

    def dead(self, line: LinkedLine, by_guess: bool = True) -> bool:
        """Whether a line is not recalled: a revoked instruction, or an echo of what a person has corrected."""
        if any(
            start < line.span[1] and line.span[0] < end for start, end in self._corrected.get(line.id, ())
        ):
            return True
        facts = (self._facts[fact] for fact in self.facts_in(line))
        standing = [fact.instruction and bool(self._later(fact)) for fact in facts]
        return all(standing) if standing else by_guess and any(one.revokes for one in self._updates_of(line))

    def last_words(self, line: LinkedLine) -> list[LastWord]:
        """What must be shown with a line, because it says something that holds no longer. Empty if it holds."""
        own = {*self.facts_in(line)}
        stale = [self._facts[fact] for fact in sorted(own)] + self._named(line)
        later = (fact for old in stale for fact in self._later(old))
        found = [_word(fact) for fact in later if fact.id not in own or line.id == fact.id]
        # These ties are guesses, so the first is shown beside the last.
        guesses = (one for one in self._updates_of(line) if not own and one.word.id not in self._by_source)
        updates = sorted(guesses, key=lambda update: update.time)
        found += [update.word for update in updates[:1] + updates[-1:]]
        return [word for word in dict.fromkeys(found) if not word.is_in(line)]

    def _named(self, line: LinkedLine) -> list[_Fact]:
        """The past facts that a line speaks of. Whoever has died or left is gone in later lines too."""
        ids = {fact for term in self._by_sign.keys() & line.terms for fact in self._by_sign[term]}
        return [
            fact
            for fact in map(self._facts.__getitem__, sorted(ids))
            if any(sign <= line.terms for sign in fact.signs)
            and (
                line.time < (fact.until or 0)
                or (fact.someone and any(one.status for one in self._later(fact)))
            )
        ]

    def _later(self, fact: _Fact) -> list[_Fact]:
        """The ending or correction that came after a saying, and the value that stands in its place now."""
        sayings = [self._facts[other] for other in self._by_slot[fact.slot]]
        same = [other for other in sayings if other.value == fact.value and other.hidden != "merged"]
        if not same or any(other.until is None and not other.hidden for other in same):
            return []
        later = sorted(
            (other for other in sayings if other.time >= fact.time), key=lambda one: (one.time, one.id)
        )
        ends = [other for other in later if other.status and other.value in (fact.value, "")]
        current = [other for other in later if other.until is None and not (other.hidden or other.many)]
        return ends[-1:] + current[-1:] or [other for other in later if other.status][-1:]

    def _updates_of(self, line: LinkedLine) -> list[_Update]:
        updates = (update for some in self._updates.get(line.id, {}).values() for update in some)
        return [update for update in updates if line.span[0] <= update.start < line.span[1]]

    def _add_fact(self, fact: _Fact) -> None:
        self._facts[fact.id] = fact
        self._by_slot.setdefault(fact.slot, set()).add(fact.id)
        for source in fact.sources:
            self._by_source.setdefault(source, set()).add(fact.id)
        for sign in fact.signs:
            self._by_sign.setdefault(min(sign), set()).add(fact.id)

    def add_updates(
        self, note_id: str, time: float, statements: Iterable[Statement], extracted: bool
    ) -> None:
        # Where an extractor has read a message its facts tell what has changed, though it may miss a revocation.
        for said in statements:
            revokes = said.role == "instruction"
            for earlier, start in said.updates if revokes or not extracted else ():
                update = _Update(start, LastWord(note_id, _NO_TERMS, said.start), time, revokes)
                self._updates[earlier].setdefault(note_id, []).append(update)
                self._updated.setdefault(note_id, set()).add(earlier)

    def _drop(self, note_id: str) -> None:
        self._corrected.pop(note_id, None)
        for earlier in self._updated.pop(note_id, ()):
            del self._updates[earlier][note_id]
        if fact := self._facts.pop(note_id, None):
            _discard(self._by_slot, fact.slot, note_id)
            for source in fact.sources:
                _discard(self._by_source, source, note_id)
            for sign in fact.signs:
                _discard(self._by_sign, min(sign), note_id)


def _fact(note: Note) -> _Fact:
    value, someone = (note.value or "")[:_LONGEST], bool(relation_of(note.key or ""))
    signs = (value, *(names_in(value) if someone else ())) if note.past and not note.hidden else ()
    return _Fact(
        note.id,
        note.derived_from,
        slot(note.subject, note.key) or note.id,
        plain(note.value),
        note.time.timestamp(),
        note.valid_until.timestamp() if note.valid_until else None,
        note.hidden,
        note.options.get(STATUS),
        note.many,
        note.role == "instruction",
        note.source == "written" or not note.derived_from,
        _terms(note.quote or note.text),
        tuple(filter(None, map(_terms, signs))),
        someone,
        bool(note.sensitive),
        _terms(note.text),
    )


def _word(fact: _Fact) -> LastWord:
    return LastWord(fact.id if fact.written else fact.sources[0], fact.quote)


def _terms(text: str) -> frozenset[int]:
    return frozenset(terms(words(text[:_LONGEST])))


def _discard(table: dict[Key, set[str]], key: Key, note_id: str) -> None:
    members = table.get(key)
    if members is not None:
        members.discard(note_id)
        if not members:
            del table[key]
