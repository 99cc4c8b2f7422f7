"""No user can run up the bill, fill the store or crowd out another, and reaching a cap is visible."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from memthru import tokens
from memthru.memory import open_memory
from memthru.notes import Space
from memthru.save import limits
from memthru.store import usage
from tests.support.programs import eventually
from tests.support.server import serve, serve_apart, settings_for
from tests.support.upstream import Fail
from tests.web.calls import refusal

ALLOWANCE = 8000


@pytest.fixture(scope="module")
def capped(shared_upstream, tmp_path_factory):
    settings = {
        "extract_tokens_per_day": ALLOWANCE,
        "max_user_mb": 0.25,
        "extract_model": "small",
        "embedder": "none",
    }
    with serve(tmp_path_factory.mktemp("capped"), upstream=shared_upstream.url, **settings) as server:
        yield server


def life(turns):
    more = " behind the trunk and under the rafters" * 30
    lines = (f"I bought lamp number {n} in Ghent, and I keep it in the attic{more}." for n in range(turns))
    return [
        one
        for line in lines
        for one in ({"role": "user", "content": line}, {"role": "assistant", "content": "Ok."})
    ]


def extractions(upstream):
    return [request for request in upstream.requests if request.task == "extract"]


def at_cap(person, cap):
    [line] = [
        line for line in person.api.get("/metrics").text.splitlines() if f'at_cap{{cap="{cap}"}}' in line
    ]
    return float(line.split()[1])


def test_one_huge_request_spends_no_more_than_the_days_allowance(capped, upstream, monkeypatch):
    upstream.on_task("extract", {"facts": []})
    person = capped.person()
    person.send([*life(120), {"role": "user", "content": "I live in Leeds."}], budget=500)
    status = person.flush()

    own = [request for request in upstream.requests if request.task]
    assert 0 < sum(tokens.count(request.prompt) for request in own) <= ALLOWANCE
    read = "".join(request.prompt for request in extractions(upstream))
    assert ("lamp number 119 " in read, "lamp number 3 " in read) == (True, False)
    assert (status["jobs"]["failed"], status["caps"]["extract_tokens"]["limit"]) == (0, ALLOWANCE)
    assert "MEMTHRU_EXTRACT_TOKENS_PER_DAY" in status["warnings"][0]
    assert "allowance" in person.api.get(f"/ui/status?user={person.user}").text
    assert at_cap(person, "tokens") >= 1
    assert person.send("Where do I keep lamp number 77?").status == "ok"
    assert "lamp number 77 in Ghent" in upstream.chats[-1].prompt

    spent, other = len(extractions(upstream)), capped.person()
    other.send("I live in Porto.")
    other.flush()
    assert len(extractions(upstream)) == spent + 1
    monkeypatch.setattr(usage, "today", lambda: "2999-01-01")
    person.flush()
    assert len(extractions(upstream)) > spent + 1


def test_a_failed_call_is_not_charged(capped, upstream):
    upstream.on_task("extract", Fail())
    person = capped.person()
    person.send("I live in Leeds.")
    assert person.flush()["caps"]["extract_tokens"]["used"] == 0


def test_the_operators_import_states_its_estimate_and_is_exempt(capped, upstream):
    upstream.on_task("extract", {"facts": []})
    person = capped.person()
    report = person.api.post("/api/import?extract=true", content="\n".join(map(json.dumps, life(24)))).json()
    assert person.flush()["caps"]["extract_tokens"]["used"] == 0
    spent = sum(tokens.count(request.prompt) for request in extractions(upstream))
    [estimate] = [int(line.split()[7].replace(",", "")) for line in report["warnings"] if "estimate" in line]
    assert ALLOWANCE < spent <= estimate < 3 * spent


def test_replicas_share_one_allowance_and_a_tenant_can_lower_it(tmp_path, database_url):
    settings = settings_for(tmp_path / "data", database_url=database_url, embedder="none")

    def call(memory):
        with suppress(limits.AllowanceSpent):
            limits.reserve(memory.db, settings, Space(user="ada"), usage.today(), 100, 0)
            return True
        return False

    with open_memory(settings) as one, open_memory(settings) as two, ThreadPoolExecutor(8) as pool:
        one.tenant("default").set_defaults({"extract_tokens_per_day": 1050})
        assert sum(pool.map(call, [one, two] * 15)) == 10
        assert "allowance for today is spent" in two.health.status().warnings[0]


def test_a_full_memory_refuses_writes_keeps_what_it_has_and_chat_goes_on(capped, upstream):
    person = capped.person()
    person.write("My cat is called Miso.")
    bulk = capped.person(person.user, persona="bulk")
    huge = "\n".join(json.dumps({"role": "user", "content": f"{n} " + "x" * 60_000}) for n in range(7))
    assert "MEMTHRU_MAX_USER_MB" in refusal(bulk.api.post("/api/import", content=huge), 413)
    assert bulk.notes() == []
    for n in range(5):
        last = bulk.write(f"{n} " + "x" * 60_000)

    message = {"messages": [{"role": "user", "content": "Hello."}]}
    for path, body in (("/api/notes", {"text": "More."}), ("/api/messages", message)):
        assert "MEMTHRU_MAX_USER_MB" in refusal(person.api.post(path, json=body), 413)
    assert person.send("What is my cat called?").status == "degraded; reason=quota"
    assert "Miso" in upstream.chats[-1].prompt
    assert "full" in person.send("/remember I keep bees").text
    assert person.texts() == ["My cat is called Miso."]
    assert "MEMTHRU_MAX_USER_MB" in person.call("GET", "/api/status")["warnings"][0]
    assert at_cap(person, "storage") == 1
    assert capped.person().send("Hello.").status == "ok"

    bulk.call("PATCH", f"/api/notes/{last['id']}", {"text": "Short now."})
    assert person.send("I keep bees.").status == "ok"
    assert "I keep bees." in person.texts()


def test_pins_over_their_budget_are_warned_of_when_they_are_written(person):
    assert "warnings" not in person.write("Be brief.", pinned=True)
    long = "Remember the whole of this story. " * 1700
    assert "tokens of every prompt" in person.write(long, pinned=True)["warnings"][0]
    plain = person.write("A plain note.")
    assert "warnings" not in plain
    assert person.call("PATCH", f"/api/notes/{plain['id']}", {"pinned": True})["warnings"]
    assert "tokens of every prompt" in person.send("/pin I am allergic to nuts").text
    assert "tokens of every prompt" in str(person.call("GET", "/api/status")["warnings"])
    assert "tokens of every prompt" in person.api.get(f"/ui?user={person.user}").text


def test_one_users_images_do_not_crowd_anothers_turn_out_of_the_save_queue(tmp_path, upstream):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 28_000_000}}
    with serve_apart(
        tmp_path / "data", upstream=upstream.url, embedder="none", extract_model="none"
    ) as server:
        heavy, other = server.person(), server.person()
        with closing(sqlite3.connect(tmp_path / "data/memthru.db")) as lock:
            lock.execute("BEGIN IMMEDIATE")
            for n in range(5):
                content = [{"type": "text", "text": f"Photo {n}."}, image]
                body = {"model": "m", "messages": [{"role": "user", "content": content}]}
                assert heavy.api.post("/v1/chat/completions", json=body).is_success
                upstream.reset()
            other.send("I keep bees.")
        eventually(lambda: "I keep bees." in other.texts(), "the other user's turn")
        eventually(lambda: len(heavy.texts(source="said")) == 5, "the words beside the images")
