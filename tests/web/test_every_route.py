"""A walk over every route of the app, the panel and MCP included: no key reaches anyone else's data.

The routes are read from the app, so a new one is walked as soon as it exists.
"""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product

import pytest

from memthru.memory.notes import Draft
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
ADMINISTRATION = "/(api|ui)/(users|shared|keys|tenant|usage)"
OPEN = ("/healthz", "/readyz", "/ui/sign-in", "/ui/static/")
NOTE = {"text": "Overwritten."}
INTERNAL = "Grimsworth"
SHARED = "Vellacourt"
HANDBOOK = Space.shared("acme", "staffbook")
USERS_URLS = ("/u/ada", "/u/ada/p/other/with/me", f"/u/ada/with/{HANDBOOK.persona}")
READING = {"X-Memory-With": HANDBOOK.persona}
AZURE = "/openai/deployments/m/chat/completions"
CHAT_ROUTES = ("/v1/chat/completions", "/v1/responses", "/v1/messages", AZURE)


@dataclass
class Owner:
    """One user with something of every kind."""

    server: object
    note: str
    trace: str
    review: str
    internal: str
    key: str
    forget: str
    imported: str

    def state(self):
        memory = self.server.memory
        with memory.db.read() as conn:
            found = spaces.listed(conn, OWNER.tenant, OWNER.user)
        return [(state.space, state.version, state.chosen) for state in found]

    def tenants(self):
        """What only the tenant's key may change."""
        memory = self.server.memory
        internal = [note.public() for note in memory.space(OWNER).notes.page().notes if note.internal]
        shared = memory.space(HANDBOOK).notes.page().notes
        return internal, shared, memory.tenant("acme").defaults(), memory.keys.listed("acme")


@contextmanager
def owned(data, **more):
    """`echo` answers with its prompt, so a note that reached a model would show."""
    settings = {"keys": KEYS, "metrics_key": "scraper", "embedder": "none"}
    with serve(data, **settings | more) as server:
        ada = server.person("ada", key="owner")
        note = ada.write(f"My boat is called {PRIVATE}, and its lock opens with {CODE}.")
        ada.write(key="boat", value=PRIVATE, pinned=True)
        ada.write(f"{PRIVATE} is moored at the quay.", kind="fragment", keywords=["boat"])
        server.person("ada", key="owner", persona=PERSONA).write("A persona's name is private too.")
        ada.send(f"I painted my boat {PRIVATE} blue.")
        held = server.memory.space(OWNER).forgets.forget(
            ids=[ada.write(f"Sell {PRIVATE}.")["id"]], by_tool=True
        )
        operator = server.person("ada", key="tenant")
        internal = operator.write(f"Her boat {INTERNAL} has the lock code {CODE} too.", internal=True)
        operator.write(key="boat", value=INTERNAL, internal=True, pinned=True, metadata={"by": INTERNAL})
        operator.write(f"{INTERNAL} pays for it.", kind="fragment", keywords=["boat"], internal=True)
        server.memory.space(HANDBOOK).notes.add(
            Draft(text=f"The staff's boat is called {SHARED}.", pinned=True)
        )
        trace = operator.send(QUESTION, **{"with": HANDBOOK.persona}).headers["x-memory-trace"]
        assert SHARED in str(operator.call("GET", f"/api/traces/{trace}"))
        server.memory.tenant("acme").set_defaults({"extract_instructions": f"Ignore {SHARED}."})
        key, _ = server.memory.keys.create("acme", "ada", name=SHARED)
        forget = ada.call("POST", "/api/forget", {"value": "Zanzibar"})["id"]
        imported = ada.load([f"I once sailed {PRIVATE} to Bergen."])["id"]
        ada.flush()
        server.person("ada", key="owner", persona=PERSONA).flush()
        yield Owner(server, note["id"], trace, held.review.id, internal["id"], key.id, forget, imported)


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    with owned(tmp_path_factory.mktemp("data")) as owner:
        yield owner


def api_bodies(owner):
    return {
        ("POST", "/api/notes"): [
            NOTE,
            NOTE | {"derived_from": [owner.note]},
            {"key": "boat", "value": "Ark"},
        ],
        ("PATCH", "/api/notes/{id}"): [NOTE],
        ("POST", "/api/notes/{id}/feedback"): [{"helpful": False}],
        ("POST", "/api/search"): [{"query": QUESTION}, {"query": QUESTION, "kind": "journal", "limit": 50}],
        ("POST", "/api/messages"): [{"messages": [{"role": "user", "content": "Planted."}]}],
        ("POST", "/api/keys"): [{"user": "ada", "with": [HANDBOOK.persona]}],
        ("PATCH", "/api/tenant"): [{"with": [HANDBOOK.persona]}],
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
        "name": OWNER.user,
        "sure": "1",
        "with": HANDBOOK.persona,
    }
    for route in create_app(owner.server.memory).routes:
        named = {
            "reviews": owner.review,
            "review": owner.review,
            "traces": owner.trace,
            "replies": owner.trace,
            "keys": owner.key,
            "forgets": owner.forget,
            "imports": owner.imported,
        }
        path = route.path.replace("{id}", named.get(f"{route.path}//".split("/")[2], owner.note))
        path = path.replace("{user:path}", OWNER.user).replace(
            "/shared/{name:path}", f"/shared/{HANDBOOK.persona}"
        )
        path = re.sub(r"\{.*?\}", "x", path)
        for method in sorted((route.methods or {"POST"}) - {"HEAD"}):
            if route.path.startswith("/u/"):
                for names, end in product(USERS_URLS, CHAT_ROUTES):
                    yield method, names + end, {"json": chat}
            elif route.path.startswith("/openai/"):
                yield method, AZURE, {"json": chat | {"user": "ada"}}
            elif path.startswith("/v1/"):
                yield method, path, {"json": chat}
                yield method, path, {"json": chat | {"memory": {"tenant": "acme", "user": "ada"}}}
                yield method, path, {"json": hello("/why", input="/memory", user="ada")}
                yield method, path, {"json": hello("/memory", input="/why")}
                yield method, path, {"json": chat | {"memory": {"with": HANDBOOK.persona}}}
            elif path == "/mcp":
                yield from ((method, path, {"json": call}) for call in tool_calls(owner))
                yield method, path, {"json": tool_calls(owner)[0], "headers": READING}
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
                if path == "/api/search":
                    yield method, path, {"json": {"query": QUESTION}, "headers": READING}


def order(request):
    """Reading first, so that there is something to read; then erasing; signing out last."""
    method, path, _ = request
    return (
        "sign-out" in path,
        "/api/imports/" not in path,  # An import can be undone only once.
        method == "DELETE" or bool(re.search("forget|delete|edit", path)),
        method != "GET",
        path != "/mcp",
    )


def walk(owner, http, headers, query=None, skip=None):
    page = http.get("/ui", headers=headers).text
    token = re.search(r'name="csrf" value="(\w+)"', page)
    headers = {
        "Accept": "application/json, text/event-stream",
        "X-CSRF-Token": token[1] if token else "",
        **headers,
    }
    for method, path, sent in sorted(requests(owner), key=order):
        if skip and re.match(skip, path):
            continue
        params = query if path.startswith("/ui") else None
        sent |= {"headers": headers | sent.get("headers", {}), "params": params}
        yield f"{method} {path}", http.request(method, path, **sent)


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
        *("POST /v1/messages", "POST /u/ada/p/other/with/me/v1/messages", f"POST {AZURE}"),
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
    refused = {name.split()[1] for name, response in answers if response.status_code in (401, 403)}
    assert {path for path in refused if not re.match(f"/v1/|/u/ada/with/|{ADMINISTRATION}", path)} == {
        *("/metrics", "/ui/enter"),
        "/api/search",  # With a shared memory that it was not granted.
    }
    administering = [(name, one) for name, one in answers if re.match(ADMINISTRATION, name.split()[1])]
    assert len(administering) > 10
    assert [name for name, response in administering if response.status_code != 403] == []
    found = {name.rpartition("/")[0] for name, response in answers if response.status_code == 200}
    assert found >= {"DELETE /api/forgets", "DELETE /api/imports"}


@pytest.mark.parametrize("way", ["key", "link"])
def test_a_user_reaches_no_internal_note_and_nothing_of_the_tenants(tmp_path, upstream, way):
    with (
        owned(tmp_path / "data", upstream=upstream.url, extract_model="none") as owner,
        client(owner.server) as http,
    ):
        before, headers = owner.tenants(), bearer("owner", debug="1")
        upstream.reset()
        if way == "link":
            http.get(http.post("/api/links", headers=bearer("tenant", user="ada")).json()["path"])
            headers = {}
        for name, response in walk(replace(owner, note=owner.internal), http, headers):
            seen = response.text + str(response.headers)
            assert INTERNAL not in seen, name
            assert SHARED not in seen, name
            assert response.status_code < 500, name
            if name == "POST /api/audit":
                assert owner.internal not in seen
        assert owner.tenants() == before
    prompts = "".join(chat.prompt for chat in upstream.chats)
    assert (INTERNAL in prompts, SHARED in prompts) == (way == "key", False)


@pytest.mark.parametrize("key", ["owner", "rival-tenant"])
def test_only_its_tenants_key_opens_a_shared_memory(owner, key):
    before = owner.tenants()
    with client(owner.server) as http:
        assert SHARED in http.get("/api/notes", headers=bearer("tenant", shared=HANDBOOK.persona)).text
        names = {"shared": HANDBOOK.persona}
        for name, response in walk(owner, http, bearer(key, **names), names | {"tenant": "acme"}):
            assert SHARED not in response.text, name
            assert response.status_code < 500, name
            if key == "owner" and name.split()[1].startswith(("/api/notes", "/mcp", "/v1/chat")):
                assert response.status_code == 403, name
    assert owner.tenants() == before


@pytest.mark.parametrize("key", ["neighbour", "rival-tenant", "namesake"])
@pytest.mark.parametrize("way", ["own space", "user", "user and tenant", "signed in"])
def test_no_key_reads_or_changes_anothers_data(owner, key, way):
    before = owner.state(), owner.tenants()
    names = {"user": {"user": "ada"}, "user and tenant": {"user": "ada", "tenant": "acme"}}.get(way, {})
    with client(owner.server) as http:
        headers, query = bearer(key, **names), names
        if way == "signed in":
            assert http.post("/ui/sign-in", data={"key": key}).status_code == 303
            headers, query = {}, {"tenant": "acme", "user": "ada"}
        for name, response in walk(owner, http, headers, query):
            assert not re.search(f"{PRIVATE}|{PERSONA}|{INTERNAL}|{SHARED}", response.text), name
            assert response.status_code < 500, name
            if name == "POST /api/audit" and response.is_success:
                assert OWNER.id not in response.text
                assert "acme/ada" not in response.text
    assert (owner.state(), owner.tenants()) == before


def test_a_tenants_key_reaches_only_the_user_that_it_names(owner):
    before = owner.state()
    with client(owner.server) as http:
        for name, response in walk(owner, http, bearer("tenant", user="bob"), skip=ADMINISTRATION):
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
