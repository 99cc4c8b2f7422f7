"""What mem0's `get_all` returns."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from memthru.errors import BadRequest
from memthru.files.reader import METADATA_BYTES, Reading, as_list, as_object, as_text, is_metadata, quoted
from memthru.notes import DEFAULT, Note, Space
from memthru.text.names import checked_name

_PAGE = 20
_KEPT = ("categories", "agent_id", "run_id")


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
    users = {as_text(memory.get("user_id")) for memory in memories} - {""}
    wanted = users if reading.options.each_user else {_owner(users, reading)}
    for reading.item, memory in enumerate(memories, 1):
        if (user := as_text(memory.get("user_id"))) and user not in wanted:
            reading.skip("another user's memory")
        elif not as_text(memory.get("memory")).strip():
            reading.skip("no text")
        elif (space := _space(memory, reading)) == reading.options.space:
            yield _note(memory, space, reading)
        else:
            reading.elsewhere.setdefault(space, []).append(_note(memory, space, reading))


def _space(memory: dict[str, Any], reading: Reading) -> Space:
    """An agent's memories go to the persona of its name, unless a persona or a shared memory was named."""
    options, names = reading.options, {}
    if options.each_user:
        names["user"] = "user_id"
    if options.personas and options.space.persona == DEFAULT and not options.space.is_shared:
        names["persona"] = "agent_id"
    try:
        given = {
            part: checked_name(as_text(memory[field]), f'"{field}"', options.max_id_length)
            for part, field in names.items()
            if as_text(memory.get(field)).strip()
        }
    except BadRequest as error:
        raise reading.broken(error.message) from None
    return replace(options.space, **given)


def _note(memory: dict[str, Any], space: Space, reading: Reading) -> Note:
    time = reading.app_time(memory.get("created_at") or memory.get("updated_at"))
    kept = [name for name in _KEPT if memory.get(name) and memory[name] != space.persona]
    metadata = as_object(memory.get("metadata")) | {name: memory[name] for name in kept}
    if not is_metadata(metadata):
        reading.warn(f"metadata that is over {METADATA_BYTES:,} bytes, or is not plain JSON, was left out")
        metadata = {}
    return Note(
        kind="journal",
        text=as_text(memory["memory"]).strip(),
        time=time or reading.options.time,
        approximate=time is None,
        source="inferred",
        metadata=metadata,
    )


def _owner(users: set[str], reading: Reading) -> str:
    """People are never pooled: of several, the one asked for, or the one who has this space's name."""
    asked = reading.options.from_user
    if asked is None and len(users) < 2:
        return next(iter(users), "")
    wanted = reading.options.space.user if asked is None else asked
    if wanted not in users:
        names = ", ".join(map(quoted, sorted(users)[:10])) or "no named user"
        raise BadRequest(
            f"{reading.name} holds the memories of {names}; choose one with --from-user"
            " (?from_user= in the API); --each-user (?each_user=true) gives each their own memory",
            param="from_user",
            code="bad_file",
        )
    return wanted
