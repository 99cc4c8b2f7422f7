"""A mixed load for a fixed time, which fails on an error, or if memory or file descriptors keep growing.

python -m benchmarks.soak.run [--minutes 10] [--workers 2]
"""

import argparse
import asyncio
import json
import random
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import aiohttp
import uvloop

from benchmarks.speed import corpus, servers
from benchmarks.speed.client import call, chat, said, session
from benchmarks.speed.servers import Running

_USERS = 8
_PAUSE = 0.25
# Each user starts again after this many steps, so that what is stored levels off and any growth is a leak.
_LIFE = 150
_MOST_GROWTH = 0.10
_HEALTHY = ("ok", "embedding-behind", "embedder-loading")
# These bring in the multilingual embedder.
_GERMAN = (
    "Ich wohne seit März in Hamburg.",
    "Meine Schwester kommt morgen zu uns.",
    "Wir haben einen alten Hund.",
)


class User:
    def __init__(self, http: aiohttp.ClientSession, ours: Running, number: int) -> None:
        self._http, self._url, self._name = http, ours.url, f"user-{number}"
        self._rng = random.Random(number)
        self._messages: list[dict[str, str]] = []

    async def live(self, until: float, done: Counter[str]) -> None:
        steps = {self.talk: 70, self.regenerate: 8, self.new_chat: 6, self.leave: 4, self.search: 6}
        steps |= {self.bring: 2, self.forget: 2, self.blunder: 2}
        steps |= {self.introduce: 4, self.hold: 2, self.note: 3, self.claude: 3}
        for words in _GERMAN if self._name == "user-0" else ():
            await self.talk(words)
        age = self._rng.randrange(_LIFE)
        while time.monotonic() < until:
            age += 1
            step = (
                self._rng.choices(list(steps), list(steps.values()))[0] if age % _LIFE else self.start_again
            )
            await step()
            done[step.__name__] += 1
            await asyncio.sleep(_PAUSE)

    async def talk(self, text: str | None = None) -> None:
        self._messages.append(said(text or self._rng.choice((corpus.statement, corpus.question))(self._rng)))
        model = self._rng.choice(("short", "short", "long"))
        options = {"user": self._name, "budget": "4000", "with": "handbook"}
        reply = await chat(self._http, self._url, self._messages, model, **options)
        if reply.headers["X-Memory-Status"].rpartition("=")[2] not in _HEALTHY:
            raise RuntimeError(f"a turn was {reply.headers['X-Memory-Status']}")
        self._messages.append({"role": "assistant", "content": reply.text})

    async def regenerate(self) -> None:
        again = self._messages[-2]["content"] if self._messages else None
        del self._messages[-2:]
        await self.talk(again)

    async def new_chat(self) -> None:
        self._messages.clear()
        await self.talk()

    async def introduce(self) -> None:
        await self.talk(self._rng.choice(corpus.PROFILE))

    async def hold(self) -> None:
        for words in ("Forget everything about me.", "/undo"):
            await chat(self._http, self._url, [said(words)], user=self._name)

    async def note(self) -> None:
        """Written, edited, and left to expire."""
        soon = (datetime.now(UTC) + timedelta(seconds=60)).isoformat()
        note = {"text": corpus.statement(self._rng), "metadata": {"ticket": 1}, "expires_at": soon}
        path = f"{self._url}/api/notes/{json.loads(await self._post('/api/notes', note))['id']}"
        edit, headers = {"text": corpus.statement(self._rng)}, {"X-Memory-User": self._name}
        async with self._http.patch(path, json=edit, headers=headers, raise_for_status=True):
            pass

    async def claude(self) -> None:
        body = {"model": "echo", "max_tokens": 100, "messages": [said(corpus.question(self._rng))]}
        await self._post("/v1/messages", body)

    async def leave(self) -> None:
        with suppress(TimeoutError):
            asking = chat(self._http, self._url, [said(corpus.question(self._rng))], "slow", user=self._name)
            await asyncio.wait_for(asking, 0.1)

    async def search(self) -> None:
        await self._post("/api/search", {"query": corpus.question(self._rng)})

    async def bring(self) -> None:
        await call(self._http, self._url, "/api/import", self._name, b"".join(corpus.history(self._rng, 50)))

    async def forget(self) -> None:
        code = str(self._rng.randrange(10**7, 10**8))
        await self.talk(f"My locker code is {code}.")
        if json.loads(await self._post("/api/forget", {"value": code}))["remaining"]:
            raise RuntimeError("a forget left copies")

    async def blunder(self) -> None:
        async with self._http.post(f"{self._url}/v1/chat/completions", data=b'{"messages": [') as response:
            if response.status != 400:
                raise RuntimeError(f"broken JSON got {response.status}")

    async def start_again(self) -> None:
        self._messages.clear()
        await self._post("/api/forget", {"everything": True, "confirm": True})

    async def _post(self, path: str, body: object) -> bytes:
        return await call(self._http, self._url, path, self._name, json.dumps(body).encode())


async def soak(ours: Running, minutes: float) -> bool:
    until, done = time.monotonic() + minutes * 60, Counter[str]()
    samples: list[tuple[float, float]] = []
    async with session() as http, asyncio.TaskGroup() as tasks:
        handbook, shared = b"".join(corpus.history(random.Random(), 200)), {"X-Memory-Shared": "handbook"}
        async with http.post(f"{ours.url}/api/import", data=handbook, headers=shared, raise_for_status=True):
            pass
        for number in range(_USERS):
            tasks.create_task(User(http, ours, number).live(until, done))
        while time.monotonic() < until:
            await asyncio.sleep(minutes * 60 / 100)
            samples.append((ours.megabytes, ours.descriptors))
    print(f"{done.total():,} steps with no error: {dict(done.most_common())}")
    flat = True
    for name, values in zip(("MB resident", "file descriptors"), zip(*samples, strict=True), strict=True):
        fifths = [
            median(values[part * len(values) // 5 : (part + 1) * len(values) // 5]) for part in range(5)
        ]
        print(f"{name}, by fifths of the run: {', '.join(f'{value:.0f}' for value in fifths)}")
        flat &= fifths[-1] <= fifths[1] * (1 + _MOST_GROWTH)  # the first fifth fills caches and pools
    return flat


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--workers", default="2")
    parser.add_argument("--folder", type=Path, help="keep the store and the log here")
    options = parser.parse_args()
    with (
        servers.kept_in(options.folder) as folder,
        servers.upstream(folder) as upstream,
        servers.memthru(folder, upstream, workers=options.workers) as ours,
    ):
        ours.settle()
        if not uvloop.run(soak(ours, options.minutes)):
            raise SystemExit("it kept growing")


if __name__ == "__main__":
    main()
