"""Telling a person's words from what their app adds, by the table in apps.toml."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

from memthru.protocols.base import Message, Protocol
from memthru.protocols.content import texts
from memthru.protocols.json import Json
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
        self._task_openings = tuple(text for app in self._apps for task in app.tasks for text in task.begins)
        self._other_tasks = [[task for task in app.tasks if not task.begins] for app in self._apps]
        unsigned = [app for app in self._apps if not app.signs]
        self._anyone = _Habits(unsigned)
        self._habits = {app.name: _Habits([app, *unsigned]) for app in self._apps if app.signs}

    def recognise(
        self, protocol: Protocol, headers: Mapping[str, str], body: Json, items: Sequence[Json]
    ) -> Sighting:
        """`headers` have lower-case names."""
        ends = [protocol.read(item) for item in (*items[:_HEAD], *items[_HEAD:][-1:])]
        asked = next((one for one in map(protocol.read, reversed(items)) if one.role == "user"), None)
        places = {
            "last": ends[-1:],
            "system": [one for one in ends[:1] if one.role == "system"],
            # An app may add its request to the person's last message, as one more part.
            "user": [replace(asked, words=text.strip()) for text in texts(asked.raw.get("content"))]
            if asked
            else [],
        }
        words = [one.words for some in places.values() for one in some]
        # One call of `startswith` clears a message of most tasks.
        begun = any(one.startswith(self._task_openings) for one in words)
        for app, unbegun in zip(self._apps, self._other_tasks, strict=True):
            tasks = app.tasks if begun else unbegun
            if _marked_as_task(app, headers) or any(
                _asks(task, places[task.at], body) and (not task.identified or _is_seen(app, headers, ends))
                for task in tasks
            ):
                return Sighting(app.name, task=True)
        for app in self._apps:
            conversation = _header(headers, app.conversation_header)
            if conversation or _is_seen(app, headers, ends):
                temporary = conversation is not None and conversation.startswith(app.temporary)
                return Sighting(app.name, False, app.policy, conversation, temporary)
        return Sighting()

    def read(self, protocol: Protocol, items: Sequence[Json], sighting: Sighting) -> list[Message]:
        """One message for each item."""
        found = [protocol.read(item) for item in items]
        self._habits.get(sighting.app or "", self._anyone).apply(found)
        return found


class _Habits:
    """The rules for reading messages, of all the apps that a request may have come from."""

    def __init__(self, apps: Sequence[App]) -> None:
        wrappers = [wrapper for app in apps for wrapper in app.wrappers]
        self._wrappers = [(wrapper.begins, wrapper) for wrapper in wrappers if wrapper.begins]
        self._patterns = [re.compile(wrapper.pattern) for wrapper in wrappers if wrapper.pattern]
        self._own_parts = tuple(text for app in apps for text in app.own_parts)
        self._tags = [tag for app in apps for tag in app.word_tags]
        self._tool_output = [marker for app in apps for marker in app.tool_output]
        self._made_up = [marker for app in apps for marker in app.made_up]
        # One call of `startswith` clears nearly every message of a history.
        self._openings = tuple(text for marker in self._made_up for text in marker.begins)
        self._wrapper_signs = {begins.lstrip()[:1] for begins, _ in self._wrappers}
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
        if self._own_parts:
            parts = texts(message.raw.get("content"))
            words = "\n".join(text for text in parts if not text.lstrip().startswith(self._own_parts)).strip()
        for pattern in self._patterns:
            words = pattern.sub("", words).strip()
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
        for begins, wrapper in self._wrappers:
            if begins in words:
                words = _unwrap(words, begins, wrapper)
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


def _marked_as_task(app: App, headers: Mapping[str, str]) -> bool:
    if not (app.task_header or app.task_headers):
        return False
    given = ((_header(headers, name), values) for name, values in app.task_headers.items())
    return bool(_header(headers, app.task_header)) or any(
        value and (value in values or not values) for value, values in given
    )


def _asks(task: Task, messages: list[Message], body: Json) -> bool:
    return (
        task.streamed in (None, bool(body.get("stream")))
        and task.max_tokens in (None, body.get("max_tokens"))
        and any(_matches(task, message) for message in messages)
    )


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
    found[place].lead_in |= marker.lead_in
    if marker.with_reply:
        for after in range(place + 1, len(found)):
            if found[after].role not in ("assistant", "tool"):
                break
            found[after].example = True
    if marker.with_earlier:
        for before in range(place - 1, -1, -1):
            if found[before].role == "system" or _matches(marker, found[before]):
                break
            found[before].example = True


def _unwrap(text: str, begins: str, wrapper: Wrapper) -> str:
    if wrapper.ends is None:
        return text.partition(begins)[0].strip()
    if wrapper.anywhere:
        return "".join(_split(text, begins, wrapper.ends)[0]).strip()
    # A document may itself hold the closing mark.
    return text.rpartition(wrapper.ends)[2].strip() if text.startswith(begins) else text


def _split(text: str, begins: str, ends: str) -> tuple[list[str], list[str]]:
    """The pieces outside the marks, and those inside them."""
    outside, inside, place = [], [], 0
    while (start := text.find(begins, place)) >= 0 and (end := text.find(ends, start + len(begins))) >= 0:
        outside.append(text[place:start])
        inside.append(text[start + len(begins) : end])
        place = end + len(ends)
    return [*outside, text[place:]], inside
