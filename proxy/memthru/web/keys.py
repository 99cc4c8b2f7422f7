"""Telling who holds a key, and holding each key to its rate."""

import hmac
import math
import time
from collections.abc import Mapping

from cachetools import LRUCache

from memthru import threads
from memthru.errors import RateLimited, StoreError
from memthru.memory import Memory, keys
from memthru.memory.keys import Caller
from memthru.upstream.headers import CREDENTIALS
from memthru.web.callers import wrong_key

_RETRY_SECONDS = 2.0


class Authenticator:
    """Used from the event loop only. What the database said holds for `keys.LEASE` seconds and no longer."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._configured = memory.keys.configured()
        self._leases: LRUCache[str, tuple[float, Caller]] = LRUCache(10_000)
        self._allowances: LRUCache[str, tuple[float, float]] = LRUCache(100_000)
        self._keyless_until = 0.0
        self.were_required = memory.keys.required()

    async def required(self) -> bool:
        """Once true it stays true, so that a server that listens beyond loopback never falls open."""
        asked = time.monotonic()
        if not self.were_required and asked >= self._keyless_until:
            try:
                found = await threads.run("ask", self._memory.keys.required)
            except StoreError:
                # No key can be made while the database is down, and chat must go on.
                self._keyless_until = time.monotonic() + _RETRY_SECONDS
            else:
                self.were_required |= found
                self._keyless_until = asked + keys.LEASE
        return self.were_required

    async def by_secret(self, secret: str) -> Caller:
        """The holder of a key, charged for one request. Raises Unauthorized, RateLimited or StoreError."""
        digest = self._memory.keys.digest(secret)
        if digest not in self._configured and not secret.startswith(keys.PREFIX):
            raise wrong_key()
        return await self.by_digest(digest)

    async def by_digest(self, digest: str) -> Caller:
        """The same for a `Caller.digest` that the asker has proved, as the panel does with a signed cookie."""
        caller = self._configured.get(digest) or await self._stored(digest)
        self._charge(caller)
        return caller

    def is_for_metrics(self, secret: str) -> bool:
        """The key that opens /metrics alone, so that Prometheus need not hold the admin key."""
        key = self._memory.settings.metrics_key
        return key is not None and hmac.compare_digest(
            key.get_secret_value().strip().encode(), secret.encode()
        )

    def without_ours(self, headers: Mapping[str, str]) -> dict[str, str]:
        """A client's headers with every memthru key taken out, even one that was not used to get in."""
        kept = dict(headers)
        kept.pop("x-memory-key", None)
        for name in CREDENTIALS:
            value = kept.get(name, "").encode("latin-1").decode("utf-8", "replace").strip()
            if value and (self.is_ours(value) or self.is_ours(value.partition(" ")[2].strip())):
                del kept[name]
        return kept

    def is_ours(self, secret: str) -> bool:
        configured = self._memory.keys.digest(secret) in self._configured
        return configured or secret.startswith(keys.PREFIX) or self.is_for_metrics(secret)

    async def _stored(self, digest: str) -> Caller:
        asked = time.monotonic()
        lease = self._leases.get(digest)
        if lease and asked < lease[0]:
            return lease[1]
        caller = await threads.run("ask", self._memory.keys.stored, digest)
        if caller is None:
            raise wrong_key()
        self._leases[digest] = (asked + keys.LEASE, caller)
        return caller

    def _charge(self, caller: Caller) -> None:
        """A token bucket that holds one minute's requests."""
        limit = caller.rate_limit
        if not limit:
            return
        now = time.monotonic()
        left, then = self._allowances.get(caller.digest, (limit, now))
        left = min(limit, left + (now - then) * limit / 60)
        if left < 1:
            wait = math.ceil((1 - left) * 60 / limit)
            raise RateLimited(
                f"this key's rate limit is {limit} requests a minute; try again in {wait} s",
                headers={"Retry-After": str(wait)},
            )
        self._allowances[caller.digest] = (left - 1, now)
