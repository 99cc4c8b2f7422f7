"""One person has one set of facts, whether they are called "Mum", "my mum" or by their name."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from memthru.notes import USER, Note, fact_text
from memthru.store import facts, notes, timeline
from memthru.store.database import Change
from memthru.text.kin import relation
from memthru.text.people import names_in, person, relation_of
from memthru.text.words import words


def known_as(subject: str, known: Sequence[Note]) -> str:
    """The subject as these facts, newest first, already write it. A relation with one bearer becomes their name."""
    who = person(subject)
    if who == USER:
        return USER
    spelled = {person(fact.subject): fact.subject for fact in known if fact.subject and fact.subject != USER}
    ties = [fact for fact in known if _names_someone(fact) and not fact.past]
    names = _names(tie for tie in ties if who in _relations(tie) or _is_called(who, tie))
    if len(names) != 1:
        return spelled.get(who, subject)
    [name] = names
    same = (written for other, written in spelled.items() if {*other.split()} <= {*words(name)})
    return next(same, name if relation(who) and name.istitle() else subject)


def gather(change: Change, known: Sequence[Note]) -> None:
    """File under one subject the facts of each person who has several."""
    for subject in {fact.subject for fact in known if fact.subject}:
        # What was said of "my boyfriend" may have been said of an earlier one.
        ever = _names(fact for fact in known if _names_someone(fact) and person(subject) in _relations(fact))
        if len(ever) < 2 and (main := known_as(subject, known)) != subject:
            found = facts.about(change.conn, change.space, subject)
            moved = [
                notes.update(change, fact, subject=main, text=refiled(fact, main).text) for fact in found
            ]
            facts.settle(change, moved)


def endings_with(change: Change, ending: Note) -> list[Note]:
    """The endings of the other facts about someone who has died or left, in the same words."""
    if not _names_someone(ending) or not timeline.trusted(ending):
        return []
    known = facts.people(change.conn, change.space)
    others = [fact for fact in known if _names_someone(fact) and not fact.past]
    theirs = _relations(ending) - {kin for fact in others for kin in _relations(fact)}
    subjects = {
        fact.subject
        for fact in known
        if person(fact.subject or "") in theirs or _is_called(person(fact.subject or ""), ending)
    }
    found = [
        fact for subject in subjects if subject for fact in facts.about(change.conn, change.space, subject)
    ]
    # "dog breed" is a fact about the dog.
    own = facts.about(change.conn, change.space, USER) if theirs else []
    found += [fact for fact in own if person(" ".join(words(fact.key or "")[:1])) in theirs]
    current = (
        fact for fact in found if fact.key and not (fact.hidden or fact.past) and fact.time <= ending.time
    )
    return [timeline.ending_of(fact, ending) for fact in current]


def concerns_people(fact: Note) -> bool:
    return fact.subject != USER or _names_someone(fact)


def refiled(fact: Note, subject: str) -> Note:
    plain = fact.text == fact_text(fact.subject, fact.key, fact.value)
    return replace(
        fact, subject=subject, text=fact_text(subject, fact.key, fact.value) if plain else fact.text
    )


def _names_someone(fact: Note) -> bool:
    return fact.subject == USER and relation_of(fact.key or "") is not None


def _relations(tie: Note) -> set[str]:
    """Of `partner: girlfriend Marisol`, both "partner" and "girlfriend"."""
    return set(filter(None, (relation_of(tie.key or ""), *map(relation, words(tie.value or "")[:4]))))


def _is_called(who: str, tie: Note) -> bool:
    name = " ".join(names_in(tie.value or "")) or tie.value or ""
    return bool(who) and not relation(who) and who != USER and {*who.split()} <= {*words(name)}


def _names(ties: Iterable[Note]) -> set[str]:
    return {next(iter(names_in(tie.value or "")), "") for tie in ties} - {""}
