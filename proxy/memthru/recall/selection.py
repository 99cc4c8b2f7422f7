"""Chooses the rows for a prompt: by rank, or by a rule where the prompt names no subject to rank by.

"Where were we?" gets the last chat, "what happened yesterday?" that day, and "what do you know about me?" the facts.
"""

from collections.abc import Iterable, Mapping
from itertools import chain, islice

import numpy as np

from memthru.policy.recall import RecallPolicy
from memthru.recall import continuity, ranking, traits
from memthru.recall.index import HEARD, Index
from memthru.recall.ranker import Ranker
from memthru.recall.ranking import Ranking
from memthru.recall.scores import IsHeld, Reason
from memthru.recall.search import DAY, Search, allowed
from memthru.text.intents import CUTOFF, Intent
from memthru.text.prompts import ParsedQuery
from memthru.text.words import word_list

_MOST_ROWS = 400
# One or two words are easily taken for small talk, so a prompt is passed over only when that is sure.
_LIKELY, _SURELY, _BEYOND_DOUBT, _CERTAINLY = 0.65, 0.8, 0.9, 0.97
# A vague opening that nothing stored is about may be a return to the last chat, if that was within these days.
_PERHAPS, _LATELY = 0.2, 3
_FEW_WORDS, _LONE = 4, 6
_BRIEF = 8  # terms; a longer opening brings a subject of its own
_PLEASANTRIES = word_list("filler") | word_list("common")


def is_small_talk(prompt: ParsedQuery, heard: Mapping[Intent, float]) -> bool:
    """Whether the prompt gives nothing to recall by."""
    if prompt.speakers or (prompt.periods and prompt.of_talk) or any(map(str.isdigit, prompt.text)):
        return False
    # A lone word such as "treasure" is a search, though it looks like a greeting.
    lone = prompt.text.lower()
    if (
        lone.isascii()
        and lone.isalpha()
        and len(lone) >= _LONE
        and prompt.terms
        and lone not in _PLEASANTRIES
    ):
        return False
    asks = max(heard["past"], heard["resume"], heard["about_me"], heard["your_words"])
    return asks < CUTOFF and (heard["small_talk"] >= _SURELY or not (prompt.terms or prompt.periods))


def select(
    search: Search, ranker: Ranker, policy: RecallPolicy, budget: int, held: IsHeld, gate: bool
) -> Ranking:
    prompt = search.prompt
    # A shared memory holds nothing about the user, and none of their chats.
    own = not search.index.space.is_shared
    if _asks_for_everything(search):
        rows = _unheld(_about_the_user(search, policy), held) if own else []
        return Ranking(
            rows, private=set(rows), reasons=_reasons(rows, "importance", search.heard["about_me"])
        )
    asks, resumes = search.hears("past", "resume", "your_words"), _resumes(search)
    no_subject = prompt.vague and not prompt.earlier and bool(resumes or prompt.periods)
    ranked = Ranking() if no_subject else ranking.rank(search, ranker, policy, budget, held, gate)

    # "Let's finish last night's letter" names a time only to point at the last chat.
    goes_on = resumes and not no_subject and any(search.time[continuity.last_words(search.index)] >= 1)
    if prompt.periods and not goes_on and (asks or no_subject or _asks_about_a_time(search)):
        _narrow_to_the_time(search, ranked, policy, held, no_subject)
        if ranked.rows or not resumes:
            return ranked
    if own and (resumes or _may_resume(search, ranked)):
        chats = continuity.resumed(search, search.allowed(policy.kinds), held, ranked.rows)
        if rows := _unheld(dict.fromkeys(chain(*chats)), held):
            likely = [
                row for row in ranked.rows[:2] if (why := ranked.reason(row)) and why.probability >= _PERHAPS
            ]
            private = ranked.private.union(*chats if resumes else ())
            reasons = _reasons(rows, "recency", max(search.heard["resume"], CUTOFF))
            return Ranking(rows + likely, private=private, reasons=reasons, scores=ranked.scores)
    if own and gate and search.heard["about_me"] >= _LIKELY and ranking.smallness(search):
        rows = [row for row in _unheld(_about_the_user(search, policy), held) if row not in ranked.rows]
        ranked.reasons |= _reasons(rows, "importance", search.heard["about_me"])
        ranked.rows, ranked.most_notes = ranked.rows + rows, 0
    return ranked


def _asks_for_everything(search: Search) -> bool:
    """The answer holds what is private too, so a prompt that names a subject must be heard surely."""
    prompt, heard = search.prompt, search.heard
    if prompt.periods or prompt.speakers or prompt.size > 4 or heard["your_words"] > heard["about_me"]:
        return False
    return heard["about_me"] >= (CUTOFF if prompt.vague or prompt.size <= 1 else _BEYOND_DOUBT)


def _asks_about_a_time(search: Search) -> bool:
    """A short question about the user and a time is about the past, whatever its verb."""
    prompt = search.prompt
    personal = prompt.first_person or prompt.of_talk or search.heard["past"] >= _PERHAPS
    return prompt.question and personal and prompt.size <= _FEW_WORDS and not search.hears("advice")


def _narrow_to_the_time(
    search: Search, ranked: Ranking, policy: RecallPolicy, held: IsHeld, no_subject: bool
) -> None:
    """Where the prompt's words find nothing, the time that it names is the best there is to go by."""
    asks = search.hears("resume", "your_words") or search.heard["past"] >= (
        _PERHAPS if no_subject else CUTOFF
    )
    if no_subject and not asks and search.hears("small_talk"):
        return
    timely = [row for row in ranked.rows if search.time[row] >= 1]
    by_words = bool(search.hits.spread.any())
    if timely and not by_words:
        ranked.rows = timely
    if ranked.unanswered or not timely:
        rows = _unheld(_of_the_time(search, policy), held)
        ranked.reasons = _reasons([row for row in rows if row not in ranked.rows], "time", CUTOFF)
        kept = ranked.rows if by_words or not rows else timely
        ranked.rows, ranked.recent = [*kept, *ranked.reasons], []
        ranked.private.update(rows if no_subject and asks else ())
        ranked.unanswered = asks and not rows and (ranked.unanswered or not kept)


def _resumes(search: Search) -> bool:
    """Later in a chat, "continue" means that chat, unless it is asked as a question about the past."""
    prompt = search.prompt
    if search.hears("resume"):
        return not prompt.speakers and (prompt.opening or search.hears("past"))
    return search.hears("past") and prompt.vague and prompt.of_talk and not (prompt.periods or prompt.earlier)


def _may_resume(search: Search, ranked: Ranking) -> bool:
    if not search.prompt.opening or search.hears("small_talk") or ranked.scores is None:
        return False
    if search.heard["resume"] < _PERHAPS:
        vague = ranked.scores.match < CUTOFF and not search.hears("advice", "past", "count", "your_words")
        vague &= search.prompt.size <= _BRIEF
        return vague and ranked.scores.lines.max(initial=0) < CUTOFF and continuity.is_awaited(search)
    lately = search.now - search.index["time"].max() <= _LATELY * DAY
    return bool(lately) and ranked.scores.match < _CERTAINLY


def newest(index: Index, policy: RecallPolicy, budget: int, held: IsHeld) -> Ranking:
    """The latest notes, whatever the prompt. Those that it holds already count toward the limit."""
    flags = index["flags"]
    found = np.flatnonzero(allowed(policy.kinds, flags) & (flags & traits.PAST == 0))
    rows: list[int] = []
    seen: set[str] = set()
    for row in map(int, found[np.lexsort((-index["seq"][found], -index["time"][found]))]):
        seen.add(index.ids[row])
        if budget < 0 or len(seen) > policy.limit > 0:
            break
        if not held(row):
            rows.append(row)
            budget -= int(index["cost"][row])
    return Ranking(rows, discreet=False, former=True, each_time=True, reasons=_reasons(rows, "recency", 1.0))


def _about_the_user(search: Search, policy: RecallPolicy) -> np.ndarray:
    """Facts and written notes, then what the user said of themselves, the weightiest first."""
    index = search.index
    flags, told = index["flags"], index.heard("statement")
    written = flags & traits.KINDS["message"] == 0
    current = search.allowed(policy.kinds) & (flags & (traits.REPLY | traits.PAST | traits.PASTED) == 0)
    rows = np.flatnonzero(current & (written | (told >= HEARD // 2) | (index["importance"] >= 0.5)))
    # A message's facts speak for it.
    rows = rows[written[rows] | np.array([not index.lineage.twins(index.ids[row]) for row in rows], np.bool_)]
    weight = (
        2 * written[rows] + index["importance"][rows] + told[rows] / 200 + index.heard("identity")[rows] / 100
    )
    return rows[np.lexsort((-index["time"][rows], -weight))]


def _of_the_time(search: Search, policy: RecallPolicy) -> np.ndarray:
    """What was said in, or of, the time that the prompt names: statements first, and replies only if asked for."""
    index, flags = search.index, search.index["flags"]
    wanted = search.allowed(policy.kinds) & (search.time >= 1) & (index.heard("small_talk") < 90)
    rows = np.flatnonzero(wanted & ((flags & traits.REPLY == 0) | search.hears("your_words")))
    weight = index["importance"][rows] + index.heard("statement")[rows] / 100 + search.cosines[rows]
    return rows[np.argsort(-weight, kind="stable")]


def _unheld(rows: Iterable[int], held: IsHeld) -> list[int]:
    return list(islice((row for row in map(int, rows) if not held(row)), _MOST_ROWS))


def _reasons(rows: list[int], signal: str, probability: float) -> dict[int, Reason]:
    return dict.fromkeys(rows, Reason({signal: 1.0}, probability))
