from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from memthru.memory import open_memory
from memthru.notes import Note, Space
from memthru.store import facts, notes, panel, spaces
from tests.support.server import settings_for

ADA, BEN = Space(user="ada"), Space(user="ben")
THEN = datetime(1969, 7, 20, 20, 17, 40, 123456, UTC)


def note(text="words", **fields):
    return Note(**{"kind": "journal", "text": text, "time": THEN, "source": "written"} | fields)


def test_a_note_comes_back_whole_and_only_in_its_space(memory):
    full = note(
        "'); DROP TABLE notes; -- 猫",
        keywords=("a", "é"),
        options={"depth": [1]},
        valid_from=THEN,
        emotion=-0.5,
    )
    with memory.db.write(ADA) as change:
        notes.add(change, [full])

    with memory.db.read() as conn:
        assert replace(notes.get(conn, ADA, [full.id, "\x00"])[full.id], seq=0) == full
        assert notes.get(conn, BEN, [full.id]) == {}


def test_a_failed_write_leaves_nothing(memory):
    with pytest.raises(ZeroDivisionError), memory.db.write(ADA) as change:
        notes.add(change, [note()])
        raise ZeroDivisionError

    with memory.db.read() as conn:
        assert (notes.count(conn, ADA), spaces.state(conn, ADA).version) == (0, 0)


def test_a_reader_catches_up_from_any_version(memory):
    first, second, *rest = [note(str(number)) for number in range(7)]
    with memory.db.write(ADA) as change:
        notes.add(change, [first, second, *rest])
    with memory.db.write(ADA) as change:
        notes.update(change, first, text="edited")
        notes.remove(change, [second.id])

    with memory.db.read() as conn:
        assert [one.text for batch in notes.changed_since(conn, ADA, 0, size=2) for one in batch] == [
            *"23456",
            "edited",
        ]
        assert [one.text for batch in notes.changed_since(conn, ADA, 1) for one in batch] == ["edited"]
        assert notes.removed_since(conn, ADA, 1) == [second.id]


@pytest.mark.parametrize(
    ("changes", "moves"), [({"text": "new"}, True), ({"hidden": "held"}, True), ({"helpful": 1}, False)]
)
def test_only_a_change_to_what_was_shown_moves_the_epoch(memory, changes, moves):
    with memory.db.write(ADA) as change:
        notes.add(change, [old := note()])
        notes.update(change, old, **changes)

    with memory.db.read() as conn:
        assert bool(spaces.state(conn, ADA).epoch) == moves


def test_pages_hold_each_current_note_once(memory):
    current = [note(f"Tea {number}%", time=THEN + timedelta(days=number // 3)) for number in range(7)]
    with memory.db.write(ADA) as change:
        notes.add(change, [*current, note(hidden="withdrawn"), note(kind="fact", valid_until=THEN)])

    seen, before = [], None
    with memory.db.read() as conn:
        while page := notes.page(conn, ADA, limit=2, before=before):
            seen += page
            before = (page[-1].time.timestamp(), page[-1].seq)
        assert [one.text for one in notes.page(conn, ADA, containing=["tea", "3%"])] == ["Tea 3%"]
    assert [one.id for one in seen] == [one.id for one in reversed(current)]


def test_a_chat_is_read_without_walking_its_space(tmp_path):
    with open_memory(settings_for(tmp_path, embedder="none")) as memory:
        last = note(kind="message", conversation="chat")
        with memory.db.write(ADA) as change:
            notes.add(change, [note(kind="message", time=THEN - timedelta(1)) for _ in range(2000)])
            notes.add(change, [last])
        with memory.db.read() as conn:
            last = notes.get(conn, ADA, [last.id])[last.id]
            steps = []
            conn.connection.dbapi_connection.set_progress_handler(lambda: steps.append(1), 100)
            assert facts.before(conn, ADA, last, 10) == []
            assert panel.around(conn, ADA, last, 10) == [last]
        assert len(steps) < 20
