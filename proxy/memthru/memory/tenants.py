"""Administering a tenant: its users, its shared memories, its defaults and its usage."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import date, timedelta
from itertools import groupby
from typing import Any

from memthru.errors import BadRequest, NotFound
from memthru.fingerprints import Fingerprints
from memthru.memory.choices import UNSET
from memthru.memory.forgets import Receipt, Storage
from memthru.memory.handle import Handle
from memthru.memory.keys import Keys
from memthru.notes import DEFAULT, SHARED, Space, iso, now, storable
from memthru.policy import Policies
from memthru.settings import Settings
from memthru.store import ledger, spaces, tenants, usage, users
from memthru.store.database import Database
from memthru.text.names import checked_name, names_to_read, shared_name

_LIMITS = ("extract_tokens_per_day", "max_user_mb")
_LONGEST_INSTRUCTIONS = 2000
_USUAL_DAYS = 30


@dataclass(frozen=True)
class Tenant:
    _name: str | None
    _db: Database
    _settings: Settings
    _policies: Policies
    _keys: Keys
    _storage: Storage
    _open: Callable[[Space], Handle]
    _fingerprints: Fingerprints

    @property
    def name(self) -> str:
        """The admin key and the commands need not name the tenant where there is only one."""
        if self._name is not None:
            return self._name
        with self._db.read() as conn:
            found = {*tenants.names(conn, 10), *(key.tenant for key in self._settings.keys)}
        if len(found) > 1:
            raise BadRequest(
                f"there are several tenants ({', '.join(sorted(found)[:10])}); name one in X-Memory-Tenant or --tenant",
                param="X-Memory-Tenant",
            )
        return min(found, default=DEFAULT)

    def users(self, q: str = "", limit: int = 100, cursor: str | None = None) -> dict[str, Any]:
        """By name. With `q`, those whose name holds it."""
        with self._db.read() as conn:
            found = users.listed(conn, self._name, storable(q), _after(cursor, 2), limit + 1)
        listed = [
            _user(*names, list(held))
            for names, held in groupby(found, lambda one: (one.space.tenant, one.space.user))
        ]
        return {"users": listed[:limit], "next": _next(listed, limit, "tenant", "user")}

    def shared(self) -> list[dict[str, Any]]:
        with self._db.read() as conn:
            found = users.shared(conn, self._name)
        return [
            {"tenant": one.space.tenant, "name": one.space.persona, "notes": one.notes, "bytes": one.bytes}
            for one in found
        ]

    def delete_user(self, user: str) -> dict[str, Any]:
        """Erase all of a user's personas, internal notes included, and then their keys and their name."""
        checked_name(user, "the user", self._settings.max_id_length)
        with self._db.read() as conn:
            theirs = [state.space for state in spaces.listed(conn, self._name, user)]
        keys = self._keys.listed(self._name, user)
        owners = {one.tenant for one in theirs} | {key.tenant for key in keys}
        if not owners:
            raise NotFound(f"there is no user {user[:80]!r}; list the users for their names")
        tenant = owners.pop() if len(owners) == 1 else self.name
        # The keys go first, so that nothing is written behind the forget.
        for key in keys:
            if key.revoked_at is None:
                self._keys.revoke(key.id)
        receipt = self._erase(theirs)
        receipt["erased"] |= {"personas": len(theirs), "keys": len(keys)}
        with self._db.transaction() as conn:
            users.drop_name(conn, tenant, user)
            ledger.add(conn, ledger.entry("deletion", user=self._fingerprints.mark("user", tenant, user)))
        self._storage.reclaim_names()
        if any((key.tenant, key.user) == (tenant, user) for key in self._settings.keys):
            receipt["out_of_reach"].append("their key in MEMTHRU_KEYS; take it out there and restart")
        return receipt

    def delete_shared(self, name: str) -> dict[str, Any]:
        name = shared_name(name, "the name", self._settings.max_id_length)
        with self._db.read() as conn:
            found = [
                one.space for one in spaces.listed(conn, self._name, SHARED) if one.space.persona == name
            ]
        if not found:
            raise NotFound(f"there is no shared memory {name[:80]!r}; list them for their names")
        return self._erase(found if len(found) == 1 else [Space.shared(self.name, name)])

    def _erase(self, whole: list[Space]) -> dict[str, Any]:
        if not whole:
            return {"erased": {}, "remaining": 0, "out_of_reach": []}
        receipt = self._open(whole[0]).forgets.forget(everything=True, all_personas=True, confirm=True)
        assert isinstance(receipt, Receipt), "a confirmed forget is never held"
        with self._db.transaction() as conn:
            users.drop_spaces(conn, whole)
        return receipt.public()

    def defaults(self) -> dict[str, Any]:
        name = self.name
        with self._db.read() as conn:
            shown = asdict(tenants.get(conn, name))
        ceilings = {limit: getattr(self._settings, limit) for limit in _LIMITS}
        rest = {"with": list(shown.pop("reads")), **shown}
        return {"tenant": name, **rest, "policies": self._policies.names, "installation": ceilings}

    def set_defaults(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Change those that are given. None, or an empty one, gives a choice back to the installation."""
        name = self.name
        changes: dict[str, Any] = {field: value or None for field, value in given.items()}
        if "with" in changes:
            changes["reads"] = names_to_read(changes.pop("with") or (), "with", self._settings.max_id_length)
        if changes.get("policy") == UNSET:
            changes["policy"] = None
        if changes.get("policy") not in (None, *self._policies.names):
            raise BadRequest(
                f"policy must be one of {', '.join(self._policies.names)} or {UNSET}", param="policy"
            )
        if len(changes.get("extract_instructions") or "") > _LONGEST_INSTRUCTIONS:
            raise BadRequest(
                f"extract_instructions go with every call, and take at most {_LONGEST_INSTRUCTIONS:,} characters",
                param="extract_instructions",
            )
        for limit in _LIMITS:
            most = getattr(self._settings, limit)
            if given.get(limit) is not None and not 0 <= given[limit] <= (most or 10**12):
                raise BadRequest(
                    f"{limit} must be between 0 and the installation's {most or 10**12:,.0f} (MEMTHRU_{limit.upper()})",
                    param=limit,
                )
        with self._db.transaction() as conn:
            tenants.put(conn, name, replace(tenants.lock(conn, name), **changes))
        return self.defaults()

    def usage(
        self,
        since: date | None = None,
        until: date | None = None,
        user: str | None = None,
        limit: int = 1000,
        cursor: str | None = None,
    ) -> dict[str, Any]:
        """By day and user, oldest first. Both days count; without them it is the last thirty."""
        with self._db.read() as conn:
            rows = usage.listed(conn, self._name, user, *_days(since, until), _after(cursor, 3), limit + 1)
        listed = [_used(list(counts)) for _, counts in groupby(rows, lambda row: row[:3])]
        following = _next(listed, limit, "day", "tenant", "user")
        return {"usage": [one | {"user": _shown(one["user"])} for one in listed[:limit]], "next": following}

    def usage_by_day(self) -> list[dict[str, Any]]:
        name = self.name
        with self._db.read() as conn:
            return usage.by_day(conn, name, *_days(None, None))


def _user(tenant: str, user: str, held: list[users.Holding]) -> dict[str, Any]:
    def counts(some: list[users.Holding]) -> dict[str, Any]:
        notes, size = sum(one.notes for one in some), sum(one.bytes for one in some)
        return {"notes": notes, "bytes": size, "last_active": iso(max(one.active_at for one in some))}

    personas = [{"persona": one.space.persona, **counts([one])} for one in held]
    return {"tenant": tenant, "user": user, **counts(held), "personas": personas}


def _used(rows: list[usage.Counts]) -> dict[str, Any]:
    day, tenant, user = rows[0][:3]
    chats = {"requests": sum(row.requests for row in rows), "tokens_sent": sum(row.sent for row in rows)}
    calls = [
        {"model": row.model, "calls": row.calls, "tokens_in": row.tokens_in, "tokens_out": row.tokens_out}
        for row in rows
        if row.model
    ]
    saved = sum(row.saved for row in rows)
    return {"day": day, "tenant": tenant, "user": user, **chats, "tokens_saved": saved, "calls": calls}


def _shown(user: str) -> str:
    return "(shared)" if user == SHARED else user or "(deleted)"


def _days(since: date | None, until: date | None) -> tuple[date, date]:
    until = until or max(now().date(), since or date.min)
    since = since or until - timedelta(_USUAL_DAYS - 1)
    if since > until:
        raise BadRequest("since is after until", param="since")
    return since, until


def _next(listed: list[dict[str, Any]], limit: int, *names: str) -> str | None:
    if len(listed) <= limit:
        return None
    return (
        urlsafe_b64encode(json.dumps([listed[limit - 1][name] for name in names]).encode())
        .decode()
        .rstrip("=")
    )


def _after(cursor: str | None, parts: int) -> tuple[str, ...] | None:
    if not cursor:
        return None
    with suppress(ValueError, RecursionError):
        names = json.loads(urlsafe_b64decode(cursor + "=="))
        if isinstance(names, list) and [type(name) for name in names] == [str] * parts:
            return tuple(map(storable, names))
    raise BadRequest("cursor must be the `next` of an earlier page", param="cursor")
