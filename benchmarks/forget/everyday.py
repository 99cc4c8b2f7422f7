"""Plays people's everyday messages as chat turns beside a memory of personal facts. None should forget anything.

python -m benchmarks.forget.everyday FOLDER... [--wrong]

It reads each `history.jsonl`, `strangers.jsonl` and life (`*.json`) under the folders.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from benchmarks.forget.story import effect, remember, story, temporary_memory
from memthru.notes import Space


def messages(value):
    """The chat messages and prompts anywhere in some JSON, in order, as (role, text)."""
    if isinstance(value, list):
        for item in value:
            yield from messages(item)
    elif isinstance(value, dict) and "prompt" in value:
        yield "user", value["prompt"]
    elif isinstance(value, dict) and isinstance(value.get("user"), str):
        yield from (("user", value["user"]), ("assistant", value.get("reply", "")))
    elif isinstance(value, dict) and "role" in value:
        yield value["role"], value.get("text") or value.get("content") or ""
    elif isinstance(value, dict):
        yield from messages(list(value.values()))


def turns(folder):
    """Each user message, with the reply before it."""
    for path in sorted(path for path in folder.rglob("*.json*") if path.name != "questions.jsonl"):
        text, reply = path.read_text(), ""
        for role, said in messages(
            [*map(json.loads, text.split("\n")[:-1] if path.suffix == ".jsonl" else [text])]
        ):
            if role == "user":
                yield said, reply
            reply = said if role == "assistant" else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--wrong", action="store_true", help="list the messages that were taken for requests")
    options, space, counts = parser.parse_args(), Space(user="someone"), Counter()
    with temporary_memory() as memory:
        remember(memory, space, story("priya") + story("nadia"))
        for text, reply in (turn for folder in options.folders for turn in turns(folder)):
            outcome, taken = effect(memory, space, text, reply)
            counts[outcome] += 1
            if options.wrong and outcome != "nothing":
                print(f"{outcome}: {text[:200]!r} {taken[:100]}", flush=True)
    print(f"{counts.total()} messages:", *(f"{name} {counts[name]};" for name in ("erased", "held", "told")))


if __name__ == "__main__":
    main()
