"""Gemini's part of `MyActivity.json`, from Google Takeout."""

import re
from collections.abc import Iterable, Iterator
from datetime import timedelta
from html.parser import HTMLParser
from typing import Any

from memthru.files.reader import NEW_CHAT, Reading, as_list, as_object, as_text
from memthru.notes import Note

_PROMPTED = re.compile(r"Prompted\s")
_CHAT_LINK = re.compile(r"gemini\.google\.com/app/(?:c/)?([\w-]{1,64})")
# Most rows name no conversation, so a pause is taken to end one.
_PAUSE = timedelta(minutes=30)
_BREAKS = {
    "p": "\n\n",
    "pre": "\n\n",
    "br": "\n",
    "tr": "\n",
    "div": "\n",
    "li": "\n- ",
    "td": " ",
    "th": " ",
}
_BREAKS |= {f"h{level}": "\n\n" for level in range(1, 7)}


def recognises(record: dict[str, Any]) -> bool:
    return {"header", "title", "time"} <= record.keys()


def read(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    turns = []
    for row in map(as_object, records):
        if prompt := _prompt(row):
            turns.append((reading.app_time(row.get("time")), prompt, _reply(row), _conversation(row)))
        else:
            reading.skip("activity that is no prompt to Gemini")
    reading.line = reading.item = 0
    if not turns:
        reading.warn('it has no prompt to Gemini; in Takeout, choose "My Activity", then "Gemini Apps"')
    before = None
    turns.reverse()  # Takeout lists the newest first
    for time, prompt, reply, named in sorted(turns, key=lambda turn: turn[0] or reading.options.time):
        goes_on = time and before and time - before < _PAUSE
        yield reading.message("user", prompt, time, named or (None if goes_on else NEW_CHAT))
        if reply:
            yield reading.message("assistant", reply, time, named)
        before = None if named else time


def _prompt(row: dict[str, Any]) -> str:
    title, product = as_text(row.get("title")).strip(), as_text(row.get("header"))
    if "Gemini" not in product and "Bard" not in product:
        return ""
    if prompted := _PROMPTED.match(title):
        return title[prompted.end() :].strip()
    # In another language the title begins with another word, and a reply shows that it was a prompt.
    return title if row.get("safeHtmlItem") else ""


def _conversation(row: dict[str, Any]) -> str | None:
    links = [row.get("titleUrl"), *(as_object(detail).get("url") for detail in as_list(row.get("details")))]
    found = _CHAT_LINK.search(" ".join(map(as_text, links)))
    return found[1] if found else None


def _reply(row: dict[str, Any]) -> str:
    page = _Text()
    for item in as_list(row.get("safeHtmlItem")):
        # The parser raises on a malformed declaration, and a reply has no use for one.
        page.feed(as_text(as_object(item).get("html")).replace("<![", "&lt;!["))
    page.close()
    return re.sub(r"\n{3,}", "\n\n", "".join(page.parts)).strip()


class _Text(HTMLParser):
    """The words of a piece of HTML, in its paragraphs and list items."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _BREAKS and self.parts[-1:] != [_BREAKS["li"]]:
            self.parts.append(_BREAKS[tag])

    def handle_data(self, data: str) -> None:
        if data != "\n":
            self.parts.append(data)
