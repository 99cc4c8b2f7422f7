"""Administration: a tenant's users, shared memories, keys, defaults and usage."""

from typing import Any

from pydantic import Field

from memthru.memory import keys
from memthru.web.api.endpoint import Call, Input, Output, Time, endpoint
from memthru.web.api.forget import Receipt


class UsersQuery(Input):
    q: str = Field("", max_length=256, description="Part of a user's name.")
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, description="The `next` of the page before.")


class Holds(Output):
    notes: int
    bytes: int


class Persona(Holds):
    persona: str
    last_active: str = Field(description="The last chat, or else the first write.")


class User(Holds):
    tenant: str
    user: str
    last_active: str
    personas: list[Persona]


class Users(Output):
    users: list[User]
    next: str | None


class SharedMemory(Holds):
    tenant: str
    name: str


class SharedMemories(Output):
    shared: list[SharedMemory]


class NewKey(Input):
    user: str | None = Field(None, description="Without one, the key is for the whole tenant.")
    name: str | None = Field(None, max_length=256, description="What it is for.")
    rate_limit: int | None = Field(None, ge=0, le=10**9, description="Requests a minute; 0 is no limit.")
    grants: list[str] | str = Field([], alias="with", description="The shared memories that it may read.")


class Key(Output):
    id: str
    tenant: str
    user: str | None
    name: str | None
    rate_limit: int | None
    grants: list[str] = Field(alias="with")
    created: str
    revoked: str | None


class MadeKey(Key):
    key: str = Field(description="The secret. It is not shown again.")


class KeyList(Output):
    keys: list[Key]


class KeysQuery(Input):
    user: str | None = None


class NewDefaults(Input):
    """Null gives a choice back to the installation."""

    policy: str | None = None
    reads: list[str] | str | None = Field(
        None,
        alias="with",
        description="What its chats read unless they say. Every user's key may read these.",
    )
    extract_instructions: str | None = Field(None, description="Added to the extractor's prompt.")
    extract_tokens_per_day: int | None = Field(None, description="At most the installation's.")
    max_user_mb: float | None = Field(None, description="At most the installation's.")


class TenantDefaults(Output):
    tenant: str
    policy: str | None
    reads: list[str] = Field(alias="with")
    extract_instructions: str | None
    extract_tokens_per_day: int | None
    max_user_mb: float | None
    policies: list[str]
    installation: dict[str, float] = Field(
        description="The limits that hold unless these are lower; 0 is none."
    )


class UsageQuery(Input):
    since: Time | None = Field(
        None, description="The first day, in UTC; 29 days before `until` unless given."
    )
    until: Time | None = Field(None, description="The last day; today unless given.")
    user: str | None = None
    limit: int = Field(1000, ge=1, le=10_000)
    cursor: str | None = None


class ModelCalls(Output):
    model: str
    calls: int
    tokens_in: int
    tokens_out: int


class UsersDay(Output):
    day: str
    tenant: str
    user: str
    requests: int
    tokens_sent: int
    tokens_saved: int
    calls: list[ModelCalls] = Field(description="memthru's own.")


class Usage(Output):
    usage: list[UsersDay]
    next: str | None


@endpoint("GET", "/api/users", {200: Users}, query=UsersQuery, admin=True)
def list_users(call: Call, query: UsersQuery) -> dict[str, Any]:
    """The tenant's users and their personas, by name."""
    return call.tenant.users(**dict(query))


@endpoint("DELETE", "/api/users/{user}", {200: Receipt}, admin=True)
def delete_user(call: Call) -> dict[str, Any]:
    """Erase all of a user's personas, their keys and their name."""
    return call.tenant.delete_user(call.id)


@endpoint("GET", "/api/shared", {200: SharedMemories}, admin=True)
def list_shared(call: Call) -> dict[str, Any]:
    """The tenant's shared memories. Writing to a name with `X-Memory-Shared` makes one."""
    return {"shared": call.tenant.shared()}


@endpoint("DELETE", "/api/shared/{name}", {200: Receipt}, admin=True)
def delete_shared(call: Call) -> dict[str, Any]:
    """Erase a shared memory."""
    return call.tenant.delete_shared(call.id)


@endpoint("GET", "/api/keys", {200: KeyList}, query=KeysQuery, admin=True)
def list_keys(call: Call, query: KeysQuery) -> dict[str, Any]:
    """The tenant's keys, without their secrets. Those in the settings are not listed."""
    return {"keys": list(map(keys.public, call.memory.keys.listed(call.names.tenant, query.user)))}


@endpoint("POST", "/api/keys", {201: MadeKey}, body=NewKey, admin=True)
def create_key(call: Call, body: NewKey) -> dict[str, Any]:
    """Make a key. Its rate limit cannot be above that of the key that asks."""
    key, secret = call.memory.keys.create(call.tenant.name, **dict(body), by=call.caller)
    return keys.public(key) | {"key": secret}


@endpoint("DELETE", "/api/keys/{id}", {200: Key}, admin=True)
def revoke_key(call: Call) -> dict[str, Any]:
    """Revoke a key. When this answers, every server refuses it."""
    return keys.public(call.memory.keys.revoke(call.id, tenant=call.names.tenant))


@endpoint("GET", "/api/tenant", {200: TenantDefaults}, admin=True)
def get_tenant(call: Call) -> dict[str, Any]:
    """The defaults of the tenant's users."""
    return call.tenant.defaults()


@endpoint("PATCH", "/api/tenant", {200: TenantDefaults}, body=NewDefaults, admin=True)
def set_tenant(call: Call, body: NewDefaults) -> dict[str, Any]:
    """Change the defaults that are given. They hold from the next request."""
    return call.tenant.set_defaults(body.model_dump(by_alias=True, exclude_unset=True))


@endpoint("GET", "/api/usage", {200: Usage}, query=UsageQuery, admin=True)
def get_usage(call: Call, query: UsageQuery) -> dict[str, Any]:
    """By day and user: requests, tokens sent and saved, and memthru's own calls by model."""
    since, until = (time and time.date() for time in (query.since, query.until))
    return call.tenant.usage(since, until, query.user, query.limit, query.cursor)
