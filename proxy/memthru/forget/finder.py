"""Finds values in text by their keyed hashes, so that what was forgotten is recognised without being kept."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from memthru import threads
from memthru.fingerprints import Fingerprints
from memthru.notes import FORGOTTEN, new_id
from memthru.store.erasures import Reach, Tombstone
from memthru.text.folding import ESCAPE, GAP, WORD, Offsets, fold, squash, unescape
from memthru.text.spellings import (
    ALONE,
    CAPITAL,
    HASHED_DIGITS,
    LOCAL_DIGITS,
    Spelling,
    spellings,
    word_key,
)
from memthru.text.values import SHORT_NUMBER

_DIGITS = re.compile("[0-9]+")
_EMPHASIS = "[*_`]{0,3}+"
_RUN = re.compile(f"[0-9]++(?:{_EMPHASIS}{GAP}{{0,3}}+{_EMPHASIS}[0-9]++)*+")
_MARKERS = re.compile(re.escape(FORGOTTEN))
_NEGATION = re.compile(r"'t\b")
_QUOTED_PIECE = re.compile(r'(?<![^"\\])[^"\\\w]*+\w[^"\\]*+')
_PHONE_DIGITS = 8
"""From this length on, a number is also found behind a country code."""
_PREFIX_DIGITS = 5
_OTHER_NUMBER = re.compile(r"[012]?\d:[0-5]\d|\d+[.,]\d\d?|\d\d+(?:\.\d+){2,}")
"""A time of day, a decimal, a version or an address that happens to have a short number's digits."""
LONGEST_NAME = 12
_SPACE = re.compile(r"\s")
_WINDOW, _OVERLAP = 131_072, 4096


class Hit(NamedTuple):
    start: int
    end: int
    tombstone: str


class Finder:
    def __init__(self, tombstones: Iterable[Tombstone], fingerprints: Fingerprints) -> None:
        self.tombstones = list(tombstones)
        self._mark = fingerprints.mark
        self._by_mark: dict[str, list[Tombstone]] = {}
        for stone in self.tombstones:
            self._by_mark.setdefault(stone.mark, []).append(stone)
        self._letters = {stone.length for stone in self.tombstones if not stone.digits}
        self._names = {length for length in self._letters if length <= LONGEST_NAME}
        self._digits = {min(stone.length, HASHED_DIGITS) for stone in self.tombstones if stone.digits}

    def hits(self, text: str) -> tuple[Hit, ...]:
        """Every place where a value stands as whole words, in order. Places may overlap."""
        if not self.tombstones:
            return ()
        found: set[Hit] = set()
        for offset, window in _windows(text):
            for escaped in (False, True) if ESCAPE.search(window) else (False,):
                found.update(
                    Hit(start + offset, end + offset, id_) for start, end, id_ in self._read(window, escaped)
                )
        return tuple(sorted(found))

    def _read(self, text: str, escaped: bool) -> Iterator[Hit]:
        folded = fold(unescape(text) if escaped else text)
        hits = [*self._in_words(folded), *self._in_digits(folded)]
        names = list(self._in_names(folded))
        if not hits and not names:
            return
        offsets = Offsets(text, escaped)
        markers = {marker.start() + 1 for marker in _MARKERS.finditer(folded)}
        hits += [hit for hit in names if text[offsets.original(hit.start, hit.end)[0]].isupper()]
        for start, end, tombstone in hits:
            if start not in markers:
                yield Hit(*offsets.original(start, end), tombstone)

    def _in_words(self, folded: str) -> Iterator[Hit]:
        if not self._letters:
            return
        parts = WORD.findall(folded)
        places = {letters: place for place, letters in enumerate(accumulate(map(len, parts), initial=0))}
        spans: list[tuple[int, int]] = []
        for length in self._letters:
            for letters in threads.giving_way([at for at in places if at + length in places], every=500):
                first, after = places[letters], places[letters + length]
                for stone in self._by_mark.get(self._mark("words", word_key(parts[first:after])), ()):
                    spans = spans or [word.span() for word in WORD.finditer(folded)]
                    if not _NEGATION.match(folded, spans[after - 1][1]):  # "Don" is not in "don't"
                        yield Hit(spans[first][0], spans[after - 1][1], stone.id)

    def _in_names(self, folded: str) -> Iterator[Hit]:
        """Where a `Proper` name stands, if it has its capital there."""
        for word in threads.giving_way(WORD.finditer(folded), every=500) if self._names else ():
            if len(word[0]) in self._names:
                for stone in self._by_mark.get(self._mark("words", CAPITAL + word[0]), ()):
                    yield Hit(*word.span(), stone.id)

    def _in_digits(self, folded: str) -> Iterator[Hit]:
        if not self._digits:
            return
        shortest = min(self._digits)
        for run in threads.giving_way(_RUN.finditer(folded), every=100):
            if run.end() - run.start() < shortest:
                continue
            groups = list(_DIGITS.finditer(folded, *run.span()))
            digits = "".join(group[0] for group in groups)
            if len(digits) == LOCAL_DIGITS:
                for stone in self._by_mark.get(self._mark("digits", ALONE + digits), ()):
                    yield Hit(*run.span(), stone.id)
            bounds = list(accumulate((len(group[0]) for group in groups), initial=0))
            for last, bound in enumerate(bounds[1:]):
                for size in (size for size in self._digits if size <= bound):
                    for stone in self._by_mark.get(self._mark("digits", digits[bound - size : bound]), ()):
                        start = _number_start(folded, groups, bounds, last, stone.length)
                        if start is not None:
                            yield Hit(start, groups[last].end(), stone.id)


def _windows(text: str) -> Iterator[tuple[int, str]]:
    """Overlapping slices that begin and end between words, so that a huge text holds neither memory nor the GIL."""
    start = 0
    while len(text) - start > _WINDOW + 2 * _OVERLAP:
        following = _next_gap(text, start + _WINDOW)
        yield start, text[start : _next_gap(text, following + _OVERLAP)]
        start = following
    yield start, text[start:]


def _next_gap(text: str, place: int) -> int:
    gap = _SPACE.search(text, place, place + _OVERLAP)
    return gap.start() if gap else place


def _number_start(
    folded: str, groups: Sequence[re.Match[str]], bounds: Sequence[int], last: int, length: int
) -> int | None:
    """Where a number that ends with this group begins, or None if the match is only part of another number."""
    begin = max(bounds[last + 1] - length, 0)
    first = bisect_right(bounds, begin) - 1
    glued = begin - bounds[first]
    start, end = groups[first].start(), groups[last].end()
    if glued and (length < _PHONE_DIGITS or glued > _PREFIX_DIGITS):
        return None
    in_word = _letter_at(folded, start - 1) and _letter_at(folded, end)
    if length < SHORT_NUMBER and (in_word or _OTHER_NUMBER.fullmatch(folded, start, end)):
        return None
    if length >= _PHONE_DIGITS - 1:
        head = groups[0]
        dialled = folded.endswith("+", 0, head.start()) or head[0].startswith("00") or head[0] in ("0", "1")
        if dialled and begin <= _PREFIX_DIGITS:
            start = head.start()
        start -= folded.endswith("+", 0, start)
    return start - (folded.endswith("(", 0, start) and ")" in folded[start:end])


def _letter_at(folded: str, place: int) -> bool:
    return 0 <= place < len(folded) and "a" <= folded[place] <= "z"


def cut(text: str, hits: Iterable[Hit]) -> str:
    """The text with a marker in place of each hit. Hits come in order."""
    spans: list[list[int]] = []
    for start, end, _ in hits:
        if spans and start <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], end)
        else:
            spans.append([start, end])
    pieces, done = [], 0
    for start, end in spans:
        value = text[start:end]
        # A match that runs across two strings of some JSON leaves the quotes between them.
        crosses = re.search(r'"\s*[:,]\s*\\?"', value)
        pieces += [text[done:start], _QUOTED_PIECE.sub(FORGOTTEN, value) if crosses else FORGOTTEN]
        done = end
    return "".join(pieces) + text[done:] if spans else text


class Values(Finder):
    """A finder for values that are still at hand, which lets it pass over most texts at a glance."""

    def __init__(
        self, values: Iterable[str], fingerprints: Fingerprints, reach: Mapping[str, Reach] | None = None
    ) -> None:
        self.values = tuple(dict.fromkeys(values))
        self._fingerprints = fingerprints
        spelt = {(new_id("f"), (reach or {}).get(value, "all")): spellings(value) for value in self.values}
        self._keys = {squash(spelling.key) for forms in spelt.values() for spelling in forms}
        stones = (_tombstone(*one, form, fingerprints) for one, forms in spelt.items() for form in forms)
        # Two spellings of a number can share their last ten digits; the longer one says how much to cut.
        longest = {(stone.id, stone.mark): stone for stone in sorted(stones, key=lambda stone: stone.length)}
        super().__init__(longest.values(), fingerprints)

    def may_be_in(self, text: str) -> bool:
        letters = squash(text)
        if ("\\" in text or "%" in text) and ESCAPE.search(text):
            letters += squash(unescape(text))
        return any(map(letters.__contains__, self._keys))

    def hits(self, text: str) -> tuple[Hit, ...]:
        return super().hits(text) if self.may_be_in(text) else ()

    def only(self, values: Iterable[str]) -> "Values":
        return Values(values, self._fingerprints)


def _tombstone(id: str, reach: Reach, spelling: Spelling, fingerprints: Fingerprints) -> Tombstone:
    mark = fingerprints.mark("digits" if spelling.digits else "words", spelling.key)
    return Tombstone(id, mark, spelling.digits, spelling.length, reach)
