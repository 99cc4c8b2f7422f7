"""Giving up on a PostgreSQL server that is frozen rather than down.

Its kernel goes on acknowledging packets, so no TCP timeout fires, and a server-side timeout needs the server.
A deadline for every statement would also cut a migration or a VACUUM FULL. So when a statement has heard
nothing for a while, a new connection is tried: a busy server answers that, and a frozen one does not.
"""

import time
from collections.abc import Generator
from typing import Any, TypeVar

import psycopg
from psycopg.errors import ConnectionTimeout
from sqlalchemy import Engine, event

T = TypeVar("T")

_SUSPICIOUS_SECONDS = 2.0
_LONGEST_BETWEEN_CHECKS = 30.0
_SHUNNED_SECONDS = 3.0
_SILENT = "it has stopped answering"


def give_up_on_silence(engine: Engine) -> None:
    server = _Server()

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, arguments: list[Any], options: dict[str, Any]) -> Any:
        server.address = (arguments, options)
        return server.connect()


class _Server:
    def __init__(self) -> None:
        self.address: tuple[list[Any], dict[str, Any]] = ([], {})
        self._shunned_until = 0.0

    def connect(self) -> "_Connection":
        """After a timeout it fails at once for a while, so that a request's several steps do not each wait."""
        if time.monotonic() < self._shunned_until:
            raise ConnectionTimeout(_SILENT)
        arguments, options = self.address
        try:
            connection = _Connection.connect(*arguments, **options)
        except ConnectionTimeout:
            self._shunned_until = time.monotonic() + _SHUNNED_SECONDS
            raise
        connection.server = self
        return connection

    def is_silent(self) -> bool:
        try:
            self.connect().close()
        except psycopg.Error as error:
            # A refusal, such as "too many clients", is an answer.
            return isinstance(error, ConnectionTimeout)
        return False


class _Connection(psycopg.Connection[Any]):
    server: _Server

    def wait(self, gen: Generator[Any, Any, T], *arguments: Any, **options: Any) -> T:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, steps: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        """psycopg resumes this ten times a second, with a false value if the socket had nothing."""
        patience, heard = _SUSPICIOUS_SECONDS, time.monotonic()
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                if ready:
                    heard = time.monotonic()
                elif time.monotonic() - heard > patience:
                    if self.server.is_silent():
                        self.close()
                        raise psycopg.OperationalError(_SILENT)
                    patience, heard = min(2 * patience, _LONGEST_BETWEEN_CHECKS), time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result
