"""One prompt against one index: what is worked out for all rows, and the few hundred that are scored in full."""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from memthru.notes import Kind
from memthru.recall import traits
from memthru.recall.embedders import Floats
from memthru.recall.index import Index
from memthru.recall.postings import Rows
from memthru.text.intents import CUTOFF, Intent
from memthru.text.prompts import ParsedQuery

Nearest = Callable[[Floats, bool], Floats | None]
"""A probe's product with every row, from an approximate index that may leave out replies; None if it cannot say."""

DAY = 86400.0
# A small space says little about how rare a word is, so it counts as if it had this many more rows.
_UNSEEN_ROWS = 30
# Of a short list, this share is for replies, and this many rows are for the last few days.
_REPLY_SHARE, _RECENT = 0.15, 8
# The best notes are scored with all their sentences, unless they have more than this.
_WHOLE_NOTES, _MOST_SIBLINGS = 24, 12
# Every reader's turn searches a shared memory, so only about this many of its best rows are looked at closely.
_POOL, _SAMPLED = 3000, 200


class Search:
    """Make and use it while holding the index's lock."""

    def __init__(
        self,
        index: Index,
        prompt: ParsedQuery,
        heard: Mapping[Intent, float],
        vector: Floats | None,
        now: float,
        nearest: Nearest | None = None,
        only: Collection[str] | None = None,
    ) -> None:
        self._only = None if only is None else [row for note_id in only for row in index.rows_of(note_id)]
        self._pool: slice | NDArray[np.intp] = slice(None)
        """The rows that may come onto the short list."""
        self.index, self.prompt, self.heard, self.now = index, prompt, heard, now
        self.vector = vector if index.vectors is not None else None
        """None without an embedder, or for a language that it does not know."""
        self.linked = index.graph.candidates(f"{prompt.text} {prompt.earlier}")
        self.hits = hits = index.postings.find(list(prompt.terms))
        total = index.size - index.dead + _UNSEEN_ROWS
        rarity = np.log1p((total - hits.spread + 0.5) / (np.maximum(hits.spread, 1) + 0.5))
        self.rarity: Floats = (rarity * list(prompt.terms.values())).astype(np.float32)
        """Each term's inverse document frequency, times what the prompt gives it."""
        found = self.rarity * (hits.spread > 0)
        self.term_weights: Floats = found / max(float(np.sqrt(found @ found)), 1e-6)
        self.time = self._time(prompt.periods)
        if prompt.past_periods != prompt.periods and self.time.max() < 1 and not self.hears("advice"):
            self.time = np.maximum(self.time, self._time(prompt.past_periods))

        self.cosines: Floats = np.zeros(index.size, np.float32)
        self.topic: Floats = np.zeros(index.size, np.float32)
        self.breadth = self.of_life = 0.0
        if index.vectors is not None and self.vector is not None:
            vectors = index.vectors
            products = nearest(self.vector, True) if nearest else None
            self.cosines += vectors.meaning.scaled(
                vectors.scan(self.vector) if products is None else products
            )
            self.cosines *= vectors.scale[: index.size] > 0
            topics, self.breadth, self.of_life = vectors.meaning.topics_asked(self.vector)
            for number, share in topics.items():
                self.topic += vectors.topics[: index.size, number] * np.float32(share / 100)

    def hears(self, *intents: Intent) -> bool:
        """Whether the prompt has any of these intents."""
        return any(self.heard[intent] >= CUTOFF for intent in intents)

    def allowed(self, kinds: Sequence[Kind]) -> NDArray[np.bool_]:
        rows = allowed(kinds, self.index["flags"])
        return rows if self._only is None else rows & np.isin(np.arange(len(rows)), self._only)

    def rough_scores(self) -> Floats:
        """A quick guess at each row's score. It only has to bring the right rows onto the short list."""
        index, hits = self.index, self.hits
        weights = self.term_weights[hits.terms]
        own = np.bincount(hits.rows, weights, index.size).astype(np.float32)
        every = 10 * self.cosines + (5 + 8 * self.breadth) * self.topic + 4 * self.time + 2.5 * own
        for note_id, strength in self.linked.items():
            if rows := index.rows_of(note_id):
                every[rows.start] += 100 * strength
        if index.space.is_shared and index.size > _POOL and self._only is None:
            # The floor comes from a sample, since sorting rows that are mostly equal is slow.
            step = _POOL // _SAMPLED + 1
            self._pool = np.flatnonzero(every > np.sort(every[::step])[-(_POOL // step)])
        at = self._pool
        scores = every[at]
        if len(hits.rows):
            notes = np.bincount(index["first"].take(hits.rows), weights, index.size).astype(np.float32)
            for column, share in (("first", 1.5), ("before", 1.5), ("after", 1)):
                scores += share * np.minimum(notes.take(index[column][at]), 2)
            if index.vectors is not None:
                # A row that has no vector would otherwise lose to all that have one, whatever its words.
                scores += 3 * own[at] * (index.vectors.scale[: index.size][at] == 0)
        scores += index.heard("statement")[at] * np.float32(0.01)
        scores += index.heard("preference")[at] * np.float32(0.03 * self.heard["advice"])
        scores += index["importance"][at] + index["feedback"][at]
        if self.prompt.speakers:
            scores += np.float32(2.5) * (index["speaker"][at] == self.prompt.speakers[0])
        if self.prompt.low:
            scores += np.maximum(index["emotion"][at], 0)
        # Among equals, the newer rows.
        every[at] = scores + np.arange(len(scores), dtype=np.float32) * (0.1 / max(len(scores), 1))
        return every

    def shortlist(self, scores: Floats, kinds: Sequence[Kind], size: int, since: float) -> Rows:
        """The best rows of these kinds by their rough scores, in the order of the index. Pins are among them."""
        index, at = self.index, self._pool
        flags, rows = index["flags"][at], np.arange(index.size) if isinstance(at, slice) else at
        wanted = allowed(kinds, flags) if self._only is None else self.allowed(kinds)
        wanted |= flags & traits.PINNED > 0
        replied = flags & traits.REPLY > 0
        said = rows[wanted & ~replied]
        best = _best(said, scores, size)
        share = 1 if self.hears("your_words", "earlier_work") else _REPLY_SHARE
        replies = _best(rows[wanted & replied], scores, int(size * share))
        chosen = {*best.tolist(), *replies.tolist()}
        chosen.update(_best(said[index["time"][said] >= since], scores, _RECENT).tolist())
        top = _best(best, scores, _WHOLE_NOTES)
        for first, count in zip(index["first"][top].tolist(), index["siblings"][top].tolist(), strict=True):
            chosen.update(range(first, first + count) if count <= _MOST_SIBLINGS else ())
        return np.array(sorted(chosen), np.int32)

    def _time(self, periods: Sequence[tuple[float, float]]) -> Floats:
        """1 for a row from a time that the prompt names, or about it; half if it was said soon after."""
        said, first, last = (self.index[column] for column in ("time", "meant_from", "meant_to"))
        fit = np.zeros(len(said), np.float32)
        for start, end in periods:
            near = (said >= start - DAY) & (said < end + 7 * DAY)
            # The margins are for the columns' precision, which is two minutes.
            meant = (first < end - 600) & (last > start + 600)
            within = (said >= start) & (said < end) | meant & (last - first < 2 * (end - start) + 2 * DAY)
            fit = np.maximum(fit, np.maximum(within, np.float32(0.5) * (near | meant)))
        return fit


def allowed(kinds: Sequence[Kind], flags: NDArray[np.uint32]) -> NDArray[np.bool_]:
    """The rows that recall may show. Pins are in every prompt already, and a note marked wrong is never shown."""
    wanted = sum(traits.KINDS.get(kind, 0) for kind in set(kinds))
    shown: NDArray[np.bool_] = (flags & wanted > 0) & (flags & (traits.PINNED | traits.WRONG) == 0)
    return shown


def _best(rows: NDArray[np.integer], scores: Floats, size: int) -> Rows:
    """Those of the rows with the highest scores, in no order."""
    if 0 < size < len(rows):
        rows = rows[np.argpartition(scores.take(rows), -size)[-size:]]
    return rows[:size].astype(np.int32)
