"""A session of Claude Code, as it keeps them under `~/.claude/projects`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from memthru.files.reader import (
    Reading,
    as_flag,
    as_list,
    as_object,
    as_text,
    as_word,
    text_of,
    typed_words,
)
from memthru.files.readers.branches import OTHER_BRANCHES
from memthru.notes import Note

_APPS_OWN = ("isMeta", "isCompactSummary", "isApiErrorMessage")


class _Step(NamedTuple):
    """A line of the session. Most lines hold nobody's words, and still link those that do."""

    id: str
    parent: str
    note: Note | None
    opens_a_turn: bool


def recognises(record: dict[str, Any]) -> bool:
    is_summary = {"leafUuid", "summary"} <= record.keys()
    return (
        is_summary or record.get("type") == "file-history-snapshot" or {"type", "sessionId"} <= record.keys()
    )


def read(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    steps = list(_steps(records, reading))
    reading.line = 0
    rewound = _rewound(steps)
    for step in steps:
        if step.note and step.id in rewound:
            reading.skip(OTHER_BRANCHES)
        elif step.note:
            yield step.note


def _steps(records: Iterable[Any], reading: Reading) -> Iterator[_Step]:
    time, queued = None, ""
    for line in map(as_object, records):
        time = reading.app_time(line.get("timestamp")) or time
        role, content, details = _message(line)
        parts = [text_of([part]) for part in as_list(content) or [content]]
        text = typed_words("claude-code", parts) if role == "user" else text_of(content).strip()
        is_prompt, note = as_word(line.get("type")) == "user", None
        if reason := _unspoken(line | details, role):
            reading.skip(reason)
        elif not text:
            reading.skip("tool calls, their results, reasoning and commands")
        elif text != queued:
            note = reading.message(role, text, time, reading.label(line.get("sessionId")))
            # Words that are typed while the agent works can be logged twice, in two shapes.
            queued = text if role == "user" and not is_prompt else ""
        yield _Step(
            as_text(line.get("uuid")), as_text(line.get("parentUuid")), note, bool(note and is_prompt)
        )


def _message(line: dict[str, Any]) -> tuple[str, Any, dict[str, Any]]:
    """A line's role, content and further flags. What is typed while the agent works has shapes of its own."""
    kind, attachment = as_word(line.get("type")), as_object(line.get("attachment"))
    if attachment.get("type") == "queued_command":
        return "user", attachment.get("prompt"), attachment
    if kind == "queue-operation" and line.get("operation") == "remove":
        return "user", line.get("content"), {}
    message = as_object(line.get("message"))
    return kind, message.get("content"), {"model": message.get("model")}


def _unspoken(line: dict[str, Any], role: str) -> str | None:
    sender = as_object(line.get("origin")).get("kind", "human")
    if as_flag(line.get("isSidechain")) or (role == "user" and sender != "human"):
        return "a side chain, in which the agent talks to another"
    own = any(as_flag(line.get(flag)) for flag in _APPS_OWN) or line.get("model") == "<synthetic>"
    return "the app's own notices" if own or role not in ("user", "assistant") else None


def _rewound(steps: list[_Step]) -> set[str]:
    """After a rewind, a second prompt goes on from the same line. The first is left, with all that followed it."""
    prompts = defaultdict(list)
    for step in steps:
        if step.opens_a_turn and step.id and step.parent:
            prompts[step.parent].append(step.id)
    left = {id_ for ids in prompts.values() for id_ in ids if id_ != ids[-1]}
    for step in steps:
        if step.id and step.parent in left:
            left.add(step.id)
    return left
