"""An embedder whose vectors are kept on disk, so that a benchmark embeds each text once."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from memthru.recall.embedders import Embedder, Floats


class CachedEmbedder:
    def __init__(self, embedder: Embedder, file: Path) -> None:
        self.name, self._embedder = embedder.name, embedder
        self._db = sqlite3.connect(file, timeout=60)
        self._db.execute(
            "create table if not exists vectors(model text, text text, data blob, primary key(model, text))"
        )

    def passages(self, texts: Sequence[str]) -> Floats:
        return self._vectors(self.name, texts, self._embedder.passages)

    def query(self, text: str) -> Floats:
        return self._vectors(f"{self.name}/query", [text], lambda _: [self._embedder.query(text)])[0]

    def _vectors(self, model, texts, embed) -> Floats:
        find = "select data from vectors where model = ? and text = ?"
        known = {text: row[0] for text in texts if (row := self._db.execute(find, (model, text)).fetchone())}
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known |= {
                text: vector.astype(np.float16).tobytes()
                for text, vector in zip(new, embed(new), strict=True)
            }
            with self._db:
                self._db.executemany(
                    "replace into vectors values (?, ?, ?)", [(model, text, known[text]) for text in new]
                )
        return np.array([np.frombuffer(known[text], np.float16) for text in texts], np.float32)
