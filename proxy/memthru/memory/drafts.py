"""Checking what a person writes before it becomes a note, or changes one."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from memthru.errors import BadRequest, TooLarge
from memthru.notes import Kind, Note, Role, Source, fact_text, now, storable
from memthru.recall.fragments.options import FragmentOptions, checked
from memthru.settings import Settings
from memthru.text.times import in_utc

_ONLY_OF: dict[Kind, tuple[str, ...]] = {
    "fact": ("subject", "key", "value", "many"),
    "fragment": ("keywords", "category", "options"),
}
_LABELS = ("subject", "key", "category")
_LABEL_LENGTH = 256
_METADATA_BYTES = 4096
NEVER = "never"
"""Given for `expires_at`, this takes a note's expiry off."""


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A note to be written. What is left at None gets its default."""

    text: str | None = None
    kind: Kind | None = None
    time: datetime | None = None
    source: Source = "written"
    derived_from: Sequence[str] = ()
    pinned: bool = False
    confirmed: bool = False
    importance: float | None = None
    emotion: float | None = None
    role: Role | None = None
    sensitive: bool | None = None
    until: date | None = None
    subject: str | None = None
    key: str | None = None
    value: str | None = None
    many: bool = False
    keywords: Sequence[str] = ()
    category: str | None = None
    options: Mapping[str, Any] | None = None
    metadata: Mapping[str, Any] | None = None
    expires_at: datetime | None = None
    internal: bool = False


def written(draft: Draft, settings: Settings) -> Note:
    kind = draft.kind or ("fact" if draft.key is not None else "journal")
    given = {name: value for name, value in vars(draft).items() if value is not None}
    fields: dict[str, Any] = {"time": now()} | _clean(kind, given, settings)
    fields |= {"kind": kind, "derived_from": tuple(dict.fromkeys(draft.derived_from))}
    if "value" in fields and "key" not in fields:
        raise BadRequest("a value needs a key, such as employer", param="key")
    if kind == "fact":
        fields = {"subject": "user", "valid_from": fields["time"]} | fields
    if "key" in fields and "value" in fields:
        fields.setdefault("text", fact_text(fields["subject"], fields["key"], fields["value"]))
    if "text" not in fields:
        raise BadRequest("a note needs text, or a key and a value", param="text")
    if "key" in fields:
        fields.setdefault("value", fields["text"])
    if kind == "fragment":
        fields["keywords"], fields["options"] = checked(fields.get("keywords", ()), fields.get("options"))
    return Note(**fields)


def revised(note: Note, given: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    """The fields of the note that an edit changes, directly or as a consequence."""
    fields = _clean(note.kind, given, settings)
    if note.kind == "fragment" and fields.keys() & {"keywords", "options"}:
        flags = {
            name: value for name, value in note.options.items() if name not in FragmentOptions.model_fields
        }
        rules = {name: value for name, value in note.options.items() if name not in flags}
        fields["keywords"], rules = checked(
            fields.get("keywords", note.keywords), rules | fields.get("options", {})
        )
        fields["options"] = rules | flags
    changes = {name: value for name, value in fields.items() if value != getattr(note, name)}
    if note.kind == "fact":
        changes |= _kept_in_step(note, changes)
    if "time" in changes:
        changes["approximate"] = False
    # A message's source is its role. Any other note now says what a person wrote.
    if note.kind != "message" and changes.keys() & {"text", "value"}:
        changes["source"] = "written"
    return changes


def _kept_in_step(fact: Note, changes: Mapping[str, Any]) -> dict[str, Any]:
    """A fact's text, value and quote say one thing, so none of them may keep what the others have lost."""
    if not (fact.key and fact.value):
        if changes.keys() & {"key", "value"}:
            raise BadRequest("this fact has only text; add a new one with a key and a value", param="key")
        return {}
    subject, key = changes.get("subject", fact.subject or "user"), changes.get("key", fact.key)
    if "text" not in changes:
        if not changes.keys() & {"subject", "key", "value"}:
            return {}
        more = {"text": fact_text(subject, key, changes.get("value", fact.value))}
    elif "value" in changes or fact.value.casefold() in changes["text"].casefold():
        more = {}
    else:
        before, _, after = fact.text.rpartition(fact.value)
        more = {"value": changes["text"].removeprefix(before).removesuffix(after).strip() or changes["text"]}
    return {**more, "quote": None, "cues": ()} if "value" in {**changes, **more} else more


def _clean(kind: Kind, given: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    fields = dict(given)
    for owner, names in _ONLY_OF.items():
        for name in names if kind != owner else ():
            if fields.pop(name, None):
                raise BadRequest(
                    f"{name} belongs to a note of kind {owner}, and this is a {kind}", param=name
                )
    for name in [name for name in ("text", "value", *_LABELS) if name in fields]:
        fields[name] = _words(name, fields[name], settings)
    if "keywords" in fields:
        fields["keywords"] = tuple(fields["keywords"])
    if "time" in fields:
        fields["time"] = in_utc(fields["time"], settings.zone)
    return fields | app_fields(fields, settings)


def app_fields(given: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    """The `metadata` and the `expires_at` among these, as they are stored."""
    fields: dict[str, Any] = {}
    if given.get("metadata") is not None:
        fields["metadata"] = dict(given["metadata"])
        if len(storable(json.dumps(fields["metadata"], ensure_ascii=False)).encode()) > _METADATA_BYTES:
            raise TooLarge(
                f"metadata is larger than the limit of {_METADATA_BYTES:,} bytes", param="metadata"
            )
    if expiry := given.get("expires_at"):
        fields["expires_at"] = None if expiry == NEVER else in_utc(expiry, settings.zone)
    return fields


def _words(name: str, words: str, settings: Settings) -> str | None:
    if name in _LABELS and len(words) > _LABEL_LENGTH:
        raise BadRequest(f"{name} is longer than the limit of {_LABEL_LENGTH} characters", param=name)
    if len(storable(words).encode()) > settings.max_note_bytes:
        raise TooLarge(
            f"{name} is larger than a note's limit of {settings.max_note_bytes:,} bytes (MEMTHRU_MAX_NOTE_BYTES)",
            param=name,
        )
    if not words.strip() and name != "category":
        raise BadRequest(f"{name} is empty", param=name)
    return (words if name == "text" else words.strip()) or None
