"""No name that version 1 offered may vanish. New ones are welcome."""

import json
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from memthru.memory import Memory, open_memory
from memthru.settings import Settings, load_settings
from memthru.web.app import create_app
from tests.promises.surface import SECTIONS
from tests.support.conversations import user
from tests.support.server import serve

VERSION_1 = Path(__file__).parent / "version-1"
PROMISED = json.loads((VERSION_1 / "surface.json").read_text("utf-8"))
CHAT = {"model": "gpt-4o-mini", "messages": [user("Good morning.")]}


@pytest.fixture(scope="module")
def proxy(shared_upstream, tmp_path_factory):
    with serve(tmp_path_factory.mktemp("data"), upstream=shared_upstream.url, embedder="none") as server:
        yield server


@pytest.mark.parametrize("section", SECTIONS)
def test_no_name_has_vanished(section, person, upstream):
    offered = SECTIONS[section](person, upstream)
    gone = [place for place in PROMISED[section] if place not in offered]
    for place, names in PROMISED[section].items():
        gone += [f"{place}: {name}" for name in names.split() if name not in offered.get(place, ())]
    assert gone == []


@pytest.mark.parametrize("prefix", PROMISED["prefixes"])
def test_openais_routes_reach_the_upstream(prefix, proxy, upstream):
    api = proxy.person("ada").api
    for route in PROMISED["forwarded_routes"]:
        method, path = route.split()
        upstream.reset()
        body = CHAT if "chat" in path else {"model": "gpt-4o-mini", "input": "Hello.", "store": False}
        response = api.request(method, prefix + path, json=body if method == "POST" else None)
        reached = (method, path) in [(seen.method, seen.path) for seen in upstream.requests]
        assert reached or (path.startswith("/v1/models") and response.is_success), route


@pytest.mark.parametrize("route", PROMISED["own_routes"])
def test_its_own_routes_answer(route, person):
    assert person.api.request(*route.split(), follow_redirects=True).status_code == 200


@pytest.mark.parametrize(("header", "values"), PROMISED["request_options"].items())
def test_each_option_is_read_from_its_header_and_from_the_body(header, values, person):
    def status(headers=None, **body):
        return person.api.post("/v1/chat/completions", json=CHAT | body, headers=headers).status_code

    field = header.removeprefix("X-Memory-").lower().replace("-", "_")
    for value in values:
        assert status({header: str(value)}) == status(memory={field: value}) == 200
    # An option that nothing read would not be refused.
    assert status({header: "?" * 2000}) == status(memory={field: "?" * 2000}) == 400


def test_headers_choose_the_space(tmp_path):
    with serve(tmp_path / "data", embedder="none", admin_key="the-admins-key") as server:
        names = {"tenant": "acme", "user": "ada", "persona": "work", "key": "the-admins-key"}
        server.person(**names).write("The audit is in May.")
        assert server.person(**names).texts() == ["The audit is in May."]
        for name in ("tenant", "user", "persona"):
            assert server.person(**names | {name: "other"}).texts() == []


def test_the_task_header_turns_memory_off(person):
    assert person.send("Good morning.", task="extract").status.startswith("off")


def test_an_extractors_answer_is_still_understood(person, upstream):
    upstream.on_task("extract", json.loads((VERSION_1 / "facts.json").read_text("utf-8"))["extractor_answer"])
    person.send("I live in Leeds, near the canal.")
    person.flush()
    assert [(fact["key"], fact["value"]) for fact in person.notes(kind="fact")] == [("city", "Leeds")]


def test_a_program_can_embed_it(tmp_path, monkeypatch):
    config = tmp_path / "memthru.toml"
    config.write_text('upstream = "echo"\ntimezone = "UTC"\n')
    monkeypatch.setenv("MEMTHRU_CONFIG", str(config))
    monkeypatch.setenv("MEMTHRU_EMBEDDER", "none")
    settings = load_settings(data=tmp_path / "data")
    assert isinstance(settings, Settings)
    assert (settings.upstream, settings.embedder) == ("echo", "none")
    with open_memory(settings, serving=True) as memory:
        assert isinstance(memory, Memory)
        with TestClient(create_app(memory), base_url="http://localhost") as client:
            assert client.post("/v1/chat/completions", json=CHAT).headers["x-memory-status"] == "ok"
