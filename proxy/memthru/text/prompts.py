"""What recall reads from a prompt's words: its keywords, the times and speakers it names, and what it follows up.

What the prompt is after is a matter for the heads in `intents/`.
"""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from zlib import crc32

from memthru.notes import FORGOTTEN, storable
from memthru.text import dates, salience, shorthand
from memthru.text.detection import language_of
from memthru.text.terms import terms
from memthru.text.words import (
    ENGLISH_STOP_WORDS,
    STOP_WORDS,
    are_listed,
    without_stop_words,
    word_list,
    words,
)

_HEAD, _TAIL = 300, 700
_EARLIER_CHARACTERS, _EARLIER_WEIGHT = 240, 0.7
_MOST_TERMS = 48
_GREETING = 30  # in characters
_SOON = timedelta(60)
_LOW = -0.4

FIRST_PERSON = word_list("first_person")
_PRONOUNS, _POINTERS = word_list("pronouns"), word_list("pointers")
REFERRING = _PRONOUNS | _POINTERS
_TELLING = word_list("telling")
_NOT_NAMES = frozenset("user assistant system human bot ai".split())
_COMING_UP = re.compile(r"\bcoming up\b(?! with)|\bupcoming\b", re.IGNORECASE)
_CAPITALISED = re.compile(r"(?<=[^\W\d_] |, )[A-ZÀ-ÞА-Я][^\W\d_]+")
_NAME = re.compile(r"([^\W\d_]{2,40})(['’]s?(?!\w))?(,?)")


@dataclass(frozen=True, slots=True)
class ParsedQuery:
    text: str
    """What to embed: the words, shortened, with "I" and "my" in place of a speaker's name."""
    earlier: str
    """What a follow-up refers to; empty for a prompt that stands alone."""
    terms: dict[int, float]
    """With how much each counts. Those of `earlier` count less."""
    names: frozenset[int]
    """The terms that were written with a capital."""
    digest: int
    periods: tuple[tuple[float, float], ...]
    past_periods: tuple[tuple[float, float], ...]
    """The same, with "Monday" as the last one wherever no word shows that the next is meant."""
    speakers: tuple[int, ...]
    size: int
    """In keywords. A script without spaces has one for each character, so there it goes by length."""
    vague: bool
    """It names no subject, as in "what did we talk about yesterday?"."""
    of_talk: bool
    """It has a word for telling or remembering."""
    opening: bool
    """No more than a greeting came before it in its chat."""
    question: bool
    first_person: bool
    when: bool
    low: bool


def read(
    text: str, earlier: Sequence[tuple[str, str]], now: datetime, zone: tzinfo, speakers: Container[int]
) -> ParsedQuery:
    typed = _clipped(text)
    as_typed = words(typed)
    text, named = _as_the_speaker(shorthand.spelled_out(typed, as_typed), speakers)
    local = now.astimezone(zone)
    periods = dates.periods(text, local.date()) or _to_come(text, local)
    past = dates.periods(text, local.date(), untensed="past") if periods else []
    undated = text
    for period in periods:
        undated = re.sub(re.escape(period.words), " ", undated, flags=re.IGNORECASE)
    said = words(undated)
    language = language_of(as_typed)
    content = [word for word in without_stop_words(said, language) if word not in _TELLING]
    asked = list(dict.fromkeys(terms(content)))
    context = "" if periods else _referred_to(said, len(asked), earlier)
    weights = dict.fromkeys(terms(words(context))[-_MOST_TERMS // 2 :], _EARLIER_WEIGHT)
    weights |= dict.fromkeys(asked[:16] + asked[16:][16 - _MOST_TERMS :], 1.0)
    return ParsedQuery(
        text=text.strip() or typed,
        earlier=context,
        terms=weights,
        names=frozenset(terms(words(" ".join(names_in(f"{undated}\n{context}"))))),
        digest=digest_of(as_typed),
        periods=tuple(period.bounds(zone) for period in periods),
        past_periods=tuple(period.bounds(zone) for period in past),
        speakers=named,
        size=min(len(asked), len(text) // 4 + 1),
        vague=are_listed(content, "no_subject", language),
        of_talk=not _TELLING.isdisjoint(said),
        opening=sum(len(text) for role, text in earlier if role == "user") <= _GREETING,
        question=typed.endswith(("?", "？")),
        first_person=not FIRST_PERSON.isdisjoint(said),
        when=not word_list("when").isdisjoint(said),
        low=salience.emotion(text) <= _LOW,
    )


def embedded_text(text: str, speakers: Container[int]) -> str:
    """`Prompt.text` alone."""
    typed = _clipped(text)
    return _as_the_speaker(shorthand.spelled_out(typed, words(typed)), speakers)[0].strip() or typed


def names_in(text: str) -> list[str]:
    """The words with a capital that do not open a sentence."""
    return _CAPITALISED.findall(text)


def leans(said: Sequence[str]) -> bool:
    """Whether a sentence needs the one before it to be understood, as "it was 40 dollars" does."""
    content = sum(word not in STOP_WORDS for word in said)
    return content <= 6 and not REFERRING.isdisjoint(said[:2])


def digest_of(said: Sequence[str]) -> int:
    return crc32(" ".join(said).encode())


def speaker_of(name: str | None) -> int:
    """A number for a speaker's first name; 0 for none, or for one that is an everyday word."""
    first = next(iter(words(name[:80])), "") if name else ""
    return 0 if len(first) < 2 or first in ENGLISH_STOP_WORDS or first in _NOT_NAMES else digest_of([first])


def _to_come(text: str, now: datetime) -> list[dates.Period]:
    if not (asked := _COMING_UP.search(text)):
        return []
    return [dates.Period(asked[0], now.date(), now.date() + _SOON, "month", False, (now.hour + 1, 24))]


def _clipped(text: str) -> str:
    """What is asked stands at the start or the end of a long message."""
    if len(text) > _HEAD + _TAIL:
        text = f"{text[:_HEAD]} {text[-_TAIL:]}"
    return storable(text).replace(FORGOTTEN, " ").strip()


def _as_the_speaker(text: str, speakers: Container[int]) -> tuple[str, tuple[int, ...]]:
    """People say "my dog" where a question says "Ada's dog"."""
    named: dict[int, None] = {}

    def replace(match: re.Match[str]) -> str:
        speaker = speaker_of(match[1])
        if not speaker or speaker not in speakers:
            return match[0]
        before = text[: match.start()].rstrip().lower()
        # "Ada, what is..." and "thanks, Ada" speak to Ada, not of her.
        if (match[3] and not before) or (not match[2] and before.endswith(("hi", "hey", "hello", "thanks"))):
            return ""
        if before.endswith(",") and not text[match.end() :].strip("?!. "):
            return ""
        named[speaker] = None
        return ("my" if match[2] else "I") + match[3]

    return (_NAME.sub(replace, text) if speakers else text), tuple(named)


def _referred_to(said: list[str], keywords: int, earlier: Sequence[tuple[str, str]]) -> str:
    """The words before a follow-up: the user's last, and the turns around them if those say little."""
    follows = keywords <= 1 or said[0] in word_list("connectives")
    follows = follows or (keywords <= 8 and not _PRONOUNS.isdisjoint(said))
    if not earlier or not (follows or (keywords <= 3 and not _POINTERS.isdisjoint(said))):
        return ""
    parts: list[str] = []
    found = 0
    newest_first = earlier[-6:][::-1]
    for _, text in sorted(newest_first, key=lambda message: message[0] != "user"):
        parts.insert(0, _clipped(text)[:_EARLIER_CHARACTERS])
        some = words(parts[0])
        found += len(terms(some)) if _PRONOUNS.isdisjoint(some) else len(terms(some)) // 2
        if found >= 3:
            break
    return " ".join(parts)[-2 * _EARLIER_CHARACTERS :] if found else ""
