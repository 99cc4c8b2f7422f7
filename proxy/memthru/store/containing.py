"""Finding the notes that hold a word, whatever its case, its accents and its kind of apostrophe.

SQLite's `lower` knows only ASCII, PostgreSQL's depends on its locale, and neither composes accents. So SQL gets a
pattern that spells out each letter's forms. It lets through a little too much, and `holds` decides.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial

from sqlalchemy import ColumnElement, LargeBinary, Text, cast, func, or_, true

from memthru.notes import Note
from memthru.store.tables import notes

_MOST_LETTERS = 24
_OTHER_FORMS = {"σ": "ς", "ß": "ẞ"}
_ACCENTS = range(0x300, 0x370)
_ACCENT = "[\u0300-\u036f]"
_PLAIN = str.maketrans("ς’‘ʼ“”", "σ'''\"\"") | dict.fromkeys(_ACCENTS)
_DETAILS = [notes.c.subject, notes.c.key, notes.c.value, notes.c.category, cast(notes.c.keywords, Text)]


def folded(text: str) -> str:
    """Not casefold, which changes a word's length: each letter here stands for one in the stored text."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).lower().translate(_PLAIN))


def holds(note: Note, words: Sequence[str]) -> bool:
    """The words are `folded`."""
    if not words:
        return True
    parts = (note.text, note.subject, note.key, note.value, note.category, *note.keywords)
    text = folded(" ".join(filter(None, parts)))
    return all(word in text for word in words)


def may_hold(word: str, dialect: str) -> ColumnElement[bool]:
    """True of every note that holds this `folded` word."""
    steps = _steps(word)
    if not steps:
        return true()
    found_in = partial(_on_sqlite if dialect == "sqlite" else _on_postgres, steps=steps)
    return found_in(notes.c.text) | ((notes.c.kind != "message") & or_(*map(found_in, _DETAILS)))


def beyond_ascii(column: ColumnElement[str], dialect: str) -> ColumnElement[bool]:
    size = func.length(cast(column, LargeBinary)) if dialect == "sqlite" else func.octet_length(column)
    return func.length(column) < size


def _on_postgres(column: ColumnElement[str], steps: list[str]) -> ColumnElement[bool]:
    return column.regexp_match(
        "".join(f"[{_accented(forms)}]{_ACCENT}*" if forms else ".*" for forms in steps)
    )


def _on_sqlite(column: ColumnElement[str], steps: list[str]) -> ColumnElement[bool]:
    """Most text is ASCII, where LIKE is exact and far the quicker. GLOB cannot skip an accent, so it lets those by."""
    letters = "".join(f"[{_accented(forms)}]" if forms else "*" for forms in steps)
    glob = column.bool_op("GLOB")
    found = beyond_ascii(column, "sqlite") & (glob(f"*{letters}*") | glob(f"*{_ACCENT}*"))
    plain = [min(forms, default="%") for forms in steps]
    return column.like(f"%{''.join(plain)}%") | found if all(map(str.isascii, plain)) else found


def _accented(forms: str) -> str:
    return forms + "".join(_with_accents().get(form, "") for form in forms)


@cache
def _with_accents() -> dict[str, str]:
    """For each plain letter, those that are it with accents."""
    found: defaultdict[str, str] = defaultdict(str)
    for letter in map(chr, range(0xC0, 0x2000)):
        base, *marks = list(unicodedata.normalize("NFD", letter))
        if marks and all(ord(mark) in _ACCENTS for mark in marks):
            found[base] += letter
    return dict(found)


def _steps(word: str) -> list[str]:
    """Each step is the characters that may stand there, or "" for any run of them."""
    steps: list[str] = []
    for letter in word:
        parts = unicodedata.normalize("NFD", letter)
        # Punctuation means something in a pattern, and is escaped in JSON.
        usable = letter.isalnum() or unicodedata.category(letter) == "So"
        if usable:
            steps.append("".join(sorted(_forms(letter) | _forms(parts[0]))))
        if steps and steps[-1] and (not usable or len(parts) > 1):
            steps.append("")
    return steps[:_MOST_LETTERS]


def _forms(letter: str) -> set[str]:
    cases = {form for form in (letter, letter.upper(), letter.title()) if len(form) == 1}
    return cases | set(_OTHER_FORMS.get(letter, ""))
