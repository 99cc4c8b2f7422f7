"""Where to cut a prompt, without I/O. Cuts are rare and large, since each one empties the provider's cache."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo

from memthru.ask.record import Record
from memthru.ask.tool_results import Clearing, shortened
from memthru.ask.transcript import Transcript, Turn
from memthru.policy.model import WindowPolicy


@dataclass(frozen=True, slots=True)
class Cut:
    """What of a conversation is left out. Its numbers count turns of the request's history."""

    floor: int = 0
    """Where the conversation last started afresh."""
    first: int = 0
    """The first turn that is forwarded."""
    carried_from: int = 0
    """The first turn that still has its recalled notes with it."""
    tools: Clearing = Clearing()  # noqa: RUF009
    moved: bool = False
    """This request has moved it."""


def inherited(record: Record, depths: Sequence[int], turns: Sequence[Turn]) -> Cut:
    """The cut that an earlier request recorded, in terms of this one's turns."""

    def turn_at(depth: int) -> int:
        return min(bisect_left(depths, depth), len(turns) - 1)

    def result_at(depth: int, ordinal: int) -> tuple[int, int]:
        at = turn_at(depth)
        # A regenerate begins its tool loop again, and so has fewer results than the record knew.
        return at, ordinal if depths[at] == depth and ordinal <= len(turns[at].results) else 0

    tools = Clearing()
    if record.cleared:
        cleared, clipped, cap = record.cleared[:2], record.cleared[2:4], record.cleared[4]
        tools = Clearing(result_at(*cleared), result_at(*clipped), cap)
    return Cut(turn_at(record.floor), turn_at(record.first), turn_at(record.carried_from), tools)


def recorded(cut: Cut, depths: Sequence[int]) -> Record:
    """The cut, for the next request to inherit."""
    (cleared, ordinal), (clipped, clip_ordinal), cap = cut.tools
    tools = [depths[cleared], ordinal, depths[clipped], clip_ordinal, cap]
    return Record(
        floor=depths[cut.floor] if cut.floor else 0,
        first=depths[cut.first] if cut.first else 0,
        carried_from=depths[cut.carried_from],
        cleared=tools if cut.tools != Clearing() else [],
    )


def afresh(cut: Cut, transcript: Transcript, rule: WindowPolicy, boundary: bool) -> Cut:
    """Move the cut for a boundary in time, for /new and /compact, and for the policy's cap on messages."""
    count = len(transcript.history)
    floor = count if boundary else max(cut.floor, transcript.new_at)
    first = max(cut.first, floor, transcript.compact_at)
    if rule.messages:
        first = _first_that_fits(first, [len(turn.messages) for turn in transcript.history], rule.messages)
    if (floor, first) == (cut.floor, cut.first):
        return cut
    return replace(cut, floor=floor, first=first, carried_from=count, moved=True)


def trim(cut: Cut, turns: Sequence[Turn], rule: WindowPolicy, room: int, most: int) -> Cut:
    """Drop every carried note, then old tool results, then the oldest whole turns, until the turns fit `room`.

    `most` is what they may take if it keeps something that matters more than a rare cut: the newest results, or a
    tool loop that has just finished.
    """
    count = len(turns) - 1
    tools = _cleared(cut, turns, rule.keep_tools, most) if rule.clear_tools else cut.tools
    first = cut.first
    if rule.trim:
        *history, current = costs(turns, tools)
        first = _first_that_fits(cut.first, history, room - current)
        if rule.clear_tools and any(turn.results for turn in turns[cut.first : first]):
            # Results that would go with their turn go first, and the turn may then fit.
            tools = tools._replace(cleared=max(tools.cleared, (first, 0)))
            *history, current = costs(turns, tools)
            first = _first_that_fits(cut.first, history, room - current)
            if first == count and turns[-2].results and history[-1] + current <= most:
                first -= 1
    return replace(cut, first=first, carried_from=count, tools=tools)


def costs(turns: Sequence[Turn], tools: Clearing) -> list[int]:
    """The tokens of each turn as it is forwarded."""
    return [
        sum(
            one.protocol.count_tokens(item)
            for one, item in zip(turn.messages, shortened(turn, at, tools), strict=True)
        )
        for at, turn in enumerate(turns)
    ]


def crosses_boundary(rule: WindowPolicy, before: datetime, now: datetime, zone: tzinfo) -> bool:
    """Whether a conversation that was last spoken in at `before` starts afresh now."""
    if rule.boundary == "idle":
        return now - before > timedelta(minutes=rule.idle_minutes)
    if rule.boundary == "daily":
        local = now.astimezone(zone)
        day = local.date() - timedelta(days=local.time() < rule.reset_at)
        return before < datetime.combine(day, rule.reset_at, zone)
    return False


def _first_that_fits(first: int, sizes: Sequence[int], room: int) -> int:
    total = sum(sizes[first:])
    while first < len(sizes) and total > room:
        total -= sizes[first]
        first += 1
    return first


def _cleared(cut: Cut, turns: Sequence[Turn], keep: int, most: int) -> Clearing:
    """Clear all results but the newest. If those still do not fit, each keeps only its head and tail."""
    results = [(at, n) for at, turn in enumerate(turns) for n in range(len(turn.results))]
    if not results:
        return cut.tools
    end, current = (results[-1][0], results[-1][1] + 1), turns[-1]
    # The model has not yet read the results of its last calls, however many it made at once.
    keep = max(keep, current.unread_results)
    newest = results[-keep:] if keep else []
    tools = cut.tools._replace(cleared=max(cut.tools.cleared, newest[0] if newest else end))
    staying = slice(len(turns) - 1, None)
    if not current.results or sum(costs(turns, tools)[staying]) <= most:
        return tools
    # A third of what is free, so that the next rounds fit too.
    share = max(most - sum(costs(turns, tools._replace(cleared=end))[staying]), 0) // 3
    sizes = sorted(one.tokens for one in current.results[-keep:])
    while len(sizes) > 1 and sizes[0] <= share // len(sizes):
        share -= sizes.pop(0)
    return Clearing(tools.cleared, end, share // len(sizes))
