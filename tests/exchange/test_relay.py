"""What passes between a client and an OpenAI-compatible upstream, and what happens when either misbehaves."""

import gzip
import itertools
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import openai
import pytest

from tests.support.clock import serve_with_clock
from tests.support.programs import eventually, free_port
from tests.support.shapes import event
from tests.support.upstream import Fail, Raw, Say

CHAT = "/v1/chat/completions"
ASKED = "I keep bees on the roof."
BODY = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": ASKED}]}
STREAMED = BODY | {"stream": True}


def chunk(text="", finish=None, index=0):
    return event({"choices": [{"index": index, "delta": {"content": text}, "finish_reason": finish}]})


@contextmanager
def bare_request(person, body):
    """A client that has sent its request, and reads only when the test does."""
    data, url = json.dumps(body).encode(), urlsplit(str(person.api.base_url))
    head = f"POST {CHAT} HTTP/1.1\r\nHost: {url.netloc}\r\nX-Memory-User: {person.user}\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n"
    with closing(socket.create_connection((url.hostname, url.port), timeout=60)) as client:
        client.sendall(head.encode() + data)
        yield client


@pytest.fixture(scope="module")
def timed(shared_upstream, tmp_path_factory):
    routes = [
        {"models": ["unreachable"], "upstream": f"http://ada:hunter2@127.0.0.1:{free_port()}/v1?key=hunter2"}
    ]
    # Cookie jars ignore what a bare IP address sets.
    routes.append({"models": ["by-name"], "upstream": f"http://localhost:{shared_upstream.port}/v1"})
    settings = {"routes": routes, "embedder": "none", "extract_model": "none"}
    with serve_with_clock(tmp_path_factory.mktemp("data"), upstream=shared_upstream.url, **settings) as both:
        yield both


def test_a_request_arrives_as_it_was_sent(person, upstream):
    call = {
        "id": "c",
        "type": "function",
        "function": {"name": "f", "arguments": "{ }"},
        "extra_content": {"sig": "x"},
    }
    parts = [
        {"type": "text", "text": "Look \ud83d", "cache_control": {}},
        {"type": "image_url", "image_url": {"url": "data:,x"}},
    ]
    messages = [
        {"role": "user", "content": parts},
        {"role": "assistant", "content": None, "tool_calls": [call], "reasoning_content": "Hm."},
        {"role": "tool", "tool_call_id": "c", "content": "42"},
    ]
    body = {"model": "gpt-4o-mini", "messages": messages, "seed": 2**70 + 1, "new_field": [None, 0.1]}
    assert person.api.post(CHAT, content=json.dumps(body | {"memory": {"mode": "on"}})).status_code == 200
    assert upstream.chats[0].body == body


def test_our_headers_and_cookies_stay_on_their_side(person, proxy, upstream):
    sent = {
        "Authorization": "Bearer sk-mine",
        "Cookie": "panel=1",
        "X-Memory-Debug": "1",
        "X-Title": "An app",
    }
    theirs = {"Set-Cookie": "session=ada", "X-Request-Id": "r1", "X-RateLimit-Remaining-Tokens": "9"}
    upstream.script(
        Say("Hi", headers=theirs | {"X-Memory-Status": "forged", "Access-Control-Allow-Origin": "*"})
    )
    answer = person.api.post(CHAT, json=BODY, headers=sent)
    proxy.person().api.post(CHAT, json=BODY)

    first, second = (request.headers for request in upstream.chats)
    assert (first["authorization"], first["x-title"]) == ("Bearer sk-mine", "An app")
    assert not [name for name in (*first, *second) if name.startswith(("x-memory", "cookie"))]
    assert "authorization" not in second
    assert (answer.headers["x-request-id"], answer.headers["x-ratelimit-remaining-tokens"]) == ("r1", "9")
    assert answer.headers.get_list("x-memory-status") == ["ok"]
    assert not {"set-cookie", "access-control-allow-origin"} & set(answer.headers)


def test_a_front_proxys_headers_and_login_tokens_stay_behind(person, upstream):
    front = [
        "CF-Connecting-IP",
        "Cf-Access-Jwt-Assertion",
        "CDN-Loop",
        "X-Amzn-Oidc-Accesstoken",
        "X-Auth-Request-Email",
    ]
    person.api.post(CHAT, json=BODY, headers=dict.fromkeys([*front, "cf-aig-authorization"], "x"))
    assert [name for name, value in upstream.chats[0].headers.items() if value == "x"] == [
        "cf-aig-authorization"
    ]


@pytest.mark.parametrize("chunked", [False, True])
def test_an_offer_to_upgrade_to_http2_is_declined_and_the_body_is_read(person, upstream, chunked):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}
    data = json.dumps(BODY).encode()
    for _ in range(2):
        content = iter([data[:9], data[9:]]) if chunked else data
        assert person.api.post(CHAT, content=content, headers=offer).status_code == 200
    assert [chat.texts for chat in upstream.chats] == [[ASKED]] * 2
    assert not {"upgrade", "http2-settings"} & upstream.chats[0].headers.keys()


@pytest.mark.parametrize("content_type", ["text/event-stream; charset=utf-8", "text/plain"])
def test_a_streams_bytes_arrive_as_they_were_sent(person, upstream, content_type):
    stream = (
        b": ping\r\n\r\n"
        + 'data:{"choices":[{"delta":{"content":"Zoë\'s 蜂 are well."}}],  "x":1}\r\n\r\n'.encode()
    )
    stream += chunk(finish="stop") + event({"choices": [], "usage": {}}) + b"data: [DONE]"
    upstream.script(Raw([stream[at : at + 3] for at in range(0, len(stream), 3)], content_type))
    answer = person.api.post(CHAT, json=STREAMED)
    assert answer.content == stream
    assert answer.headers["x-accel-buffering"] == "no"
    assert person.texts() == [ASKED, "Zoë's 蜂 are well."]


def test_one_users_cookie_is_not_sent_for_another(timed, upstream):
    upstream.script(Say("Hi", headers={"Set-Cookie": "session=ada"}))
    for _ in range(2):
        timed[0].person().send("Hi", model="by-name")
    assert "cookie" not in upstream.chats[1].headers


def test_a_compressed_reply_is_understood(person, upstream):
    reply = b'{"choices": [{"message": {"content": "Bees like roofs."}}]}'
    upstream.script(Raw([gzip.compress(reply)], "application/json", headers={"Content-Encoding": "gzip"}))
    assert person.api.post(CHAT, json=BODY).content == reply
    assert person.texts() == [ASKED, "Bees like roofs."]


def test_words_are_relayed_before_the_reply_is_over_and_stored_before_its_end_is_seen(person, upstream):
    go_on = threading.Event()
    upstream.script(Say("Bees like roofs.", stall=go_on, stall_after=2))
    with person.api.stream("POST", CHAT, json=STREAMED) as answer:
        lines = answer.iter_lines()
        assert next(line for line in lines if "Bees" in line)
        go_on.set()
        assert next(line for line in lines if '"stop"' in line)
        assert person.texts() == [ASKED, "Bees like roofs."]


def test_a_reply_with_two_choices_ends_with_the_second(person, upstream):
    upstream.script(Raw([chunk("Bees like roofs.", "stop"), chunk("Mind the wind up there.", "stop", 1)]))
    person.api.post(CHAT, json=STREAMED | {"n": 2})
    assert set(person.texts()) == {ASKED, "Bees like roofs.", "Mind the wind up there."}


@pytest.mark.parametrize(
    "reply",
    [
        Say("Half of a reply", cut=2),
        Raw([chunk("Half of"), chunk(" a reply")]),
        Raw([chunk("Half of"), chunk(" a reply")[:30]], cut=True),
        Raw([chunk("Half of")[:-1]], cut=True),
        Raw([chunk("Half of"), event({"error": {"message": "Overloaded"}}), b"data: [DONE]\n\n"]),
        Raw([]),
    ],
    ids=["dropped", "closed", "inside a line", "inside an event", "its own error", "empty"],
)
def test_a_cut_stream_ends_in_an_error_and_the_half_reply_is_not_stored(person, upstream, reply):
    upstream.script(reply)
    with pytest.raises(openai.APIError, match=r"the upstream|Overloaded"):
        person.send(ASKED, stream=True)
    assert person.texts() == [ASKED]


def test_a_connection_lost_after_the_end_is_no_error(person, upstream):
    upstream.script(Raw([chunk("Bees like roofs.", "stop")], cut=True))
    assert person.send(ASKED, stream=True).text == "Bees like roofs."


@pytest.mark.parametrize("body", [BODY, STREAMED])
@pytest.mark.parametrize("status", [400, 401, 429, 503])
def test_an_error_is_relayed_whole_and_not_tried_again(person, upstream, body, status):
    advice = {"retry-after": "7", "retry-after-ms": "7000", "x-should-retry": "false"}
    upstream.script(Fail(status, "Not now.", "busy", advice))
    answer = person.api.post(CHAT, json=body)
    assert answer.status_code == status
    assert answer.json() == {
        "error": {"message": "Not now.", "type": "upstream_says", "param": None, "code": "busy"}
    }
    assert advice.items() <= dict(answer.headers).items()
    assert len(upstream.chats) == 1


def test_an_error_under_status_200_is_relayed_and_is_no_reply(person, upstream):
    upstream.script(Fail(200, "Not now."))
    assert person.api.post(CHAT, json=BODY).json()["error"]["message"] == "Not now."
    assert person.texts() == [ASKED]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Raw([b"<!doctype html>"], "text/html"), "not JSON"),
        (Raw([bytes(range(256))], "application/json"), "not JSON"),
        (Say("Half of a reply", cut=1), "broke off"),
        (Raw([b"not gzip"], "application/json", headers={"Content-Encoding": "gzip"}), "the upstream"),
        (Raw([], status=307, headers={"Location": "/v2/chat/completions"}), "redirects to '/v2"),
    ],
)
def test_garbage_gets_a_502_that_says_so(person, upstream, reply, cause):
    upstream.script(reply)
    answer = person.api.post(CHAT, json=BODY)
    assert answer.status_code == 502
    assert cause in answer.json()["error"]["message"]
    assert len(upstream.requests) == 1


def test_an_upstream_that_cannot_be_reached_is_named_without_its_secrets(timed):
    answer = timed[0].person().api.post(CHAT, json=BODY | {"model": "unreachable"})
    assert answer.status_code == 502
    assert "cannot reach the upstream http://127.0.0.1:" in answer.text
    assert "connection refused" in answer.text
    assert "hunter2" not in answer.text
    assert "x-memory-status" in answer.headers


def test_an_upstream_that_hangs_is_given_up_and_one_that_drips_is_not(timed, upstream):
    """The upstream may be silent for 600 s."""
    server, clock = timed
    never, drops = threading.Event(), [threading.Event() for _ in range(3)]
    upstream.script(
        Say("No", stall=never),
        Raw([chunk("Half of it"), never]),
        Raw([*(step for drop in drops for step in (chunk("a "), drop)), chunk(finish="stop")]),
    )
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(server.person().send, ASKED)
        upstream.wait_for(lambda: upstream.chats)
        clock.advance(601)
        with pytest.raises(openai.InternalServerError, match="MEMTHRU_UPSTREAM_TIMEOUT") as silence:
            waiting.result()
    assert silence.value.status_code == 504

    with server.person().sdk.chat.completions.create(**STREAMED) as stream:
        next(stream)
        clock.advance(601)
        with pytest.raises(openai.APIError, match="was silent"):
            next(stream)

    with server.person().sdk.chat.completions.create(**STREAMED) as stream:
        for drop in drops:
            assert next(stream).choices[0].delta.content == "a "
            clock.advance(400)
            drop.set()
        assert [last.choices[0].finish_reason for last in stream] == ["stop"]
    upstream.wait_for(lambda: len(upstream.closed) == 2)


@pytest.mark.parametrize(("body", "after"), [(BODY, 0), (STREAMED, 0), (STREAMED, 2)])
def test_a_client_that_leaves_closes_the_upstream(person, upstream, body, after):
    upstream.script(Say("Half of a reply", stall=threading.Event(), stall_after=after))
    with bare_request(person, body) as client:
        upstream.wait_for(lambda: upstream.chats)
        if after:
            client.recv(1)
    assert upstream.chats[0].closed.wait(30)
    assert eventually(person.texts, "the user's turn") == [ASKED]


def test_a_client_that_reads_slowly_slows_the_upstream_down(person, upstream):
    upstream.script(Raw(itertools.repeat(chunk("word " * 13_000), 4000), drip=0))
    with bare_request(person, STREAMED):
        request = upstream.wait_for(lambda: upstream.chats)[0]
        upstream.wait_for(lambda: request.written)
        before = 0
        while before != (before := request.written):
            time.sleep(0.5)
    # Of 260 MB, only what the sockets' buffers hold.
    assert request.written < 40 * 2**20
    assert request.closed.wait(30)


def test_open_streams_do_not_wait_for_one_another(person, upstream):
    go_on, count = threading.Event(), 120
    upstream.default = Say("Done.", stall=go_on, stall_after=1)

    def stream(_):
        with (
            bare_request(person, STREAMED | {"memory": {"mode": "off"}}) as client,
            client.makefile("rb") as lines,
        ):
            return any(b"[DONE]" in line for line in lines)

    with ThreadPoolExecutor(count) as pool:
        results = pool.map(stream, range(count))
        try:
            upstream.wait_for(lambda: len(upstream.chats) == count)
        finally:
            go_on.set()
        assert all(results)


def test_other_routes_pass_through_byte_for_byte(person, upstream):
    sound = bytes(range(256)) * 100
    upstream.on_path("/v1/audio/transcriptions", Raw([sound[:999], sound[999:]], "audio/mpeg"))
    sent = person.api.build_request(
        "POST", "/v1/audio/transcriptions?a=b%20c", files={"file": ("a.wav", sound)}
    )
    answer = person.api.send(sent)
    request = upstream.requests[0]
    assert (answer.content, answer.headers["content-type"]) == (sound, "audio/mpeg")
    assert (request.raw, request.headers["content-type"]) == (sent.read(), sent.headers["content-type"])
    assert request.query == "a=b c"
    assert len(person.sdk.embeddings.create(model="e", input=["a", "b"]).data) == 2
    assert [model.id for model in person.sdk.models.list()] == ["gpt-4o-mini"]


def test_geminis_signature_goes_back_when_a_pin_changes_the_past_inside_a_tool_loop(person, upstream):
    upstream.script(Say(calls=[("weather", {})]))
    said = person.sdk.chat.completions.create(**BODY).choices[0].message.to_dict()
    said["reasoning_details"] = [{"type": "reasoning.encrypted", "format": "google-gemini-v1", "data": "x"}]
    result = {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": "rain"}
    person.write("Allergic to peanuts.", pinned=True)
    person.send([*BODY["messages"], said, result])
    assert upstream.chats[1].messages[-2:] == [said, result]
