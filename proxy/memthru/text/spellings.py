"""The ways in which one value can be written, each reduced to a key."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memthru.text.folding import fold, words

HASHED_DIGITS = 10
MIN_DIGITS = 4
"""A shorter number is matched as a word, so that 42 is not found in 4.2."""
LOCAL_DIGITS, ALONE = 7, "="
"""An American number without its area code counts only by itself: with another code it is someone else's."""
CAPITAL = "^"
"""Begins the key of a `Proper` name."""
_JOINED_LETTERS = 8
"""From this length on, spacing is ignored. Below it, "Ian" would be found in "am I an"."""

MONTHS = "january february march april may june july august september october november december".split()
STREETS = {
    "street": "st", "road": "rd", "avenue": "ave", "boulevard": "blvd", "lane": "ln", "drive": "dr",
    "court": "ct", "place": "pl", "square": "sq", "terrace": "ter", "crescent": "cres", "highway": "hwy",
    "parkway": "pkwy", "circle": "cir",
}  # fmt: skip
_DIGIT_NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_LONG_STREETS = {short: long for long, short in STREETS.items()}
_MONTH_NUMBERS = {name: n for n, month in enumerate(MONTHS, 1) for name in (month, month[:3])} | {"sept": 9}
_STREET_LINE = re.compile(
    r"\d{1,4}[A-Za-z]? [^\W\d_a-z][^\d]{2,40}|(?!Apartment\b)[^\W\d_a-z][^\d]{2,40} \d{1,3}[a-z]?"
)
_POSTCODE = re.compile(r"(?<=[a-z,] )(?:[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d)\b")
_AMERICAN = re.compile(r"(?:\+?1\W*)?\(?[2-9]\d\d\W{1,2}[2-9]\d\d\W\d{4}|\+1\W*\d{10}")
_DATES = (
    re.compile(r"(?P<year>\d{4}) (?P<month>\d\d) (?P<day>\d\d)"),
    re.compile(r"\b(?P<month>[a-z]+) (?:the )?(?P<day>\d\d?)(?:st|nd|rd|th)?(?: (?P<year>\d{4}))?"),
    re.compile(r"(?:the )?(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?(?P<month>[a-z]+)(?: (?P<year>\d{4}))?"),
)


class Proper(str):
    """A name that is also an everyday word, such as Will or Reading. It is matched only with its capital."""

    __slots__ = ()


class Spelling(NamedTuple):
    key: str
    length: int
    """Letters and digits. A number's key is at most its last ten."""
    digits: bool


def spellings(value: str) -> set[Spelling]:
    """Empty for a value with no letter or digit."""
    parts = words(value)
    if not parts:
        return set()
    if isinstance(value, Proper):
        return {Spelling(CAPITAL + parts[0], len(parts[0]), digits=False)}
    forms = [parts, *_dates(parts), *_streets(parts), *_spoken_email(value)]
    forms += [words(code) for code in _POSTCODE.findall(value)]
    forms += [form for line in _street_lines(value) for form in (line, *_streets(line))]
    found = {_spelling(form) for form in forms}
    if _spelling(parts).digits:
        number = "".join(parts)
        for national in _national(number, value):
            found |= {_spelling([national]), _spelling([_DIGIT_NAMES[int(digit)] for digit in national])}
            if len(national) == 10 and _AMERICAN.fullmatch(fold(value).strip()):
                found.add(Spelling(ALONE + national[3:], LOCAL_DIGITS, digits=True))
        # A number with more between its groups than a run of digits may have must still match itself.
        found.add(Spelling(word_key(parts), len(number), digits=False))
    return found


def word_key(parts: Sequence[str]) -> str:
    joined = "".join(parts)
    if len(parts) == 1 or len(joined) >= _JOINED_LETTERS:
        return joined
    code = len(joined) >= MIN_DIGITS and any(map(str.isdigit, joined)) and not joined.isdigit()
    return joined if code else " ".join(parts)


def _spelling(parts: Sequence[str]) -> Spelling:
    joined = "".join(parts)
    if len(joined) >= MIN_DIGITS and joined.isascii() and joined.isdigit():
        return Spelling(joined[-HASHED_DIGITS:], len(joined), digits=True)
    return Spelling(word_key(parts), len(joined), digits=False)


def _national(number: str, value: str) -> set[str]:
    """The number itself and, if it may be a phone's, what is left without a country code or a leading zero."""
    forms = {number}
    if not 9 <= len(number) <= 15:
        return forms
    marked = "+" in fold(value) or number.startswith("00")
    if number.startswith("0") and not marked:
        return forms | {number[1:]}
    if marked or len(number) > HASHED_DIGITS:
        import phonenumbers  # 50 ms that start-up does not need

        try:
            phone = phonenumbers.parse("+" + number.lstrip("0"))
        except phonenumbers.NumberParseException:
            return forms
        national = str(phone.national_number)
        if len(national) >= 7 and (marked or phonenumbers.is_valid_number(phone)):
            forms.add(national)
    return forms


def _dates(parts: list[str]) -> Iterator[list[str]]:
    match = next(filter(None, (shape.fullmatch(" ".join(parts)) for shape in _DATES)), None)
    if match is None:
        return
    month = int(match["month"]) if match["month"].isdigit() else _MONTH_NUMBERS.get(match["month"], 0)
    day, year = int(match["day"]), [match["year"]] if match["year"] else []
    if not (1 <= month <= 12 and 1 <= day <= 31):
        return
    ordinal = f"{day}{'th' if 10 < day < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(day % 10, 'th')}"
    for name in {MONTHS[month - 1], MONTHS[month - 1][:3]}:
        yield [ordinal, "of", name, *year]
        for number in (str(day), ordinal):
            yield [name, number, *year]
            yield [number, name, *year]
    if year:
        yield [*year, f"{month:02}", f"{day:02}"]
        for first, second in ((day, month), (month, day)):
            yield [f"{first:02}", f"{second:02}", *year]
            yield [str(first), str(second), *year]


def _streets(parts: list[str]) -> Iterator[list[str]]:
    """An address with its kind of street written out and cut short, whole and as its first line."""
    for place, part in enumerate(parts[:7]):
        other = STREETS.get(part) or _LONG_STREETS.get(part)
        numbered = parts[0][0].isdigit()
        if other and place > numbered:
            yield [*parts[:place], other, *parts[place + 1 :]]
            if numbered:
                yield [*parts[:place], part]
                yield [*parts[:place], other]
            return


def _street_lines(value: str) -> Iterator[list[str]]:
    """Of an address in several parts, the one that has the street, in any language."""
    lines = re.split(r", |\n", value)
    for line in lines if len(lines) > 1 else ():
        parts = words(line)
        if (
            _STREET_LINE.fullmatch(line.strip())
            and len("".join(parts)) >= _JOINED_LETTERS
            and not any(_dates(parts))
        ):
            yield parts


def _spoken_email(value: str) -> Iterator[list[str]]:
    if re.fullmatch(r"[^@\s]+@[^@\s]+", value.strip()):
        yield words(value.replace("@", " at "))
        yield words(value.replace("@", " at ").replace(".", " dot "))
