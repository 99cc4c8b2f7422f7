"""Reading a space's notes, and what a person does to them. Deleting one is forget's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from memthru.errors import BadRequest, Forbidden, NotFound
from memthru.forget.forgetter import Forgetter
from memthru.forget.guard import Guards
from memthru.memory import drafts
from memthru.memory.choices import PolicyOf
from memthru.memory.drafts import Draft as Draft
from memthru.memory.reviews import Reviews
from memthru.notes import Note, Space, by_time, has_metadata
from memthru.policy import Policy
from memthru.save import corrections
from memthru.save.admit import Screen, admit, admit_edit, without_secrets
from memthru.save.facts import edit_fact, put_fact
from memthru.save.followups import extract_again
from memthru.save.judge import judged_by_words
from memthru.save.limits import Quota
from memthru.save.models import Models
from memthru.save.nightly.duplicates import MERGED_INTO
from memthru.save.nightly.pins import pin_tokens
from memthru.settings import Settings
from memthru.store import facts, notes, panel
from memthru.store.containing import folded, holds
from memthru.store.database import Change, Connection, Database
from memthru.store.profile import WRITTEN_BY
from memthru.store.reviews import Review
from memthru.store.timeline import STATUS
from memthru.text.times import in_utc

_SCAN = 1000
_MARKS = ("pinned", "confirmed", "importance", "emotion", "role", "sensitive", "until", "internal")


_REACH = 4
_MOST_SOURCES = 40


@dataclass(frozen=True)
class Page:
    notes: list[Note]
    next: str | None
    """The cursor of the following page, if there is one."""


@dataclass(frozen=True)
class Origins:
    chat: list[Note]
    """For a message, itself among its neighbours."""
    sources: list[Note]
    repeats: list[Note]
    """Other times that the same was said or written."""
    made: list[Note]


class Edited(NamedTuple):
    note: Note
    warnings: list[str]
    """What else the edit took away."""


class Pins(NamedTuple):
    tokens: list[tuple[Note, int]]
    """Each pin with what it takes of the budget."""
    budget: int

    @classmethod
    def of(cls, pinned: list[Note], policy: Policy) -> "Pins":
        return cls([(pin, pin_tokens(pin)) for pin in pinned], policy.pins.budget)

    @property
    def warnings(self) -> list[str]:
        if self.used <= self.budget:
            return []
        return [
            f"pins take {self.used:,} tokens of every prompt, over the policy's {self.budget:,}; "
            "unpin some, and they are recalled when they fit"
        ]

    @property
    def used(self) -> int:
        return sum(tokens for _, tokens in self.tokens)


@dataclass(frozen=True)
class Notes:
    _space: Space
    _db: Database
    _settings: Settings
    _policy_of: PolicyOf
    _guards: Guards
    _forgetter: Forgetter
    _reviews: Reviews
    _models: Models

    def add(self, draft: Draft) -> Note:
        """A written note is always stored, even if its words were once forgotten."""
        self._check_internal(draft.internal)
        note = drafts.written(draft, self._settings)
        # Whoever gives a note its role has put it in the profile on purpose.
        note = replace(note, sensitive=False) if note.role and note.sensitive is None else note
        note = judged_by_words(note, self._settings.zone)
        screen = Screen(None, self._policy_of(self._space).save.secrets, quota=Quota(self._settings))
        with self._db.write(self._space) as change:
            if missing := set(note.derived_from) - set(
                notes.get(change.conn, self._space, note.derived_from)
            ):
                raise BadRequest(f"this space has no note {min(missing)[:80]!r}", param="derived_from")
            return _put_fact(change, note, screen) if note.key else admit(change, [note], screen)[0]

    def add_for_agent(self, draft: Draft) -> tuple[Note, Review | None]:
        """A model's tool call is no person: it brings back nothing forgotten, and its pin waits for review."""
        note = drafts.written(replace(draft, pinned=False), self._settings)
        note = judged_by_words(
            replace(note, options=note.options | {WRITTEN_BY: "tool"}), self._settings.zone
        )
        secrets = self._policy_of(self._space).save.secrets
        with self._db.write(self._space) as change:
            screen = Screen(self._guards.within(change), secrets, quota=Quota(self._settings))
            stored = (
                put_fact(change, note, screen)
                if note.key
                else next(iter(admit(change, [note], screen)), None)
            )
        if stored is None:
            raise BadRequest("the user asked for this to be forgotten, so it was not written")
        return stored, self._reviews.suggest_pin(stored) if draft.pinned else None

    def get(self, note_id: str) -> Note:
        with self._db.read() as conn:
            return _visible(conn, self._space, note_id)

    def history(self, note: Note) -> list[Note]:
        """A fact's earlier values, newest first."""
        if not note.key:
            return []
        with self._db.read() as conn:
            return facts.history(conn, self._space, note)

    def edit(self, note_id: str, *, reclaim: bool = True, **fields: Any) -> Note:
        return self.correct(note_id, reclaim=reclaim, **fields).note

    def correct(self, note_id: str, *, reclaim: bool = True, **fields: Any) -> Edited:
        """Change some of a `Draft`'s fields; None leaves one as it is. The old words are scrubbed.

        Whoever edits many notes passes `reclaim=False`, and calls `Forgetter.finish` once.
        """
        fields = {name: value for name, value in fields.items() if value is not None}
        marks = {name: fields.pop(name) for name in _MARKS if name in fields}
        self._check_internal(marks.get("internal"))
        policy = self._policy_of(self._space)
        with self._db.write(self._space) as change:
            note = old = _visible(change.conn, self._space, note_id)
            made = notes.derived_from(change.conn, self._space, [old.id])
            changes = drafts.revised(old, fields, self._settings)
            changes = admit_edit(old, changes, Screen(None, policy.save.secrets))
            new = replace(old, **changes)
            Quota(self._settings).check(
                change, notes.size(new.text, new.metadata) - notes.size(old.text, old.metadata)
            )
            marks |= {name: changes.pop(name) for name in ("metadata", "expires_at") if name in changes}
            if changes:
                new = replace(old, **changes)
                corrections.corrected(change, old, new)
                note = edit_fact(change, old, new) if old.key else notes.update(change, old, **changes)
                self._forgetter.edited(change, old, note)
                marks |= {"pinned_by_user": True} if note.pinned and self._space.as_user else {}
            note = corrections.set_by_hand(change, old, marks, reworded=bool(changes))
            if note.metadata != old.metadata:
                self._replace_metadata(change, old, note, made)
            warnings = self._read_again(change, note, made, policy) if note.text != old.text else []
            # What a person does shows in the very next prompt, whatever was cached or carried.
            change.rewrote |= note != old
        if changes and reclaim:
            self._forgetter.finish()
        return Edited(note, warnings)

    def _replace_metadata(self, change: Change, old: Note, new: Note, made: list[Note]) -> None:
        """In the facts that took it from this note too. The chores reclaim the old bytes."""
        self._forgetter.edited(change, replace(new, metadata=old.metadata), new)
        for fact in notes.get(change.conn, self._space, (one.id for one in made if one.key)).values():
            if fact.metadata == old.metadata:
                self._forgetter.edited(change, fact, notes.update(change, fact, metadata=new.metadata))

    def _read_again(self, change: Change, message: Note, made: list[Note], policy: Policy) -> list[str]:
        """Queue an edited message for the extractor, and tell of the facts that went with its old words."""
        if message.kind != "message" or message.source != "said":
            return []
        left = notes.get(change.conn, self._space, (note.id for note in made))
        gone = [note for note in made if note.key and not note.hidden and note.id not in left]
        borrowed = self._models.last_for(self._space)
        extract_again(change, policy, borrowed, message, [fact for fact in gone if fact.pinned])
        when = "now" if borrowed else "when its chat goes on"
        then = f"; the message is read for facts again {when}" if policy.facts.extract else ""
        return [
            f"the {'pinned ' * fact.pinned}fact {fact.key!r} came from the old words and was removed{then}"
            for fact in gone
        ]

    def pin(self, note_id: str, pinned: bool = True) -> Note:
        return self.edit(note_id, pinned=pinned)

    def confirm(self, note_id: str, confirmed: bool = True) -> Note:
        return self.edit(note_id, confirmed=confirmed)

    def mark(self, note_id: str, helpful: bool) -> Note:
        """Say that a note helped a reply, or is wrong. A wrong one is not shown until it is marked helpful."""
        with self._db.write(self._space) as change:
            note = _visible(change.conn, self._space, note_id)
            return corrections.give_feedback(change, note, helpful)

    def page(
        self,
        *,
        kind: str | None = None,
        source: str | None = None,
        pinned: bool | None = None,
        q: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        metadata: Mapping[str, Any] | None = None,
        past: bool = False,
        limit: int = 100,
        cursor: str | None = None,
    ) -> Page:
        """Current notes, newest first. With `q`, those that hold each of its words, in any case.

        `past` adds the facts that were replaced or have ended.
        """
        since, until = (time and in_utc(time, self._settings.zone) for time in (since, until))
        words, before = folded(q or "").split(), _place(cursor) if cursor else None
        size = max(_SCAN, limit + 1) if words or metadata else limit + 1
        found: list[Note] = []
        with self._db.read() as conn:
            while len(found) <= limit:
                batch = notes.page(
                    conn,
                    self._space,
                    kind=kind,
                    source=source,
                    pinned=pinned,
                    since=since,
                    until=until,
                    metadata=metadata,
                    before=before,
                    limit=size,
                    containing=words[:8],
                    # A pin is in every prompt even after it was replaced, so it must be possible to find it.
                    past=past or pinned is True,
                )
                found += [
                    note
                    for note in batch
                    if holds(note, words) and has_metadata(note.metadata, metadata or {})
                ]
                if len(batch) < size:
                    break
                before = (batch[-1].time.timestamp(), batch[-1].seq)
        last = found[limit - 1] if len(found) > limit else None
        return Page(found[:limit], f"{last.time.timestamp():.6f}_{last.seq}" if last else None)

    def origins(self, note: Note) -> Origins:
        with self._db.read() as conn:
            chat = panel.around(conn, self._space, note, _REACH) if note.kind == "message" else []
            derived = notes.derived_from(conn, self._space, [note.id])
            repeats = [other for other in derived if other.options.get(MERGED_INTO) == note.id]
            repeats += [
                other for other in facts.sayings(conn, self._space, note)[1:] if not other.options.get(STATUS)
            ]
            repeats = by_time([other for other in repeats if other.hidden == "merged"])[-_MOST_SOURCES:]
            ids = dict.fromkeys(
                id_ for each in (note, *repeats) for id_ in each.derived_from if id_ != note.id
            )
            sources = notes.get(conn, self._space, list(ids)[:_MOST_SOURCES]).values()
        made = [other for other in derived if not other.hidden][:_MOST_SOURCES]
        shown = [source for source in sources if source.hidden in (None, "merged")]
        return Origins(chat, by_time(shown), repeats, by_time(made))

    def pins(self) -> Pins:
        with self._db.read() as conn:
            pinned = notes.pins(conn, self._space)
        return Pins.of(pinned, self._policy_of(self._space))

    def warnings(self, written: Note) -> list[str]:
        """What whoever has just written or pinned a note should be told."""
        return self.pins().warnings if written.pinned else []

    def public(self, written: Note) -> dict[str, Any]:
        warnings = self.warnings(written)
        return written.public() | ({"warnings": warnings} if warnings else {})

    def _check_internal(self, internal: bool | None) -> None:
        if internal and self._space.as_user:
            raise Forbidden("only a tenant's key or the admin key can make a note internal", param="internal")


def _put_fact(change: Change, fact: Note, screen: Screen) -> Note:
    """A person's replacement of a pinned fact takes over its pin."""
    kept = put_fact(change, fact, screen)
    assert kept is not None, "nothing that a person writes is refused"
    # A value that already stands is confirmed, and takes the app's fields of its repeat.
    given = {name: value for name in ("expires_at", "internal") if (value := getattr(fact, name))}
    kept = notes.update(
        change, kept, metadata=kept.metadata | without_secrets(fact, screen).metadata, **given
    )
    if kept.past:
        return kept
    place, pins = notes.slot(kept.subject, kept.key), notes.pins(change.conn, change.space)
    replaced = [
        old for old in pins if old.past and not fact.many and notes.slot(old.subject, old.key) == place
    ]
    for old in replaced:
        notes.update(change, old, pinned=False)
    own = change.space.as_user or (not fact.pinned and any(old.pinned_by_user for old in replaced))
    return notes.update(change, kept, pinned=True, pinned_by_user=own) if fact.pinned or replaced else kept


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
