"""The plain format: one message a line. OpenAI's training files hold a list of such messages a line."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from memthru.files.reader import NEW_CHAT, Reading, as_list, as_object, as_text, as_word, quoted, text_of
from memthru.notes import Note

_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "model": "assistant"}
_UNSPOKEN = ("system", "developer", "tool", "function")
_TIMES = ("time", "timestamp", "created_at", "date")
_FIELDS = {"role", "content", "conversation", "name", "id", *_TIMES}


def recognises(record: dict[str, Any]) -> bool:
    names = {name.strip().lower() for name in record}
    return {"role", "content"} <= names or bool(names & {"role", "content"} and names <= _FIELDS)


def read(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    for record in records:
        if not isinstance(record, dict):
            raise reading.broken('a message must be an object such as {"role": "user", "content": "Hello"}')
        line = {name.strip().lower(): value for name, value in record.items()}
        role = _role(line, reading)
        if role is None:
            reading.skip("system and tool messages are not remembered")
            continue
        text = _content(line, reading)
        time = reading.time(next((line[name] for name in _TIMES if line.get(name) is not None), None))
        if text.strip():
            conversation, speaker = _label(line, "conversation", reading), _label(line, "name", reading)
            yield reading.message(role, text, time, conversation, speaker)
        else:
            reading.skip("no text")


def recognises_chats(record: dict[str, Any]) -> bool:
    return any("role" in as_object(message) for message in as_list(record.get("messages"))[:20])


def read_chats(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    for record in map(as_object, records):
        if not isinstance(record.get("messages"), list):
            raise reading.broken('a conversation must be an object with a list of "messages"')
        time = reading.app_time(
            next((record[name] for name in (*_TIMES, "created") if record.get(name)), None)
        )
        conversation = reading.label(record.get("conversation") or record.get("conversation_id"))
        for place, note in enumerate(read(record["messages"], reading)):
            time = time if note.approximate else note.time
            named = note.conversation or conversation or (None if place else NEW_CHAT)
            yield replace(note, conversation=named, time=time or note.time, approximate=time is None)


def _role(line: dict[str, Any], reading: Reading) -> str | None:
    if "role" not in line:
        raise reading.broken('"role" is missing')
    role = as_word(line["role"])
    if role not in _ROLES and role not in _UNSPOKEN:
        raise reading.broken(f'"role" is {quoted(line["role"])}; it must be user, assistant, system or tool')
    return _ROLES.get(role)


def _content(line: dict[str, Any], reading: Reading) -> str:
    if "content" not in line and line.keys().isdisjoint(("tool_calls", "function_call")):
        raise reading.broken('"content" is missing')
    if not isinstance(line.get("content"), str | list | None):
        raise reading.broken('"content" must be a string or a list of parts')
    return text_of(line.get("content"))


def _label(line: dict[str, Any], name: str, reading: Reading) -> str:
    if isinstance(line.get(name), dict | list | bool):
        raise reading.broken(f'"{name}" must be a string')
    label, limit = as_text(line.get(name)).strip(), reading.options.max_id_length
    if len(label) > limit:
        raise reading.broken(f'"{name}" is over {limit} characters; raise MEMTHRU_MAX_ID_LENGTH')
    return label
