"""A request's memory options, from its `X-Memory-*` headers and the `memory` object in its body."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from memthru.errors import BadRequest
from memthru.settings.routes import Mode
from memthru.text.names import checked_name, names_to_read, unexpanded
from memthru.text.times import parse_time

_MODES: tuple[Mode, ...] = ("on", "read", "off")
_SPACE = ("tenant", "user", "persona", "with")
_MOST_TOKENS = 10**9


@dataclass(frozen=True, slots=True)
class Options:
    mode: Mode | None = None
    policy: str | None = None
    conversation: str | None = None
    budget: int | None = None
    recall_budget: int | None = None
    time: datetime | None = None
    timezone: tzinfo | None = None
    debug: bool = False
    reads: tuple[str, ...] | None = None
    """The further memories that `with` names. None leaves it to the tenant."""


def read_options(headers: Mapping[str, str], body: Mapping[str, Any], max_id_length: int) -> Options:
    """Where both give an option the body wins, except that the mode which stores less does."""
    given = body.get("memory") or {}
    for name in given:
        if name not in _READERS and name not in _SPACE:
            known = ", ".join((*_SPACE, *_READERS))
            raise BadRequest(f"memory has no option {name[:60]!r}; it takes {known}", param="memory")
    values: dict[str, Any] = {}
    for name, read in _READERS.items():
        header = _HEADERS[name]
        for source, value in ((header, headers.get(header.lower())), (f"memory.{name}", given.get(name))):
            if value is None:
                continue
            try:
                parsed = read(value)
            except ValueError as error:
                raise BadRequest(f"{source} {error}", param=source) from None
            if name == "conversation" and parsed is not None:
                parsed = checked_name(unquote(parsed) if source == header else parsed, source, max_id_length)
            values[name] = stricter(values[name], parsed) if name == "mode" and name in values else parsed
    listed = headers.get("x-memory-with")
    for source, value in (("X-Memory-With", listed and unquote(listed)), ("memory.with", given.get("with"))):
        if value is not None:
            values["reads"] = names_to_read(value, source, max_id_length)
    return Options(**values)


def stricter(one: Mode, other: Mode) -> Mode:
    return max(one, other, key=_MODES.index)


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("must be a string that is not empty")
    return value.strip()


def _mode(value: object) -> str:
    mode = value.strip().lower() if isinstance(value, str) else None
    if mode not in _MODES:
        raise ValueError("must be on, read or off")
    return mode


def _conversation(value: object) -> str | None:
    """Apps fill this in from templates. One that was left empty or unexpanded is no id, and no error."""
    if type(value) is int:
        return str(value)
    if not isinstance(value, str):
        raise ValueError("must be a string")
    return None if not value.strip() or unexpanded(unquote(value)) else value.strip()


def _tokens(least: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        if isinstance(value, str) and value.isascii() and value.strip().isdigit() and len(value) < 20:
            value = int(value)
        if type(value) is not int or not least <= value <= _MOST_TOKENS:
            raise ValueError(f"must be a whole number of tokens from {least} to {_MOST_TOKENS:,}")
        return value

    return read


def _zone(value: object) -> tzinfo:
    try:
        return ZoneInfo(_text(value))
    except (KeyError, ValueError, OSError):
        raise ValueError("must be an IANA time zone such as Europe/Lisbon") from None


def _switch(value: object) -> bool:
    word = str(value).strip().lower() if isinstance(value, str | int) else None
    if word not in ("1", "true", "0", "false"):
        raise ValueError("must be 1 or 0")
    return word in ("1", "true")


_READERS: dict[str, Callable[[object], Any]] = {
    "mode": _mode,
    "policy": _text,
    "conversation": _conversation,
    "budget": _tokens(1),
    "recall_budget": _tokens(0),
    "time": parse_time,
    "timezone": _zone,
    "debug": _switch,
}
_HEADERS = {name: "X-Memory-" + name.replace("_", "-").title() for name in _READERS}
