"""Listing notes and summing a status, on both databases."""

import secrets
from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from memthru.notes import Note, Space
from memthru.save.admit import Screen, admit
from memthru.store import jobs, spaces

WORDS = ["Tea", "tea", "ÉCLAIR", "éclair", "100%", "a_b", "猫", "Straße", "STRASSE", "boat"]
START = datetime(1969, 12, 31, 23, 59, 59, 999_998, UTC)


def test_pages_hold_every_match_once_and_in_order(memory):
    lines = st.tuples(st.lists(st.sampled_from(WORDS), min_size=1, max_size=3), st.integers(0, 4))

    @settings(max_examples=40)
    @given(st.lists(lines, max_size=12), st.lists(st.sampled_from(WORDS), max_size=2), st.integers(1, 5))
    def check(written, asked, limit):
        space = Space(user=secrets.token_hex(4))
        made = [
            Note(
                kind="journal",
                source="written",
                text=" ".join(words),
                time=START + timedelta(microseconds=tick),
            )
            for words, tick in written
        ]
        with memory.db.write(space) as change:
            admit(change, made, Screen(None, keeps_secrets=True))
        seen, cursor = [], None
        while True:
            page = memory.space(space).notes.page(q=" ".join(asked), limit=limit, cursor=cursor)
            seen += [note.id for note in page.notes]
            if not (cursor := page.next):
                break
        matching = [note for note in made if all(word.lower() in note.text.lower() for word in asked)]
        assert seen == [note.id for note in sorted(matching, key=lambda note: note.time)][::-1]

    check()


def test_a_status_counts_one_space_one_tenant_or_all(memory):
    for space in (Space("acme", "ada"), Space("acme", "bob"), Space("rival", "ada")):
        with memory.db.write(space) as change:
            jobs.enqueue(change.conn, space, "embed")
            jobs.enqueue(change.conn, space, "extract", credential="a key that no process holds")
            spaces.note_spending(change.conn, space, 10)
    found = (
        memory.space(Space("acme", "ada")).status(),
        memory.health.status("acme"),
        memory.health.status(),
    )
    for count, each in enumerate(found, 1):
        assert vars(each.jobs) == {"pending": count, "waiting": count, "failed": 0}
        assert vars(each.tokens) == {"saved": 0, "spent": 10 * count}
