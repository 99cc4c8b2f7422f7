"""Keys: making and revoking them, and what each one opens."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from memthru.errors import BadRequest, Forbidden, NotFound
from memthru.fingerprints import Fingerprints
from memthru.notes import DEFAULT, ME, Space, iso, storable
from memthru.settings import Settings
from memthru.store import keys, ledger
from memthru.store.database import Database
from memthru.store.keys import Key
from memthru.text.names import checked_name, names_to_read

PREFIX = "mtk_"
LEASE = 0.25
"""Seconds for which a server may trust what it has read about keys.

Making or revoking one waits that long before it returns, so the change already holds on every replica
and a request seldom pays for a query.
"""


@dataclass(frozen=True, slots=True)
class Caller:
    """What a key opens. A tenant or a user of None is every one."""

    tenant: str | None
    user: str | None = None
    digest: str = ""
    rate_limit: int = 0
    grants: tuple[str, ...] = ()
    """The shared memories that this user's key may read, beside its tenant's."""

    @property
    def admin(self) -> bool:
        return self.tenant is None

    @property
    def keyless(self) -> bool:
        return not self.digest

    def may_see(self, space: Space) -> bool:
        return self.tenant in (None, space.tenant) and self.user in (None, space.user)

    def administers(self) -> None:
        if self.user is not None:
            raise Forbidden("this is for a tenant's key or the admin key, and not for a user's")

    def view_of(self, space: Space) -> Space:
        """A user's own key does not see the internal notes about them."""
        return space if self.user is None else space.for_user()

    def reads(self, space: Space, asked: Sequence[str] | None, default: Sequence[str]) -> dict[str, Space]:
        """The further spaces that a chat in `space` reads: those that it asked for, or else its tenant's default."""
        names = default if asked is None else asked
        for name in names:
            if self.user is not None and name not in (ME, *default, *self.grants):
                raise Forbidden(
                    f"this key may not read the shared memory {name!r}; add it to the key's or the tenant's `with`",
                    param="X-Memory-With",
                )
        return {name: other for name in names if (other := space.beside(name)) != space}


KEYLESS = Caller(DEFAULT)
OWNER = Caller(None)
"""Whoever runs a command: they can read the database anyway."""


@dataclass(frozen=True)
class Keys:
    _db: Database
    _settings: Settings
    _fingerprints: Fingerprints

    def digest(self, secret: str) -> str:
        return self._fingerprints.mark("key", secret)

    def required(self) -> bool:
        """A revoked key counts, so that revoking the last one locks the door instead of removing it."""
        if self._settings.keys or self._settings.admin_key:
            return True
        with self._db.read() as conn:
            return keys.exist(conn)

    def configured(self) -> dict[str, Caller]:
        """The keys in the settings, by digest. They need no database."""
        settings = self._settings
        owners = [(None, None, settings.admin_key)] if settings.admin_key else []
        callers = (
            Caller(tenant, user, self.digest(secret.get_secret_value()), settings.rate_limit if tenant else 0)
            for tenant, user, secret in (*owners, *settings.keys)
        )
        return {caller.digest: caller for caller in callers}

    def stored(self, key_digest: str) -> Caller | None:
        with self._db.read() as conn:
            key = keys.by_digest(conn, key_digest)
        if key is None or key.revoked_at is not None:
            return None
        limit = self._settings.rate_limit if key.rate_limit is None else key.rate_limit
        return Caller(key.tenant, key.user, key.digest, limit, tuple(key.grants or ()))

    def create(
        self,
        tenant: str,
        user: str | None,
        name: str | None = None,
        rate_limit: int | None = None,
        grants: Sequence[str] | str = (),
        by: Caller = OWNER,
    ) -> tuple[Key, str]:
        """A new key, and its secret, which cannot be had again."""
        longest = self._settings.max_id_length
        granted = list(names_to_read(grants, "with", longest))
        if user is not None:
            checked_name(user, "user", longest)
        elif granted:
            raise BadRequest(
                "a tenant's key reads every shared memory; `with` is for a user's key", param="with"
            )
        if by.rate_limit:
            # Else a tenant could lift the limit that the operator has set for it.
            if rate_limit is not None and not 0 < rate_limit <= by.rate_limit:
                raise Forbidden(
                    f"rate_limit must be 1 to {by.rate_limit}, the limit of the key that asks",
                    param="rate_limit",
                )
            rate_limit = rate_limit or min(by.rate_limit, self._settings.rate_limit or by.rate_limit)
        secret, name = PREFIX + secrets.token_urlsafe(32), name and storable(name)
        key = Key(
            digest=self.digest(secret),
            tenant=tenant,
            user=user,
            name=name,
            rate_limit=rate_limit,
            grants=granted or None,
        )
        with self._db.transaction() as conn:
            keys.add(conn, key)
        time.sleep(LEASE)
        return key, secret

    def first_key(self) -> str | None:
        """Given no keys, make one for default/default. Gives its secret for as long as it is not revoked.

        It is derived from the installation's secret, so it can be printed at each start and is stored hashed.
        """
        secret = PREFIX + self._fingerprints.mark("first key")
        first = Key(digest=self.digest(secret), tenant=DEFAULT, user=DEFAULT, name="made at first start")
        if not self.required():
            with self._db.transaction() as conn:
                keys.add(conn, first)
        return secret if self.stored(first.digest) else None

    def listed(self, tenant: str | None = None, user: str | None = None) -> list[Key]:
        with self._db.read() as conn:
            return keys.listed(conn, tenant, user)

    def revoke(self, id_or_secret: str, delete: bool = False, tenant: str | None = None) -> Key:
        """With `tenant`, only one of that tenant's keys."""
        secret_digest = self.digest(id_or_secret)
        if (static := self.configured().get(secret_digest)) and tenant in (None, static.tenant):
            raise BadRequest(
                "that key is in MEMTHRU_KEYS or MEMTHRU_ADMIN_KEY; take it out there and restart"
            )
        with self._db.transaction() as conn:
            key = keys.get(conn, id_or_secret) or keys.by_digest(conn, secret_digest)
            if key is None or tenant not in (None, key.tenant):
                raise NotFound(
                    "no key has that id or secret; memthru keys list and GET /api/keys give the ids"
                )
            key = replace(key, revoked_at=key.revoked_at or time.time())
            (keys.remove if delete else keys.revoke)(conn, key)
            ledger.add(conn, ledger.revocation(key.id))
        time.sleep(LEASE)
        return key


def public(key: Key) -> dict[str, Any]:
    shown = {name: getattr(key, name) for name in ("id", "tenant", "user", "name", "rate_limit")}
    return shown | {"with": key.grants or [], "created": iso(key.created_at), "revoked": iso(key.revoked_at)}
