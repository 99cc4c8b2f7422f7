"""Putting the messages together. None is added, but for a system message where the pins need one."""

import hashlib
from collections.abc import Container, Sequence
from typing import NamedTuple

from memthru.ask.match import Match
from memthru.ask.render import Addition
from memthru.ask.request import ChatRequest
from memthru.ask.tool_results import shortened
from memthru.ask.trim import Cut
from memthru.protocols.json import Json


class Assembled(NamedTuple):
    items: list[Json]
    prefix: str
    stripped: int
    """As in `Record`."""


def assemble(
    request: ChatRequest,
    match: Match,
    cut: Cut,
    standing: Addition,
    profile: Addition,
    additions: Sequence[Addition],
    scrubbed: Container[int],
) -> Assembled:
    """`additions` has one for each turn, and `scrubbed` names the turns that forgotten text was taken out of.

    A thinking block is signed over everything before it. So one is dropped wherever the changes up to its
    turn are no longer those that it was written under.
    """
    protocol, transcript, turns = request.protocol, request.transcript, request.transcript.turns
    items, waiting = [one.raw for one in transcript.lead_at(cut.first)], standing.text
    if waiting and (request.pins_in_system or all(t.asked is None for t in turns[cut.first :])):
        items, waiting = protocol.with_system(items, waiting), ""
    waiting, opening = "\n\n".join(filter(None, (waiting, profile.text))), standing.digest + profile.digest
    prefix, stripped = _fold("", opening + (b"cut %d" % cut.first if cut.first else b"")), 0
    rows = [*match.stored, next((one for one in match.tries if one.reply == transcript.current.reply), None)]
    forgot = False
    for at, turn in enumerate(turns[cut.first :], cut.first):
        forwarded = shortened(turn, at, cut.tools)
        changes = additions[at].digest + (b"scrubbed" if at in scrubbed else b"")
        if turn.results:
            changes += b"".join(
                b"%d:%d" % (n, len(str(item)))
                for n, item in enumerate(forwarded)
                if item is not turn.messages[n].raw
            )
        prefix = _fold(prefix, changes)
        if turn.asked is not None and (added := "\n\n".join(filter(None, (waiting, additions[at].text)))):
            forwarded[turn.asked], waiting = protocol.prepend(forwarded[turn.asked], added), ""
        # A reply that did not come through memthru was written under no changes at all.
        written = (row.record if (row := rows[at]) else None) or {}
        same = written.get("prefix", "") == prefix
        stripped = 0 if not turn.rounds else written.get("stripped", 0) if same else len(forwarded)
        forgot = forgot or at in scrubbed
        if stripped:
            in_loop = turn is transcript.current
            items += protocol.strip_thinking(forwarded[:stripped], in_loop=in_loop, scrubbed=forgot)
        items += forwarded[stripped:]
    return Assembled(items, prefix, stripped)


def _fold(prefix: str, change: bytes) -> str:
    return hashlib.blake2b(prefix.encode() + change, digest_size=8).hexdigest() if change else prefix
