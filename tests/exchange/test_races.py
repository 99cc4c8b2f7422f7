"""A forget covers all that was said before it, and caches follow the database wherever it goes."""

import json
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import pytest

from memthru.errors import StoreError
from memthru.files.importer import Import
from memthru.forget.forgetter import Forgetter
from memthru.forget.requests import ForgetRequests
from tests.support.conversations import assistant, user
from tests.support.postgres import postgres_programs
from tests.support.programs import eventually
from tests.support.server import serve, serve_apart
from tests.support.upstream import Say

PHONE = "07700 900123"
SAID = f"My phone number is {PHONE}."
QUICK = {"embedder": "none", "extract_model": "none"}
TARGETS = [
    {"everything": True, "confirm": True},
    {"about": "my phone number", "confirm": True},
    {"value": PHONE},
]


@contextmanager
def streaming(person, upstream, text):
    """A reply to `text` is under way for as long as this is open."""
    go_on, asked = threading.Event(), len(upstream.chats)
    upstream.script(Say(f"I have noted it: {text}", stall=go_on, stall_after=2))
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(person.send, text, stream=True)
        try:
            upstream.wait_for(lambda: len(upstream.chats) > asked)
            yield
        finally:
            go_on.set()
        reply.result()


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: next(iter(target)))
def test_a_forget_covers_a_reply_that_still_streams(person, upstream, target):
    with streaming(person, upstream, SAID):
        assert person.call("POST", "/api/forget", target)["remaining"] == 0
    person.send([user(SAID), assistant(f"I have noted it: {SAID}"), user("I also keep bees.")])

    assert PHONE not in upstream.chats[-1].prompt
    assert PHONE not in " ".join(person.texts()) and "I also keep bees." in person.texts()


def test_a_reply_that_still_streams_does_not_bring_a_deleted_users_name_back(proxy, person, upstream):
    def listed():
        return "".join(httpx.get(f"{proxy.url}/api/{path}?limit=1000").text for path in ("users", "usage"))

    person.send("I keep bees.")
    with streaming(person, upstream, SAID):
        httpx.delete(f"{proxy.url}/api/users/{person.user}").raise_for_status()
    assert person.user not in listed()

    person.send("I have come back.")
    assert person.texts(source="said") == ["I have come back."]
    assert person.user in httpx.get(f"{proxy.url}/api/users", params={"q": person.user}).text


def test_half_a_surrogate_pair_in_a_likely_forget_does_not_fail_the_chat(person):
    body = b'{"model": "m", "messages": [{"role": "user", "content": "could you forget that thing \\ud83d I said"}]}'
    assert person.api.post("/v1/chat/completions", content=body).status_code == 200


def test_plain_words_in_another_chat_cover_it_too(person, upstream):
    with streaming(person, upstream, SAID):
        person.send("Please forget my phone number.")
    assert PHONE not in " ".join(person.texts())


def test_a_forget_of_something_else_by_value_leaves_a_streaming_turn(person, upstream):
    with streaming(person, upstream, "I keep bees."):
        person.call("POST", "/api/forget", {"value": PHONE})
    assert "I keep bees." in person.texts()


def test_a_forget_covers_the_turns_that_wait_for_a_locked_database(tmp_path, upstream):
    with (
        serve_apart(tmp_path / "data", upstream=upstream.url, **QUICK) as proxy,
        ThreadPoolExecutor(1) as pool,
    ):
        person = proxy.person()
        person.send("My sister Ines lives in Porto.")
        with closing(sqlite3.connect(proxy.data / "memthru.db", isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            for text in (SAID, f"Again, my phone number is {PHONE}.", f"Ring my phone on {PHONE}."):
                person.send(text)
            forgetting = pool.submit(person.call, "POST", "/api/forget", TARGETS[1])
        forgetting.result()
        person.flush()
        assert PHONE not in " ".join(person.texts()) and "My sister Ines lives in Porto." in person.texts()


def test_a_restore_under_running_replicas_drops_their_caches(tmp_path, postgres, upstream):
    url, programs = postgres.new_database(), postgres_programs()
    settings = {"upstream": upstream.url, "database_url": url, **QUICK}
    with serve(tmp_path / "one", **settings) as one, serve(tmp_path / "two", **settings) as two:
        here, there = one.person("ada"), two.person("ada")
        chat = here.chat()
        chat.say(SAID)
        dump = subprocess.check_output([programs / "pg_dump", "--clean", "--no-owner", url])
        here.call("POST", "/api/forget", {"value": "gate code 4471902"})
        chat.say("I keep bees.")
        subprocess.run([programs / "psql", "--quiet", url], input=dump, check=True, capture_output=True)

        there.call("POST", "/api/forget", {"value": PHONE})
        for number in range(6):  # so that the space's version passes the one that the first replica knew
            there.write(f"Note {number}")
        chat.say("What is my phone number?")
        assert PHONE not in upstream.chats[-1].prompt


def test_history_that_a_chat_resent_outlives_the_import_that_wrote_it(person, upstream, monkeypatch):
    history = [user("My sister Ines lives in Porto."), assistant("Porto is lovely.")]
    lines = [*history, *(user(f"Imported line {number}") for number in range(150))]
    write = Import._write

    def interrupted(job, batch):
        write(job, batch)
        person.send([*history, user("She keeps bees.")])
        raise StoreError("the disk went away")

    monkeypatch.setattr(Import, "_write", interrupted)
    assert person.api.post("/api/import", content="\n".join(map(json.dumps, lines))).status_code == 503
    assert sorted(person.texts()) == sorted(
        [*(one["content"] for one in history), "She keeps bees.", "Noted."]
    )


@pytest.mark.parametrize("failing_read", [1, 2, 3, 5])
def test_the_model_is_told_of_a_forget_that_committed_before_the_store_failed(
    proxy, person, upstream, monkeypatch, failing_read
):
    person.send(SAID)
    db, reads = proxy.memory.db, []
    read, erase = db.read, Forgetter._erase

    def erased(*arguments, **more):
        reads.append(threading.get_ident())
        return erase(*arguments, **more)

    def failing():
        if reads and reads[0] == threading.get_ident():
            reads.append(reads[0])
            if len(reads) > failing_read:
                raise StoreError("the database failed: disk I/O error")
        return read()

    with monkeypatch.context() as patch:
        patch.setattr(Forgetter, "_erase", erased)
        patch.setattr(db, "read", failing)
        person.send("Please forget my phone number.")
    assert len(reads) > failing_read and PHONE not in " ".join(person.texts())
    assert (
        "erased" in upstream.chats[-1].prompt
        and "nothing was erased" not in upstream.chats[-1].prompt.lower()
    )


def test_forgets_that_wait_hold_none_of_the_threads_that_prepare_requests(proxy, upstream, monkeypatch):
    people = [proxy.person() for _ in range(34)]
    go_on, waiting, heed = threading.Event(), [], ForgetRequests.heed

    def slow(*arguments, **more):
        waiting.append(True)
        go_on.wait()
        return heed(*arguments, **more)

    monkeypatch.setattr(ForgetRequests, "heed", slow)
    body = {"model": "test-model", "messages": [user("Please forget my phone number.")]}
    with ThreadPoolExecutor(len(people)) as pool:
        try:
            forgets = [pool.submit(one.api.post, "/v1/chat/completions", json=body) for one in people]
            eventually(lambda: len(waiting) >= 16, "the forgets")
            assert proxy.person().send("Hello there.").text == "Noted."
        finally:
            go_on.set()
        assert {one.result().status_code for one in forgets} == {200}
