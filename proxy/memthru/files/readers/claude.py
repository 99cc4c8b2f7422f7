"""Claude's export."""

from collections.abc import Iterable, Iterator
from typing import Any

from memthru.files.reader import Reading, as_list, as_object, as_text, as_word, text_of
from memthru.notes import Note

_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}


def recognises(record: dict[str, Any]) -> bool:
    return "chat_messages" in record


def read(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    for record in records:
        chat = as_object(record)
        conversation = as_text(chat.get("uuid"))[: reading.choices.max_id_length]
        time = reading.app_time(chat.get("created_at"))
        if not as_list(chat.get("chat_messages")):
            reading.skip("a conversation with no messages")
        for message in map(as_object, as_list(chat.get("chat_messages"))):
            time = reading.app_time(message.get("created_at")) or time
            role = _ROLES.get(as_word(message.get("sender")))
            if not (text := _words(message).strip()):
                reading.skip("no text")
            elif role is None:
                reading.skip("system and tool messages are not remembered")
            else:
                yield reading.message(role, text, time, conversation)


def _words(message: dict[str, Any]) -> str:
    """`text` runs all the blocks together, thinking included, so it counts only where there are no others."""
    blocks = as_list(message.get("content"))
    mixed = any(as_object(block).get("type") in ("thinking", "tool_use", "tool_result") for block in blocks)
    return text_of(message.get("content")) or ("" if mixed else as_text(message.get("text")))
