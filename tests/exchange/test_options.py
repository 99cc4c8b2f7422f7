"""The request's options, and the headers that answer them."""

import json
import re

import pytest

from tests.support.conversations import filler, user


def post(person, headers=None, **body):
    return person.api.post(
        "/v1/chat/completions", json={"model": "m", "messages": [user("hi")]} | body, headers=headers
    )


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("X-Memory-Mode", "maybe"),
        ("X-Memory-Mode", ""),
        ("X-Memory-Budget", "0"),
        ("X-Memory-Budget", "1e3"),
        ("X-Memory-Budget", "9" * 5000),
        ("X-Memory-Recall-Budget", "-1"),
        ("X-Memory-Time", "yesterday"),
        ("X-Memory-Time", "0001-01-01T00:00:00+14:00"),
        ("X-Memory-Timezone", "../etc/passwd"),
        ("X-Memory-Debug", "loud"),
        ("X-Memory-Conversation", "c" * 257),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_header_is_named_and_nothing_is_stored(person, upstream, header, value):
    response = post(person, {header: value})

    assert response.status_code == 400 and header in response.json()["error"]["message"]
    assert upstream.chats == [] and person.notes() == []


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"mode": 1}, "memory.mode"),
        ({"budget": True}, "memory.budget"),
        ({"budjet": 5}, "budjet"),
        ({"policy": "../policies/full.toml"}, "hybrid"),
        ({"conversation": {}}, "memory.conversation"),
    ],
)
def test_a_bad_option_in_the_body_is_named(person, options, named):
    response = post(person, memory=options)

    assert response.status_code == 400 and named in response.json()["error"]["message"]


def test_an_unexpanded_conversation_id_is_ignored(person):
    for colour in ("red", "green"):
        person.send(f"my boat is {colour}", conversation="{{CHAT_ID}}")

    assert len({note["conversation"] for note in person.notes()}) == 2


def test_read_recalls_and_off_does_not_and_neither_stores(person, upstream):
    note = person.write("My sister Ines lives in Porto.")
    pin = person.write("Answer briefly.", pinned=True)

    read = person.send("Where does my sister live?", mode="read")
    assert (read.injected, read.status) == ([note["id"], pin["id"]], "ok")

    messages = [
        user(filler(1, 100)),
        {"role": "assistant", "content": "Yes."},
        user("Where does my sister live?"),
    ]
    off = person.send(messages, body={"memory": {"mode": "off", "budget": 20}}, mode="on")
    assert (off.injected, off.status) == ([], "off; reason=mode")
    assert upstream.chats[-1].body == {"model": "test-model", "messages": messages, "stream": False}
    assert not any(name.startswith("x-memory") for name in upstream.chats[-1].headers)
    assert len(person.notes()) == 2


def test_a_request_of_another_memthru_passes_with_memory_off(person):
    assert person.send("Extract the facts.", task="extract").status == "off; reason=task"
    assert person.notes() == []


@pytest.mark.parametrize(
    ("options", "today"),
    [
        ({"time": "2026-03-01T23:30:00Z"}, "2026-03-01"),
        ({"time": "2026-03-02T08:30:00+09:00"}, "2026-03-02"),
        ({"time": "2026-03-01T23:30:00Z", "timezone": "Asia/Tokyo"}, "2026-03-02"),
    ],
)
def test_today_is_the_requests_time_in_the_users_zone(person, upstream, options, today):
    person.write("My sister Ines lives in Porto.", time="2026-01-01T12:00:00Z", role="detail")
    person.send("Where does my sister live?", **options)

    assert f"Today is {today}" in upstream.chats[-1].prompt
    assert person.notes()[1]["time"] == "2026-03-01T23:30:00Z"


def test_the_headers_stay_small_however_many_notes_there_are(person):
    person.load(f'猫が好きです。"{number}" <b>\r\n' + "ねこ" * 40 for number in range(120))
    answer = person.send("猫が好きですか", policy="full", debug=1)

    *ids, rest = answer.injected
    assert len(answer.headers["x-memory-injected"]) <= 800 and len(ids) + int(rest) == 120
    debug = answer.headers["x-memory-debug"]
    assert debug.isascii() and len(debug) <= 1800
    assert set(json.loads(debug)[0]) == {"id", "kind", "date", "source", "why", "text"}
    assert [entry["id"] for entry in json.loads(debug)] == ids[: len(json.loads(debug))]
    ours = [f"{name}: {value}\r\n" for name, value in answer.headers.items() if "memory" in name + value]
    assert len("".join(ours)) < 3072
    assert re.fullmatch(r"memory;dur=\d+\.\d", answer.headers["server-timing"])


def test_the_debug_header_comes_only_on_request(person):
    assert "x-memory-debug" not in person.send("hi").headers
    assert person.send("hello", debug=1).headers["x-memory-debug"] == "[]"


@pytest.mark.parametrize(
    "text", [" " * 2**20 + "x", "<|endoftext|> <|im_start|>", "a\x00b", "lone \ud83d one"], ids=len
)
def test_awkward_text_is_forwarded_as_it_came_and_stored(person, upstream, text):
    for messages in ([user(text)], [user(text), {"role": "assistant", "content": "Noted."}, user(text)]):
        body = json.dumps({"model": "m", "messages": messages, "memory": {"debug": 1}})
        response = person.api.post("/v1/chat/completions", content=body)
        assert response.status_code == 200 and response.headers["x-memory-status"] == "ok"
        assert upstream.chats[-1].texts[-1].endswith(text)

    assert person.texts().count(text.strip().replace("\x00", "\ufffd").replace("\ud83d", "\ufffd")) == 2
