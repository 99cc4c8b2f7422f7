"""The tables of a policy file. The defaults are those of `hybrid`."""

from datetime import time
from typing import Literal

from pydantic import Field

from memthru.policy.recall import RecallPolicy
from memthru.policy.section import Section


class WindowPolicy(Section):
    budget: int = Field(32_000, gt=0)
    share: float = Field(0.75, gt=0, le=1)
    """The most of the model's window that the budget may take."""
    trim: bool = True
    keep: float = Field(0.6, gt=0, le=1)
    """A cut trims down to this share of the budget."""
    messages: int = Field(0, ge=0)
    """The most messages of history to forward, in whole turns; 0 leaves it to the budget."""
    clear_tools: bool = True
    """At a cut, old tool results become short stubs."""
    keep_tools: int = Field(3, ge=0)
    """How many of the newest results stay."""
    boundary: Literal["persistent", "daily", "idle"] = "persistent"
    reset_at: time = time(4)
    idle_minutes: int = Field(120, gt=0)


class ProfilePolicy(Section):
    budget: int = Field(250, ge=0)
    """Tokens for the profile, beside the recall budget; 0 turns it off."""


class PinPolicy(Section):
    budget: int = Field(1000, ge=0)
    """Pins are never dropped; past this, the nightly pass suggests which to unpin."""


class FragmentPolicy(Section):
    budget: int = Field(400, ge=0)
    scan_depth: int = Field(1, ge=1)
    """How many of the newest messages are searched for keywords, where a fragment does not say."""


class FactPolicy(Section):
    extract: bool = True
    quiet_seconds: float = Field(5, ge=0)
    roleplay: bool = False
    """Keep what is said in a story apart from the user's biography."""


class SummaryPolicy(Section):
    scope: Literal["none", "conversation", "space"] = "conversation"
    budget: int = Field(800, gt=0)
    start: float = Field(0.5, gt=0, le=1)
    """A conversation's summary is prepared once its prompt fills this share of the budget."""
    quiet_seconds: float = Field(5, ge=0)


class SavePolicy(Section):
    replies: bool = True
    secrets: bool = False
    """Store API keys, private keys and card numbers."""
    retention_days: int = Field(0, ge=0)
    """Erase unpinned notes after this many days; 0 keeps them."""


class ForgetPolicy(Section):
    plain: bool = True
    """Act on a request in ordinary words, such as "please forget my address"."""


class NightlyPolicy(Section):
    enabled: bool = True
    at: time = time(3)


class Policy(Section):
    version: Literal[1]
    name: str = ""
    description: str = ""
    commands: bool = True
    window: WindowPolicy = WindowPolicy()
    recall: RecallPolicy = RecallPolicy()
    profile: ProfilePolicy = ProfilePolicy()
    pins: PinPolicy = PinPolicy()
    fragments: FragmentPolicy = FragmentPolicy()
    facts: FactPolicy = FactPolicy()
    summary: SummaryPolicy = SummaryPolicy()
    save: SavePolicy = SavePolicy()
    forget: ForgetPolicy = ForgetPolicy()
    nightly: NightlyPolicy = NightlyPolicy()

    def ranked(self) -> "Policy":
        """This policy with notes chosen by how well they fit, and none for being new."""
        recall = self.recall if self.recall.select == "ranked" else RecallPolicy(depth=self.recall.depth)
        return self.model_copy(update={"recall": recall}).with_recall(recent_days=0)

    def with_recall(self, **changes: object) -> "Policy":
        """This policy with some keys of `[recall]` changed: a request's budget, or a space's dials."""
        return self.model_copy(update={"recall": self.recall.model_copy(update=changes)}) if changes else self
