"""What the index keeps of a note: for each passage its terms, its size and a few traits, and never its text."""

import re
from collections.abc import Sequence
from datetime import tzinfo
from typing import NamedTuple
from zlib import crc32

from memthru import tokens
from memthru.notes import Note
from memthru.recall import block, lexicon, passages
from memthru.recall.meaning import cues_of
from memthru.text import dates, terms
from memthru.text.words import ENGLISH_STOP_WORDS
from memthru.text.words import words as words_of

# Bits of a row's `flags`. A row with no kind is one that was removed.
KINDS = {"message": 1, "fact": 2, "journal": 4, "summary": 8}
REPLY, INFERRED, PERSONAL, STANDING, QUESTION, PINNED, PAST, TIMED = (16 << bit for bit in range(8))
FLAGS = TIMED << 1

SELF = frozenset("i im ive my me mine myself we our us".split())
_STANDING_WORDS = frozenset(
    """allergic allergy allergies intolerant intolerance coeliac celiac phobia aversion averse vegan vegetarian
    pescatarian halal kosher diabetic sober teetotal prefer prefers preference dislike dislikes diet strictly
    exclusively objection""".split()
)
_STANDING = re.compile(
    r"\b(?:(?:i|we)(?: m| am| ve| have| d| would)?|im|ive)(?: \w+ly| just| also| do| much| still| a| an)? "
    r"(?:hate|detest|loathe|despise|avoid|refuse|never|always|only|can ?t(?! wait| believe)|cannot|won ?t|will not"
    r"|rather|follow|stick to|insist|require|(?:don ?t|do not) (?!know|think|see|get|mean|remember)|unable"
    r"|not (?:a|into|interested|keen|comfortable)|(?:need|try|have) to avoid|afraid|scared|terrified|opposed"
    r"|against|sensitive|strong|severe|(?:\w+ )?fear|no interest|struggle|find (?:\w+ ){1,5}(?:hard|difficult|boring))"
    r"|^(?:please )?(?:always|never|from now on|don t ever)\b"
)
_TIME_WORDS = frozenset(
    """yesterday tomorrow ago last next recently since week weeks weekend month months year years today tonight
    just earlier soon""".split()
)
_SENTENCE = re.compile(r"[^.!?。！？\n]+[?？]?")
_ASKING = frozenset("what whats where when who which why how".split())
_NOT_NAMES = frozenset("user assistant system human bot ai".split())


class Passage(NamedTuple):
    start: int
    end: int
    terms: list[int]
    cost: int
    """Tokens of its line in a block."""
    flags: int
    digest: int
    """Of its words, to tell repeats."""
    meant: tuple[float, float]
    """The bounds of the first time that it names; zeros where it names none."""


def passages_of(note: Note, zone: tzinfo, known: dict[str, tuple[int, ...]]) -> list[Passage]:
    spans = passages.split(note.text)
    day = note.day(zone)
    found: list[Passage] = []
    for start, end in spans:
        text = note.text[start:end]
        words = words_of(text)
        named = dates.periods(text, day)
        meant = [period for period in named if period.unit != "year" and not note.approximate]
        cues = words_of(cues_of(note)) if not start and (note.quote or note.cues) else []
        joined = " ".join(words + cues)
        flags = TIMED * bool(named or not _TIME_WORDS.isdisjoint(words))
        flags |= STANDING * bool(not _STANDING_WORDS.isdisjoint(words + cues) or _STANDING.search(joined))
        flags |= PERSONAL * (note.kind != "message" or not SELF.isdisjoint(words))
        flags |= QUESTION * (note.kind == "message" and _only_asks(text, words))
        line = block.passage_line(note, text, named, day, len(spans) > 1)
        found.append(
            Passage(
                start,
                end,
                terms.terms(words + cues, known) + lexicon.marks(words + cues),
                tokens.count(line + "\n"),
                flags,
                digest_of(words),
                meant[0].bounds(zone) if meant else (0.0, 0.0),
            )
        )
    return found


def flags_of(note: Note) -> int:
    """The bits that all of a note's passages share."""
    source = REPLY * (note.source == "replied") | INFERRED * (note.source == "inferred")
    return KINDS[note.kind] | source | PINNED * note.pinned | PAST * note.past


def edition_of(note: Note) -> int:
    """Changes whenever `passages_of` would."""
    about = f"{note.quote} {note.cues} {note.kind} {note.source} {note.speaker} {note.time.timestamp()}"
    return crc32(note.text.encode(errors="replace"), crc32(about.encode(errors="replace")))


def digest_of(words: Sequence[str]) -> int:
    return crc32(" ".join(words).encode())


def speaker_of(name: str | None) -> int:
    """A number for a speaker's first name; 0 for none, or for one that is an everyday word."""
    first = next(iter(words_of(name[:80])), "") if name else ""
    return 0 if len(first) < 2 or first in ENGLISH_STOP_WORDS or first in _NOT_NAMES else digest_of([first])


def _only_asks(text: str, words: list[str]) -> bool:
    if "?" not in text and "？" not in text:
        return 2 < len(words) < 12 and words[0] in _ASKING and text.rstrip()[-1] not in ".!"
    told = sum(len(part) for part in _SENTENCE.findall(text) if part[-1] not in "?？")
    return told < 16 and len(words) < 20
