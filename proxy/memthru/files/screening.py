"""Keeping forgotten words and secrets out of what comes in from a file."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from memthru.fingerprints import Fingerprints
from memthru.forget.guard import Guard
from memthru.notes import FORGOTTEN, Note, storable
from memthru.policy import Policy
from memthru.text.secrets import redact

_TEXTS = ("text", "speaker", "subject", "key", "value", "quote", "category")


def was_erased(note_id: str, guard: Guard, fingerprints: Fingerprints) -> bool:
    return not guard.empty and guard.erased(fingerprints.mark("note", note_id)) is not None


def screened(note: Note, guard: Guard, policy: Policy, fingerprints: Fingerprints) -> Note | None:
    """The note as it may be stored; None if a forget has erased it, or would."""
    if was_erased(note.id, guard, fingerprints) or guard.erased(note.link) or guard.erased(note.origin):
        return None
    if not guard.empty:
        scrubbed = _rewritten(note, guard.scrub)
        if scrubbed is not note and _lost(note, scrubbed):
            return None
        keywords = tuple(keyword for keyword in scrubbed.keywords if FORGOTTEN not in keyword)
        if note.keywords and not keywords:
            return None
        note = scrubbed if keywords == scrubbed.keywords else replace(scrubbed, keywords=keywords)
    return _rewritten(note, storable if policy.save.secrets else lambda text: redact(storable(text)))


def _lost(note: Note, scrubbed: Note) -> bool:
    if note.kind == "fact":
        return (scrubbed.subject, scrubbed.value or scrubbed.text) != (note.subject, note.value or note.text)
    return note.kind == "summary" or not any(map(str.isalnum, scrubbed.text.replace(FORGOTTEN, "")))


def _rewritten(note: Note, change: Callable[[str], str]) -> Note:
    """The same object if nothing changes."""
    changed = {}
    for name in (*_TEXTS, "keywords", "cues", "options"):
        if (old := getattr(note, name)) and (new := _within(old, change)) != old:
            changed[name] = new
    return replace(note, **changed) if changed else note


def _within(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _within(item, change) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(_within(item, change) for item in value)
    return change(value) if isinstance(value, str) else value
