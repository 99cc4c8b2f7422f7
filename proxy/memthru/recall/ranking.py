"""Decides which of a prompt's candidates are worth their tokens: few on an everyday turn, more for a question."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from memthru.policy.recall import Depth, RecallPolicy
from memthru.recall import continuity, repeats, traits
from memthru.recall.embedders import Floats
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
# A question about the past is answered from the first probability, and is shown loose fits from the others.
_ANSWERED, _LOOSE, _LOOSE_OF_THE_USER = 0.5, 0.15, 0.04
# Such a question is shown lines that are this much further away.
_FURTHER = 0.1
# A line that is this much nearer than it must be is shown on an everyday turn, although others are likelier.
_PLAINLY = 0.18
# A sensitive line must be this likely on an everyday turn, or for a question, and about as near as any line.
_ABOUT_IT, _ASKED_ABOUT_IT, _AS_NEAR = 0.3, 0.03, 0.15
_FEW, _SURE, _STANDS_OUT = 8, 0.8, 0.15
# In sentences. The rest of these hold in a small space, and fade out toward a large one.
_SMALL, _LARGE = 250, 600
# A question is shown a line that is this many times likelier than it must be elsewhere, or is among the first few.
_STRICTER, _ALWAYS_TRIED = 5.0, 6
# The share of the best line's probability that another needs on an everyday turn, and that a sensitive one needs.
_OF_THE_BEST, _AS_LIKELY = 0.35, 0.5
# A line loses by how far it is behind this closeness, more steeply on an everyday turn than for a question.
_CLOSE, _STEEPNESS = 0.33, (6.0, 4.0)
_UNRELATED = 0.1
_NOTED, _PASTED = 2.0, 0.3
# On an everyday turn a current fact counts for more again, and a sentence whose facts the prompt holds for less.
_FACT, _KNOWN = 3.0, 0.4
# How much a line loses there for being like most others, and, among no facts, gains for telling of the user.
_COMMONPLACE, _TOLD = 6.0, 1.2
# With no facts the profile says less, so a request for advice takes lines that are this much less likely.
_WITHOUT_FACTS = 0.65
# A sensitive line that stands out from the others is shown from this probability.
_PRIVATE_BY_ITSELF = 0.15
# How much likelier a match must be for what may be small talk. A lone word may as well be a search.
_CHATTY = 5.0
# How much likelier a match must be in a large space, and between general knowledge and a passing remark.
_BY_CHANCE, _IMPERSONAL = 0.4, 1.6
_PRIVATE_NEAR = 0.27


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
    asked: bool = False
    """The prompt is a question about what is stored."""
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
    small = smallness(search)
    tilt = _tilt(scores, asked) ** small if small else np.ones_like(scores.lines)
    worthy = _worthy(scores, tilt, reach, room, asked, gate) if policy.quiet else scores.free
    looks_back = any(end < search.now for _, end in search.prompt.periods)
    ranking = Ranking(
        rows=scores.best(worthy).tolist(),
        others=scores.best(scores.free & ~worthy)[:_FEW].tolist(),
        private=set(scores.best(_about_it(scores, tilt, room, asked) | (not gate)).tolist()),
        asked=asked,
        most_notes=0 if asked or not policy.quiet else int(reach.notes * room * (1.5 - small)),
        former=looks_back or search.heard["former"] >= _SURE or search.hears("count"),
        each_time=search.hears("count"),
        unanswered=search.hears("past", "your_words", "earlier_work") and not _is_answered(scores),
        scores=scores,
    )
    if search.hears("earlier_work"):
        ranking.work = continuity.work(search.index, ranking.rows[:_FEW])
        ranking.unanswered &= not ranking.work
    if gate and not ranking.each_time and len(ranking.rows) >= repeats.SEVERAL:
        again = repeats.rewordings(search.index, scores.best(scores.free & (scores.nearness >= NEAR)))
        ranking.rows = [row for row in ranking.rows if row not in again]
    # Where few lines fit, nothing recent has been crowded out.
    if asked and policy.recent_days and not search.prompt.periods and len(ranking.rows) > _FEW:
        ranking.recent = scores.best(_recent(scores, policy.recent_days))[:_FEW].tolist()
    return ranking


def _is_answered(scores: Scores) -> bool:
    """Many lines that fit "do you remember...?" equally, none with all of its words, are about something else."""
    search, found = scores.found.search, scores.found
    one_thing = search.prompt.of_talk and not (search.prompt.speakers or search.hears("count"))
    vague = scores.lines.max(initial=0) < _STANDS_OUT and found.note_cover.max(initial=0) < _SURE
    return scores.known >= _ANSWERED and not (one_thing and vague and scores.free.all())


def _is_asked(search: Search) -> bool:
    """Whether the prompt is a question about what is stored, and so may fill the budget."""
    broad = search.breadth >= CUTOFF and search.prompt.first_person and not search.hears("advice")
    named = bool(search.prompt.speakers)
    # "What do I get my nephew?" has the form of such a question, and is a request.
    past = search.hears("past", "count", "former") and search.heard["advice"] < _SURE
    return broad or named or past or search.hears("your_words", "earlier_work")


def smallness(search: Search) -> float:
    """1 for a small space, falling to 0 for one in which a short list holds only lines that come near.

    A probability is a share. Among few lines, one that has nothing to do with the prompt gets a fair one.
    """
    size = max(search.index.size - search.index.dead, 1)
    return min(1.0, max(0.0, math.log(_LARGE / size) / math.log(_LARGE / _SMALL)))


def _worthy(scores: Scores, tilt: Floats, reach: Reach, room: float, asked: bool, gate: bool) -> Flags:
    search, nearness = scores.found.search, scores.nearness
    small = smallness(search) * (gate and reach is not REACH["deep"])
    match = scores.match if gate else 1.0
    if gate and (nearness * scores.free).max(initial=0) < min(NEAR, reach.near + 0.02):
        match = 0.0
    lines = scores.lines * tilt if small else scores.lines
    best = lines.max(initial=0)
    if asked:
        # What answers a broad question is seldom much like it, so doubt counts for less there.
        least = reach.asked / room / max(min(1.0, match / _ANSWERED) ** (2 - search.breadth), 1e-6)
        worthy = lines >= least * (1 if search.heard["count"] >= _SURE else _STRICTER**small)
        likeliest = np.argsort(-scores.lines)[:_ALWAYS_TRIED]
        worthy[likeliest] |= scores.lines[likeliest] >= least
        worthy &= match >= (_LOOSE_OF_THE_USER if search.prompt.first_person else _LOOSE)
    else:
        least = max(reach.everyday, _OF_THE_BEST * small * min(best, 1)) / room
        if search.hears("advice") and not scores.found.has(traits.KINDS["fact"]).any():
            least *= _WITHOUT_FACTS**small
        worthy = lines >= min(least, max(best, small * least / 2))
        plainly = nearness >= reach.near + _PLAINLY
        worthy |= plainly & (lines >= reach.asked / room * _STRICTER ** (1.5 * small))
        opens = reach.opens * (1 + max(_BY_CHANCE * (1 - small), _IMPERSONAL * _is_impersonal(scores)))
        if search.vector is not None and search.prompt.size > 1:
            opens *= 1 + _CHATTY * small * search.heard["small_talk"]
        worthy &= match >= min(opens, max(reach.opens, _SURE)) / room ** (1 / 3)
    further = _FURTHER * max(asked, small * search.hears("advice") / 2)
    near = (nearness >= reach.near - further) | (scores.lines * scores.match >= _ABOUT_IT)
    return scores.free & worthy & near


def _is_impersonal(scores: Scores) -> bool:
    """Whether the prompt says nothing of the user, and its best line is chat that tells nothing lasting of them."""
    found, search = scores.found, scores.found.search
    if search.prompt.first_person or search.hears("advice", "statement", "state") or not scores.free.any():
        return False
    best = scores.lines.argmax()
    told = max(found.heads[head][best] for head in ("identity", "state", "preference"))
    said = found.has(traits.KINDS["message"])[best] and not found.has(traits.NAME | traits.NUMBER)[best]
    return bool(said and told < CUTOFF and found.note_cover[best] < _SURE)


def _tilt(scores: Scores, asked: bool) -> Floats:
    """What a probability is multiplied by in a small space: less for a far or pasted line, more for a fact's."""
    found, search = scores.found, scores.found.search
    index, reply = search.index, found.has(traits.REPLY)
    noted = found.has(traits.KINDS["fact"] | traits.KINDS["journal"]) | np.array(
        [bool(index.lineage.twins(index.ids[row])) for row in found.rows.tolist()], np.bool_
    )
    tilt = np.where(noted, _NOTED, 1.0) * np.where(found.has(traits.PASTED) & (not asked), _PASTED, 1.0)
    if not asked:
        tilt *= _everyday_tilt(scores)
    if search.vector is not None:
        own, before = (found.note_cosines.take(found[column]) for column in ("first", "before"))
        close = np.max([own, before - 0.1 * ~reply, search.topic[found.rows] + 0.08], axis=0)
        # Two texts in one language other than English are alike for that alone.
        close -= max(0.0, float(np.median(search.cosines)) - _UNRELATED)
        close += 0.15 * (found.note_cover + search.heard["advice"] * found.heads["preference"])
        close += 0.3 * found.linked + 0.2 * (search.time[found.rows] >= 1)
        wanted = max(_CLOSE, (close * scores.usable).max(initial=0) - _AS_NEAR)
        tilt *= np.exp(_STEEPNESS[asked] * np.minimum(close - wanted, 0))
    return np.asarray(tilt, np.float32)


def _everyday_tilt(scores: Scores) -> Floats:
    """Such a turn needs what is true of the user now and is not in the prompt yet, more than talk that is like it."""
    found, index = scores.found, scores.found.search.index
    facts, tilt = found.has(traits.KINDS["fact"]), np.exp(-_COMMONPLACE * np.maximum(found.usual, 0))
    if not facts.any():
        told = np.maximum(found.heads["statement"], found.heads["change"]) * ~found.has(traits.REPLY)
        return np.asarray(tilt * np.exp(_TOLD * (told - 0.7)), np.float32)
    held = {index.ids[row] for row in found.rows[~scores.free].tolist()}
    twins = (set(index.lineage.twins(index.ids[row])) for row in found.rows.tolist())
    tilt *= np.where([bool(some) and some <= held for some in twins], _KNOWN, 1.0)
    return np.asarray(tilt * np.where(facts & ~found.has(traits.PAST), _FACT, 1.0), np.float32)


def _about_it(scores: Scores, tilt: Floats, room: float, asked: bool) -> Flags:
    """The candidates that the turn is about, which are shown even if they are sensitive."""
    search, nearness, lines = scores.found.search, scores.nearness, scores.lines
    counts = search.heard["count"] >= _SURE
    small = smallness(search) * (not counts)
    if asked or search.hears("sensitive"):
        likely = lines >= _ASKED_ABOUT_IT / room * _STRICTER**small
    else:
        likely = lines * scores.match >= _ABOUT_IT
    likely &= lines >= _AS_LIKELY * small * lines.max(initial=0)
    likely &= (nearness >= _PRIVATE_NEAR * small) | search.hears("sensitive")
    nearest = nearness >= (nearness * scores.usable).max(initial=0) - _AS_NEAR * room
    likely &= nearest | (search.hears("count") and not small)
    if small and (search.hears("sensitive") or not asked):
        # A turn that speaks of the user or of something private leaves little doubt that some line is meant.
        personal = search.prompt.first_person or search.hears("sensitive")
        tilted = lines * tilt
        stands_out = tilted * max(scores.match, CUTOFF * personal) * small >= _PRIVATE_BY_ITSELF
        likely |= stands_out & (tilted >= _AS_LIKELY * tilted.max(initial=0)) & (nearness >= _PRIVATE_NEAR)
    return np.asarray(likely)


def _recent(scores: Scores, days: float) -> Flags:
    found = scores.found
    said = found["time"] - found.search.now
    told = scores.free & ~found.has(traits.REPLY | traits.QUESTION) & (found.heads["small_talk"] < CUTOFF)
    recent: Flags = told & (said >= -days * DAY) & (said <= DAY)
    return recent
