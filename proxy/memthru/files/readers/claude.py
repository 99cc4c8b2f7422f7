"""Claude's export."""

from collections.abc import Iterable, Iterator
from typing import Any

from memthru.files.reader import Reading, as_list, as_object, as_text, as_word, text_of
from memthru.files.readers.branches import current_messages
from memthru.notes import Note

_FIELDS = ("uuid", "parent_message_uuid", "created_at")
_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}


def recognises(record: dict[str, Any]) -> bool:
    return "chat_messages" in record


def read(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    for record in records:
        chat = as_object(record)
        conversation = reading.label(chat.get("uuid"))
        time = reading.app_time(chat.get("created_at"))
        if not as_list(chat.get("chat_messages")):
            reading.skip("a conversation with no messages")
        messages = [as_object(message) for message in as_list(chat.get("chat_messages"))]
        for message in current_messages(messages, _FIELDS, chat.get("current_leaf_message_uuid"), reading):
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
    spoken = text_of([_transcribed(block) for block in blocks] or message.get("content"))
    return spoken or ("" if mixed else as_text(message.get("text")))


def _transcribed(block: Any) -> Any:
    is_voice = as_object(block).get("type") == "voice_note"
    return as_text(block.get("transcript") or block.get("text")) if is_voice else block
