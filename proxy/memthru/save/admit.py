"""The one door through which text enters a space: from a chat, the API, an import, a sync or a model."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from memthru.forget.cutting import is_long_number
from memthru.forget.guard import ANEW, Guard
from memthru.forget.plans import fact_marks
from memthru.notes import FORGOTTEN, Note, Space, storable
from memthru.save.limits import Quota
from memthru.store import notes
from memthru.store.database import Change, Connection
from memthru.text.salience import weigh
from memthru.text.secrets import redact

_LONG = 100_000
_WORDS = (
    "text",
    "speaker",
    "subject",
    "key",
    "value",
    "quote",
    "category",
    "keywords",
    "cues",
    "options",
    "metadata",
)


@dataclass(frozen=True)
class Screen:
    """What must be kept out of the notes that are about to be stored."""

    guard: Guard | None
    """The space's forgets. None where a person writes on purpose, which may bring a forgotten value back."""
    keeps_secrets: bool = False
    said_anew: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By note, the tombstones of the values that the user has typed again since they were forgotten."""
    said_at: float | None = None
    """When the words reached memthru, if they have waited since: behind a reply, or for the database."""
    quota: Quota | None = None
    """None for what memthru derives, and for a chat, which is told beforehand whether there is room."""
    redacted: Mapping[str, str] = field(default_factory=dict)
    """Long texts whose secrets were taken out before the transaction, so that other writers need not wait."""

    def overtaken(self, change: Change) -> bool:
        """Whether a forget ran while the words waited. It could not see them, so it covers them."""
        return self.said_at is not None and self.said_at < change.forgot_at


def admit(change: Change, new: Iterable[Note], screen: Screen) -> list[Note]:
    """Store those of the notes that pass the screen, as they pass it, and queue their embedding."""
    if screen.overtaken(change):
        return []
    passed = [weigh(one) for note in new if (one := screened(change.conn, change.space, note, screen))]
    if screen.quota:
        screen.quota.check(change, sum(notes.size(note.text, note.metadata) for note in passed))
    notes.add(change, passed)
    return passed


def admit_edit(old: Note, changes: Mapping[str, Any], screen: Screen) -> dict[str, Any]:
    """A person's changes to a stored note, as they may be stored."""
    new = without_secrets(replace(old, **changes), screen)
    return {name: getattr(new, name) for name in changes if getattr(new, name) != getattr(old, name)}


def screened(conn: Connection, space: Space, note: Note, screen: Screen) -> Note | None:
    """The note without forgotten values and secrets. None if a forget has erased it, or would."""
    guard = screen.guard
    if guard is not None and not guard.empty:
        marks = [note.link, note.origin, *(fact_marks(note, guard.fingerprints) if note.key else ())]
        exempt = screen.said_anew.get(note.id, ())
        if ANEW not in exempt and (guard.erased_note(note.id) or any(map(guard.erased, marks))):
            return None
        scrubbed = _scrubbed(conn, space, note, guard, exempt)
        if scrubbed is not note and _lost(note, scrubbed):
            return None
        note = scrubbed
    return without_secrets(note, screen)


def without_secrets(note: Note, screen: Screen) -> Note:
    if screen.keeps_secrets:
        return _rewritten(note, storable)
    return _rewritten(note, lambda text: screen.redacted.get(text) or redact(storable(text)))


def redacted_ahead(texts: Iterable[str]) -> dict[str, str]:
    """For `Screen.redacted`."""
    return {text: redact(storable(text)) for text in texts if len(text) > _LONG}


def _scrubbed(conn: Connection, space: Space, note: Note, guard: Guard, exempt: Collection[str]) -> Note:
    scrubbed = _rewritten(note, partial(guard.scrub, exempt=exempt), thorough=True)
    if scrubbed is not note and note.derived_from:
        # A stored message holds a forgotten value only if it was said anew, so what is made from it may too.
        sources = notes.get(conn, space, note.derived_from).values()
        exempt = {tombstone for one in sources if not one.hidden for tombstone in guard.found(one.text)}
        scrubbed = _rewritten(note, partial(guard.scrub, exempt=exempt), thorough=True)
    if scrubbed is note:
        return note
    keywords = tuple(keyword for keyword in scrubbed.keywords if FORGOTTEN not in keyword)
    return replace(scrubbed, keywords=keywords, cues=tuple(c for c in scrubbed.cues if FORGOTTEN not in c))


def _lost(note: Note, scrubbed: Note) -> bool:
    if note.kind == "fact":
        said, left = ((one.subject, one.key, one.value or one.text) for one in (note, scrubbed))
        return said != left
    # A summary from elsewhere can say in other words what was cut from it.
    if (note.kind == "summary" and note.origin) or (note.keywords and not scrubbed.keywords):
        return True
    return not any(map(str.isalnum, scrubbed.text.replace(FORGOTTEN, "")))


def _rewritten(note: Note, change: Callable[[str], str], thorough: bool = False) -> Note:
    """The same object if nothing changes. `thorough` takes in the metadata's names and long numbers."""
    changed = {}
    for name in _WORDS:
        if (old := getattr(note, name)) and (
            new := _within(old, change, thorough and name == "metadata")
        ) != old:
            changed[name] = new
    return replace(note, **changed) if changed else note


def _within(value: Any, change: Callable[[str], str], thorough: bool) -> Any:
    if isinstance(value, dict):
        return {
            change(name) if thorough else name: _within(item, change, thorough)
            for name, item in value.items()
        }
    if isinstance(value, tuple | list):
        return type(value)(_within(item, change, thorough) for item in value)
    if thorough and is_long_number(value) and (changed := change(str(value))) != str(value):
        return changed
    return change(value) if isinstance(value, str) else value
