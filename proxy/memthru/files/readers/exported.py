"""memthru's own JSONL export. Every version that was ever written must stay readable."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from memthru.errors import BadRequest
from memthru.files.reader import METADATA_BYTES, Reading, is_metadata, is_small_json, quoted
from memthru.notes import Hidden, Kind, Note, Role, Source, iso, new_id
from memthru.recall.fragments.options import FragmentOptions, checked

VERSION = 1
HEADER = json.dumps({"memthru": VERSION})

_Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
# JSON allows these as they are, and many readers of lines split at them.
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")
_TIMES = ("time", "valid_from", "valid_until", "expires_at")


class ExportedNote(BaseModel):
    """A note in version 1. Fingerprints are left out: they are keyed to one installation."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    id: _Id = Field(default_factory=lambda: new_id("n"))
    kind: Kind
    text: str
    time: datetime
    source: Source
    derived_from: tuple[_Id, ...] = ()
    pinned: bool = False
    pinned_by_user: bool = False
    confirmed: bool = False
    importance: float | None = Field(None, ge=0, le=1)
    emotion: float | None = Field(None, ge=-1, le=1)
    helpful: int = Field(0, gt=-(2**31), lt=2**31)
    hidden: Hidden | None = None
    cues: tuple[str, ...] = ()
    role: Role | None = None
    sensitive: bool | None = None
    until: date | None = None
    extracted: bool = False
    conversation: str | None = Field(None, max_length=512)
    speaker: str | None = None
    approximate: bool = False
    utc_offset: int | None = Field(None, gt=-1440, lt=1440)
    subject: str | None = Field(None, max_length=512)
    key: str | None = Field(None, max_length=512)
    value: str | None = None
    many: bool = False
    quote: str | None = None
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    keywords: tuple[str, ...] = ()
    category: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    metadata: dict[str, Any] = Field(default_factory=dict)
    expires_at: datetime | None = None
    internal: bool = False


def line_of(note: Note) -> str:
    """Fields that are empty or false are left out."""
    given = ((name, getattr(note, name)) for name in ExportedNote.model_fields)
    fields = {name: value for name, value in given if value or name == "text" or isinstance(value, float)}
    fields |= {"sensitive": False} if note.sensitive is False else {}
    fields |= {"until": note.until.isoformat()} if note.until else {}
    fields |= {"utc_offset": 0} if note.utc_offset == 0 else {}
    line = json.dumps(fields, ensure_ascii=False, default=iso)
    return _LINE_BREAKS.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def recognises(record: dict[str, Any]) -> bool:
    version = record.get("memthru")
    return isinstance(version, int | float) or (isinstance(version, str) and version.isdigit())


def read(records: Iterable[Any], reading: Reading) -> Iterator[Note]:
    for record in records:
        if not isinstance(record, dict):
            raise reading.broken("a note must be an object")
        if "memthru" not in record:
            yield _note(record, reading)
        elif record["memthru"] not in (VERSION, str(VERSION)):
            raise reading.broken(
                f"an export of version {quoted(record['memthru'])}, and this memthru reads {VERSION}; upgrade it"
            )


def _note(record: dict[str, Any], reading: Reading) -> Note:
    given = record | {name: reading.time(record.get(name)) for name in _TIMES}
    try:
        line = ExportedNote.model_validate(
            {name: value for name, value in given.items() if value is not None}
        )
        _check_json(line)
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        raise reading.broken(f'"{(*problem["loc"], "note")[0]}": {problem["msg"].lower()}') from None
    except BadRequest as error:
        raise reading.broken(error.message) from None
    if line.hidden == "held":
        raise reading.broken('"hidden": a note that is held for review is never exported')
    return Note(**vars(line))


def _check_json(line: ExportedNote) -> None:
    if not is_small_json(line.options, 2**20):
        raise BadRequest('"options" must be small, plain JSON')
    if not is_metadata(line.metadata):
        raise BadRequest(f'"metadata" must be plain JSON of at most {METADATA_BYTES:,} bytes')
    if line.kind == "fragment":
        rules = {name: value for name, value in line.options.items() if name in FragmentOptions.model_fields}
        line.options |= checked(line.keywords, rules)[1]
