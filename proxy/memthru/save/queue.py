"""Saves on their way to the database. A reply waits for its save briefly; a late one stays queued here."""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from cachetools import TTLCache

from memthru import threads
from memthru.errors import StoreError
from memthru.notes import Space

log = logging.getLogger(__name__)

WAIT = 2.0
"""Seconds that a reply's last chunk waits for its save."""
_RETRY = 1.0
_QUEUED_BYTES = 128 * 2**20
# A user who has this much waiting gets no more in, so that the rest of the queue is there for the others.
_USER_BYTES = _QUEUED_BYTES // 4
# What a queued request holds besides its words.
_OVERHEAD = 16_000
_LOSS_SHOWN = 24 * 3600


@dataclass(slots=True)
class _Save:
    write: Callable[[], None]
    size: int
    tried: asyncio.Future[None]


class SaveQueue:
    """Each space's saves are written in order, and tried again for as long as the database fails."""

    def __init__(self) -> None:
        self._queues: dict[str, deque[_Save]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._bytes: Counter[tuple[str, str]] = Counter()
        """By tenant and user."""
        self._failing: dict[str, str] = {}
        self._lost: TTLCache[str, int] = TTLCache(10_000, _LOSS_SHOWN)
        self._untold: set[str] = set()

    async def save(self, space: Space, write: Callable[[], None], size: int) -> None:
        owner = space.tenant, space.user
        if self._bytes[owner] > _USER_BYTES or self._bytes.total() > _QUEUED_BYTES:
            self._lose(space.id, "too many are waiting for the database")
            return
        save = _Save(write, size + _OVERHEAD, asyncio.get_running_loop().create_future())
        self._bytes[owner] += save.size
        if space.id not in self._queues:
            self._queues[space.id] = deque()
            task = asyncio.create_task(self._drain(space.id, owner))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._queues[space.id].append(save)
        if space.id not in self._failing:
            await asyncio.wait([save.tried], timeout=WAIT)

    def failed_lately(self, space: Space) -> bool:
        """Whether the space's next response is to say that a save failed."""
        untold = space.id in self._untold
        self._untold.discard(space.id)
        return untold or space.id in self._failing

    def warnings(self, space: Space) -> list[str]:
        found = []
        if cause := self._failing.get(space.id):
            waiting = len(self._queues.get(space.id, ()))
            found.append(f"{waiting} turn(s) could not be saved yet and are being tried again: {cause}")
        if lost := self._lost.get(space.id):
            found.append(
                f"{lost} turn(s) were not saved; the log says why. They are stored if the app resends them"
            )
        return found

    async def settle(self, space: Space | None = None, seconds: float = 10) -> None:
        """Wait until the space's saves, or all of them, are written."""
        deadline = time.monotonic() + seconds
        while (space.id in self._queues if space else self._queues) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.02)

    async def aclose(self) -> None:
        await self.settle()
        if waiting := sum(map(len, self._queues.values())):
            log.error("%d turn(s) were not saved before memthru stopped", waiting)
        for task in list(self._tasks):
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    async def _drain(self, space_id: str, owner: tuple[str, str]) -> None:
        queue = self._queues[space_id]
        while queue:
            save = queue[0]
            try:
                await threads.run("save", save.write)
            except StoreError as error:
                if space_id not in self._failing:
                    log.warning("a turn could not be saved, and stays queued: %s", error)
                self._failing[space_id] = error.message
                _tell(save)
                await asyncio.sleep(_RETRY)
                continue
            except Exception:
                log.exception("a turn could not be saved")
                self._lose(space_id, "of an error")
            self._failing.pop(space_id, None)
            self._bytes -= Counter({owner: queue.popleft().size})
            _tell(save)
        del self._queues[space_id]

    def _lose(self, space_id: str, because: str) -> None:
        log.error("a turn was dropped because %s", because)
        self._lost[space_id] = self._lost.get(space_id, 0) + 1
        self._untold.add(space_id)


def _tell(save: _Save) -> None:
    if not save.tried.done():
        save.tried.set_result(None)
