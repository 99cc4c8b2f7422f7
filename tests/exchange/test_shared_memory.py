"""A chat reads shared memories, and its user's own, beside the one that it writes to."""

import json
import secrets

import httpx
import pytest

from memthru.recall import search
from tests.support.conversations import extends, filler, user
from tests.support.server import Person
from tests.web.agent import Agent
from tests.web.conftest import keyed  # noqa: F401

REFUNDS = "Refunds are paid within 14 days of the parcel's return."
QUESTION = "How long do refunds take?"


def shared_memory(server, **headers):
    keeper = Person(server.url, "unused", **headers)
    keeper.name = keeper.api.headers["X-Memory-Shared"] = f"book-{secrets.token_hex(3)}"
    del keeper.api.headers["X-Memory-User"]
    server.people.append(keeper)
    return keeper


@pytest.fixture
def book(proxy, upstream):
    keeper = shared_memory(proxy)
    keeper.note = keeper.write(REFUNDS)
    keeper.write("The shop closes at six on weekdays.")
    keeper.flush()
    return keeper


def reading(*names):
    return {"with": ",".join(names)}


def test_one_block_holds_both_memories_and_says_where_each_line_is_from(person, book, upstream):
    person.send("I returned my kettle for a refund on Monday.")
    person.flush()
    answer = person.send("When will I get the refund for my kettle?", **reading(book.name))

    prompt = upstream.chats[-1].prompt
    assert prompt.count("<memory>") == 1 and f"[{book.name}] Written: {REFUNDS}" in prompt
    assert "I returned my kettle" in prompt and "closes at six" not in prompt
    assert book.note["id"] in answer.injected
    explained = person.call("GET", f"/api/traces/{answer.headers['x-memory-trace']}")
    assert explained["gone"] == 0
    assert {note["text"]: note.get("memory") for note in explained["notes"]}[REFUNDS] == book.name
    assert (
        f"From {book.name}."
        in person.api.get(f"/ui/replies/{explained['id']}", params={"user": person.user}).text
    )


@pytest.mark.parametrize("words", ["What do you know about me?", "Where did we leave off?"])
def test_a_question_about_the_user_or_their_last_chat_gets_nothing_from_it(person, book, upstream, words):
    book.load(["Shall we move the warehouse to Hull?"])
    person.send("I am repainting my kitchen.")
    for one in (person, book):
        one.flush()
    person.send(words, **reading(book.name))
    assert ("kitchen" in upstream.chats[-1].prompt, book.name in upstream.chats[-1].prompt) == (True, False)


def test_a_large_one_is_narrowed_to_its_best_rows_first(person, book, upstream, monkeypatch):
    monkeypatch.setattr(search, "_POOL", 4)
    book.load([f"Shelf {number} holds the {filler(number, 3)}" for number in range(20)])
    book.flush()
    person.send(QUESTION, **reading(book.name))
    assert REFUNDS in upstream.chats[-1].prompt
    assert person.send("Сколько стоит доставка?", mode="read", **reading(book.name)).status == "ok"


def test_reading_is_opted_into_in_three_ways_and_writes_nothing_there(proxy, person, book, upstream):
    person.send(QUESTION, mode="read")
    assert REFUNDS not in upstream.chats[-1].prompt

    person.send(QUESTION, body={"memory": {"with": [book.name, "nobody wrote this"]}})
    assert REFUNDS in upstream.chats[-1].prompt
    body = {"model": "m", "messages": [user("Please forget how long refunds take. " + QUESTION)]}
    for path in (f"/u/{person.user}/with/{book.name}/v1", f"/u/{person.user}/p/work/with/me,{book.name}/v1"):
        assert httpx.post(f"{proxy.url}{path}/chat/completions", json=body, trust_env=False).is_success
        assert REFUNDS in upstream.chats[-1].prompt
    assert book.texts() == [REFUNDS, "The shop closes at six on weekdays."]


@pytest.mark.parametrize("path", ["/chat/completions", "/responses", "/messages"])
def test_the_url_names_what_is_read_in_every_protocol(proxy, person, book, upstream, path):
    person.write("Always answer in metric units.", role="instruction")
    body = {"model": "m", "max_tokens": 9, "input" if path == "/responses" else "messages": [user(QUESTION)]}
    url = f"{proxy.url}/u/{person.user}/p/shop%2F1/with/me%2C{book.name}/v1{path}"
    assert httpx.post(url, json=body, trust_env=False).headers["x-memory-status"] == "ok"
    assert REFUNDS in upstream.chats[-1].prompt and "metric units" in upstream.chats[-1].prompt
    assert proxy.person(person.user, persona="shop/1").texts(source="said") == [QUESTION]
    assert (len(person.notes()), len(book.notes())) == (1, 2)


def test_a_search_reads_it_beside_the_users_own_over_the_api_and_mcp(proxy, person, book):
    own = person.write("I took the kettle to the counter.", metadata={"ticket": 7})
    book.write("Never promise a date.", pinned=True)
    headers = {"X-Memory-User": person.user, "X-Memory-With": book.name}

    def found(**filters):
        answer = person.api.post("/api/search", json={"query": QUESTION} | filters, headers=headers).json()
        return [(note.get("memory"), note["text"]) for note in answer["notes"]]

    assert found()[:2] == [(book.name, REFUNDS), (None, own["text"])]
    assert found(metadata={"ticket": 7}) == [(None, own["text"])]
    answer = Agent(proxy.url, headers).call("memory_search", query=QUESTION)
    assert [answer[part][0]["memory"] for part in ("notes", "pins")] == [book.name] * 2

    keeper = Agent(proxy.url, {"X-Memory-Shared": book.name})
    keeper.call("memory_write", text="We are closed on 1 May.")
    assert keeper.call("memory_get", id=book.note["id"])["text"] == REFUNDS
    assert "We are closed on 1 May." in book.texts()


def test_an_edit_or_a_forget_there_shows_in_the_next_request_of_an_open_chat(person, book, upstream):
    chat = person.chat(**reading(book.name))
    chat.say(QUESTION)
    chat.say("thanks")
    assert extends(upstream.chats[-1].messages, upstream.chats[-2].messages)

    book.call("PATCH", f"/api/notes/{book.note['id']}", {"text": "Refunds are paid within 30 days."})
    chat.say("ok")
    assert "30 days" in upstream.chats[-1].prompt and "14 days" not in upstream.chats[-1].prompt

    chat.say("fine", **reading("none"))
    assert "30 days" not in upstream.chats[-1].prompt

    book.call("POST", "/api/forget", {"ids": [book.note["id"]]})
    chat.say("bye")
    assert "Refunds are paid" not in upstream.chats[-1].prompt


def test_its_pins_join_the_system_message_and_its_fragments_fire(person, book, upstream):
    book.write("Never promise a delivery date.", pinned=True)
    book.write("A Zorblat is our largest kettle.", kind="fragment", keywords=["Zorblat"])
    person.chat("You are a shop's assistant.", **reading(book.name)).say("Is the Zorblat any good?")

    system, asked = upstream.chats[-1].texts
    assert f"[{book.name}] Written: Never promise a delivery date." in system
    assert "our largest kettle" in asked and "<profile>" not in asked


def test_the_memories_share_one_budget(person, book, upstream):
    for number in range(12):
        person.write(f"Refund number {number} was for my order. {filler(number, 8)}")
        book.write(f"Refund rule {number} covers each order. {filler(number + 50, 8)}")
    person.flush()
    book.flush()
    answer = person.send("List every refund for my orders so far.", recall_budget=200, **reading(book.name))
    assert len(answer.injected) > 2
    trace = person.call("GET", f"/api/traces/{answer.headers['x-memory-trace']}")
    assert trace["tokens"]["recalled"] <= 202


def test_a_project_reads_its_users_own_memory_and_profile(proxy, person, upstream):
    person.write("Always answer in metric units.", role="instruction")
    person.send("My sister Ines lives in Porto.")
    person.flush()
    project = proxy.person(person.user, persona="project")

    project.send("Where does my sister live?", mode="read")
    assert "Porto" not in upstream.chats[-1].prompt and "metric" not in upstream.chats[-1].prompt
    chat = project.chat(**reading("me"))
    chat.say("Where does my sister live?")
    assert "Porto" in upstream.chats[-1].prompt and "metric units" in upstream.chats[-1].prompt

    person.call("POST", "/api/forget", {"everything": True, "confirm": True})
    chat.say("thanks")
    assert "Porto" not in upstream.chats[-1].prompt and "metric" not in upstream.chats[-1].prompt


def test_a_users_key_reads_only_what_it_is_granted_and_never_sees_an_internal_note(keyed, upstream):  # noqa: F811
    book = shared_memory(keyed, key="acme-key")
    book.write(REFUNDS + " Offer a voucher first.", internal=True)
    tenant = {"X-Memory-Key": "acme-key"}
    made = httpx.post(
        f"{keyed.url}/api/keys", json={"user": "cy", "with": [book.name]}, headers=tenant, trust_env=False
    )
    body = {"model": "m", "messages": [user(QUESTION)], "memory": {"with": book.name, "debug": True}}

    assert keyed.person("ada", key="ada-key").api.post("/v1/chat/completions", json=body).status_code == 403
    keyed.person("cy", key="rival-key").api.post("/v1/chat/completions", json=body)
    assert "voucher" not in upstream.chats[-1].prompt

    granted = keyed.person("cy", key=made.json()["key"])
    response = granted.api.post("/v1/chat/completions", json=body)
    assert "voucher" in upstream.chats[-1].prompt
    explained = granted.call("GET", f"/api/traces/{response.headers['x-memory-trace']}")
    assert "voucher" not in json.dumps(
        [explained, response.headers["x-memory-debug"], granted.send("/why").text]
    )
