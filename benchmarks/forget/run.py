"""How long a forget takes in a large memory, and what it costs another user who is chatting meanwhile.

python -m benchmarks.forget.run [--notes 100000] [--users 1] [--forgets 5]
"""

import argparse
import asyncio
import json
import random
import statistics
import subprocess
import tempfile
from pathlib import Path
from time import perf_counter

from benchmarks.speed import client, corpus, servers
from memthru.memory import open_memory
from memthru.notes import Note, Space, now
from memthru.settings import Settings
from memthru.store import notes, vectors
from memthru.store.tables import vectors as vector_rows

TARGET_SECONDS = 5.0


def fill(data, count, users):
    """Embedding this many notes would take minutes, so they share the real vectors of a few."""
    rng = random.Random(1)
    with open_memory(Settings(upstream="echo", data=data)) as memory:
        with memory.db.write(Space(user="sample")) as change:
            notes.add(change, [_said(rng) for _ in range(16)])
        memory.recall.load_embedder()
        memory.recall.embed_pending(Space(user="sample"))
        with memory.db.read() as conn:
            samples = conn.execute(vector_rows.select()).all()
        for user in range(users):
            for start in range(0, count // users, 2000):
                batch = [_said(rng) for _ in range(min(2000, count // users - start))]
                with memory.db.write(Space(user=f"user-{user}")) as change:
                    notes.add(change, batch)
                    made = {note.id: (change.version, rng.choice(samples).data) for note in batch}
                    vectors.put(change, samples[0].model, made)


def _said(rng):
    return Note(kind="message", text=corpus.statement(rng), time=now(), source="said")


def on_disk(value, data):
    return subprocess.run(["grep", "-rqaF", value, data], check=False).returncode == 0


async def measure(url, data, forgets):
    rng, first_bytes, whole_replies, took = random.Random(2), [], [], {"value": [], "about": []}

    async def chat_on(http):
        while True:
            began = perf_counter()
            reply = await client.chat(http, url, [client.said(corpus.statement(rng))], user="bystander")
            first_bytes.append(reply.first_byte)
            whole_replies.append((perf_counter() - began) * 1000)
            await asyncio.sleep(0.05)

    async with client.session() as http:
        await client.chat(http, url, [client.said("Hello, I keep bees.")], user="bystander")
        while (await client.chat(http, url, [client.said(corpus.question(rng))], user="user-0")).headers[
            "X-Memory-Status"
        ] != "ok":
            pass  # Its index is still being read.
        for number in range(2 * forgets):
            value, door = f"415-555-01{number:02}", ("value", "about")[number % 2]
            await client.chat(http, url, [client.said(f"My phone number is {value}.")], user="user-0")
            assert on_disk(value, data), "the value was never stored, so its absence would prove nothing"
            body = json.dumps({door: value if door == "value" else "my phone number"}).encode()
            chatting, began = asyncio.create_task(chat_on(http)), perf_counter()
            receipt = json.loads(await client.call(http, url, "/api/forget", "user-0", body))
            took[door].append(perf_counter() - began)
            chatting.cancel()
            assert receipt["remaining"] == 0 and not on_disk(value, data), "a copy is left"
    return took, first_bytes, whole_replies


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--notes", type=int, default=100_000)
    parser.add_argument("--users", type=int, default=1, help="with 1, the user who forgets has all the notes")
    parser.add_argument("--forgets", type=int, default=5, help="of each kind")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, servers.upstream(Path(name)) as upstream:
        data = Path(name) / "data"
        fill(data, given.notes, given.users)
        with servers.memthru(Path(name), upstream, index="exact", extract_model="none") as proxy:
            proxy.settle("user-0")
            took, first_bytes, whole_replies = asyncio.run(measure(proxy.url, data, given.forgets))
        print(
            f"{given.notes:,} notes of {given.users} user(s), {(data / 'memthru.db').stat().st_size / 1e6:.0f} MB"
        )
    for door, seconds in took.items():
        print(
            f"forget by {door}, to the receipt: median {statistics.median(seconds):.2f} s,"
            f" longest {max(seconds):.2f} s (target {TARGET_SECONDS:.0f} s)"
        )
    for name, times in (("first byte", first_bytes), ("whole reply", whole_replies)):
        print(
            f"another user's {name}: median {statistics.median(times):.0f} ms,"
            f" longest {max(times):.0f} ms, of {len(times)}"
        )


if __name__ == "__main__":
    main()
