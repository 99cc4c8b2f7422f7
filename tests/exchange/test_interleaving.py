"""Chats, streams, imports, forgets and restarts in a seeded order, against a simple model of what should be stored."""

import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.support.conversations import assistant, user
from tests.support.server import serve
from tests.support.upstream import Say

CODE = re.compile(r"QX\d{6}Z")


class World:
    """Each message holds one code of its own. The model is the set of codes that memory should hold."""

    def __init__(self, data, upstream, rng, database_url):
        self.data, self.upstream, self.rng, self.database_url = data, upstream, rng, database_url
        self.stored, self.forgotten, self.count = set(), set(), 0
        self.chats, self.streams = [[], [], []], []
        self.pool, self.running = ThreadPoolExecutor(4), ExitStack()
        self.restart()

    def sentence(self):
        self.count += 1
        code = f"QX{self.count * 7919:06}Z"
        return code, f"Parcel {self.count} has the tracking code {code}."

    def chat(self):
        messages, (code, text) = self.rng.choice(self.chats), self.sentence()
        reply = self.person.send([*messages, user(text)], stream=self.rng.random() < 0.5).text
        messages += [user(text), assistant(reply)]
        self.stored.add(code)
        assert not self.forgotten & set(CODE.findall(self.upstream.chats[-1].prompt))

    def open_stream(self):
        if len(self.streams) < 3:
            (code, text), go_on, asked = self.sentence(), threading.Event(), len(self.upstream.chats)
            self.upstream.script(Say(f"So {code} it is.", stall=go_on, stall_after=2))
            self.streams.append((code, text, go_on, self.pool.submit(self.person.send, text, stream=True)))
            self.upstream.wait_for(lambda: len(self.upstream.chats) > asked)

    def end_stream(self):
        if self.streams:
            code, text, go_on, reply = self.streams.pop(self.rng.randrange(len(self.streams)))
            go_on.set()
            self.chats.append([user(text), assistant(reply.result().text)])
            self.stored |= {code} - self.forgotten

    def load(self):
        made = [self.sentence() for _ in range(3)]
        self.person.load([text for _, text in made])
        self.stored.update(code for code, _ in made)

    def forget_value(self):
        if said := sorted(self.stored | {code for code, *_ in self.streams}):
            code = self.rng.choice(said)
            assert self.person.call("POST", "/api/forget", {"value": code})["remaining"] == 0
            self.forgotten.add(code)
            self.stored.discard(code)

    def forget_everything(self):
        self.person.call("POST", "/api/forget", {"everything": True, "confirm": True})
        self.forgotten |= self.stored | {code for code, *_ in self.streams}
        self.stored = set()

    def restart(self):
        self.stop()
        settings = {"embedder": "none", "extract_model": "none", "database_url": self.database_url}
        self.person = self.running.enter_context(
            serve(self.data, upstream=self.upstream.url, **settings)
        ).person("ada")

    def stop(self):
        while self.streams:
            self.end_stream()
        self.running.close()

    def check(self):
        self.person.flush()
        said = CODE.findall(" ".join(self.person.texts(source="said")))
        assert sorted(said) == sorted(self.stored)
        assert not self.forgotten & set(CODE.findall(" ".join(self.person.texts())))


STEPS = {
    World.chat: 8,
    World.open_stream: 4,
    World.end_stream: 3,
    World.load: 2,
    World.forget_value: 3,
    World.forget_everything: 1.5,
    World.restart: 1,
}


@pytest.mark.parametrize("seed", [1, 2])
def test_what_is_stored_is_what_was_said_and_not_forgotten(tmp_path, upstream, database_url, seed):
    rng = random.Random(f"{seed} {database_url is None}")
    world = World(tmp_path / "data", upstream, rng, database_url)
    try:
        for step in rng.choices(list(STEPS), list(STEPS.values()), k=35):
            step(world)
            world.check()
    finally:
        world.stop()
