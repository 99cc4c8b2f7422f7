"""LibreChat's export of a conversation, flat or nested."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from memthru.files.reader import Reading, as_flag, as_list, as_object, as_text
from memthru.files.readers.branches import current_messages
from memthru.notes import Note

_FIELDS = ("messageId", "parentMessageId", "createdAt")
_THINKING = re.compile(r"\A:::thinking\b.*?(?:\n:::|\Z)", re.DOTALL)


def recognises(record: dict[str, Any]) -> bool:
    return "conversationId" in record and ("messages" in record or "messagesTree" in record)


def read(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    for chat in map(as_object, records):
        conversation = reading.label(chat.get("conversationId"))
        messages = _flattened(as_list(chat.get("messagesTree") or chat.get("messages")))
        if not messages:
            reading.skip("a conversation with no messages")
        # A message with no time takes the one before it, and the first takes the first that there is.
        given = (one.get("createdAt") for one in (chat, as_object(chat.get("options")), *messages))
        time = reading.app_time(next(filter(None, given), None))
        for message in current_messages(messages, _FIELDS, None, reading):
            time = reading.app_time(message.get("createdAt")) or time
            role = "user" if as_flag(message.get("isCreatedByUser")) else "assistant"
            if as_flag(message.get("error")):
                reading.skip("the app's own notices")
            elif text := _words(message):
                yield reading.message(role, text, time, conversation)
            else:
                reading.skip("no text")


def _flattened(roots: list[Any]) -> list[dict[str, Any]]:
    """Each message before its `children`."""
    found, waiting = [], [as_object(root) for root in reversed(roots)]
    while waiting:
        found.append(message := waiting.pop())
        link = {"parentMessageId": message.get("messageId")}
        waiting += [as_object(child) | link for child in reversed(as_list(message.get("children")))]
    return found


def _words(message: dict[str, Any]) -> str:
    """`content` is newer than `text`, and keeps reasoning and tool calls in parts of their own."""
    parts = [
        part.get("text")
        for part in map(as_object, as_list(message.get("content")))
        if part.get("type") == "text"
    ]
    said = "\n".join(as_text(part) or as_text(as_object(part).get("value")) for part in parts).strip()
    return said or _THINKING.sub("", as_text(message.get("text")) or as_text(message.get("content"))).strip()
