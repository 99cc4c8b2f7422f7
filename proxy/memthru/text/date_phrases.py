"""Finds the phrases that name a date in a text, by each language's data. `dates.py` works out their days.

A language's names of months and weekdays, and its usual ways to write a date or "3 days ago", come from the
Unicode CLDR (`languages/cldr.json`). The `[dates]` table of its own file adds how people talk:

`[dates.words]` has the words for each slot, with `|` between them. A list counts from 1, and a table names
each meaning. A name such as `weekday_short` is another set of words for the slot `weekday`.
  `named`   days from today, with a part of that day: "-1", "0 evening"; or "recently"
  `step`    -1 for "last", 0 for "this", 1 for "next"
  `unit`    day, weekend, week, month, year
  `few`     a loose count, by the number that it is near
  `count`, `day`, `weekday` (from Monday), `month`, `season` (from spring)

`[dates.forms]` has patterns of slots, such as "{step} {weekday}". `{unit=week}` takes only that meaning. They
are listed under `date`, `ago`, `ahead`, `lately`, or `never` for what only looks like a date. The longest match
wins. A pattern's own groups must not capture.

`past`, `future`, `planned` and `since` are patterns for the words that show which way a sentence looks.
"""

import heapq
import json
import re
import string
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple

import ahocorasick

from memthru.text import languages
from memthru.text.detection import language_of
from memthru.text.words import IS_UNSPACED, fold, word_list, words

Tense = Literal["past", "mixed", "present", "planned"]

_CLDR = json.loads(files(languages).joinpath("cldr.json").read_text("utf-8"))["languages"]
_DIGITS = {
    "day": r"[12]\d|3[01]|0?[1-9]",
    "other_day": r"[12]\d|3[01]|0?[1-9]",
    "month_number": r"1[0-2]|0?[1-9]",
    "year": r"(?:19|20)\d\d",
    "count": r"\d{1,3}",
}
_SLOT = re.compile(r"\{([a-z_]+)(?:=([\w-]+))?\}")
_VARIANT = re.compile("[’\u00a0０-９]")
_GAP = re.compile(r"[^\w ]")
_ASCII_GAPS = str.maketrans(dict.fromkeys(f"{string.punctuation}\n\t", " "))
_CLAUSE_END = re.compile(r"(?<!\d)\.|[!?\n。！？]")
# No phrase reaches further than this from a word or digit of `_clues`.
_REACH = 32
# A text this short may be taken for a language that is close to its own.
_SHORT = 60


class Phrase(NamedTuple):
    start: int
    words: str
    form: str
    """The list that its pattern is in: date, ago, ahead, lately or never."""
    slots: dict[str, str]
    tense: Tense


def phrases(text: str) -> Iterator[Phrase]:
    """The phrases in `text`, in order. Their words are in lower case."""
    text = text.lower() if text.isascii() else _plain(text)
    places: dict[str, list[int]] = defaultdict(list)
    for end, codes in _clues().iter(f" {_spaced(text)} "):
        for code in codes:
            places[code].append(end - 2)
    if not places:
        return
    own = language_of(words(text[:240]))
    unsure = own is None or (own != "en" and len(text) <= _SHORT)
    codes = [
        code for code in dict.fromkeys([own, "en", *(sorted(places) if unsure else ())]) if code in _CLDR
    ]
    found = (_found(text, code, own, sorted(places[code] + places[""])) for code in codes if code)
    reached = 0
    for phrase in heapq.merge(*found, key=lambda phrase: (phrase.start, -len(phrase.words))):
        if phrase.start >= reached:
            reached = phrase.start + len(phrase.words)
            if phrase.form != "never":
                yield phrase


def names(code: str, *slots: str) -> frozenset[str]:
    """A language's folded words for these slots."""
    return frozenset(fold(word) for slot in slots for word in _vocabulary(code)[slot])


def _found(text: str, code: str, own: str | None, places: list[int]) -> Iterator[Phrase]:
    """The patterns are slow and every passage is read, so they are tried only around these places."""
    foreign = word_list("stop", own) if own != code and own in languages.CODES else frozenset()
    tried = taken = 0
    for place in places:
        if place < tried:
            continue
        grammar, tried = _grammar(code), place + _REACH
        while match := grammar.any_form.search(text, max(taken, place - _REACH), tried + _REACH):
            if match.start() > tried:
                break
            phrase = grammar.longest(text, match.start())
            taken = match.start() + max(len(phrase.words), 1)
            # "hier" is yesterday in French, and no date in a German text.
            if phrase.words and phrase.words not in foreign:
                yield phrase


class _Grammar:
    """One language's forms and tense words, compiled."""

    def __init__(self, code: str) -> None:
        own = languages.data(code)["dates"]
        self._words = _vocabulary(code)
        self._meanings = {
            name: {_key(word): meaning for word, meaning in table.items()}
            for name, table in self._words.items()
        }
        self._tenses = {
            name: re.compile(_lenient(own.get(name, "(?!)")))
            for name in ("past", "future", "planned", "since")
        }
        listed = [own.get("forms", {}), _CLDR[code]["forms"], {"date": ["{named}", "{weekday}"]}]
        forms = [(kind, form) for some in listed for kind, patterns in some.items() for form in patterns]
        sources = [_SLOT.sub(self._group, _lenient(form)) for _, form in forms]
        # Where words have no spaces between them, a phrase may start and end anywhere but inside a number.
        edge = r"(?!(?<=\d)\d)" if IS_UNSPACED.search(languages.data(code).get("script", "")) else r"\b"
        uncaptured = re.sub(r"\((?!\?)", "(?:", "|".join(sources))
        self.any_form = re.compile(f"{edge}(?=\\w)(?:{uncaptured}){edge}")
        self._forms = [
            (kind, re.compile(f"(?:{source}){edge}"), [name for name, _ in _SLOT.findall(form)])
            for (kind, form), source in zip(forms, sources, strict=True)
        ]

    def _group(self, slot: re.Match[str]) -> str:
        name, only = slot.groups()
        listed = [word for word, meaning in self._words.get(name, {}).items() if only in (None, meaning)]
        options = [_lenient(re.escape(word)) for word in sorted(listed, key=len, reverse=True)]
        return f"({'|'.join(filter(None, [*options, _DIGITS.get(name)])) or '(?!)'})"

    def longest(self, text: str, start: int) -> Phrase:
        """The longest phrase that starts here. Of two as long, one under `never` wins, and else the first."""
        tries = (
            (kind, pattern.match(text, start, start + 2 * _REACH), names)
            for kind, pattern, names in self._forms
        )
        matches = [(kind, match, names) for kind, match, names in tries if match]
        if not matches:
            return Phrase(start, "", "never", {}, "present")
        kind, match, names = max(matches, key=lambda one: (one[1].end(), one[0] == "never"))
        filled = [
            (name, match[group], match.start(group)) for group, name in enumerate(names, 1) if match[group]
        ]
        slots = {
            name.partition("_")[0]: self._meanings.get(name, {}).get(_key(word), word)
            for name, word, _ in filled
        }
        return Phrase(
            start, match[0], kind, slots, self._tense(text, filled[0][2] if filled else start, match.end())
        )

    def _tense(self, text: str, start: int, end: int) -> Tense:
        before = _CLAUSE_END.split(text[max(0, start - 120) : start])[-1]
        after = _CLAUSE_END.split(text[end : end + 60])[0]
        around = f"{before} {after}"
        if self._tenses["since"].search(before):
            return "past"
        if self._tenses["past"].search(around):
            return "mixed" if self._tenses["future"].search(around) else "past"
        return "planned" if any(map(self._tenses["planned"].search, (before, f"{after}."))) else "present"


_grammar = cache(_Grammar)


@cache
def _vocabulary(code: str) -> dict[str, dict[str, str]]:
    """For each slot, what its words mean."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for tables in (_CLDR[code]["words"], languages.data(code)["dates"]["words"]):
        for name, table in tables.items():
            for meaning, listed in table.items() if isinstance(table, dict) else enumerate(table, 1):
                found[name] |= dict.fromkeys(filter(None, listed.split("|")), str(meaning))
    return dict(found)


@cache
def _clues() -> "ahocorasick.Automaton":
    """The words that no phrase is without, each with its languages. A digit has "", for all."""
    clues: dict[str, set[str]] = defaultdict(set, {digit: {""} for digit in string.digits})
    for code in _CLDR:
        for name in ("named", "unit", "weekday", "weekday_short", "month", "season"):
            for word in _vocabulary(code).get(name, ()):
                for spelling in (_spaced(word), _spaced(fold(word))):
                    clues[spelling if IS_UNSPACED.search(word) else f" {spelling} "].add(code)
    automaton = ahocorasick.Automaton()
    for clue, codes in clues.items():
        automaton.add_word(clue, tuple(codes))
    automaton.make_automaton()
    return automaton


def _plain(text: str) -> str:
    return _VARIANT.sub(lambda one: fold(one[0]), unicodedata.normalize("NFC", text.lower()))


def _spaced(text: str) -> str:
    return text.translate(_ASCII_GAPS) if text.isascii() else _GAP.sub(" ", text)


def _lenient(pattern: str) -> str:
    """The pattern with each accent optional, since people leave them out. An accent in brackets is kept."""
    return re.sub(
        r"\[[^][]*\]|[à-žё]",
        lambda one: f"[{one[0]}{fold(one[0])}]" if len(fold(one[0])) == 1 else one[0],
        pattern,
    )


def _key(word: str) -> str:
    return fold(word).replace(" ", "")
