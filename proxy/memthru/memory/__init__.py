"""An installation's memory. `open_memory` opens it, and `memory.space(...)` is the handle on one space."""

from memthru.memory.handle import Handle
from memthru.memory.parts import Memory, open_memory

__all__ = ["Handle", "Memory", "open_memory"]
