"""The end of a chat, as OpenClaw saves it in a day's file: a header of ids, then `user:` and `assistant:` lines."""

import re
from collections.abc import Iterator
from datetime import datetime

from memthru.files.reader import NEW_CHAT, Reading, typed_words
from memthru.notes import Note

_ID = re.compile(r"^[-* ]{0,6}Session (?:Key|ID)[* ]{0,3}:", re.MULTILINE | re.IGNORECASE)
_FIELD = re.compile(
    r"^[-* ]{0,6}(Session Key|Session ID|Source|Reason)[* ]{0,3}:[* ]{0,3}(.*)", re.MULTILINE | re.I
)
_TITLE = re.compile(r"^# Session: (.*)", re.MULTILINE)
_SPEAKER = re.compile(r"^(user|assistant):[ \xa0]?", re.MULTILINE | re.IGNORECASE)


def split(text: str, noon: datetime, reading: Reading) -> Iterator[Note | str]:
    """The messages of each session in a day's file, and the text around them without the ids."""
    if not _ID.search(text):
        yield text
        return
    for session in re.split(r"(?m)^(?=# Session: )", text):
        header, *turns = _SPEAKER.split(session)
        if not _ID.search(header):
            yield session
            continue
        yield _TITLE.sub("", _FIELD.sub("", header))
        title = _TITLE.search(header)
        time = reading.app_time(title and title[1]) or noon
        fields = {name.lower(): value.strip("` ") for name, value in _FIELD.findall(header)}
        conversation: str | None = reading.label(fields.get("session id")) or NEW_CHAT
        for role, said in zip(map(str.lower, turns[::2]), turns[1::2], strict=True):
            words = typed_words("openclaw", [said]) if role == "user" else said.strip()
            if words in ("", "HEARTBEAT_OK", "NO_REPLY"):
                reading.skip("the app's own notices")
                continue
            yield reading.message(role, words, time, conversation)
            conversation = None if conversation == NEW_CHAT else conversation
