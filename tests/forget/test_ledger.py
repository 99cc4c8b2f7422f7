"""A restore does not undo a forget."""

import json
import shutil

import pytest

from memthru.cli import run
from memthru.memory import ledger, open_memory
from memthru.notes import Space
from memthru.store import move
from tests.forget.conftest import Life
from tests.support.disk import on_disk
from tests.support.server import environment, settings_for

X = "[forgotten]"
GONE = ["739154", "never liked", "axolotls", "Bartholomew", "wyverns", "divorce", "user-cy"]


def live(memory):
    """What the backup holds. Returns what is needed to forget parts of it."""
    ada, ben, cy = (Life(memory, Space(user=name)) for name in ("ada", "ben", "user-cy"))
    ada.extracted(ada.say("My locker code is 739154, by the stairs."), "locker code", "739154")
    for text in ("My ex never liked cats. I like tea.", "Tea with Bartholomew.", "The divorce was hard."):
        ada.say(text)
    ben.say("I keep wyverns.")
    cy.say("I keep bees.")
    key = memory.keys.create("default", "ada")[0]
    return ada.say("I keep axolotls."), ada.forget(about="what I said about my divorce"), key


def forget(memory, note, held, key):
    ada = Life(memory, Space(user="ada"))
    here = memory.space(ada.space)
    ada.forget(about="my locker code")
    ada.forget(about="my ex", confirm=True)
    ada.forget(ids=[note.id])
    here.forgets.lift(ada.forget(value="Bartholomew").id)
    here.reviews.approve(held.review.id)
    ada.other(user="ben").forget(everything=True)
    ada.other(user="newcomer").forget(value="Zanzibar")
    memory.keys.revoke(key.id)
    memory.tenant("default").delete_user("user-cy")


def assert_forgotten(memory, key):
    ada = Life(memory, Space(user="ada"))
    assert [note.text for note in ada.stored()] == [
        f"My locker code is {X}, by the stairs.",
        f"{X}. I like tea.",
        f"Tea with {X}.",
    ]
    assert ada.guard.scrub("739154 Bartholomew") == f"{X} Bartholomew"
    here = memory.space(ada.space)
    assert [bool(one.lifted_at) for one in here.forgets.listed()].count(True) == 1
    assert (len(here.forgets.listed()), here.reviews.listed()) == (5, [])
    newcomer = ada.other(user="newcomer")
    assert newcomer.guard.scrub("Zanzibar") == X
    newcomer.say("Hello.")
    assert ada.other(user="ben").stored() == []
    assert [user["user"] for user in memory.tenant("default").users()["users"]] == ["ada", "ben", "newcomer"]
    assert [one.revoked_at is not None for one in memory.keys.listed() if one.id == key.id] == [True]


@pytest.fixture
def memthru(tmp_path, monkeypatch):
    for name, value in environment(tmp_path / "data", embedder="none").items():
        monkeypatch.setenv(name, value)
    return lambda *arguments: run([str(argument) for argument in arguments])


def test_a_restore_applies_the_ledger_that_outlived_the_database_or_an_exported_one(
    tmp_path, memthru, capsys
):
    data, backup, exported = tmp_path / "data", tmp_path / "backup", tmp_path / "exported.jsonl"
    with open_memory(settings_for(data, embedder="none")) as memory:
        *targets, key = live(memory)
        assert memthru("backup", backup) == 0
        forget(memory, *targets, key)
    assert memthru("ledger", "export", exported) == 0
    for path in data.glob("memthru.db*"):
        path.unlink()
    with (data / "ledger.jsonl").open("a") as file:
        file.write('{"id": "l_half')

    assert memthru("restore", backup) == 0
    assert memthru("restore", backup, "--data", tmp_path / "new", "--ledger", exported) == 0
    for folder in (data, tmp_path / "new"):
        assert not on_disk(GONE, folder, exported)
        with open_memory(settings_for(folder, embedder="none")) as memory:
            assert_forgotten(memory, key)
    capsys.readouterr()
    assert memthru("ledger", "apply", exported, "--json") == 0
    assert json.loads(capsys.readouterr().out) == {"applied": {}}


def test_a_ledger_applies_to_an_older_copy_on_postgresql(tmp_path, postgres):
    settings = [
        settings_for(tmp_path, database_url=postgres.new_database(), embedder="none") for _ in range(2)
    ]
    with open_memory(settings[0]) as memory, open_memory(settings[1]) as restored:
        *targets, key = live(memory)
        move.copy_store(memory.db, restored.db, lambda *_: None)
        forget(memory, *targets, key)
        ledger.export(memory, tmp_path / "ledger")
        assert ledger.apply(restored, ledger.read(tmp_path / "ledger", restored.fingerprints.check))[
            "forgets"
        ]
        assert_forgotten(restored, key)


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        (lambda text: "My notes\n", "is not a ledger"),
        (lambda text: text.replace('"secret":"1', '"secret":"2'), "another secret"),
        (lambda text: text + '{"id": "l_1", "kind": "forget"}\n', "line 3"),
    ],
)
def test_a_bad_ledger_is_named_and_nothing_is_restored(tmp_path, memthru, capsys, damage, told):
    assert memthru("forget", "Zanzibar") == memthru("backup", tmp_path / "backup") == 0
    (tmp_path / "bad").write_text(damage((tmp_path / "data/ledger.jsonl").read_text()))
    assert (
        memthru("restore", tmp_path / "backup", "--data", tmp_path / "new", "--ledger", tmp_path / "bad") != 0
    )
    assert told in capsys.readouterr().err
    assert not (tmp_path / "new/memthru.db").exists()


def test_a_backup_that_is_copied_over_a_damaged_database_gets_the_ledger_beside_it(tmp_path, memthru, capsys):
    data, backup = tmp_path / "data", tmp_path / "backup"
    with open_memory(settings_for(data, embedder="none")) as memory:
        *targets, key = live(memory)
        assert memthru("backup", backup) == 0
        forget(memory, *targets, key)
    (data / "memthru.db").write_bytes(b"Damaged. " * 1000)
    assert memthru("notes", "list") == 1
    assert "restore a backup" in capsys.readouterr().err

    shutil.copy(backup / "memthru.db", data)
    for _ in range(2):
        with open_memory(settings_for(data, embedder="none")) as memory:
            assert_forgotten(memory, key)
    assert not on_disk(GONE, data)


def test_the_ledger_of_a_store_that_is_gone_is_put_aside(tmp_path, memthru):
    data = tmp_path / "data"
    assert memthru("forget", "Zanzibar") == 0
    for path in (*data.glob("memthru.db*"), data / "secret"):
        path.unlink()
    assert memthru("forget", "Timbuktu") == memthru("ledger", "apply", data / "ledger.jsonl") == 0
    assert (data / "ledger.old").exists()
