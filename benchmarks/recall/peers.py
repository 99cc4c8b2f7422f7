"""BM25 alone, vectors alone and mem0. Each ranks passages of about 110 tokens, and fills memthru's block."""

import json
import math
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np

from benchmarks.recall.cache import CachedEmbedder
from benchmarks.recall.sets import History, Question
from memthru import tokens
from memthru.notes import Note
from memthru.recall import block, packing, passages
from memthru.recall.block import Block, Shown, Span
from memthru.text import terms
from memthru.text.words import words as words_of

# More passages than the largest budget holds.
DEPTH = 70
_K1, _B = 0.9, 0.3


class Passage(NamedTuple):
    note: Note
    span: Span

    @property
    def text(self) -> str:
        """With its speaker, since a peer has no other way to know who spoke."""
        words = self.note.text[slice(*self.span)]
        return f"{self.note.speaker}: {words}" if self.note.speaker else words


class Peers:
    def __init__(self, history: History, embedder: CachedEmbedder, model: Path, work: Path) -> None:
        self._history, self._embedder, self._model, self._work = history, embedder, model, work
        self._passages = [Passage(note, span) for note in history.notes for span in passages.split(note.text)]

    def bm25(self) -> list[list[int]]:
        counted = [Counter(terms.terms(words_of(passage.text))) for passage in self._passages]
        lengths = np.array([counts.total() for counts in counted])
        damping = _K1 * (1 - _B + _B * lengths / lengths.mean())
        postings = defaultdict(dict)
        for place, counts in enumerate(counted):
            for term, count in counts.items():
                postings[term][place] = count
        rankings = []
        for question in self._history.questions:
            scores = np.zeros(len(counted))
            for term in set(terms.terms(words_of(question.words))) & postings.keys():
                places, counts = list(postings[term]), np.array(list(postings[term].values()))
                rarity = math.log(1 + (len(counted) - len(places) + 0.5) / (len(places) + 0.5))
                scores[places] += rarity * counts * (_K1 + 1) / (counts + damping[places])
            rankings.append([place for place in np.argsort(-scores)[:DEPTH].tolist() if scores[place] > 0])
        return rankings

    def vectors(self) -> list[list[int]]:
        asked = self._embedder.passages([question.words for question in self._history.questions])
        return np.argsort(-asked @ self._embedded.T)[:, :DEPTH].tolist()

    def mem0(self, python: str) -> list[list[int]]:
        texts = [one.text for one in self._passages]
        questions = [one.words for one in self._history.questions]
        file = (
            self._work / f"mem0-{crc32(json.dumps([str(self._model), texts, questions]).encode()):08x}.json"
        )
        if not file.exists():
            file.write_text(
                json.dumps(ask_mem0(python, self._model, texts, self._embedded, questions, DEPTH))
            )
        return json.loads(file.read_text())["rankings"]

    def block(self, ranking: Sequence[int], question: Question, budget: int) -> str:
        """The best passages that fit, rendered as memthru renders its own."""
        spans: dict[str, list[Span]] = defaultdict(list)
        notes: dict[str, Note] = {}
        headings: set[str] = set()
        left = budget - packing.FRAME
        for place in ranking:
            note, span = self._passages[place]
            heading = block.heading(note, UTC)
            if (cost := self._costs[place] + packing.HEADING * (heading not in headings)) <= left:
                left -= cost
                headings.add(heading)
                spans[note.id].append(span)
                notes[note.id] = note
        made = Block(
            question.time.date(), "UTC", tuple(Shown(key, tuple(some)) for key, some in spans.items())
        )
        return block.render(packing.fitted(made, notes, budget), notes)

    @cached_property
    def _costs(self) -> list[int]:
        return [
            tokens.count(block.line(note, Shown(note.id, (span,)), UTC) + "\n")
            for note, span in self._passages
        ]

    @cached_property
    def _embedded(self) -> np.ndarray:
        return self._embedder.passages([passage.text for passage in self._passages])


def ask_mem0(
    python: str, model: Path, texts: list[str], vectors: np.ndarray, questions: list[str], depth: int
) -> dict:
    """Its rankings and the seconds that each search took. It runs under the Python that has it installed."""
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        np.save(work / "vectors.npy", vectors)
        task = {"model": str(model), "texts": texts, "questions": questions, "depth": depth}
        (work / "task.json").write_text(json.dumps(task))
        subprocess.run([python, "-P", Path(__file__).with_name("mem0_peer.py"), work], check=True)
        return json.loads((work / "answer.json").read_text())
