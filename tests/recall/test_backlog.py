"""With more notes than it can embed, memthru says so, counts them and takes the user's newest words first."""

from datetime import timedelta

from memthru.notes import Note
from memthru.recall import embedding
from memthru.store import jobs, spaces, vectors
from tests.recall.conftest import NOW


def message(text, source="said", days_ago=0):
    return Note(kind="message", source=source, text=text, time=NOW - timedelta(days=days_ago))


def test_many_waiting_notes_show_in_the_reply_the_status_and_the_metrics(mind, monkeypatch):
    monkeypatch.setattr(spaces, "MANY_UNEMBEDDED", 3)
    memory, before = mind.memory, mind.memory.recall.unembedded()
    mind.keep([message("My boat is red"), message("I keep bees")], embed=False)
    assert mind.recall("my boat").degraded is None
    mind.keep([message("So you keep bees", "replied")], embed=False)

    recalled, status = mind.recall("my boat"), memory.space(mind.space).status()
    assert recalled.degraded == "embedding-behind"
    assert recalled.notes[recalled.picks[0].id].text == "My boat is red"
    assert status.unembedded == 3 and "3 notes wait" in status.warnings[0]
    assert f"memthru_notes_unembedded {before + 3}.0" in memory.health.metrics().decode()

    mind.embed()
    status = memory.space(mind.space).status()
    assert (mind.recall("my boat").degraded, status.unembedded, status.warnings) == (None, 0, [])


def test_one_note_that_has_waited_long_counts_even_if_it_has_another_embedders_vectors(mind, monkeypatch):
    note = mind.add("My boat is red", embed=False)
    with mind.memory.db.write(mind.space) as change:
        vectors.put(change, "another", {note.id: (change.version - 1, b"")})
    monkeypatch.setattr(embedding, "BEHIND_SECONDS", 0)
    assert mind.recall("my boat").degraded == "embedding-behind"
    mind.embed()
    assert mind.recall("my boat").degraded is None


def test_without_an_embedder_nothing_waits(memory, mind_of, monkeypatch):
    monkeypatch.setattr(embedding, "BEHIND_SECONDS", 0)
    mind = mind_of(memory)
    mind.add("My boat is red")
    assert (mind.recall("my boat").degraded, memory.recall.unembedded()) == (None, 0)


def test_the_users_newest_words_come_before_an_import_and_before_any_reply(memory, mind_of):
    mind = mind_of(memory)
    mind.keep([message("yesterday", days_ago=1), message("today"), message("a reply", "replied")])
    mind.keep([message("imported", days_ago=400)])
    with memory.db.read() as conn:
        waiting = [one.note.text for one in vectors.pending(conn, mind.space, "any", 10)]
        assert waiting == ["today", "yesterday", "imported", "a reply"]
        assert vectors.waiting(conn, ["any"], "default", None) == 4


def test_a_space_that_is_written_to_all_the_time_keeps_its_place_in_the_queue(memory, mind_of):
    busy, other = mind_of(memory), mind_of(memory)
    for mind in (busy, other, busy):
        mind.add("Hello again")
    with memory.db.transaction() as conn:
        assert jobs.claim(conn, ["embed"], (), 60).space == busy.space
