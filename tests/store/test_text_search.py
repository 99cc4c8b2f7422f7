from memthru.notes import Note, Space, now
from memthru.store import notes
from memthru.store.database import batches
from memthru.store.text_search import ids_matching_text


def test_a_word_is_seen_on_every_page_in_any_column_and_at_the_end_of_a_long_text(memory):
    def note(text="Nothing.", **fields):
        return Note(kind="fact", text=text, time=now(), source="said", **fields)

    stored = [note() for _ in range(3500)]
    wanted = {place: note("A quince.") for place in (0, 999, 1000, 1001, 1199, 1200)}
    wanted |= {
        2500: note("pear " * 5000 + "quince"),
        3498: note(cues=("quince",)),
        3499: note(quote="quince"),
    }
    for batch in batches([wanted.get(place, one) for place, one in enumerate(stored)], 100):
        with memory.db.write(Space()) as change:
            notes.add(change, batch)
    with memory.db.write(Space(user="other")) as change:
        notes.add(change, [note("A quince.")])

    with memory.db.read() as conn:
        for since in (0, 12):
            found = ids_matching_text(conn, Space(), lambda text: "quince" in text, since)
            assert sorted(found) == sorted(one.id for place, one in wanted.items() if place >= since * 100)
