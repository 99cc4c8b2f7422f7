"""Down to the bytes: under churn, past a crash, beside a slow reader, and in PostgreSQL's files."""

import json
import random
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress

import httpx
import psycopg
import pytest

from memthru.forget.bytesearch import count_in_files
from memthru.memory import open_memory
from memthru.memory.background import sweep_caches
from memthru.notes import Space
from memthru.store import erasures, reclaim
from memthru.store.spaces import SpaceState
from tests.support.disk import on_disk
from tests.support.programs import eventually
from tests.support.server import environment, serve_apart, settings_for


class Churn:
    """Seeded saves, edits and forgets by three people. It knows which values must be gone and which must not."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.kept, self.gone = {}, set()

    def value(self):
        letters = "".join(self.random.choices("ghjkmnpqrstvwxz", k=9))
        return self.random.choice([letters, letters.title(), str(self.random.randrange(10**11, 10**12))])

    def text(self, value):
        return f"Entry {value} " + "and so on " * self.random.choice([0, 1, 3, 12])

    def run(self, server, rounds, size):
        for user in ("ana", "ben", "cy")[:rounds]:
            person = server.person(user)
            values = [self.value() for _ in range(size)]
            person.load(map(self.text, values[:-10]))
            for value in values[-10:-6]:
                person.send(self.text(value))
            written = [(value, person.write(self.text(value))["id"]) for value in values[-6:]]
            self.kept |= dict.fromkeys(values, person.user)
            if self.random.random() < 0.5:
                person.call("POST", "/api/search", {"query": "entry"})
            doomed = self.random.sample(
                [v for v, user in self.kept.items() if user == person.user and v not in values[-6:]], 4
            )
            assert on_disk(values + doomed, server.data) == {*values, *doomed}
            for value, note_id in written[:3]:
                person.call("PATCH", f"/api/notes/{note_id}", {"text": self.text("changed")})
                self.went(value)
            person.call("DELETE", f"/api/notes/{written[3][1]}")
            self.went(written[3][0])
            for value in doomed:
                receipt = person.call("POST", "/api/forget", {"value": value})
                assert (sum(receipt["erased"].values()) > 0, receipt["remaining"]) == (True, 0)
                self.went(value)
            assert not on_disk(self.gone, server.data, server.log)

    def went(self, value):
        del self.kept[value]
        self.gone.add(value)


@pytest.mark.parametrize(
    ("index", "embedder", "rounds", "size"), [("exact", "none", 3, 400), ("chroma", "english", 1, 60)]
)
def test_no_copy_is_left_after_saves_edits_and_forgets_and_a_kill(
    tmp_path, shared_upstream, index, embedder, rounds, size
):
    churn, data = Churn(seed=5), tmp_path / "data"
    settings = {
        "index": index,
        "upstream": shared_upstream.url,
        "extract_model": "none",
        "embedder": embedder,
    }
    with serve_apart(data, log_level="debug", **settings) as server:
        churn.run(server, rounds, size)
        person = server.person("ana")
        person.flush()
        person.call("POST", "/api/search", {"query": "entry"})
        if index == "chroma":
            eventually(lambda: any((data / "chroma").rglob("*.sqlite3")), "Chroma's copy")
        victim = next(value for value, user in churn.kept.items() if user == "ana")
        kill_between_the_deletion_and_the_bytes(server, person, victim)
        churn.went(victim)
    assert on_disk([victim], data)

    with serve_apart(data, log_level="debug", **settings) as server:
        eventually(lambda: not on_disk([victim], data), "the interrupted forget to be finished")
        churn.run(server, rounds, size)
        stored = " ".join(server.person(user).api.get("/api/export").text for user in ("ana", "ben", "cy"))
    assert len(churn.kept) > 1.5 * rounds * size
    assert [value for value in churn.kept if value not in stored] == []
    assert not on_disk(churn.gone, tmp_path)


def kill_between_the_deletion_and_the_bytes(server, person, value):
    """A reader of the old snapshot keeps the forget from its end for long enough."""
    path = server.data / "memthru.db"

    def forget():
        with suppress(httpx.TransportError):
            person.api.post("/api/forget", json={"value": value})

    def connect():
        """Read-only, since closing any other would checkpoint, which is for the restart to do."""
        return closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True))

    with connect() as reader, connect() as watcher:
        reader.execute("BEGIN").execute("SELECT count(*) FROM notes").fetchall()
        asking = threading.Thread(target=forget)
        asking.start()
        eventually(lambda: watcher.execute("SELECT count(*) FROM cleanups").fetchone()[0], "the deletion")
        server.process.kill()
        server.process.wait()
        asking.join()


def test_a_reader_that_holds_old_pages_makes_the_receipt_say_so_until_it_leaves(story):
    story.say("The cellar code is 8150274.")
    with closing(sqlite3.connect(story.memory.db.path)) as reader:
        reader.execute("BEGIN").execute("SELECT count(*) FROM notes").fetchall()
        receipt = story.forget(value="8150274")
        assert receipt.remaining > 0
        assert any("reader" in line for line in receipt.out_of_reach)
    assert story.memory.forgetter.finish() == ()
    assert not on_disk(["8150274"], story.memory.settings.data)


def test_a_copy_that_cannot_be_removed_now_stays_owed_and_does_not_keep_the_bytes(tmp_path, life_in):
    failures = [OSError("read-only folder")]

    def listener(space):
        if failures:
            raise failures.pop()

    with open_memory(settings_for(tmp_path, embedder="none")) as memory:
        memory.folders.rewrite = listener
        life = life_in(memory)
        life.say("The attic code is 2290615.")
        life.forget(value="2290615")
        assert not on_disk(["2290615"], tmp_path)
        for owed in (1, 0):
            with memory.db.read() as conn:
                assert len(erasures.owed_cleanups(conn)) == owed
            memory.forgetter.finish()


def test_the_byte_search_sees_across_its_chunks_and_passes_over_hashes(tmp_path):
    file = tmp_path / "bytes"
    file.write_bytes(b"." * ((4 << 20) - 4) + b"Needle77 .. NEEDLE77 n_0c739154ab12 is 739154.")
    assert count_in_files(["needle77", "739154", "absent"], [file, tmp_path / "gone"]) == {file: [2, 1, 0]}


def test_scrub_takes_dead_rows_and_statistics_out_of_postgresqls_files(postgres, tmp_path, life_in):
    url = postgres.new_database()
    with open_memory(settings_for(tmp_path, database_url=url, embedder="none")) as memory:
        life = life_in(memory)
        for _ in range(3):
            life.write(key="vault", value="Xq7715093z", many=True)
        with psycopg.connect(url, autocommit=True) as conn:
            conn.execute("ANALYZE")
            sampled = "SELECT count(*) FROM pg_stats WHERE most_common_vals::text LIKE %s"
            assert conn.execute(sampled, ["%Xq7715093z%"]).fetchone()[0]
            oid = conn.execute("SELECT oid FROM pg_database WHERE datname = current_database()").fetchone()[0]
            receipt = life.forget(value="Xq7715093z")
            conn.execute("CHECKPOINT")
        files = postgres.folder / "base" / str(oid)
        assert on_disk(["Xq7715093z"], files)
        assert all(
            any(word in line for line in receipt.out_of_reach)
            for word in ("memthru scrub", "write-ahead", "backups")
        )

        outcome = memory.storage.scrub()

        assert outcome.done
        assert not on_disk(["Xq7715093z"], files)
        assert on_disk(["Xq7715093z"], postgres.folder / "pg_wal")
        assert any("write-ahead" in line for line in outcome.missed)
        assert life.write("It still works.").text in life.texts()


def test_scrub_does_not_claim_rows_that_another_roles_snapshot_keeps_in_postgresql(
    postgres, tmp_path, monkeypatch
):
    monkeypatch.setattr(reclaim, "_SNAPSHOT_PATIENCE", 0)
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as dump:
        dump.execute("CREATE ROLE scrubber LOGIN")
        dump.execute(f"ALTER DATABASE {url.rpartition('/')[2]} OWNER TO scrubber")
        own = url.replace("//postgres@", "//scrubber@")
        with open_memory(settings_for(tmp_path, database_url=own, embedder="none")) as memory:
            dump.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
            dump.execute("SELECT 1")
            with memory.db.write(Space()):
                pass
            assert not memory.storage.scrub().done
            dump.execute("COMMIT")
            assert memory.storage.scrub().done


def test_a_command_forgets_beside_a_running_server_and_it_holds_after_a_restart(tmp_path):
    data = tmp_path / "data"

    def memthru(*arguments, **options):
        command = [sys.executable, "-m", "memthru", *arguments, "--user", "ada", "--json"]
        done = subprocess.run(
            command, env=environment(data, embedder="none"), capture_output=True, check=True, **options
        )
        return json.loads(done.stdout)

    with serve_apart(data, embedder="none") as server:
        ada = server.person("ada")
        ada.send("My locker code is 739154.")
        chat = ada.chat()
        assert "739154" in chat.say("What is my locker code?").text
        assert memthru("forget", "-", input=b"739154\n")["remaining"] == 0
        assert "739154" not in chat.say("And again?").text
        assert memthru("audit", "739154") == {"copies": 0, "places": []}
    with serve_apart(data, embedder="none") as server:
        assert (
            "739154"
            not in server.person("ada").send([*chat.messages, {"role": "user", "content": "Well?"}]).text
        )
    assert not on_disk(["739154"], tmp_path)


def test_a_server_learns_of_another_processs_forget_before_the_database_goes_down(tmp_path, database_url):
    settings, space = settings_for(tmp_path, database_url=database_url, embedder="none"), Space()
    with open_memory(settings) as server, open_memory(settings) as command:
        server.guards.of(SpaceState(space))
        command.space(space).forgets.forget(value="739154")
        sweep_caches(server)
        assert [memory.guards.cached(space).scrub("739154") for memory in (server, command)] == [
            "[forgotten]"
        ] * 2
