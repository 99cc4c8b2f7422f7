"""Reading a space's notes, and what a person does to them. Deleting one is forget's."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from memthru.errors import BadRequest, NotFound
from memthru.memory import drafts, nightly
from memthru.memory.drafts import Draft as Draft
from memthru.memory.keys import Caller
from memthru.memory.parts import Memory
from memthru.notes import FORGOTTEN, Note, Space
from memthru.save.admit import keep
from memthru.save.facts import edit_fact, put_fact
from memthru.store import facts, notes, spaces
from memthru.store.containing import folded, holds
from memthru.store.database import Change, Connection
from memthru.store.reviews import Review
from memthru.text.times import in_utc

_SCAN = 1000
_MARKS = ("pinned", "confirmed", "importance", "emotion")


@dataclass(frozen=True)
class Page:
    notes: list[Note]
    next: str | None
    """The cursor of the following page, if there is one."""


def add(memory: Memory, space: Space, draft: Draft) -> Note:
    """A written note is always stored, even if its words were once forgotten."""
    note = drafts.written(draft, memory.settings, memory.policy_of(space))
    with memory.db.write(space) as change:
        if missing := set(note.derived_from) - set(notes.get(change.conn, space, note.derived_from)):
            raise BadRequest(f"this space has no note {min(missing)[:80]!r}", param="derived_from")
        note = _put_fact(change, note) if note.key else keep(change, [note])[0]
    memory.worker.wake()
    return note


def _put_fact(change: Change, fact: Note) -> Note:
    """A person's replacement of a pinned fact takes over its pin."""
    kept = put_fact(change, fact)
    if kept.past:
        return kept
    replaced = [old for old in facts.history(change.conn, change.space, kept) if old.pinned and not fact.many]
    for old in replaced:
        notes.update(change, old, pinned=False)
    return notes.update(change, kept, pinned=True) if fact.pinned or replaced else kept


def add_for_agent(memory: Memory, space: Space, draft: Draft) -> tuple[Note, Review | None]:
    """A model's tool call is no person: it brings back nothing forgotten, and its pin waits for review."""
    policy = memory.policy_of(space)
    note = drafts.written(replace(draft, pinned=False), memory.settings, policy)
    with memory.db.write(space) as change:
        guard = memory.guards.of(spaces.state_of(change), change.conn)
        words = {name: getattr(note, name) for name in ("text", "subject", "key", "value")}
        scrubbed: dict[str, Any] = {name: guard.scrub(text) for name, text in words.items() if text}
        note = replace(note, **scrubbed)
        if note.key and FORGOTTEN in f"{note.subject} {note.key} {note.value}":
            raise BadRequest("the user asked for this to be forgotten, so it was not written")
        note = put_fact(change, note) if note.key else keep(change, [note])[0]
    memory.worker.wake()
    return note, nightly.suggest_pin(memory, space, note) if draft.pinned else None


def get(memory: Memory, space: Space, note_id: str) -> Note:
    with memory.db.read() as conn:
        return _visible(conn, space, note_id)


def history(memory: Memory, space: Space, note: Note) -> list[Note]:
    """A fact's earlier values, newest first."""
    if not note.key:
        return []
    with memory.db.read() as conn:
        return facts.history(conn, space, note)


def edit(memory: Memory, space: Space, note_id: str, *, reclaim: bool = True, **fields: Any) -> Note:
    """Change some of a `Draft`'s fields; None leaves one as it is. The old words are scrubbed.

    Whoever edits many notes passes `reclaim=False`, and calls `memory.forgetter.finish()` once.
    """
    fields = {name: value for name, value in fields.items() if value is not None}
    marks = {name: fields.pop(name) for name in _MARKS if name in fields}
    policy = memory.policy_of(space)
    with memory.db.write(space) as change:
        note = old = _visible(change.conn, space, note_id)
        if changes := drafts.revised(old, fields, memory.settings, policy):
            new = replace(old, **changes)
            note = edit_fact(change, old, new) if old.key else notes.update(change, old, **changes)
            memory.forgetter.edited(change, old, note)
        note = notes.update(change, note, **marks)
        # What a person does shows in the very next prompt, whatever was cached or carried.
        change.rewrote |= note != old
    if changes and reclaim:
        memory.forgetter.finish()
    memory.worker.wake()
    return note


def pin(memory: Memory, space: Space, note_id: str, pinned: bool = True) -> Note:
    return edit(memory, space, note_id, pinned=pinned)


def confirm(memory: Memory, space: Space, note_id: str, confirmed: bool = True) -> Note:
    return edit(memory, space, note_id, confirmed=confirmed)


def mark(memory: Memory, space: Space, note_id: str, helpful: bool) -> Note:
    """Say that a note helped a reply, or was wrong for it. Ranking takes both into account."""
    with memory.db.write(space) as change:
        note = _visible(change.conn, space, note_id)
        return notes.update(change, note, helpful=note.helpful + (1 if helpful else -1))


def page(
    memory: Memory,
    space: Space,
    *,
    kind: str | None = None,
    source: str | None = None,
    pinned: bool | None = None,
    q: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    limit: int = 100,
    cursor: str | None = None,
) -> Page:
    """Current notes, newest first. With `q`, those that hold each of its words, in any case."""
    since, until = (time and in_utc(time, memory.settings.zone) for time in (since, until))
    words, before = folded(q or "").split(), _place(cursor) if cursor else None
    size = max(_SCAN, limit + 1) if words else limit + 1
    found: list[Note] = []
    with memory.db.read() as conn:
        while len(found) <= limit:
            batch = notes.page(
                conn,
                space,
                kind=kind,
                source=source,
                pinned=pinned,
                since=since,
                until=until,
                before=before,
                limit=size,
                containing=words[:8],
                # A pin is in every prompt even after it was replaced, so it must be possible to find it.
                past=pinned is True,
            )
            found += [note for note in batch if holds(note, words)]
            if len(batch) < size:
                break
            before = (batch[-1].time.timestamp(), batch[-1].seq)
    last = found[limit - 1] if len(found) > limit else None
    return Page(found[:limit], f"{last.time.timestamp():.6f}_{last.seq}" if last else None)


def elsewhere(memory: Memory, caller: Caller, space: Space, limit: int = 20) -> list[Space]:
    """The other spaces that have notes, of those that the caller may see: the answer to an empty list."""
    with memory.db.read() as conn:
        found = spaces.listed(conn, caller.tenant, caller.user, with_notes=True, limit=limit + 1)
    return [state.space for state in found if state.space != space][:limit]


def _visible(conn: Connection, space: Space, note_id: str) -> Note:
    note = notes.get(conn, space, [note_id]).get(note_id)
    if note is None or note.hidden:
        raise NotFound(f"the space {space} has no note {note_id[:80]!r}; list its notes for their ids")
    return note


def _place(cursor: str) -> tuple[float, int]:
    found = re.fullmatch(r"(-?[0-9]{1,12}\.[0-9]{6})_([0-9]{1,18})", cursor)
    if found is None:
        raise BadRequest("cursor must be the `next` of an earlier page", param="cursor")
    return float(found[1]), int(found[2])
