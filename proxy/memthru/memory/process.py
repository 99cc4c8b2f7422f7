"""Settings of the interpreter and the allocator that suit a server."""

import ctypes
import gc
import platform
import sys

# A request lets go of the interpreter at each query, and by default waits up to 5 ms to get it back.
_SWITCH_SECONDS = 0.0005
# At the default of 700, the collector runs several times in one request and hundreds of times in loading a space.
_YOUNG_OBJECTS = 20_000
_M_ARENA_MAX, _ARENAS = -8, 2
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def tune() -> None:
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(_YOUNG_OBJECTS)
    if _GLIBC:
        # Else each of a hundred threads keeps a heap of its own, as large as it ever was.
        _GLIBC.mallopt(_M_ARENA_MAX, _ARENAS)


def give_back_memory() -> None:
    """Return freed memory to the system, which glibc seldom does unasked."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
