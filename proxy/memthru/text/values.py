"""Values that can be told by their shape: phone numbers, emails, addresses, cards, codes, dates and amounts."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memthru import tokens
from memthru.text.folding import squash
from memthru.text.secrets import is_card
from memthru.text.spellings import MONTHS, STREETS

Shape = Literal["phone", "email", "address", "card", "code", "date", "amount"]

SHORT_NUMBER = 6
"""A number with fewer digits turns up by chance, as a port, a price or a time of day."""
_EVERYDAY, _COMMON = 10_000, 35_000

_MONTH = "(?:" + "|".join(f"{month[:3]}(?:{month[3:]})?" for month in MONTHS) + r"|sept)\b\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_STREET = "|".join(
    [*STREETS, *STREETS.values(), "way", "close", "row", "gardens", "grove", "mews", "walk", "quay"]
)
_NOT_A_NAME = r"(?!(?:\d+|the|an?|to|on|in|at|of|my|and|for|minutes?|hours?|miles?|days?|years?|blocks?)\b)"
_PLACE = r"(?!I\b)[A-Z][\w'-]*+"
_UNIT = r"(?i:apt|apartment|flat|unit|suite|no)\.? ?#?\d\w{0,4}"
_NEXT = r"(?:, ?|,? ?\n)"
_POSTCODE = r"(?i:[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d|[a-z]{2} \d{5}(?:-\d{4})?)\b"
_NOT_A_TOWN = (
    r"(?!(?:i|im|my|we|it|its|is|a|an|the|and|but|so|or|if|in|on|at|by|to|for|with|near|next|just|not|now|then|too"
    r"|please|pls|thanks|thx|ok|okay|lol|haha|btw|though|tho|right|yeah|actually|unfortunately|sadly|remember)\b)"
)
_LOWER_TOWN = rf"{_NOT_A_TOWN}[a-z][a-z'-]++"
AFTER_STREET = re.compile(
    rf"(?: [NS][EW]\b| [NSEW](?=,))?(?:(?:{_NEXT}| ){_UNIT}|,? #\d\w{{0,4}}|, \d\d?[º°]? ?[A-Z](?=,))?"
    # Without capitals, only a postcode after it or the end of the sentence shows that a word is a town.
    rf"(?:(?:(?:{_NEXT}| ){_LOWER_TOWN}){{0,4}}(?:{_NEXT}| ){_POSTCODE}"
    rf"|(?:, {_LOWER_TOWN}(?: {_LOWER_TOWN})?){{1,2}}(?=[.!]?$)(?<![a-z]ing)(?<![a-z]ed)"
    rf"|(?:{_NEXT}(?:\d{{4,5}} )?{_PLACE}(?: {_PLACE}){{0,2}}(?! (?:is|lives|has|and I)\b)){{0,3}}"
    rf"(?:(?:{_NEXT}| )(?:\d{{4,5}}(?:-\d{{4}})?|\d[A-Z]{{2}}|\d[A-Z]\d)\b)?)"
)
"""The rest of an address: the flat, the town and the postcode."""
_PATTERNS: dict[Shape, re.Pattern[str]] = {
    "email": re.compile(r"(?<![\w.+-])[\w.+-]{1,64}+(?:'[\w.+-]{1,64}+)?@[\w-]++(?:\.[\w-]++)+"),
    "address": re.compile(
        rf"(?:\b(?:{_UNIT},? )?\d{{1,5}}[A-Za-z]?,? (?i:(?:{_NOT_A_NAME}[\w'.-]{{1,24}} ){{1,4}}(?:{_STREET})\b)"
        rf"|\b\d{{1,5}},? (?i:rue|via|calle|rua|avenida) (?:[a-z]{{1,3}} ){{0,2}}{_PLACE}(?: {_PLACE})?"
        rf"|\b[A-Z]\w{{2,30}}(?:stra(?:ß|ss)e|straat|weg|laan|gatan|gasse|platz) \d{{1,4}}[a-z]?\b)"
        + AFTER_STREET.pattern
    ),
    "date": re.compile(
        rf"\b(?:\d{{4}}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{{4}}"
        rf"|(?:{_MONTH} (?:the )?{_DAY}|{_DAY} (?:of )?{_MONTH})(?:,? \d{{4}})?)(?!\w)",
        re.IGNORECASE,
    ),
    "phone": re.compile(
        r"(?<![A-Za-z_\d$€£.,-])(?:\(?\+)?\(?\d(?:[ .()/\u00a0\u2010-\u2015-]{0,3}+\d){6,22}+(?![A-Za-z_\d])"
    ),
    "amount": re.compile(r"(?<![\w.,-])\d{1,3}(?:[,.]\d{3})+(?!\w)|(?<=[$€£])\d+[kK]?\b|\b\d{2,4}[kK]\b"),
    "code": re.compile(
        r"(?<![\w-])(?:\d(?:[ -]?\d){3,}+(?![\w-])"
        r"|(?!\d+(?:st|nd|rd|th|am|pm|s)\b)(?=[\w!@#$%&*-]{0,60}\d)\w[\w!@#$%&*-]{3,60}+)"
    ),
}
# An IBAN or a number plate, whose digits would otherwise be taken for a phone number.
_IN_GROUPS = re.compile(r"\b[A-Z]{2}\d\d(?: [A-Z\d]{3,4}\b){1,8}(?: \d\d?\b)?")


class Typed(NamedTuple):
    start: int
    end: int
    shape: Shape
    value: str


def typed_values(text: str) -> list[Typed]:
    """In order, and without overlaps: the digits of an address are not also a code."""
    found: list[Typed] = []
    taken = bytearray(len(text))
    for typed in _candidates(text):
        if not any(taken[typed.start : typed.end]):
            taken[typed.start : typed.end] = b"\1" * (typed.end - typed.start)
            found.append(typed)
    return sorted(found)


def _candidates(text: str) -> Iterator[Typed]:
    yield from (Typed(*match.span(), "code", match[0]) for match in _IN_GROUPS.finditer(text))
    for shape, pattern in _PATTERNS.items():
        for match in pattern.finditer(text):
            digits = re.sub(r"\D", "", match[0])
            if shape != "phone":
                yield Typed(*match.span(), shape, match[0])
            elif digits.isascii() and is_card(digits):
                yield Typed(*match.span(), "card", match[0])
            else:
                yield Typed(*match.span(), "phone" if len(digits) <= 15 else "code", match[0])


def is_year(value: str) -> bool:
    return bool(re.fullmatch(r"(?:19|20)\d\d", value))


def is_everyday(word: str) -> bool:
    """Whether a word is among the commonest, as "will" and "reading" are."""
    return _is_among(word, _EVERYDAY)


def is_common(word: str) -> bool:
    """Whether a word is often written without a capital, as "apple" and "olive" are."""
    return _is_among(word, _COMMON)


def _is_among(word: str, commonest: int) -> bool:
    """The tokenizer's ranks follow frequency."""
    rank, *more = tokens.load().encode_ordinary(f" {word.lower()}")
    return not more and rank < commonest


def is_ordinary(value: str) -> bool:
    """Lower-case words that could stand in any sentence, or a number of up to three digits."""
    if value.islower() and value.replace(" ", "").isalpha():
        return all(len(tokens.load().encode_ordinary(f" {word}")) == 1 for word in value.split())
    letters = squash(value)
    return len(letters) < 2 or (letters.isdigit() and len(letters) < 4)


def is_distinctive(value: str) -> bool:
    """Whether a value hardly turns up by chance: a name, a phone number, an email, an address or a long code."""
    letters = squash(value)
    return not is_ordinary(value) and not (letters.rstrip(b"k").isdigit() and len(letters) < SHORT_NUMBER)
