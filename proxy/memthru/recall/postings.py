"""Which passages hold which terms: a few sorted arrays, appended to and merged as they grow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int32]
Terms = NDArray[np.uint32]
Counts = NDArray[np.uint8]

# Merging stops here, so that no merge or removal has to rewrite the whole of a big index.
_FULL = 1_000_000
# Of a term that is nearly everywhere, only the newest passages are read.
_MOST_HITS = 8000


class Hits(NamedTuple):
    """Where some terms occur. The first three are parallel."""

    rows: Rows
    terms: NDArray[np.intp]
    """Places in the list of terms that was looked up."""
    counts: Counts
    spread: NDArray[np.intp]
    """For each term, the number of passages that hold it."""


class _Segment:
    """The postings of a run of rows, sorted by term and then by row."""

    __slots__ = ("counts", "first", "last", "rows", "starts", "terms")

    def __init__(self, terms: Terms, rows: Rows, counts: Counts) -> None:
        starts = np.flatnonzero(np.concatenate(([True], terms[1:] != terms[:-1])))
        self.terms = terms[starts]
        self.starts = np.append(starts, len(terms)).astype(np.int32)
        self.rows, self.counts = rows, counts
        self.first, self.last = int(rows.min()), int(rows.max())

    def spelled_out(self) -> Terms:
        return np.repeat(self.terms, np.diff(self.starts))


class Postings:
    def __init__(self) -> None:
        self._segments: list[_Segment] = []

    @property
    def nbytes(self) -> int:
        return sum(600 + 8 * len(one.terms) + 5 * len(one.rows) for one in self._segments)

    def add(self, first_row: int, terms: Terms, sizes: NDArray[np.int64]) -> None:
        """Append the terms of consecutive rows. `sizes` says how many of them each row has."""
        if not len(terms):
            return
        rows = np.arange(first_row, first_row + len(sizes), dtype=np.uint64).repeat(sizes)
        pairs, counts = np.unique(terms.astype(np.uint64) << np.uint64(32) | rows, return_counts=True)
        columns = (pairs >> np.uint64(32)).astype(np.uint32), pairs.astype(np.int32)
        segments = self._segments
        segments.append(_Segment(*columns, np.minimum(counts, 255).astype(np.uint8)))
        while len(segments) > 1 and len(segments[-2].rows) < min(_FULL, 4 * len(segments[-1].rows)):
            segments[-2:] = [_merged(*segments[-2:])]

    def remove(self, rows: Sequence[int]) -> None:
        gone = np.array(rows, np.int32)
        kept: list[_Segment] = []
        for one in self._segments:
            inside = gone[(gone >= one.first) & (gone <= one.last)]
            if not len(inside):
                kept.append(one)
            elif (stays := ~np.isin(one.rows, inside)).any():
                kept.append(_Segment(one.spelled_out()[stays], one.rows[stays], one.counts[stays]))
        self._segments = kept

    def spread(self, terms: Sequence[int]) -> NDArray[np.intp]:
        """For each term, the number of passages that hold it."""
        wanted, total = np.array(terms, np.uint32), np.zeros(len(terms), np.intp)
        for one in self._segments:
            total += (
                one.starts[one.terms.searchsorted(wanted, "right")]
                - one.starts[one.terms.searchsorted(wanted)]
            )
        return total

    def find(self, terms: Sequence[int]) -> Hits:
        wanted = np.array(terms, np.uint32)
        spread = [0] * len(terms)
        rows, counts = [np.empty(0, np.int32)], [np.empty(0, np.uint8)]
        places, sizes = [0], [0]
        for one in reversed(self._segments):
            starts = one.starts[one.terms.searchsorted(wanted)].tolist()
            ends = one.starts[one.terms.searchsorted(wanted, "right")].tolist()
            for place, (start, end) in enumerate(zip(starts, ends, strict=True)):
                size = min(end - start, _MOST_HITS - spread[place])
                spread[place] += end - start
                if size > 0:
                    rows.append(one.rows[end - size : end])
                    counts.append(one.counts[end - size : end])
                    places.append(place)
                    sizes.append(size)
        return Hits(np.concatenate(rows), np.repeat(places, sizes), np.concatenate(counts), np.array(spread))


def _merged(older: _Segment, newer: _Segment) -> _Segment:
    terms = np.concatenate((older.spelled_out(), newer.spelled_out()))
    order = terms.argsort(kind="stable")
    rows, counts = np.concatenate((older.rows, newer.rows)), np.concatenate((older.counts, newer.counts))
    return _Segment(terms[order], rows[order], counts[order])
