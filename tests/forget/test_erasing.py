"""What a forget reaches, on both databases."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from memthru.errors import BadRequest, NotFound
from memthru.memory import open_memory
from memthru.save.admit import Screen, screened
from memthru.store import reviews
from memthru.store.reviews import Review
from tests.support.disk import on_disk
from tests.support.server import settings_for

X = "[forgotten]"


def test_a_value_leaves_every_kind_of_note_and_the_rest_stays(life):
    said = life.say("I'm Quillon and I keep bees.", speaker="Quillon", conversation="Chat with Quillon")
    life.reply("Hello, QUILLON!")
    life.extracted(said, "name", "Quillon")
    life.extracted(said, "hobby", "bees", cues=("honey", "Quillon's hives"))
    life.extracted(said, "initial", "Q.", quote="I'm Quillon")
    life.say("A beekeeper said hello.", "inferred", kind="summary", derived_from=(said.id,))
    life.write(
        "Quillon's hives are in Kent.",
        kind="fragment",
        keywords=["Quillon", "hives"],
        options={"secondary": ["quillon"]},
    )
    life.write("A beekeeper.", kind="fragment", keywords=["Quillon"])
    life.write("Wrote to Quillon.", pinned=True)
    with life.memory.db.write(life.space) as change:
        reviews.add(change, Review(kind="fragment", detail={"name": "Quillon"}))
    assert life.memory.space(life.space).forgets.audit("quillon").copies > 10

    receipt = life.forget(value="quillon")

    assert life.texts() == [
        f"I'm {X} and I keep bees.",
        f"Hello, {X}!",
        "hobby: bees",
        f"{X}'s hives are in Kent.",
        f"Wrote to {X}.",
    ]
    assert receipt.public()["erased"] == {
        "messages": 2, "facts": 3, "summaries": 1, "fragments": 2, "journal": 1, "vectors": 0, "reviews": 1,
    }  # fmt: skip
    assert "quillon" not in (repr(life.stored()) + repr(receipt.public())).lower()
    assert (receipt.remaining, life.memory.storage.audit("quillon").places) == (0, [])
    assert not on_disk(["quillon"], life.memory.settings.data)


def test_forgetting_the_current_value_does_not_make_the_last_one_current(life):
    life.extracted(life.say("I work at Corvid.", days_ago=9), "employer", "Corvid")
    life.extracted(life.say("I work at Brightwater."), "employer", "Brightwater")
    life.forget(value="Brightwater")
    assert [(note.value, note.past) for note in life.stored() if note.key] == [("Corvid", True)]


def test_deleting_a_fact_takes_its_history_and_repeats_but_no_other_olive(life):
    life.extracted(life.say("My cat is Tiggs.", days_ago=9), "cat", "Tiggs")
    said = life.say("Olive fell off the table.", days_ago=2)
    fact = life.extracted(said, "cat", "Olive")
    life.extracted(life.say("Olive again."), "cat", "Olive")
    life.write("Feed the cat.", derived_from=[fact.id])

    assert life.forget(ids=[fact.id]).remaining == 0

    assert [note.kind for note in life.stored()] == ["message"] * 3
    assert life.guard.scrub("an olive") == "an olive"
    with life.memory.db.write(life.space) as change:
        again = [
            replace(fact, derived_from=("n_later",)),
            replace(fact, key="pet"),
            replace(fact, value="Max"),
        ]
        passed = [
            screened(change.conn, life.space, replace(one, id="n_new"), Screen(life.guard)) for one in again
        ]
    assert [one is None for one in passed] == [True, True, False]


def test_deleting_a_message_takes_what_was_made_from_it_and_marks_it(life):
    said, kept = life.say("I keep axolotls in Thessaly."), life.say("I like tea.")
    life.extracted(said, "pet", "axolotls")
    life.say("Pets and tea.", "inferred", kind="summary", derived_from=(said.id, kept.id))
    life.forget(ids=[said.id])
    assert life.texts() == ["I like tea."]
    assert (life.guard.erased(said.link), life.guard.erased(kept.link)) == ("whole", None)
    assert not on_disk(["axolotls"], life.memory.settings.data)


def test_everything_empties_one_space_or_all_of_a_users_personas(life):
    twin, stranger = life.other(persona="twin"), life.other(user="stranger" + life.space.user)
    for one in (life, twin, stranger):
        one.say("I keep bees.")
    assert "this user's other personas, which were not asked for" in life.forget(everything=True).out_of_reach
    assert [len(one.stored()) for one in (life, twin, stranger)] == [0, 1, 1]
    assert life.forget(everything=True, all_personas=True).remaining == 0
    assert [len(one.stored()) for one in (life, twin, stranger)] == [0, 0, 1]


def test_another_user_keeps_the_same_value_and_it_is_no_copy_of_this_ones(life):
    other = life.other(user="other" + life.space.user)
    for one in (life, other):
        one.say("The gate code is 8812093.")
    assert life.forget(value="8812093").remaining == 0
    assert other.texts() == ["The gate code is 8812093."]
    assert other.guard.empty
    assert life.memory.space(life.space).forgets.audit("8812093").places == []
    assert life.memory.storage.audit("8812093").copies == 1
    other.forget(value="8812093")


def test_a_dry_run_shows_what_would_go_and_writes_nothing(life):
    said = life.say("My code is 6630417.")
    preview = life.forget(value="663 0417", dry_run=True)
    assert (preview.erased["messages"], [note.id for note in preview.notes]) == (1, [said.id])
    life.forget(value="only-in-a-dry-run", dry_run=True)
    life.forget(about='"only-in-a-dry-run"', dry_run=True)
    assert life.texts() == ["My code is 6630417."]
    assert life.guard.empty
    assert not on_disk(["only-in-a-dry-run", "663 0417"], life.memory.settings.data)
    assert life.forget(value="6630417").erased == preview.erased


def test_a_value_that_is_not_stored_is_still_kept_from_arriving(life):
    assert life.forget(value="Zanzibar").note_count == 0
    assert life.guard.scrub("off to Zanzibar") == f"off to {X}"


@pytest.mark.parametrize(
    "target",
    [{}, {"value": ""}, {"value": " \n"}, {"value": "%"}, {"about": ""}, {"ids": []}, {"ids": [""]},
     {"value": "tea", "everything": True}, {"value": "x" * 1001}],
)  # fmt: skip
def test_an_empty_missing_or_double_target_erases_nothing(story, target):
    story.say("I like tea.")
    with pytest.raises(BadRequest):
        story.forget(**target)
    assert story.texts() == ["I like tea."]


def test_one_unknown_id_erases_nothing(life):
    mine, theirs = life.say("Mine."), life.other(persona="twin").say("Theirs.")
    with pytest.raises(NotFound):
        life.forget(ids=[mine.id, theirs.id])
    assert life.texts() == ["Mine."]


def test_an_edit_scrubs_the_old_text_from_all_that_quoted_it(life):
    said = life.say("My boat is vermilion and lies in Ghent.")
    life.extracted(said, "boat colour", "vermilion")
    life.extracted(said, "mooring", "Ghent")
    life.say("A vermilion boat.", "inferred", kind="summary", derived_from=(said.id,))
    life.memory.space(life.space).notes.edit(said.id, text="My boat is green and lies in Ghent.")
    assert life.texts() == ["My boat is green and lies in Ghent.", "mooring: Ghent"]
    assert life.memory.storage.audit("vermilion").places == []
    assert life.guard.erased(said.link) == "cut"


def test_a_synced_folder_is_rewritten_and_its_history_is_named(life, tmp_path):
    life.say("The safe opens with 5519027.")
    life.write(key="safe", value="5519027", pinned=True)
    life.memory.space(life.space).folders.sync(tmp_path)
    assert any(
        place.store == "folder" for place in life.memory.space(life.space).forgets.audit("5519027").places
    )
    receipt = life.forget(value="5519027")
    assert (receipt.remaining, on_disk(["5519027"], tmp_path)) == (0, set())
    assert any("git history" in line and str(tmp_path) in line for line in receipt.out_of_reach)


def test_remaining_counts_a_copy_that_forget_cannot_remove(life):
    life.say("The vault opens with 7702316.")
    stray = life.memory.settings.data / "stray copy.txt"
    stray.write_text("7702316")
    try:
        assert life.forget(value="7702316").remaining == 1
        assert [place.where for place in life.memory.storage.audit("7702316").places] == [str(stray)]
    finally:
        stray.unlink()


def test_forgets_at_the_same_moment_all_finish(life):
    codes = [str(93_710_400 + number) for number in range(6)]
    life.say(" ;;; ".join(codes))
    start = threading.Barrier(len(codes))

    def forget(code):
        start.wait()
        return life.forget(value=code).remaining

    with ThreadPoolExecutor(len(codes)) as pool:
        assert list(pool.map(forget, codes)) == [0] * len(codes)
    assert life.texts() == []
    assert not on_disk(codes, life.memory.settings.data)


def test_retention_erases_what_is_old_and_not_pinned(tmp_path, database_url, life_in):
    policy = tmp_path / "brief.toml"
    policy.write_text("version = 1\n[save]\nretention_days = 30\n")
    settings = settings_for(tmp_path / "data", database_url=database_url, embedder="none", policy=str(policy))
    with open_memory(settings) as memory:
        life = life_in(memory)
        old, new = life.say("I keep axolotls.", days_ago=31), life.say("I like tea.", days_ago=29)
        life.extracted(old, "pet", "axolotls")
        life.say("Axolotls and tea.", "inferred", kind="summary", derived_from=(old.id, new.id))
        life.say("Call me Ada.", days_ago=400, pinned=True)
        memory.forgetter.expire(memory.policy_of)
        assert life.texts() == ["I like tea.", "Call me Ada."]
        assert life.guard.erased(old.link) == "cut"
        assert not on_disk(["axolotls"], settings.data)
