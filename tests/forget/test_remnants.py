"""A small forget in a large store searches the files, and rewrites them only if it has to."""

import random
import sqlite3
import time
from contextlib import closing

import pytest

from memthru.forget import remnants
from memthru.memory import open_memory
from memthru.store import reclaim
from tests.support.disk import on_disk
from tests.support.server import settings_for


@pytest.fixture
def life(tmp_path, life_in, monkeypatch):
    monkeypatch.setattr(remnants, "SMALL_STORE", 0)
    with open_memory(settings_for(tmp_path, embedder="none")) as memory:
        yield life_in(memory)


def vacuums(life):
    """A VACUUM moves the schema's version."""
    with life.memory.db.read() as conn:
        return conn.exec_driver_sql("PRAGMA schema_version").scalar()


def test_a_forget_a_deletion_and_an_edit_leave_no_bytes_and_owe_their_vacuum_to_the_night(life):
    life.extracted(life.say("My locker code is 739154, by the stairs."), "locker code", "739154")
    deleted, edited = life.say("I keep axolotls in Thessaly."), life.write("The boat is vermilion.")
    life.other(user="other").say("My locker code is 550912, by the stairs.")
    before = vacuums(life)

    assert life.forget(about="my locker code").remaining == life.forget(ids=[deleted.id]).remaining == 0
    life.memory.space(life.space).notes.edit(edited.id, text="The boat is green.")
    life.memory.forgetter.finish()

    assert not on_disk(["739154", "axolotls", "vermilion"], life.memory.settings.data)
    life.memory.forgetter.vacuum_if_owed(before=time.time() - 3600)
    assert vacuums(life) == before
    for _ in range(2):
        life.memory.forgetter.vacuum_if_owed(before=time.time() + 1)
        assert vacuums(life) == before + 1


@pytest.mark.parametrize("stale", ["The vault opens when you type Xq77", "Xq7715093z"])
def test_a_piece_in_a_free_page_brings_the_vacuum_at_once(life, stale):
    life.say("The vault opens when you type Xq7715093z and wait.")
    with closing(sqlite3.connect(life.memory.db.path, isolation_level=None)) as raw:
        raw.execute("PRAGMA secure_delete = OFF")
        raw.execute("INSERT INTO meta VALUES ('stale', ?)", [f"{'.' * 9000}{stale}{'.' * 9000}"])
        raw.execute("DELETE FROM meta WHERE name = 'stale'")
    before = vacuums(life)
    assert life.forget(value="Xq7715093z").remaining == 0
    assert vacuums(life) == before + 1
    assert not on_disk(["Xq77"], life.memory.settings.data)


def test_what_a_search_cannot_decide_is_vacuumed_at_once(life):
    rng, before = random.Random(3), vacuums(life)
    for text in ("Ada", " ".join(f"word{rng.randrange(10**6)}" for _ in range(400))):
        life.forget(ids=[life.say(text).id])
    life.say("I like tea.")
    life.forget(everything=True)
    assert vacuums(life) == before + 3
    with life.memory.db.read() as conn:
        assert reclaim.vacuum_owed_since(conn) is None
