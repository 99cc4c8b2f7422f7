"""Telling a person's words from what their app adds, by the table in apps.toml."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

from memthru.protocols import messages
from memthru.protocols.json import Json
from memthru.protocols.messages import Message
from memthru.settings.routes import App, MadeUp, Marker, Task, Wrapper

# An app gives itself away at the ends of a request, so the middle of a long history is not searched.
_HEAD = 8


@dataclass(frozen=True, slots=True)
class Sighting:
    app: str | None = None
    task: bool = False
    """The app is asking for itself, for a title, say: nobody is speaking."""
    policy: str | None = None
    conversation: str | None = None
    temporary: bool = False
    """The person has asked for a chat that is not kept."""


class KnownApps:
    def __init__(self, added: Sequence[App] = ()) -> None:
        table = tomllib.loads(files(__package__).joinpath("apps.toml").read_text("utf-8"))
        shipped = {entry["name"]: App.model_validate(entry) for entry in table["apps"]}
        # The operator's apps come first, so that they win.
        ours = [_extended(shipped.pop(app.name), app) if app.name in shipped else app for app in added]
        self._apps = [*ours, *shipped.values()]
        unsigned = [app for app in self._apps if not app.signs]
        self._anyone = _Habits(unsigned)
        self._habits = {app.name: _Habits([app, *unsigned]) for app in self._apps if app.signs}

    def recognise(self, headers: Mapping[str, str], body: Json, items: Sequence[Json]) -> Sighting:
        """`headers` have lower-case names."""
        ends = [messages.read(item) for item in (*items[:_HEAD], *items[_HEAD:][-1:])]
        for app in self._apps:
            if _is_task(app, headers, ends, bool(body.get("stream"))):
                return Sighting(app.name, task=True)
        for app in self._apps:
            conversation = _header(headers, app.conversation_header)
            if conversation or _is_seen(app, headers, ends):
                temporary = conversation is not None and conversation.startswith(app.temporary)
                return Sighting(app.name, False, app.policy, conversation, temporary)
        return Sighting()

    def read(self, items: Sequence[Json], sighting: Sighting) -> list[Message]:
        """One message for each item."""
        found = [messages.read(item) for item in items]
        self._habits.get(sighting.app or "", self._anyone).apply(found)
        return found


class _Habits:
    """The rules for reading messages, of all the apps that a request may have come from."""

    def __init__(self, apps: Sequence[App]) -> None:
        self._wrappers = [wrapper for app in apps for wrapper in app.wrappers]
        self._tags = [tag for app in apps for tag in app.word_tags]
        self._tool_output = [marker for app in apps for marker in app.tool_output]
        self._made_up = [marker for app in apps for marker in app.made_up]
        # One call of `startswith` clears nearly every message of a history.
        self._openings = tuple(text for marker in self._made_up for text in marker.begins)
        self._wrapper_signs = {wrapper.begins.lstrip()[:1] for wrapper in self._wrappers}
        self._any_opening = any(not marker.begins and not marker.name for marker in self._made_up)

    def apply(self, found: list[Message]) -> None:
        for place, message in enumerate(found):
            if message.name or self._any_opening or message.words.startswith(self._openings):
                for marker in self._made_up:
                    if _matches(marker, message):
                        _mark_made_up(marker, found, place)
            if message.role == "user":
                message.words = self._own_words(message)

    def _own_words(self, message: Message) -> str:
        words = message.words
        for sign in self._wrapper_signs:
            # One character is found many times faster than a phrase.
            if sign in words:
                words = self._unwrapped(words)
                break
        if self._tags and (
            said := [text for tag in self._tags for text in _split(words, f"<{tag}>", f"</{tag}>")[1]]
        ):
            return "\n".join(text.strip() for text in said)
        if self._tool_output and any(_matches(marker, message) for marker in self._tool_output):
            return ""
        return words

    def _unwrapped(self, words: str) -> str:
        for wrapper in self._wrappers:
            if wrapper.begins in words:
                words = _unwrap(words, wrapper)
        return words


def _extended(shipped: App, added: App) -> App:
    changes = {}
    for name in added.model_fields_set:
        old, new = getattr(shipped, name), getattr(added, name)
        changes[name] = old + new if isinstance(old, tuple) else old | new if isinstance(old, dict) else new
    return shipped.model_copy(update=changes)


def _header(headers: Mapping[str, str], name: str | None) -> str | None:
    """A template that the app did not fill in says nothing."""
    value = headers.get(name, "").strip() if name else ""
    return value if value and "{{" not in value else None


def _is_seen(app: App, headers: Mapping[str, str], ends: list[Message]) -> bool:
    if any(name in headers and text in headers[name] for name, text in app.headers.items()):
        return True
    return any(_matches(sign, message) for sign in app.signs for message in ends)


def _is_task(app: App, headers: Mapping[str, str], ends: list[Message], streamed: bool) -> bool:
    return bool(_header(headers, app.task_header)) or any(_asks(task, ends, streamed) for task in app.tasks)


def _asks(task: Task, ends: list[Message], streamed: bool) -> bool:
    if not ends or task.streamed not in (None, streamed):
        return False
    if task.at == "last":
        return _matches(task, ends[-1])
    return ends[0].role == "system" and _matches(task, ends[0])


def _matches(marker: Marker, message: Message) -> bool:
    text = message.words
    return (
        (not marker.begins or text.startswith(marker.begins))
        and marker.role in (None, message.role)
        and (not marker.name or message.name in marker.name)
        and (not marker.contains or any(piece in text for piece in marker.contains))
        and (marker.pattern is None or re.match(marker.pattern, text) is not None)
    )


def _mark_made_up(marker: MadeUp, found: list[Message], place: int) -> None:
    found[place].example = True
    if marker.with_reply and place + 1 < len(found) and found[place + 1].role == "assistant":
        found[place + 1].example = True
    if marker.with_earlier:
        for before in range(place - 1, -1, -1):
            if found[before].role == "system" or _matches(marker, found[before]):
                break
            found[before].example = True


def _unwrap(text: str, wrapper: Wrapper) -> str:
    if wrapper.ends is None:
        return text.partition(wrapper.begins)[0].strip()
    if wrapper.anywhere:
        return "".join(_split(text, wrapper.begins, wrapper.ends)[0]).strip()
    # A document may itself hold the closing mark.
    return text.rpartition(wrapper.ends)[2].strip() if text.startswith(wrapper.begins) else text


def _split(text: str, begins: str, ends: str) -> tuple[list[str], list[str]]:
    """The pieces outside the marks, and those inside them."""
    outside, inside, place = [], [], 0
    while (start := text.find(begins, place)) >= 0 and (end := text.find(ends, start + len(begins))) >= 0:
        outside.append(text[place:start])
        inside.append(text[start + len(begins) : end])
        place = end + len(ends)
    return [*outside, text[place:]], inside
