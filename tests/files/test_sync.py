"""A synced folder and its space stay in step, and neither side loses what the other has not seen."""

import random
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from memthru.errors import BadRequest, Conflict
from memthru.files import markdown
from memthru.forget.targets import Target
from memthru.memory.notes import Draft
from memthru.notes import Space
from memthru.store import folders
from tests.support import files

SPACE = Space()
DAY = "memory/2025-03-23.md"


@pytest.fixture
def database_url():
    """The rules do not depend on the database; test_commands.py syncs on both."""


class Desk:
    def __init__(self, memory, path):
        self.memory, self.path = memory, path

    def sync(self, missing="keep"):
        return self.memory.space(SPACE).folders.sync(self.path, missing)

    def add(self, **fields):
        return self.memory.space(SPACE).notes.add(Draft(**fields))

    def note(self, words):
        [note] = self.memory.space(SPACE).notes.page(q=words).notes
        return note

    def texts(self, **filters):
        return sorted(note.text for note in self.memory.space(SPACE).notes.page(**filters).notes)

    def forget(self, **target):
        return self.memory.forgetter.forget([SPACE], Target(**target), confirm=True)

    def read(self, name=None):
        paths = [self.path / name] if name else sorted(filter(Path.is_file, self.path.rglob("*")))
        return "".join(path.read_text() for path in paths)

    def replace(self, name, old, new):
        assert old in self.read(name)
        (self.path / name).write_text(self.read(name).replace(old, new))

    def append(self, name, text):
        with (self.path / name).open("a") as file:
            file.write(text)

    def line(self, name, words):
        return next(line for line in self.read(name).splitlines(keepends=True) if words in line)

    def cut(self, name, words):
        line = self.line(name, words)
        self.replace(name, line, "")
        return line


@pytest.fixture
def desk(memory, tmp_path):
    desk = Desk(memory, tmp_path / "notes")
    memory.space(SPACE).files.import_([files.upload(files.PLAIN), files.upload(files.FRAGMENT_TABLE)])
    desk.add(text="Answer briefly.", pinned=True)
    desk.add(text="Use metric units.", pinned=True)
    desk.add(key="employer", value="Brightwater")
    desk.add(key="locker", value="739154")
    desk.add(text="Planted the quince.", time=datetime(2025, 3, 23, 17, tzinfo=UTC))
    desk.sync()
    return desk


def test_each_kind_is_in_its_file_and_a_second_sync_changes_nothing(desk):
    for name, words in [
        ("MEMORY.md", "- Answer briefly."),
        ("FACTS.md", "- user / employer: Brightwater"),
        ("FRAGMENTS.md", "- **Zoë** (person): My sister, a luthier."),
        (DAY, "- [09:00] **user**: I keep bees in Évora."),
        (DAY, "- [17:00] Planted the quince."),
    ]:
        assert words in desk.read(name)
    assert not desk.sync().changed
    assert (desk.path / DAY).stat().st_mode & 0o077 == 0


def test_the_state_holds_no_text(desk):
    with desk.memory.db.read() as conn:
        state = folders.lines(conn, SPACE, desk.path)
    assert len(state["FACTS.md"]) == 2 and "Brightwater" not in str(state)


def test_edits_flow_back_and_keep_their_ids(desk):
    before = [desk.note(words).id for words in ("briefly", "Brightwater", "luthier", "bees")]
    desk.replace("MEMORY.md", "briefly", "in verse")
    desk.replace("FACTS.md", "Brightwater", "Kestrel")
    desk.replace(
        "FRAGMENTS.md", "**Zoë** (person): My sister, a luthier", "**Zoë, Zo** (kin): My sister, a cooper"
    )
    desk.replace(DAY, "bees", "goats")
    assert desk.sync().edited == 4
    after = [desk.note(words) for words in ("in verse", "Kestrel", "cooper", "goats")]
    assert [note.id for note in after] == before
    assert (after[1].value, after[2].keywords, after[2].category) == ("Kestrel", ("Zoë", "Zo"), "kin")
    assert after[3].text == "I keep goats in Évora." and not desk.sync().changed


def test_new_lines_become_notes_of_their_files_kind_and_headings_stay(desk):
    desk.append("MEMORY.md", "\n## Food\nNo peanuts.\n")
    desk.append("FACTS.md", "- Teo / city: Leeds\n- employer: Kestrel\n- Swims on Sundays\n")
    desk.append("FRAGMENTS.md", "- Otter, the otter (project): The search rewrite.\n- Only words\n")
    desk.append(DAY, "* [18:30] Fixed the gate.\n  It took an hour.\n")
    assert desk.sync().added == 7
    assert desk.note("peanuts").pinned and "## Food\n- No peanuts. <!-- n_" in desk.read("MEMORY.md")
    assert (desk.note("Leeds").subject, desk.note("Sundays").kind) == ("Teo", "fact")
    assert "Brightwater" not in desk.read("FACTS.md") and "user / employer: Kestrel" in desk.read("FACTS.md")
    assert desk.note("search rewrite").keywords == ("Otter", "the otter")
    assert desk.note("Only words").kind == "journal" and desk.read().count("Only words") == 1
    gate = desk.note("gate")
    assert (gate.text, gate.time) == (
        "Fixed the gate.\nIt took an hour.",
        datetime(2025, 3, 23, 18, 30, tzinfo=UTC),
    )
    assert not desk.sync().changed


def test_a_copied_line_that_is_then_changed_is_a_new_note(desk):
    line = desk.line("MEMORY.md", "briefly")
    desk.replace("MEMORY.md", line, line.replace("briefly", "kindly") + line)
    desk.sync()
    assert desk.texts(pinned=True) == ["Answer briefly.", "Answer kindly.", "Use metric units."]
    assert not desk.sync().changed


def test_a_removed_line_is_forgotten_and_an_old_copy_does_not_bring_it_back(desk):
    old = desk.read(DAY)
    desk.cut(DAY, "quince")
    assert desk.sync().forgotten == 1
    (desk.path / DAY).write_text(old)
    assert "forgotten" in desk.sync().warnings[0]
    assert "quince" not in desk.read() and desk.texts(q="quince") == []


def test_moving_a_line_pins_or_unpins_and_erases_nothing(desk):
    everything = desk.texts()
    desk.append("MEMORY.md", desk.cut(DAY, "quince") + desk.line("FACTS.md", "Brightwater"))
    desk.append(DAY, desk.cut("MEMORY.md", "briefly"))
    desk.sync()
    assert desk.texts(pinned=True) == ["Planted the quince.", "Use metric units.", "employer: Brightwater"]
    desk.cut("MEMORY.md", "Brightwater")
    desk.sync()
    assert not desk.note("Brightwater").pinned and desk.texts() == everything
    assert [desk.read().count(words) for words in ("quince", "briefly", "Brightwater")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("name", "old", "field"),
    [
        ("MEMORY.md", "briefly", "text"),
        ("FACTS.md", "Brightwater", "value"),
        ("FRAGMENTS.md", "luthier", "text"),
    ],
)
def test_a_conflict_keeps_both_versions(desk, name, old, field):
    desk.replace(name, old, "fileside")
    desk.memory.space(SPACE).notes.edit(desk.note(old).id, **{field: "memoryside"})
    desk.memory.forgetter.finish()
    assert len(desk.sync().conflicts) == 1
    assert desk.note("fileside").id != desk.note("memoryside").id
    assert "fileside" in desk.read(name) and "memoryside" in desk.read(name)
    assert not desk.sync().changed


def test_a_copy_of_an_internal_line_and_its_side_of_a_conflict_are_internal_too(desk):
    note = desk.add(text="Disputes every bill.", pinned=True, internal=True, metadata={"ticket": 7})
    desk.sync()
    desk.append("MEMORY.md", desk.line("MEMORY.md", "Disputes").replace("Disputes", "Pays"))
    desk.sync()
    desk.replace("MEMORY.md", "Disputes", "Queries")
    desk.memory.space(SPACE).notes.edit(note.id, text="Contests every bill.")
    desk.sync()
    assert [desk.note(word).internal for word in ("Pays", "Queries", "Contests")] == [True] * 3
    assert desk.note("Queries").metadata == {"ticket": 7}


def test_a_forget_reaches_the_metadata_of_a_line_whose_edit_is_not_synced_yet(desk):
    desk.add(text="Rang about the boiler.", pinned=True, metadata={"phone": "415 555 0134"})
    desk.sync()
    assert "0134" in desk.read()
    desk.replace("MEMORY.md", "boiler", "roof")
    assert desk.forget(values=("415 555 0134",)).remaining == 0
    assert "0134" not in desk.read() and "roof" in desk.read()


def test_an_edit_of_a_fact_that_was_replaced_meanwhile_is_kept(desk):
    desk.replace("FACTS.md", "Brightwater", "Brightwater Ltd")
    desk.add(key="employer", value="Kestrel")
    desk.sync()
    assert "Brightwater Ltd" in desk.read("FACTS.md") and "Kestrel" in desk.read("FACTS.md")


def test_a_line_removed_here_and_changed_in_memory_stays(desk):
    desk.cut("MEMORY.md", "briefly")
    desk.memory.space(SPACE).notes.edit(desk.note("briefly").id, text="Answer very briefly.")
    done = desk.sync()
    assert (done.forgotten, len(done.conflicts)) == (0, 1) and "very briefly" in desk.read("MEMORY.md")


@pytest.mark.parametrize("left", [None, "", "# Facts\n", "- city: Porto\n"])
def test_a_missing_or_emptied_file_erases_nothing_until_confirmed(desk, left):
    def lose():
        (desk.path / "FACTS.md").unlink() if left is None else (desk.path / "FACTS.md").write_text(left)

    lose()
    for _ in range(2):
        assert desk.sync().unconfirmed == {"FACTS.md": 2} and desk.note("Brightwater")
    desk.sync("restore")
    assert "Brightwater" in desk.read("FACTS.md")
    lose()
    desk.sync("erase")
    assert desk.texts(q="Brightwater") == [] and desk.texts(q="briefly")


def test_a_missing_file_that_a_forget_begins_again_still_erases_nothing(desk):
    (desk.path / "FACTS.md").unlink()
    desk.add(key="city", value="Porto")
    desk.forget(values=("quince",))
    assert "Porto" in desk.read("FACTS.md") and desk.sync().unconfirmed == {"FACTS.md": 2}


@pytest.mark.parametrize("rewritten_meanwhile", [False, True])
def test_an_editors_older_copy_erases_nothing_that_it_never_held(desk, rewritten_meanwhile):
    in_editor = desk.read("MEMORY.md")
    desk.add(text="Call me Ada.", pinned=True)
    desk.memory.space(SPACE).notes.pin(desk.note("quince").id)
    desk.sync()
    (desk.path / "MEMORY.md").write_text(in_editor)
    desk.cut("MEMORY.md", "briefly")
    if rewritten_meanwhile:
        desk.memory.folders.rewrite(SPACE)
    assert desk.sync().forgotten == 1
    assert desk.texts(pinned=True) == ["Call me Ada.", "Planted the quince.", "Use metric units."]
    desk.cut("MEMORY.md", "Ada")
    assert desk.sync().forgotten == 1


def test_an_older_copy_does_not_undo_an_edit_made_in_memory(desk):
    in_editor = desk.read("MEMORY.md")
    desk.memory.space(SPACE).notes.edit(desk.note("briefly").id, text="Answer in verse.")
    (desk.path / "MEMORY.md").write_text(in_editor)
    assert len(desk.sync().conflicts) == 1 and desk.note("in verse")


def test_a_folder_that_is_gone_is_written_again(desk):
    before = desk.read()
    shutil.rmtree(desk.path)
    assert desk.sync("erase").forgotten == 0 and desk.read() == before


def test_what_editors_do_unasked_changes_no_note(desk):
    desk.add(text="Two lines,  \r\n\tthe second indented.", pinned=True)
    desk.sync()
    everything = desk.texts()
    (desk.path / "MEMORY.md").write_bytes(
        desk.read("MEMORY.md").replace("\n- ", "\n* ").replace("\n", "\r\n").encode("utf-16")
    )
    lines = [line.partition(" <!-- n_")[0] for line in desk.read(DAY).splitlines()]
    (desk.path / DAY).write_text("\n".join(lines), encoding="cp1252")
    done = desk.sync()
    assert (done.added, done.edited, done.forgotten) == (0, 0, 0) and desk.texts() == everything
    assert desk.read(DAY).count("<!-- n_") == 3


def test_a_line_that_cannot_be_stored_is_named_and_stays(desk):
    desk.append("FRAGMENTS.md", "- /(?<=a)b/: A pattern that cannot run.\n")
    assert desk.sync().problems[0].startswith("FRAGMENTS.md, line 8: ")
    assert "cannot run" in desk.read("FRAGMENTS.md")


def test_a_git_conflict_stops_the_sync(desk):
    desk.append("FACTS.md", "<<<<<<< HEAD\n- a: 1\n=======\n- a: 2\n>>>>>>> theirs\n")
    with pytest.raises(BadRequest, match=r"FACTS\.md, line 8"):
        desk.sync()


def test_a_forget_rewrites_every_folder_and_keeps_unsynced_edits(desk, tmp_path):
    other = Desk(desk.memory, tmp_path / "other")
    desk.add(text="The code is 739154, by the pool.")
    desk.sync(), other.sync()
    desk.append("MEMORY.md", "## About 739154\n- Not synced yet: 73 91 54.\n")
    desk.replace(DAY, "bees", "goats")
    desk.cut("MEMORY.md", "briefly")
    receipt = desk.forget(values=("739154",))
    for folder in (desk, other):
        assert "739154" not in folder.read().replace(" ", "") and "by the pool" in folder.read()
        assert any("git history" in line and str(folder.path) in line for line in receipt.out_of_reach)
    assert receipt.remaining == 0
    done = desk.sync()
    assert (done.added, done.edited, done.forgotten) == (1, 1, 1)
    assert "goats" in other.read() and "briefly" not in other.read()


def test_a_forgotten_value_does_not_come_back_from_an_old_copy(desk, tmp_path):
    desk.add(text="The code is 739154, by the pool.")
    desk.sync()
    shutil.copytree(desk.path, tmp_path / "old")
    desk.forget(values=("739154",))
    shutil.copytree(tmp_path / "old", desk.path, dirs_exist_ok=True)
    desk.sync()
    assert "739154" not in desk.read() + str(desk.texts())


def test_a_held_note_leaves_the_folder_and_returns_on_rejection(desk):
    held = desk.memory.forgetter.forget([SPACE], Target(ids=(desk.note("quince").id,)), by_tool=True)
    assert "quince" not in desk.read() and desk.sync().forgotten == 0
    desk.memory.forgetter.reject(SPACE, held.review.id)
    assert "quince" in desk.read(DAY)


def test_forgetting_everything_empties_the_folder(desk):
    desk.forget(everything=True)
    assert markdown.items(markdown.parse(desk.read())) == []


def test_a_folder_belongs_to_one_space_until_it_is_stopped(desk):
    with pytest.raises(Conflict, match="default/default/default"):
        desk.memory.space(Space(user="bo")).folders.sync(desk.path)
    desk.memory.space(SPACE).folders.stop(desk.path)
    desk.forget(values=("739154",))
    assert "739154" in desk.read()


def test_a_version_1_folder_from_another_installation_is_taken_in_unchanged(memory, tmp_path):
    desk = Desk(memory, shutil.copytree(Path(__file__).with_name("version-1") / "folder", tmp_path / "notes"))
    done = desk.sync()
    assert (done.added, done.files_written) == (4, 0) and desk.note("Kestrel").id == "n_000000000005"


@pytest.mark.parametrize("seed", range(4))
def test_changes_made_on_both_sides_at_random_lose_no_word_and_settle(desk, seed):
    dice, names = random.Random(seed), ["MEMORY.md", "FRAGMENTS.md", DAY]
    words = [f"word{number:02}x" for number in range(40)]
    for word in words:
        name, note = dice.choice(names), dice.choice(desk.memory.space(SPACE).notes.page().notes)
        line = dice.choice([line for line in desk.read(name).splitlines() if line.startswith("- ")])
        match dice.randrange(4):
            case 0:
                desk.append(name, f"- key{len(desk.read())}: {word}\n")
            case 1:
                desk.replace(name, line, f"{line} {word}")
            case 2 if note.kind != "fact":
                desk.memory.space(SPACE).notes.edit(note.id, text=f"{note.text} {word}")
                desk.memory.folders.rewrite(SPACE)
            case _:
                desk.add(text=word, pinned=dice.random() < 0.5)
        if dice.random() < 0.2:
            desk.sync()
    desk.sync()
    assert [word for word in words if word not in desk.read() or word not in str(desk.texts())] == []
    assert not desk.sync().changed


def test_a_new_line_for_a_key_that_holds_a_list_joins_it(desk):
    for dog in ("Rex", "Bo"):
        desk.add(key="dog", value=dog, many=True)
    desk.sync()
    desk.append("FACTS.md", "- user / dog: Fido\n")
    desk.sync()
    assert all(f"dog: {dog}" in desk.read("FACTS.md") for dog in ("Rex", "Bo", "Fido"))


def test_a_log_that_is_not_synced_is_named(desk):
    desk.sync()
    (desk.path / "memory").mkdir(exist_ok=True)
    (desk.path / "memory/2025-03-23-trip.md").write_text("- Booked Rome\n")
    assert ["2025-03-23-trip.md is not synced" in warning for warning in desk.sync().warnings] == [True]


def test_a_list_stays_a_list_in_an_import_and_in_a_clone(desk, tmp_path):
    for value in ("peanuts", "penicillin", "latex"):
        desk.add(key="allergy", value=value, many=True, pinned=value == "peanuts")
    desk.sync()
    imported, cloned = Space(user="imported"), Space(user="cloned")
    desk.memory.space(imported).files.import_([desk.path])
    desk.memory.space(cloned).folders.sync(shutil.copytree(desk.path, tmp_path / "clone"), "keep")
    for space in (imported, cloned):
        found = desk.memory.space(space).notes.page(q="allergy").notes
        assert {note.value: note.pinned for note in found} == {
            "peanuts": True,
            "penicillin": False,
            "latex": False,
        }


def test_a_value_in_a_renamed_file_counts_as_remaining(desk):
    desk.sync()
    (desk.path / "memory/2025-04-01-bees.md").write_text("- The hive's lock is 739154.\n")
    assert desk.forget(values=("739154",)).remaining == 1
