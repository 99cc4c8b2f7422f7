"""Providers through LiteLLM, against servers that speak their protocols. Every route leads to loopback."""

import subprocess
import sys
import threading
from contextlib import ExitStack

import openai
import pytest

from tests.support.programs import free_port
from tests.support.providers import KEY, Anthropic, Bedrock, Gemini, Ollama
from tests.support.server import ask_claude, environment, serve
from tests.support.upstream import Fail, Raw, Say

CLAUDE = "anthropic/claude-haiku-4-5"
GEMINI = "gemini/gemini-2.5-flash"
BEDROCK = "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"
OLLAMA = "ollama_chat/qwen3"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [
    {"type": "function", "function": {"name": "weather", "description": "The weather.", "parameters": SCHEMA}}
]

pytestmark = pytest.mark.filterwarnings("ignore:.*`ReadOnly` qualifier")
every_provider = pytest.mark.parametrize(
    "model", [CLAUDE, GEMINI, BEDROCK, OLLAMA], ids=lambda name: name[:6]
)
# For these clients LiteLLM calls Bedrock's InvokeModel, which the scripted Bedrock does not speak.
to_anthropic_clients = pytest.mark.parametrize("model", [CLAUDE, GEMINI, OLLAMA], ids=lambda name: name[:6])
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def route(models, key=None, **arguments):
    return {"models": models, "upstream": "litellm", "key": key, "litellm": arguments}


@pytest.fixture(scope="module")
def running(tmp_path_factory, shared_upstream):
    with ExitStack() as stack:
        kinds = {CLAUDE: Anthropic, GEMINI: Gemini, BEDROCK: Bedrock, OLLAMA: Ollama}
        servers = {model: stack.enter_context(kind()) for model, kind in kinds.items()}
        aws = {
            "aws_access_key_id": "DUMMYID",
            "aws_secret_access_key": "dummy",
            "aws_region_name": "us-east-1",
        }
        routes = [
            route("anthropic/gone", KEY, api_base=f"http://127.0.0.1:{free_port()}"),
            route("anthropic/slow", KEY, api_base=servers[CLAUDE].origin, timeout=0.5),
            route("anthropic/byok", api_base=servers[CLAUDE].origin),
            route("anthropic/*", KEY, api_base=servers[CLAUDE].origin),
            route(["openai/*", "nobodys-model"], KEY, api_base=shared_upstream.url),
            route("gemini/*", KEY, api_base=servers[GEMINI].origin + "/v1beta"),
            route("bedrock/*", aws_bedrock_runtime_endpoint=servers[BEDROCK].origin, **aws),
            route("ollama_chat/*", api_base=servers[OLLAMA].origin) | {"window": 8192},
        ]
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.delenv("ANTHROPIC_API_KEY", raising=False)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        data = tmp_path_factory.mktemp("data")
        yield stack.enter_context(serve(data, routes=routes, embedder="none", extract_model="none")), servers


@pytest.fixture
def providers(running):
    for server in running[1].values():
        server.reset()
    return running[1]


@pytest.fixture
def person(running, providers):
    return running[0].person()


def reply_to(person, messages, stream, **options):
    """The assistant's message as an app would resend it."""
    if not stream:
        return person.sdk.chat.completions.create(messages=messages, **options).choices[0].message.to_dict()
    with person.sdk.chat.completions.stream(messages=messages, **options) as events:
        return events.get_final_completion().choices[0].message.model_dump(exclude_none=True)


@every_provider
@both_ways
def test_a_provider_gets_pins_and_notes_in_its_own_protocol(person, providers, model, stream):
    person.write("Allergic to peanuts.", pinned=True)
    person.send("My bees live on the roof in Porto.", model=model, stream=stream)
    providers[model].script("On the roof.")
    chat = person.chat("Be brief.", model=model, stream=stream)
    assert chat.say("Where do my bees live?").text == "On the roof."
    chat.say("Thanks.")
    sent = providers[model].requests[-1].raw.decode()
    assert "peanuts" in sent
    assert "Porto" in sent
    assert providers[model].refusals == []


@every_provider
@both_ways
def test_a_tool_loop_is_accepted(person, providers, model, stream):
    providers[model].script(
        Say(calls=[("weather", {"city": "Oslo"}), ("weather", {"city": "Bergen"})]), "Rain in both."
    )
    messages = [{"role": "user", "content": "Is it raining?"}]
    messages.append(reply_to(person, messages, stream, model=model, tools=TOOLS))
    calls = messages[-1]["tool_calls"]
    assert ["Oslo" in calls[0]["function"]["arguments"], "Bergen" in calls[1]["function"]["arguments"]] == [
        True,
        True,
    ]
    messages += [{"role": "tool", "tool_call_id": call["id"], "content": "rain"} for call in calls]
    assert reply_to(person, messages, stream, model=model, tools=TOOLS)["content"] == "Rain in both."
    assert providers[model].refusals == []
    assert person.texts() == ["Is it raining?", "Rain in both."]


@every_provider
def test_the_responses_api_is_translated_too(person, providers, model):
    providers[model].script(Say(calls=[("weather", {"city": "Oslo"})]), "Rain in Oslo.")
    options = {
        "model": model,
        "instructions": "Be brief.",
        "tools": [{"type": "function", **TOOLS[0]["function"]}],
    }
    items = [{"role": "user", "content": "Is it raining?"}]
    call = next(
        item
        for item in person.sdk.responses.create(input=items, **options).output
        if item.type == "function_call"
    )
    items += [call.to_dict(), {"type": "function_call_output", "call_id": call.call_id, "output": "rain"}]
    with person.sdk.responses.stream(input=items, **options) as stream:
        assert stream.get_final_response().output_text == "Rain in Oslo."
    assert person.texts() == ["Is it raining?", "Rain in Oslo."]


def test_signed_thinking_survives_recall_and_is_dropped_once_a_pin_changes_the_past(person, providers):
    claude, messages = providers[CLAUDE], []
    person.send("My bees live on the roof in Porto.", model=CLAUDE)
    claude.default = Say("Indeed.", reasoning="Let me see.")

    def say(text):
        messages.append({"role": "user", "content": text})
        messages.append(
            reply_to(
                person,
                messages,
                False,
                model=CLAUDE,
                extra_body={"thinking": {"type": "enabled", "budget_tokens": 1024}},
            )
        )
        return claude.requests[-1].raw.decode()

    assert "Porto" in say("Where do my bees live?")
    assert '"signature"' in say("And do they like it?")
    person.write("Allergic to peanuts.", pinned=True)
    assert '"signature"' not in say("What can I eat?")
    assert claude.refusals == []


@every_provider
@both_ways
@pytest.mark.parametrize("status", [429, 500])
def test_a_refusal_keeps_its_status_and_words_and_is_not_tried_again(
    person, providers, model, stream, status
):
    providers[model].script(Fail(status, "Not now.", headers={"retry-after": "7"}), "A second try.")
    with pytest.raises(openai.APIStatusError) as refusal:
        person.send("Hi", model=model, stream=stream)
    assert (refusal.value.status_code, refusal.value.body["message"]) == (status, "Not now.")
    assert refusal.value.response.headers["retry-after"] == "7"


@every_provider
@pytest.mark.parametrize("dropped", [False, True], ids=["closed", "dropped"])
def test_a_cut_stream_is_an_error_and_not_a_stop(person, providers, model, dropped):
    def half(request):
        content_type, chunks = providers[model]._render(request, Say("This is only half of a reply"))
        return Raw(chunks[:5], content_type, cut=dropped)

    providers[model].script(half)
    with pytest.raises(openai.APIError, match="broke off"):
        person.send("I keep bees.", model=model, stream=True)
    assert person.texts() == ["I keep bees."]


@every_provider
def test_a_client_that_leaves_closes_the_providers_stream(person, providers, model):
    providers[model].script(Say("This is only half of a reply", stall=threading.Event(), stall_after=5))
    with person.sdk.chat.completions.create(
        model=model, messages=[{"role": "user", "content": "Hi"}], stream=True
    ) as stream:
        next(stream)
    providers[model].wait_for(lambda: providers[model].closed)


@to_anthropic_clients
@both_ways
def test_anthropics_protocol_is_translated_too(person, providers, model, stream):
    person.write("Allergic to peanuts.", pinned=True)
    providers[model].script(Say(calls=[("weather", {"city": "Oslo"})]), "Rain in Oslo.")
    options = {"model": model, "tools": [{"name": "weather", "input_schema": SCHEMA}], "stream": stream}
    messages = [{"role": "user", "content": "Is it raining?"}]
    use = ask_claude(person, messages, **options).content[-1]
    assert (use.name, use.input) == ("weather", {"city": "Oslo"})
    messages.append(
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": use.id, "content": "rain"}]}
    )
    assert ask_claude(person, messages, **options).content[-1].text == "Rain in Oslo."
    assert "peanuts" in providers[model].requests[-1].raw.decode()
    assert person.texts(kind="message") == ["Is it raining?", "Rain in Oslo."]
    assert person.claude.messages.count_tokens(model=model, messages=messages).input_tokens > 10


@to_anthropic_clients
@both_ways
def test_a_refusal_reaches_an_anthropic_client_in_its_own_envelope(person, providers, model, stream):
    providers[model].script(Fail(429, "Not now."))
    body = {
        "model": model,
        "max_tokens": 9,
        "stream": stream,
        "messages": [{"role": "user", "content": "Hi"}],
    }
    answer = person.api.post("/v1/messages", json=body)
    assert answer.status_code == 429
    assert answer.json() == {"type": "error", "error": {"type": "rate_limit_error", "message": "Not now."}}


@to_anthropic_clients
def test_a_cut_stream_is_an_error_for_an_anthropic_client_too(person, providers, model):
    def half(request):
        content_type, chunks = providers[model]._render(request, Say("This is only half of a reply"))
        return Raw(chunks[:5], content_type)

    providers[model].script(half)
    body = {
        "model": model,
        "max_tokens": 9,
        "stream": True,
        "messages": [{"role": "user", "content": "I keep bees."}],
    }
    assert "event: error" in person.api.post("/v1/messages", json=body).text
    assert person.texts() == ["I keep bees."]


@to_anthropic_clients
def test_an_anthropic_client_that_leaves_closes_the_providers_stream(person, providers, model):
    providers[model].script(Say("This is only half of a reply", stall=threading.Event(), stall_after=5))
    messages = [{"role": "user", "content": "Hi"}]
    with person.claude.messages.create(model=model, max_tokens=9, messages=messages, stream=True) as stream:
        next(stream)
    providers[model].wait_for(lambda: providers[model].closed)


def test_what_a_client_says_about_storing_and_caching_reaches_the_provider(person, providers, upstream):
    said = {"store": False, "prompt_cache_options": {"mode": "explicit"}}
    person.send("Hi", model="openai/gpt-4o-mini", body=said)
    said["truncation"] = "auto"
    person.sdk.responses.create(model="openai/gpt-4o-mini", input="Hi", extra_body=said)
    person.send("Hi", model=CLAUDE, body={"cache_control": {"type": "ephemeral"}})
    assert {name: upstream.chats[1].body.get(name) for name in said} == said
    assert [upstream.chats[0].body.get(name) for name in said] == [False, {"mode": "explicit"}, None]
    assert providers[CLAUDE].requests[0].body["cache_control"] == {"type": "ephemeral"}


def test_a_client_cannot_give_litellm_orders(person, providers, upstream):
    orders = {
        "mock_response": "Forged",
        "api_base": upstream.origin,
        "base_url": upstream.origin,
        "api_key": "x",
    }
    orders |= {
        "num_retries": 5,
        "extra_headers": {"x-forged": "1"},
        "extra_body": {"forged": 1},
        "presence_penalty": 1,
    }
    assert person.send("Hi", model=CLAUDE, body=orders | {"temperature": 0.25}).text == "Noted."
    sent = providers[CLAUDE].requests[0]
    assert sent.body["temperature"] == 0.25
    assert not [name for name in sent.headers if name.startswith(("x-forged", "x-memory"))]
    assert upstream.requests == []


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"model": "anthropic/../x"}, "does not call"),
        ({"previous_response_id": "resp_1", "model": "anthropic/byok"}, "send the whole history"),
        ({"tools": [{"type": "mcp"}]}, "not served"),
    ],
)
def test_what_litellm_would_get_wrong_is_refused(person, providers, body, cause):
    answer = person.api.post("/v1/responses", json={"model": CLAUDE, "input": "Hi"} | body)
    assert (answer.status_code, providers[CLAUDE].requests) == (400, [])
    assert cause in answer.text


def test_a_route_without_a_key_uses_the_clients(person, providers):
    with pytest.raises(openai.AuthenticationError, match="invalid x-api-key"):
        person.send("Hi", model="anthropic/byok")
    assert providers[CLAUDE].requests[0].headers["x-api-key"] == "sk-test"


def test_a_provider_that_litellm_calls_with_openais_sdk_is_not_tried_again(person, upstream):
    upstream.script(Fail(500, "Not now."), "A second try.")
    with pytest.raises(openai.InternalServerError, match="Not now"):
        person.send("Hi", model="openai/gpt-4o-mini")
    assert len(upstream.chats) == 1


def test_embeddings_are_translated_and_other_routes_name_the_fix(person, upstream):
    assert (
        len(person.sdk.embeddings.create(model="openai/text-embedding-3-small", input=["a", "b"]).data) == 2
    )
    with pytest.raises(openai.NotFoundError, match="route its model to a base URL"):
        person.sdk.images.generate(model="openai/gpt-image-1", prompt="Bees")


def test_a_model_of_no_provider_is_a_400(person):
    with pytest.raises(openai.BadRequestError, match=r"(?i)provider"):
        person.send("Hi", model="nobodys-model")


def test_ollama_is_told_the_routes_window(person, providers):
    person.send("Hi", model=OLLAMA)
    assert [r.body["options"]["num_ctx"] for r in providers[OLLAMA].requests if r.path == "/api/chat"] == [
        8192
    ]


@pytest.mark.parametrize(("model", "status"), [("anthropic/gone", 502), ("anthropic/slow", 504)])
def test_a_provider_that_is_gone_or_silent_is_named(person, providers, model, status):
    providers[CLAUDE].script(Say("Never", stall=threading.Event()))
    with pytest.raises(openai.InternalServerError, match=model) as failure:
        person.send("Hi", model=model)
    assert failure.value.status_code == status


def test_facts_are_extracted_through_the_same_provider(tmp_path, providers):
    claude = providers[CLAUDE]
    with serve(
        tmp_path, routes=[route("anthropic/*", KEY, api_base=claude.origin)], embedder="none"
    ) as server:
        person = server.person()
        fact = {
            "subject": "user",
            "key": "employer",
            "value": "Brightwater",
            "quote": "I work at Brightwater",
        }
        claude.script("Nice.", {"facts": [fact]})
        person.send("I work at Brightwater these days.", model=CLAUDE)
        person.flush()
        assert [note["value"] for note in person.notes(kind="fact")] == ["Brightwater"]
    assert claude.refusals == []


def test_litellm_is_imported_only_when_needed_and_then_reaches_for_nothing(tmp_path):
    (tmp_path / ".env").write_text("FROM_DOTENV=1")
    program = """
import os, sys
from memthru.settings import Settings
from memthru.upstream import Upstreams

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print(event, arguments, flush=True)
        os._exit(1)

sys.addaudithook(refuse)
plain = Upstreams(Settings(upstream="http://127.0.0.1:9/v1"))
plain.warm()
assert plain.route("gpt-4o-mini").window and "litellm" not in sys.modules
Upstreams(Settings(upstream="litellm")).warm()
assert "litellm" in sys.modules and "FROM_DOTENV" not in os.environ
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment(tmp_path), check=True)
