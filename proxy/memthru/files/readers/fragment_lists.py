"""Fragments from a spreadsheet, or from a JSON object of name and definition."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from memthru.errors import BadRequest
from memthru.files.reader import Reading, as_list, as_text
from memthru.notes import Note
from memthru.recall.fragments.options import checked
from memthru.recall.fragments.patterns import check_pattern, is_pattern

# The names that each column goes by, best first.
_COLUMNS = {
    "keyword": ("keyword", "keywords", "key", "keys", "trigger", "triggers", "term", "name"),
    "definition": ("definition", "definitions", "description", "meaning", "content", "text"),
    "category": ("category", "categories", "type", "group"),
    "aliases": ("aliases", "alias"),
}
_HEADER_WITHIN = 50
_KEYWORD = re.compile(r"\s*(/(?:\\.|[^/\\\n])+/[a-z]*(?=\s*(?:[,;|\n]|$))|(?:\\[,;|]|[^,;|\n])+)")
_SEPARATOR = re.compile(r"[,;|]")
_ESCAPED = re.compile(r"\\([,;|])")


def split_keywords(text: str) -> list[str]:
    """Several keywords in one cell. A separator may stand in a /pattern/, or after a backslash."""
    found = filter(None, map(str.strip, _KEYWORD.findall(text)))
    return [keyword if is_pattern(keyword) else _ESCAPED.sub(r"\1", keyword) for keyword in found]


def join_keywords(keywords: Sequence[str]) -> str:
    return ", ".join(one if is_pattern(one) else _SEPARATOR.sub(r"\\\g<0>", one) for one in keywords)


def fragment(
    reading: Reading, keywords: Sequence[str], text: str, category: str = "", **options: Any
) -> Iterator[Note]:
    """The fragment, or nothing and the reason."""
    if not text.strip():
        reading.skip("no definition")
        return
    try:
        kept, rules = checked(usable(keywords, reading), options)
    except BadRequest as error:
        reading.skip(error.message)
        return
    yield Note(
        kind="fragment",
        text=text.strip(),
        time=reading.options.time,
        source="written",
        keywords=kept,
        category=category.strip()[: reading.options.max_id_length] or None,
        options=rules,
    )


def usable(keywords: Sequence[str], reading: Reading) -> list[str]:
    kept = []
    for keyword in keywords:
        try:
            if is_pattern(keyword.strip()):
                check_pattern(keyword.strip())
            kept.append(keyword)
        except BadRequest as error:
            reading.warn(f"a keyword was left out: {error.message}")
    return kept


def recognises_rows(record: dict[str, Any]) -> bool:
    """A table that was saved as JSON."""
    columns = _columns(list(record))
    return columns is not None and any(
        _plain(name) in ("keyword", "keywords", "definition") for name in record
    )


def read_rows(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    for record in records:
        columns = _columns(list(record)) if isinstance(record, dict) else None
        if columns is None:
            raise reading.broken('a fragment must be an object with a "keyword" and a "definition"')
        yield from _row(list(record.values()), columns, reading)


def recognises_names(record: dict[str, Any]) -> bool:
    given = [value for value in record.values() if value is not None]
    # A program's manifest or settings, such as package.json, can be all strings too.
    if {"name", "version"} <= record.keys() or "$schema" in record:
        return False
    return bool(given) and all(
        isinstance(value, str) or (isinstance(value, dict) and _columns([*value, "name"])) for value in given
    )


def read_names(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    for record in records:
        for name, value in record.items():
            fields = value if isinstance(value, dict) else {"definition": value}
            columns = _columns([*fields, "name"]) or {}
            yield from _row([*fields.values(), name], columns, reading, also=name)


def find_header(text: str) -> tuple[int, str] | None:
    """The index of the header's line, below any title, and the delimiter that it uses."""
    for index, line in enumerate(text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]):
        for delimiter in ",;\t|":
            if len(line) < 2000 and _columns(next(csv.reader([line], delimiter=delimiter), [])):
                return index, delimiter
    return None


def missing_column(text: str) -> str | None:
    """For a table whose header has only one of the two columns that it needs, the names that the other may have."""
    cells = {_plain(cell.strip('"')) for cell in re.split(r"[,;\t|]", text[:2000].partition("\n")[0])}
    for has, lacks in (("keyword", "definition"), ("definition", "keyword")):
        if not cells.isdisjoint(_COLUMNS[has][:2]):
            return f"has no {lacks} column; its header must name one of: {', '.join(_COLUMNS[lacks])}"
    return None


def read_table(text: str, reading: Reading) -> Iterator[Note]:
    start, delimiter = find_header(text) or (0, ",")
    body = io.StringIO(text.split("\n", start)[-1].rstrip("\x1a"))
    rows = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    reading.line = start + 1
    try:
        header = next(rows)
        columns = _columns(header) or {}
        reading.line = start + rows.line_num + 1
        for row in rows:
            if any(cell.strip() for cell in row[len(header) :]):
                raise reading.broken(f"more cells than the header has; quote a cell that holds {delimiter!r}")
            if any(cell.strip("-: \t\xa0") for cell in row) and row != header:
                yield from _row(row, columns, reading)
            reading.line = start + rows.line_num + 1
    except csv.Error as error:
        cause = "a quote is not closed" if "end of data" in str(error) else str(error)
        raise reading.broken(f"broken CSV: {cause}") from None


def _plain(name: str) -> str:
    return re.sub(r"\([^()]*\)|[\W_]", "", name.casefold())


def _columns(header: Sequence[str]) -> dict[str, int] | None:
    names = [_plain(name) for name in header]
    found = {
        column: names.index(name)
        for column, spellings in _COLUMNS.items()
        for name in reversed(spellings)
        if name in names
    }
    return found if "keyword" in found and "definition" in found else None


def _row(row: Sequence[Any], columns: dict[str, int], reading: Reading, also: str = "") -> Iterator[Note]:
    cells = {column: row[index] for column, index in columns.items() if index < len(row)}
    keywords = split_keywords(also)
    for cell in (cells.get("keyword"), cells.get("aliases")):
        keywords += [*map(as_text, as_list(cell)), *split_keywords(as_text(cell))]
    yield from fragment(reading, keywords, as_text(cells.get("definition")), as_text(cells.get("category")))
