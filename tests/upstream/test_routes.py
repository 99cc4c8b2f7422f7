import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from memthru.errors import BadSetting
from memthru.settings import Settings, load_settings
from memthru.upstream import Upstreams, catalogue, listing
from memthru.upstream.echo import HEADING
from memthru.upstream.routing import Router
from tests.support.clock import serve_with_clock
from tests.support.server import settings_for
from tests.support.upstream import Fail, Say, ScriptedUpstream, json_reply


@pytest.fixture(scope="module")
def routed(shared_upstream, tmp_path_factory):
    with ScriptedUpstream(models=("local-a", "other")) as local, pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOCAL_KEY", "local-key")
        routes = [
            {
                "models": ["local-*", "tiny[1]"],
                "upstream": local.url,
                "key_env": "LOCAL_KEY",
                "window": 4096,
                "drop": ["user"],
                "pins": "user",
            },
            {"models": "open", "upstream": local.url},
            {"models": "mirror", "upstream": "echo"},
        ]
        aliases = {"incognito": {"model": "local-a", "mode": "off"}, "fast": {"model": "gpt-4o-mini"}}
        settings = {
            "upstream_key": "main-key",
            "routes": routes,
            "aliases": aliases,
            "embedder": "none",
            "extract_model": "none",
        }
        data = tmp_path_factory.mktemp("data")
        with serve_with_clock(data, upstream=shared_upstream.url, **settings) as (server, clock):
            yield server, local, clock


@pytest.fixture
def local(routed):
    routed[1].reset()
    return routed[1]


@pytest.fixture
def person(routed, upstream, local):
    return routed[0].person()


def test_each_route_has_its_own_key_and_the_main_key_goes_nowhere_else(person, upstream, local):
    for model in ("gpt-4o-mini", "local-a", "tiny[1]", "open"):
        person.send("Hi", model=model)
    assert [chat.headers["authorization"] for chat in upstream.chats] == ["Bearer main-key"]
    assert [chat.headers["authorization"] for chat in local.chats] == [
        "Bearer local-key",
        "Bearer local-key",
        "Bearer sk-test",
    ]


def test_a_route_drops_fields_and_puts_pins_where_its_model_can_take_them(person, upstream, local):
    person.write("Allergic to peanuts.", pinned=True)
    for model in ("local-a", "gpt-4o-mini"):
        person.send("Hi", model=model, body={"user": "u1"})
    assert "user" not in local.chats[0].body
    assert [message["role"] for message in local.chats[0].messages] == ["user"]
    assert "peanuts" in local.chats[0].prompt
    assert upstream.chats[0].body["user"] == "u1"
    assert upstream.chats[0].messages[0]["role"] == "system"


def test_an_alias_names_a_model_and_carries_a_mode(person, upstream, local):
    assert person.send("I keep bees.", model="incognito").status.startswith("off")
    assert local.chats[0].body["model"] == "local-a"
    assert person.texts() == []
    person.sdk.embeddings.create(model="fast", input="a")
    assert upstream.requests[0].body["model"] == "gpt-4o-mini"


def test_an_upload_is_routed_by_its_model_field(person, local):
    local.on_path("/v1/audio/transcriptions", json_reply({"text": "Hi"}))
    assert person.sdk.audio.transcriptions.create(model="local-ears", file=("a.wav", b"RIFF")).text == "Hi"


def test_the_list_of_models_holds_routes_and_aliases(person):
    names = {model.id for model in person.sdk.models.list()}
    assert names == {"gpt-4o-mini", "local-a", "tiny[1]", "open", "mirror", "incognito", "fast"}
    assert person.sdk.models.retrieve("incognito").id == "incognito"


def test_the_list_of_models_does_not_wait_for_a_silent_upstream(routed, person, upstream, local):
    local.on_path("/v1/models", Say("Never", stall=threading.Event()))
    with ThreadPoolExecutor(1) as pool:
        listed = pool.submit(person.sdk.models.list)
        upstream.wait_for(lambda: local.requests and upstream.requests and upstream.requests[0].written)
        upstream.requests[0].finished.wait(30)
        routed[2].advance(listing.SECONDS)
        names = {model.id for model in listed.result()}
    assert {"gpt-4o-mini", "incognito"} <= names
    assert "local-a" not in names


def test_a_lone_upstreams_refusal_to_list_is_relayed(proxy, upstream):
    upstream.on_path("/v1/models", Fail(401, "Wrong key."))
    with pytest.raises(openai.AuthenticationError, match="Wrong key"):
        proxy.person().sdk.models.list()


@pytest.mark.parametrize("stream", [False, True])
def test_echo_answers_with_its_prompt_and_does_not_quote_itself(person, stream):
    chat = person.chat("Be brief.", model="mirror", stream=stream)
    assert chat.say("One").text == f"{HEADING}\n\n[system]\nBe brief.\n\n[user]\nOne"
    assert chat.say("Two").text.endswith("[user]\nOne\n\n[assistant]\n(an earlier echo)\n\n[user]\nTwo")


def test_echo_speaks_responses_and_nothing_else(person):
    with person.sdk.responses.stream(model="mirror", instructions="Be brief.", input="One") as stream:
        assert stream.get_final_response().output_text.endswith("[system]\nBe brief.\n\n[user]\nOne")
    with pytest.raises(openai.NotFoundError, match="echo only answers chats"):
        person.sdk.embeddings.create(model="mirror", input="a")


def test_a_window_comes_from_the_route_then_the_setting_then_the_table(tmp_path, upstream):
    routes = [{"models": "small", "upstream": upstream.url, "window": 2048}]
    told = Upstreams(settings_for(tmp_path, upstream=upstream.url, routes=routes, window=9000))
    assert [told.route(model).window for model in ("small", "gpt-4o-mini")] == [2048, 9000]

    untold = Upstreams(settings_for(tmp_path, upstream=upstream.url))
    known = ("gpt-4o-mini", "openai/gpt-4o-mini", "ft:gpt-4o-mini-2024-07-18:acme::x")
    assert {untold.route(model).window for model in known} == {128_000}
    assert untold.warnings == []
    assert {untold.route(model).window for model in ("llama3", "llama3", "ollama/llama3")} == {None}
    assert ["--window" in warning for warning in untold.warnings] == [True, True]


@pytest.mark.parametrize(
    ("host", "provider"),
    [
        ("api.groq.com/openai", "groq"),
        ("api.mistral.ai", "mistral"),
        ("api.x.ai", "xai"),
        ("api.together.xyz", "together_ai"),
        ("api.cerebras.ai", "cerebras"),
    ],
)
def test_a_window_is_found_by_the_providers_base_url(host, provider):
    table = catalogue.windows()
    name = next(
        name
        for name in table
        if name.startswith(f"{provider}/") and not catalogue.window_of(name.partition("/")[2])
    )
    router = Router(Settings(upstream=f"https://{host}/v1"))
    assert router.route(name.partition("/")[2]).window == table[name]


def test_a_providers_own_variable_is_its_key_and_lists_its_models(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    monkeypatch.delenv("GEMINI_API_KEY", raising=False)
    upstreams = Upstreams(settings_for(tmp_path, upstream="litellm"))
    assert upstreams.route("anthropic/claude-haiku-4-5").has_key
    assert not upstreams.route("gemini/gemini-2.5-flash").has_key
    listed = json.loads(asyncio.run(_listed(upstreams)))["data"]
    assert "anthropic/claude-haiku-4-5" in {model["id"] for model in listed}
    assert not [model for model in listed if model["id"].startswith("gemini/")]


async def _listed(upstreams):
    return await (await upstreams.models({})).read()


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ('key_env = "NOT_SET_ANYWHERE"', "not set"),
        ('key = "a"\nkey_env = "PATH"', "keep one"),
        ('drop = ["messages"]', "cannot drop messages"),
        ('litellm = { api_base = "x" }', 'upstream = "litellm"'),
        ("windo = 5", "did you mean window"),
    ],
)
def test_a_wrong_route_stops_start_up(tmp_path, lines, cause):
    (tmp_path / "memthru.toml").write_text(f'[[routes]]\nmodels = "m"\nupstream = "echo"\n{lines}')
    with pytest.raises(BadSetting, match=cause):
        load_settings(tmp_path / "memthru.toml")
