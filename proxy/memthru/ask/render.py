"""The text that memthru adds to a prompt. It is cached, so that a long chat is not rendered again on every turn."""

import hashlib
from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from typing import Any

from memthru import tokens
from memthru.ask import corrections, profile
from memthru.ask.corrections import Corrections
from memthru.ask.profile import Entry
from memthru.cache import Part, SpaceCache
from memthru.notes import Note
from memthru.policy import Policy
from memthru.recall.block import Block, Span, render, render_standing
from memthru.store import notes, summaries
from memthru.store.corrections import is_corrected
from memthru.store.database import Database
from memthru.store.profile import changed_by_hand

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


def turn_addition(
    block: Block | None, notice: str | None, notes: Mapping[str, Note], corrected: Corrections | None = None
) -> Addition:
    """A note that a person has since erased, withdrawn or corrected is left out; a merged one stays as it was shown."""
    visible = {id_: note for id_, note in notes.items() if note.hidden in (None, "merged")}
    visible = {id_: note for id_, note in visible.items() if note.helpful >= 0}
    if block:
        kept = (
            one for one in block.shown if one.id not in notes or not is_corrected(notes[one.id], one.spans)
        )
        block = replace(block, shown=tuple(kept))
    parts = [render(block, visible) if block else "", f"<memory>\n{notice}\n</memory>" if notice else ""]
    shown = {one.id: one.spans for one in block.shown if one.id in visible} if block else {}
    if corrected:
        parts.append(corrections.render(corrected, visible))
        shown |= {id_: () for id_ in corrected.edited if id_ in visible}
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
        self._version = cache.state.version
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
            corrected = {name: Corrections(*named[name].get("corrections", ())) for name in blocks}
            ids = [one.id for block in blocks.values() if block for one in block.shown]
            ids += [id_ for one in corrected.values() for id_ in one.edited]
            with self._db.read() as conn:
                shown = notes.get(conn, self._space, ids)
            for name, block in blocks.items():
                self.keep(name, turn_addition(block, named[name].get("notice"), shown, corrected[name]))
        return [self._rendered[record["id"]] if record and "id" in record else NOTHING for record in records]

    def standing(self, past: Sequence[str], summary: Sequence[str]) -> Addition:
        """The pins that are not the user's own, and those segments of the summary that still exist."""
        pins = [pin for pin in self.pins if not pin.pinned_by_user]
        if not pins and not summary:
            return NOTHING
        name = (tuple(pin.id for pin in pins), tuple(past), tuple(summary), str(self._zone))
        if name not in self._rendered:
            with self._db.read() as conn:
                found = notes.get(conn, self._space, summary).values()
            segments = [segment for segment in found if segment.hidden in (None, "merged")]
            shown = dict.fromkeys((note.id for note in (*pins, *segments)), ())
            self.keep(name, Addition.of(render_standing(pins, segments, self._zone, set(past)), shown))
        return self._rendered[name]

    def profile(self, entries: Sequence[Entry], past: Sequence[str]) -> Addition:
        """Those of the profile's lines that may still be shown, and the user's own pins."""
        pins = [pin for pin in self.pins if pin.pinned_by_user]
        if not entries and not pins:
            return NOTHING
        name = ("profile", tuple(entries), tuple(pin.id for pin in self.pins), tuple(past), str(self._zone))
        if name not in self._rendered:
            with self._db.read() as conn:
                lines = profile.lines_of(entries, notes.get(conn, self._space, (one.id for one in entries)))
            shown = profile.spans_shown(lines) | dict.fromkeys((pin.id for pin in pins), ())
            self.keep(name, Addition.of(profile.render(lines, pins, set(past), self._zone), shown))
        return self._rendered[name]

    def choose_profile(
        self, policy: Policy, time: datetime, room: int, leave_out: Container[str]
    ) -> list[Entry]:
        if not self._version:
            return []
        with self._db.read() as conn:
            lines = profile.current(conn, self._space, policy, time, self._zone, room, leave_out)
        return [line.entry for line in lines]

    def corrected(self, found: Corrections) -> dict[str, Note]:
        if not found.edited:
            return {}
        with self._db.read() as conn:
            return notes.get(conn, self._space, found.edited)

    def changed_by_hand(self, version: int) -> list[Note]:
        if version == self._version:
            return []
        with self._db.read() as conn:
            return changed_by_hand(conn, self._space, version)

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
