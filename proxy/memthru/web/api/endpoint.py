"""How an API route is written: a function, the shape of what it takes, and the shapes of its answers."""

import asyncio
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from starlette.requests import Request
from starlette.responses import Response

from memthru.errors import BadRequest
from memthru.memory import Handle, Memory
from memthru.memory.keys import Caller
from memthru.memory.tenants import Tenant
from memthru.notes import ME, Space, storable
from memthru.policy.section import first_problem
from memthru.text.times import parse_time
from memthru.web.bodies import json_response, parse_body, read_body
from memthru.web.callers import Names, caller_of, memory_of, names_of, settled_names, space_named

Time = Annotated[datetime, BeforeValidator(parse_time)]
"""ISO 8601. Without an offset it is naive, and means the installation's time zone."""


class Input(BaseModel):
    """A JSON body or a query string. A misspelt field is refused, since ignoring `dry_run` would erase."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Output(BaseModel):
    """Describes an answer in /api/openapi.json. Handlers return plain data, and the tests compare the two."""

    model_config = ConfigDict(defer_build=True)


@dataclass(frozen=True)
class Call:
    memory: Memory
    request: Request
    caller: Caller
    names: Names

    @property
    def space(self) -> Space:
        return space_named(self.caller, self.names)

    @property
    def here(self) -> Handle:
        return self.memory.space(self.space, (*self.caller.grants, ME))

    @property
    def tenant(self) -> Tenant:
        return self.memory.tenant(self.names.tenant)

    @property
    def id(self) -> str:
        """What stands for `{id}`, `{user}` or `{name}` in the path."""
        [value] = self.request.path_params.values()
        return storable(value)


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    handler: Callable[..., Any]
    answers: Mapping[int, type | Sequence[str]]
    """By status, the usual one first: a shape, or the media types of a file."""
    body: type[Input] | None
    query: type[Input] | None
    upload: bool
    admin: bool

    async def respond(self, request: Request) -> Response:
        if self.admin:
            caller_of(request).administers()
        names = names_of(request) if self.admin else await settled_names(request)
        call = Call(memory_of(request), request, caller_of(request), names)
        given: list[Input] = []
        if self.query:
            fields = {name: value for name, value in request.query_params.items() if value}
            given.append(_validated(self.query, fields, strict=False))
        if self.body:
            data = await read_body(request, call.memory.settings)
            fields = await parse_body(request, data or b"{}", call.memory.settings)
            given.append(_validated(self.body, fields, strict=True))
        if inspect.iscoroutinefunction(self.handler):
            answer = await self.handler(call, *given)
        else:
            answer = await asyncio.to_thread(self.handler, call, *given)
        return answer if isinstance(answer, Response) else json_response(answer, next(iter(self.answers)))


def endpoint(
    method: str,
    path: str,
    answers: Mapping[int, type | Sequence[str]],
    *,
    body: type[Input] | None = None,
    query: type[Input] | None = None,
    upload: bool = False,
    admin: bool = False,
) -> Callable[[Callable[..., Any]], Endpoint]:
    """The handler gets a `Call`, then its query, then its body, and returns JSON data or a `Response`.

    One that is not async runs in a thread. With `upload`, it reads a file from `call.request` itself.
    With `admin`, it acts on a tenant and names no user. Its docstring describes the route in /api/openapi.json.
    """
    return lambda handler: Endpoint(method, path, handler, answers, body, query, upload, admin)


def _validated(shape: type[Input], fields: Mapping[str, Any], strict: bool) -> Input:
    try:
        return shape.model_validate(_storable(fields), strict=strict)
    except ValidationError as error:
        field, problem = first_problem(error, shape)
        raise BadRequest(f"{field[:80]}: {problem}" if field else problem, param=field[:80] or None) from None


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {storable(name): _storable(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_storable, value))
    return storable(value) if isinstance(value, str) else value
