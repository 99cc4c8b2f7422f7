"""A SillyTavern chat."""

from collections.abc import Iterable, Iterator
from typing import Any

from memthru.files.reader import Reading, as_flag, as_object, as_text
from memthru.notes import Note

_APP_NAMES = ("SillyTavern System", "System", "Note")


def recognises(record: dict[str, Any]) -> bool:
    names = record.keys()
    return "chat_metadata" in names or {"user_name", "character_name"} <= names or {"mes", "is_user"} <= names


def read(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    time = None
    for line in map(as_object, records):
        if "mes" not in line and recognises(line):
            time = reading.app_time(line.get("create_date"))
            continue
        time = reading.app_time(line.get("send_date")) or time
        if _from_the_app(line):
            reading.skip("the app's own notices, comments and tool results")
        elif text := as_text(line.get("mes")).strip():
            role = "user" if as_flag(line.get("is_user")) else "assistant"
            speaker = reading.label(line.get("name"))
            yield reading.message(role, text, time, None, speaker)
        else:
            reading.skip("no text")


def _from_the_app(line: dict[str, Any]) -> bool:
    """`is_system` alone does not tell: hiding a real turn from the prompt sets it too."""
    if not as_flag(line.get("is_system")) or as_flag(line.get("is_user")):
        return False
    extra = as_object(line.get("extra"))
    typed = extra.get("type") not in (None, "", "narrator")
    return typed or "tool_invocations" in extra or line.get("name") in _APP_NAMES
