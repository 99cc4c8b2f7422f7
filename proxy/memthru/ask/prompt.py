"""Putting the prompt together. No message is added, but for a system message where there is none."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from memthru import tokens
from memthru.notes import Note
from memthru.protocols.messages import append, count_tokens, prepend, strip_thinking
from memthru.recall.block import Block, Span, render

Item = dict[str, Any]

# The blank line between an addition and the app's own text, and a token that the join may change.
JOIN = 2


@dataclass(frozen=True, slots=True)
class Addition:
    """Text that memthru puts into a message."""

    text: str = ""
    tokens: int = 0
    digest: bytes = b""
    shown: Mapping[str, tuple[Span, ...]] = field(default_factory=dict)
    """The notes in it, best first, each with the passages shown."""

    @classmethod
    def of(cls, text: str, shown: Mapping[str, tuple[Span, ...]]) -> "Addition":
        if not text:
            return NOTHING
        return cls(
            text,
            tokens.count_once(text) + JOIN,
            hashlib.blake2b(text.encode(), digest_size=16).digest(),
            shown,
        )


NOTHING = Addition()


def turn_addition(block: Block | None, notice: str | None, notes: Mapping[str, Note]) -> Addition:
    """A note that a person has since erased or withdrawn is left out; a merged one stays as it was shown."""
    visible = {id_: note for id_, note in notes.items() if note.hidden in (None, "merged")}
    parts = [render(block, visible) if block else "", f"<memory>\n{notice}\n</memory>" if notice else ""]
    shown = {one.id: one.spans for one in block.shown if one.id in visible} if block else {}
    return Addition.of("\n".join(filter(None, parts)), shown)


@dataclass(slots=True)
class Part:
    """One turn as it is to be forwarded."""

    items: list[Item]
    asked: int | None
    addition: Addition = NOTHING
    scrubbed: bool = False
    prefix: str | None = None
    """`Record.prefix` from when its replies were written; None if it has none yet."""


def system_overhead(has_place: bool) -> int:
    """What it costs to make a system message, where the pins have no message to join."""
    return 0 if has_place else count_tokens({"role": "system", "content": ""})


def assemble(
    lead: Sequence[Item],
    has_system: bool,
    standing: Addition,
    in_system: bool,
    parts: Sequence[Part],
    left_out: int,
) -> tuple[list[Item], str]:
    """The messages to forward, and the digest of all that was changed in them.

    A thinking block is signed over everything before it. So one is dropped wherever the changes up to its
    turn are no longer those that it was written under.
    """
    items = list(lead)
    waiting = standing.text
    if waiting and (in_system or all(part.asked is None for part in parts)):
        first = append(items.pop(0), waiting) if has_system else {"role": "system", "content": waiting}
        items.insert(0, first)
        waiting = ""
    changes = standing.digest + (b"cut %d" % left_out if left_out else b"")
    prefix = _fold("", changes)
    for part in parts:
        forwarded = part.items
        added = "\n\n".join(filter(None, (waiting, part.addition.text)))
        if added and part.asked is not None:
            forwarded = list(forwarded)
            forwarded[part.asked] = prepend(forwarded[part.asked], added)
            waiting = ""
        prefix = _fold(prefix, part.addition.digest + (b"scrubbed" if part.scrubbed else b""))
        if part.prefix is not None and part.prefix != prefix:
            forwarded = [kept for item in forwarded if (kept := strip_thinking(item)) is not None]
        items += forwarded
    return items, prefix


def _fold(prefix: str, change: bytes) -> str:
    return hashlib.blake2b(prefix.encode() + change, digest_size=8).hexdigest() if change else prefix
