"""Scores a prompt's candidates, and decides which of them are worth showing."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from memthru.policy.recall import Depth, RecallPolicy
from memthru.recall import traits
from memthru.recall.embedders import Floats
from memthru.recall.index import Index
from memthru.recall.postings import Rows
from memthru.recall.ranker import SIGNALS, Ranker, emphasis
from memthru.recall.search import DAY, Search
from memthru.recall.signals import Candidates, Flags, best_of
from memthru.text.intents import CUTOFF

IsHeld = Callable[[int], bool]
"""Whether the prompt has a row's words already."""


class Reach(NamedTuple):
    opens: float
    """How likely it must be that any note bears on an everyday turn."""
    everyday: float
    """How likely each line of such a turn must be."""
    notes: int
    """The most notes that it gets."""
    asked: float
    """How likely each line must be for a question about the past, under a budget of 500 tokens."""
    near: float
    """How near to an everyday turn each line must be."""


REACH: dict[Depth, Reach] = {
    "light": Reach(0.6, 0.25, 3, 0.15, 0.38),
    "normal": Reach(0.25, 0.05, 10, 0.008, 0.22),
    "deep": Reach(0.12, 0.01, 20, 0.0005, 0.18),
}
# A question about the past is answered from the first probability, and is shown loose fits from the second.
_ANSWERED, _LOOSE = 0.5, 0.15
# A sensitive line must be this likely, on an everyday turn and for a question about the past.
_ABOUT_IT, _ASKED_ABOUT_IT = 0.4, 0.03
_SHORTLIST, _TOKENS_PER_CANDIDATE, _LONGEST_SHORTLIST = 160, 6, 8000
_NEAR_MISSES = 8
_USUAL_BUDGET = 500
# One line must be this near to the prompt before any is shown.
_NEAR = 0.25
# A question about the past is shown lines that are this much further. A sensitive one must be about as near as any.
_ASKED_FURTHER, _AS_NEAR = 0.12, 0.15
# A line that is this much nearer than it must be is shown on an everyday turn, although others are likelier.
_PLAINLY = 0.18
# How far in score the other sentences of a note may be behind its best, under that budget.
_REST_OF_NOTE = 3.0
_SAME_QUESTION = 0.8
_FEW_TERMS = 2
# Short lines this alike are rewordings, once there are several.
_REWORDED, _SHORT, _SEVERAL, _COMPARED = 0.62, 7, 3, 120


class Reason(NamedTuple):
    why: dict[str, float]
    probability: float


@dataclass
class Ranking:
    rows: list[int] = field(default_factory=list)
    """Worth showing, best first."""
    recent: list[int] = field(default_factory=list)
    """The best of the last few days, whether they fit or not."""
    others: list[int] = field(default_factory=list)
    """The best of those that did not fit."""
    private: set[int] = field(default_factory=set)
    """The sensitive rows that the turn is about. No other may be shown."""
    work: int = 0
    """A row of the reply that is asked for whole."""
    most_notes: int = 0
    discreet: bool = True
    """False where a policy wants the newest notes whatever they say, repeats and sensitive ones included."""
    former: bool = False
    """Values that have been replaced are asked for too."""
    each_time: bool = False
    """Instances are being counted."""
    unanswered: bool = False
    """The prompt asks about the past, and no note clearly answers."""
    reasons: dict[int, Reason] = field(default_factory=dict)
    """Of the rows that were chosen by a rule."""
    scored: "Scored | None" = None

    def reason(self, row: int) -> Reason | None:
        return self.reasons.get(row) or (self.scored.reason(row) if self.scored else None)


class Scored:
    """A prompt's candidates, each with its score under the policy and its probability."""

    def __init__(
        self, search: Search, ranker: Ranker, policy: RecallPolicy, budget: int, held: IsHeld
    ) -> None:
        self.found, self.free = found, free = candidates(search, policy, budget, held)
        self.usable = usable = answers(found)
        usual = ranker.parts(found)
        times = emphasis(policy, search.hears("advice") and not search.hears("past"))
        self.parts = usual * times
        # What a policy says of replies also decides whether they are shown at all. Otherwise it only orders.
        reply = SIGNALS.index("reply")
        fit = usual.sum(axis=0) + (self.parts[reply] - usual[reply])
        # The budget is best spent on the lines that are most likely for their tokens.
        length, context = SIGNALS.index("length"), SIGNALS.index("context")
        self.parts[length] -= times[length] * (np.log(found["cost"] + 6) - 3)
        # With room to spare, a likely sentence is shown with the rest of its note.
        behind = _REST_OF_NOTE * (_USUAL_BUDGET / budget) ** 2
        own = np.where(usable, self.parts.sum(axis=0), -1e3)
        lift = np.maximum(best_of(found["first"], own) - behind - own, 0) * usable
        self.parts[context] += lift * times[context]
        self.scores = self.parts.sum(axis=0)
        self.match = ranker.match(found, fit, usable & free)
        self.known = max(self.match, ranker.match(found, fit, usable)) if not free.all() else self.match
        """As `match`, with what the prompt holds already."""
        lines = ranker.lines(found, fit, usable & free)
        self.lines: Floats = np.maximum(
            lines, best_of(found["first"], lines) * np.exp(-behind) * (usable & free)
        )

    def reason(self, row: int) -> Reason | None:
        rows = self.found.rows
        if (place := int(rows.searchsorted(row))) == len(rows) or rows[place] != row:
            return None
        parts = zip(SIGNALS, self.parts[:, place].astype(np.float64).round(2).tolist(), strict=True)
        return Reason({name: part for name, part in parts if part}, self.match * float(self.lines[place]))


def rank(
    search: Search, ranker: Ranker, policy: RecallPolicy, budget: int, held: IsHeld, gate: bool
) -> Ranking:
    """Without `gate`, as for a person's own search, the best fits are shown however loose they are."""
    scored = Scored(search, ranker, policy, budget, held)
    found, lines, reach = scored.found, scored.lines, REACH[policy.depth]
    shown = scored.usable & scored.free
    recalls = search.hears("past", "your_words", "earlier_work")
    asked = recalls or search.hears("count", "former") or bool(search.prompt.speakers) or not gate
    asked = asked or (search.breadth >= CUTOFF and search.prompt.first_person and not search.hears("advice"))
    # A larger budget is a wish for more lines, and the less likely ones are far more.
    room = max(1.0, budget / _USUAL_BUDGET) ** 3
    ranking = Ranking(scored=scored, most_notes=0 if asked or not policy.quiet else int(reach.notes * room))

    nearness = _nearness(found)
    if not policy.quiet:
        worthy = shown
    elif asked:
        sure = min(1.0, scored.match / _ANSWERED) if gate else 1.0
        worthy = (lines * sure**2 >= reach.asked / room) & (scored.match >= _LOOSE or not gate)
    else:
        worthy = shown & (lines >= min(reach.everyday / room, lines.max(initial=0)))
        worthy |= (lines >= reach.asked / room) & (nearness >= reach.near + _PLAINLY)
        worthy &= scored.match >= reach.opens
    if policy.quiet:
        worthy &= (nearness >= reach.near - _ASKED_FURTHER * asked) | (lines * scored.match >= _ABOUT_IT)
        worthy &= (nearness * shown).max(initial=0) >= min(_NEAR, reach.near) or not gate
    about_it = lines * scored.match >= (_ASKED_ABOUT_IT if asked else _ABOUT_IT)
    about_it &= (nearness >= (nearness * scored.usable).max(initial=0) - _AS_NEAR * room) | search.hears(
        "count"
    )
    about_it |= (search.hears("sensitive") & worthy & (lines >= reach.everyday)) | (not gate)
    ranking.private = set(found.rows[about_it].tolist())

    order = np.lexsort((-found["seq"], -scored.scores))
    ranking.rows = found.rows[order[worthy[order]]].tolist()
    ranking.others = found.rows[order[(shown & ~worthy)[order]][:_NEAR_MISSES]].tolist()
    ranking.each_time = search.hears("count")
    looks_back = any(end < search.now for _, end in search.prompt.periods)
    ranking.former = looks_back or search.hears("former", "count")
    ranking.unanswered = recalls and scored.known < _ANSWERED
    if search.hears("earlier_work"):
        ranking.work = _work(search.index, ranking.rows)
    if not ranking.each_time and len(ranking.rows) >= _SEVERAL:
        repeats = _rewordings(search.index, found.rows[order[(shown & (nearness >= _NEAR))[order]]])
        ranking.rows = [row for row in ranking.rows if row not in repeats]
    if asked and policy.recent_days and not search.prompt.periods:
        said = found["time"] - search.now
        recent = shown & ~found.has(traits.REPLY | traits.QUESTION) & (found.heads["small_talk"] < CUTOFF)
        recent &= (said >= -policy.recent_days * DAY) & (said <= DAY)
        ranking.recent = found.rows[order[recent[order]][:_NEAR_MISSES]].tolist()
    return ranking


def _nearness(found: Candidates) -> Floats:
    """How near each is to the prompt by any one measure, on the scale of a cosine.

    Probabilities are shares, and in a small space the best of nothing has a large one. This puts a floor under them.
    """
    search = found.search
    linked = (
        [search.index.ids[row] in search.linked for row in found.rows.tolist()] if search.linked else False
    )
    tied = (found.note_cover > 0) | (search.time.take(found.rows) >= 1) | linked
    worded = np.where(tied, _NEAR + 0.25 * found.note_cover, (_NEAR - 0.1) * (found.nearby_cover > 0))
    around = np.maximum(
        found.note_cosines.take(found["first"]), found.note_cosines.take(found["before"]) - 0.1
    )
    topic = search.topic.take(found.rows) + 0.08 * (search.vector is not None)
    # A taste or a constraint bears on a request that it is not much like.
    standing = 0.15 * search.heard["advice"] * found.heads["preference"] * (search.vector is not None)
    return np.asarray(np.max([around, topic, worded], axis=0) + standing, np.float32)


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
    """The same question, asked before, is the best match and no answer. Nor is a reply that could not answer it."""
    search, index = found.search, found.search.index

    def same(rows: Rows, cosines: Floats) -> Flags:
        asks = (index.heard("past").take(rows) >= 100 * CUTOFF) | (
            index["flags"].take(rows) & traits.QUESTION > 0
        )
        asks &= (
            index["flags"].take(rows) & (traits.KINDS["message"] | traits.REPLY) == traits.KINDS["message"]
        )
        asks &= (
            index["terms_to"].take(rows) - index["terms_from"].take(rows) <= search.prompt.size + _FEW_TERMS
        )
        repeated: Flags = asks & (
            (index["digest"].take(rows) == search.prompt.digest) | (cosines > _SAME_QUESTION)
        )
        return repeated

    before = found["before"]
    vain = found.has(traits.REPLY) & ~found.has(traits.NUMBER | traits.NAME) & search.hears("past")
    vain &= same(before, search.cosines.take(before))
    return ~(same(found.rows, found.cosine) | vain)


def _work(index: Index, rows: list[int]) -> int:
    """The best of the long replies, or the last revision of it in its chat. 0 if no reply is long."""
    flags, siblings = index["flags"], index["siblings"]
    long = [
        row
        for row in rows[:_NEAR_MISSES]
        if flags[row] & traits.REPLY and (siblings[row] > 1 or flags[row] & traits.CODE)
    ]
    if not long:
        return 0
    best = long[0]
    revisions = (
        row
        for row in long
        if index["sitting"][row] == index["sitting"][best] and siblings[row] >= 0.7 * siblings[best]
    )
    return max(revisions, key=lambda row: (index["time"][row], index["seq"][row]))


def is_sensitive(index: Index, row: int) -> bool:
    """A reply is as sensitive as what it replied to. A constraint that protects the person is not sensitive."""
    flags, heard, constraint = index["flags"], index.heard("sensitive"), index.heard("preference")
    rows = index.note_rows(index["before"][row]) if flags[row] & traits.REPLY else ()
    return any(
        flags[one] & (traits.SENSITIVE | traits.CONTACT) or heard[one] >= max(100 * CUTOFF, constraint[one])
        for one in (row, *rows)
    )


def _rewordings(index: Index, rows: Rows) -> set[int]:
    """Of short lines that say one thing in other words, all but the first of these and the newest."""
    sizes = index["terms_to"][rows] - index["terms_from"][rows]
    short = rows[(sizes <= _SHORT) & (index["flags"][rows] & traits.KINDS["message"] > 0)][:_COMPARED]
    if index.vectors is None or len(short) < _SEVERAL:
        return set()
    units, speakers = index.vectors.units(short), index["speaker"][short]
    alike = (index.vectors.meaning.scaled(units @ units.T) >= _REWORDED) & (speakers[:, None] == speakers)
    dropped: set[int] = set()
    while (counts := alike.sum(axis=1)).max() >= _SEVERAL:
        members = alike[alike[counts.argmax()]].any(axis=0)
        alike[members] = alike[:, members] = False
        terms = {row: index.terms_of(row) for row in short[members].tolist()}
        held_by = Counter(term for own in terms.values() for term in own)
        novel = {row for row, own in terms.items() if any(held_by[term] == 1 for term in own)}
        # In a list of allergies the lines are alike too, but each has a word of its own.
        if 3 * len(novel) <= 2 * len(terms):
            kept = {next(iter(terms)), max(terms, key=lambda row: (index["time"][row], row))}
            kept |= {row for row in novel if index["flags"][row] & (traits.NUMBER | traits.NAME)}
            dropped |= terms.keys() - kept
    return dropped
