"""When memory is in trouble the chat goes on and says so, nothing is lost, and it recovers by itself."""

import itertools
import os
import random
import resource
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import openai
import pytest

from memthru.errors import BadSetting
from memthru.memory import open_memory
from memthru.protocols import sse
from memthru.store import notes
from tests.support.conversations import filler, user
from tests.support.programs import eventually
from tests.support.server import Person, environment, serve, serve_apart, settings_for
from tests.support.upstream import Raw, Say

QUICK = {"embedder": "none", "extract_model": "none"}
KILLS = int(os.environ.get("MEMTHRU_TEST_KILLS", 5))
"""With more than 20, the embedder and extraction are on too."""


def warnings(person):
    return " ".join(person.call("GET", "/api/status")["warnings"])


@pytest.mark.timeout(40 * KILLS)
def test_every_reply_that_was_seen_whole_outlives_many_kills_once(tmp_path, upstream):
    upstream.default = lambda request: f"Reply to {request.texts[-1].split()[-1]}"
    numbers, seen, rng = itertools.count(), [], random.Random(7)
    chats = {f"user-{number}": [] for number in range(4)}

    def talk(url, name):
        """Goes on with one chat until the server dies. The cut-off message is sent again, as an SDK would."""
        messages = chats[name]
        with httpx.Client(
            base_url=url, headers={"X-Memory-User": name}, trust_env=False, verify=False
        ) as http:
            while True:
                if not messages or messages[-1]["role"] != "user":
                    messages.append(user(f"message m{next(numbers)}"))
                body = {
                    "model": "m",
                    "stream": True,
                    "messages": messages[-9:],
                    "memory": {"recall_budget": 0},
                }
                whole = False
                try:
                    with http.stream("POST", "/v1/chat/completions", json=body) as response:
                        for line in response.iter_lines():
                            whole = whole or '"stop"' in line
                except httpx.TransportError:
                    if not whole:
                        return
                assert whole
                messages.append(
                    {"role": "assistant", "content": f"Reply to {messages[-1]['content'].split()[-1]}"}
                )
                seen.extend(message["content"] for message in messages[-2:])
                # Resent history would heal a lost turn, so most chats are not taken further.
                if rng.random() < 0.7:
                    messages.clear()

    for _ in range(KILLS):
        with (
            ThreadPoolExecutor(4) as pool,
            serve_apart(tmp_path / "data", upstream=upstream.url, **(QUICK if KILLS <= 20 else {})) as proxy,
        ):
            before = len(seen)
            talking = [pool.submit(talk, proxy.url, name) for name in chats]
            upstream.wait_for(lambda: len(seen) > before + 8 or any(one.done() for one in talking))  # noqa: B023
            time.sleep(rng.uniform(0, 0.05))
            proxy.process.kill()
            for one in talking:
                one.result()

    with serve(tmp_path / "data", **QUICK) as proxy, proxy.memory.db.read() as conn:
        stored = Counter(note.text for name in chats for note in notes.page(conn, proxy.person(name).space))
    assert {text: stored[text] for text in seen if stored[text] != 1} == {}


def test_a_locked_database_holds_no_reply_for_good_and_loses_no_turn(tmp_path, upstream):
    with serve_apart(tmp_path / "data", upstream=upstream.url, **QUICK) as proxy:
        person = proxy.person()
        person.send("My sister Ines lives in Porto.")
        with closing(sqlite3.connect(proxy.data / "memthru.db", isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert person.send("Where does my sister live?", stream=True).injected
            eventually(lambda: "locked" in warnings(person), "the warning")
            assert person.send("Is anyone there?").status == "degraded; reason=save-failed"

        eventually(lambda: len(person.texts()) == 6, "the queued turns")
        assert person.send("And now?").status == "ok" and "locked" not in warnings(person)


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_a_full_disk_is_reported_and_the_turns_are_saved_once_there_is_room(tmp_path, upstream):
    with serve_apart(tmp_path / "data", upstream=upstream.url, **QUICK) as proxy:
        chat = proxy.person().chat()
        chat.say("My sister Ines lives in Porto.")
        size = (proxy.data / "memthru.db-wal").stat().st_size
        resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        assert chat.say("I keep bees.").text == "Noted."
        assert chat.say("I have three hives.").status == "degraded; reason=save-failed"
        assert "could not be saved" in warnings(chat.person)

        resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        eventually(
            lambda: chat.person.texts() == [one["content"] for one in chat.messages], "the queued turns"
        )
        assert chat.say("thanks").status == "ok"


def damage(data):
    """Overwrite every page but the first, as a failing disk might."""
    with closing(sqlite3.connect(data / "memthru.db")) as other:
        other.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        other.execute("PRAGMA user_version = 1")  # so that the server lets go of the pages that it has cached
        with (data / "memthru.db").open("r+b") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(4096)
            file.write(b"\xa5" * (size - 4096))


@pytest.mark.parametrize("strict", [False, True])
def test_with_a_damaged_database_chat_goes_on_whole_and_forgotten_text_stays_out(tmp_path, upstream, strict):
    with serve_apart(tmp_path / "data", upstream=upstream.url, strict=strict, **QUICK) as proxy:
        chat = proxy.person().chat(budget=200)
        chat.say("My locker code is 739154.")
        chat.person.call("POST", "/api/forget", {"value": "739154"})
        chat.say("thanks")
        damage(proxy.data)

        if strict:
            with pytest.raises(openai.InternalServerError, match="MEMTHRU_STRICT") as raised:
                chat.say("Are you there?")
            assert raised.value.status_code == 503 and len(upstream.chats) == 2
        else:
            assert chat.say(filler(1, 300)).status == "degraded; reason=database"
            assert upstream.chats[-1].texts[0] == "My locker code is [forgotten]."
            assert "database" in warnings(chat.person)
        assert "739154" not in proxy.log.read_text()


def test_a_file_that_is_no_database_stops_start_up_with_one_line(tmp_path):
    (tmp_path / "memthru.db").write_bytes(b"not a database" * 500)
    command = [sys.executable, "-m", "memthru", "serve"]
    ended = subprocess.run(command, env=environment(tmp_path), capture_output=True, text=True, timeout=60)

    [line] = ended.stderr.splitlines()
    assert ended.returncode != 0 and "not a database" in line and "restore a backup" in line
    assert (tmp_path / "memthru.db").read_bytes() == b"not a database" * 500


def test_a_changed_or_lost_secret_stops_start_up(tmp_path):
    with open_memory(settings_for(tmp_path, **QUICK)):
        pass
    assert not any(
        path.stat().st_mode & 0o077 for path in (tmp_path, tmp_path / "secret", tmp_path / "memthru.db")
    )

    with pytest.raises(BadSetting, match="MEMTHRU_SECRET is not the secret"):
        open_memory(settings_for(tmp_path, secret="another", **QUICK)).__enter__()
    (tmp_path / "secret").unlink()
    with pytest.raises(BadSetting, match="secret is missing"):
        open_memory(settings_for(tmp_path, **QUICK)).__enter__()


def test_the_turn_is_committed_before_its_last_chunk_is_seen(proxy, person, upstream):
    release = threading.Event()
    upstream.script(Say("One two three.", stall=release, stall_after=2))
    for chunk in person.sdk.chat.completions.create(model="m", messages=[user("Count.")], stream=True):
        if not release.is_set():
            assert Person(proxy.url, person.user).texts() == []
            release.set()
        if chunk.choices and chunk.choices[0].finish_reason:
            assert person.texts() == ["Count.", "One two three."]
            return
    pytest.fail("the stream had no end")


def test_a_slow_save_holds_only_the_end_of_a_reply_that_came_in_one_chunk(proxy, person, upstream):
    choices = [{"index": 0, "delta": {"content": "Hi."}}, {"index": 0, "delta": {}, "finish_reason": "stop"}]
    words, end = (sse.frame({"choices": [choice]}) for choice in choices)
    upstream.script(Raw([words + end + sse.DONE_FRAME]))
    body = {"model": "m", "messages": [user("Hello.")], "stream": True}
    with closing(sqlite3.connect(proxy.data / "memthru.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with person.api.stream("POST", "/v1/chat/completions", json=body) as response:
            chunks = response.iter_raw()
            assert next(chunks) == words
            other.execute("ROLLBACK")
            assert b"".join(chunks) == end + sse.DONE_FRAME


def test_a_value_that_is_forgotten_while_its_reply_streams_is_not_stored(person, upstream):
    release = threading.Event()
    upstream.script(Say("Got it: 739154.", stall=release, stall_after=1))
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(person.send, "My locker code is 739154.", stream=True)
        upstream.wait_for(lambda: upstream.chats)
        person.call("POST", "/api/forget", {"value": "739154"})
        release.set()
        asking.result()

    assert person.texts() == ["My locker code is [forgotten].", "Got it: [forgotten]."]


def test_traces_expire(tmp_path):
    with serve(tmp_path, trace_days=0.5 / 86400, **QUICK) as proxy:
        person = proxy.person()
        path = f"/api/traces/{person.send('hello').headers['x-memory-trace']}"
        eventually(lambda: person.api.get(path).status_code == 404, "the trace to expire")

    with serve(tmp_path, trace_days=0.5 / 86400, **QUICK) as proxy, proxy.memory.db.read() as conn:
        eventually(lambda: not conn.exec_driver_sql("SELECT count(*) FROM traces").scalar(), "its row to go")
