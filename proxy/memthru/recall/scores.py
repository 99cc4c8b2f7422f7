"""A prompt's candidates, each with its score under the policy, its probability and its nearness."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from memthru.policy.recall import RecallPolicy
from memthru.recall import traits
from memthru.recall.embedders import Floats
from memthru.recall.index import HEARD
from memthru.recall.postings import Rows
from memthru.recall.ranker import SIGNALS, Ranker, emphasis
from memthru.recall.search import DAY, Search
from memthru.recall.signals import Candidates, Flags, best_of

IsHeld = Callable[[int], bool]
"""Whether the prompt has a row's words already."""

USUAL_BUDGET = 500
NEAR = 0.25
"""The nearness of a line that shares a word with the prompt."""

_SHORTLIST, _TOKENS_PER_CANDIDATE, _LONGEST_SHORTLIST = 160, 6, 8000
# How far in score the other sentences of a note may be behind its best, under the usual budget.
_REST_OF_NOTE = 1.3
_FEW_SENTENCES = 4
# A question this near to the prompt is the same one, unless it has more than a few further terms.
_SAME_QUESTION, _FEW_TERMS = 0.8, 2
_LENGTH, _CONTEXT, _REPLY = map(SIGNALS.index, ("length", "context", "reply"))


class Reason(NamedTuple):
    why: dict[str, float]
    probability: float


class Scores:
    def __init__(
        self, search: Search, ranker: Ranker, policy: RecallPolicy, budget: int, held: IsHeld
    ) -> None:
        found, free = candidates(search, policy, budget, held)
        self.found, self.usable = found, answers(found)
        self.free = self.usable & free
        """Those that could be shown."""
        self.nearness = _nearness(found)

        usual = ranker.parts(found)
        times = emphasis(policy, search.hears("advice") and not search.hears("past"))
        self._parts = parts = usual * times
        # What a policy says of replies also decides whether they are shown at all. Otherwise it only orders.
        fit = usual.sum(axis=0) + (parts[_REPLY] - usual[_REPLY])
        # The budget is best spent on the lines that are most likely for their tokens.
        parts[_LENGTH] -= times[_LENGTH] * (np.log(found["cost"] + 6) - 3)
        # With room to spare, a likely sentence is shown with the rest of its note, a short one above all.
        behind = _REST_OF_NOTE * (USUAL_BUDGET / budget) ** 2
        behind += np.log(np.maximum(found["siblings"] / _FEW_SENTENCES, 1))
        own = np.where(self.usable, parts.sum(axis=0), -1e3)
        parts[_CONTEXT] += (
            times[_CONTEXT] * np.maximum(best_of(found["first"], own) - behind - own, 0) * self.usable
        )
        self.order = np.lexsort((-found["seq"], -parts.sum(axis=0)))
        """Places among the candidates, best first."""

        self.match = ranker.match(found, fit, self.free)
        """The probability that any free candidate bears on the prompt."""
        self.known = self.match if free.all() else max(self.match, ranker.match(found, fit, self.usable))
        """The same, with those that the prompt holds already."""
        # Where the prompt holds the answer, as the profile may, the best of the rest is no likelier for that.
        rivals = self.free | (self.usable & (fit == fit[self.usable].max(initial=-np.inf)))
        lines = ranker.lines(found, fit, rivals) * self.free
        self.lines: Floats = np.maximum(lines, best_of(found["first"], lines) * np.exp(-behind) * self.free)
        """If any does, the probability that each one does."""

    def best(self, among: Flags) -> Rows:
        """These candidates' rows, best first."""
        rows: Rows = self.found.rows[self.order[among[self.order]]]
        return rows

    def reason(self, row: int) -> Reason | None:
        rows = self.found.rows
        if (place := int(rows.searchsorted(row))) == len(rows) or rows[place] != row:
            return None
        parts = zip(SIGNALS, self._parts[:, place].astype(np.float64).round(2).tolist(), strict=True)
        return Reason({name: part for name, part in parts if part}, self.match * float(self.lines[place]))


def candidates(search: Search, policy: RecallPolicy, budget: int, held: IsHeld) -> tuple[Candidates, Flags]:
    """The rows to score in full, and which of them the prompt does not hold yet."""
    rough, since = search.rough_scores(), search.now - policy.recent_days * DAY
    wanted = size = min(_LONGEST_SHORTLIST, max(_SHORTLIST, budget // _TOKENS_PER_CANDIDATE))
    while True:
        rows = search.shortlist(rough, policy.kinds, size, since)
        free = np.array([not held(row) for row in rows.tolist()], np.bool_)
        # A long window can hold most of the best rows.
        if len(rows) < size or size >= _LONGEST_SHORTLIST or free.sum() > wanted // 2:
            found = Candidates(search, rows)
            return found, free & ~found.has(traits.PINNED)
        size *= 3


def answers(found: Candidates) -> Flags:
    """Which could tell the model something.

    The same question, asked before, is the best match and no answer. Nor is a reply that could not answer it,
    or a bare acknowledgement.
    """
    search, before = found.search, found["before"]
    plain = ~found.has(traits.NUMBER | traits.NAME)
    vain = found.has(traits.REPLY) & plain
    vain &= (search.index.term_counts(found.rows) <= 1) & (found.cover == 0) & (
        not search.hears("your_words")
    ) | (search.hears("past") & _asks_the_same(search, before, search.cosines.take(before)))
    return ~(vain | _asks_the_same(search, found.rows, found.cosine))


def _asks_the_same(search: Search, rows: Rows, cosines: Floats) -> Flags:
    index, prompt = search.index, search.prompt
    flags = index["flags"].take(rows)
    asks = flags & (traits.KINDS["message"] | traits.REPLY) == traits.KINDS["message"]
    asks &= (index.heard("past").take(rows) >= HEARD) | (flags & traits.QUESTION > 0)
    reworded = (cosines > _SAME_QUESTION) & (index.term_counts(rows) <= prompt.size + _FEW_TERMS)
    same: Flags = asks & (reworded | (index["digest"].take(rows) == prompt.digest))
    return same


def _nearness(found: Candidates) -> Floats:
    """How near each is to the prompt by any one measure, on the scale of a cosine.

    A probability is mostly a share, and in a small space the best of nothing has a large one. This tells them apart.
    """
    search, cosines = found.search, found.note_cosines
    tied = (found.note_cover > 0) | (search.time.take(found.rows) >= 1) | (found.linked > 0)
    nearness = np.where(tied, NEAR + 0.25 * found.note_cover, (NEAR - 0.1) * (found.nearby_cover > 0))
    if search.vector is not None:
        near = (
            cosines.take(found["first"]),
            cosines.take(found["before"]) - 0.1,
            search.topic[found.rows] + 0.08,
        )
        # A taste or a constraint bears on a request that it is not much like.
        nearness = (
            np.max([nearness, *near], axis=0) + 0.15 * search.heard["advice"] * found.heads["preference"]
        )
    return np.asarray(nearness, np.float32)
