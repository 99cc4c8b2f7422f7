"""Which file of a Markdown folder a note is in, and how its line reads."""

import re
from datetime import UTC, date, datetime, time, tzinfo
from typing import Any

from memthru.files import tags
from memthru.files.markdown import Item, Page, has_tags, tidy
from memthru.files.readers.fragment_lists import join_keywords, split_keywords
from memthru.notes import Kind, Note

PINS, FACTS, FRAGMENTS = "MEMORY.md", "FACTS.md", "FRAGMENTS.md"
STANDING = (PINS, FACTS, FRAGMENTS)
DAYS = "memory"
VERSION = 1
_SIGNATURE = re.compile(r"<!--\smemthru\s(\d{1,4}):")

_HEADINGS = {
    PINS: ("Pins", "one pin a line; every prompt holds them all"),
    FACTS: ("Facts", "one fact a line, as subject / key: value"),
    FRAGMENTS: ("Fragments", "one fragment a line, as keyword, keyword (category): definition"),
}
_DAY = re.compile(r"(?:^|/)(\d{4}-\d\d-\d\d)(?:[-_ ][^/]*)?\.md$", re.IGNORECASE)
_SPEAKER = re.compile(r"\*\*(.+?)\*\*:(?:[ \xa0]|$)")
_FACT = re.compile(r"(?:((?:\\:|[^:\n]){1,256}?)[ \xa0]/[ \xa0])?((?:\\:|[^:\n]){1,256}+):\s+(.+)", re.DOTALL)
# What would end a subject or a key early is written after a backslash.
_ENDS_A_NAME = re.compile(r":|(?<![^ ])/(?![^ ])")
_ESCAPED = re.compile(r"\\([:/])")
_FRAGMENT = re.compile(r"\*\*(.+?)(?:\*\*(?:[ \xa0]\((.*?)\))?(?::|[ \xa0][-–—])|:\*\*|\*\*)\s(?s:(.+))")
_TYPED_FRAGMENT = re.compile(r"(.{1,256}?)(?:[ \xa0]\(([^()\n]*)\))?(?::|[ \xa0][-–—])\s(?s:(.+))")
_NO_KEYWORDS = "(always)"


def is_ours(text: str) -> bool:
    return bool(_SIGNATURE.search(text)) or has_tags(text)


def is_later(text: str) -> bool:
    """Written by a later release, in a way that this one could misread."""
    signature = _SIGNATURE.search(text)
    return signature is not None and int(signature[1]) > VERSION


def day_of(name: str) -> date | None:
    found = _DAY.search(name.replace("\\", "/"))
    try:
        day = date.fromisoformat(found[1]) if found else None
    except ValueError:
        return None
    return day if day and 1900 <= day.year <= 2999 else None


def time_on(day: date, item: Item, zone: tzinfo) -> datetime:
    """Noon where the line has no time, which is on that day in nearly every zone."""
    return datetime.combine(day, time(*item.clock or (12, 0)), zone).astimezone(UTC)


def files_of(note: Note, zone: tzinfo) -> list[str]:
    """A pinned journal note is only in the pins. Any other pin is also where its kind belongs."""
    if note.hidden:
        return []
    names = [PINS] if note.pinned else []
    if note.kind == "fact" and not note.past:
        names.append(FACTS)
    elif note.kind == "fragment":
        names.append(FRAGMENTS)
    elif note.kind == "message" or (note.kind == "journal" and not note.pinned):
        names.append(f"{DAYS}/{note.time.astimezone(zone).date()}.md")
    return names


def heading(name: str) -> Page:
    title, rule = _HEADINGS.get(name, (str(day_of(name)), "the day's messages; a new line joins the journal"))
    return [f"# {title}", "", f"<!-- memthru {VERSION}: {rule}. -->", ""]


def item_of(note: Note, name: str, zone: tzinfo) -> Item:
    local = note.time.astimezone(zone)
    clock = None if name in _HEADINGS else (local.hour, local.minute)
    return Item(line_of(note), note.id, tags.words_of(note), clock)


def line_of(note: Note) -> str:
    if note.kind == "message":
        role = "assistant" if note.source == "replied" else "user"
        return tidy(f"**{_one_line(note.speaker or role)}**: {note.text.strip()}")
    if note.kind == "fact" and note.key and note.value:
        subject, key = (
            _ENDS_A_NAME.sub(r"\\\g<0>", _one_line(one)) for one in (note.subject or "user", note.key)
        )
        return tidy(f"{subject} / {key}: {note.value.strip()}")
    if note.kind == "fragment":
        category = f" ({_one_line(note.category)})" if note.category else ""
        keywords = _one_line(join_keywords(note.keywords)) or _NO_KEYWORDS
        return tidy(f"**{keywords}**{category}: {note.text.strip()}")
    return tidy(note.text)


def fields_of(kind: Kind, line: str) -> dict[str, Any]:
    """What a line says of a note of this kind. A line that does not have the kind's shape is all text."""
    if kind == "message" and (found := _SPEAKER.match(line)):
        return {"speaker": found[1], "text": line[found.end() :].strip()}
    if kind == "fact" and (found := _FACT.fullmatch(line)):
        subject, key = (_ESCAPED.sub(r"\1", part or "").strip("* ") for part in found.groups()[:2])
        if key:
            return {"subject": subject or "user", "key": key, "value": found[3]}
    if kind == "fragment" and (found := _FRAGMENT.fullmatch(line) or _TYPED_FRAGMENT.fullmatch(line)):
        keywords = () if found[1] == _NO_KEYWORDS else tuple(split_keywords(found[1]))
        return {"keywords": keywords, "category": found[2] or "", "text": found[3].strip()}
    return {"text": line}


def edits_of(note: Note, line: str) -> dict[str, Any]:
    """The fields that an edited line changes. A part that still reads as it was written is not touched."""
    old = line_of(note)
    if note.kind == "fact" and not (note.key and note.value):
        return {"text": line}
    if note.kind in ("fact", "fragment"):
        field, body = ("value", note.value or "") if note.kind == "fact" else ("text", note.text)
        head = old.removesuffix(tidy(body))
        if line.startswith(head):
            return {field: line[len(head) :]}
    before, after = fields_of(note.kind, old), fields_of(note.kind, line)
    if note.kind == "fact" and "text" in after:
        return {"value": line}
    return {name: value for name, value in after.items() if name != "speaker" and value != before.get(name)}


def _one_line(text: str) -> str:
    return " ".join(text.split())
