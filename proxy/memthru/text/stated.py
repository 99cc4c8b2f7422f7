"""Finds the personal details that a text states, as in "my sister's number is 415 555 0199"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memthru.notes import Note
from memthru.text.details import CODE, DETAILS, NAME, WORDS, Detail, Label, label, last_noun, stems, tokens
from memthru.text.detection import is_english
from memthru.text.kin import relation
from memthru.text.values import AFTER_STREET, Typed, is_ordinary, is_year, typed_values

_LEAD, _VALUE = 120, 200
"""How many characters are read before a value, and of it."""
_CLAUSE = re.compile(
    r"(?i)[.!?;] |\n|, (?!i'?m\b)|(?<!is): | (?:and|but) (?=(?:my|mine|i|the|our|his|her|cc)\b)|, or "
)
_OPENS_LABEL = re.compile(r"(?i)\b(?:my|our|his|her|their|i|we)\b")
_COMPANY = re.compile(r"(?i) with (?:my|our) [\w-]+")
_LINK = re.compile(
    r"(?i)(?: is| was| are|'s(?= \d)| ?[:=]| changed to)(?: now| still| actually)?(?: called)?:?\s"
)
_TRAIL = re.compile(r"(?i),? (?:is|that's) ((?:my|our) [\w' ]{1,40})")
_KIN_NAMED = re.compile(r"(?=\b([a-z]+)((?:,| is called| is named| named| called| is)? )[A-Z])")
_CAPITAL = r"(?!I\b)(?:[A-Z]\.(?= [A-Z])|(?:[ae]l-|[dl]')?[^\W\da-z_][\w&'-]*+)"
# In "Procter and Gamble" the name goes on. In "Corvid and Maria works at Vale" it has ended.
_AND = r"and(?= [A-Z]\w*+(?:[,.!]|$| (?:as|in|now|since)\b))"
_PARTICLES = rf"(?:(?:{'|'.join(sorted(WORDS['particles']))}) ){{0,2}}"
_PROPER = re.compile(rf"(?:(?:St|Dr|Mt)\. )?{_CAPITAL}(?: (?:{_PARTICLES}|{_AND} ){_CAPITAL})*")
_ENDS = "|".join(sorted(WORDS["ends"]))
_PHRASE = re.compile(rf"(?i)(?:(?!(?:{_ENDS})\b)[\w$£€][\w'$£€-]*+ ?){{1,8}}")
_BY_SHAPE = {"email": DETAILS["email"], "address": DETAILS["address"], "card": DETAILS["card"]}


class Stated(NamedTuple):
    value: str
    label: Label
    sure: bool
    """The words say that this is the detail's value. "My password is expired" may give no password."""


def stated_values(text: str, question: str = "") -> list[Stated]:
    """`question` is what the assistant had asked, which says what a bare answer is."""
    text = text.replace("’", "'")
    found: dict[tuple[int, Detail | None], Stated] = {}
    for start, stated in (*_worded(text), *_typed(text, question)):
        # A house number has the shape of a code, and is only the beginning of the value.
        place = start, stated.label.detail
        if place not in found or len(stated.value) >= len(found[place].value):
            found[place] = stated
    return [found[place] for place in sorted(found, key=lambda place: place[0])]


def fact_label(fact: Note) -> Label:
    """What a fact's subject and key say of its value, however an extractor worded them."""
    key = (fact.key or "").replace("_", " ")
    words = f"my {key}" if fact.subject in (None, "user") else f"my {fact.subject}'s {key}"
    told = ((detail, verb) for detail in DETAILS.values() for verb in detail.told.finditer(words))
    found = label(words, last_noun(words) or next(told, None))
    if found.detail is None and found.people and found.stems == found.people:
        found = found._replace(detail=NAME)  # as in `ex: Daniel`
    return found._replace(old=True if fact.past else found.old)


def is_personal(sentence: str) -> bool:
    """Whether a sentence speaks of the speaker. In a language other than English, any may."""
    return not WORDS["mine"].isdisjoint(tokens(sentence)) or not is_english(sentence)


def _lead(text: str, start: int, floor: int = 0) -> str:
    """The clause that leads up to `start`."""
    return _COMPANY.sub("", _CLAUSE.split(text[max(floor, start - _LEAD) : start].rstrip(" \n") + " ")[-1])


def _labelled(lead: str, cue: tuple[Detail, re.Match[str]] | None) -> Label:
    """In "for the delivery my number is", the label begins at "my"."""
    opens = [word.start() for word in _OPENS_LABEL.finditer(lead, 0, cue[1].start() if cue else len(lead))]
    return label(" " * opens[-1] + lead[opens[-1] :] if opens else lead, cue)


def _typed(text: str, question: str) -> Iterator[tuple[int, Stated]]:
    floor = 0
    for typed in typed_values(text):
        lead, floor = _lead(text, typed.start, floor), typed.end
        if not stems(lead):
            trail = _TRAIL.match(text, typed.end)
            lead = trail[1] if trail else re.sub(r"(?i)\byour\b", "my", question) or lead
        fitting = [detail for detail in DETAILS.values() if typed.shape in detail.shapes]
        told = ((detail, verb) for detail in fitting for verb in detail.told.finditer(lead))
        cue = last_noun(lead, fitting) or next(told, None)
        found = _labelled(lead, cue)
        detail = found.detail or _by_shape(typed)
        if detail and (detail is CODE or not is_year(typed.value)):
            sure = bool(cue or found.people or (found.mine and not found.stems))
            yield typed.start, Stated(typed.value, found._replace(detail=detail), sure)


def _by_shape(typed: Typed) -> Detail | None:
    if typed.shape == "phone" and sum(map(str.isdigit, typed.value)) >= 9:
        return DETAILS["phone"]
    return _BY_SHAPE.get(typed.shape)


def _worded(text: str) -> Iterator[tuple[int, Stated]]:
    for start, lead, cue in _openings(text):
        found = _labelled(lead, cue)
        if stated := _value(text[start : start + _VALUE], found):
            yield start, Stated(stated[0], found, stated[1] and (cue is not None or found.mine))
    for kin in _KIN_NAMED.finditer(text):
        if relation(kin[1]) and (name := _PROPER.match(text[kin.end(2) : kin.end(2) + _VALUE])):
            former = "ex " * text[: kin.start()][-3:].lower().startswith("ex")
            whose = label(f"my {former}{kin[1]}", None)._replace(detail=NAME)
            yield kin.end(2), Stated(name[0].partition(" and ")[0].removesuffix("'s"), whose, True)


def _openings(text: str) -> Iterator[tuple[int, str, tuple[Detail, re.Match[str]] | None]]:
    """Where a value may begin, with the words before it: after "my employer is", or after "I work at"."""
    for link in _LINK.finditer(text):
        lead = _lead(text, link.start())
        yield link.end(), lead, last_noun(lead)
    for detail in DETAILS.values():
        for verb in detail.told.finditer(text):
            lead = _lead(text, verb.end())
            if again := list(detail.told.finditer(lead)):
                yield verb.end() + 1, lead, (detail, again[-1])


def _value(rest: str, found: Label) -> tuple[str, bool] | None:
    """The value with which these words begin, and whether it looks like one."""
    detail, rest = found.detail, re.sub(r"^(?:an?|the) ", "", rest)
    name = detail.name if detail else None
    if name == "age":
        return (age[0], True) if (age := re.match(r"\d\d?(?![\w%:]|[.,]\d)", rest)) else None
    if quoted := re.match(r"[\"“'`]([^\"”'`]+)", rest):
        return quoted[1], True
    if detail is CODE and found.stems & stems("password passphrase") and (word := rest.split(maxsplit=1)[:1]):
        password = word[0].rstrip(".,;)")  # it can hold any punctuation
        return (password, not is_ordinary(password)) if password else None
    typed = next((one for one in typed_values(rest) if one.start <= 1), None)
    if typed and (name != "address" or typed.shape == "address"):
        return (typed.value, True) if detail is None or typed.shape in detail.shapes else None
    if name != "address" and (proper := _PROPER.match(rest)) and (detail is None or not detail.shapes):
        value = proper[0].partition(" and ")[0] if detail is NAME else proper[0]
        return value.removesuffix("'s"), True
    if not (phrase := _PHRASE.match(rest)) or not stems(value := phrase[0].strip()):
        return None
    if name == "address":
        more = AFTER_STREET.match(rest, len(value))
        return (value + (more[0] if more else ""), True) if re.search(r"\d|, [A-Z]", rest[:40]) else None
    if detail and detail.shapes and detail is not CODE:
        return None
    return value, detail not in (None, NAME) and (name == "job" or not is_ordinary(value))
