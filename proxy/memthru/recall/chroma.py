"""The one adapter to Chroma. It is given ids and vectors, never text."""

import struct
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from memthru.recall.embedders import Floats

_PAGE = 2000
# Replies outnumber the user's words and are seldom wanted, so they have a collection of their own.
_PARTS = ("notes", "replies")
# The start of an index's header.bin: its version, an offset, its capacity, its count and the bytes of one element.
_HEADER = struct.Struct("<iQQQQ")


def is_gone(error: Exception) -> bool:
    """Whether a call failed because its collection has been deleted."""
    from chromadb.errors import NotFoundError

    return isinstance(error, NotFoundError)


def _blank_unused(folder: Path) -> None:
    """Zero the free slots of each index. Chroma fills them with this process's freed memory, messages included."""
    for header in folder.glob("*/header.bin"):
        *_, count, size = _HEADER.unpack_from(header.read_bytes())
        for name, used in (("data_level0.bin", count * size), ("length.bin", count * 4)):
            with header.with_name(name).open("r+b") as file:
                file.seek(used)
                if (free := file.read()).strip(b"\0"):
                    file.seek(used)
                    file.write(bytes(len(free)))


class Chroma:
    """One space's collections: in a folder of its own, or on the server at `url`."""

    def __init__(self, space_id: str, folder: Path, url: str | None) -> None:
        import chromadb

        settings = chromadb.Settings(anonymized_telemetry=False)
        if url:
            secure = urlsplit(url).scheme == "https"
            port = urlsplit(url).port or (443 if secure else 80)
            self._client = chromadb.HttpClient(url, port, secure, settings=settings)
        else:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._client = chromadb.PersistentClient(str(folder), settings=settings)
        self._names = [f"memthru-{space_id}-{part}" for part in _PARTS]
        self._parts: list[Any] = []
        self._has_replies = False
        self._folder = None if url else folder
        self._lock = threading.Lock()

    def open(self, stamp: str) -> bool:
        """Make the collections if need be. False if they exist under another stamp, and so must be erased."""
        self._parts = [
            self._client.get_or_create_collection(
                name,
                # Under "ip" Chroma never sets the vectors' lengths, and stores freed memory in their place.
                configuration={"hnsw": {"space": "cosine", "num_threads": 1, "ef_construction": 64}},
                metadata={"stamp": stamp},
                embedding_function=None,
            )
            for name in self._names
        ]
        self._has_replies = self._parts[1].count() > 0
        return all(part.metadata == {"stamp": stamp} for part in self._parts)

    def ids(self) -> Iterator[str]:
        for part in self._parts:
            for start in range(0, part.count(), _PAGE):
                with self._using():
                    page = part.get(include=[], limit=_PAGE, offset=start)
                yield from page["ids"]

    def add(self, replies: bool, ids: Sequence[str], vectors: Floats) -> None:
        with self._using():
            self._parts[replies].upsert(ids=list(ids), embeddings=vectors)
        self._has_replies |= replies

    def nearest(self, probe: Floats, replies: bool, size: int) -> list[str]:
        parts = self._parts if replies and self._has_replies else self._parts[:1]
        with self._using():
            answers = [part.query([probe], n_results=size, include=[]) for part in parts]
        return [key for answer in answers for key in answer["ids"][0]]

    def delete(self) -> None:
        from chromadb.errors import NotFoundError

        for name in self._names:
            try:
                self._client.delete_collection(name)
            except NotFoundError:
                continue

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _using(self) -> Iterator[None]:
        """Whichever call first needs an index writes its files. No other may write while they are blanked."""
        if self._folder is None:
            yield
            return
        with self._lock:
            try:
                yield
            finally:
                _blank_unused(self._folder)
