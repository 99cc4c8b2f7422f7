"""How `memthru wrap` and a server find each other, through files in the data folder.

A server holds `address.lock` and writes `address.json`. Each wrapped program holds a lock in `wrapped/`. The system
frees a lock when its process dies, so neither side is misled by what a crash leaves. `wrap.lock` is held while a
program joins and while a server decides to stop, so that no program joins a server that is about to.
"""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from memthru.settings import Settings


@dataclass(frozen=True)
class Address:
    url: str
    upstreams: dict[str, str]
    """A hash of each upstream setting, since a URL can hold a password."""
    inherited: list[str]
    """The settings that a wrapped program's environment gave."""
    temporary: bool
    """It was started by `wrap`, and stops with the last wrapped program."""

    @classmethod
    def of(
        cls, url: str, settings: Settings, inherited: Sequence[str] = (), temporary: bool = False
    ) -> "Address":
        upstreams = {name: _digest(getattr(settings, name)) for name in ("upstream", "anthropic_upstream")}
        return cls(url, upstreams, list(inherited), temporary)

    def agrees(self, settings: Settings, name: str) -> bool:
        return self.upstreams[name] == _digest(getattr(settings, name))


def _digest(upstream: str | None) -> str:
    return hashlib.sha256(str(upstream).encode()).hexdigest()


class Rendezvous:
    def __init__(self, data: Path) -> None:
        self._data = data
        self._address, self._leases = data / "address.json", data / "wrapped"
        self.log = data / "wrap.log"
        self._serving = False

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Held by a server from before it opens the folder until after it has closed it."""
        with ExitStack() as stack:
            # If the folder is taken or cannot be written, the server's own checks say so.
            with suppress(OSError):
                self._data.mkdir(mode=0o700, parents=True, exist_ok=True)
                stack.enter_context(_lock(self._data / "address.lock", timeout=0.5))
                self.withdraw()
                stack.callback(self.withdraw)
                self._serving = True
            yield

    def publish(self, address: Address) -> None:
        if not self._serving:
            return
        partial = self._address.with_suffix(".partial")
        partial.touch(0o600)
        partial.write_text(json.dumps(asdict(address)))
        partial.replace(self._address)

    def withdraw(self) -> None:
        self._address.unlink(missing_ok=True)

    def has_server(self) -> bool:
        """Whether one is starting, serving or stopping."""
        return _is_held(self._data / "address.lock")

    def address(self) -> Address | None:
        with suppress(FileNotFoundError):
            return Address(**json.loads(self._address.read_bytes())) if self.has_server() else None
        return None

    def joining(self, timeout: float = -1) -> FileLock:
        return _lock(self._data / "wrap.lock", timeout)

    @contextmanager
    def lease(self) -> Iterator[None]:
        """Held while a wrapped program runs."""
        self._data.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._leases.mkdir(mode=0o700, exist_ok=True)
        lock = _lock(self._leases / f"{os.getpid()}-{secrets.token_hex(4)}.lock", timeout=-1)
        with self.joining():
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
            with suppress(OSError):
                Path(lock.lock_file).unlink()

    def has_programs(self) -> bool:
        """Call it holding `joining`. It clears the leases of programs that were killed."""
        for path in self._leases.glob("*.lock"):
            if _is_held(path):
                return True
            path.unlink(missing_ok=True)
        return False


def _lock(path: Path, timeout: float) -> FileLock:
    return FileLock(path, timeout=timeout, mode=0o600, thread_local=False)


def _is_held(path: Path) -> bool:
    try:
        with _lock(path, timeout=0):
            return False
    except Timeout:
        return True
