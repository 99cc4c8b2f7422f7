"""Administering a tenant: users, shared memories, keys, defaults and usage."""

import secrets

import pytest

from memthru.notes import now
from tests.support.server import serve
from tests.web.calls import CHAT, bearer, hello, refusal
from tests.web.conftest import client


class Operator:
    """The holder of a new tenant's key."""

    def __init__(self, server, http, admin="admin-key", **more):
        self.server, self.http, self.tenant = server, http, f"tenant-{secrets.token_hex(4)}"
        self.key = http.post("/api/keys", headers=bearer(admin, tenant=self.tenant), json=more).json()["key"]

    def send(self, method, path, body=None, key=None, params=None, **names):
        return self.http.request(
            method, path, json=body, params=params, headers=bearer(key or self.key, **names)
        )

    def call(self, *request, **more):
        response = self.send(*request, **more)
        assert response.is_success, response.text
        return response.json()

    def write(self, text, **names):
        return self.call("POST", "/api/notes", {"text": text}, **names)


@pytest.fixture
def operator(keyed, locked):
    return Operator(keyed, locked)


@pytest.fixture
def own(tmp_path, database_url):
    """An operator with a server to themselves, on each database."""
    settings = {"admin_key": "admin-key", "embedder": "none", "database_url": database_url}
    with serve(tmp_path / "data", **settings) as server, client(server) as http:
        yield Operator(server, http)


def test_users_are_listed_by_page_with_their_personas_and_usage_by_day(own):
    for user in ("cy", "ada", "bo%"):
        own.call("POST", CHAT, hello("I keep bees."), user=user)
    own.write("Héllo", user="ada", persona="coach")
    own.write("Refunds take five days.", shared="handbook")

    first = own.call("GET", "/api/users", params={"limit": 2})
    rest = own.call("GET", "/api/users", params={"limit": 2, "cursor": first["next"]})
    assert [one["user"] for one in first["users"] + rest["users"]] == ["ada", "bo%", "cy"]
    assert rest["next"] is None
    coach, default = first["users"][0]["personas"]
    assert (coach["persona"], coach["notes"], coach["bytes"]) == ("coach", 1, 6)
    assert first["users"][0]["notes"] == default["notes"] + 1 > 1
    assert [one["user"] for one in own.call("GET", "/api/users", params={"q": "O%"})["users"]] == ["bo%"]
    assert [(one["name"], one["notes"]) for one in own.call("GET", "/api/shared")["shared"]] == [
        ("handbook", 1)
    ]

    own.call("POST", CHAT, hello("Do I keep bees?"), user="ada", mode="read")
    today = now().date().isoformat()
    page = own.call("GET", "/api/usage", params={"since": today, "limit": 1})
    [ada] = page["usage"]
    assert (ada["day"], ada["user"], ada["requests"], ada["calls"]) == (today, "ada", 2, [])
    assert ada["tokens_sent"] > 0
    rest = own.call("GET", "/api/usage", params={"cursor": page["next"]})["usage"]
    assert [one["user"] for one in rest] == ["bo%", "cy"]
    assert own.call("GET", "/api/usage", params={"until": "2020-01-01"})["usage"] == []
    assert [day["requests"] for day in own.server.memory.tenant(own.tenant).usage_by_day()] == [4]


def test_a_deleted_user_leaves_no_note_key_or_name_and_can_start_again(own):
    name = "zephyrine/quill@example.com"
    key = own.call("POST", "/api/keys", {"user": name, "name": "Zephyrine's phone"})["key"]
    own.call("POST", CHAT, hello("My boat is called Marrowgate."), key=key)
    own.call("POST", "/api/links", key=key)
    own.write("Marrowgate needs paint.", key=key, persona="tindercoach")
    own.call("POST", "/api/notes", {"text": "Owes us for Marrowgate.", "internal": True}, user=name)
    own.write("I keep bees.", user="ada")

    receipt = own.call("DELETE", "/api/users/zephyrine%2Fquill@example.com")

    assert (receipt["erased"]["personas"], receipt["erased"]["keys"], receipt["remaining"]) == (2, 1, 0)
    for word in ("zephyrine", "Marrowgate", "tindercoach"):
        assert own.server.memory.storage.audit(word).places == []
    assert own.send("GET", "/api/notes", key=key).status_code == 401
    assert [one["user"] for one in own.call("GET", "/api/users")["users"]] == ["ada"]
    assert [one["user"] for one in own.call("GET", "/api/keys")["keys"]] == [None]
    assert [(one["user"], one["requests"]) for one in own.call("GET", "/api/usage")["usage"]] == [
        ("(deleted)", 1)
    ]
    assert "no user" in refusal(own.send("DELETE", f"/api/users/{name}"), 404)

    own.write("A new start.", user=name)
    [_, again] = own.call("GET", "/api/users")["users"]
    assert (again["user"], again["notes"], again["bytes"]) == (name, 1, 12)


def test_deleting_the_holder_of_the_only_key_leaves_the_server_locked(memory):
    memory.keys.create("acme", "ada")
    memory.tenant(None).delete_user("ada")
    assert (memory.keys.required(), memory.keys.listed()) == (True, [])


def test_a_key_is_shown_once_works_at_once_and_is_revoked_at_once(operator):
    made = operator.call(
        "POST", "/api/keys", {"user": "ada", "name": "Phone", "rate_limit": 50, "with": ["faq"]}
    )
    operator.write("I keep bees.", key=made["key"])
    [listed] = operator.call("GET", "/api/keys", params={"user": "ada"})["keys"]
    assert listed | {"key": made["key"]} == made
    assert (listed["tenant"], listed["with"], listed["rate_limit"]) == (operator.tenant, ["faq"], 50)
    assert operator.call("DELETE", f"/api/keys/{made['id']}")["revoked"]
    assert operator.send("GET", "/api/notes", key=made["key"]).status_code == 401


def test_a_users_key_reads_and_sees_what_it_or_its_tenant_was_granted(operator):
    for name in ("faq", "prices", "staff"):
        operator.call("POST", "/api/notes", {"text": f"From the {name}.", "pinned": True}, shared=name)
    operator.call("PATCH", "/api/tenant", {"with": ["faq"]})
    key = operator.call("POST", "/api/keys", {"user": "ada", "with": ["prices"]})["key"]

    def seen(chat_key, reads):
        trace = operator.send("POST", CHAT, hello(), key=chat_key, user="ada", **{"with": reads}).headers[
            "x-memory-trace"
        ]
        return sorted(note["text"] for note in operator.call("GET", f"/api/traces/{trace}", key=key)["notes"])

    assert (
        seen(key, "faq,prices")
        == seen(operator.key, "faq,prices,staff")
        == ["From the faq.", "From the prices."]
    )
    assert "may not read" in refusal(operator.send("POST", CHAT, hello(), key=key, **{"with": "staff"}), 403)


def test_a_tenant_cannot_make_a_key_that_is_faster_than_its_own(keyed, locked):
    operator = Operator(keyed, locked, rate_limit=100)
    for limit in (0, 101):
        assert "1 to 100" in refusal(operator.send("POST", "/api/keys", {"rate_limit": limit}), 403)
    assert operator.call("POST", "/api/keys", {})["rate_limit"] == 100


def test_a_tenants_policy_holds_for_its_users_unless_they_have_their_own(operator):
    def policy(user):
        trace = operator.send("POST", CHAT, hello(), user=user).headers["x-memory-trace"]
        return operator.call("GET", f"/api/traces/{trace}", user=user)["policy"]

    operator.call("PATCH", "/api/policy", {"policy": "window"}, user="bo")
    operator.call("PATCH", "/api/tenant", {"policy": "retrieval", "with": "faq, me"})
    operator.call("PATCH", "/api/policy", {"depth": "deep"}, user="ada")
    assert (policy("ada"), policy("bo"), policy("new")) == ("retrieval", "window", "retrieval")
    assert operator.call("PATCH", "/api/tenant", {"policy": None})["with"] == ["faq", "me"]
    assert policy("ada") == "hybrid"


def test_deleting_a_shared_memory_or_forgetting_in_one_leaves_the_others(operator):
    for name in ("faq", "handbook", "prices"):
        operator.write("The code is 448812.", shared=name)
    operator.call(
        "POST", "/api/forget", {"everything": True, "all_personas": True, "confirm": True}, shared="faq"
    )
    operator.call("DELETE", "/api/shared/prices")
    found = operator.call("GET", "/api/shared")["shared"]
    assert [(one["name"], one["notes"]) for one in found] == [("faq", 0), ("handbook", 1)]


@pytest.mark.parametrize(
    ("method", "path", "body", "names", "message"),
    [
        ("PATCH", "/api/tenant", {"policy": "nope"}, {}, "must be one of"),
        ("PATCH", "/api/tenant", {"max_user_mb": 4096}, {}, "MEMTHRU_MAX_USER_MB"),
        ("PATCH", "/api/tenant", {"extract_tokens_per_day": -1}, {}, "between 0 and"),
        ("PATCH", "/api/tenant", {"with": ["a,b"]}, {}, "no comma"),
        ("POST", "/api/keys", {"with": ["faq"]}, {}, "for a user's key"),
        ("POST", "/api/keys", {"user": "{{shared}}"}, {}, "unexpanded"),
        ("GET", "/api/users?cursor=x", None, {}, "cursor"),
        ("GET", "/api/usage?since=2026-02-01&until=2026-01-01", None, {}, "after until"),
        ("GET", "/api/notes", None, {"shared": "faq", "user": "ada"}, "in place of a user"),
        ("GET", "/api/notes", None, {"shared": "me"}, "is not me"),
        ("POST", "/api/links", {}, {"shared": "faq"}, "not a shared one"),
        ("POST", CHAT, hello(), {"shared": "faq"}, "X-Memory-With"),
    ],
)
def test_a_mistake_is_named(locked, method, path, body, names, message):
    assert message in refusal(
        locked.request(method, path, json=body, headers=bearer("acme-key", **names)), 400
    )


def test_the_admin_key_lists_every_tenant_and_must_name_one_to_change_it(operator):
    keys = operator.call("GET", "/api/keys", key="admin-key")["keys"]
    assert operator.tenant in {key["tenant"] for key in keys}
    assert "X-Memory-Tenant" in refusal(operator.send("PATCH", "/api/tenant", {}, key="admin-key"), 400)
