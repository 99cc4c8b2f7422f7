"""Markdown: an OpenClaw workspace, or a folder that memthru wrote."""

import re
from collections.abc import Iterator
from datetime import date, tzinfo
from typing import Any, get_args

from memthru.files import markdown, pages, tags
from memthru.files.markdown import Item
from memthru.files.reader import Reading
from memthru.files.readers import openclaw_session
from memthru.files.times import Times
from memthru.notes import Kind, Note, Source, fact_text, now

_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_CLOCK = re.compile(r"(?<![\d:])([01]?\d|2[0-3]):([0-5]\d)(?!\d| ?[ap]\.?m)", re.ASCII | re.IGNORECASE)
_QUOTE_MARK = re.compile(r"^> ?", re.MULTILINE)
_PINS_TITLE = re.compile(r"(?:[\w-]+ ){0,3}memory(?:\.md)?(?: [-–—(]|\s*+$)", re.IGNORECASE)
_TITLES = {"Pins": pages.PINS, "Facts": pages.FACTS, "Fragments": pages.FRAGMENTS}


def page_name(path: str, head: str, by_title: bool) -> str | None:
    """Which file of a workspace this is. One that comes by itself may have no name but its title."""
    path = path.replace("\\", "/")
    base, ours = path.rpartition("/")[2], pages.is_ours(head)
    for name in pages.STANDING if ours else (pages.PINS,):
        if base.lower() == name.lower():
            return name
    if pages.day_of(path):
        return base
    title = _HEADING.match(head.lstrip())
    if not title or not (by_title or ours):
        return None
    if (day := _DATE.search(title[2])) and pages.day_of(f"{day[0]}.md"):
        return f"{day[0]}.md"
    if ours:
        return _TITLES.get(title[2].strip())
    # A document's title can have the word too, as "Memory leaks in C" does.
    return pages.PINS if _PINS_TITLE.match(title[2]) else None


def read(name: str, text: str, reading: Reading) -> Iterator[Note]:
    ours = pages.is_ours(text)
    if pages.is_later(text):
        raise reading.broken("written by a later memthru; upgrade this one")
    if ours or (day := pages.day_of(name)) is None:
        yield from _items(name, text, ours, reading)
        return
    noon = pages.time_on(day, Item(""), reading.options.zone)
    for part in openclaw_session.split(text, noon, reading):
        yield from _items(name, part, ours, reading) if isinstance(part, str) else [part]


def _items(name: str, text: str, ours: bool, reading: Reading) -> Iterator[Note]:
    headings: dict[int, str] = {}
    for part in markdown.parse(text):
        if isinstance(part, str):
            if found := _HEADING.match(part):
                level = len(found[1])
                headings = {at: words for at, words in headings.items() if at < level} | {level: found[2]}
            continue
        reading.line = part.line
        if not part.text:
            reading.skip("no text")
        elif ours:
            yield note_of(name, part, reading.options.zone)
        else:
            yield _free(pages.day_of(name), part, headings, reading)


def described(name: str, item: Item, zone: tzinfo) -> dict[str, Any]:
    """The fields of the note that a line stands for, from its file, its words and its tag."""
    kind, source, stamp = (*item.about, "", "", "")[:3]
    if kind not in get_args(Kind):
        kind = {pages.FACTS: "fact", pages.FRAGMENTS: "fragment"}.get(name, "journal")
    fields = {"kind": kind, "source": source if source in get_args(Source) else "written"}
    fields |= pages.fields_of(kind, item.text)  # type: ignore[arg-type]
    more: dict[str, Any] = {"pinned": name == pages.PINS}
    if kind == "fragment" and "keywords" not in fields:
        more["kind"] = "journal"
    elif kind == "fragment" and not fields["keywords"]:
        more["options"] = {"always": True}
    if fields.get("speaker") in ("user", "assistant"):
        more["speaker"] = None
    try:
        time = Times(zone).read(stamp)
    except ValueError:
        time = None
    day = pages.day_of(name)
    if time := time or (pages.time_on(day, item, zone) if day else None):
        more["time"] = time
    return fields | more


def note_of(name: str, item: Item, zone: tzinfo) -> Note:
    """A line that memthru wrote, here or in another installation."""
    fields = described(name, item, zone)
    if "time" not in fields:
        fields |= {"time": now(), "approximate": True}
    if item.id:
        fields["id"] = item.id
    if fields["kind"] == "message" and (day := pages.day_of(name)):
        fields["conversation"] = str(day)
    if "key" in fields:
        text = fact_text(fields["subject"], fields["key"], fields["value"])
        fields |= {"text": text, "valid_from": fields["time"], "many": "many" in item.about}
    fields["category"] = fields.get("category") or None
    return Note(**fields, **tags.fields_of(item.about, zone))


def _free(day: date | None, item: Item, headings: dict[int, str], reading: Reading) -> Note:
    """The headings above a line go with it, since "likes tea" says little without "Ada"."""
    context = [
        words.strip("# ")
        for level, words in headings.items()
        if level > 1 or not (_DATE.search(words) or "memory" in words.lower())
    ]
    lead = " > ".join(filter(None, context))
    said = _QUOTE_MARK.sub("", item.text).strip() if item.text.startswith(">") else item.text
    text = f"{lead}: {said}" if lead else said
    if day is None:
        time = reading.options.time
        return Note(kind="journal", text=text, time=time, approximate=True, source="written", pinned=True)
    if item.clock is None and (clock := _CLOCK.match(item.text) or _CLOCK.search(lead)):
        item = Item(item.text, clock=(int(clock[1]), int(clock[2])))
    return Note(
        kind="journal", text=text, time=pages.time_on(day, item, reading.options.zone), source="written"
    )
