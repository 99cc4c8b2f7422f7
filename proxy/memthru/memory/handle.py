"""The handle on one space: everything that an entrance can do with it, in groups."""

from collections.abc import Collection
from datetime import tzinfo
from typing import TYPE_CHECKING

from memthru.memory.choices import Choices
from memthru.memory.facts import Facts
from memthru.memory.forgets import Forgets
from memthru.memory.fragments import Fragments
from memthru.memory.health import Status
from memthru.memory.jobs import Jobs
from memthru.memory.keys import Caller
from memthru.memory.messages import Messages
from memthru.memory.nightly import Nightly
from memthru.memory.notes import Notes
from memthru.memory.profile import Profiles
from memthru.memory.replies import Replies
from memthru.memory.reviews import Reviews
from memthru.memory.search import Searches
from memthru.notes import Space
from memthru.policy import Policy
from memthru.text.names import names_to_read

if TYPE_CHECKING:
    from memthru.memory.files import Files
    from memthru.memory.parts import Memory
    from memthru.memory.sync import SyncedFolders


class Handle:
    """Made by `Memory.space`. It holds no state, and gives each group the parts that it uses."""

    def __init__(self, memory: "Memory", space: Space, grants: Collection[str]) -> None:
        self._memory, self._grants = memory, grants
        self.space = space

    @property
    def policy(self) -> Policy:
        return self._memory.policy_of(self.space)

    @property
    def zone(self) -> tzinfo:
        return self._memory.settings.zone

    def status(self) -> Status:
        return self._memory.health.status(space=self.space)

    def beside(self, caller: Caller, names: str, source: str) -> dict[str, Space]:
        """The further memories in a list such as "handbook,me", if the caller may read them."""
        if not (asked := names_to_read(names, source, self._memory.settings.max_id_length)):
            return {}
        return caller.reads(self.space, asked, self._memory.tenant(self.space.tenant).defaults()["with"])

    def elsewhere(self, caller: Caller, limit: int = 20) -> list[Space]:
        """The other spaces that have notes, of those that the caller may see: the answer to an empty list."""
        return [space for space in self._memory.spaces.with_notes(caller, limit + 1) if space != self.space][
            :limit
        ]

    @property
    def notes(self) -> Notes:
        m = self._memory
        return Notes(self.space, m.db, m.settings, m.policy_of, m.guards, m.forgetter, self.reviews, m.models)

    @property
    def profile(self) -> Profiles:
        return Profiles(self.space, self._memory.db, self.zone, self._memory.policy_of)

    @property
    def messages(self) -> Messages:
        m = self._memory
        return Messages(self.space, m.db, m.settings, m.fingerprints, m.policy_of, m.guards, m.models)

    @property
    def facts(self) -> Facts:
        return Facts(self.space, self._memory.db)

    @property
    def fragments(self) -> Fragments:
        return Fragments(self.space, self._memory.db, self._memory.recall)

    @property
    def search(self) -> Searches:
        m = self._memory
        return Searches(self.space, m.db, m.settings, m.policies, m.recall)

    @property
    def replies(self) -> Replies:
        return Replies(self.space, self._memory.db, self._memory.settings, self._grants)

    @property
    def forgets(self) -> Forgets:
        m = self._memory
        return Forgets(self.space, m.db, m.policy_of, m.forgetter, m.forget_requests, m.storage)

    @property
    def reviews(self) -> Reviews:
        m = self._memory
        return Reviews(self.space, m.db, m.fingerprints, m.forgetter)

    @property
    def nightly(self) -> Nightly:
        m = self._memory
        return Nightly(self.space, m.db, m.settings, m.fingerprints, m.policy_of, m.models, self.reviews)

    @property
    def choices(self) -> Choices:
        return Choices(self.space, self._memory.db, self._memory.policies)

    @property
    def jobs(self) -> Jobs:
        m = self._memory
        return Jobs(self.space, m.db, m.saves, m.worker, m.space)

    @property
    def files(self) -> "Files":
        # The readers of every format are slow to import, and most processes never need them.
        from memthru.memory.files import Files

        m = self._memory
        return Files(self.space, m.db, m.settings, m.fingerprints, m.policy_of, m.guards, m.models, m.worker)

    @property
    def folders(self) -> "SyncedFolders":
        from memthru.memory.sync import SyncedFolders

        m = self._memory
        return SyncedFolders(
            self.space,
            m.db,
            m.settings,
            m.fingerprints,
            m.policy_of,
            m.guards,
            m.forgetter,
            m.folders,
            self.notes,
        )
