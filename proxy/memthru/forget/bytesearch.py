"""Counts runs of bytes in files. It runs as a program of its own, and imports nothing from memthru.

A process that opens and closes SQLite's files loses every POSIX lock that its connections hold on them.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

_CHUNK = 4 << 20
_MARGIN = 8
_HEX = re.compile(rb"[0-9a-f]*")


def count_in_files(needles: Sequence[str], paths: Sequence[Path]) -> dict[Path, list[int]]:
    """How often each needle is in each file that has any, in any ASCII case. Needles go by a pipe, never argv."""
    if not needles or not paths:
        return {}
    task = json.dumps({"needles": list(needles), "paths": [str(path) for path in paths]})
    command = [sys.executable, "-I", "-S", __file__]
    answer = subprocess.run(command, input=task, capture_output=True, text=True, check=True)
    return {Path(path): counts for path, counts in json.loads(answer.stdout).items()}


def _count(needles: Sequence[bytes], path: Path) -> list[int]:
    counts, tail = [0] * len(needles), b""
    overlap = max(map(len, needles)) + 2 * _MARGIN
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            data = tail + chunk.lower()
            for place, needle in enumerate(needles):
                at = data.find(needle, max(len(tail) - len(needle) + 1, 0))
                while at >= 0:
                    counts[place] += not _inside_a_hash(data, at, at + len(needle))
                    at = data.find(needle, at + len(needle))
            tail = data[-overlap:]
    return counts


def _inside_a_hash(data: bytes, start: int, end: int) -> bool:
    """Among millions of hexadecimal ids, any short number turns up by chance."""
    if end - start > 10 or not _HEX.fullmatch(data, start, end):
        return False
    around = (data[max(start - _MARGIN, 0) : start][::-1], data[end : end + _MARGIN])
    return sum(len(run[0]) for run in map(_HEX.match, around) if run) >= 5


def _main() -> None:
    if sys.platform != "win32":
        os.nice(10)  # Many may run at once, and other users' chats come first.
    task = json.load(sys.stdin)
    needles = [needle.encode(errors="replace").lower() for needle in task["needles"]]
    found = {}
    for path in task["paths"]:
        try:
            counts = _count(needles, Path(path))
        except FileNotFoundError:
            continue
        if any(counts):
            found[path] = counts
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    _main()
