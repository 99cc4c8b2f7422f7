"""The records of a JSON file, one at a time: the items of an array, or one value a line.

The standard decoder does the parsing. ijson refuses the lone surrogates and NaN that exports written by
JavaScript and Python hold, and its errors have no line or column.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from memthru.files.reader import Reading
from memthru.files.sources import File, too_long

_DECODER = json.JSONDecoder()
# Joined files have byte-order marks in the middle, and old editors end a file with Ctrl-Z.
_SPACE = re.compile("[ \t\n\ufeff\x1a]*")
_LONGEST_TOKEN = 16


def records(file: File, reading: Reading) -> Iterator[Any]:
    """Keeps `reading` at the place of the record that it gave last."""
    window = _Window(file.chunks(reading), reading)
    while start := window.peek():
        reading.item = 0
        if start == "[":
            yield from _items(window, reading)
        else:
            yield window.value()


def _items(window: "_Window", reading: Reading) -> Iterator[Any]:
    window.at += 1
    while window.peek() != "]":
        reading.item += 1
        yield window.value()
        after = window.peek()
        if after == ",":
            window.at += 1
        elif after != "]":
            raise window.fault(window.at, "Expecting ',' or ']'")
    window.at += 1


class _Window:
    """The part of the text that holds the record being read."""

    def __init__(self, chunks: Iterator[str], reading: Reading) -> None:
        self.chunks, self.reading = chunks, reading
        self.text = ""
        self.at = 0
        self.counted, self.line, self.column = 0, 1, 1

    def peek(self) -> str:
        """The next character that is not space; "" at the end."""
        while True:
            space = _SPACE.match(self.text, self.at)
            self.at = space.end() if space else self.at
            if self.at < len(self.text) or not self._widen():
                return self.text[self.at : self.at + 1]

    def value(self) -> Any:
        self.peek()
        self._count_to(self.at)
        self.reading.line = self.line
        while True:
            try:
                value, end = _DECODER.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                open_string = error.msg.startswith("Unterminated string")
                position, cause = len(self.text) if open_string else error.pos, error.msg
            except RecursionError:
                raise self.reading.broken("the JSON is nested too deep") from None
            except ValueError:
                raise self.reading.broken("a number has too many digits") from None
            else:
                # A number may go on in the next chunk.
                if isinstance(value, dict) or end < len(self.text) - _LONGEST_TOKEN or not self._widen():
                    self.at = end
                    return value
                continue
            if position < len(self.text) - _LONGEST_TOKEN or not self._widen():
                raise self.fault(position, cause)

    def fault(self, position: int, cause: str) -> Exception:
        began = self.reading.line
        if not self.text[position:].strip():
            return self.reading.broken("the JSON is cut off before its end; export or download it again")
        self._count_to(position)
        if self.text[position] == "\n":
            cause = "a string is not closed"
        elif self.text.startswith(("```", "//"), position):
            cause = "remove this code fence or comment"
        elif self.text[position] in "]}" and self.text[:position].rstrip().endswith(","):
            cause = "remove the comma before this bracket"
        self.reading.line = self.line
        within = f", in the record that begins on line {began}" if began != self.line else ""
        return self.reading.broken(
            f"broken JSON at column {self.column}{within}: {cause.removesuffix(' at')}"
        )

    def _count_to(self, position: int) -> None:
        if breaks := self.text.count("\n", self.counted, position):
            self.line += breaks
            self.column = position - self.text.rindex("\n", self.counted, position)
        else:
            self.column += position - self.counted
        self.counted = position

    def _widen(self) -> bool:
        """Drop what has been read and at least double the rest, so that a long record costs linear time."""
        wanted = len(self.text) - self.at
        if wanted > self.reading.options.max_record_bytes:
            raise too_long(self.reading)
        wanted = min(wanted, self.reading.options.max_record_bytes - wanted)
        more = []
        for chunk in self.chunks:
            more.append(chunk)
            wanted -= len(chunk)
            if wanted < 0:
                break
        if more:
            self._count_to(self.at)
            self.text = "".join([self.text[self.at :], *more])
            self.at = self.counted = 0
        return bool(more)
