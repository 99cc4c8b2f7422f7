"""Open WebUI's export of chats."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from memthru.files.reader import Reading, as_list, as_object, as_word, text_of
from memthru.files.readers.branches import OTHER_BRANCHES, branch
from memthru.notes import Note

# A reply that was stopped leaves its block open.
_WORKINGS = re.compile(
    r'<details\s+type="(?:reasoning|tool_calls|code_interpreter)".*?(?:</details>|\Z)', re.DOTALL
)


def recognises(record: dict[str, Any]) -> bool:
    chat = as_object(record.get("chat"))
    return "history" in chat or "messages" in chat or "messages" in as_object(record.get("history"))


def read(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    for record in map(as_object, records):
        # Older exports have no wrapper around the chat.
        chat = as_object(record.get("chat")) or record
        conversation = reading.label(record.get("id") or chat.get("id"))
        time = reading.app_time(record.get("created_at") or chat.get("timestamp"))
        messages = _current(chat, reading)
        if not messages:
            reading.skip("a conversation with no messages")
        for message in messages:
            time = reading.app_time(message.get("timestamp")) or time
            role = as_word(message.get("role"))
            if role not in ("user", "assistant"):
                reading.skip("system and tool messages are not remembered")
            elif text := _WORKINGS.sub("", _content(message)).strip():
                yield reading.message(role, text, time, conversation)
            else:
                reading.skip("no text")


def _current(chat: dict[str, Any], reading: Reading) -> list[dict[str, Any]]:
    history = as_object(chat.get("history"))
    nodes = as_object(history.get("messages"))
    if not nodes:
        return [as_object(message) for message in as_list(chat.get("messages"))]
    path = branch(nodes, history.get("currentId"), "parentId")
    reading.skip(OTHER_BRANCHES, len(nodes) - len(path))
    return path


def _content(message: dict[str, Any]) -> str:
    """Newer replies can hold their words only in `output`, as items of the Responses API."""
    items = [item for item in map(as_object, as_list(message.get("output"))) if item.get("type") == "message"]
    return text_of(message.get("content")) or "\n".join(text_of(item.get("content")) for item in items)
