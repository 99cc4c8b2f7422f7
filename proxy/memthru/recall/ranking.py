"""Decides which of a prompt's candidates are worth their tokens: few on an everyday turn, more for a question."""

from dataclasses import dataclass, field
from typing import NamedTuple

from memthru.policy.recall import Depth, RecallPolicy
from memthru.recall import continuity, repeats, traits
from memthru.recall.ranker import Ranker
from memthru.recall.scores import NEAR, USUAL_BUDGET, IsHeld, Reason, Scores
from memthru.recall.search import DAY, Search
from memthru.recall.signals import Flags
from memthru.text.intents import CUTOFF


class Reach(NamedTuple):
    """What a depth asks of a line under the usual budget."""

    opens: float
    """How likely it must be that any note bears on an everyday turn."""
    everyday: float
    """How likely each line of such a turn must be."""
    near: float
    """How near to it each must be."""
    notes: int
    """The most notes that it gets."""
    asked: float
    """How likely each line must be for a question about the past."""


REACH: dict[Depth, Reach] = {
    "light": Reach(0.6, 0.3, 0.38, 3, 0.15),
    "normal": Reach(0.25, 0.12, 0.2, 12, 0.008),
    "deep": Reach(0.12, 0.01, 0.16, 24, 0.0005),
}
# A question about the past is answered from the first probability, and is shown loose fits from the second.
_ANSWERED, _LOOSE = 0.5, 0.15
# Such a question is shown lines that are this much further away.
_FURTHER = 0.1
# A line that is this much nearer than it must be is shown on an everyday turn, although others are likelier.
_PLAINLY = 0.18
# A sensitive line must be this likely on an everyday turn, or for a question, and about as near as any line.
_ABOUT_IT, _ASKED_ABOUT_IT, _AS_NEAR = 0.3, 0.03, 0.15
_FEW = 8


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
    scores: Scores | None = None

    def reason(self, row: int) -> Reason | None:
        return self.reasons.get(row) or (self.scores.reason(row) if self.scores else None)


def rank(
    search: Search, ranker: Ranker, policy: RecallPolicy, budget: int, held: IsHeld, gate: bool
) -> Ranking:
    """Without `gate`, as for a person's own search, the best fits are shown however loose they are."""
    scores = Scores(search, ranker, policy, budget, held)
    reach, asked = REACH[policy.depth], _is_asked(search) or not gate
    # A larger budget is a wish for more lines, and there are far more of the less likely ones.
    room = max(1.0, budget / USUAL_BUDGET) ** 3
    worthy = _worthy(scores, reach, room, asked, gate) if policy.quiet else scores.free
    looks_back = any(end < search.now for _, end in search.prompt.periods)
    ranking = Ranking(
        rows=scores.best(worthy).tolist(),
        others=scores.best(scores.free & ~worthy)[:_FEW].tolist(),
        private=set(scores.best(_about_it(scores, room, asked) | (not gate)).tolist()),
        most_notes=0 if asked or not policy.quiet else int(reach.notes * room),
        former=looks_back or search.hears("former", "count"),
        each_time=search.hears("count"),
        unanswered=search.hears("past", "your_words", "earlier_work") and scores.known < _ANSWERED,
        scores=scores,
    )
    if search.hears("earlier_work"):
        ranking.work = continuity.work(search.index, ranking.rows[:_FEW])
    if gate and not ranking.each_time and len(ranking.rows) >= repeats.SEVERAL:
        again = repeats.rewordings(search.index, scores.best(scores.free & (scores.nearness >= NEAR)))
        ranking.rows = [row for row in ranking.rows if row not in again]
    if asked and policy.recent_days and not search.prompt.periods:
        ranking.recent = scores.best(_recent(scores, policy.recent_days))[:_FEW].tolist()
    return ranking


def _is_asked(search: Search) -> bool:
    """Whether the prompt is a question about what is stored, and so may fill the budget."""
    broad = search.breadth >= CUTOFF and search.prompt.first_person and not search.hears("advice")
    named = bool(search.prompt.speakers)
    return broad or named or search.hears("past", "your_words", "earlier_work", "count", "former")


def _worthy(scores: Scores, reach: Reach, room: float, asked: bool, gate: bool) -> Flags:
    lines, nearness = scores.lines, scores.nearness
    match = scores.match if gate else 1.0
    if gate and (nearness * scores.free).max(initial=0) < min(NEAR, reach.near + 0.02):
        match = 0.0
    if asked:
        worthy = (lines * min(1.0, match / _ANSWERED) ** 2 >= reach.asked / room) & (match >= _LOOSE)
    else:
        worthy = lines >= min(reach.everyday / room, lines.max(initial=0))
        worthy |= (lines >= reach.asked / room) & (nearness >= reach.near + _PLAINLY)
        worthy &= match >= reach.opens
    near = (nearness >= reach.near - _FURTHER * asked) | (lines * scores.match >= _ABOUT_IT)
    return scores.free & worthy & near


def _about_it(scores: Scores, room: float, asked: bool) -> Flags:
    """The candidates that the turn is about, which are shown even if they are sensitive."""
    search, nearness = scores.found.search, scores.nearness
    if asked or search.hears("sensitive"):
        likely = scores.lines >= _ASKED_ABOUT_IT / room
    else:
        likely = scores.lines * scores.match >= _ABOUT_IT
    nearest = nearness >= (nearness * scores.usable).max(initial=0) - _AS_NEAR * room
    return likely & (nearest | search.hears("count"))


def _recent(scores: Scores, days: float) -> Flags:
    found = scores.found
    said = found["time"] - found.search.now
    told = scores.free & ~found.has(traits.REPLY | traits.QUESTION) & (found.heads["small_talk"] < CUTOFF)
    recent: Flags = told & (said >= -days * DAY) & (said <= DAY)
    return recent
