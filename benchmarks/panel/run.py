"""How long each page of the panel takes to answer, in a space of 100,000 notes.

python -m benchmarks.panel.run [--notes 100000] [--embedder none]
"""

import argparse
import random
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import httpx

from benchmarks.speed import corpus
from memthru.memory import open_memory
from memthru.notes import Note, Space, now
from memthru.store import notes
from memthru.store.database import batches
from tests.support.server import serve_apart, settings_for

TARGET_MS = 200
REPEATS = 5


def space_of(rng: random.Random, count: int) -> Iterator[Note]:
    """Two years of chats. 1 note in 20 is a fact, half of them replaced; 1 in 20 a fragment; 20 are pins."""
    start = now() - timedelta(days=730)
    for number in range(count):
        common = {"time": start + timedelta(days=730 * number / count), "importance": 0.5, "emotion": 0.0}
        text = corpus.statement(rng)
        who, name = text.split()[1:3]
        if number % 20 == 0:
            fact = {"subject": f"Person {number // 400}", "key": f"key {number // 40 % 10}", "value": name}
            until = common["time"] + timedelta(days=730 * 20 / count) if number % 40 == 0 else None
            yield Note(kind="fact", text=text, source="said", valid_until=until, **fact, **common)
        elif number % 20 == 1:
            keywords = (f"{name}{number}",)
            yield Note(
                kind="fragment", text=text, source="written", keywords=keywords, category=who, **common
            )
        else:
            source, pinned = "replied" if number % 2 else "said", number < 24
            yield Note(
                kind="message",
                text=text,
                source=source,
                pinned=pinned,
                conversation=str(number // 20),
                **common,
            )


def pages(note_id: str) -> dict[str, tuple[str, dict[str, str] | None]]:
    year_ago = (now() - timedelta(days=365)).date()
    return {
        "Profile": ("/ui", None),
        "Memory": ("/ui/memory", None),
        "Memory, a common word": ("/ui/memory?q=kayak", None),
        "Memory, a word in no note": ("/ui/memory?q=zebra", None),
        "Memory, a Chinese word in no note": ("/ui/memory?q=斑马", None),
        "Memory, a source with no note": ("/ui/memory?source=inferred", None),
        "Memory, facts a year ago": (f"/ui/memory?kind=fact&to={year_ago}", None),
        "A note": (f"/ui/notes/{note_id}", None),
        "Replies": ("/ui/replies", None),
        "Try a question": ("/ui/ask", {"question": "What did my cousin do with the blue kayak?"}),
        "Facts and people": ("/ui/facts", None),
        "Fragments": ("/ui/fragments", None),
        "Fragments, a sentence": ("/ui/fragments/try", {"sentence": "My cousin sold the kayak."}),
        "Review": ("/ui/review", None),
        "Forget": ("/ui/forget", None),
        "Forget, a preview": ("/ui/forget/preview", {"how": "value", "what": "739154"}),
        "Import and export": ("/ui/files", None),
        "Settings": ("/ui/status", None),
    }


def timed(http: httpx.Client, path: str, form: dict[str, str] | None) -> float:
    began = time.perf_counter()
    http.request("POST" if form else "GET", path, data=form).raise_for_status()
    return (time.perf_counter() - began) * 1000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--notes", type=int, default=100_000)
    parser.add_argument("--embedder", default="none", help="One page uses it, and embedding takes minutes.")
    arguments, rng = parser.parse_args(), random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "data"
        with open_memory(settings_for(data, embedder="none")) as memory:
            for batch in batches(space_of(rng, arguments.notes), 5000):
                with memory.db.write(Space()) as change:
                    notes.add(change, batch)
        with serve_apart(data, embedder=arguments.embedder) as server:
            server.wait_for_embedder()
            person = server.person("default")
            person.api.timeout = None
            person.flush()
            person.call("POST", "/api/search", {"query": "kayak"})
            for _ in range(20):
                person.send(corpus.question(rng))
            person.call("POST", "/api/consolidate")
            person.flush()
            http = person.api
            http.headers["X-CSRF-Token"] = re.search(r'csrf-token" content="(\w+)', http.get("/ui/ask").text)[
                1
            ]
            print(
                f"{arguments.notes:,} notes, embedder {arguments.embedder}; ms, {REPEATS} requests after the first"
            )
            print(f"{'':36}{'first':>8}{'median':>8}{'worst':>8}")
            slow = []
            for name, (path, form) in pages(batch[-3].id).items():
                first, *rest = (timed(http, path, form) for _ in range(1 + REPEATS))
                print(f"{name:36}{first:8.0f}{statistics.median(rest):8.0f}{max(rest):8.0f}", flush=True)
                slow += [name] * (statistics.median(rest) >= TARGET_MS)
    print(f"target: every median under {TARGET_MS} ms: {'MISSED by ' + '; '.join(slow) if slow else 'met'}")
    return 1 if slow else 0


if __name__ == "__main__":
    sys.exit(main())
