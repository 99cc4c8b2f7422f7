"""Keys: who gets in, how often, and where a key never goes."""

import json

import pytest

from memthru.cli import run
from tests.support.programs import eventually
from tests.support.server import serve, serve_apart
from tests.web.calls import CHAT, bearer, hello, refusal
from tests.web.conftest import client


@pytest.mark.parametrize(
    "headers",
    [{}, bearer("wrong"), bearer("ada-ke"), bearer("mtk_made-up"), {"Authorization": "Basic ada-key"},
     bearer("ada-key", key="wrong"), bearer("metrics-key")],
)  # fmt: skip
def test_a_missing_or_wrong_key_gets_401(locked, upstream, headers):
    response = locked.post(CHAT, headers=headers, json=hello())
    assert "X-Memory-Key" in refusal(response, 401)
    assert response.headers["www-authenticate"] == "Bearer"
    assert not upstream.requests


@pytest.mark.parametrize("path", [CHAT, "/v1/embeddings"])
@pytest.mark.parametrize(
    ("headers", "authorization"),
    [
        (bearer("ada-key"), None),
        ({"Authorization": "bearer  ada-key", "api-key": "ada-key", "x-api-key": "ada-key"}, None),
        (bearer("sk-provider", key="ada-key"), "Bearer sk-provider"),
        (bearer("ada-key", key="ada-key"), None),
        (bearer("admin-key", key="ada-key"), None),
        (bearer("metrics-key", key="ada-key"), None),
        (bearer("mtk_revoked-long-ago", key="ada-key"), None),
    ],
)
def test_a_memthru_key_never_goes_upstream(locked, upstream, path, headers, authorization):
    assert locked.post(path, headers=headers, json=hello(input="Hello.")).status_code == 200
    [request] = upstream.requests
    assert request.headers.get("authorization") == authorization
    assert not any("-key" in value for value in request.headers.values())


def test_the_metrics_key_opens_metrics_and_a_users_key_does_not(locked):
    assert "memthru_" in locked.get("/metrics", headers=bearer("metrics-key")).text
    refusal(locked.get("/metrics", headers=bearer("ada-key")), 403)


def test_a_key_works_and_is_revoked_at_once_beside_a_running_server(tmp_path, capsys):
    data = tmp_path / "data"

    def command(*arguments):
        assert run(["keys", *arguments, "--data", str(data), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    with serve_apart(data, embedder="none") as server, client(server) as http:
        assert http.get("/api/notes").status_code == 200
        made = command("create", "--tenant", "acme", "--user", "ada", "--name", "laptop")
        assert http.get("/api/notes").status_code == 401
        assert http.post(CHAT, headers=bearer(made["key"]), json=hello()).headers["x-memory-status"] == "ok"
        refusal(http.get("/api/notes", headers=bearer(made["key"], user="bob")), 403)

        [listed] = command("list")["keys"]
        assert listed == {name: value for name, value in made.items() if name != "key"}
        assert not any(
            made["key"].encode() in path.read_bytes()
            for path in [server.log, *data.iterdir()]
            if path.is_file()
        )

        assert command("revoke", made["id"])["revoked"]
        refusal(http.get("/api/notes", headers=bearer(made["key"])), 401)
        # The last key is gone, and the door stays locked.
        refusal(http.get("/api/notes"), 401)


def test_only_deleting_every_key_opens_a_server_again(memory):
    key, secret = memory.keys.create("acme", None)
    memory.keys.revoke(secret)
    assert memory.keys.required()
    memory.keys.revoke(key.id, delete=True)
    assert not memory.keys.required()


def test_the_first_key_is_the_same_at_each_start_until_it_is_revoked(memory):
    secret = memory.keys.first_key()
    caller = memory.keys.stored(memory.keys.digest(secret))
    assert (caller.tenant, caller.user) == ("default", "default")
    assert memory.keys.first_key() == secret
    memory.keys.revoke(secret)
    assert memory.keys.first_key() is None


def test_no_first_key_is_made_where_there_are_keys(memory):
    memory.keys.create("acme", None)
    assert memory.keys.first_key() is None
    assert len(memory.keys.listed()) == 1


def test_each_key_has_its_own_rate_and_is_told_when_to_return(tmp_path):
    settings = {"keys": "acme/ada:ada-key,acme/bob:bob-key", "admin_key": "admin-key", "rate_limit": 2}
    with serve(tmp_path / "data", embedder="none", **settings) as server, client(server) as http:
        _, roomy = server.memory.keys.create("acme", "cy", rate_limit=4)

        def statuses(key):
            return [http.get("/api/notes", headers=bearer(key)).status_code for _ in range(5)]

        assert statuses("ada-key") == statuses("bob-key") == [200, 200, 429, 429, 429]
        assert statuses(roomy) == [200, 200, 200, 200, 429]
        assert statuses("admin-key") == [200] * 5
        limited = http.post(CHAT, headers=bearer("ada-key"), json=hello())
        assert "2 requests a minute" in refusal(limited, 429)
        assert 1 <= int(limited.headers["retry-after"]) <= 30

        _, brisk = server.memory.keys.create("acme", "di", rate_limit=60)
        eventually(lambda: 429 in statuses(brisk), "the limit")
        eventually(lambda: 200 in statuses(brisk), "the allowance to return")


@pytest.mark.parametrize("strict", [False, True])
def test_with_the_database_down_a_stored_key_fails_closed(tmp_path, postgres, strict):
    settings = {"database_url": postgres.new_database(), "keys": "acme/ada:ada-key", "strict": strict}
    with serve(tmp_path / "data", embedder="none", **settings) as server, client(server) as http:
        _, secret = server.memory.keys.create("acme", "bob")
        postgres.stop()
        try:
            refusal(http.post(CHAT, headers=bearer(secret), json=hello()), 503)
            refusal(http.post(CHAT, headers=bearer("wrong"), json=hello()), 401)
            refusal(http.post(CHAT, json=hello()), 401)
            assert http.post(CHAT, headers=bearer("ada-key"), json=hello()).status_code == (
                503 if strict else 200
            )
            assert http.get("/healthz").status_code == 200
            assert http.get("/readyz").status_code == (503 if strict else 200)
            assert "database" in http.get("/api/status", headers=bearer("ada-key")).json()["warnings"][-1]
        finally:
            postgres.start()
        eventually(lambda: http.get("/api/notes", headers=bearer(secret)).is_success, "the database")
        assert http.get("/readyz").json() == {"status": "ok"}
