"""Server-sent events: writing them, and reading them from bytes that are split anywhere."""

import re
from typing import Any

from memthru.errors import UpstreamError
from memthru.protocols.json import dumps, parse

MEDIA_TYPE = "text/event-stream"
DONE = "[DONE]"
DONE_FRAME = b"data: [DONE]\n\n"

# Room for a generated image, which comes as one event.
MAX_EVENT_BYTES = 64 * 2**20
_DATA_LINE = re.compile(rb"(?<![^\r\n])data:[^\r\n]*+[\r\n]*+")


def frame(data: Any, event: str | None = None) -> bytes:
    name = b"event: %s\n" % event.encode() if event else b""
    return b"%sdata: %s\n\n" % (name, dumps(data))


def looks_like_events(start: bytes) -> bool:
    """For upstreams that stream under another media type."""
    return start.lstrip().startswith((b"data:", b"event:", b":"))


def first_events(lines: bytes, number: int, values: int) -> bytes:
    """The lines up to that many data lines, where each of these is one of the `values`; else none."""
    ends = [line.end() for line in _DATA_LINE.finditer(lines)]
    return lines[: ends[number - 1]] if number and len(ends) == values else b""


class EventReader:
    """Turns chunks into whole lines, to be relayed, and the JSON values that those lines carry.

    Half a line is held back: no client can use it, and it would garble an error frame sent after it.
    """

    def __init__(self) -> None:
        self._half_line = bytearray()
        self._unparsed = bytearray()
        self._after_cr = False
        self.in_event = False
        """A data line has passed, and the blank line that ends its event has not."""

    def feed(self, chunk: bytes) -> tuple[bytes, list[Any]]:
        end = len(chunk) if chunk.endswith(b"\n") else max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        lines = chunk[:end]
        if end and self._half_line:
            lines = bytes(self._half_line) + lines
            self._half_line.clear()
        self._half_line += chunk[end:]
        if len(self._half_line) + len(self._unparsed) > MAX_EVENT_BYTES:
            raise UpstreamError("the upstream sent an event of more than 64 MiB", code="upstream_bad_reply")
        return lines, self._values(lines) if lines else []

    def close(self) -> tuple[bytes, list[Any]]:
        """The last line, if the stream ended without ending it."""
        rest = bytes(self._half_line)
        self._half_line.clear()
        in_event = self.in_event
        values = self._values(rest + b"\n\n")
        self.in_event = in_event
        return rest, values

    def _values(self, lines: bytes) -> list[Any]:
        if self._after_cr:
            lines = lines.removeprefix(b"\n")
        self._after_cr = lines.endswith(b"\r")
        values: list[Any] = []
        for line in lines.splitlines():
            if line.startswith(b"data:"):
                self.in_event = True
                data = line[5:].strip()
                # An event is nearly always one line, and some servers leave out the blank line after it.
                value = DONE if data == b"[DONE]" else None if self._unparsed else parse(data)
                if value is None:
                    self._unparsed += data + b"\n"
                else:
                    values.append(value)
            elif not line:
                self.in_event = False
                if self._unparsed and (value := parse(bytes(self._unparsed))) is not None:
                    values.append(value)
                self._unparsed.clear()
        return values
