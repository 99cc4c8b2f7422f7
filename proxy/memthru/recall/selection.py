"""Chooses the rows for a prompt: by rank, or by a rule where the prompt names no subject to rank by.

"Where were we?" gets the last chat, "what happened yesterday?" that day, and "what do you know about me?" the facts.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

import numpy as np

from memthru.policy.recall import RecallPolicy
from memthru.recall import ranking, traits
from memthru.recall.index import Index
from memthru.recall.ranker import Ranker
from memthru.recall.ranking import IsHeld, Ranking, Reason
from memthru.recall.search import Search, allowed
from memthru.text.intents import CUTOFF, Intent
from memthru.text.prompts import Prompt

_HEARD = round(100 * CUTOFF)
_SURELY = 0.8
_MOST_ROWS = 400
# A chat is continued with its first turn and its last two. Of a long message, the first and last rows are shown.
_OPENING, _CLOSING, _OF_A_MESSAGE = 2, 4, 4
_CHATS_BACK = 5
# "Let's go on with the tax return" continues the chat that has a line this near, and not the last one.
_SAME_SUBJECT = 0.5


def is_small_talk(prompt: Prompt, heard: Mapping[Intent, float]) -> bool:
    """Whether the prompt gives nothing to recall by."""
    if prompt.speakers or (prompt.periods and prompt.of_talk):
        return False
    if any(map(str.isdigit, prompt.text)):
        return False
    asks = max(heard["past"], heard["resume"], heard["about_me"], heard["your_words"])
    return asks < CUTOFF and (heard["small_talk"] >= _SURELY or not (prompt.terms or prompt.periods))


def select(
    search: Search, ranker: Ranker, policy: RecallPolicy, budget: int, held: IsHeld, gate: bool
) -> Ranking:
    prompt, heard = search.prompt, search.heard
    if search.hears("about_me") and not prompt.periods and not prompt.speakers and prompt.size <= 4:
        rows = _unheld(_about_the_user(search, policy), held)
        return Ranking(rows, private=set(rows), reasons=_reasons(rows, "importance", heard["about_me"]))
    asks = search.hears("past", "resume", "your_words")
    resumes = search.hears("resume") and (prompt.opening or search.hears("past")) and not prompt.speakers
    resumes = resumes or (
        prompt.vague and asks and not prompt.periods and not prompt.earlier and prompt.of_talk
    )
    if prompt.vague and not prompt.earlier and (resumes or prompt.periods):
        ranked = Ranking()
    else:
        ranked = ranking.rank(search, ranker, policy, budget, held, gate)

    looks_back = all(end <= search.now for _, end in prompt.periods)
    if prompt.periods and (asks or looks_back) and not search.hits.spread.any():
        # No note has any of its words, so the time is the best that the question gives to go by.
        ranked.rows = [row for row in ranked.rows if search.time[row] >= 1] or ranked.rows
    if prompt.periods and (asks or prompt.vague) and (prompt.vague or ranked.unanswered):
        rows = _unheld(_of_the_time(search, policy), held)
        ranked.reasons = _reasons([row for row in rows if row not in ranked.rows], "time", CUTOFF)
        ranked.rows += ranked.reasons
        ranked.private.update(rows if prompt.vague else ())
        ranked.unanswered = not rows and asks
        if rows or not resumes:
            return ranked
    if resumes and (rows := _continued(search, policy, held, ranked)):
        reasons = _reasons(rows, "recency", max(heard["resume"], CUTOFF))
        likely = [row for row in ranked.rows[:2] if (why := ranked.reason(row)) and why.probability >= CUTOFF]
        return Ranking(
            rows + likely, private=set(rows) | ranked.private, reasons=reasons, scored=ranked.scored
        )
    return ranked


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
    current = search.allowed(policy.kinds) & (flags & (traits.REPLY | traits.PAST) == 0)
    rows = np.flatnonzero(current & (written | (told >= _HEARD // 2) | (index["importance"] >= 0.5)))
    weight = (
        2 * written[rows] + index["importance"][rows] + told[rows] / 200 - index.heard("state")[rows] / 400
    )
    return rows[np.lexsort((-index["time"][rows], -weight))]


def _of_the_time(search: Search, policy: RecallPolicy) -> np.ndarray:
    """What was said in, or of, the time that the prompt names: statements first, and replies only if asked for."""
    index, flags = search.index, search.index["flags"]
    wanted = search.allowed(policy.kinds) & (search.time >= 1) & (index.heard("small_talk") < 90)
    rows = np.flatnonzero(wanted & ((flags & traits.REPLY == 0) | search.hears("your_words")))
    weight = index["importance"][rows] + index.heard("statement")[rows] / 100 + search.cosines[rows]
    return rows[np.argsort(-weight, kind="stable")]


def _continued(search: Search, policy: RecallPolicy, held: IsHeld, ranked: Ranking) -> list[int]:
    """The chat that the prompt goes back to. If that was only a passing question, also the last with a matter in it."""
    index = search.index
    sitting, flags = index["sitting"], index["flags"]
    messages = search.allowed(policy.kinds) & (flags & traits.KINDS["message"] > 0)
    spoke = messages & (flags & traits.REPLY == 0)
    spoke &= (
        (index.heard("small_talk") < _HEARD)
        & (index.heard("past") < _HEARD)
        & (index.heard("resume") < _HEARD)
    )
    named = (row for row in ranked.rows[:3] if spoke[row] and search.cosines[row] >= _SAME_SUBJECT)
    chats = [sitting[row] for row in islice(named, 1)] or list(
        islice(_chats(index, spoke, held), _CHATS_BACK)
    )
    matter = spoke & (np.maximum(index.heard("state"), index.heard("statement")) >= _HEARD // 2)
    open_matter = (chat for chat in chats if matter[sitting == chat].any())
    rows: list[int] = []
    for chat in dict.fromkeys((*chats[:1], *islice(open_matter, 1))):
        own = np.flatnonzero((sitting == chat) & messages)
        firsts = own[index["first"][own] == own]
        firsts = firsts[np.lexsort((index["seq"][firsts], index["time"][firsts]))]
        turns = firsts[
            np.isin(firsts, index["first"][spoke]) | np.isin(index["before"][firsts], index["first"][spoke])
        ]
        told = index["first"][own[matter[own]]][-_OPENING:]
        notes = (*turns[:1], *turns[::-1][:_CLOSING], *turns[1:_OPENING], *told)
        parts = [
            [*some[: _OF_A_MESSAGE - 1], *some[_OF_A_MESSAGE - 1 :][-1:]]
            for some in map(index.note_rows, notes)
        ]
        rows += [some[place] for place in range(_OF_A_MESSAGE) for some in parts if place < len(some)]
    return _unheld(dict.fromkeys(rows), held)


def _chats(index: Index, spoke: np.ndarray, held: IsHeld) -> Iterator[int]:
    """The sittings of these rows, newest first, but for those that the prompt holds a part of."""
    rows, seen = np.flatnonzero(spoke), set()
    for row in map(int, rows[np.lexsort((-index["seq"][rows], -index["time"][rows]))]):
        if (chat := index["sitting"][row]) not in seen:
            seen.add(chat)
            if not held(row):
                yield chat


def _unheld(rows: Iterable[int], held: IsHeld) -> list[int]:
    return list(islice((row for row in map(int, rows) if not held(row)), _MOST_ROWS))


def _reasons(rows: list[int], signal: str, probability: float) -> dict[int, Reason]:
    return dict.fromkeys(rows, Reason({signal: 1.0}, probability))
