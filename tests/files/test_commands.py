"""`memthru import`, `export` and `sync`, as a person runs them."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from memthru.cli import run
from tests.support import files
from tests.support.programs import eventually
from tests.support.server import environment, serve


@pytest.fixture
def memthru(tmp_path, capsys, monkeypatch):
    def command(*arguments, **settings):
        for name, value in environment(tmp_path / "data", embedder="none", **settings).items():
            if name not in os.environ or name.startswith("MEMTHRU_"):
                monkeypatch.setenv(name, value)
        code = run([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    (tmp_path / "chat.jsonl").write_text(files.PLAIN, encoding="utf-8")
    return command


def test_import_reports_what_it_added_and_skipped(memthru):
    assert memthru("import", "chat.jsonl", "--dry-run")[1].startswith("Would add 3 notes")
    assert json.loads(memthru("import", "chat.jsonl", "--json")[1])["added"] == 3
    assert "Skipped 3: already in memory" in memthru("import", "chat.jsonl")[1]


def test_a_mistake_is_one_line(memthru):
    code, out, err = memthru("import", "chat.jsonl", "absent.json")
    assert (code, out, err) == (1, "", "memthru: cannot read absent.json: No such file or directory\n")


def test_extract_finds_facts_with_no_server_even_in_messages_imported_before(memthru, upstream):
    fact = {"subject": "user", "key": "hobby", "value": "bees", "quote": "I keep bees"}
    upstream.on_task("extract", {"facts": [fact]})
    model = {"upstream": upstream.url, "extract_model": "small"}
    memthru("import", "chat.jsonl", **model)
    assert upstream.requests == []
    assert memthru("import", "chat.jsonl", "--extract", **model)[0] == 0
    lines = map(json.loads, memthru("export")[1].splitlines())
    assert [(line["value"], line["time"]) for line in lines if "value" in line] == [
        ("bees", "2025-03-23T09:00:00Z")
    ]


def test_export_writes_a_file_a_zip_or_a_new_folder(memthru, tmp_path):
    memthru("import", "chat.jsonl")
    for arguments in (["a.jsonl"], ["-o", "a.zip", "--format", "markdown"], ["a", "--format", "markdown"]):
        assert memthru("export", *arguments)[0] == 0
    assert (tmp_path / "a.jsonl").read_text(encoding="utf-8") == memthru("export")[1]
    assert zipfile.is_zipfile(tmp_path / "a.zip") and (tmp_path / "a/memory/2025-04-02.md").exists()
    assert "is in use" in memthru("export", "a", "--format", "markdown")[2]


def test_sync_asks_before_it_erases_a_file(memthru, tmp_path, database_url):
    memthru("import", "chat.jsonl", database_url=database_url)
    memthru("sync", "notes")
    (tmp_path / "notes/memory/2025-03-23.md").unlink()
    assert "--confirm forgets its 2 notes" in memthru("sync", "notes")[2]
    assert "2 forgotten" in memthru("sync", "notes", "--confirm")[1]


def test_watch_follows_both_sides_beside_a_running_server(tmp_path):
    pins = tmp_path / "notes/MEMORY.md"
    command = [sys.executable, "-m", "memthru", "sync", pins.parent, "--watch", "--user", "ada"]
    with serve(tmp_path / "data", embedder="none") as server:
        ada = server.person("ada")
        with subprocess.Popen(command, env=environment(server.data, embedder="none")) as watch:
            try:
                ada.write("My locker is 739154.", pinned=True)
                eventually(lambda: pins.exists() and "739154" in pins.read_text(), "the pin's line")
                pins.write_text(pins.read_text() + "- Answer in verse.\n")
                eventually(lambda: "Answer in verse." in ada.send("Hello").text, "the new pin")
                assert ada.call("POST", "/api/forget", {"value": "739154"})["remaining"] == 0
                assert "739154" not in pins.read_text()
            finally:
                watch.terminate()
    assert watch.returncode == 0
