"""A space's profile, as the next new chat would get it."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

from memthru import tokens
from memthru.ask import profile
from memthru.ask.profile import Line
from memthru.memory.choices import PolicyOf
from memthru.notes import Note, Space, now
from memthru.store import notes
from memthru.store.database import Database


class Profile(NamedTuple):
    lines: list[Line]
    """In the order shown."""
    pins: list[Note]
    """The user's own, which go with the profile and have their own budget."""
    text: str
    """All of it, as the model reads it."""
    tokens: int
    budget: int

    def public(self) -> dict[str, Any]:
        """A message comes once, with the sentences that are shown."""
        shown: dict[str, dict[str, Any]] = {}
        for line in self.lines:
            entry = shown.setdefault(line.note.id, line.note.public() | {"role": line.role, "shown": ""})
            entry["shown"] = f"{entry['shown']} {line.text}".strip()
        return {
            "notes": list(shown.values()),
            "text": self.text,
            "tokens": self.tokens,
            "budget": self.budget,
        }


@dataclass(frozen=True)
class Profiles:
    _space: Space
    _db: Database
    _zone: tzinfo
    _policy_of: PolicyOf

    def __call__(self, time: datetime | None = None) -> Profile:
        policy, zone = self._policy_of(self._space), self._zone
        time = (time or now()).astimezone(zone)
        with self._db.read() as conn:
            lines = profile.current(conn, self._space, policy, time, zone)
            pins = [pin for pin in notes.pins(conn, self._space) if pin.pinned_by_user]
        text = profile.render(lines, pins, {pin.id for pin in pins if pin.past}, time.date(), zone)
        used = tokens.count(profile.render(lines, (), (), time.date(), zone))
        return Profile(profile.in_order(lines), pins, text, used, policy.profile.budget)
