"""How a space's memory is doing, its jobs, and its policy."""

import asyncio
from dataclasses import asdict
from typing import Any, Literal

from pydantic import Field

from memthru.memory.choices import Chosen
from memthru.memory.health import Status
from memthru.web.api.endpoint import Call, Input, Output, endpoint


class Retried(Output):
    retried: int


class NewChoices(Input):
    policy: str | None = Field(None, description="A policy's name, or `default`.")
    depth: Literal["light", "normal", "deep", "default"] | None = None
    initiative: Literal["reserved", "normal", "forward", "default"] | None = None
    paused: bool | None = Field(None, description="While true, the space's chats neither recall nor store.")


@endpoint("GET", "/api/status", {200: Status})
def get_status(call: Call) -> dict[str, Any]:
    """The embedder, the jobs, and what needs attention.

    The admin key or a tenant's key with no user named gets the sum over its spaces.
    """
    if call.names.user is None and not call.caller.keyless:
        return asdict(call.memory.health.status(call.names.tenant))
    return asdict(call.here.status())


@endpoint("POST", "/api/flush", {200: Status})
async def flush(call: Call) -> dict[str, Any]:
    """Try this space's jobs now, and answer when each has ended or failed."""
    await call.here.jobs.flush()
    return asdict(await asyncio.to_thread(call.here.status))


@endpoint("POST", "/api/retry", {200: Retried})
def retry(call: Call) -> dict[str, Any]:
    """Queue this space's failed jobs again, without waiting for them."""
    return {"retried": call.here.jobs.retry()}


@endpoint("GET", "/api/policy", {200: Chosen})
def get_policy(call: Call) -> dict[str, Any]:
    """This space's policy and its two dials."""
    return asdict(call.here.choices.get())


@endpoint("PATCH", "/api/policy", {200: Chosen}, body=NewChoices)
def set_policy(call: Call, body: NewChoices) -> dict[str, Any]:
    """Choose this space's policy, how deep recall goes, and how readily the model brings things up."""
    return asdict(call.here.choices.set(**dict(body)))
