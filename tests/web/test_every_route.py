"""A walk over every route of the app, the panel and MCP included: no key reaches anyone else's data.

The routes are read from the app, so a new one is walked as soon as it exists.
"""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from memthru.notes import Space
from memthru.store import spaces
from memthru.web.api import ENDPOINTS
from memthru.web.app import create_app
from tests.support.server import serve
from tests.web.calls import bearer, hello
from tests.web.conftest import client

PRIVATE = "Quillfeather"
PERSONA = "Larkspur"
CODE = "739154"
QUESTION = "What is my boat called?"
OWNER = Space("acme", "ada")
KEYS = "acme/ada:owner,acme:tenant,acme/bob:neighbour,rival:rival-tenant,rival/ada:namesake"
OPEN = ("/healthz", "/readyz", "/ui/sign-in", "/ui/static/")
NOTE = {"text": "Overwritten."}


@dataclass
class Owner:
    """One user with something of every kind."""

    server: object
    note: str
    trace: str
    review: str

    def state(self):
        memory = self.server.memory
        with memory.db.read() as conn:
            found = spaces.listed(conn, OWNER.tenant, OWNER.user)
        return [(state.space, state.version, state.chosen) for state in found]


@contextmanager
def owned(data):
    """`echo` answers with its prompt, so a note that reached a model would show."""
    settings = {"keys": KEYS, "metrics_key": "scraper", "embedder": "none"}
    with serve(data, **settings) as server:
        ada = server.person("ada", key="owner")
        note = ada.write(f"My boat is called {PRIVATE}, and its lock opens with {CODE}.")
        ada.write(key="boat", value=PRIVATE, pinned=True)
        ada.write(f"{PRIVATE} is moored at the quay.", kind="fragment", keywords=["boat"])
        server.person("ada", key="owner", persona=PERSONA).write("A persona's name is private too.")
        trace = ada.send(f"I painted my boat {PRIVATE} blue.").headers["x-memory-trace"]
        held = server.memory.space(OWNER).forgets.forget(
            ids=[ada.write(f"Sell {PRIVATE}.")["id"]], by_tool=True
        )
        ada.flush()
        server.person("ada", key="owner", persona=PERSONA).flush()
        yield Owner(server, note["id"], trace, held.review.id)


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    with owned(tmp_path_factory.mktemp("data")) as owner:
        yield owner


def api_bodies(owner):
    return {
        ("POST", "/api/notes"): [NOTE, NOTE | {"derived_from": [owner.note]}],
        ("PATCH", "/api/notes/{id}"): [NOTE],
        ("POST", "/api/notes/{id}/feedback"): [{"helpful": False}],
        ("POST", "/api/search"): [{"query": QUESTION}],
        ("PATCH", "/api/policy"): [{"depth": "light"}],
        ("POST", "/api/audit"): [{"value": CODE}],
        ("POST", "/api/links"): [{}],
        ("POST", "/api/forget"): [
            {"value": CODE, "dry_run": True, "all_personas": True},
            {"ids": [owner.note], "confirm": True},
            {"everything": True, "all_personas": True, "confirm": True},
        ],
    }


def tool_calls(owner):
    calls = [
        ("memory_search", {"query": QUESTION}),
        ("memory_get", {"id": owner.note}),
        ("memory_write", NOTE),
        ("memory_forget", {"value": CODE}),
        ("memory_forget", {"ids": [owner.note]}),
    ]
    names = {"user": "ada", "tenant": "acme"}
    return [
        {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": tool, "arguments": arguments | names},
        }
        for tool, arguments in calls
    ]


def requests(owner):
    """(method, path, what to send) for every route, with the owner's ids wherever one is taken."""
    chat, bodies = hello(QUESTION, input=QUESTION), api_bodies(owner)
    form = NOTE | {
        "q": "boat",
        "question": QUESTION,
        "sentence": QUESTION,
        "value": CODE,
        "on": "1",
        "depth": "light",
    }
    for route in create_app(owner.server.memory).routes:
        named = {
            "reviews": owner.review,
            "review": owner.review,
            "traces": owner.trace,
            "replies": owner.trace,
        }
        path = route.path.replace("{id}", named.get(f"{route.path}//".split("/")[2], owner.note))
        path = re.sub(r"\{.*?\}", "x", path)
        for method in sorted((route.methods or {"POST"}) - {"HEAD"}):
            if route.path.startswith("/u/"):
                yield from (
                    (method, f"/u/ada/v1/{end}", {"json": chat}) for end in ("chat/completions", "responses")
                )
            elif path.startswith("/v1/"):
                yield method, path, {"json": chat}
                yield method, path, {"json": chat | {"memory": {"tenant": "acme", "user": "ada"}}}
                yield method, path, {"json": hello("/why", input="/memory", user="ada")}
            elif path == "/mcp":
                yield from ((method, path, {"json": call}) for call in tool_calls(owner))
            elif path.endswith("/import"):
                yield (
                    method,
                    path,
                    {"content": json.dumps({"role": "user", "content": "Planted.", "id": owner.note})},
                )
            elif path.startswith("/ui"):
                yield method, path, {"data": form} if method == "POST" else {}
            else:
                yield from (
                    (method, path, {"json": body}) for body in bodies.get((method, route.path), [None])
                )


def order(request):
    """Reading first, so that there is something to read; then erasing; signing out last."""
    method, path, _ = request
    return (
        "sign-out" in path,
        method == "DELETE" or bool(re.search("forget|delete|edit", path)),
        method != "GET",
        path != "/mcp",
    )


def walk(owner, http, headers, query=None):
    page = http.get("/ui", headers=headers).text
    token = re.search(r'name="csrf" value="(\w+)"', page)
    headers = {
        "Accept": "application/json, text/event-stream",
        "X-CSRF-Token": token[1] if token else "",
        **headers,
    }
    for method, path, sent in sorted(requests(owner), key=order):
        params = query if path.startswith("/ui") else None
        yield f"{method} {path}", http.request(method, path, headers=headers, params=params, **sent)


def test_every_route_that_takes_a_body_is_given_one(owner):
    assert {(each.method, each.path) for each in ENDPOINTS if each.body} == set(api_bodies(owner))


def test_the_walk_reads_and_changes_the_data_with_the_owners_key(tmp_path):
    with owned(tmp_path / "data") as owner, client(owner.server) as http:
        before = owner.state()
        answers = list(walk(owner, http, bearer("owner")))
        assert owner.state() != before
    leaked = {re.sub(r"\b[nt]_\w+", "ID", name) for name, response in answers if PRIVATE in response.text}
    assert leaked >= {
        *("POST /v1/chat/completions", "POST /v1/responses", "POST /u/ada/v1/responses"),
        *("GET /api/notes", "GET /api/notes/ID", "GET /api/traces/ID", "GET /api/reviews", "GET /api/export"),
        *(
            "POST /api/search",
            "GET /ui",
            "GET /ui/notes/ID",
            "GET /ui/replies/ID",
            "GET /ui/export",
            "POST /mcp",
        ),
    }
    assert [name for name, response in answers if response.status_code in (401, 403)] == [
        "GET /metrics",
        "GET /ui/enter",
    ]


@pytest.mark.parametrize("key", ["neighbour", "rival-tenant", "namesake"])
@pytest.mark.parametrize("way", ["own space", "user", "user and tenant", "signed in"])
def test_no_key_reads_or_changes_anothers_data(owner, key, way):
    before = owner.state()
    names = {"user": {"user": "ada"}, "user and tenant": {"user": "ada", "tenant": "acme"}}.get(way, {})
    with client(owner.server) as http:
        headers, query = bearer(key, **names), names
        if way == "signed in":
            assert http.post("/ui/sign-in", data={"key": key}).status_code == 303
            headers, query = {}, {"tenant": "acme", "user": "ada"}
        for name, response in walk(owner, http, headers, query):
            assert PRIVATE not in response.text, name
            assert PERSONA not in response.text, name
            assert response.status_code < 500, name
            if name == "POST /api/audit" and response.is_success:
                assert OWNER.id not in response.text
                assert "acme/ada" not in response.text
    assert owner.state() == before


def test_a_tenants_key_reaches_only_the_user_that_it_names(owner):
    before = owner.state()
    with client(owner.server) as http:
        for name, response in walk(owner, http, bearer("tenant", user="bob")):
            assert PRIVATE not in response.text, name
    assert owner.state() == before


@pytest.mark.parametrize("key", [None, "wrong", "revoked", "scraper"])
def test_without_a_live_key_every_route_is_closed(owner, key):
    if key == "revoked":
        _, key = owner.server.memory.keys.create(OWNER.tenant, OWNER.user)
        owner.server.memory.keys.revoke(key)
    with client(owner.server) as http:
        for name, response in walk(owner, http, bearer(key, user="ada") if key else {"X-Memory-User": "ada"}):
            assert PRIVATE not in response.text, name
            if not name.split()[1].startswith(OPEN) and (key, name) != ("scraper", "GET /metrics"):
                assert response.status_code == 401 or response.headers.get("location") == "/ui/sign-in", name
