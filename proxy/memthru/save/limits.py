"""The two caps on a user: the bytes that they hold, and the tokens of memthru's own model calls in a day."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from math import ceil
from typing import NamedTuple

from memthru.errors import RateLimited, TooLarge
from memthru.jobs.worker import Later
from memthru.notes import Note, Space
from memthru.settings import Settings
from memthru.store import spaces, tenants, usage, users
from memthru.store.database import Change, Connection, Database
from memthru.store.tenants import Defaults

MIB = 2**20
_SMALL_WRITE = 128 * 2**10
# Roughly what the extractor reads at once, and what its prompt and its answer add.
_MESSAGES_A_CALL, _CHARACTERS_A_CALL, _TOKENS_A_CALL = 12, 3600, 1600
_DAY = 86_400
# A job that waits looks again this often, in case the allowance was raised.
_RECHECK = 900


class Limits(NamedTuple):
    """0 is no limit."""

    bytes: int
    tokens: int

    @classmethod
    def of(cls, settings: Settings, tenant: Defaults) -> "Limits":
        """A tenant can lower the installation's limits, and not raise them."""
        size = min(filter(None, (settings.max_user_mb, tenant.max_user_mb)), default=0)
        tokens = min(
            filter(None, (settings.extract_tokens_per_day, tenant.extract_tokens_per_day)), default=0
        )
        return cls(max(round(size * MIB), bool(size)), tokens)

    def full(self, held: int) -> bool:
        return 0 < self.bytes <= held


class Quota(NamedTuple):
    settings: Settings

    def check(self, change: Change, size: int) -> None:
        """Refuse a write of `size` bytes. A small one may cross the limit, and the memory is then full."""
        state = spaces.state(change.conn, change.space)
        most, held = Limits.of(self.settings, state.tenant), state.user_bytes + change.grew
        if size > 0 and (most.full(held) or most.full(held + size - _SMALL_WRITE)):
            raise TooLarge(no_room(most.bytes), code="quota_exceeded")


class AllowanceSpent(Later, RateLimited):
    """A job waits. Work on demand goes on without the model."""

    def __init__(self, limit: int) -> None:
        RateLimited.__init__(self, no_tokens(limit))
        self.seconds = min(_DAY - time.time() % _DAY + 1, _RECHECK)


def no_room(limit: int) -> str:
    return (
        f"this memory has no room under its limit of {limit / MIB:,.4g} MiB, so nothing new is stored; "
        "forget something, or raise MEMTHRU_MAX_USER_MB or the tenant's max_user_mb"
    )


def no_tokens(limit: int) -> str:
    return (
        f"today's allowance of {limit:,} tokens for facts and summaries is spent (MEMTHRU_EXTRACT_TOKENS_PER_DAY); "
        "they wait for midnight UTC, and messages are still stored and recalled"
    )


def reserve(db: Database, settings: Settings, space: Space, day: str, prompt: int, answer: int) -> None:
    """Charge a call before it is made, so that calls on other replicas count it. Its prompt must fit."""
    with db.transaction() as conn:
        limit = Limits.of(settings, tenants.get(conn, space.tenant)).tokens
        before = usage.add(conn, space, day=day)
        fits = not limit or before + prompt <= limit
        # The rest of an allowance that is too small for a call goes too, so that the status shows it as spent.
        usage.add(conn, space, day=day, charged=prompt + answer if fits else max(limit - before, 0))
    if not fits:
        raise AllowanceSpent(limit)


def reached(conn: Connection, settings: Settings, tenant: str | None) -> dict[str, int]:
    """How many users are at each cap, in a tenant or in all."""
    usual = Limits.of(settings, Defaults())
    own = {name: Limits.of(settings, defaults) for name, defaults in tenants.listed(conn).items()}
    size, tokens = (min(filter(None, each), default=0) for each in zip(usual, *own.values(), strict=True))
    holding = users.holding_at_least(conn, tenant, size) if size else []
    charged = usage.charged_today(conn, tenant, None, tokens) if tokens else []
    return {
        "storage": sum(own.get(name, usual).full(held) for name, held in holding),
        "tokens": sum(0 < own.get(name, usual).tokens <= spent for name, spent in charged),
    }


def with_estimate(incoming: Iterable[Note], tell: Callable[[str], None]) -> Iterator[Note]:
    """Pass an import's notes on, and then say what extracting facts from them would take."""
    messages: Counter[str | None] = Counter()
    characters: Counter[str | None] = Counter()
    for note in incoming:
        if note.kind == "message" and note.source == "said":
            messages[note.conversation] += 1
            characters[note.conversation] += min(len(note.text), _CHARACTERS_A_CALL)
        yield note
    calls = sum(
        ceil(max(messages[chat] / _MESSAGES_A_CALL, characters[chat] / _CHARACTERS_A_CALL))
        for chat in messages
    )
    tokens = calls * _TOKENS_A_CALL + characters.total() // 4
    tell(
        f"estimate for extracting facts: up to about {tokens:,} tokens, in {calls:,} billed call{'s' * (calls != 1)}"
    )
