import secrets
from dataclasses import dataclass
from datetime import timedelta

import pytest

from memthru.memory import Memory, open_memory
from memthru.memory import notes as written
from memthru.notes import Note, Space, fact_text, now
from memthru.save.admit import Screen, admit
from memthru.save.facts import put_fact
from memthru.store import notes, spaces
from tests.support.server import settings_for


@dataclass
class Life:
    """One space, filled without a server."""

    memory: Memory
    space: Space

    def say(self, text, source="said", days_ago=0, **fields):
        link = self.memory.fingerprints.mark("link", text)
        fields = {"kind": "message", "conversation": "chat", "link": link} | fields
        with self.memory.db.write(self.space) as change:
            return admit(
                change,
                [Note(text=text, source=source, time=now() - timedelta(days_ago), **fields)],
                Screen(None, keeps_secrets=True),
            )[0]

    def reply(self, text):
        return self.say(text, "replied")

    def extracted(self, message, key, value, subject="user", quote=None, **fields):
        fact = Note(
            kind="fact",
            text=fact_text(subject, key, value),
            source="said",
            time=message.time,
            derived_from=(message.id,),
            subject=subject,
            key=key,
            value=value,
            quote=quote or message.text,
            **fields,
        )
        with self.memory.db.write(self.space) as change:
            put_fact(change, fact, Screen(None, keeps_secrets=True))
        return fact

    def write(self, text=None, **fields):
        return self.memory.space(self.space).notes.add(written.Draft(text=text, **fields))

    def forget(self, **target):
        return self.memory.space(self.space).forgets.forget(**target)

    def stored(self):
        """Every note, hidden and past ones included, in the order stored."""
        with self.memory.db.read() as conn:
            found = [note for batch in notes.changed_since(conn, self.space, 0) for note in batch]
        return sorted(found, key=lambda note: note.seq)

    def texts(self):
        """What is in sight."""
        return [note.text for note in self.stored() if not note.hidden and not note.past]

    @property
    def guard(self):
        with self.memory.db.read() as conn:
            return self.memory.guards.of(spaces.state(conn, self.space), conn)

    def other(self, **names):
        return Life(self.memory, Space(**{"user": self.space.user} | names))


def new_life(memory):
    return Life(memory, Space(user=f"user-{secrets.token_hex(4)}"))


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def either_memory(request, tmp_path_factory):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    with open_memory(
        settings_for(tmp_path_factory.mktemp("data"), database_url=url, embedder="none")
    ) as memory:
        yield memory


@pytest.fixture
def life(either_memory):
    """A new user on each database."""
    return new_life(either_memory)


@pytest.fixture(scope="session")
def sqlite_memory(tmp_path_factory):
    with open_memory(settings_for(tmp_path_factory.mktemp("data"), embedder="none")) as memory:
        yield memory


@pytest.fixture
def story(sqlite_memory):
    """A new user on SQLite."""
    return new_life(sqlite_memory)


@pytest.fixture
def life_in():
    """A new user in a memory that the test has opened itself."""
    return new_life
