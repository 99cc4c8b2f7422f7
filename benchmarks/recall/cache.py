"""An embedder whose vectors are kept on disk, so that benchmarks embed each text once.

`python -m benchmarks.recall.cache FILE` is `memthru serve` with its embedders behind that cache.
"""

import sqlite3
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from memthru import cli
from memthru.recall import embedders
from memthru.recall.embedders import Embedder, Floats, OnnxEmbedder


class CachedEmbedder:
    def __init__(self, embedder: Embedder, file: Path) -> None:
        self.name, self._embedder = embedder.name, embedder
        self._db, self._lock = sqlite3.connect(file, timeout=60, check_same_thread=False), threading.Lock()
        self._db.executescript(
            "pragma journal_mode = wal; pragma synchronous = off;"
            "create table if not exists vectors(model text, text text, data blob, primary key(model, text))"
        )

    def passages(self, texts: Sequence[str], urgent: bool = False) -> Floats:
        return self._vectors(self.name, texts, self._embedder.passages)

    def query(self, text: str) -> Floats:
        return self._vectors(f"{self.name}/query", [text], lambda _: [self._embedder.query(text)])[0]

    def _vectors(self, model, texts, embed) -> Floats:
        find = "select data from vectors where model = ? and text = ?"
        with self._lock:
            rows = {text: self._db.execute(find, (model, text)).fetchone() for text in texts}
        known = {text: row[0] for text, row in rows.items() if row}
        if new := [text for text in rows if text not in known]:
            known |= {
                text: vector.astype(np.float16).tobytes()
                for text, vector in zip(new, embed(new), strict=True)
            }
            with self._lock, self._db:
                self._db.executemany(
                    "replace into vectors values (?, ?, ?)", [(model, text, known[text]) for text in new]
                )
        return np.array([np.frombuffer(known[text], np.float16) for text in texts], np.float32)


def folder_of(name: str) -> Path:
    return embedders.on_disk(name) or embedders.download(name)


def cached(name: str, file: Path) -> CachedEmbedder:
    return CachedEmbedder(OnnxEmbedder(folder_of(name)), file)


if __name__ == "__main__":
    cache = Path(sys.argv.pop())
    embedders.OnnxEmbedder = lambda *arguments: CachedEmbedder(OnnxEmbedder(*arguments), cache)
    sys.argv.append("serve")
    cli.main()
