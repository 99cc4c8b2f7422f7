"""How this folder was written, with bbe6b7a's package on the path and PostgreSQL installed.

PYTHONPATH=. python tests/promises/version-1/make.py NEW_FOLDER
"""

import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.promises.commands import memthru
from tests.promises.surface import SECTIONS
from tests.support.postgres import postgres_programs, postgres_server
from tests.support.server import serve
from tests.support.upstream import ScriptedUpstream

# What a server cannot list about itself.
OPENAI = (
    "POST /v1/chat/completions, POST /v1/responses, GET /v1/models, GET /v1/models/gpt-4o-mini, "
    "POST /v1/embeddings, POST /v1/completions, POST /v1/moderations, POST /v1/audio/speech, "
    "GET /v1/audio/voices, POST /v1/images/generations, GET /v1/images/models"
)
UNLISTED = {
    "forwarded_routes": OPENAI.split(", "),
    "prefixes": ["", "/u/ada", "/u/ada/p/shop"],
    "own_routes": ["GET /", "GET /ui", "GET /healthz", "GET /readyz", "GET /metrics"],
    "request_options": {
        "X-Memory-Mode": ["on", "read", "off"],
        "X-Memory-Policy": ["agent"],
        "X-Memory-Conversation": ["chat-1"],
        "X-Memory-Budget": [4000],
        "X-Memory-Recall-Budget": [100],
        "X-Memory-Time": ["2025-03-03T09:00:00Z"],
        "X-Memory-Timezone": ["Europe/Lisbon"],
        "X-Memory-Debug": [1],
    },
}
LEEDS = {
    "quote": "I live in Leeds",
    "subject": "user",
    "key": "city",
    "value": "Leeds",
    "many": False,
    "status": "true",
    "story": False,
    "importance": 0.7,
    "cues": ["home"],
}


def live(server, upstream):
    ada = server.person("ada")
    upstream.script({"facts": [LEEDS], "forget": []}, task="extract")
    upstream.script("A fine city.")
    ada.send("I live in Leeds, near the canal.", time="2025-03-01T09:00:00Z")
    ada.flush()
    ada.write(key="employer", value="Brightwater", time="2025-03-03T09:00:00Z")
    ada.write(key="employer", value="Kestrel Labs", time="2025-06-01T08:00:00Z")
    ada.write(subject="Zoë", key="instrument", value="viola", many=True, time="2025-06-01T08:01:00Z")
    ada.write("Answer in Portuguese.", pinned=True, time="2025-06-01T08:02:00Z")
    fragment = {"kind": "fragment", "keywords": ["Teo", "/teodor[ae]?/i"], "category": "person"}
    ada.write(
        "My cousin, a baker in Porto.", **fragment, options={"priority": 7}, time="2025-06-01T08:03:00Z"
    )
    ada.write("My kiln fires at 1240 degrees.\nIt stands in the shed.", time="2025-06-01T08:04:00Z")
    hidden = ada.write("I am saving up for a narrowboat called Marigold.", time="2025-06-01T08:05:00Z")
    server.person("ada", persona="shop").write("The audit is in May.", time="2025-06-01T08:06:00Z")
    server.person("bob").write("I keep bees.", time="2025-06-01T08:07:00Z")

    scrubbed = ada.chat()
    upstream.script("I have 07700 900123 for you.")
    scrubbed.say("My phone number is 07700 900123, and my door is green.", time="2025-06-02T09:00:00Z")
    ada.call("POST", "/api/forget", {"value": "07700 900123"})

    chat = ada.chat("You are a potter's helper.")
    upstream.script("Hot enough for stoneware.", "Try a tenmoku.")
    first = chat.say("How hot does my kiln fire?", time="2025-06-03T09:00:00Z")
    last = chat.say("Which glaze would suit a teapot?", time="2025-06-03T09:01:00Z")
    assert "1240" in upstream.chats[-1].texts[1] and first.injected
    ada.flush()

    ada.send("/forget the narrowboat savings", time="2025-06-03T08:00:00Z")
    [held] = ada.call("GET", "/api/reviews")["reviews"]
    assert [note["id"] for note in held["evidence"]] == [hidden["id"]] and held["erases_at"], held
    ada.flush()
    spaces = {}
    for user, persona in (("ada", "default"), ("ada", "shop"), ("bob", "default")):
        person = server.person(user, persona=persona)
        spaces[f"{user}/{persona}"] = [person.call("GET", f"/api/notes/{n['id']}") for n in person.notes()]
    return {
        "notes": spaces,
        "held": {"review": held["id"], "note": hidden},
        "scrubbed_chat": scrubbed.messages,
        "open_chat": chat.messages,
        "trace": last.headers["x-memory-trace"],
        "extractor_answer": {"facts": [LEEDS], "forget": []},
    }


def dump(data, target):
    with postgres_server() as postgres:
        url = postgres.new_database()
        memthru("move", data=data, database_url=url, secret=(data / "secret").read_text())
        command = [postgres_programs() / "pg_dump", "--inserts", "--no-owner", url]
        lines = subprocess.check_output(command, encoding="utf-8").splitlines(keepends=True)
    # Comments, psql's own commands, and settings that another PostgreSQL may not know.
    noise = ("\n", "--", "\\", "SET ", "SELECT pg_catalog.set_config")
    target.write_text("".join(line for line in lines if not line.startswith(noise)), "utf-8")


def main(out, scratch):
    data = scratch / "data"
    out.mkdir()
    with ScriptedUpstream() as upstream:
        with serve(data, upstream=upstream.url) as server:
            facts = live(server, upstream)
        with serve(scratch / "surface", upstream=upstream.url, embedder="none") as server:
            found = {name: read(server.person(), upstream) for name, read in SECTIONS.items()}
    for name in ("key", "revoked_key"):
        facts[name] = memthru("keys", "create", "--user", "ada", "--name", name, data=data).strip()
    memthru("keys", "revoke", facts["revoked_key"], data=data)
    facts["tenant_key"] = memthru("keys", "create", data=data).strip()
    memthru("export", out / "export.jsonl", "--user", "ada", data=data)
    memthru("backup", out / "backup", data=data)
    memthru("sync", out / "folder", "--user", "ada", data=data)
    # The one change by hand: the store names its folder by an absolute path, which each test sets anew.
    with closing(sqlite3.connect(data / "memthru.db", isolation_level=None)) as db:
        db.executescript("UPDATE folders SET path = 'folder'; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    (out / "store").mkdir()
    for name in ("memthru.db", "secret"):
        shutil.copy(data / name, out / "store")
    dump(data, out / "postgres.sql")
    surface = {
        section: {place: " ".join(sorted(names)) for place, names in places.items()}
        for section, places in found.items()
    }
    for name, content in (("facts.json", facts), ("surface.json", surface | UNLISTED)):
        (out / name).write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).resolve(), Path(folder))
