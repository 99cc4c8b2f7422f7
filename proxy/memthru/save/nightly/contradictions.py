"""Notes that cannot both be true. Each suggestion lets the older give way to the newer."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from memthru.notes import Note
from memthru.save.nightly.duplicates import key_stems
from memthru.save.nightly.snapshot import Snapshot, in_sight, is_keyed
from memthru.save.nightly.suggestion import Suggestion
from memthru.store.timeline import STATUS, trusted
from memthru.text.folding import plain
from memthru.text.gist import LONGEST_SENTENCE, gist, is_negative, is_question, wording
from memthru.text.remarks import one_value, opens_in_first_person

_LEAST_STEMS = 2


class _Stance(NamedTuple):
    note: Note
    answer: str


def contradictions(snapshot: Snapshot) -> Iterator[Suggestion]:
    yield from _among_facts(snapshot)
    yield from _among_statements(snapshot)


def _among_facts(snapshot: Snapshot) -> Iterator[Suggestion]:
    groups = defaultdict(list)
    for fact in snapshot.facts:
        if is_keyed(fact) and not fact.many and not fact.options.get(STATUS):
            groups[plain(fact.subject), key_stems(fact.key)].append(fact)
    for group in groups.values():
        current = list(filter(in_sight, group))
        if not current:
            continue
        held, last = current[-1], group[-1]
        for older in current[:-1]:
            if plain(older.value) != plain(held.value):
                yield _settle("two-values", older, held)
        # An inferred value never replaces a said one by itself; it lies hidden until a person confirms it.
        if last.hidden == "merged" and not trusted(last) and plain(last.value) != plain(held.value):
            yield _settle("unconfirmed", held, last)


def _among_statements(snapshot: Snapshot) -> Iterator[Suggestion]:
    kept = [*snapshot.statements, *(pin for pin in snapshot.pins if pin.kind == "message")]
    questions: defaultdict[object, list[_Stance]] = defaultdict(list)
    for note in kept:
        for question, answer in _positions(note.text, note):
            questions[question].append(_Stance(note, answer))
    for said in snapshot.sentences:
        if opens_in_first_person(said.text):
            for question, answer in _positions(said.text, said.message):
                if question in questions:
                    questions[question].append(_Stance(said.message, answer))
    ids = {note.id for note in kept}
    for stances in questions.values():
        *earlier, latest = sorted(stances, key=lambda stance: (stance.note.time, stance.note.seq))
        for stance in earlier:
            if stance.answer != latest.answer and stance.note.id in ids and stance.note.id != latest.note.id:
                yield _settle("opposed", stance.note, latest.note)


def _positions(text: str, note: Note) -> Iterator[tuple[object, str]]:
    """The questions that a sentence answers, each with its answer."""
    if len(text) > LONGEST_SENTENCE or is_question(text):
        return
    whose = plain(note.subject or "user")
    if len(stems := gist(text)) >= _LEAST_STEMS:
        yield (whose, stems), str(is_negative(text))
    if found := one_value(text):
        yield (whose, wording(found[0])), plain(found[1])


def _settle(reason: str, older: Note, newer: Note) -> Suggestion:
    identity = (older.id, wording(newer.value or newer.text))
    return Suggestion(kind="contradiction", reason=reason, identity=identity, about=[older, newer])
