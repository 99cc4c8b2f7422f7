"""The index follows the database, holds no text and stays within its cap."""

import gc
import threading
from collections import Counter
from dataclasses import replace
from datetime import UTC, timedelta
from itertools import chain
from zoneinfo import ZoneInfo

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from memthru.memory import open_memory
from memthru.memory.background import sweep_caches
from memthru.notes import Note, Statement
from memthru.recall import indexes, traits
from memthru.recall.index import Index
from memthru.recall.postings import Postings
from memthru.store import notes, vectors
from memthru.text import terms
from tests.recall.conftest import NOW
from tests.support.server import settings_for


def test_a_new_note_is_found_by_keyword_before_it_is_embedded(mind):
    mind.chatter()
    note = mind.add("The gate code is 8841", embed=False)
    assert mind.texts("what is the gate code?")[0] == note.text


def test_edits_hiding_and_removal_show_at_once_on_each_database(memory, mind_of):
    mind = mind_of(memory)
    note = mind.add("My boat is red")
    assert mind.texts("my boat") == ["My boat is red"]
    mind.change(note, text="My canoe is green")
    assert (mind.texts("my boat"), mind.texts("my canoe")) == ([], ["My canoe is green"])
    mind.change(note, hidden="withdrawn")
    assert mind.texts("my canoe") == []
    mind.change(note, hidden=None)
    assert mind.texts("my canoe") == ["My canoe is green"]
    mind.remove(note)
    assert mind.texts("my canoe") == []


def test_a_note_that_returns_is_found_by_meaning_again(mind):
    note = mind.add("the dentist wants to see me in April")
    mind.change(note, hidden="held")
    assert mind.texts("my tooth is throbbing") == []
    mind.change(note, hidden=None)
    assert mind.texts("my tooth is throbbing") == [note.text]


def test_a_removed_note_leaves_no_vector_and_no_term(mind):
    mind.add("I keep bees")
    note = mind.add("My password is quokkazoo")
    index = mind.index
    [row] = index.rows_of(note.id)
    mind.remove(note)
    sweep_caches(mind.memory)
    assert not index.vectors.units(np.array([row])).any()
    assert index.postings.find(terms.terms(["quokkazoo", "bees"])).spread.tolist() == [0, 1]


def test_the_index_holds_no_text(mind):
    mind.add("My password is quokkazoo", speaker="Wilhelmina")
    index = mind.index
    seen, waiting = set(), [{name: part for name, part in vars(index).items() if name != "vectors"}]
    while waiting:
        part = waiting.pop()
        if isinstance(part, str):
            assert "quokka" not in part
            assert "wilhelm" not in part.lower()
        elif id(part) not in seen and not isinstance(part, type) and not callable(part):
            seen.add(id(part))
            waiting += gc.get_referents(part)
    assert len(seen) > 20


def test_spaces_past_the_cap_push_out_the_least_recent_and_load_again(tmp_path, mind_of):
    with open_memory(settings_for(tmp_path, embedder="none", index_mb=1)) as memory:
        minds = [mind_of(memory) for _ in range(130)]
        for number, mind in enumerate(minds):
            mind.add(f"My locker is number {number}")
            assert mind.texts("my locker") == [f"My locker is number {number}"]
        assert sum(index.nbytes for index in memory.recall.indexes.held()) <= 2**20
        assert not memory.recall.indexes.peek(minds[0].space)
        assert minds[0].texts("my locker") == ["My locker is number 0"]


def test_a_slow_load_is_reported_and_holds_no_other_space(tmp_path, mind_of, monkeypatch):
    with open_memory(settings_for(tmp_path, embedder="none")) as memory:
        big, small = mind_of(memory), mind_of(memory)
        big.keep([Note(kind="message", source="said", text=f"crate {n}", time=big.now) for n in range(600)])
        small.add("My boat is red")
        go_on, apply = threading.Event(), Index.apply

        def stalled(index, *batch):
            if index.space == big.space and index.size > 1:
                go_on.wait()
            return apply(index, *batch)

        monkeypatch.setattr(Index, "apply", stalled)
        recalled = big.recall("do you remember crate 599?", patience=0)
        assert (recalled.degraded, recalled.block.nothing_found) == ("index-loading", False)
        assert recalled.notes[recalled.picks[0].id].text == "crate 599"
        assert big.texts("what about crate 412?", patience=0)[0] == "crate 412"
        assert small.texts("my boat") == ["My boat is red"]
        go_on.set()
        assert big.texts("crate 599", patience=None)[0] == "crate 599"


def test_a_word_far_into_a_pasted_log_is_found(mind):
    lines = [
        f"12:00:{at % 60:02} worker {at} opened the usual file and closed it again" for at in range(3000)
    ]
    lines[2500] = "12:00:07 the quokka service crashed"
    note = mind.add("\n".join(lines), embed=False)
    assert len(mind.index.rows_of(note.id)) > traits.READ_IN_FULL
    assert lines[2500] in mind.block("what did I paste about the quokka service?")


def test_huge_and_awkward_texts_are_indexed_and_asked(mind):
    mind.add(" " * 2**20 + "\x00 <|endoftext|> the marmot is called Fritz", embed=False)
    assert "Fritz" in mind.block("x" * 2**20 + " \ud800 what is my marmot called?")


@given(
    st.lists(st.lists(st.lists(st.integers(0, 9), max_size=5), min_size=1, max_size=6), max_size=8),
    st.randoms(),
)
def test_postings_agree_with_a_plain_count_through_merges_and_removals(batches, rng):
    postings, rows, size = Postings(), {}, 1
    for batch in batches:
        postings.add(size, np.fromiter(chain(*batch), np.uint32), np.array([*map(len, batch)]))
        rows |= dict(enumerate(batch, size))
        size += len(batch)
        gone = rng.sample(sorted(rows), rng.randint(0, 1))
        postings.remove(gone)
        rows = {row: found for row, found in rows.items() if row not in gone}
    hits = postings.find(range(10))
    found = dict(
        zip(zip(hits.rows.tolist(), hits.terms.tolist(), strict=True), hits.counts.tolist(), strict=True)
    )
    assert found == Counter((row, term) for row, some in rows.items() for term in some)


def test_an_index_kept_in_place_ranks_as_one_loaded_afresh(mind):
    lines = ["We sailed to the island", "What was the boat called?", "Heron", "The boat leaks", "I fixed it"]
    first, *rest = [mind.add(line, 30 - place / 1000, conversation="c") for place, line in enumerate(lines)]
    mind.recall("my boat")
    mind.change(first, confirmed=True)
    mind.change(rest[1], text="Heron II")
    mind.remove(rest[2])
    mind.keep([replace(rest[2], text="The boat is dry")])
    kept = mind.recall("what is my boat called?").picks
    mind.memory.recall.indexes.drop(mind.space)
    assert len(kept) > 2
    assert mind.recall("what is my boat called?").picks == kept


def test_a_space_is_loaded_without_reading_its_text_again_and_ranks_the_same(mind, monkeypatch):
    mind.add("The vet comes next Friday. It costs 40 euros, so ring 07700 900123.", days_ago=1)
    mind.add("A long reply about the vet. " * 60, source="replied")
    edited = mind.add("The goat is called Clementine")
    mind.recall("the goat")
    mind.change(edited, text="The vet's goat is called Clementine")
    kept = mind.recall("when does the vet come?").picks
    read, sentences_of = [], traits.sentences_of
    monkeypatch.setattr(
        traits, "sentences_of", lambda note, *rest: read.append(note.id) or sentences_of(note, *rest)
    )
    mind.memory.recall.indexes.drop(mind.space)
    assert mind.recall("when does the vet come?").picks == kept != []
    assert read == [edited.id]


@given(st.text(max_size=700), st.sampled_from(["said", "replied"]))
def test_stored_sentences_come_back_as_they_were_read_and_only_for_the_same_words(text, source):
    note = Note(kind="message", source=source, text=f"See you tomorrow. {text}", time=NOW)
    sentences = traits.sentences_of(note, UTC, {})
    data = traits.packed(note, sentences, UTC)
    columns, found, counts = traits.unpacked([data, data])
    rows = zip(
        *(columns[name].tolist() for name in (*traits.Sentence._fields[:-1], "terms_from", "terms_to")),
        strict=True,
    )
    assert [(*row, found[start:end].tolist()) for *row, start, end in rows] == sentences * 2
    assert counts.tolist() == [len(sentences)] * 2
    assert traits.is_packed_from(data, note, UTC)
    assert not traits.is_packed_from(data, replace(note, text=text), UTC)
    assert not traits.is_packed_from(data, note, ZoneInfo("Asia/Tokyo"))


def test_a_space_loaded_from_outlines_has_the_rows_of_one_loaded_from_whole_notes(
    memory, mind_of, monkeypatch
):
    monkeypatch.setattr(indexes, "_OUTLINES", 5)
    monkeypatch.setattr(indexes, "_BATCH", 2)
    mind = mind_of(memory)
    marks = [
        {},
        {"source": "replied"},
        {"speaker": "Bram", "emotion": -0.5},
        {"sensitive": True},
        {"pinned": True},
    ]
    marks += [{"confirmed": True}, {"helpful": -1}, {"hidden": "held"}, {"kind": "journal"}, {}, {}]
    judged, update = {"judged": {"role": "state"}}, Statement(0, 24, "state", 0.9, updates=(("n_old", 0),))
    marks += [{"options": judged, "statements": (update,)}, {"options": judged | {"wrong": True}}]
    plain = {
        "kind": "message",
        "source": "said",
        "conversation": "c",
        "text": "The vet comes on Friday. Ring 07700 900123.",
    }
    mind.keep([Note(**plain | mark, time=NOW + timedelta(hours=5 * at)) for at, mark in enumerate(marks * 2)])
    with memory.db.write(mind.space) as change:
        [whole] = notes.changed_since(change.conn, mind.space, 0)
        packs = {note.id: traits.packed(note, traits.sentences_of(note, UTC, {}), UTC) for note in whole}
        waiting = vectors.pending(change.conn, mind.space, "any", 100)
        vectors.put(change, "any", {one.note.id: (one.version, b"") for one in waiting}, packs)
        whole = [*whole[1:], notes.update(change, whole[0], time=NOW - timedelta(days=9))]
    expected = Index(mind.space, UTC)
    expected.apply(whole)
    expected.link()
    loaded = mind.index
    assert (loaded.ids, loaded.pins, loaded.speakers) == (expected.ids, expected.pins, expected.speakers)
    assert vars(loaded.lineage) == vars(expected.lineage) != vars(Index(mind.space, UTC).lineage)
    for name in (
        "flags",
        "time",
        "sitting",
        "speaker",
        "emotion",
        "feedback",
        "meant_from",
        "before",
        "edition",
    ):
        assert loaded[name].tolist() == expected[name].tolist()


def test_sentences_that_were_stored_in_another_way_are_read_again_once(mind, monkeypatch):
    note = mind.add("The vet comes next Friday.")
    monkeypatch.setattr(traits, "stamp", lambda zone: b"anew")
    for outdated in ({note.id}, set()):
        mind.memory.recall.indexes.drop(mind.space)
        assert mind.texts("when does the vet come?") == [note.text]
        assert mind.index.repack == outdated
        mind.memory.recall.repack()


def test_vectors_of_an_older_recipe_are_made_again_and_notes_are_found_by_keyword_meanwhile(mind):
    note = mind.add("The dentist wants to see me. That is in April, she says.", embed=False)
    with mind.memory.db.write(mind.space) as change:
        [waiting] = vectors.pending(change.conn, mind.space, "any", 1)
        vectors.put(change, "onnx-older/384/1", {note.id: (waiting.version, bytes(range(128)) * 3)})
    assert (mind.texts("who is my dentist?"), mind.texts("my tooth is throbbing")) == ([note.text], [])
    mind.embed()
    assert mind.texts("my tooth is throbbing") == [note.text]
