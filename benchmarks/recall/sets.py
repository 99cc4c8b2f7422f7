"""Histories with their questions, and the score of a block of notes."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from memthru.notes import Note

_RUN = 5

DATA = Path(__file__).with_name("data")
EVERYDAY = (DATA / "everyday.txt").read_text("utf-8").splitlines()
"""Short lines of somebody's life, for the notes that a question does not want."""
UNRELATED = (DATA / "unrelated.txt").read_text("utf-8").splitlines()
"""Small talk and tasks that no history has anything to do with."""


@dataclass(frozen=True)
class Question:
    words: str
    evidence: tuple[str, ...]
    """The texts of the messages that answer it, or only their key sentences where those are labelled."""
    time: datetime
    ids: tuple[str, ...] = ()
    by_sentence: bool = False
    category: str = ""


@dataclass(frozen=True)
class History:
    set: str
    name: str
    file: Path
    notes: list[Note]
    questions: list[Question]


def histories(root: Path) -> list[History]:
    """Each folder with a history.jsonl and a questions.jsonl. The folder above it names its set."""
    return [_history(file) for file in sorted(root.resolve().rglob("history.jsonl"))]


def evidence_recall(wanted: Sequence[str], text: str) -> float:
    """The mean, over the evidence, of the share of its five-word runs in `text`. Under a third counts as none."""
    shown = f" {' '.join(_words(text))} "
    shares = []
    for evidence in map(_words, wanted):
        runs = {" ".join(evidence[start : start + _RUN]) for start in range(max(1, len(evidence) - _RUN + 1))}
        share = sum(f" {run} " in shown for run in runs) / len(runs)
        shares.append(share if share >= 1 / 3 else 0)
    return sum(shares) / len(shares)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def json_lines(file: Path) -> list[dict]:
    return [json.loads(line) for line in file.read_text("utf-8-sig").split("\n") if line.strip()]


def _time(line: dict) -> datetime:
    time = datetime.fromisoformat(line["time"]) if line.get("time") else datetime.now(UTC)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _history(file: Path) -> History:
    notes = [
        Note(
            id=str(line.get("id", place)),
            kind="message",
            text=line["content"],
            time=_time(line),
            source="said" if line["role"] == "user" else "replied",
            conversation=line.get("conversation"),
            speaker=line.get("name"),
            seq=place,
        )
        for place, line in enumerate(json_lines(file))
    ]
    texts = {note.id: note.text for note in notes}
    questions = []
    for line in json_lines(file.with_name("questions.jsonl")):
        if ids := tuple(key for key in map(str, line["evidence"]) if key in texts):
            keys = line.get("key_sentences")
            evidence = tuple(keys or (texts[key] for key in ids))
            category = str(line.get("category", ""))
            questions.append(Question(line["question"], evidence, _time(line), ids, bool(keys), category))
    return History(
        file.parent.parent.name, f"{file.parent.parent.name}-{file.parent.name}", file, notes, questions
    )
