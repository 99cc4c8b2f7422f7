"""What mem0's `get_all` returns."""

from collections.abc import Iterable, Iterator
from typing import Any

from memthru.errors import BadRequest
from memthru.files.reader import Reading, as_list, as_object, as_text, quoted
from memthru.notes import Note

_PAGE = 20


def recognises(record: dict[str, Any]) -> bool:
    if isinstance(results := record.get("results"), list):
        return not results or any("memory" in as_object(result) for result in results)
    return "memory" in record and bool(record.keys() & {"id", "hash", "created_at", "user_id"})


def read(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    memories: list[dict[str, Any]] = []
    for record in map(as_object, records):
        memories += map(as_object, as_list(record["results"])) if "results" in record else [record]
        if record.get("next"):
            reading.warn("this is one page of several (it has a `next`); export the other pages too")
    if len(memories) == _PAGE:
        reading.warn(f"exactly {_PAGE} memories, which is get_all's default limit; there may be more in mem0")
    reading.line = 0
    owner = _owner({as_text(memory.get("user_id")) for memory in memories} - {""}, reading)
    for reading.item, memory in enumerate(memories, 1):
        if as_text(memory.get("user_id")) not in ("", owner):
            reading.skip("another user's memory")
        elif text := as_text(memory.get("memory")).strip():
            time = reading.app_time(memory.get("created_at") or memory.get("updated_at"))
            when = time or reading.choices.time
            yield Note(kind="journal", text=text, time=when, approximate=time is None, source="inferred")
        else:
            reading.skip("no text")


def _owner(users: set[str], reading: Reading) -> str:
    """People are never pooled: of several, the one asked for, or the one who has this space's name."""
    asked = reading.choices.from_user
    if asked is None and len(users) < 2:
        return next(iter(users), "")
    wanted = reading.choices.space.user if asked is None else asked
    if wanted not in users:
        names = ", ".join(map(quoted, sorted(users)[:10])) or "no named user"
        raise BadRequest(
            f"{reading.name} holds the memories of {names}; choose one user with --from-user"
            " (?from_user= in the API)",
            param="from_user",
            code="bad_file",
        )
    return wanted
