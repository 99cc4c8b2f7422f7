"""What the index keeps of a note: for each sentence its terms, its size and a few traits, and never its text."""

import re
from datetime import tzinfo
from typing import NamedTuple
from zlib import crc32

from memthru import tokens
from memthru.notes import Note
from memthru.recall import block, passages
from memthru.text import dates, prompts
from memthru.text.terms import language_terms, terms
from memthru.text.values import typed_values
from memthru.text.words import word_list, words

# Bits of a row's `flags`. A row with no kind is one that was removed.
KINDS = {"message": 1, "fact": 2, "journal": 4, "summary": 8}
REPLY, INFERRED, PINNED, PAST, SENSITIVE, WRONG = (1 << bit for bit in range(4, 10))
FIRST_PERSON, QUESTION, TIMED, NUMBER, NAME, LEANS, REFERS, CONTACT, CODE = (
    1 << bit for bit in range(10, 19)
)
OF_WORDS = ~(FIRST_PERSON - 1) & (2 * CODE - 1)
"""The bits that are read from a sentence's words. The others are its note's."""

_CUE_CHARACTERS = 400
_DIGIT = re.compile(r"\d")
_CONTACT_CLUE = re.compile(r"@|\d\d\d")


class Sentence(NamedTuple):
    start: int
    end: int
    cost: int
    """Tokens of its words in a block."""
    flags: int
    digest: int
    """Of its words, to tell repeats."""
    meant_from: float
    meant_to: float
    """The bounds of the first time that it names; zeros where it names none."""
    terms: list[int]


def sentences_of(note: Note, zone: tzinfo, known: dict[str, tuple[int, ...]]) -> list[Sentence]:
    day = note.day(zone)
    code = CODE * ("```" in note.text)
    found: list[Sentence] = []
    for start, end in passages.spans_of(note):
        text = note.text[start:end]
        said, named = words(text), dates.periods(text, day)
        meant = [period for period in named if period.unit != "year" and not note.approximate]
        cues = words(cues_of(note)) if not start and (note.quote or note.cues) else []
        flags = code | TIMED * bool(named or not word_list("time").isdisjoint(said))
        flags |= FIRST_PERSON * (note.kind != "message" or not prompts.FIRST_PERSON.isdisjoint(said))
        flags |= QUESTION * (note.kind == "message" and text.rstrip().endswith(("?", "？")))
        flags |= NUMBER * bool(_DIGIT.search(text) or not word_list("numbers").isdisjoint(said))
        flags |= NAME * bool(prompts.names_in(text)) | LEANS * prompts.leans(said)
        flags |= REFERS * (not prompts.REFERRING.isdisjoint(said))
        flags |= CONTACT * bool(_CONTACT_CLUE.search(text) and _has_contact(text))
        cost = tokens.count(block.body(note, text, named, day))
        bounds = meant[0].bounds(zone) if meant else (0.0, 0.0)
        own = terms(said + cues, known) + language_terms(cues or said)
        found.append(Sentence(start, end, cost, flags, prompts.digest_of(said), *bounds, own))
    return found


def flags_of(note: Note) -> int:
    """The bits that all of a note's sentences share."""
    source = REPLY * (note.source == "replied") | INFERRED * (note.source == "inferred")
    marks = PINNED * note.pinned | PAST * note.past | WRONG * note.wrong
    return KINDS[note.kind] | source | marks | SENSITIVE * bool(note.sensitive)


def edition_of(note: Note) -> int:
    """Changes whenever `sentences_of` would."""
    about = f"{note.quote} {note.cues} {note.kind} {note.source} {note.speaker} {note.time.timestamp()}"
    return crc32(note.text.encode(errors="replace"), crc32(about.encode(errors="replace")))


def cues_of(note: Note) -> str:
    """The other words that a note is found by."""
    return " ".join(filter(None, (note.quote, *note.cues)))[:_CUE_CHARACTERS]


def _has_contact(text: str) -> bool:
    return any(value.shape in ("phone", "email") for value in typed_values(text))
