"""Forgetting, and the proof of it."""

from typing import Any, Literal

from pydantic import Field
from starlette.responses import Response

from memthru.errors import BadRequest
from memthru.memory import forgets
from memthru.web.api.endpoint import Call, Input, Output, endpoint
from memthru.web.api.reviews import Review, ShownNote
from memthru.web.bodies import json_response


class ForgetBody(Input):
    """Exactly one of `value`, `about`, `ids` and `everything`."""

    value: str | None = Field(None, description="Cut out of every note, in any spelling.")
    about: str | None = Field(None, description='A description, such as "my phone number".')
    ids: list[str] | None = Field(None, description="Notes to delete, with what was made from them.")
    everything: bool = Field(False, description="The whole space. The user must be named.")
    dry_run: bool = False
    all_personas: bool = False
    confirm: bool = Field(False, description="Erase at once what would be held for review.")
    preview: str | None = Field(
        None, description="A dry run's token. Erase exactly what it showed, or answer 409."
    )


class Receipt(Output):
    id: str | None = Field(
        description="Of the forget, by which it can be lifted. Null if it changed nothing."
    )
    erased: dict[str, int] = Field(description="By store, what was removed or had the value cut out.")
    remaining: int = Field(description="The copies that a search found afterwards.")
    out_of_reach: list[str]
    dry_run: bool = Field(False, description="Nothing was changed, and `erased` is what would go.")
    would_hold: bool = Field(False, description="In a dry run: it would be held, unless `confirm` is true.")
    preview: str | None = Field(None, description="In a dry run, the token that confirms it.")
    notes: list[ShownNote] = Field(
        [], description="In a dry run, up to 1,000 of the notes that would go or be cut."
    )


class HeldForget(Output):
    review: Review
    reviews: list[Review] = Field(description="With `all_personas`, one for each persona.")


class PastForget(Output):
    id: str
    time: str | None = Field(description="Null for a tombstone from before forgets were listed.")
    erased: dict[str, int]
    lifted_at: str | None


class PastForgets(Output):
    forgets: list[PastForget]


class AuditBody(Input):
    value: str


class Place(Output):
    store: Literal["table", "folder", "file"]
    where: str
    copies: int
    space: str | None
    id: str | None


class Audit(Output):
    copies: int
    places: list[Place]


@endpoint("POST", "/api/forget", {200: Receipt, 202: HeldForget}, body=ForgetBody)
def forget(call: Call, body: ForgetBody) -> dict[str, Any] | Response:
    """Erase every copy of something, and answer when it is done. A doubtful target is held for review."""
    if body.everything and call.names.user is None:
        raise BadRequest("everything needs the user to be named, in X-Memory-User", param="everything")
    result = call.here.forgets.forget(**body.model_dump())
    if isinstance(result, forgets.Receipt):
        return result.public()
    return json_response(call.here.reviews.held(result), 202)


@endpoint("DELETE", "/api/notes/{id}", {200: Receipt})
def delete_note(call: Call) -> dict[str, Any]:
    """Erase a note, its history and what was made from it."""
    result = call.here.forgets.forget(ids=[call.id], confirm=True)
    assert isinstance(result, forgets.Receipt)
    return result.public()


@endpoint("GET", "/api/forgets", {200: PastForgets})
def list_forgets(call: Call) -> dict[str, Any]:
    """Past forgets, newest first, with their counts and never their values."""
    return {"forgets": [one.public() for one in call.here.forgets.listed()]}


@endpoint("DELETE", "/api/forgets/{id}", {200: PastForget})
def lift_forget(call: Call) -> dict[str, Any]:
    """Lift a forget's tombstones and marks. Nothing comes back, but it can be stored again."""
    return call.here.forgets.lift(call.id).public()


@endpoint("POST", "/api/audit", {200: Audit}, body=AuditBody)
def audit(call: Call, body: AuditBody) -> dict[str, Any]:
    """Search this space's rows and the data folder's bytes for a value. It is a POST to stay out of access logs."""
    return call.here.forgets.audit(body.value).public()
