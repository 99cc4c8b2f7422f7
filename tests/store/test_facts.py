"""A fact's history: ordered by when it was said, and undone when a saying is withdrawn."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memthru.notes import Note, Space, fact_text
from memthru.save.admit import Screen
from memthru.save.facts import edit_fact, put_fact
from memthru.store import facts, notes
from memthru.store.timeline import arrange

SPACE = Space()


def day(number):
    return datetime(2025, 3, number, tzinfo=UTC)


def saying(value, on, source="said", status=None, key="team", **more):
    more |= {"subject": "user", "key": key, "value": value, "options": {"status": status} if status else {}}
    return Note(kind="fact", text=fact_text("user", key, value), time=day(on), source=source, **more)


@pytest.fixture
def put(memory):
    def put(*sayings):
        with memory.db.write(SPACE) as change:
            return [put_fact(change, one, Screen(None, keeps_secrets=True)) for one in sayings][-1]

    return put


@pytest.fixture
def line(memory):
    """Each value in sight, with the days that it held from and until."""

    def line():
        with memory.db.read() as conn:
            found = notes.page(conn, SPACE, kind="fact", past=True)[::-1]
        return [
            (fact.value, fact.valid_from.day, fact.valid_until and fact.valid_until.day) for fact in found
        ]

    return line


def test_a_value_that_arrives_late_takes_its_place_by_time(memory, put, line):
    put(saying("Red", 1), saying("Red", 9))
    put(saying("Blue", 5, key="Team"))
    assert line() == [("Red", 1, 5), ("Blue", 5, 9), ("Red", 9, None)]
    with memory.db.read() as conn:
        [current] = notes.page(conn, SPACE, kind="fact")
        assert [fact.value for fact in facts.history(conn, SPACE, current)] == ["Blue", "Red"]


def test_saying_it_again_confirms_the_first_note_and_doing_a_job_twice_does_not(put, line):
    first = put(saying("Red", 1, derived_from=("m1",)), saying("Red", 1, derived_from=("m1",)))
    assert not first.confirmed
    again = put(saying("red.", 4, derived_from=("m2",)))
    assert (again.id, again.confirmed, line()) == (first.id, True, [("Red", 1, None)])


def test_an_inferred_value_never_replaces_a_said_one_and_yields_to_one(put, line):
    put(saying("Red", 1, "inferred"), saying("Red", 2), saying("Blue", 3, "inferred"))
    put(saying("Red", 4, "inferred", "ended"), saying("Red", 5, "inferred", "false"))
    assert line() == [("Red", 2, None)]


def test_a_list_grows_and_one_item_ends(put, line):
    put(
        *(saying(name, on, many=True) for on, name in enumerate(["Rex", "Fig"], 1)),
        saying("Rex", 7, status="ended"),
    )
    assert line() == [("Rex", 1, 7), ("Fig", 2, None)]


def test_a_corrected_value_leaves_the_history_and_replaced_nothing(put, line):
    put(saying("Red", 1), saying("Blue", 2), saying("Blue", 3, status="false"))
    assert line() == [("Red", 1, None)]


def test_withdrawing_a_message_reopens_what_its_fact_replaced(memory, put, line):
    message = Note(kind="message", text="I switched to Blue", time=day(2), source="said")
    with memory.db.write(SPACE) as change:
        notes.add(change, [message])
    put(saying("Red", 1), saying("Blue", 2, derived_from=(message.id,)))
    for hidden, expected in (("withdrawn", [("Red", 1, None)]), (None, [("Red", 1, 2), ("Blue", 2, None)])):
        with memory.db.write(SPACE) as change:
            message = notes.update(change, message, hidden=hidden)
            facts.settle(change, [message])
        assert line() == expected


def test_an_edit_is_not_undone_by_a_repeat_of_the_old_value(memory, put, line):
    old = put(saying("Red", 1), saying("Red", 4))
    with memory.db.write(SPACE) as change:
        edited = edit_fact(change, old, replace(old, value="Rose"))
    assert (edited.text, line()) == ("team: Rose", [("Rose", 1, None)])


SAYINGS = st.lists(
    st.tuples(
        st.sampled_from("ABC"),
        st.sampled_from(["said", "inferred"]),
        st.sampled_from([None, None, "ended", "false"]),
    ),
    max_size=8,
)


@given(SAYINGS, st.booleans(), st.randoms())
def test_the_outcome_depends_on_the_sayings_and_not_on_their_arrival(drawn, many, random):
    sayings = [
        saying(value, on, source, status, many=many) for on, (value, source, status) in enumerate(drawn, 1)
    ]
    stray = saying("A", 28, status="false")
    arriving, stored = [*sayings, stray], []
    random.shuffle(arriving)
    for one in arriving:
        stored = arrange([*stored, one])
    settled = arrange(one for one in stored if one.id != stray.id)

    assert settled == arrange(sayings)
    current = [fact.value for fact in settled if not fact.hidden and not fact.past]
    assert len(current) == len(set(current)) if many else len(current) <= 1
