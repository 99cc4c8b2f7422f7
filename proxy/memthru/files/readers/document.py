"""Any other Markdown or text file: a written note for each paragraph."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from pathlib import PurePosixPath

from memthru.files.reader import Reading
from memthru.notes import Note
from memthru.text.sentences import sentence_spans

SUFFIXES = (".md", ".markdown", ".txt")

_LONGEST = 2000
_FRONT_MATTER = re.compile(r"---\n(?:[\w-]+:.*\n)(?:.*\n){0,100}?---\n")
_DATE_FIELD = re.compile(r"""^(?:date|created): *["']?(\d{4}-\d\d-\d\d)""", re.MULTILINE | re.IGNORECASE)
_DATE = re.compile(r"(?:19|20)\d\d-\d\d-\d\d")
_HEADING = re.compile(r"(#{1,6})[ \t\xa0]++(.*)")
_RULE = re.compile(r" {0,3}([-=*_])(?: *+\1){2,}+ *")
_FENCE = re.compile(r" *+(```|~~~)")


def read(text: str, reading: Reading) -> Iterator[Note]:
    """Each note begins with the file's name and the headings above it, since it says little without them."""
    path = PurePosixPath(reading.name.replace("\\", "/"))
    name = path.name if path.suffix.lower() in SUFFIXES else ""
    front = found[0] if (found := _FRONT_MATTER.match(text)) else ""
    written = _written_on([*_DATE_FIELD.findall(front), *_DATE.findall(name)], reading)
    for reading.line, headings, paragraph in _paragraphs("\n" * front.count("\n") + text[len(front) :]):
        lead = " > ".join(part[:200] for part in (name, *headings) if part)
        for piece in _pieces(paragraph):
            yield Note(
                kind="journal",
                text=f"{lead}: {piece}" if lead else piece,
                time=written or reading.options.time,
                approximate=written is None,
                source="written",
            )


def _written_on(days: list[str], reading: Reading) -> datetime | None:
    for day in days:
        with suppress(ValueError, OverflowError):
            return datetime.combine(date.fromisoformat(day), time(12), reading.options.zone).astimezone(UTC)
    return None


def _paragraphs(text: str) -> Iterator[tuple[int, list[str], str]]:
    """Each paragraph, list or block of code, with its first line's number and the headings above it."""
    headings: dict[int, str] = {}
    lines: list[str] = []
    fence = ""
    for number, line in enumerate([*text.rstrip("\x1a").split("\n"), ""], 1):
        if marker := _FENCE.match(line):
            fence = marker[1] if not fence else "" if marker[1] == fence else fence
        heading, rule = _HEADING.match(line), _RULE.fullmatch(line)
        if fence or (line.strip() and not heading and not rule):
            lines.append(line.rstrip())
            continue
        title = (len(heading[1]), heading[2].strip("# ")) if heading else None
        if rule and rule[1] in "=-" and len(lines) == 1:  # an underlined heading
            title = (1 if rule[1] == "=" else 2, lines.pop().strip())
        if lines:
            yield number - len(lines), list(headings.values()), "\n".join(lines)
        if title:
            headings = {level: words for level, words in headings.items() if level < title[0]} | dict([title])
        lines = []
    if lines:  # a fence that was never closed
        yield number + 1 - len(lines), list(headings.values()), "\n".join(lines)


def _pieces(paragraph: str) -> Iterator[str]:
    """A long paragraph is cut between sentences, and a long block of code wherever it must be."""
    start = reached = 0
    for _, end in sentence_spans(paragraph):
        if end - start > _LONGEST and reached > start:
            yield paragraph[start:reached].strip()
            start = reached
        while end - start > 4 * _LONGEST:
            yield paragraph[start : start + 4 * _LONGEST].strip()
            start += 4 * _LONGEST
        reached = end
    yield paragraph[start:].strip()
