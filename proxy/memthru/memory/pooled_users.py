"""Noticing that several people share one space, where each would be told the others' notes."""

import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress

from cachetools import LRUCache

from memthru.errors import StoreError
from memthru.notes import Space
from memthru.policy import Policy
from memthru.store import health, meta
from memthru.store.database import Database
from memthru.text.proper_names import introduced

_WARN_FOR = 24 * 3600
_RECORD_EVERY = 3600
_MESSAGES = 2000
_RANDOM = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

FIX = "give each person a key, an X-Memory-User header or a /u/{user}/v1 address of their own"


class AppUsers:
    """Watches the apps' own user ids, which a user's key or a fixed header overrules. It keeps only hashes."""

    def __init__(self, counted: Collection[str]) -> None:
        self._counted = counted
        self._last: LRUCache[tuple[str, str], int] = LRUCache(10_000)
        self._recorded: LRUCache[str, float] = LRUCache(1000)

    def differ(self, space: Space, ids: Mapping[str, str]) -> bool:
        """True when it is time to `record` that this space was reached under a second id."""
        changed = False
        for field, value in ids.items():
            # An app that sends a random id each time is the reason to stop counting its field.
            if field == "user" and field not in self._counted and _RANDOM.fullmatch(value):
                continue
            changed |= self._last.get((space.id, field), hash(value)) != hash(value)
            self._last[space.id, field] = hash(value)
        if not changed or time.time() < self._recorded.get(space.id, 0) + _RECORD_EVERY:
            return False
        self._recorded[space.id] = time.time()
        return True


def record(db: Database, space: Space) -> None:
    with suppress(StoreError), db.transaction(patience=2) as conn:
        meta.put(conn, _mark(space), str(time.time()))


def sign(db: Database, space: Space, policy: Policy) -> str | None:
    """Why the space looks shared, if it does."""
    with db.read() as conn:
        seen = float(meta.get(conn, _mark(space)) or 0)
        said = health.lately_said(conn, space, _MESSAGES)
    if time.time() < seen + _WARN_FOR:
        why = "its requests carry different user ids of the app's, which are overruled or not counted"
    elif policy.facts.roleplay:
        return None
    elif len({message.speaker for message in said if message.speaker}) > 1:
        why = "its user messages carry different names"
    elif _introductions(said) > 1:
        why = "the user gave different names in different chats"
    else:
        return None
    return f"several people seem to share one space, {space}: {why}"


def _introductions(said: list[health.SaidText]) -> int:
    """How many people introduced themselves: one to a chat, and Sam may be Samira."""
    by_chat: dict[str | None, str] = {}
    for message in said:
        if name := introduced(message.opening):
            by_chat.setdefault(message.conversation, name)
    names = set(by_chat.values())
    return sum(not any(other != name and other.startswith(name) for other in names) for name in names)


def _mark(space: Space) -> str:
    return f"shared/{space.id}"
