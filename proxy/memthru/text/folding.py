"""Text reduced to what stays the same in every spelling: no case, accents, widths or invisible characters.

Stored tombstones and marks are hashes of what these functions give, so none of them may ever change.
"""

import codecs
import re
import unicodedata
from bisect import bisect_left, bisect_right
from itertools import accumulate

# Scripts that put no space between words, or that glue particles to them. Each character counts as a word.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1100-\u115f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
)
_JOINED = "\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u1160-\u11ff\u3099\u309a"
_ASCII_GAP = r"\x00-/:-`{-\x7f"
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_GAP_BYTES = bytes(byte for byte in range(128) if not chr(byte).isalnum())

GAP = f"[{_ASCII_GAP}]"
"""In folded text, one character that is no part of a word."""
WORD = re.compile(f"[{_UNSPACED}][{_JOINED}]*|[^{_ASCII_GAP}{_UNSPACED}]+")
"""In folded text, one word."""
ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\[nrt]|%[2-7][0-9a-fA-F]|%[cCdD][0-9a-fA-F]%[89abAB][0-9a-fA-F]")
_UNIT = re.compile(f"{ESCAPE.pattern}|.", re.DOTALL)
_SEPARATORS = re.compile(r"""[\s_,;:!?"“”()]+|\.(?!\d)""")
_ARTICLE = re.compile(r"^(?:a|an|the) (?=\S)")


class _Folds(dict[int, str]):
    """A table for `str.translate` that works each character out when it is first met."""

    def __missing__(self, point: int) -> str:
        parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(point)).casefold())
        symbol = point > 127 and unicodedata.category(chr(point)) == "So"
        self[point] = " " if symbol else "".join(map(_fold_part, parts)).translate(_PLAIN_LETTERS)
        return self[point]


def _fold_part(char: str) -> str:
    if char.isascii():
        return char
    category = unicodedata.category(char)
    if category == "Cf" or "\u0300" <= char <= "\u036f" or "\ufe00" <= char <= "\ufe0f":
        return ""
    if char in "’ʼ":
        return "'"
    if category == "Nd":
        return str(unicodedata.decimal(char))
    return char if category[0] in "LN" or category in ("Mn", "Mc") else " "


def _fold_run(error: UnicodeError) -> tuple[bytes, int]:
    """A lone accent or quote mark is folded by itself. A whole word is likely to have more after it."""
    assert isinstance(error, UnicodeEncodeError)
    end = error.end if error.end - error.start < 3 else min(error.end + 200, len(error.object))
    return error.object[error.start : end].translate(_FOLDS).encode(), end


_FOLDS = _Folds()
codecs.register_error("memthru.fold", _fold_run)


def _folded_bytes(text: str) -> bytes:
    """Encoding passes over ASCII forty times as fast as `translate` does in a text with one emoji."""
    return text.encode("ascii", "memthru.fold").lower()


def fold(text: str) -> str:
    """Lower-case words, with ASCII digits, and only ASCII between them."""
    return text.lower() if text.isascii() else _folded_bytes(text).decode()


def words(text: str) -> list[str]:
    return WORD.findall(fold(text))


def squash(text: str) -> bytes:
    """The letters and digits alone: a text cannot hold a value unless this holds the value's."""
    return _folded_bytes(text).translate(None, _GAP_BYTES)


def plain(value: str | None) -> str:
    """A value without what does not change its meaning. "C", "C#" and "C++" stay three values."""
    folded = unicodedata.normalize("NFKC", value or "").casefold().replace("’", "'")
    return _ARTICLE.sub("", _SEPARATORS.sub(" ", folded).strip()) or folded.strip()


def unescape(text: str) -> str:
    """Read the escapes of JSON and of URLs, which tool results and links put inside a value."""
    return ESCAPE.sub(_unescaped, text)


def _unescaped(match: re.Match[str]) -> str:
    escape = match[0]
    if len(escape) == 1:
        return escape
    if escape[0] == "%":
        return bytes.fromhex(escape.replace("%", "")).decode(errors="replace")
    return chr(int(escape[2:], 16)) if escape[1] == "u" else " "


class Offsets:
    """Maps a stretch of folded text back to the text that it was folded from."""

    def __init__(self, text: str, escaped: bool) -> None:
        self._same = text.isascii() and not escaped
        if self._same:
            return
        units = _UNIT.findall(text) if escaped else text
        self._original = [0, *accumulate(map(len, units))]
        self._folded = [0, *accumulate(len(fold(unescape(unit) if escaped else unit)) for unit in units)]

    def original(self, start: int, end: int) -> tuple[int, int]:
        if self._same:
            return start, end
        first = bisect_right(self._folded, start) - 1
        # An accent that follows the last letter folds to nothing, and goes with it.
        last = bisect_right(self._folded, self._folded[bisect_left(self._folded, end)]) - 1
        return self._original[first], self._original[last]
