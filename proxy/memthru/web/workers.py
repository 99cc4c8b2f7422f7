"""Several serving processes on one port. The first process only starts them, passes word between them and stops them.

They share the store as replicas do. Clients' keys go to all of them through pipes, so any can run any job.
"""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from prometheus_client.multiprocess import mark_process_dead

from memthru import threads
from memthru.errors import BadSetting, MemthruError
from memthru.memory import Memory, open_memory, process
from memthru.observe import logs
from memthru.observe.metrics import SHARED_FOLDER
from memthru.settings import Settings
from memthru.web.server import Server

log = logging.getLogger(__name__)

_RESTART_SECONDS = 1.0


class Supervisor:
    def __init__(self, settings: Settings, listening: socket.socket) -> None:
        self._settings, self._socket = settings, listening
        self._workers: dict[Connection, BaseProcess] = {}
        self._signals: list[int] = []
        self._stopping = False
        self._awaited = settings.workers
        """How many have yet to say that they are ready, at the start."""

    def run_until_stopped(self, on_ready: Callable[[], None]) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _frame: self._signals.append(received))
        with self._socket, tempfile.TemporaryDirectory(prefix="memthru-metrics-") as folder:
            os.environ[SHARED_FOLDER] = folder
            while self._workers or not self._stopping:
                while len(self._workers) < self._settings.workers and not self._stopping:
                    self._start()
                for pipe in wait(list(self._workers), timeout=0.1):
                    assert isinstance(pipe, Connection)
                    self._hear(pipe, on_ready)
                while self._signals:
                    self._stopping = True
                    self._socket.close()
                    self._tell("stop", self._signals.pop(0))
        if self._awaited < 0:
            raise BadSetting("a worker did not start; the log says why")

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        self._workers[ours] = context.Process(target=_work, args=(self._settings, self._socket, theirs))
        with theirs:
            self._workers[ours].start()

    def _hear(self, pipe: Connection, on_ready: Callable[[], None]) -> None:
        try:
            kind, detail = pipe.recv()
        except (EOFError, OSError):
            self._lose(pipe)
            return
        if kind == "key":
            self._tell(kind, detail, but=pipe)
        elif self._awaited > 0:
            self._awaited -= 1
            if not self._awaited:
                on_ready()

    def _tell(self, kind: str, detail: object, but: Connection | None = None) -> None:
        for pipe in self._workers.keys() - {but}:
            with suppress(OSError):  # It has died, which its pipe will show.
                pipe.send((kind, detail))

    def _lose(self, pipe: Connection) -> None:
        worker = self._workers.pop(pipe)
        pipe.close()
        worker.join()
        mark_process_dead(worker.pid)  # type: ignore[no-untyped-call]
        if self._stopping:
            return
        if self._awaited:
            self._awaited, self._stopping = -1, True
            self._signals.append(signal.SIGTERM)
        else:
            log.error("a worker ended with status %s, and is replaced", worker.exitcode)
            time.sleep(_RESTART_SECONDS)


class _Worker(Server):
    def __init__(self, memory: Memory, listening: socket.socket, pipe: Connection) -> None:
        super().__init__(memory, listening)
        self._keyring, self._pipe, self._sending = memory.keyring, pipe, threading.Lock()
        threads.start("workers", self._listen)
        threads.start("workers", self._pass_on, self._keyring.news().get)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Ctrl+C reaches every process, and the supervisor passes it on. Heard twice, it would cut the streams."""
        signal.signal(signal.SIGTERM, self.handle_exit)
        yield

    def send(self, kind: str, detail: object = None) -> None:
        with self._sending, suppress(OSError):
            self._pipe.send((kind, detail))

    def _pass_on(self, next_key: Callable[[], Any]) -> None:
        while True:
            self.send("key", next_key())

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                kind, detail = self._pipe.recv()
                if kind == "key":
                    credential, headers = detail
                    self._keyring.hold(credential, headers, quietly=True)
                else:
                    self.handle_exit(detail, None)
        self.should_exit = True  # The supervisor was killed.


def _work(settings: Settings, listening: socket.socket, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logs.configure(settings)
    gc.freeze()
    process.tune()
    try:
        with open_memory(settings, serving=True) as memory:
            worker = _Worker(memory, listening, pipe)
            worker.run_until_stopped(on_ready=lambda: worker.send("ready"))
    except MemthruError as error:
        log.error("%s", error.message)
        sys.exit(1)
