"""From a description to what must go: through facts, then the user's own statements, then search."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from functools import cached_property
from typing import TypeVar

from memthru.forget.attributes import ALSO, BY_NAME
from memthru.forget.descriptions import (
    ANY_CODE,
    LIMITED,
    USER,
    Description,
    describe,
    glance_for,
    owner_named,
    stems,
)
from memthru.forget.echoes import repeating
from memthru.forget.extents import is_everyday, is_ordinary
from memthru.forget.finder import LONGEST_NAME
from memthru.forget.requests import LAST_MESSAGE, LONGEST_VALUE, THIS_CHAT, ForgetRequest, parse_request
from memthru.forget.speech import sentences_of
from memthru.forget.statements import Statement, owners_in, statements
from memthru.notes import FORGOTTEN, Note, Space, now
from memthru.store import copies, facts, notes
from memthru.store.database import Connection
from memthru.store.text_search import glanced
from memthru.text import dates
from memthru.text.folding import fold, squash, words
from memthru.text.kin import relation
from memthru.text.spellings import Proper

T = TypeVar("T")
Search = Callable[[str], Sequence[Note]]

_MOST_GUESSES, _MOST_ECHOED = 3, 200
_BARE_ANSWER = 120
_NAMES = ("name", "home", "employer")
_BANK_DETAILS = (
    "IBAN",
    "account number",
    "bank account number",
    "sort code",
    "routing number",
    "card number",
)
_PART_OF_NAME = re.compile(r"(?i)(?P<first>first|given)[ _]name|(?:last|family)[ _]name|surname")
_LEGAL_FORM = re.compile(r"(?i),? (?:inc|ltd|limited|llc|llp|plc|corp|corporation|gmbh|ag|bv|sa)\.?$")
_BARE_CODE = re.compile(r".{0,16}\d{4}.{0,12}")


@dataclass(frozen=True)
class Target:
    values: tuple[str, ...] = ()
    """Cut out wherever they stand, and kept from coming back."""
    ids: tuple[str, ...] = ()
    """Removed whole, with what was made from them."""
    everything: bool = False
    clear: bool = True
    """False for a guess, which a person has to approve."""

    def __bool__(self) -> bool:
        return bool(self.values or self.ids or self.everything)

    def __or__(self, other: "Target") -> "Target":
        return Target(
            tuple(dict.fromkeys(self.values + other.values)),
            tuple(dict.fromkeys(self.ids + other.ids)),
            self.everything or other.everything,
            all(target.clear for target in (self, other) if target),
        )


class Resolver:
    def __init__(
        self, conn: Connection, space: Space, search: Search | None = None, zone: tzinfo = UTC
    ) -> None:
        self._conn, self._space, self._search, self._zone = conn, space, search, zone

    @cached_property
    def _facts(self) -> list[Note]:
        return copies.keyed_facts(self._conn, self._space)

    @cached_property
    def _written(self) -> list[copies.Written]:
        return copies.written(self._conn, self._space)

    def resolve(self, request: ForgetRequest) -> Target:
        target = Target()
        for about in request.about:
            if about == THIS_CHAT:
                ids = copies.message_ids(self._conn, self._space, request.chat) if request.chat else []
                target |= Target(ids=tuple(ids), clear=False)
            else:
                target |= self._last_message() if about == LAST_MESSAGE else self._described(describe(about))
        if not target.clear:
            # Nothing says which words of a guess matter, so a reply that shares any goes with it.
            for note in notes.get(self._conn, self._space, target.ids[:_MOST_ECHOED]).values():
                echoes = repeating(self._conn, self._space, [note] * (note.source == "said"), note.text)
                target |= Target(ids=tuple(reply.id for reply in echoes))
        return replace(target, clear=target.clear and request.sure)

    def _described(self, wanted: Description) -> Target:
        if wanted.everything:
            return self._everything(wanted.words)
        if wanted.values:
            return Target(wanted.values)
        if wanted.claim:
            return self._claim(wanted)
        if not wanted.attribute and not wanted.stems:
            return Target()
        literal = not (wanted.attribute or wanted.owner or wanted.recalled)
        if literal and (wanted.proper or not self._stated(wanted)) and self._is_written(wanted.words):
            return Target((wanted.words,))
        target = self._detail(wanted)
        if wanted.stems == {"bank"} and wanted.owner == USER:
            for detail in _BANK_DETAILS:
                found = self._detail(describe(f"my {detail}"))
                target |= found if found.clear else Target()
        if wanted.attribute and (also := ALSO.get(wanted.attribute.name)):
            more = self._detail(replace(wanted, attribute=BY_NAME[also]))
            target = target | more if more.clear or not target else target
        if wanted.attribute and wanted.attribute.name == "address" and not target:
            target = replace(self._detail(replace(wanted, attribute=BY_NAME["home"])), clear=False)
        if wanted.attribute and (target or wanted.attribute.shapes):
            return target
        if target and target.clear and not wanted.recalled:
            return target
        return (target if target.clear else Target()) | self._topic(wanted)

    def _everything(self, said: str) -> Target:
        """ "Everything I said yesterday" is that day's messages, and never the whole space."""
        if not LIMITED.search(said):
            return Target(everything=True, clear=False)
        periods = dates.periods(said, now().astimezone(self._zone).date())
        if not periods:
            return self._last_message()
        ids = copies.said_between(self._conn, self._space, *periods[0].bounds(self._zone))
        return Target(ids=tuple(ids), clear=False)

    def _is_written(self, phrase: str) -> bool:
        letters = squash(phrase)
        return any(glanced(self._conn, self._space, lambda text: letters in squash(text)))

    def _detail(self, wanted: Description) -> Target:
        """The values that one person's detail has had."""
        names = self._names_of(wanted.owner or USER)
        known = _of_age([(fact, fact.past) for fact in self._facts if _is_about(fact, wanted, names)], wanted)
        stated = self._stated(wanted)
        narrow = wanted.attribute is None or wanted.attribute.narrow
        theirs = [(id_, one) for id_, one in stated if one.owners & names or (not one.owners and narrow)]
        sure = [(id_, one) for id_, one in theirs if one.sure and wanted.stems <= stems(one.lead)]
        clear = True
        if narrow:
            # "My PIN" is clear while there is one. Of a bank PIN and a phone PIN, it is a guess.
            exact = [(id_, one) for id_, one in sure if not _which(one.lead) - wanted.stems - names]
            same = [fact for fact in known if not _which(fact.key or "") - wanted.stems - names]
            known, sure = (same, exact) if same or exact else (known, sure)
            values = {
                squash(value or "") for value in (*(f.value for f in known), *(s.value for _, s in sure))
            }
            clear = bool(same or exact) or len(values) == 1
        if not known and not sure:
            unowned = [(id_, one) for id_, one in stated if not one.owners and USER in names]
            vague = [
                (id_, one)
                for id_, one in theirs + unowned
                if not narrow or not _which(one.lead) - wanted.stems
            ]
            sure, clear = vague[-_MOST_GUESSES:], False
        chosen = _of_age([((id_, one), one.old) for id_, one in sure], wanted, lambda found: found[1].value)
        labelled = [(fact.value or "", fact.key or "", (fact.id, *fact.derived_from)) for fact in known]
        # Ordinary words that may be no value at all take their message, and are cut nowhere else.
        doubted = tuple(id_ for id_, one in chosen if not one.sure and is_ordinary(one.value))
        labelled += [(one.value, one.lead, (id_,)) for id_, one in chosen if id_ not in doubted]
        sources = [
            (part, ids) for value, label, ids in labelled if (part := _part_asked(value, label, wanted))
        ]
        if wanted.attribute is BY_NAME["employer"]:
            sources += [(_LEGAL_FORM.sub("", value), ids) for value, ids in sources]
        if wanted.attribute and wanted.attribute.name in _NAMES:
            sources = [(_as_name(value), ids) for value, ids in sources]
        target = _target(sources) | Target(ids=doubted)
        for value, ids in sources:
            said = notes.get(self._conn, self._space, set(ids) & set(target.ids)).values()
            target |= Target(ids=tuple(one.id for one in repeating(self._conn, self._space, said, value)))
        return replace(target, clear=clear)

    def _names_of(self, owner: str) -> frozenset[str]:
        """A sister is also Maria, if a fact or a message has said so."""
        if owner == USER:
            return frozenset({USER})
        pairs = [
            {owner_named(fact.key or ""), *words(fact.value or "")[:1]}
            for fact in self._facts
            if fact.subject == USER and owner in (owner_named(fact.key or ""), *words(fact.value or "")[:1])
        ]
        naming = re.compile(
            r"\b(?i:my|our) (?:\w+ )??(\w+)(?:,| is(?: called| named)?|'s name is)? ([A-Z]\w+)"
        )
        glance = glance_for(stems(owner))
        for text in filter(glance, (note.text for note in self._written)):
            pairs += [
                {owner_named(kin), fold(name)} for kin, name in naming.findall(text) if relation(fold(kin))
            ]
        return frozenset({owner}.union(*(pair for pair in pairs if owner in pair))) - {USER}

    def _stated(self, wanted: Description) -> list[tuple[str, Statement]]:
        """Oldest first, each with its note's id."""
        found = []
        for id_, text in _likely(self._written, wanted):
            said = list(statements(text, wanted))
            if len(text) < _BARE_ANSWER and _needs_its_question(text, said, wanted):
                said = list(statements(text, wanted, self._question_before(id_))) or said
            found += [(id_, one) for one in said]
        return found

    def _question_before(self, note_id: str) -> str:
        note = notes.get(self._conn, self._space, [note_id]).get(note_id)
        before = facts.before(self._conn, self._space, note, 1) if note else []
        asked = sentences_of(before[0].text[-400:]) if before and before[0].source == "replied" else []
        return next((sentence for sentence in reversed(asked) if sentence.endswith("?")), "")

    def _mentions(self, wanted: frozenset[str]) -> Iterator[tuple[Note, list[str]]]:
        """The notes that have all these stems in one sentence, each with those sentences."""
        ids = list(glanced(self._conn, self._space, glance_for(wanted)))
        for note in notes.get(self._conn, self._space, ids).values():
            if sentences := [one for one in sentences_of(note.text) if wanted <= stems(one)]:
                yield note, sentences

    def _claim(self, wanted: Description) -> Target:
        """The clauses that say it, in whatever words around the same stems. The request's own words go too."""
        target = Target((wanted.words,))
        for note, sentences in self._mentions(wanted.stems) if wanted.stems else ():
            if note.key:
                mine = owner_named(note.subject or USER) in self._names_of(wanted.owner or USER)
                target |= Target(ids=(note.id,) * mine)
            elif note.kind != "summary":
                clauses = (_clause(sentence, wanted, note.source == "replied") for sentence in sentences)
                target |= _target([(clause, (note.id,)) for clause in clauses if clause])
        if len(target.values) == 1 and not target.ids and not self._is_written(wanted.words):
            return target | self._guesses(wanted.words)
        return target

    def _topic(self, wanted: Description) -> Target:
        """Nothing says how much of a subject is meant, so whole notes are offered for review."""
        about = wanted.stems | ({wanted.owner} - {USER} if wanted.owner and wanted.stems else set())
        ids = [
            note.id
            for note, sentences in (
                self._mentions(stems(" ".join(about))) if about and not wanted.attribute else ()
            )
            if not all(FORGOTTEN in one or parse_request(one) for one in sentences)
        ]
        found = Target(ids=tuple(ids), clear=False) or self._guesses(wanted.words)
        # The subject's name is in the request too, which is stored after this.
        return found | Target((wanted.words,), clear=False) if found and not wanted.attribute else found

    def _guesses(self, about: str) -> Target:
        found = self._search(about) if self._search else ()
        picks = [note for note in found if note.kind != "summary" and not parse_request(note.text)]
        if any(FORGOTTEN in note.text for note in picks[:1]):
            return Target()
        return Target(ids=tuple(note.id for note in picks[:_MOST_GUESSES]), clear=False)

    def _last_message(self) -> Target:
        ids = []
        for note in copies.last_said(self._conn, self._space, 20):
            ids.append(note.id)
            if note.source == "said":
                return Target(ids=tuple(ids), clear=False)
        return Target()


def _target(found: Iterable[tuple[str, tuple[str, ...]]]) -> Target:
    """Each value with the notes that state it. An age or a "yes" is too common to cut everywhere."""
    target = Target()
    for value, ids in found:
        letters = squash(value)
        common = (
            len(letters) < 2
            or (letters.isdigit() and len(letters) < 4)
            or letters in (b"yes", b"no", b"true")
        )
        target |= Target(ids=ids) if common or len(value) > LONGEST_VALUE else Target((value,))
    return target


def _as_name(value: str) -> str:
    plain = value.isascii() and value.isalpha() and value.istitle() and len(value) <= LONGEST_NAME
    return Proper(value) if plain and is_everyday(value) else value


def _part_asked(value: str, label: str, wanted: Description) -> str:
    """Of a name that was given under `label`, the first or the last if only that is meant. It may have none."""
    asked, given = _PART_OF_NAME.search(wanted.words), _PART_OF_NAME.search(label)
    if asked is None:
        return value
    if given:
        return value if given.lastgroup == asked.lastgroup else ""
    return value.partition(" ")[0 if asked["first"] else 2]


def _likely(written: Sequence[copies.Written], wanted: Description) -> list[copies.Written]:
    """A glance that spares most of a large space the real reading."""
    attribute = wanted.attribute
    if attribute is None or (attribute.narrow and wanted.stems):
        glance = glance_for(wanted.stems)
        return [note for note in written if glance(note.text) or _BARE_CODE.fullmatch(note.text)]
    return [note for note in written if attribute.may_be_in(note.text)]


def _needs_its_question(text: str, said: Sequence[Statement], wanted: Description) -> bool:
    shaped = wanted.attribute is not None and bool(wanted.attribute.shapes)
    return shaped and not any(one.owners for one in said) and bool(re.search(r"\d{4}|@|\d \w", text))


def _which(label: str) -> frozenset[str]:
    """The words of "my bank PIN is" that say which one."""
    phrase = re.split(
        r"(?i)\b(?:my|our|the|your|his|her)\b(?<!for my)(?<!for the)(?<!to my)(?<!to the)", label
    )[-1]
    return stems(
        re.sub(r"(?i)\b(?:old|new|current|changed|still|called|named)\b", "", ANY_CODE.sub("", phrase))
    )


def _is_about(fact: Note, wanted: Description, names: frozenset[str]) -> bool:
    key, subject = (fact.key or "").replace("_", " "), fact.subject or USER
    if names == {USER} and stems(subject) & wanted.stems:
        # The subject is a thing of the user's, as the locker is whose code is asked for.
        key, subject = f"{subject} {key}", USER
    label = describe(f"my {key}")
    owners = {owner_named(subject), *words(subject)[:1]}
    if USER in owners:
        # The key can name the owner, as "sister's phone" and "cat name" do.
        owners = set(owners_in(f"my {key}", "")) | (names & label.stems)
        if wanted.attribute and wanted.attribute.name == "name" and owner_named(key) in names - {USER}:
            return True
    same = wanted.attribute is None or label.attribute is wanted.attribute
    return bool(owners & names) and same and wanted.stems <= stems(key)


def _of_age(
    found: Sequence[tuple[T, bool | None]], wanted: Description, value: Callable[[T], str] = repr
) -> list[T]:
    """ "My old address" spares the new one. What is not called old or new is old if a later value follows it."""
    if wanted.age is None or not found:
        return [one for one, _ in found]
    latest = next((squash(value(one)) for one, old in reversed(found) if not old), None)
    if wanted.age == "old" and len(found) == 1 and found[0][1] is None:
        return [found[0][0]]
    return [one for one, _ in found if (squash(value(one)) == latest) == (wanted.age == "new")]


def _clause(sentence: str, wanted: Description, replied: bool) -> str | None:
    """The part of a sentence that makes the claim, unless it makes it of someone else."""
    clauses = re.split(
        r"(?i)[,;:] | (?:and|but|because|so) (?=(?:i|my|we|our|he|she|they|you|your)\b)", sentence
    )
    clause = next((one for one in clauses if wanted.stems <= stems(one)), sentence).strip(" .!?")
    owners = owners_in(clause, "")
    others = owners and wanted.owner and wanted.owner not in owners and not re.match(r"(?i)i\b", clause)
    return None if others and not replied else clause
