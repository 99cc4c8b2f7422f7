"""An export comes back whole, and what version 1 wrote opens in every later release."""

import io
import json
import shutil
import zipfile
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from memthru.errors import BadRequest
from memthru.forget.targets import Target
from memthru.memory.notes import Draft
from memthru.notes import Space, iso
from memthru.store import notes
from tests.support.files import jsonl, read, upload

VERSION_1 = Path(__file__).with_name("version-1")
ADA, BO = Space(user="ada"), Space(user="bo")


def exported(memory, space, format="jsonl"):
    return b"".join(memory.space(space).files.export(format))


def test_a_version_1_export_imports_whole(memory):
    assert memory.space(ADA).files.import_([VERSION_1 / "export.jsonl"]).added == 7
    assert exported(memory, ADA) == (VERSION_1 / "export.jsonl").read_bytes()


def test_the_markdown_export_is_the_version_1_folder(memory):
    memory.space(ADA).files.import_([VERSION_1 / "export.jsonl"])
    folder = VERSION_1 / "folder"
    with zipfile.ZipFile(io.BytesIO(exported(memory, ADA, "markdown"))) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.md")
        }


def test_a_version_1_folder_imports_with_its_kinds_dates_and_sources(memory):
    assert memory.space(ADA).files.import_([VERSION_1 / "folder"]).formats == ["markdown"]
    with memory.db.read() as conn:
        found = notes.page(conn, ADA)
    assert [(note.kind, note.source, iso(note.time)[:10], note.text, note.pinned) for note in found] == [
        ("journal", "written", "2025-06-03", "Answer in Portuguese.", True),
        ("fragment", "written", "2025-06-02", "Ada's sister, a luthier.", False),
        ("fact", "written", "2025-06-01", "employer: Kestrel Labs", False),
        ("message", "said", "2025-03-03", "I work at Brightwater.\nMostly nights.", False),
    ]


def test_a_space_moves_to_another_through_the_api(proxy, person):
    person.chat().say("Yes")
    person.load(["Yes", "Yes", "Line\u2028separator and 猫"])
    person.write(key="city", value="Porto", time="2024-01-01T00:00:00Z")
    city = person.write(key="city", value="Braga")
    person.write("Twice.", time="2024-01-01T00:00:00Z")
    person.write("Twice.", time="2024-01-01T00:00:00Z")
    file = person.api.get("/api/export").content
    assert file.startswith(b'{"memthru": 1}\n')

    other = proxy.person()
    for who, added in ((other, len(file.decode().splitlines()) - 1), (other, 0), (person, 0)):
        assert who.api.post("/api/import", content=file).json()["added"] == added
    assert other.notes() == person.notes()
    assert [old["value"] for old in other.call("GET", f"/api/notes/{city['id']}")["history"]] == ["Porto"]
    markdown = person.api.get("/api/export", params={"format": "markdown"})
    assert markdown.headers["content-type"] == "application/zip"
    assert other.api.post("/api/import", content=markdown.content).json()["added"] == 0


MARKS = [
    {"metadata": {"ticket": 7, "note": "a --> b <c>", "tags": ["é", "}"]}, "internal": True},
    {"expires_at": datetime(2099, 1, 2, 3, 4, tzinfo=UTC), "sensitive": True},
    {"role": "state", "until": date(2099, 5, 1), "sensitive": False},
    {"role": "instruction", "pinned": True},
    {"role": "detail", "key": "city", "value": "Porto", "metadata": {"from": "form"}},
]


@pytest.mark.parametrize("way", ["jsonl", "markdown", "sync"])
def test_metadata_expiry_internal_role_and_sensitive_all_travel(memory, tmp_path, way):
    def marks(space):
        found = sorted(memory.space(space).notes.page().notes, key=lambda note: note.text)
        return [
            {name: getattr(note, name) for name in given} for note, given in zip(found, MARKS, strict=True)
        ]

    for number, given in enumerate(MARKS):
        memory.space(ADA).notes.add(Draft(text=f"Note {number}: Porto", **given))
    before = marks(ADA)
    if way == "sync":
        memory.space(ADA).folders.sync(tmp_path / "ada")
        memory.space(BO).folders.sync(shutil.copytree(tmp_path / "ada", tmp_path / "bo"))
        assert not memory.space(BO).folders.sync(tmp_path / "bo").changed
    else:
        memory.space(BO).files.import_([upload(exported(memory, ADA, way))])
    assert sorted(map(str, marks(BO))) == sorted(map(str, before)) and before == MARKS
    assert b"ticket" not in exported(memory, ADA.for_user())


def test_an_imported_fact_takes_its_place_in_the_history_that_was_there(person):
    person.write(key="employer", value="Old Mill", time="2020-01-01T00:00:00Z")
    person.api.post("/api/import", content=(VERSION_1 / "export.jsonl").read_bytes())
    [current] = person.notes(kind="fact")
    history = person.call("GET", f"/api/notes/{current['id']}")["history"]
    assert [fact["value"] for fact in (current, *history)] == ["Kestrel Labs", "Brightwater", "Old Mill"]


def test_a_fact_keeps_its_source_where_that_message_was_here_already(memory):
    line = {
        "role": "user",
        "content": "I work at Brightwater.\nMostly nights.",
        "time": "2025-03-03T09:00:00Z",
    }
    memory.space(ADA).files.import_([upload(jsonl(line | {"conversation": "chat-1", "name": "Ada"}))])
    assert memory.space(ADA).files.import_([VERSION_1 / "export.jsonl"]).added == 6
    with memory.db.read() as conn:
        [message] = notes.page(conn, ADA, kind="message")
        assert {note.kind for note in notes.derived_from(conn, ADA, [message.id])} == {"fact", "summary"}


def test_an_earlier_export_does_not_bring_back_what_was_forgotten(person):
    doomed = person.write("The spare key is under the frog.")
    person.write(key="locker", value="739154")
    earlier = [
        person.api.get("/api/export", params={"format": format}).content for format in ("jsonl", "markdown")
    ]
    person.call("DELETE", f"/api/notes/{doomed['id']}")
    person.call("POST", "/api/forget", {"value": "739154"})
    for file in earlier:
        assert person.api.post("/api/import", content=file).json()["added"] == 0


def test_a_held_note_is_not_exported(memory):
    memory.space(ADA).files.import_([VERSION_1 / "export.jsonl"])
    memory.forgetter.forget([ADA], Target(ids=("n_000000000006",)), by_tool=True)
    assert b"luthier" not in exported(memory, ADA) and b"Kestrel" in exported(memory, ADA)
    assert exported(memory, BO) == b'{"memthru": 1}\n'


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "poem"},
        {"id": "a,b\r\n"},
        {"importance": 7},
        {"time": None},
        {"kind": "fragment"},
        {"metadata": {"a": "x" * 5000}},
    ],
)
def test_a_bad_note_in_an_export_is_named(fault):
    note = {"kind": "journal", "text": "A.", "time": "2025-03-03T09:00:00Z", "source": "written"}
    with pytest.raises(BadRequest, match="line 2: "):
        read(f'{{"memthru": 1}}\n{json.dumps(note | fault)}\n')
