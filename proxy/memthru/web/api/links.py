"""Links that open one user's memory in the panel, for an app's "what do you remember about me?" button."""

from typing import Any

from pydantic import Field

from memthru.notes import iso
from memthru.web.api.endpoint import Call, Input, Output, endpoint
from memthru.web.origins import address_of


class NewLink(Input):
    seconds: int = Field(300, ge=1, le=3600, description="How long the link can wait to be opened.")


class Link(Output):
    url: str = Field(description="At the address that this request was sent to.")
    path: str = Field(description="For an app whose users reach memthru at another address.")
    expires_at: str


@endpoint("POST", "/api/links", {201: Link}, body=NewLink)
def make_link(call: Call, body: NewLink) -> dict[str, Any]:
    """Make a link that opens this user's memory in the panel, once and without a key.

    With `X-Memory-Persona` it opens that persona alone.
    """
    one_persona = call.names.persona is not None
    path, expires = call.memory.sessions.make_link(call.caller, call.space, one_persona, body.seconds)
    return {"url": address_of(call.request) + path, "path": path, "expires_at": iso(expires)}
