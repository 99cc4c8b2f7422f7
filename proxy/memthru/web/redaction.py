"""Keeping memthru's notes out of what a provider sends back to a user's key, since some of them may be internal.

The Responses API repeats a request's `instructions` in its reply, and lists its input on request.
"""

from functools import partial
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.types import Message, Send

from memthru.protocols.json import dumps, parse

_OPEN, _CLOSE = "<memory>\n", "\n</memory>"
_INPUT_ROLES = ("user", "system", "developer")


class Redacted:
    """An ASGI `send` for `upstream.relay`, which writes a stream in whole lines."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._start: Message | None = None
        """Held back until the whole body is known, unless that is a stream."""
        self._body = bytearray()

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            if "x-accel-buffering" in MutableHeaders(scope=message):
                await self._send(message)
            else:
                self._start = message
        elif self._start is None:
            lines = message["body"].splitlines(keepends=True)
            await self._send({**message, "body": b"".join(map(_event_line, lines))})
        else:
            self._body += message["body"]
            if not message.get("more_body"):
                body = _json(bytes(self._body))
                MutableHeaders(scope=self._start)["content-length"] = str(len(body))
                await self._send(self._start)
                await self._send({**message, "body": body})


def _event_line(line: bytes) -> bytes:
    if not line.startswith(b"data:") or not (data := line[5:].strip()):
        return line
    return line.replace(data, _json(data))


def _json(data: bytes) -> bytes:
    """The same bytes if they hold no notes."""
    value = parse(data) if b"memory" in data else None
    return data if (changed := _without_notes(value)) == value else dumps(changed)


def _without_notes(value: Any, in_input: bool = False) -> Any:
    """The model's own words are left as they are."""
    if isinstance(value, list):
        return list(map(partial(_without_notes, in_input=in_input), value))
    if isinstance(value, dict):
        in_input = in_input or value.get("role") in _INPUT_ROLES
        return {key: _without_notes(item, in_input or key == "instructions") for key, item in value.items()}
    if not (in_input and isinstance(value, str) and _OPEN in value):
        return value
    before, *blocks = value.split(_OPEN)
    return "".join([before, *(block.partition(_CLOSE)[2] for block in blocks)]).strip()
