"""Recall without a server: a real database and the real embedder, and a new space for each test."""

import secrets
from datetime import UTC, datetime, timedelta

import pytest

from memthru.memory import open_memory
from memthru.notes import Note, Space
from memthru.policy.recall import Weights
from memthru.recall.block import render
from memthru.recall.recaller import Query
from memthru.save.admit import Screen, admit
from memthru.store import notes, spaces
from tests.support.server import settings_for

NOW = datetime(2026, 3, 11, 15, tzinfo=UTC)  # a Wednesday
_CHORES = "sorted|forgot about|had a look at|put off|tidied|was annoyed by".split("|")
_THINGS = "laundry drawer calendar cables recycling inbox fridge hallway paperwork windows".split()


class Mind:
    def __init__(self, memory):
        self.memory, self.space = memory, Space(user=secrets.token_hex(4))
        self.now = NOW

    def add(self, text, days_ago=30, embed=True, **fields):
        """A message in a chat of its own, unless the fields say otherwise."""
        fields = {"kind": "message", "source": "said", "conversation": secrets.token_hex(4)} | fields
        note = Note(text=text, **{"time": NOW - timedelta(days=days_ago)} | fields)
        self.keep([note], embed)
        return note

    def keep(self, new, embed=True):
        with self.memory.db.write(self.space) as change:
            admit(change, new, Screen(None, keeps_secrets=True))
        if embed:
            self.embed()

    def embed(self):
        while self.memory.recall.embed_pending(self.space):
            pass

    def chatter(self, size=60):
        """Everyday lines that answer nothing."""
        lines = [f"I {chore} the {thing}" for chore in _CHORES for thing in _THINGS][:size]
        self.keep(
            [
                Note(kind="message", source="said", text=line, time=NOW - timedelta(days=200 + place // 6))
                for place, line in enumerate(lines)
            ]
        )

    def change(self, note, **changes):
        with self.memory.db.write(self.space) as change:
            notes.update(change, notes.get(change.conn, self.space, [note.id])[note.id], **changes)

    def remove(self, *gone):
        with self.memory.db.write(self.space) as change:
            notes.remove(change, [note.id for note in gone])

    @property
    def state(self):
        with self.memory.db.read() as conn:
            return spaces.state(conn, self.space)

    @property
    def index(self):
        self.memory.recall.refresh(self.space)
        return self.memory.recall.indexes.peek(self.space)

    def recall(self, words, budget=500, policy=None, dials=None, weights=None, earlier=(), zone=UTC, **query):
        chosen = self.memory.policies.named(policy).with_recall(**dials or {})
        if weights:
            chosen = chosen.with_recall(weights=Weights(**vars(chosen.recall.weights) | weights))
        return self.memory.recall.recall(
            self.state, Query(words, earlier, self.now, zone, budget, **query), chosen
        )

    def texts(self, words, **options):
        """Best first."""
        recalled = self.recall(words, **options)
        return [recalled.notes[pick.id].text for pick in recalled.picks]

    def block(self, words, **options):
        recalled = self.recall(words, **options)
        return render(recalled.block, recalled.notes)


@pytest.fixture(scope="session")
def embedded_memory(tmp_path_factory):
    with open_memory(settings_for(tmp_path_factory.mktemp("recall"))) as memory:
        memory.recall.load_embedder()
        assert memory.recall.embedder_state == "ready", memory.recall.embedder_problem
        yield memory


@pytest.fixture
def mind(embedded_memory):
    return Mind(embedded_memory)


@pytest.fixture
def mind_of():
    return Mind
