"""Shortening old tool results. The same clearing always gives the same bytes, so the provider's cache holds."""

from collections.abc import Iterator
from typing import NamedTuple

from memthru import tokens
from memthru.ask.transcript import Turn
from memthru.protocols import Message
from memthru.protocols.json import Json

_LEAST_KEPT = 40
"""Tokens. A smaller result is left as it is, since its stub would save next to nothing."""


class Clearing(NamedTuple):
    """Which results are shortened. A result is named by its turn, and by its place among that turn's results."""

    cleared: tuple[int, int] = (0, 0)
    """Those before this one are stubs."""
    clipped: tuple[int, int] = (0, 0)
    """The others before this one keep `cap` tokens of their head and tail."""
    cap: int = 0


class Shortened(NamedTuple):
    message: Message
    tool: str
    tokens: int
    """Of the whole result."""
    text: str
    clipped: bool


def shortened(turn: Turn, at: int, clearing: Clearing) -> list[Json]:
    """The messages of turn number `at`, as they are forwarded."""
    changes = {id(one.message): one.text for one in shortenings(turn, at, clearing)} if turn.results else None
    if not changes:
        return [one.raw for one in turn.messages]
    return [
        one.protocol.with_result(one.raw, changes[id(one)]) if id(one) in changes else one.raw
        for one in turn.messages
    ]


def shortenings(turn: Turn, at: int, clearing: Clearing) -> Iterator[Shortened]:
    names = {
        call: name for one in turn.messages for call, name in zip(one.calls, one.call_names, strict=False)
    }
    for ordinal, message in enumerate(turn.results):
        if (at, ordinal) >= max(clearing.cleared, clearing.clipped):
            return
        # Read again, since forgotten text may have been taken out of it.
        size, result = message.tokens, message.protocol.read(message.raw).result
        if result is None or size <= _LEAST_KEPT:
            continue
        tool = names.get(result.call, "tool")[:64]
        if (at, ordinal) < clearing.cleared:
            yield Shortened(message, tool, size, f"[{tool} result cleared: {size} tokens]", False)
        elif size > (cap := max(clearing.cap, _LEAST_KEPT)):
            yield Shortened(message, tool, size, _head_and_tail(result.text, size, cap), True)


def _head_and_tail(text: str, size: int, cap: int) -> str:
    half = len(text) * cap // size // 2
    # The ends can be denser in tokens than the whole.
    while half > 1 and tokens.count(text[:half] + text[-half:]) > cap:
        half = half * 3 // 4
    return f"{text[:half]}\n[the middle is cleared: about {size - cap} of {size} tokens]\n{text[len(text) - half :]}"
