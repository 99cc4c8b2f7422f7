"""ChatGPT's export."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from memthru.files.reader import Reading, as_flag, as_object, as_text, as_word, text_of
from memthru.files.readers.branches import OTHER_BRANCHES, branch
from memthru.notes import Note

# Widgets are written between private-use characters. Of those, only an entity holds words of the sentence.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_WIDGET = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]")
_CITATION = re.compile("(?: ?【[\\d:]{1,16}†[^【】]{0,300}】)+")


def recognises(record: dict[str, Any]) -> bool:
    mapped = isinstance(record.get("mapping"), dict)
    return mapped or "current_node" in record or {"title", "create_time"} <= record.keys()


def read(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    profiles: set[str] = set()
    for record in records:
        chat = as_object(record)
        if as_flag(chat.get("is_do_not_remember")):
            reading.skip("a conversation marked do-not-remember")
        elif not as_object(chat.get("mapping")):
            reading.skip("a conversation with no messages")
        else:
            yield from _conversation(chat, profiles, reading)


def _conversation(chat: dict[str, Any], profiles: set[str], reading: Reading) -> Iterator[Note]:
    conversation = reading.label(chat.get("conversation_id") or chat.get("id"))
    time = reading.app_time(chat.get("create_time"))
    path = branch(chat["mapping"], chat.get("current_node"), "parent")
    messages = [message for node in path if (message := as_object(node.get("message")))]
    stored = sum(1 for node in chat["mapping"].values() if as_object(as_object(node).get("message")))
    reading.skip(OTHER_BRANCHES, stored - len(messages))
    for message in messages:
        time = reading.app_time(message.get("create_time")) or time
        content = as_object(message.get("content"))
        role = as_word(as_object(message.get("author")).get("role"))
        if content.get("content_type") == "user_editable_context":
            yield from _profile(message, time, profiles, reading)
        elif reason := _unspoken(message, role, content):
            reading.skip(reason)
        elif text := _plain(text_of(content.get("parts"))):
            yield reading.message(role, text, time, conversation)
        else:
            reading.skip("no text")


def _plain(text: str) -> str:
    return _CITATION.sub("", _WIDGET.sub("", _ENTITY.sub(r"\1", text))).strip()


def _unspoken(message: dict[str, Any], role: str, content: dict[str, Any]) -> str | None:
    kind = content.get("content_type", "text")
    if role not in ("user", "assistant") or message.get("recipient") not in (None, "all"):
        return "system and tool messages are not remembered"
    if kind in ("thoughts", "reasoning_recap") or message.get("channel") == "analysis":
        return "the model's reasoning"
    if as_flag(as_object(message.get("metadata")).get("is_visually_hidden_from_conversation")):
        return "hidden from the conversation"
    return None if kind in ("text", "multimodal_text") else "no text"


def _profile(
    message: dict[str, Any], time: datetime | None, seen: set[str], reading: Reading
) -> Iterator[Note]:
    """What the person wrote about themselves, which is repeated in every conversation and is kept once."""
    plain = as_object(as_object(message.get("metadata")).get("user_context_message_data"))
    framed = as_text(message["content"].get("user_profile"))
    fenced = framed.split("```")
    text = (as_text(plain.get("about_user_message")) or (fenced[1] if len(fenced) > 2 else framed)).strip()
    if not text or text in seen:
        reading.skip("custom instructions, or the profile repeated")
        return
    seen.add(text)
    yield Note(
        kind="journal", text=text, time=time or reading.options.time, source="written", approximate=True
    )
