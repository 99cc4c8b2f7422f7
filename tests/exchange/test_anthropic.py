"""Anthropic's protocol, driven by its own SDK. The scripted upstream enforces Anthropic's rules."""

import json

import anthropic
import pytest

from memthru.protocols import CHAT, MESSAGES
from memthru.settings import Settings
from memthru.upstream.echo import HEADING
from memthru.upstream.headers import client_key, going_up
from memthru.upstream.routing import ANTHROPIC, Router
from tests.support.server import ask_claude, serve
from tests.support.upstream import Fail, Say, json_reply

MODEL = "claude-haiku-4-5"
KNOWN = "My locker code is 739154."
ASKED = "What is my locker code?"
MARK = {"cache_control": {"type": "ephemeral"}}
TOOLS = [{"name": "weather", "input_schema": {"type": "object"}}]
THINKING = {"type": "enabled", "budget_tokens": 1024}
LOGIN = {"authorization": "Bearer sk-ant-oat01-made-up", "anthropic-beta": "oauth-2025-04-20"}

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def user(content):
    return {"role": "user", "content": content}


def text(words, **more):
    return {"type": "text", "text": words, **more}


def results(reply, output):
    uses = (block for block in reply.content if block.type == "tool_use")
    return [{"type": "tool_result", "tool_use_id": use.id, "content": output} for use in uses]


def request(words="Hi", **more):
    return {"model": MODEL, "max_tokens": 50, "messages": [user(words)], **more}


@pytest.fixture(scope="module")
def keyed(shared_upstream, tmp_path_factory):
    """With memthru's keys, and extraction by each request's own model."""
    routes = [
        {"models": "claude-ours", "upstream": shared_upstream.url, "key": "sk-ant-ours"},
        {"models": "mirror", "upstream": "echo"},
    ]
    settings = {"keys": "default:tenant-key", "routes": routes, "embedder": "none"}
    with serve(tmp_path_factory.mktemp("data"), anthropic_upstream=shared_upstream.url, **settings) as server:
        yield server


@both_ways
def test_what_is_said_in_one_protocol_is_recalled_in_the_others(person, upstream, stream):
    upstream.script(Say("Noted: the locker.", reasoning="A secret thought."))
    assert ask_claude(person, KNOWN, stream).content[-1].text == "Noted: the locker."
    assert person.texts() == [KNOWN, "Noted: the locker."]
    person.send(ASKED)
    person.sdk.responses.create(model="gpt-4o-mini", input="My bees live in Porto.")
    ask_claude(person, "Where do my bees live?", stream)
    assert "739154" in upstream.chats[1].prompt
    notes, words = upstream.chats[3].body["messages"][0]["content"]
    assert ("Porto" in notes["text"], words) == (True, text("Where do my bees live?"))


def test_a_request_and_its_stream_arrive_as_they_were_sent(person, upstream):
    use = {"type": "tool_use", "id": "t1", "name": "weather", "input": {}}
    answered = [{"type": "tool_result", "tool_use_id": "t1", "content": "rain"}, text("And Bergen?", **MARK)]
    body = request(
        system=[text("First."), text("Second.", **MARK)],
        stream=True,
        metadata={"user_id": "u"},
        new_field=[1],
    )
    body["messages"] += [{"role": "assistant", "content": [use]}, user(answered)]
    headers = {"x-api-key": "sk-ant-mine", "anthropic-version": "2023-06-01", "anthropic-beta": "a,b"}
    answer = person.api.post("/v1/messages?beta=true", json=body, headers=headers)
    sent = upstream.chats[0]
    assert (sent.body, sent.query) == (body, "beta=true")
    assert headers.items() <= sent.headers.items()
    assert (len(answer.content), answer.headers["x-memory-status"]) == (sent.written, "ok")
    assert "event: ping" in answer.text
    assert answer.text.endswith('data: {"type": "message_stop"}\n\n')


def test_pins_are_a_block_of_their_own_after_the_systems_blocks(person, upstream):
    person.write("Allergic to peanuts.", pinned=True)
    system = [text("First, and alone."), text("Second.", **MARK)]
    ask_claude(person, "Hi", system=system)
    ask_claude(person, "Hello")
    *theirs, ours = upstream.chats[0].body["system"]
    assert (theirs, ours.keys()) == (system, {"type", "text"})
    assert "peanuts" in ours["text"]
    assert "peanuts" in upstream.chats[1].body["system"]


def test_moving_cache_marks_change_neither_the_prefix_nor_what_is_stored(person, upstream):
    person.send(KNOWN)
    upstream.default = Say("Indeed.", reasoning="Let me see.")
    messages = [user([text(ASKED, **MARK)])]
    ask_claude(person, messages, thinking=THINKING)
    ask_claude(person, [user(ASKED), messages[1], user([text("Thanks.", **MARK)])], thinking=THINKING)
    first, second = (chat.body["messages"] for chat in upstream.chats[1:])
    assert second[0]["content"] == [first[0]["content"][0], text(ASKED)]
    assert second[1]["content"][0]["type"] == "thinking"
    assert [chat.raw.count(b"cache_control") for chat in upstream.chats[1:]] == [1, 1]
    assert person.texts().count(ASKED) == 1


@both_ways
def test_a_tool_loop_keeps_its_notes_and_its_thinking_and_stores_no_result(person, upstream, stream):
    person.send("My bees live on the roof in Porto.")
    upstream.script(
        Say(calls=[("weather", {"city": "Porto"})] * 2, reasoning="Ask."), Say("Dry.", reasoning="Done.")
    )
    messages, options = [user("Is it raining where my bees live?")], {"tools": TOOLS, "thinking": THINKING}
    messages.append(user(results(ask_claude(person, messages, stream, **options), "No rain at all")))
    assert ask_claude(person, messages, stream, **options).content[-1].text == "Dry."
    first, second = (chat.body["messages"] for chat in upstream.chats[1:])
    assert "Porto" in first[0]["content"][0]["text"]
    assert second == [first[0], *messages[1:3]]
    assert person.texts()[2:] == ["Is it raining where my bees live?", "Dry."]


def test_words_beside_a_tool_result_are_the_users_and_their_notes_follow_the_result(person, upstream):
    person.send(KNOWN)
    upstream.script(Say(calls=[("weather", {})]))
    messages = [user("Is it raining?")]
    messages.append(user([*results(ask_claude(person, messages, tools=TOOLS), "Refused."), text(ASKED)]))
    ask_claude(person, messages, tools=TOOLS)
    result, notes, words = upstream.chats[-1].body["messages"][2]["content"]
    assert (result["content"], "739154" in notes["text"], words) == ("Refused.", True, text(ASKED))
    assert ASKED in person.texts()


def test_a_cut_leaves_no_result_without_its_call_and_no_signature_over_a_changed_past(person, upstream):
    upstream.default = Say("So " * 60, calls=[("weather", {})], reasoning="Hm.")
    messages = [user("Begin.")]
    for number in range(12):
        reply = ask_claude(
            person, messages, tools=TOOLS, thinking=THINKING, extra_headers={"X-Memory-Budget": "700"}
        )
        messages.append(user([*results(reply, "rain"), text(f"Now city number {number}.")]))
    assert len(upstream.chats[-1].body["messages"]) < 16
    assert upstream.refusals == []


@both_ways
def test_a_command_is_answered_in_anthropics_shape(person, upstream, stream):
    reply = ask_claude(person, "/pin I am allergic to peanuts", stream)
    assert (reply.stop_reason, reply.role, upstream.chats) == ("end_turn", "assistant", [])
    assert "peanuts" in ask_claude(person, "/memory", stream).content[0].text


def test_a_forgotten_value_leaves_history_tools_thinking_and_counts(person, upstream):
    upstream.on_path("/v1/messages/count_tokens", json_reply({"input_tokens": 77}))
    upstream.script(
        Say(calls=[("weather", {"code": 739154})], reasoning="It is 739154."),
        Say("It is 739154.", reasoning="Yes."),
    )
    messages, options = [user(KNOWN)], {"tools": TOOLS, "thinking": THINKING}
    messages.append(user(results(ask_claude(person, messages, **options), "Locker 739154 is open")))
    ask_claude(person, messages, **options)
    for words in ("/forget 739154", ASKED):
        messages.append(user(words))
        ask_claude(person, messages, **options)
    assert person.claude.messages.count_tokens(model=MODEL, messages=messages[:3]).input_tokens == 77
    assert [b"739154" in sent.raw for sent in upstream.requests] == [True, True, False, False]
    assert "739154" not in json.dumps(person.notes())


def test_counting_stores_nothing_and_works_where_the_upstream_cannot(person, upstream):
    counted = person.claude.messages.count_tokens(
        model=MODEL, messages=[user("word " * 200)], system="Be brief."
    )
    assert 200 < counted.input_tokens < 220
    assert ([sent.path for sent in upstream.requests], person.notes()) == (["/v1/messages/count_tokens"], [])


@both_ways
def test_the_upstreams_error_is_relayed_word_for_word(person, upstream, stream):
    upstream.script(Fail(529, "Overloaded", "overloaded_error", {"retry-after": "7"}))
    with pytest.raises(anthropic.APIStatusError) as refusal:
        ask_claude(person, KNOWN, stream)
    assert refusal.value.body == {
        "type": "error",
        "error": {"type": "overloaded_error", "message": "Overloaded"},
    }
    assert (refusal.value.status_code, refusal.value.response.headers["retry-after"]) == (529, "7")


def test_a_cut_stream_ends_in_an_error_and_the_half_reply_is_not_stored(person, upstream):
    upstream.script(Say("Half of a reply", cut=5))
    with pytest.raises(anthropic.APIStatusError, match="broke off"):
        ask_claude(person, KNOWN, stream=True)
    assert person.texts() == [KNOWN]


@pytest.mark.parametrize(
    ("path", "sent", "status", "kind"),
    [
        ("/v1/messages", {"content": b"{"}, 400, "invalid_request_error"),
        ("/v1/messages", {"json": request(system=4)}, 400, "invalid_request_error"),
        (
            "/v1/messages",
            {"json": request(), "headers": {"X-Memory-Key": "wrong"}},
            401,
            "authentication_error",
        ),
        ("/u/bob/v1/messages", {"json": request()}, 403, "permission_error"),
        ("/v1/v1/messages", {"json": request()}, 404, "not_found_error"),
    ],
)
def test_memthrus_own_errors_come_in_anthropics_envelope(keyed, path, sent, status, kind):
    answer = keyed.person(key="tenant-key").api.post(path, **sent)
    assert (answer.status_code, answer.json()["type"], answer.json()["error"]["type"]) == (
        status,
        "error",
        kind,
    )


def test_memthrus_key_may_come_in_x_api_key_under_a_users_url_and_goes_no_further(keyed, upstream):
    http = anthropic.DefaultHttpxClient(trust_env=False, verify=False)
    with anthropic.Anthropic(
        base_url=f"{keyed.url}/u/ada/p/work", api_key="tenant-key", http_client=http
    ) as sdk:
        sdk.messages.create(**request(KNOWN, model="claude-ours"))
        sdk.messages.create(
            **request(), extra_headers={"Authorization": LOGIN["authorization"], "X-Api-Key": "tenant-key"}
        )
    assert upstream.chats[0].headers["x-api-key"] == "sk-ant-ours"
    assert upstream.chats[1].headers["authorization"] == LOGIN["authorization"]
    assert "tenant-key" not in str([sent.headers for sent in upstream.requests])
    assert KNOWN in keyed.person("ada", persona="work", key="tenant-key").texts()


@both_ways
def test_echo_speaks_it(keyed, stream):
    reply = ask_claude(keyed.person(key="tenant-key"), "One", stream, model="mirror", system="Be brief.")
    assert reply.content[0].text == f"{HEADING}\n\n[system]\nBe brief.\n\n[user]\nOne"


def test_the_list_of_models_is_asked_of_the_anthropic_upstream_alone(keyed, upstream):
    assert [model.id for model in keyed.person(key="tenant-key").claude.models.list(limit=1000)] == [
        "gpt-4o-mini"
    ]
    assert [(sent.query, client_key(sent.headers)) for sent in upstream.requests] == [
        ("limit=1000", "sk-ant-test")
    ]


def test_facts_are_extracted_in_the_clients_protocol_with_its_key_but_never_with_its_login(keyed, upstream):
    said = "I work at Brightwater these days."
    refused = {
        "temperature": "temperature is deprecated",
        "output_config": "schema: maxItems is not supported",
    }
    fact = {"subject": "user", "key": "employer", "value": "Brightwater", "quote": "I work at Brightwater"}
    upstream.on_task(
        "extract",
        lambda call: next(
            (Fail(400, words) for name, words in refused.items() if name in call.body), {"facts": [fact]}
        ),
    )
    subscriber, payer = keyed.person(key="tenant-key"), keyed.person(key="tenant-key")
    subscriber.api.post("/v1/messages", json=request(said), headers=LOGIN)
    subscriber.flush()
    assert (upstream.tasks, subscriber.texts()) == ([], [said, "Noted."])
    ask_claude(payer, said)
    payer.flush()
    assert [note["value"] for note in payer.notes(kind="fact")] == ["Brightwater"]
    task = upstream.tasks[-1]
    assert (task.path, client_key(task.headers), task.headers["anthropic-version"]) == (
        "/v1/messages",
        "sk-ant-test",
        "2023-06-01",
    )
    assert [message["role"] for message in task.body["messages"]] == ["user"]


def test_a_thread_is_its_spaces_alone_and_is_sent_again_whole_after_a_forget(person, proxy, upstream):
    def go_on(who, reply):
        thread = {"type": "continue", "previous_message_id": reply.id}
        return ask_claude(who, ASKED, extra_body={"thread": thread})

    first = ask_claude(person, KNOWN, extra_body={"thread": {"type": "create"}})
    second = go_on(person, first)
    person.call("POST", "/api/forget", {"value": "739154"})
    for who, reply in ((proxy.person(), first), (person, second)):
        with pytest.raises(anthropic.NotFoundError) as refusal:
            go_on(who, reply)
        assert refusal.value.body["error"]["details"] == {"error_code": "thread_not_found"}
    assert len(upstream.chats) == 2


FAR, NEAR = "https://models.invalid/v1", "http://127.0.0.1:11434/v1"


@pytest.mark.parametrize(
    ("settings", "model", "goes_to", "with_key"),
    [
        ({}, MODEL, ANTHROPIC, True),
        ({"upstream_key": "sk-openai"}, MODEL, ANTHROPIC, True),
        ({"upstream": NEAR}, MODEL, NEAR, True),
        ({"upstream": FAR}, MODEL, FAR, False),
        ({"upstream": NEAR, "anthropic_upstream": FAR}, MODEL, FAR, True),
        ({"routes": [{"models": "claude*", "upstream": FAR}], "anthropic_upstream": NEAR}, MODEL, FAR, True),
        ({"routes": [{"models": "*", "upstream": FAR}], "anthropic_upstream": NEAR}, MODEL, NEAR, True),
        ({"upstream": "litellm"}, "anthropic/" + MODEL, "litellm", True),
        ({"upstream": "litellm"}, "gemini/gemini-2.5-flash", "litellm", False),
    ],
)
def test_where_a_request_goes_and_whether_anthropics_key_goes_with_it(
    monkeypatch, settings, model, goes_to, with_key
):
    """Nothing is sent."""
    for name in ("ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    to = Router(Settings(**settings)).find(model, MESSAGES)
    assert to.upstream == goes_to
    for sent in ({"x-api-key": "sk-ant-api03-made-up"}, LOGIN):
        assert ("sk-ant-" in str(going_up(sent, to))) == with_key
    assert going_up({"x-api-key": "sk-or-made-up"}, to)["x-api-key"] == "sk-or-made-up"


def test_a_chat_completion_takes_anthropics_key_to_a_gateway_but_not_to_openai():
    sent = {"authorization": "Bearer sk-ant-api03-made-up"}
    assert going_up(sent, Router(Settings(upstream=FAR)).find(MODEL)) == sent
    assert going_up(sent, Router(Settings()).find(MODEL)) == {}
    assert "authorization" not in going_up(LOGIN, Router(Settings(upstream=FAR)).find(MODEL))


@pytest.mark.parametrize(
    ("settings", "extractor", "spoken"),
    [
        ({}, "claude-sonnet-4-5", MESSAGES),
        ({"anthropic_upstream": NEAR}, "qwen3", MESSAGES),
        ({"upstream": NEAR}, "qwen3", MESSAGES),
        ({"upstream_key": "sk-openai"}, "gpt-4o-mini", CHAT),
        ({"routes": [{"models": "qwen3", "upstream": NEAR}]}, "qwen3", CHAT),
    ],
)
def test_a_named_extractor_is_asked_in_a_protocol_that_its_route_serves(settings, extractor, spoken):
    router = Router(Settings(**settings))
    assert router.protocol_for(extractor, router.find(MODEL, MESSAGES)) is spoken
