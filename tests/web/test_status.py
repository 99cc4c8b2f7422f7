"""Status and its warnings, a space's policy, and traces."""

import time
import uuid

import pytest

from memthru.memory.pooled_users import AppUsers
from memthru.notes import Space
from memthru.store import traces
from tests.support.programs import eventually
from tests.support.server import serve
from tests.support.upstream import Fail, ScriptedUpstream
from tests.web.calls import CHAT, bearer, hello, refusal, somebody


def shared(person):
    return [
        warning for warning in person.call("GET", "/api/status")["warnings"] if "share one space" in warning
    ]


def test_a_quiet_space_has_nothing_to_report(person):
    person.send("I keep bees.")
    status = person.flush()
    assert (status["embedder"], status["jobs"]) == ("ready", {"pending": 0, "waiting": 0, "failed": 0})
    assert not shared(person)


def test_a_missing_embedder_and_an_unknown_window_are_warned_about(tmp_path, upstream):
    settings = {"upstream": upstream.url, "embedder": str(tmp_path / "nowhere"), "extract_model": "none"}
    with serve(tmp_path / "data", **settings) as server:
        person = server.person()
        person.send("Hello.", model="home-made")
        status = person.call("GET", "/api/status")
    assert status["embedder"] == "missing"
    assert any("by keyword" in warning for warning in status["warnings"])
    assert any("home-made" in warning and "--window" in warning for warning in status["warnings"])


def test_a_failed_job_is_shown_to_its_own_space_and_can_be_retried(tmp_path):
    with (
        ScriptedUpstream() as upstream,
        serve(tmp_path / "data", upstream=upstream.url, embedder="none") as server,
    ):
        person = server.person()
        upstream.on_task("extract", Fail(500))
        person.send("I work at Brightwater.")
        status = person.flush()
        assert status["jobs"]["failed"] == 1
        assert status["failures"][0]["kind"] == "extract"
        assert any("500" in warning for warning in status["warnings"])
        assert server.person().call("GET", "/api/status")["failures"] == []

        upstream.on_task("extract", {"facts": []})
        person.call("POST", "/api/retry")
        eventually(lambda: not any(person.call("GET", "/api/status")["jobs"].values()), "the retry")
        assert person.call("GET", "/api/status")["tokens"]["spent"] > 0


def test_tokens_that_trimming_saved_are_counted(person):
    history = [
        {"role": role, "content": f"Word {n}. " * 60} for n, role in enumerate(["user", "assistant"] * 6)
    ]
    answer = person.send([*history, {"role": "user", "content": "And now?"}], budget=600)
    assert 0 < person.call("GET", "/api/status")["tokens"]["saved"] <= answer.tokens["trimmed"]


def test_a_tenants_key_gets_its_status_without_naming_a_user(locked):
    assert locked.get("/api/status", headers=bearer("acme-key")).json()["embedder"] == "none"


def test_with_keys_only_the_asker_and_the_admin_hear_of_an_unknown_model(locked):
    locked.post(CHAT, headers=bearer("ada-key"), json=hello(model="adas-own-finetune"))
    told = [
        key
        for key in ("ada", "bob", "rival", "admin")
        if "adas-own" in locked.get("/api/status", headers=bearer(f"{key}-key")).text
    ]
    assert told == ["ada", "admin"]


def test_overruled_user_ids_of_the_apps_are_a_sign_of_sharing(person):
    for _ in range(2):
        person.send("Hello.", body={"user": "first"})
    assert not shared(person)
    person.send("Hello.", body={"user": "second"})
    eventually(lambda: shared(person), "the warning")
    assert "X-Memory-User" in shared(person)[0]


def test_random_ids_in_a_field_that_does_not_count_are_no_sign():
    app_users = AppUsers(counted=())
    assert not any(app_users.differ(Space(), {"user": str(uuid.uuid4())}) for _ in range(3))
    assert [app_users.differ(Space(), {"user": name}) for name in ("ada", "bob")] == [False, True]


@pytest.mark.parametrize(
    ("openings", "warned"),
    [
        (["My name is Ada and I keep bees.", "hello. my name is bob"], True),
        (["Hi, I'm Ada.", "Hey, this is Bob, quick question."], True),
        (["My name is Sam.", "Hi, I'm Samira."], False),
        (["My name is Ada.", "Hi, I'm looking for a recipe.", "My name is not on the list."], False),
        (["My name is Ada.", 'Translate "my name is Bob" into French.'], False),
    ],
)
def test_different_introductions_are_a_sign_of_sharing(person, openings, warned):
    for opening in openings:
        person.send(opening)
    assert bool(shared(person)) == warned


def test_different_speakers_are_a_sign_of_sharing_unless_they_were_imported(person):
    person.load({"role": "user", "content": f"Hello from {name}.", "name": name} for name in ("Cy", "Di"))
    assert not shared(person)
    for name in ("Ada", "Bob"):
        person.send([{"role": "user", "content": f"Greetings from {name}.", "name": name}])
    assert shared(person)


def test_a_spaces_policy_and_dials_hold_for_its_chats_until_they_are_cleared(proxy, person):
    assert person.call("GET", "/api/policy")["policy"] == "hybrid"
    person.call("PATCH", "/api/policy", {"policy": "retrieval"})
    chosen = person.call("PATCH", "/api/policy", {"depth": "deep"})
    assert chosen["own"] == {"policy": "retrieval", "depth": "deep"}
    person.send("Hello.")
    assert person.call("GET", "/api/traces/latest")["policy"] == "retrieval"
    assert proxy.person().call("GET", "/api/policy")["own"] == {}

    assert "hybrid" in refusal(person.api.patch("/api/policy", json={"policy": "../x.toml"}), 400)
    assert person.call("PATCH", "/api/policy", {"policy": "default"})["own"] == {"depth": "deep"}


def test_a_trace_gives_each_note_with_its_reason(proxy, person):
    pin = person.write("Answer briefly.", pinned=True)
    note = person.write("My sister Noor lives in Utrecht.", role="detail")
    person.flush()
    answer = person.send("Where does my sister Noor live?")
    path = f"/api/traces/{answer.headers['x-memory-trace']}"

    trace = person.call("GET", path)
    assert [(each["id"], each["place"]) for each in trace["notes"]] == [
        (note["id"], "recalled"),
        (pin["id"], "pinned"),
    ]
    assert all(each["why"] for each in trace["notes"])
    assert answer.tokens.items() <= trace["tokens"].items()
    assert trace == person.call("GET", "/api/traces/latest")
    refusal(proxy.person().api.get(path), 404)
    refusal(proxy.person(person.user, persona=somebody()).api.get(path), 404)

    person.call("DELETE", f"/api/notes/{note['id']}")
    assert "Utrecht" not in person.api.get(path).text


@pytest.mark.parametrize(("days", "status"), [(29.99, 200), (30.01, 404)])
def test_a_trace_is_kept_for_thirty_days(proxy, person, days, status):
    trace = traces.Trace(id=somebody(), space=person.space, created_at=time.time() - days * 86_400)
    with proxy.memory.db.write(person.space) as change:
        traces.add(change.conn, trace)
    assert person.api.get(f"/api/traces/{trace.id}").status_code == status
