"""Fails when someone adds a column or a cache that forget does not cover."""

import gc
import json
import subprocess
import sys
from pathlib import Path

from sqlalchemy import JSON, LargeBinary, Text

from memthru.forget.cutting import without
from memthru.forget.finder import Values
from memthru.notes import Note, now
from memthru.store import copies
from memthru.store.tables import metadata
from tests.support.server import serve

# Each of these holds ids, keyed hashes, names or settings, and never what a person wrote. Before you add one,
# make sure of that; a column for people's words goes into `store.copies.WORDS`, and forget has to rewrite it.
WITHOUT_WORDS = {
    "chains": "space id detail",
    "cleanups": "id space",
    "derivations": "space source_id note_id",
    "erasures": "space mark forget how",
    "forgets": "space id erased",
    "folders": "space path state",
    "import_batches": "space import_id note_ids",
    "jobs": "space kind key payload credential error lease",
    "keys": "id digest tenant user name grants",
    "ledger": "id entry",
    "meta": "name value",
    "notes": "space id kind source derived_from hidden fingerprint link origin slot embedded"
    " role until statements",
    "panel_passes": "mark kind key tenant user persona",
    "removals": "space note_id",
    "reviews": "id space kind state note_ids mark",
    "spaces": "id tenant user persona chosen embedder",
    "tenants": "name defaults",
    "tombstones": "space id mark reach forget",
    "traces": "id space detail",
    "turns": "space id conversation parent said reply request said_note reply_notes withdrawn record",
    "usage": "tenant user day model",
    # `data` and `sentences` go with their note's words.
    "vectors": "space note_id model data sentences former_model former_data",
}


def test_every_column_that_can_hold_text_is_covered_or_known_to_hold_none():
    textual = {
        (table.name, column.name)
        for table in metadata.sorted_tables
        for column in table.columns
        if isinstance(column.type, Text | JSON | LargeBinary) or column.type.python_type is str
    }
    known = {(table, name) for table, names in WITHOUT_WORDS.items() for name in names.split()}
    assert textual - known == {(table, name) for table, names in copies.WORDS.items() for name in names}


def test_forget_rewrites_each_covered_field_of_a_note(sqlite_memory):
    finder = Values(["Quillon"], sqlite_memory.fingerprints)
    plain = Note(kind="journal", text="Bees.", time=now(), source="written")
    for name in copies.NOTE_WORDS:
        content = {tuple: ("bees", "Quillon"), dict: {"any": "to Quillon"}}.get(
            type(getattr(plain, name)), "to Quillon"
        )
        note = Note(**{"kind": "journal", "text": "Bees.", "time": now(), "source": "written", name: content})
        changes = without(note, finder)
        assert changes is None or (name in changes and "Quillon" not in repr(changes)), name


def test_after_every_feature_has_handled_a_value_no_row_file_or_object_holds_it(upstream, tmp_path):
    """The person is a process of its own, so that any copy in this one is memthru's or the scripted upstream's."""
    value = "zephyr" + "quill"
    fact = {"subject": "user", "key": "boat", "value": value, "quote": f"My boat is {value}"}
    upstream.on_task("extract", json.dumps({"facts": [fact]}))
    upstream.on_task("summarise", f"A boat, {value}.")
    upstream.default = f"A fine name, {value.title()}."
    (tmp_path / "all.toml").write_text('version = 1\n[summary]\nscope = "space"\n')

    with serve(
        tmp_path / "data", upstream=upstream.url, policy=str(tmp_path / "all.toml"), index="chroma"
    ) as server:
        person = [sys.executable, "-I", str(Path(__file__).with_name("busy_person.py")), server.url, value]
        subprocess.run([*person, "live"], check=True)
        upstream.reset()
        del fact
        where = {place.where for place in server.memory.storage.audit(value).places if place.store == "table"}
        assert {"notes.text", "notes.value", "notes.quote", "notes.keywords"} <= where
        assert {place.partition(".")[0] for place in where} <= set(copies.WORDS)
        assert holders(value, server.memory)

        subprocess.run([*person, "forget"], check=True)

        assert holders(value, server.memory) == []
        assert server.memory.storage.audit(value).places == []


def holders(value, memory):
    """The types along the way to each string that holds the value, from the memory or from memthru's modules."""
    gc.collect()
    own = [vars(module) for name, module in sys.modules.items() if name.partition(".")[0] == "memthru"]
    foreign = {id(vars(module)) for module in list(sys.modules.values()) if hasattr(module, "__dict__")}
    waiting, seen, found = [(root, ()) for root in (memory, *own)], foreign, []
    while waiting:
        thing, path = waiting.pop()
        if isinstance(thing, str | bytes):
            if (value if isinstance(thing, str) else value.encode()) in thing.lower():
                found.append(" > ".join(path[-6:]))
            continue
        inner = [*thing, *thing.values()] if type(thing) is dict else gc.get_referents(thing)
        for one in inner:
            if id(one) not in seen and type(one).__name__ not in ("frame", "module", "code"):
                seen.add(id(one))
                waiting.append((one, (*path[-6:], type(thing).__name__)))
    return found
