"""Notes: listing, writing, editing and searching them."""

from dataclasses import asdict
from datetime import date
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from memthru.memory import notes
from memthru.notes import Kind, Role, Source
from memthru.web.api.endpoint import Call, Input, Output, Time, endpoint
from memthru.web.api.shapes import Note, RankedNote, SpaceName

Importance = Annotated[float, Field(ge=0, le=1)]
Emotion = Annotated[float, Field(ge=-1, le=1)]
# An age or a year is as likely to be sent as a number.
Value = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)]


class Filters(Input):
    kind: Kind | None = None
    source: Source | None = None
    pinned: bool | None = None
    q: str | None = Field(None, max_length=1000, description="Words that a note must all hold, in any case.")
    since: Time | None = None
    until: Time | None = None
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, description="The `next` of the page before.")


class NotePage(Output):
    notes: list[Note]
    next: str | None
    spaces: list[SpaceName] = Field([], description="With an empty list: the other spaces that have notes.")
    hint: str | None = Field(None, description="The same, as a sentence.")


class NoteChanges(Input):
    text: str | None = None
    time: Time | None = None
    pinned: bool | None = None
    confirmed: bool | None = None
    importance: Importance | None = None
    emotion: Emotion | None = None
    role: Role | None = Field(None, description="What it is to the profile; `detail` keeps it out.")
    sensitive: bool | None = Field(None, description="Show it only when the turn is about it.")
    until: date | None = Field(None, strict=False, description="The last day of a state.")
    subject: str | None = None
    key: str | None = None
    value: Value | None = None
    many: bool | None = None
    keywords: list[str] | None = None
    category: str | None = None
    options: dict[str, Any] | None = Field(None, description="A fragment's firing rules.")


class NewNote(NoteChanges):
    kind: Kind | None = Field(None, description="`fact` with a key, else `journal`.")
    source: Source = "written"
    derived_from: list[str] = Field([], max_length=1000)


class NoteWithHistory(Note):
    history: list[Note] = Field(description="A fact's earlier values, newest first.")


class EditedNote(Note):
    warnings: list[str] = Field(
        description="What else the edit took away, such as a fact made from the old words."
    )


class Feedback(Input):
    helpful: bool = Field(description="False marks it wrong.")


class Search(Input):
    query: str = Field(min_length=1)
    tokens: int | None = Field(None, ge=0, le=10**7, description="The budget; the policy's unless given.")
    time: Time | None = Field(None, description='The "today" of the question.')


class Found(Output):
    notes: list[RankedNote]
    degraded: str | None = Field(description="Why only keywords were searched, if so.")


@endpoint("GET", "/api/notes", {200: NotePage}, query=Filters)
def list_notes(call: Call, filters: Filters) -> dict[str, Any]:
    """List current notes, newest first."""
    page = call.here.notes.page(**dict(filters))
    answer = {"notes": [note.public() for note in page.notes], "next": page.next}
    if page.notes or not (others := call.here.elsewhere(call.caller)):
        return answer
    names = ", ".join(map(str, others))
    hint = f"Nothing in {call.space}. These have notes: {names}. Choose one with X-Memory-User and X-Memory-Persona."
    return {**answer, "spaces": list(map(asdict, others)), "hint": hint}


@endpoint("POST", "/api/notes", {201: Note}, body=NewNote)
def add_note(call: Call, body: NewNote) -> dict[str, Any]:
    """Write a note.

    A fact replaces the earlier value of its subject and key, by `time`, unless `many` is true.
    """
    draft = notes.Draft(**{name: value for name, value in body if value is not None})
    return call.here.notes.add(draft).public()


@endpoint("GET", "/api/notes/{id}", {200: NoteWithHistory})
def get_note(call: Call) -> dict[str, Any]:
    """Read a note, with its earlier values."""
    note = call.here.notes.get(call.id)
    return note.public() | {"history": [old.public() for old in call.here.notes.history(note)]}


@endpoint("PATCH", "/api/notes/{id}", {200: EditedNote}, body=NoteChanges)
def edit_note(call: Call, body: NoteChanges) -> dict[str, Any]:
    """Edit, pin or confirm a note.

    The words that an edit takes out are scrubbed.
    """
    note, warnings = call.here.notes.correct(call.id, **dict(body))
    return note.public() | {"warnings": warnings}


@endpoint("POST", "/api/notes/{id}/feedback", {200: Note}, body=Feedback)
def mark_note(call: Call, body: Feedback) -> dict[str, Any]:
    """Mark a note helpful or wrong. A wrong one is not shown until it is marked helpful."""
    return call.here.notes.mark(call.id, body.helpful).public()


@endpoint("POST", "/api/search", {200: Found}, body=Search)
def search_notes(call: Call, body: Search) -> dict[str, Any]:
    """Rank notes as a chat turn would, best first."""
    found, degraded, _ = call.here.search(body.query, body.tokens, body.time)
    return {"notes": [reason.public() for reason in found], "degraded": degraded}
