"""What went with a turn, so that every later request can show the same bytes there."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """Ids and numbers only. Places in the conversation are depths, which an app's own trimming leaves true."""

    first: int = 0
    carried_from: int = 0
    """The cut. A turn inherits it, and the fields below, from its parent."""
    floor: int = 0
    """Where the conversation last started afresh."""
    missing: int = 0
    """How many earlier turns the app had left out."""
    cleared: list[int] = field(default_factory=list)
    """Which tool results are shortened: a `Clearing`, with depths for its turns."""
    summary: list[str] = field(default_factory=list)
    past_pins: list[str] = field(default_factory=list)
    """Pinned facts that are shown as replaced. One that is replaced in the background joins at the next cut."""
    profile: list[list[Any]] = field(default_factory=list)
    """The profile's entries, which stay until the next cut or a person's change."""
    profile_day: int = 0
    """The ordinal of the day on which they were chosen."""
    seen: int = 0
    """One more than the space's version up to which people's changes are shown. 0 if no profile was chosen."""

    id: str = ""
    """Names this turn's addition: the block, the notice and the corrections."""
    block: dict[str, Any] | None = None
    origins: dict[str, str] = field(default_factory=dict)
    """The memory of each of the block's notes that is another space's."""
    notice: str | None = None
    corrections: list[Any] = field(default_factory=list)
    exempt: list[str] = field(default_factory=list)
    """Tombstones of the values that the user said anew in this turn."""
    options: str = ""
    """A mark of the options that the block was recalled under; empty when memory was off."""
    hampered: bool = False
    """Recall was degraded, so a retry recalls afresh."""
    trace: str | None = None
    prefix: str = ""
    """A digest of all that memthru changed up to this turn, which is what its thinking is bound to."""
    stripped: int = 0
    """How many of this turn's messages lost their thinking, because `prefix` changed in the middle of its tool loop."""

    def to_json(self) -> dict[str, Any]:
        return {name: value for name in self.__slots__ if (value := getattr(self, name))}

    @classmethod
    def from_json(cls, data: dict[str, Any] | None) -> "Record":
        return cls(**data or {})
