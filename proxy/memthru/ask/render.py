"""The text that memthru adds to a prompt. It is cached, so that a long chat is not rendered again on every turn."""

import hashlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any

from memthru import tokens
from memthru.cache import Part, SpaceCache
from memthru.notes import Note
from memthru.policy import Policy
from memthru.recall.block import Block, Span, render, render_standing
from memthru.store import notes, summaries
from memthru.store.database import Database

JOIN = 2
"""Tokens for the blank line between an addition and the app's own text, and for one that the join may change."""
_SPACE_BYTES = 4 * 2**20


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
        digest = hashlib.blake2b(text.encode(), digest_size=16).digest()
        return cls(text, tokens.count_once(text) + JOIN, digest, shown)


NOTHING = Addition()


def turn_addition(block: Block | None, notice: str | None, notes: Mapping[str, Note]) -> Addition:
    """A note that a person has since erased or withdrawn is left out; a merged one stays as it was shown."""
    visible = {id_: note for id_, note in notes.items() if note.hidden in (None, "merged")}
    parts = [render(block, visible) if block else "", f"<memory>\n{notice}\n</memory>" if notice else ""]
    shown = {one.id: one.spans for one in block.shown if one.id in visible} if block else {}
    return Addition.of("\n".join(filter(None, parts)), shown)


class _Rendered(dict[Hashable, Addition]):
    nbytes = 0


# It holds notes' text, so it goes whenever a note is edited, hidden or removed.
_RENDERED = Part[_Rendered]("epoch")


class Renderer:
    """Renders for one request."""

    def __init__(self, db: Database, cache: SpaceCache, zone: tzinfo) -> None:
        self._db, self._space, self._zone = db, cache.state.space, zone
        if cache.get(_RENDERED, _Rendered).nbytes > _SPACE_BYTES:
            cache.drop(_RENDERED)
        self._rendered = cache.get(_RENDERED, _Rendered)
        self.pins: list[Note] = []
        if cache.state.version:
            with db.read() as conn:
                self.pins = notes.pins(conn, self._space)

    def carried(self, records: Sequence[dict[str, Any] | None]) -> list[Addition]:
        """What went with each of these turns."""
        named = {record["id"]: record for record in records if record and "id" in record}
        blocks = {
            name: Block.from_json(record["block"]) if "block" in record else None
            for name, record in named.items()
            if name not in self._rendered
        }
        if blocks:
            ids = (one.id for block in blocks.values() if block for one in block.shown)
            with self._db.read() as conn:
                shown = notes.get(conn, self._space, ids)
            for name, block in blocks.items():
                self.keep(name, turn_addition(block, named[name].get("notice"), shown))
        return [self._rendered[record["id"]] if record and "id" in record else NOTHING for record in records]

    def standing(self, past: Sequence[str], summary: Sequence[str]) -> Addition:
        """The pins, and those segments of the summary that still exist."""
        if not self.pins and not summary:
            return NOTHING
        name = (tuple(pin.id for pin in self.pins), tuple(past), tuple(summary), str(self._zone))
        if name not in self._rendered:
            with self._db.read() as conn:
                found = notes.get(conn, self._space, summary).values()
            segments = [segment for segment in found if segment.hidden in (None, "merged")]
            shown = dict.fromkeys((note.id for note in (*self.pins, *segments)), ())
            self.keep(name, Addition.of(render_standing(self.pins, segments, self._zone, set(past)), shown))
        return self._rendered[name]

    def summary(self, policy: Policy, conversation: str, left_out: Sequence[str], room: int) -> list[Note]:
        """The newest segments that fit, of those for the messages `left_out` or for all chats; oldest first."""
        scope, left = policy.summary.scope, min(policy.summary.budget, room)
        if scope == "none" or left <= 0 or (scope == "conversation" and not left_out):
            return []
        with self._db.read() as conn:
            found = summaries.segments(
                conn, self._space, summaries.ALL_CHATS if scope == "space" else conversation
            )
        gone, chosen = set(left_out), []
        for segment in reversed(found):
            if scope == "space" or not gone.isdisjoint(segment.derived_from):
                if (left := left - tokens.count(segment.text)) < 0:
                    break
                chosen.append(segment)
        return sorted(chosen, key=lambda segment: (segment.time, segment.seq))

    def keep(self, name: Hashable, addition: Addition) -> None:
        self._rendered[name] = addition
        self._rendered.nbytes += len(addition.text) + 200 * len(addition.shown) + 500
