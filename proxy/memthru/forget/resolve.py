"""From the words of a request to what is stored: through facts and stated values, then words, then meaning."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from functools import cached_property
from itertools import islice
from math import log2
from typing import NamedTuple

from memthru.forget.finder import LONGEST_NAME
from memthru.forget.targets import Passage, Target, joined
from memthru.notes import FORGOTTEN, Note, Space, now
from memthru.store import copies, facts, notes
from memthru.store.database import Connection
from memthru.store.text_search import ids_matching_text
from memthru.text import dates
from memthru.text.details import (
    CODE,
    DETAILS,
    NAME,
    NEUTRAL,
    Description,
    Label,
    describe,
    may_hold,
    stems,
    tokens,
)
from memthru.text.detection import is_english
from memthru.text.folding import squash
from memthru.text.forgetting import ForgetRequest, without_asking
from memthru.text.kin import WIDER
from memthru.text.secrets import REDACTED
from memthru.text.sentences import sentences
from memthru.text.spellings import Proper
from memthru.text.stated import fact_label, is_personal, stated_values
from memthru.text.subjects import in_common
from memthru.text.values import is_common, is_distinctive, is_ordinary, typed_values

_NEAR_ENOUGH, _AS_NEAR = 0.3, 0.06
"""A guess needs this similarity, and takes the sentences that come this close to the best."""
_BY_CHANCE, _PER_DOUBLING = 0.18, 0.06
"""Of a few sentences the nearest is seldom this near by chance, so a small memory needs less."""
_PER_WORD = 0.12
"""What each of the first two shared words adds to a similarity."""
_LATEST, _MOST_COMPARED, _MOST_GUESSES = 40, 120, 5
_BARE_ANSWER, _READ = 120, 20_000
_WIDER = {one: stems(wider) for relation, wider in WIDER.items() for one in stems(relation)}
_MARKER = re.compile(f"{re.escape(FORGOTTEN)}|{re.escape(REDACTED)}")
_CLAUSE = re.compile(r"(?i)[,;:] | (?:and|but|because|so) (?=(?:i|my|we|our|he|she|they)\b)")
_LEGAL_FORM = re.compile(r"(?i),? (?:inc|ltd|limited|llc|llp|plc|corp|corporation|gmbh|ag|bv|sa)\.?$")


@dataclass(frozen=True)
class Nearness:
    """What an embedder adds to a resolver."""

    search: Callable[[str], Sequence[str]]
    """The ids of the notes that recall finds for some words."""
    similarities: Callable[[Sequence[str], Sequence[str]], Sequence[float]]


class _Known(NamedTuple):
    """A value that a fact or a message states."""

    note_id: str
    value: str
    label: Label
    sure: bool = True
    fact: Note | None = None


class _Person(NamedTuple):
    """Whom a description is about: "my ex", who is also Daniel."""

    relations: frozenset[str]
    names: frozenset[str]

    @property
    def stems(self) -> frozenset[str]:
        return self.relations | stems(" ".join(self.names))

    def names_in(self, text: str) -> list[str]:
        """A dog called Pepper is not in "salt and pepper"."""
        spelt = (name if is_ordinary(name.lower()) else f"(?i:{re.escape(name)})" for name in self.names)
        return [name for name, form in zip(self.names, spelt, strict=True) if re.search(rf"\b{form}\b", text)]

    def is_in(self, text: str) -> bool:
        return bool(self.relations and self.relations <= _with_wider(stems(text))) or bool(
            self.names_in(text)
        )


class Resolver:
    def __init__(
        self,
        conn: Connection,
        space: Space,
        nearness: Nearness | None = None,
        zone: tzinfo = UTC,
        up_to: int | None = None,
    ) -> None:
        """With `up_to`, the notes that were stored after that `seq` are not looked at."""
        self._conn, self._space, self._nearness, self._zone = conn, space, nearness, zone
        self._up_to = up_to

    def resolve(self, request: ForgetRequest, conversation: str | None = None) -> Target:
        if request.scope == "everything":
            return Target(everything=True, clear=False)
        if request.scope == "message":
            return Target(ids=tuple(self._last_message()), clear=False, guessed=not request.command)
        if request.scope == "chat":
            ids = copies.message_ids(self._conn, self._space, conversation) if conversation else []
            return Target(ids=tuple(ids), clear=False, guessed=not request.command)
        target = joined(self._described(describe(about), request) for about in request.about)
        return replace(target, clear=target.clear and request.sure)

    @cached_property
    def _facts(self) -> list[_Known]:
        found = (fact for fact in copies.keyed_facts(self._conn, self._space) if self._sees(fact))
        return [_Known(fact.id, fact.value or "", fact_label(fact), fact=fact) for fact in found]

    @cached_property
    def _written(self) -> dict[str, str]:
        return copies.written(self._conn, self._space, self._up_to)

    def _sees(self, note: Note) -> bool:
        return self._up_to is None or note.seq <= self._up_to

    def _described(self, wanted: Description, request: ForgetRequest) -> Target:
        if day := self._day(wanted):
            return day
        if spelt := self._spelt_out(wanted, request):
            return spelt
        person, detail = self._person(wanted), wanted.label.detail
        if not wanted.claim and (target := self._details(wanted.label, person)):
            return target
        narrow = not (wanted.claim or wanted.broad or wanted.label.stems - person.stems)
        if detail and detail.shapes and narrow:
            return Target()  # A phone number that was never given is not looked for in other words.
        target = self._topic(wanted, person, request.command)
        if request.likely and (not target or wanted.narrower):
            return target | replace(self._guess(wanted, person), clear=False, guessed=True)
        return target

    def _day(self, wanted: Description) -> Target:
        """The messages of "everything I said yesterday"."""
        if not wanted.broad or wanted.stems - stems("last week month night morning"):
            return Target()
        periods = dates.periods(wanted.words, now().astimezone(self._zone).date())
        ids = copies.said_between(self._conn, self._space, *periods[0].bounds(self._zone)) if periods else []
        return Target(ids=tuple(ids), clear=False)

    def _spelt_out(self, wanted: Description, request: ForgetRequest) -> Target:
        """The values that the words themselves give. Plain words name only what is stored."""
        label, values = wanted.label, wanted.values
        if wanted.claim:
            values = tuple(one.value for one in stated_values(wanted.words) if one.sure and one.label.detail)
            # "Forget that I work at Corvid when you write this" goes on, and may ask for something else.
            values = tuple(
                value for value in values if not is_ordinary(value) and wanted.words.endswith(value)
            )
        if request.command and values:
            return Target(values, named=True)
        if request.command and not (label.detail or label.mine or label.people or wanted.broad):
            values = (wanted.words,)
        elif not label.detail:
            values = tuple(filter(is_distinctive, values))
        return Target(tuple(filter(self._is_stored, values)), named=True)

    def _is_stored(self, value: str) -> bool:
        letters = squash(value)[-9:] if squash(value).isdigit() else squash(value)
        return any(ids_matching_text(self._conn, self._space, lambda text: letters in squash(text)))

    def _person(self, wanted: Description) -> _Person:
        """A sister is also Maria, and Maria a sister, if a fact or a message has said so."""
        relations, names = wanted.label.people, set(wanted.names)
        if wanted.label.detail and not relations:
            return _Person(relations, frozenset())
        mentions = [may_hold(frozenset({one})) for one in wanted.stems]
        for known in self._known(lambda text: any(glance(text) for glance in mentions)):
            if known.label.detail is NAME and known.label.people and known.sure and not known.value.islower():
                first = known.value.split()[0]
                if relations and relations <= _with_wider(known.label.people):
                    names |= {known.value, first}
                elif stems(first) & wanted.stems:
                    names |= {known.value, first}
                    relations = (relations - stems(first)) | (
                        known.label.people if relations else frozenset()
                    )
        return _Person(relations, frozenset(filter(str.isalnum, names)))

    def _known(self, glance: Callable[[str], object]) -> Iterator[_Known]:
        """The facts, then the values that are stated in the notes that pass the glance, oldest first."""
        yield from self._facts
        for id_, text in self._written.items():
            if glance(text := text[:_READ]):
                stated = stated_values(text)
                if len(text) < _BARE_ANSWER and not any(one.sure for one in stated) and len(stems(text)) < 6:
                    stated = stated_values(text, self._question_before(id_))
                yield from (_Known(id_, one.value, one.label, one.sure) for one in stated)

    def _question_before(self, note_id: str) -> str:
        note = notes.get(self._conn, self._space, [note_id]).get(note_id)
        before = facts.before(self._conn, self._space, note, 1) if note else []
        asked = sentences(before[0].text[-400:]) if before and before[0].source == "replied" else []
        return next((sentence for sentence in reversed(asked) if sentence.endswith("?")), "")

    def _details(self, wanted: Label, person: _Person) -> Target:
        """The detail that was asked for, and those that go with it: where someone lives is their address too."""
        target, detail = self._detail(wanted, person), wanted.detail
        for words in detail.also if detail else ():
            also = describe(f"my {words}").label
            more = self._detail(also._replace(stems=also.stems | wanted.stems, old=wanted.old), person)
            target |= more if more.clear or not target else Target()
        if not target and detail is DETAILS["address"]:
            return replace(self._detail(wanted._replace(detail=DETAILS["home"]), person), clear=False)
        return target

    def _detail(self, wanted: Label, person: _Person) -> Target:
        """The values that one person's detail has had."""
        detail, whose = wanted.detail, person.stems
        which = wanted.stems - whose
        if detail is None and not which:
            return Target()
        fitting = [
            known
            for known in self._known(detail.may_be_in if detail else may_hold(which))
            if known.label.detail is detail and which <= known.label.stems
            if (_with_wider(known.label.stems) & whose if whose else not known.label.people)
        ]
        narrower = {one for one, wider in _WIDER.items() if wider & whose}
        chosen = [
            one for one in fitting if one.sure and not one.label.stems - which - whose - narrower - NEUTRAL
        ]
        clear = True
        if not chosen and detail:
            # "My PIN" is clear while there is one. Of a bank PIN and a phone PIN, it is a guess.
            if detail is CODE:
                chosen = fitting if which else []
            else:
                chosen = [one for one in fitting if one.label.mine or not one.label.stems]
            clear = all(one.sure for one in chosen) and len({squash(one.value) for one in chosen}) == 1
        target = joined(self._taken(one, wanted) for one in _of_age(chosen, wanted.old))
        return replace(target, clear=clear)

    def _taken(self, known: _Known, wanted: Label) -> Target:
        """A distinctive value goes everywhere. An age or a "yes" goes only where it was said."""
        value = known.value
        if wanted.part and known.label.part != wanted.part:
            value = "" if known.label.part else value.partition(" ")[0 if wanted.part == "first" else 2]
        if not squash(value):
            return Target()
        if not known.sure and is_ordinary(value):
            said = (one for one in sentences(self._written[known.note_id]) if value in one)
            return self._sentences(known.note_id, self._written[known.note_id], said)
        if is_distinctive(value) or (wanted.detail and not is_ordinary(value)):
            if not (wanted.detail and wanted.detail.proper):
                return Target((value,))
            return Target(tuple(_as_name(form) for form in (value, _LEGAL_FORM.sub("", value))))
        passages = [Passage(known.note_id, value)]
        for source in known.fact.derived_from if known.fact else ():
            literal = squash(value) in squash(self._written.get(source, ""))
            passages.append(Passage(source, value if literal else known.fact.quote or value))  # type: ignore[union-attr]
        return Target(passages=tuple(passages))

    def _topic(self, wanted: Description, person: _Person, command: bool) -> Target:
        """The sentences that have all the words. Nothing says how much of a subject is meant, so it is held."""
        about = wanted.stems - person.stems
        if not about and not person.stems:
            return Target()

        def fits(text: str) -> bool:
            return about <= stems(text) and (not person.stems or person.is_in(text))

        glances = [may_hold(about | {one}) for one in person.stems] or [may_hold(about)]
        ids = ids_matching_text(self._conn, self._space, lambda text: any(glance(text) for glance in glances))
        targets, personal = [], command
        for note in filter(self._sees, notes.get(self._conn, self._space, list(ids)).values()):
            found = [one for one in sentences(note.text[:_READ]) if fits(one)]
            if wanted.claim and not person.stems:
                clauses = (clause for one in found for clause in [*filter(fits, _CLAUSE.split(one))] or [one])
                found = [one for one in clauses if not describe(one).label.people]
            found = [one for one in found if FORGOTTEN not in one or not wanted.label.detail]
            personal |= any(_is_told(note, one) for one in found)
            if found and (note.key or note.kind == "summary"):
                targets.append(Target(passages=(Passage(note.id, note.value or note.text),)))
            elif found:
                own = found if about else [part for one in found for part in _parts_about(person, one)]
                targets.append(self._sentences(note.id, note.text, own))
                names = person.names_in(note.text) if not about else []
                targets.append(Target(tuple(map(_as_name, names))))
        target = joined(targets)
        return replace(target, clear=wanted.claim and command, guessed=not command) if personal else Target()

    def _guess(self, wanted: Description, person: _Person) -> Target:
        """The user's own statements that are nearest in meaning, or the detail that the words name among others."""
        detail = wanted.label.detail
        named = self._details(wanted.label._replace(stems=frozenset()), person) if detail else Target()
        values = [*named.values, *(passage.text for passage in named.passages)]
        asked, shaped = without_asking(wanted.words), detail is not None and bool(detail.shapes)
        if self._nearness is None or not asked or (named and shaped):
            return named
        # "My brother" is nobody else, but "the baby I lost" may have been told in other words.
        own = {"my", "our"} & set(tokens(wanted.words)) and len(wanted.stems - person.stems) < 3
        whose = person if own else _Person(frozenset(), frozenset())
        said = list(islice(self._statements(asked, whose), _MOST_COMPARED))
        phrases = [asked, *map(without_asking, _CLAUSE.split(wanted.words)[:4]), *wanted.narrower]
        near = self._nearness.similarities([*filter(None, phrases)], [text for _, text in said])
        scored, english = [], is_english(wanted.words)
        for (note, text), similarity in zip(said, near, strict=True):
            shared = min(2, len((wanted.label.stems if shaped else wanted.stems) & stems(text)))
            shared += any(value in text for value in values)
            if not (english and is_english(text)):
                similarity += _NEAR_ENOUGH * min(2, in_common(wanted.words, text))
            elif not (shared or shaped) and any(len(one.value) > 7 for one in typed_values(text)):
                # "My passport number is" sounds like any request about personal information.
                similarity -= _PER_WORD
            scored.append((similarity + _PER_WORD * (shared - (not is_personal(text))), note, text))
        scored.sort(key=lambda one: -one[0])
        least = _NEAR_ENOUGH
        if scored and not wanted.narrower:
            least = max(min(least, _BY_CHANCE + _PER_DOUBLING * log2(len(scored))), scored[0][0] - _AS_NEAR)
        best = [(note, text) for score, note, text in scored[:_MOST_GUESSES] if score >= least]
        if not best or any(value in text for value in values for _, text in best):
            return named
        if FORGOTTEN in best[0][1]:
            return Target()  # What was meant has gone already, and the next best is something else.
        return joined(self._sentences(note.id, note.text, [text]) for note, text in best)

    def _statements(self, asked: str, person: _Person) -> Iterator[tuple[Note, str]]:
        """What the user has told, in the notes that recall finds and in the latest, which may have no vectors yet."""
        assert self._nearness is not None
        ids = dict.fromkeys([*self._nearness.search(asked), *islice(reversed(self._written), _LATEST)])
        found = notes.get(self._conn, self._space, ids)
        for note in filter(self._sees, (found[id_] for id_ in ids if id_ in found)):
            for sentence in sentences(note.text[:_READ]):
                if _is_told(note, sentence) and (not person.relations or person.is_in(sentence)):
                    yield note, sentence

    def _sentences(self, note_id: str, text: str, chosen: Iterable[str]) -> Target:
        """These parts of a note, or the whole note if nothing else is in it."""
        chosen = list(chosen)
        if chosen and len(squash(" ".join(chosen))) >= len(squash(text)):
            return Target(ids=(note_id,))
        # The app's copy of the message has other words where the stored one has a marker.
        pieces = (piece.strip() for one in chosen for piece in _MARKER.split(one))
        return Target(passages=tuple(Passage(note_id, piece) for piece in pieces if stems(piece)))

    def _last_message(self) -> list[str]:
        """The user's, with the replies to it."""
        latest = [*filter(self._sees, copies.last_said(self._conn, self._space, 20))]
        said = next((at for at, note in enumerate(latest) if note.source == "said"), -1)
        return [note.id for note in latest[: said + 1]]


def _with_wider(found: frozenset[str]) -> frozenset[str]:
    """A son is also a child, and a husband a partner."""
    return found.union(*(_WIDER.get(one, ()) for one in found))


def _is_told(note: Note, sentence: str) -> bool:
    """Whether the user told this: it is no reply, no lore, no question and no code."""
    own = note.source != "replied" and note.kind not in ("summary", "fragment")
    return own and not sentence.endswith(("?", "？")) and not sentence.startswith(("```", "~~~"))


def _parts_about(person: _Person, sentence: str) -> list[str]:
    """The sentence, or if it also gives other people's details, those of its clauses that do not."""
    if not _only_in_passing(sentence, person):
        return [sentence]
    return [one for one in _CLAUSE.split(sentence) if person.is_in(one) and not _only_in_passing(one, person)]


def _only_in_passing(sentence: str, person: _Person) -> bool:
    """In "I live in Leeds with Tom and our dog Biscuit", the other details are not Tom's."""
    others = (one for one in stated_values(sentence) if one.sure and one.label.detail)
    return bool(person.names_in(sentence)) and any(
        not (one.label.stems | stems(one.value)) & person.stems for one in others
    )


def _as_name(value: str) -> str:
    """A name that is also a word, as Olive is, counts only with its capital."""
    plain = value.isascii() and value.isalpha() and value.istitle() and len(value) <= LONGEST_NAME
    return Proper(value) if plain and is_common(value) else value


def _of_age(found: Sequence[_Known], old: bool | None) -> Sequence[_Known]:
    """ "My old address" spares the new one. A value that is not called old or new is old if another follows it."""
    if old is None or (
        old and len({squash(one.value) for one in found}) == 1 and not any(_called_new(found))
    ):
        return found
    current = [one for one in found if not one.label.old]
    latest = next((one for one in reversed(current) if one.fact), current[-1] if current else None)
    return [one for one in found if (latest is not None and squash(one.value) == squash(latest.value)) != old]


def _called_new(found: Iterable[_Known]) -> Iterator[bool]:
    return (one.label.old is False and one.fact is None for one in found)
