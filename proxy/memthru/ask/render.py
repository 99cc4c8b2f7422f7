"""The text that memthru adds to a prompt. It is cached, so that a long chat is not rendered again on every turn."""

import hashlib
from collections import ChainMap
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, tzinfo
from typing import Any, NamedTuple

from memthru import tokens
from memthru.ask import corrections, profile
from memthru.ask.corrections import Corrections
from memthru.ask.profile import Entry
from memthru.cache import Part, SpaceCache
from memthru.notes import ME, ForeignNote, Note, Space, now, origins_of, read_from
from memthru.policy import Policy
from memthru.recall.block import Block, Span, render, render_standing
from memthru.store import notes, summaries
from memthru.store.corrections import is_corrected
from memthru.store.database import Connection, Database
from memthru.store.profile import changed_by_hand, may_have_changed
from memthru.store.spaces import SpaceState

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
    origins: Mapping[str, str] = field(default_factory=dict)
    """The memory of each of those that is another space's."""

    @classmethod
    def of(cls, text: str, shown: Mapping[str, tuple[Span, ...]], notes: Iterable[Note]) -> "Addition":
        if not text:
            return NOTHING
        digest = hashlib.blake2b(text.encode(), digest_size=16).digest()
        return cls(
            text,
            tokens.count_once(text) + JOIN,
            digest,
            shown,
            origins_of(note for note in notes if note.id in shown),
        )


NOTHING = Addition()


def turn_addition(
    block: Block | None, notice: str | None, notes: Mapping[str, Note], corrected: Corrections | None = None
) -> Addition:
    """A note that a person has since erased, withdrawn or corrected is left out; a merged one stays as it was shown."""
    visible = {id_: note for id_, note in notes.items() if note.hidden in (None, "merged")}
    visible = {id_: note for id_, note in visible.items() if not note.wrong}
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
    return Addition.of("\n".join(filter(None, parts)), shown, visible.values())


class _Chosen(NamedTuple):
    """A space's profile, as of a version."""

    asked: Hashable
    entries: Sequence[Entry]
    version: int
    expires_at: datetime | None

    def stands(self, conn: Connection, space: Space, version: int) -> bool:
        if self.expires_at and self.expires_at <= now():
            return False
        ids = {entry.id for entry in self.entries}
        return version <= self.version or not may_have_changed(conn, space, self.version, ids)


class _Rendered(dict[Hashable, Addition]):
    nbytes = 0
    chosen: _Chosen | None = None


# It holds notes' text, so it goes whenever a note is edited, hidden or removed.
_RENDERED = Part[_Rendered]("epoch")


class Renderer:
    """Renders for one request."""

    def __init__(
        self, db: Database, cache: SpaceCache, zone: tzinfo, others: Mapping[str, SpaceState] | None = None
    ) -> None:
        self._db, self._space, self._zone = db, cache.state.space, zone
        self._others = {name: state.space for name, state in (others or {}).items()}
        if cache.get(_RENDERED, _Rendered).nbytes > _SPACE_BYTES:
            cache.drop(_RENDERED)
        self._cached = cache.get(_RENDERED, _Rendered)
        # Another space's text is never cached here, where that space's forgets and edits would not reach it.
        self._rendered: ChainMap[Hashable, Addition] = ChainMap({}, self._cached)
        self._version = cache.state.version
        self.pins: list[Note] = []
        if cache.state.version or others:
            with db.read() as conn:
                foreign = [
                    read_from(pin, name)
                    for name, one in self._others.items()
                    for pin in notes.pins(conn, one)
                ]
                self.pins = list({pin.id: pin for pin in (*foreign, *notes.pins(conn, self._space))}.values())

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
                origins = named[name].get("origins", {})
                found = {id_: note for id_, note in shown.items() if id_ not in origins} if origins else shown
                addition = turn_addition(
                    block, named[name].get("notice"), found | self._foreign(origins), corrected[name]
                )
                self.keep(name, addition, foreign=bool(origins))
        return [self._rendered[record["id"]] if record and "id" in record else NOTHING for record in records]

    def standing(self, past: Sequence[str], summary: Sequence[str]) -> Addition:
        """The pins that are not the user's own, and those segments of the summary that still exist."""
        pins = [pin for pin in self.pins if not _in_users_voice(pin)]
        if not pins and not summary:
            return NOTHING
        name = (
            tuple(pin.id for pin in pins),
            tuple(origins_of(pins)),
            tuple(past),
            tuple(summary),
            str(self._zone),
        )
        if name not in self._rendered:
            with self._db.read() as conn:
                found = notes.get(conn, self._space, summary).values()
            segments = [segment for segment in found if segment.hidden in (None, "merged")]
            shown = dict.fromkeys((note.id for note in (*pins, *segments)), ())
            self.keep(name, Addition.of(render_standing(pins, segments, self._zone, set(past)), shown, pins))
        return self._rendered[name]

    def profile(self, entries: Sequence[Entry], past: Sequence[str], day: date) -> Addition:
        """Those of the profile's lines that may still be shown, and the user's own pins."""
        pins = [pin for pin in self.pins if _in_users_voice(pin)]
        if not entries and not pins:
            return NOTHING
        name = (
            "profile",
            day,
            ME in self._others,
            tuple(entries),
            tuple(pin.id for pin in self.pins),
            tuple(past),
            str(self._zone),
        )
        if name not in self._rendered:
            with self._db.read() as conn:
                found = notes.get(conn, self._space, (one.id for one in entries))
            found |= self._foreign({one.id: ME for one in entries if one.id not in found})
            lines = profile.lines_of(entries, found)
            shown = profile.spans_shown(lines) | dict.fromkeys((pin.id for pin in pins), ())
            text = profile.render(lines, pins, set(past), day, self._zone)
            self.keep(name, Addition.of(text, shown, (*found.values(), *pins)), foreign=ME in self._others)
        return self._rendered[name]

    def choose_profile(
        self, policy: Policy, time: datetime, room: int, leave_out: Collection[str]
    ) -> list[Entry]:
        """A persona that reads its user's own memory gets both profiles. Each may take what the other leaves."""
        budget = min(policy.profile.budget, room)

        def lines(space: Space, most: int) -> tuple[list[Entry], int]:
            with self._db.read() as conn:
                found = profile.current(conn, space, policy, time, self._zone, most, leave_out)
            size = (
                tokens.count(profile.render(found, (), (), time.date(), self._zone))
                if ME in self._others
                else 0
            )
            return [line.entry for line in found], size

        if ME not in self._others:
            return self._own_profile(policy, time, budget, leave_out) if self._version else []
        own, size = lines(self._space, budget) if self._version else ([], 0)
        users, taken = lines(self._others[ME], max(budget - size, budget // 2))
        return [*users, *(own if size + taken <= budget else lines(self._space, budget - taken)[0])]

    def _own_profile(
        self, policy: Policy, time: datetime, budget: int, leave_out: Collection[str]
    ) -> list[Entry]:
        """The last choice serves until a note that could bear on it changes, which few turns bring about."""
        day = time.astimezone(self._zone).date()
        asked, last = (
            (policy.recall.kinds, budget, day, self._zone, frozenset(leave_out)),
            self._cached.chosen,
        )
        with self._db.read() as conn:
            if not (last and last.asked == asked and last.stands(conn, self._space, self._version)):
                lines = profile.current(conn, self._space, policy, time, self._zone, budget, leave_out)
                ends = min((line.note.expires_at for line in lines if line.note.expires_at), default=None)
                last = _Chosen(asked, [line.entry for line in lines], self._version, ends)
        self._cached.chosen = last._replace(version=self._version)
        return list(last.entries)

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

    def keep(self, name: Hashable, addition: Addition, foreign: bool = False) -> None:
        self._rendered[name] = addition
        if not (foreign or addition.origins):
            self._cached[name] = addition
            self._cached.nbytes += len(addition.text) + 200 * len(addition.shown) + 500

    def _foreign(self, origins: Mapping[str, str]) -> dict[str, Note]:
        """Those of these notes that are in a memory which this request reads."""
        wanted = {id_: name for id_, name in origins.items() if name in self._others}
        if not wanted:
            return {}
        with self._db.read() as conn:
            return notes.get_beside(conn, self._space, wanted)


def _in_users_voice(pin: Note) -> bool:
    return pin.pinned_by_user and (not isinstance(pin, ForeignNote) or pin.memory == ME)
