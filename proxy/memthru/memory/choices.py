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
from memthru.store.spaces import PAUSED

UNSET = "default"
"""Given for a choice, this gives it back to the installation or the policy."""


PolicyOf = Callable[[Space], Policy]


@dataclass(frozen=True)
class Chosen:
    """What is in force."""

    policy: str
    depth: str
    initiative: str
    paused: bool
    """Its chats neither recall nor store."""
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
        own = {name: value for name, value in state.own.items() if name != PAUSED}
        recall = policy.recall
        return Chosen(policy.name, recall.depth, recall.initiative, state.paused, own, self._policies.names)

    def undialled(self) -> Policy:
        """The space's policy, with the dials where its file has them."""
        return self._policies.named(self.get().policy)

    def set(
        self,
        policy: str | None = None,
        depth: str | None = None,
        initiative: str | None = None,
        paused: bool | None = None,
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
        given[PAUSED] = None if paused is None else "yes" if paused else UNSET
        with self._db.write(self._space) as change:
            own = spaces.state(change.conn, self._space).own | {
                name: value for name, value in given.items() if value
            }
            spaces.choose(change, {name: value for name, value in own.items() if value != UNSET})
        return self.get()
