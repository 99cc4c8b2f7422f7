"""Whatever version 1 wrote opens whole, on SQLite and on PostgreSQL.

The only SQL here runs on a copy before memthru has opened it, so it is in version 1's schema for good.
"""

import json
import shutil
import sqlite3
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.promises.commands import memthru
from tests.support.conversations import assistant, user
from tests.support.programs import eventually
from tests.support.server import serve

VERSION_1 = Path(__file__).parent / "version-1"
FACTS = json.loads((VERSION_1 / "facts.json").read_text("utf-8"))
SECRET = (VERSION_1 / "store" / "secret").read_text("utf-8").strip()
NOTES, HELD = FACTS["notes"]["ada/default"], FACTS["held"]
LATER = "2025-06-03T09:02:00Z"
STORES = ("store-sqlite", "store-moved", "dump-postgres", "backup-restored", "backup-moved")


def settings_in(folder, url):
    """No nightly pass and no expiry of traces, so that the day on which a test runs changes nothing."""
    policy = folder / "still.toml"
    policy.write_text("version = 1\n[nightly]\nenabled = false\n")
    settings = {"data": folder / "data", "embedder": "none", "extract_model": "none"}
    settings |= {"policy": str(policy), "trace_days": 18_000}
    return settings | ({"database_url": url, "secret": SECRET} if url else {})


def bring_to_today(db, folder):
    """The held forget has its week before it again, and the synced folder is this test's copy."""
    db.execute(f"UPDATE reviews SET due_at = {time.time() + 7 * 86_400} WHERE due_at IS NOT NULL")
    path = str(folder.resolve()).replace("'", "''")
    db.execute(f"UPDATE folders SET path = '{path}'")
    db.commit()


def install(kind, folder, request):
    """The settings of an installation that holds version 1's store, which came there in one of five ways."""
    source, way = kind.split("-")
    url = request.getfixturevalue("postgres").new_database() if way in ("moved", "postgres") else None
    settings = settings_in(folder, url)
    synced = shutil.copytree(VERSION_1 / "folder", folder / "folder")
    if source == "dump":
        with psycopg.connect(url) as db:
            db.execute((VERSION_1 / "postgres.sql").read_text("utf-8"))
            bring_to_today(db, synced)
        return settings
    copy = shutil.copytree(VERSION_1 / source, settings["data"] if way == "sqlite" else folder / source)
    with closing(sqlite3.connect(copy / "memthru.db")) as db:
        bring_to_today(db, synced)
    if way == "restored":
        memthru("restore", copy, **settings)
    elif way == "moved":
        memthru("move", **settings | {"data": copy})
    return settings


@contextmanager
def opened(settings, upstream):
    with serve(upstream=upstream.url, **settings) as server:
        yield server


@pytest.fixture(scope="module", params=STORES)
def server(request, tmp_path_factory, shared_upstream):
    """Shared: its tests store nothing."""
    with opened(install(request.param, tmp_path_factory.mktemp("kept"), request), shared_upstream) as server:
        yield server


@pytest.fixture
def ada(server):
    return server.person("ada", key=FACTS["key"])


def as_before(now, before):
    """`now` without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(before, dict):
        return {name: as_before(value, before[name]) for name, value in now.items() if name in before}
    if isinstance(now, list) and isinstance(before, list) and len(now) == len(before):
        return [as_before(*pair) for pair in zip(now, before, strict=True)]
    return now


def assert_whole(person, notes):
    assert sorted(note["id"] for note in person.notes()) == sorted(note["id"] for note in notes)
    for note in notes:
        assert as_before(person.call("GET", f"/api/notes/{note['id']}"), note) == note


def prompt_for(person, upstream, messages):
    assert person.send(messages, mode="read", time=LATER).status == "ok"
    return upstream.chats[-1].prompt


def assert_pin_and_fragment(person, upstream):
    plain = prompt_for(person, upstream, "What is seven times eight?")
    assert "Answer in Portuguese." in plain
    assert "a baker in Porto" not in plain
    for keyword in ("Teo", "TEODORA"):
        assert "My cousin, a baker in Porto." in prompt_for(person, upstream, f"{keyword} rang.")


def assert_scrubbed(person, upstream):
    history = [*FACTS["scrubbed_chat"], user("Was it 07700-900-123?"), assistant("Yes."), user("Thanks.")]
    prompt = prompt_for(person, upstream, history)
    assert "my door is green" in prompt
    assert "900123" not in prompt and "900-123" not in prompt


def test_every_note_is_there_with_its_history(server):
    for space, notes in FACTS["notes"].items():
        name, persona = space.split("/")
        assert_whole(server.person(name, persona=persona, key=FACTS["tenant_key"]), notes)


def test_the_pin_reaches_the_prompt_and_the_fragment_fires(ada, upstream):
    assert_pin_and_fragment(ada, upstream)


def test_it_gets_a_profile_with_no_model_call(ada, upstream):
    eventually(lambda: ada.call("GET", "/api/profile")["notes"], "the old notes to be judged")
    profile = prompt_for(ada, upstream, [user("hey")]).partition("</profile>")[0]
    assert "employer: Kestrel Labs" in profile and "viola" not in profile
    assert not upstream.tasks


def test_the_tombstone_scrubs_resent_history(ada, upstream):
    assert_scrubbed(ada, upstream)


def test_a_key_opens_what_it_opened(server, ada):
    assert ada.notes()
    assert server.person("bob", key=FACTS["key"]).api.get("/api/notes").status_code == 403
    assert server.person("ada", key=FACTS["revoked_key"]).api.get("/api/notes").status_code == 401
    assert server.person("ada").api.get("/api/notes").status_code == 401


def test_an_old_reply_is_still_explained(ada):
    assert "1240 degrees" in json.dumps(ada.call("GET", f"/api/traces/{FACTS['trace']}")["notes"])


def test_the_held_forget_still_waits_and_hides(ada, upstream):
    [review] = ada.call("GET", "/api/reviews")["reviews"]
    assert (review["id"], review["state"]) == (HELD["review"], "open")
    assert [note["id"] for note in review["evidence"]] == [HELD["note"]["id"]]
    assert "Marigold" not in prompt_for(ada, upstream, "What is my narrowboat called?")


@pytest.mark.parametrize("kind", STORES)
def test_the_held_forget_can_be_approved(kind, tmp_path, request, upstream):
    with opened(install(kind, tmp_path, request), upstream) as server:
        ada = server.person("ada", key=FACTS["key"])
        assert ada.call("POST", "/api/audit", {"value": "Marigold"})["copies"] > 0
        assert ada.call("POST", f"/api/reviews/{HELD['review']}/approve")["state"] == "approved"
        assert ada.call("POST", "/api/audit", {"value": "Marigold"})["copies"] == 0
        assert_whole(ada, NOTES)


@pytest.mark.parametrize("kind", STORES)
def test_the_held_forget_can_be_rejected(kind, tmp_path, request, upstream):
    with opened(install(kind, tmp_path, request), upstream) as server:
        ada = server.person("ada", key=FACTS["key"])
        assert ada.call("POST", f"/api/reviews/{HELD['review']}/reject")["state"] == "rejected"
        assert_whole(ada, [*NOTES, HELD["note"]])


@pytest.mark.parametrize("kind", STORES)
def test_the_open_conversation_goes_on_without_doubling(kind, tmp_path, request, upstream):
    with opened(install(kind, tmp_path, request), upstream) as server:
        ada = server.person("ada", key=FACTS["key"])
        upstream.script("Two days.")
        answer = ada.send([*FACTS["open_chat"], user("How long should the kiln cool?")], time=LATER)
        assert answer.status == "ok"
        sent = upstream.chats[-1]
        assert len(sent.messages) == len(FACTS["open_chat"]) + 1
        assert "1240 degrees" in sent.texts[1], "the first turn carries its note"
        for words in ("1240 degrees", "Answer in Portuguese.", *(m["content"] for m in FACTS["open_chat"])):
            assert sent.prompt.count(words) == 1, words
        ada.flush()
        added = ["How long should the kiln cool?", "Two days."]
        assert sorted(ada.texts()) == sorted([note["text"] for note in NOTES] + added)


@pytest.mark.parametrize("kind", ["store-sqlite", "dump-postgres"])
def test_a_folder_that_was_synced_stays_in_step(kind, tmp_path, request):
    settings = install(kind, tmp_path, request)
    page = tmp_path / "folder" / "memory" / "2025-06-01.md"
    page.write_text(page.read_text("utf-8").replace("1240", "1260"), "utf-8")
    done = json.loads(memthru("sync", tmp_path / "folder", "--user", "ada", "--json", **settings))
    assert (done["added"], done["edited"], done["forgotten"], done["conflicts"]) == (0, 1, 0, [])


def test_the_export_imports_whole(tmp_path, database_url, upstream):
    settings = settings_in(tmp_path, database_url)
    for _ in range(2):
        memthru("import", VERSION_1 / "export.jsonl", "--user", "ada", **settings)
    with opened(settings, upstream) as server:
        ada = server.person("ada")
        assert_whole(ada, NOTES)
        assert_pin_and_fragment(ada, upstream)


@pytest.mark.parametrize("command", ["import", "sync"])
def test_the_folder_seeds_a_new_installation(command, tmp_path, database_url, upstream):
    """A folder holds the current notes, and no history."""

    def essence(notes):
        names = ("kind", "text", "time", "source", "pinned", "subject", "key", "value", "many", "keywords")
        return {note["id"]: [note.get(name) for name in (*names, "category")] for note in notes}

    settings = settings_in(tmp_path, database_url)
    memthru(command, shutil.copytree(VERSION_1 / "folder", tmp_path / "folder"), "--user", "ada", **settings)
    with opened(settings, upstream) as server:
        ada = server.person("ada")
        assert essence(ada.notes()) == essence(NOTES)
        assert_pin_and_fragment(ada, upstream)
