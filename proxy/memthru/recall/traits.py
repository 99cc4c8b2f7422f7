"""What the index keeps of a note: for each sentence its terms, its size and a few traits, and never its text."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from memthru import threads, tokens
from memthru.notes import Note
from memthru.recall import block, passages
from memthru.text import dates, languages, prompts
from memthru.text.quotes import VERY_LONG, pasted_spans
from memthru.text.terms import language_terms, terms
from memthru.text.values import typed_values
from memthru.text.words import word_list, words

# Bits of a row's `flags`. A row with no kind is one that was removed.
KINDS = {"message": 1, "fact": 2, "journal": 4, "summary": 8}
REPLY, INFERRED, PINNED, PAST, SENSITIVE, WRONG = (1 << bit for bit in range(4, 10))
FIRST_PERSON, QUESTION, TIMED, NUMBER, NAME, LEANS, REFERS, CONTACT, CODE, PASTED = (
    1 << bit for bit in range(10, 20)
)
OF_WORDS = ~(FIRST_PERSON - 1) & (2 * PASTED - 1)
"""The bits that are read from a sentence's words. The others are its note's."""

READ_IN_FULL = 256
"""Rows of a note. Of the rest, as in a pasted log, only the words are kept."""

_CUE_CHARACTERS, _SAMPLED = 400, 2000
_STORED = np.dtype("<u4")
# Packed sentences are a head (stamp, edition, how many), so many numbers for each sentence, and then all terms.
_HEAD, _WIDTH = 3, 8
_SAMPLE = (
    "Did Ada's children go running last Friday? It was 40 euros, so ring 07700 900123.\n"
    "Meine Schwestern kommen morgen mit den Kindern.\nВчера мы были у сестры.\n我的猫明天三岁。"
)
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
    # A long message is as often the user's own as a document, and is not judged by its length here.
    said_briefly = note.kind == "message" and note.source == "said" and len(note.text) <= VERY_LONG
    pasted = pasted_spans(note.text) if said_briefly else []
    found: list[Sentence] = []
    spans = passages.spans_of(note)
    for start, end in threads.giving_way(spans[:READ_IN_FULL], every=5):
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
        flags |= PASTED * any(
            2 * (min(end, last) - max(start, first)) > end - start for first, last in pasted
        )
        cost = tokens.count(block.body(note, text, named, day))
        bounds = meant[0].bounds(zone) if meant else (0.0, 0.0)
        own = terms(said + cues, known) + language_terms(cues or said)
        found.append(Sentence(start, end, cost, flags, prompts.digest_of(said), *bounds, own))
    return found + _skimmed(note.text, spans[READ_IN_FULL:], found, known)


def _skimmed(
    text: str, spans: Sequence[block.Span], read: Sequence[Sentence], known: dict[str, tuple[int, ...]]
) -> list[Sentence]:
    """The rest of a long note, by its words alone. Its language and its tokens go by the part that was read."""
    if not spans:
        return []
    foreign = bool(language_terms(words(text[max(spans[0][0] - _SAMPLED, 0) : spans[0][0]])))
    density, found = sum(one.cost for one in read) / read[-1].end, []
    for start, end in threads.giving_way(spans):
        said = words(text[start:end])
        own = terms(said, known) + (language_terms(said) if foreign else [])
        cost = math.ceil(density * (end - start))
        found.append(Sentence(start, end, cost, read[0].flags & CODE, prompts.digest_of(said), 0, 0, own))
    return found


def packed(note: Note, sentences: Sequence[Sentence], zone: tzinfo) -> bytes:
    """A note's sentences as they are stored beside its vectors, so that loading a space need not read its text."""
    return stamp(zone) + _packed(edition_of(note), sentences)


def is_packed_from(data: bytes, note: Note, zone: tzinfo) -> bool:
    """Whether they were read from these very words, and in the way that they would be now."""
    return data.startswith(stamp(zone) + edition_of(note).to_bytes(_STORED.itemsize, "little"))


def unpacked(packs: Sequence[bytes]) -> tuple[dict[str, NDArray[Any]], NDArray[np.uint32], NDArray[np.intp]]:
    """Of several notes: columns with a row for each sentence, all their terms, and how many rows each note has."""
    numbers = np.frombuffer(b"".join(packs), _STORED)
    sizes = np.fromiter(map(len, packs), np.intp, len(packs)) // _STORED.itemsize
    heads = sizes.cumsum() - sizes
    counts = numbers[heads + 2].astype(np.intp)
    rows = (heads + _HEAD - (counts.cumsum() - counts) * _WIDTH).repeat(counts) + np.arange(
        counts.sum()
    ) * _WIDTH
    places = rows + np.arange(_WIDTH)[:, None]
    *plain, meant_from, meant_to, lengths = numbers[places]
    is_term = np.ones(len(numbers), np.bool_)
    is_term[places] = is_term[heads + np.arange(_HEAD)[:, None]] = False
    ends = lengths.cumsum(dtype=np.int64)
    columns = dict(zip(Sentence._fields, (*plain, 60.0 * meant_from, 60.0 * meant_to), strict=False))
    columns |= {"terms_from": ends - lengths, "terms_to": ends, "edition": numbers[heads + 1].repeat(counts)}
    return columns, numbers[is_term], counts


def _packed(edition: int, sentences: Sequence[Sentence]) -> bytes:
    numbers = [edition, len(sentences)]
    for one in threads.giving_way(sentences, every=200):
        minutes = (min(max(int(time // 60), 0), 2**32 - 1) for time in (one.meant_from, one.meant_to))
        numbers += (*one[:5], *minutes, len(one.terms))
    parts = (numbers, *(one.terms for one in sentences))
    # Sentence by sentence, since one call for all of a long note would keep other threads waiting.
    return b"".join(np.array(some, _STORED).tobytes() for some in threads.giving_way(parts, every=200))


@lru_cache(8)
def stamp(zone: tzinfo) -> bytes:
    """How `packed` begins. It changes with the time zone, any language's words, and what is made of a sample."""
    sample = Note(kind="message", source="said", text=_SAMPLE, time=datetime(2026, 1, 15, 12, tzinfo=UTC))
    about = f"{passages.RECIPE} {zone} {[languages.data(code) for code in languages.CODES]}"
    checksum = crc32(_packed(0, sentences_of(sample, zone, {})), crc32(about.encode()))
    return checksum.to_bytes(_STORED.itemsize, "little")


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
