"""Which space a request reaches."""

from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.server import serve
from tests.web.calls import CHAT, bearer, hello, refusal, somebody
from tests.web.conftest import client


def space_of(http, response):
    """Where a reply's trace was filed."""
    assert response.status_code == 200, response.text
    trace = http.get(f"/api/traces/{response.headers['x-memory-trace']}", headers=bearer("admin-key"))
    return "/".join(trace.json()["space"].values())


@pytest.mark.parametrize(
    ("path", "headers", "body", "space"),
    [
        (CHAT, bearer("ada-key"), {}, "acme/ada/default"),
        (CHAT, {"X-Memory-Key": "ada-key"}, {}, "acme/ada/default"),
        (CHAT, bearer("ada-key", user="ada", persona="Iris"), {"memory": {"user": "ada"}}, "acme/ada/Iris"),
        (CHAT, bearer("ada-key"), {"user": "bob"}, "acme/ada/default"),
        (CHAT, bearer("acme-key", user="Zo%C3%AB%20K"), {}, "acme/Zoë K/default"),
        (CHAT, bearer("acme-key", user="Zoë".encode()), {}, "acme/Zoë/default"),
        (CHAT, bearer("acme-key"), {"memory": {"user": "50%25", "persona": "Iris"}}, "acme/50%25/Iris"),
        (CHAT, bearer("acme-key"), {"user": "cy"}, "acme/cy/default"),
        (CHAT, bearer("acme-key"), {"user": 42}, "acme/42/default"),
        (CHAT, bearer("acme-key"), {"user": "cy", "safety_identifier": "di"}, "acme/di/default"),
        (CHAT, bearer("acme-key"), {"user": "cy", "safety_identifier": ""}, "acme/cy/default"),
        (
            CHAT,
            bearer("acme-key") | {"X-OpenWebUI-User-Id": "ed"},
            {"safety_identifier": "di"},
            "acme/ed/default",
        ),
        (f"/u/cy{CHAT}", bearer("rival-key"), {}, "rival/cy/default"),
        (f"/u/a%2Fp%2Fb/p/%E7%8C%AB{CHAT}", bearer("acme-key"), {}, "acme/a/p/b/猫"),
        (f"/u/v1/p/v1{CHAT}", bearer("acme-key"), {}, "acme/v1/v1"),
        (CHAT, bearer("admin-key", tenant="rival", user="cy"), {}, "rival/cy/default"),
    ],
)
def test_the_key_the_url_the_headers_and_the_body_name_the_space(locked, path, headers, body, space):
    assert space_of(locked, locked.post(path, headers=headers, json=hello(**body))) == space


@pytest.mark.parametrize(
    ("path", "headers", "memory"),
    [
        (CHAT, bearer("ada-key", user="bob"), {}),
        (CHAT, bearer("ada-key"), {"user": "bob"}),
        (f"/u/bob{CHAT}", bearer("ada-key"), {}),
        (f"/u/bob{CHAT}", bearer("acme-key", user="ada"), {}),
        (CHAT, bearer("acme-key", user="ada"), {"user": "Ada"}),
        (f"/u/ada/p/Iris{CHAT}", bearer("ada-key", persona="Rook"), {}),
        (CHAT, bearer("ada-key", tenant="rival"), {}),
        (CHAT, bearer("acme-key", user="ada"), {"tenant": "rival"}),
        (CHAT, [*bearer("acme-key", user="ada").items(), ("X-Memory-User", "bob")], {}),
    ],
)
def test_names_that_disagree_are_refused(locked, upstream, path, headers, memory):
    assert "different" in refusal(locked.post(path, headers=headers, json=hello(memory=memory)), 403)
    assert not upstream.requests


@pytest.mark.parametrize(
    ("path", "headers", "body", "cause"),
    [
        (CHAT, {"X-Memory-User": "{{USER_ID}}"}, {}, "unexpanded"),
        (CHAT, {"X-Memory-User": quote("{{user}}")}, {}, "unexpanded"),
        (CHAT, {"X-Memory-Persona": "The {{char}}"}, {}, "unexpanded"),
        (CHAT, {"X-OpenWebUI-User-Id": "{{USER_ID}}"}, {}, "unexpanded"),
        (CHAT, {}, {"user": "{{user}}"}, "unexpanded"),
        (CHAT, {}, {"memory": {"user": "{{user}}"}}, "unexpanded"),
        (f"/u/{quote('{{user}}')}{CHAT}", {}, {}, "unexpanded"),
        (CHAT, {"X-Memory-User": ""}, {}, "empty"),
        (CHAT, {"X-Memory-Persona": "%20"}, {}, "empty"),
        (CHAT, {}, {"memory": {"user": ""}}, "empty"),
        (f"/u/{CHAT}", {}, {}, "empty"),
        (CHAT, {"X-Memory-User": "%FF"}, {}, "UTF-8"),
        (CHAT, {"X-Memory-User": "a%00b"}, {}, "control"),
        (CHAT, {}, {"memory": {"user": ["ada"]}}, "string"),
        (CHAT, {}, {"memory": "off"}, "object"),
    ],
)
def test_a_name_that_would_pool_or_lose_people_is_refused(unlocked, upstream, path, headers, body, cause):
    assert cause in refusal(unlocked.post(path, headers=headers, json=hello(**body)), 400)
    assert not upstream.requests


def test_a_tenants_key_with_no_user_has_no_memory(locked):
    answer = locked.post(CHAT, headers=bearer("rival-key"), json=hello("I keep a pet axolotl.", user=""))
    assert answer.headers["x-memory-status"] == "off; reason=no-user"
    assert locked.get("/api/notes", headers=bearer("rival-key", user="default")).json()["notes"] == []
    assert "X-Memory-User" in refusal(locked.get("/api/notes", headers=bearer("rival-key")), 400)


def test_without_keys_the_unnamed_user_is_default(unlocked):
    persona = somebody()
    unlocked.post(CHAT, headers={"X-Memory-Persona": persona}, json=hello("I keep a pet axolotl."))
    listed = unlocked.get("/api/notes", headers={"X-Memory-User": "default", "X-Memory-Persona": persona})
    assert "I keep a pet axolotl." in [note["text"] for note in listed.json()["notes"]]


def test_user_from_chooses_which_of_the_apps_fields_count(tmp_path):
    shared = {"keys": "acme:acme-key", "admin_key": "admin-key", "embedder": "none"}
    with (
        serve(tmp_path / "data", user_from="safety_identifier", **shared) as server,
        client(server) as http,
    ):
        ignored = http.post(CHAT, headers=bearer("acme-key"), json=hello(user="random-1"))
        counted = http.post(
            CHAT, headers=bearer("acme-key"), json=hello(user="random-2", safety_identifier="di")
        )
        assert ignored.headers["x-memory-status"] == "off; reason=no-user"
        assert space_of(http, counted) == "acme/di/default"


def test_the_admin_key_finds_a_users_tenant_unless_two_have_that_user(locked):
    user = somebody()
    locked.post("/api/notes", headers=bearer("acme-key", user=user), json={"text": "Of acme."})
    assert "Of acme." in locked.get("/api/notes", headers=bearer("admin-key", user=user)).text
    locked.post("/api/notes", headers=bearer("rival-key", user=user), json={"text": "Of rival."})
    assert "X-Memory-Tenant" in refusal(locked.get("/api/notes", headers=bearer("admin-key", user=user)), 400)
    assert (
        "Of rival." in locked.get("/api/notes", headers=bearer("admin-key", user=user, tenant="rival")).text
    )


@pytest.mark.parametrize("prefix", ["", "/u/ada", "/u/ada/p/Iris"])
@pytest.mark.parametrize(
    "route", ["embeddings", "completions", "moderations", "audio/speech", "images/generations", "responses"]
)
def test_every_openai_route_exists_under_every_address(unlocked, upstream, prefix, route):
    unlocked.post(f"{prefix}/v1/{route}", json={"model": "test-model", "input": "Hello there."})
    assert [request.path for request in upstream.requests] == [f"/v1/{route}"]
    assert unlocked.get(f"{prefix}/v1/models").json()["data"][0]["id"] == "gpt-4o-mini"


@pytest.mark.parametrize(
    "path", ["/v1/organization/users", "/v1/audio/%2e%2e/files", "/u/ada/api/notes", "/chat/completions"]
)
def test_other_routes_never_reach_the_upstream(unlocked, upstream, path):
    assert "route" in refusal(unlocked.get(path), 404)
    assert not upstream.requests


def test_an_unknown_route_blames_the_base_url_only_where_that_is_wrong(unlocked):
    assert "call the provider directly" in refusal(unlocked.get("/v1/realtime"), 404)
    assert "does not end in /v1" in unlocked.post("/v1/v1/messages").json()["error"]["message"]


def test_a_wrong_method_names_the_right_ones(unlocked):
    assert "POST" in refusal(unlocked.get(CHAT), 405)
    assert {"GET", "PATCH", "DELETE"} <= set(unlocked.put("/api/notes/n_1").headers["allow"].split(", "))


def test_any_name_is_refused_or_is_one_space_by_every_way_of_giving_it(locked):
    @settings(max_examples=30)
    @given(
        st.text(st.characters(codec="utf-8", exclude_characters="\n"), max_size=12)
        | st.text("/%{}.+ p2F", min_size=3, max_size=8)
    )
    def check(name):
        encoded = quote(name, safe="").replace(".", "%2E")
        headers = bearer("acme-key", user=encoded)
        response = locked.post(f"/u/{encoded}{CHAT}", headers=headers, json=hello(memory={"user": name}))
        if response.status_code == 200:
            assert space_of(locked, response) == f"acme/{name}/default"
        else:
            assert "the user in the URL" in refusal(response, 400)

    check()
