"""Notes and messages: listing, writing, editing and searching them."""

from dataclasses import asdict
from datetime import date
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, Json

from memthru.memory import notes
from memthru.memory.drafts import NEVER
from memthru.notes import Kind, Role, Source
from memthru.web.api.endpoint import Call, Input, Output, Time, endpoint
from memthru.web.api.shapes import Note, RankedNote, SpaceName
from memthru.web.callers import also_read

Importance = Annotated[float, Field(ge=0, le=1)]
Emotion = Annotated[float, Field(ge=-1, le=1)]
# An age or a year is as likely to be sent as a number.
Value = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)]
Day = Annotated[date, BeforeValidator(lambda day: date.fromisoformat(day) if isinstance(day, str) else day)]
Metadata = dict[str, Any]


class Filters(Input):
    kind: Kind | None = None
    source: Source | None = None
    since: Time | None = None
    until: Time | None = None


class NotesQuery(Filters):
    metadata: Json[Metadata] | None = Field(
        None, description='JSON that the metadata must hold: {"ticket": 7}.'
    )
    pinned: bool | None = None
    q: str | None = Field(None, max_length=1000, description="Words that a note must all hold, in any case.")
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
    until: Day | None = Field(None, description="The last day of a state.")
    subject: str | None = None
    key: str | None = None
    value: Value | None = None
    many: bool | None = None
    keywords: list[str] | None = None
    category: str | None = None
    options: dict[str, Any] | None = Field(None, description="A fragment's firing rules.")
    metadata: Metadata | None = Field(
        None, description="The app's own data, up to 4 KiB. It is replaced whole."
    )
    expires_at: Time | None = Field(
        None, description="When it stops being recalled, and is erased. Null is never."
    )
    internal: bool | None = Field(None, description="Hidden from the user. Not for a user's key.")


class NewNote(NoteChanges):
    kind: Kind | None = Field(None, description="`fact` with a key, else `journal`.")
    source: Source = "written"
    derived_from: list[str] = Field([], max_length=1000)


class Written(Note):
    warnings: list[str] = Field(
        [], description="That pins are over their budget, or what else an edit took away."
    )


class NewMessages(Input):
    messages: list[dict[str, Any]] = Field(min_length=1, description="As in a chat: role, content and name.")
    conversation: str | None = Field(
        None, description="The app's id. What this chat already holds is skipped."
    )
    time: Time | None = Field(None, description="When they were said; now unless given.")
    metadata: Metadata | None = None
    expires_at: Time | None = None
    model: str | None = Field(None, description="Extracts the facts, unless MEMTHRU_EXTRACT_MODEL is set.")


class StoredMessages(Output):
    notes: list[Note]
    extracting: bool = Field(description="Whether a model will be asked for the facts in them.")


class NoteWithHistory(Note):
    history: list[Note] = Field(description="A fact's earlier values, newest first.")


class Feedback(Input):
    helpful: bool = Field(description="False marks it wrong.")


class Search(Filters):
    query: str = Field(min_length=1)
    tokens: int | None = Field(None, ge=0, le=10**7, description="The budget; the policy's unless given.")
    time: Time | None = Field(None, description='The "today" of the question.')
    metadata: Metadata | None = Field(None, description="Fields that a note's metadata must hold.")
    limit: int | None = Field(None, ge=1, le=1000, description="The most notes.")


class Found(Output):
    notes: list[RankedNote]
    degraded: str | None = Field(description="Why only keywords were searched, if so.")


@endpoint("GET", "/api/notes", {200: NotePage}, query=NotesQuery)
def list_notes(call: Call, filters: NotesQuery) -> dict[str, Any]:
    """List current notes, newest first."""
    page = call.here.notes.page(**dict(filters))
    answer = {"notes": [note.public() for note in page.notes], "next": page.next}
    if page.notes or not (others := call.here.elsewhere(call.caller)):
        return answer
    names = ", ".join(map(str, others))
    hint = f"Nothing in {call.space}. These have notes: {names}. Choose one with X-Memory-User and X-Memory-Persona."
    return {**answer, "spaces": list(map(asdict, others)), "hint": hint}


@endpoint("POST", "/api/notes", {201: Written}, body=NewNote)
def add_note(call: Call, body: NewNote) -> dict[str, Any]:
    """Write a note.

    A fact replaces the earlier value of its subject and key, by `time`, unless `many` is true.
    """
    draft = notes.Draft(**{name: value for name, value in body if value is not None})
    return call.here.notes.public(call.here.notes.add(draft))


@endpoint("POST", "/api/messages", {201: StoredMessages}, body=NewMessages)
def add_messages(call: Call, body: NewMessages) -> dict[str, Any]:
    """Store turns without a chat, and queue their extraction."""
    headers = call.request.app.state.keys.without_ours(call.request.headers)
    stored = call.here.messages.add(**dict(body), headers=headers)
    return {"notes": [note.public() for note in stored.notes], "extracting": stored.extracting}


@endpoint("GET", "/api/notes/{id}", {200: NoteWithHistory})
def get_note(call: Call) -> dict[str, Any]:
    """Read a note, with its earlier values."""
    note = call.here.notes.get(call.id)
    return note.public() | {"history": [old.public() for old in call.here.notes.history(note)]}


@endpoint("PATCH", "/api/notes/{id}", {200: Written}, body=NoteChanges)
def edit_note(call: Call, body: NoteChanges) -> dict[str, Any]:
    """Edit, pin or confirm a note.

    The words that an edit takes out are scrubbed.
    """
    cleared = {"metadata": {}, "expires_at": NEVER}
    given: dict[str, Any] = {
        name: cleared.get(name) if value is None else value
        for name, value in body
        if name in body.model_fields_set
    }
    note, warnings = call.here.notes.correct(call.id, **given)
    return note.public() | {"warnings": warnings + call.here.notes.warnings(note)}


@endpoint("POST", "/api/notes/{id}/feedback", {200: Note}, body=Feedback)
def mark_note(call: Call, body: Feedback) -> dict[str, Any]:
    """Mark a note helpful or wrong. A wrong one is not shown until it is marked helpful."""
    return call.here.notes.mark(call.id, body.helpful).public()


@endpoint("POST", "/api/search", {200: Found}, body=Search)
def search_notes(call: Call, body: Search) -> dict[str, Any]:
    """Rank notes as a chat turn would, best first.

    With `X-Memory-With`, the memories that it names are ranked too.
    """
    found, degraded, _ = call.here.search(**dict(body), others=also_read(call.request, call.here))
    return {"notes": [reason.public() for reason in found], "degraded": degraded}
