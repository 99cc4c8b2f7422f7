"""The profile that opens every chat."""

from typing import Any

from pydantic import Field

from memthru.text.times import in_utc
from memthru.web.api.endpoint import Call, Input, Output, Time, endpoint
from memthru.web.api.shapes import Note


class When(Input):
    time: Time | None = Field(None, description="The time of the chat, which decides what has expired.")


class ProfileNote(Note):
    shown: str = Field(
        description="Its words in the profile: a fact's text or quote, or a message's sentences."
    )


class Profile(Output):
    notes: list[ProfileNote]
    text: str = Field(description="The profile as the model reads it, with the user's own pins.")
    tokens: int = Field(description="What the notes take of the budget.")
    budget: int


@endpoint("GET", "/api/profile", {200: Profile}, query=When)
def get_profile(call: Call, when: When) -> dict[str, Any]:
    """Read the profile, as the next new chat would get it.

    To correct it, edit or delete a note. `{"role": "detail"}` takes one out of the profile and keeps it.
    """
    return call.here.profile(when.time and in_utc(when.time, call.here.zone)).public()
