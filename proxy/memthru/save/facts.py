"""Putting a fact in its place in the history of its subject and key."""

from dataclasses import fields, replace

from memthru.notes import USER, Note, fact_text
from memthru.save import people
from memthru.save.admit import Screen, admit, screened
from memthru.store import facts, notes, profile, timeline
from memthru.store.database import Change
from memthru.store.facts import settle
from memthru.store.notes import slot
from memthru.text.folding import plain

_EDITABLE = [field.name for field in fields(Note) if field.name not in ("id", "seq")]


def put_fact(change: Change, fact: Note, screen: Screen) -> Note | None:
    """Store a saying, and return the note that stands for its value: itself, or the one that it confirms.

    None if the screen refuses it.
    """
    fact = replace(fact, subject=fact.subject or USER, valid_from=fact.valid_from or fact.time)
    if not fact.key:
        return next(iter(admit(change, [fact], screen)), None)
    if (note := screened(change.conn, change.space, fact, screen)) is None:
        return None
    if not people.concerns_people(note):
        return _put(change, note, screen)
    known = facts.people(change.conn, change.space)
    kept = _put(change, people.refiled(note, people.known_as(note.subject or USER, known)), screen)
    people.gather(change, [kept, *known] if not kept.hidden else known)
    return notes.get(change.conn, change.space, [kept.id])[kept.id]


def _put(change: Change, note: Note, screen: Screen) -> Note:
    if (others := facts.rivals(change.conn, change.space, note)) is None:
        others = facts.of_key(change.conn, change.space, note.subject, note.key)
    stored = {fact.id: fact for fact in others}
    value = plain(note.value)
    twins = [fact for fact in stored.values() if plain(fact.value) == value]
    status = note.options.get(timeline.STATUS)
    for twin in twins:
        # A job that is done twice confirms nothing.
        if note.derived_from and (twin.derived_from, twin.options.get(timeline.STATUS)) == (
            note.derived_from,
            status,
        ):
            return twin

    # Arranged before it is stored, so that a repeat is never in sight and hiding it rewrites nothing.
    last = max((fact.seq for fact in stored.values()), default=0)
    arranged = {fact.id: fact for fact in timeline.arrange([*stored.values(), replace(note, seq=last + 1)])}
    [note] = admit(change, [replace(arranged.pop(note.id, note), seq=0)], screen)
    for settled in arranged.values():
        facts.rewrite(change, stored[settled.id], settled)
    if not note.hidden:
        return note
    shown = [arranged[twin.id] for twin in twins if twin.id in arranged and not arranged[twin.id].hidden]
    first = max((fact for fact in shown if fact.time <= note.time), key=lambda fact: fact.time, default=note)
    if first is note or status or not timeline.trusted(note):
        return first
    # A repeat may say more of what it is, or move its end.
    told = {name: getattr(note, name) for name in ("role", "until") if getattr(note, name)}
    return first if profile.EDITED in first.options else notes.update(change, first, **told)


def edit_fact(change: Change, old: Note, new: Note) -> Note:
    """A person's edit. Repeats of the old value go, or one of them would take the edit's place."""
    moved = slot(old.subject, old.key) != slot(new.subject, new.key)
    if moved or plain(old.value) != plain(new.value):
        repeats = facts.sayings(change.conn, change.space, old)[1:]
        notes.remove(change, [repeat.id for repeat in repeats if repeat.hidden == "merged"])
    if new.text == old.text == fact_text(old.subject, old.key, old.value):
        new = replace(new, text=fact_text(new.subject, new.key, new.value))
    if new.time != old.time and new.valid_from == old.valid_from == old.time:
        new = replace(new, valid_from=new.time)
    # What the person has set by hand is no longer the timeline's to undo.
    if computed := new.options.get(timeline.SETTLED):
        untouched = [name for name in computed if getattr(new, name, None) == getattr(old, name, None)]
        new = replace(new, options=new.options | {timeline.SETTLED: untouched})
    notes.update(change, old, **{name: getattr(new, name) for name in _EDITABLE})
    settle(change, [old, new])
    return notes.get(change.conn, change.space, [old.id])[old.id]
