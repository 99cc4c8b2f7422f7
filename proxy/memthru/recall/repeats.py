"""Finds the lines that say one thing over and over in other words."""

from collections import Counter

from memthru.recall import traits
from memthru.recall.index import Index
from memthru.recall.postings import Rows

SEVERAL = 3
_ALIKE = 0.62
_MOST_TERMS, _MOST_COMPARED = 7, 120


def rewordings(index: Index, rows: Rows) -> set[int]:
    """Of each group of short lines that say the same, all but the first in `rows` and the newest."""
    short = (index.term_counts(rows) <= _MOST_TERMS) & (index["flags"][rows] & traits.KINDS["message"] > 0)
    rows = rows[short][:_MOST_COMPARED]
    if index.vectors is None or len(rows) < SEVERAL:
        return set()
    units, speakers = index.vectors.units(rows), index["speaker"][rows]
    alike = (index.vectors.meaning.scaled(units @ units.T) >= _ALIKE) & (speakers[:, None] == speakers)
    dropped: set[int] = set()
    while (counts := alike.sum(axis=1)).max() >= SEVERAL:
        members = alike[alike[counts.argmax()]].any(axis=0)
        alike[members] = alike[:, members] = False
        terms = {row: index.terms_of(row) for row in rows[members].tolist()}
        held_by = Counter(term for own in terms.values() for term in own)
        novel = {row for row, own in terms.items() if any(held_by[term] == 1 for term in own)}
        # In a list of allergies the lines are alike too, but each has a word of its own.
        if 3 * len(novel) <= 2 * len(terms):
            kept = {next(iter(terms)), max(terms, key=lambda row: (index["time"][row], row))}
            kept |= {row for row in novel if index["flags"][row] & (traits.NUMBER | traits.NAME)}
            dropped |= terms.keys() - kept
    return dropped
