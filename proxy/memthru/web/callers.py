"""Who is calling, and which space a request means."""

import asyncio
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, get_args
from urllib.parse import unquote_to_bytes

from starlette.requests import HTTPConnection

from memthru.errors import BadRequest, Forbidden, Unauthorized
from memthru.memory import Handle, Memory
from memthru.memory.keys import Caller
from memthru.notes import DEFAULT, SHARED, Space
from memthru.settings.model import UserField
from memthru.text.names import checked_name, shared_name

# Keys of the ASGI scope: what the gate found, the space of an MCP call, and the names in a user's URL.
CALLER = "memthru.caller"
SPACE = "memthru.space"
URL_NAMES = "memthru.names"

_APP_FIELDS: tuple[str, ...] = get_args(UserField)
_SHARED, _WITH = "X-Memory-Shared", "X-Memory-With"
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


class Names(NamedTuple):
    """What the key and the request say between them. None was not said."""

    tenant: str | None
    user: str | None
    persona: str | None

    @property
    def space(self) -> Space:
        return Space(self.tenant or DEFAULT, self.user or DEFAULT, self.persona or DEFAULT)


def memory_of(request: HTTPConnection) -> Memory:
    memory: Memory = request.app.state.memory
    return memory


def caller_of(request: HTTPConnection) -> Caller:
    caller: Caller | None = request.scope.get(CALLER)
    if caller is None:
        raise missing_key()
    return caller


def missing_key() -> Unauthorized:
    return Unauthorized(
        "this memthru needs a key; send it as the bearer token, in x-api-key or in X-Memory-Key",
        headers=_CHALLENGE,
    )


def wrong_key() -> Unauthorized:
    return Unauthorized(
        "that is not a key of this memthru, or it was revoked; if it is the provider's key, "
        "send memthru's in X-Memory-Key",
        headers=_CHALLENGE,
    )


def names_of(request: HTTPConnection, body: Mapping[str, Any] | None = None) -> Names:
    """Every place that gives a name must give the same one. `body` is a chat's, where apps name users too."""
    caller, settings = caller_of(request), memory_of(request).settings
    options = (body or {}).get("memory")
    if not isinstance(options, dict | None):
        raise BadRequest('memory must be an object, such as {"user": "ada"}', param="memory")
    bound = {"tenant": caller.tenant, "user": caller.user, "persona": None}
    tenant, user, persona = (
        _agreed(what, own, _given(request, options or {}, what), settings.max_id_length)
        for what, own in bound.items()
    )
    if shared := _agreed("shared", None, _given(request, options or {}, "shared"), settings.max_id_length):
        _check_shared(caller, named=user or persona, chat=body is not None)
        return Names(tenant, SHARED, shared_name(shared, _SHARED, settings.max_id_length))
    if user is None and body is not None:
        user = _apps_user(request, body)
    return Names(tenant, user, persona)


async def settled_names(request: HTTPConnection) -> Names:
    """The names for the API and MCP, where the admin key need not name a tenant if only one has the user."""
    names = names_of(request)
    if names.tenant is None and names.user is not None:
        shared = names.persona if names.user == SHARED else None
        return names._replace(
            tenant=await asyncio.to_thread(memory_of(request).spaces.tenant_of, names.user, shared)
        )
    return names


def space_named(caller: Caller, names: Names) -> Space:
    if names.user is None and not (caller.keyless or caller.admin):
        raise BadRequest(
            "this key is for a whole tenant; name the user in X-Memory-User",
            param="X-Memory-User",
            code="no_user",
        )
    return caller.view_of(names.space)


def also_read(request: HTTPConnection, here: Handle) -> dict[str, Space]:
    """The further memories that a search reads. It asks the database, so call it in a thread."""
    return here.beside(caller_of(request), _decoded(request.headers.get(_WITH, ""), _WITH), _WITH)


def chat_space(request: HTTPConnection, body: Mapping[str, Any]) -> Space | None:
    """None for a tenant's key with no user named, so that an app's users are never pooled by accident."""
    names = names_of(request, body)
    return None if names.user is None and not caller_of(request).keyless else names.space


def apps_users(request: HTTPConnection, body: Mapping[str, Any]) -> dict[str, str]:
    """The user ids that an app gives in its own fields, whether or not they count."""
    given = {
        field: request.headers.get(field) if field.startswith("x-") else body.get(field)
        for field in _APP_FIELDS
    }
    return {
        field: str(value)
        for field, value in given.items()
        if type(value) in (str, int) and str(value).strip()
    }


def _check_shared(caller: Caller, named: str | None, chat: bool) -> None:
    if caller.user is not None:
        raise Forbidden("a user's key cannot open a shared memory; use the tenant's key", param=_SHARED)
    if chat:
        raise BadRequest(
            "no chat writes to a shared memory; to read one, name it in X-Memory-With", param=_SHARED
        )
    if named:
        raise BadRequest(f"{_SHARED} stands in place of a user and a persona; leave those out", param=_SHARED)


def _given(request: HTTPConnection, options: Mapping[str, Any], what: str) -> Iterator[tuple[str, object]]:
    in_url = request.scope.get(URL_NAMES, {}).get(what)
    if in_url is not None:
        yield f"the {what} in the URL", _decoded(in_url, f"the {what} in the URL")
    header = f"X-Memory-{what.title()}"
    for value in request.headers.getlist(header):
        yield header, _decoded(value, header)
    if options.get(what) is not None:
        yield f"memory.{what}", options[what]


def _agreed(what: str, bound: str | None, given: Iterator[tuple[str, object]], limit: int) -> str | None:
    first, name = "the key", bound
    for source, other in [(source, checked_name(value, source, limit)) for source, value in given]:
        if name is None:
            first, name = source, other
        elif other != name:
            raise Forbidden(
                f"{source} names a different {what} than {first} does; make them agree or leave one out",
                param=source,
                code=f"{what}_mismatch",
            )
    return name


def _apps_user(request: HTTPConnection, body: Mapping[str, Any]) -> str | None:
    settings, given = memory_of(request).settings, apps_users(request, body)
    field = next((field for field in settings.user_from if field in given), None)
    if field is None:
        return None
    name = _decoded(given[field], field) if field.startswith("x-") else given[field]
    return checked_name(name, field, settings.max_id_length)


def _decoded(value: str, source: str) -> str:
    """Percent-encoded UTF-8. Raw UTF-8 is taken too, since curl and several apps send it."""
    try:
        return unquote_to_bytes(value.encode("latin-1")).decode()
    except UnicodeDecodeError:
        raise BadRequest(f"{source} must be percent-encoded UTF-8", param=source) from None
