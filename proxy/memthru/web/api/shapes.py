"""The shapes that several routes answer with."""

from typing import Any

from pydantic import Field

from memthru.notes import Kind, Role, Source
from memthru.web.api.endpoint import Output


class Note(Output):
    id: str
    kind: Kind
    text: str
    time: str = Field(description="When it was said or written, in ISO 8601.")
    source: Source
    derived_from: list[str] = Field(description="The ids of the notes that it was made from.")
    pinned: bool
    confirmed: bool
    importance: float | None = Field(description="0 to 1.")
    emotion: float | None = Field(description="-1 (painful) to 1 (comforting).")
    helpful: int = Field(description="Marks of helpful, less marks of wrong.")
    wrong: bool = Field(description="It is not shown until it is edited or marked helpful.")
    metadata: dict[str, Any] = Field(description="The app's own data.")
    expires_at: str | None = Field(description="After this the note is not recalled, and is erased.")
    internal: bool = Field(description="The model may see it, and the user may not.")
    sensitive: bool = Field(description="It is shown only when the turn is about it.")
    role: Role | None = Field(None, description="Of a fact or a written note: what it is to the profile.")
    until: str | None = Field(None, description="The last day of a state, as YYYY-MM-DD.")

    conversation: str | None = Field(None, description="Of a message.")
    speaker: str | None = Field(None, description="Of a message.")
    approximate: bool = Field(False, description="The message was said on or before `time`.")

    subject: str | None = Field(None, description="Of a fact.")
    key: str | None = Field(None, description="Of a fact.")
    value: str | None = Field(None, description="Of a fact.")
    many: bool = Field(False, description="The fact's key holds a list.")
    valid_from: str | None = Field(None, description="Of a fact.")
    valid_until: str | None = Field(None, description="When the fact was replaced or ended.")
    quote: str | None = Field(None, description="The user's words behind the fact.")

    keywords: list[str] = Field([], description="Of a fragment.")
    category: str | None = Field(None, description="Of a fragment.")
    options: dict[str, Any] = Field({}, description="A fragment's firing rules.")


class RankedNote(Note):
    score: float | None
    why: dict[str, float] = Field(description="What each signal added to the score.")
    shown: str = Field(description="The passages of the text that go into a prompt.")
    memory: str | None = Field(
        None, description="For another space's note: the shared memory's name, or `me`."
    )


class SpaceName(Output):
    tenant: str
    user: str
    persona: str
