"""A session of Claude Code, as it keeps them under `~/.claude/projects`."""

from collections.abc import Iterable, Iterator
from typing import Any

from memthru.files.reader import Reading, as_flag, as_list, as_object, as_word, text_of, typed_words
from memthru.notes import Note

_APPS_OWN = ("isMeta", "isCompactSummary", "isApiErrorMessage")


def recognises(record: dict[str, Any]) -> bool:
    own_kinds = ("leafUuid" in record and "summary" in record) or record.get(
        "type"
    ) == "file-history-snapshot"
    return own_kinds or {"type", "sessionId"} <= record.keys()


def read(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    time = None
    for line in map(as_object, records):
        role, message = as_word(line.get("type")), as_object(line.get("message"))
        time = reading.app_time(line.get("timestamp")) or time
        if reason := _unspoken(line, role, message):
            reading.skip(reason)
            continue
        content = message.get("content")
        parts = [text_of([part]) for part in as_list(content) or [content]]
        text = typed_words("claude-code", parts) if role == "user" else text_of(content).strip()
        if text:
            yield reading.message(role, text, time, reading.label(line.get("sessionId")))
        else:
            reading.skip("tool calls, their results, reasoning and commands")


def _unspoken(line: dict[str, Any], role: str, message: dict[str, Any]) -> str | None:
    if as_flag(line.get("isSidechain")):
        return "a side chain, in which the agent talks to another"
    own = any(as_flag(line.get(flag)) for flag in _APPS_OWN) or message.get("model") == "<synthetic>"
    return "the app's own notices" if own or role not in ("user", "assistant") else None
