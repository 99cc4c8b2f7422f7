"""Running the app under uvicorn: the socket, the folder's lock, and a clean stop."""

import asyncio
import errno
import ipaddress
import math
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

import filelock
import uvicorn

from memthru import threads, tokens
from memthru.errors import BadSetting
from memthru.memory import Memory
from memthru.settings import Settings
from memthru.web.app import create_app
from memthru.web.http import Http11

# Longer than the idle time of the SDKs' pools and of load balancers, so that they close first.
_KEEP_ALIVE_SECONDS = 75
_SAVING_SECONDS = 5


@contextmanager
def only_server(settings: Settings) -> Iterator[None]:
    """Hold the data folder for one server. The system frees the lock when its process dies."""
    if settings.database_url or settings.role == "jobs":
        yield
        return
    lock = filelock.FileLock(settings.data / "serve.lock", blocking=False, mode=0o600, thread_local=False)
    try:
        settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise BadSetting(
            f"another memthru is already serving {settings.data}; stop it, give this one its own --data, "
            "or use --workers or MEMTHRU_DATABASE_URL to run several"
        ) from None
    except OSError as error:
        raise BadSetting(
            f"cannot use {settings.data} as the data folder ({error.strerror}); choose another with --data"
        ) from None
    try:
        yield
    finally:
        lock.release()


class Server(uvicorn.Server):
    """Listens from the moment that it is made, so that `url` is known and a taken port is one line."""

    def __init__(self, memory: Memory, listening: socket.socket | None = None) -> None:
        settings = memory.settings
        self._socket = listening or listen(memory)
        self.url = url_of(self._socket)
        self._on_ready: Callable[[], None] = lambda: None
        self._drain_seconds, self._drain_until = settings.drain_seconds, math.inf
        config = uvicorn.Config(
            create_app(memory),
            lifespan="on",
            http=Http11,
            ws="none",
            log_config=None,
            log_level="warning",
            access_log=False,  # Paths and query strings hold user ids and search words.
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=math.ceil(settings.drain_seconds) + _SAVING_SECONDS,
        )
        super().__init__(config)

    def run_until_stopped(self, on_ready: Callable[[], None]) -> None:
        self._on_ready = on_ready
        with self._socket:
            self.run([self._socket])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._drain_until = min(self._drain_until, time.monotonic() + self._drain_seconds)
        cutting = asyncio.create_task(self._cut_late_streams())
        try:
            await super().shutdown(sockets)
        finally:
            cutting.cancel()

    async def _cut_late_streams(self) -> None:
        """To the app this is a client leaving, so the turn is recorded. A cancelled request's would not be."""
        while time.monotonic() < self._drain_until:  # noqa: ASYNC110 (a signal handler moves it)
            await asyncio.sleep(0.1)
        for connection in list(self.server_state.connections):
            connection.transport.abort()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Let open streams finish. A second Ctrl+C cuts them, and a third waits for nothing.

        uvicorn would raise the signal again afterwards, which ends the process before the store is closed.
        """
        if self.should_exit and sig == signal.SIGINT:
            self.force_exit, self._drain_until = self._drain_until == 0, 0
        self.should_exit = True


@contextmanager
def serving(memory: Memory) -> Iterator[str]:
    """Serve from a thread of this process. Gives the address, as `http://127.0.0.1:PORT`."""
    server = Server(memory)
    ready = threading.Event()
    thread = threads.start("server", server.run_until_stopped, ready.set)
    while not ready.wait(0.05):
        if not thread.is_alive():
            raise BadSetting("the server did not start; the log says why")
    try:
        yield server.url
    finally:
        server.should_exit = True
        thread.join()


def url_of(listening: socket.socket) -> str:
    host, port = listening.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def listen(memory: Memory) -> socket.socket:
    tokens.check()
    host, port, anywhere = memory.settings.host, memory.settings.port, memory.keys.required()
    try:
        found = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    except (OSError, UnicodeError):
        raise BadSetting(f"--host: {host!r} is no address of this machine; try 127.0.0.1") from None
    # IPv4 first: of localhost's two addresses, it is the one that every client tries.
    family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    if not anywhere and not ipaddress.ip_address(address[0]).is_loopback:
        raise BadSetting(
            f"without keys memthru listens on loopback only, and {host} is not; "
            "set MEMTHRU_KEYS or run `memthru keys create` first"
        )
    try:
        both = host == "::" and socket.has_dualstack_ipv6()
        return socket.create_server(address, family=family, backlog=2048, dualstack_ipv6=both)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise BadSetting(
                f"port {port} is in use; stop what holds it or choose another with --port"
            ) from None
        reason = errno.errorcode.get(error.errno or 0, "refused")
        raise BadSetting(f"cannot listen on {host}:{port} ({reason}); check --host and --port") from None
