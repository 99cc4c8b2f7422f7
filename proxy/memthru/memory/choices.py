"""A space's own policy, and its two dials."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

from memthru.errors import BadRequest
from memthru.notes import Space
from memthru.policy import Policies, Policy
from memthru.policy.recall import Depth, Initiative
from memthru.store import spaces
from memthru.store.database import Database

UNSET = "default"
"""Given for a choice, this gives it back to the installation or the policy."""


PolicyOf = Callable[[Space], Policy]


@dataclass(frozen=True)
class Chosen:
    """What is in force."""

    policy: str
    depth: str
    initiative: str
    own: dict[str, str]
    """Those that were set for this space."""
    policies: list[str]
    """The policies that it can have."""


@dataclass(frozen=True)
class Choices:
    _space: Space
    _db: Database
    _policies: Policies

    def get(self) -> Chosen:
        with self._db.read() as conn:
            state = spaces.state(conn, self._space)
        policy = self._policies.for_space(state.chosen)
        return Chosen(
            policy.name, policy.recall.depth, policy.recall.initiative, state.own, self._policies.names
        )

    def set(
        self,
        policy: str | None = None,
        depth: str | None = None,
        initiative: str | None = None,
    ) -> Chosen:
        """None leaves a choice as it is."""
        given = {"policy": policy, "depth": depth, "initiative": initiative}
        allowed = {
            "policy": self._policies.names,
            "depth": get_args(Depth),
            "initiative": get_args(Initiative),
        }
        for name, value in given.items():
            if value not in (None, UNSET, *allowed[name]):
                raise BadRequest(f"{name} must be one of {', '.join(allowed[name])} or {UNSET}", param=name)
        with self._db.write(self._space) as change:
            own = spaces.state(change.conn, self._space).own | {
                name: value for name, value in given.items() if value
            }
            spaces.choose(change, {name: value for name, value in own.items() if value != UNSET})
        return self.get()
