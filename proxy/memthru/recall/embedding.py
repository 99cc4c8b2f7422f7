"""The embedder's life in a process: loading, failing, coming back, and the notes that wait for it."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Literal, NamedTuple

from memthru import threads, tokens
from memthru.errors import MemthruError, StoreError
from memthru.notes import Space
from memthru.recall import embedders
from memthru.recall.embedders import Floats, UpstreamCall
from memthru.recall.meaning import Meaning
from memthru.settings import Settings
from memthru.store import vectors
from memthru.store.database import Database, batches

log = logging.getLogger(__name__)

State = Literal["ready", "loading", "missing", "none"]

_RETRY_FIRST, _RETRY_LAST = 2.0, 60.0
# A model on disk loads in about a second. A request that comes that early waits rather than go without it.
_WARM_UP = 3.0
_JOB_PATIENCE = 20.0
_BATCH_NOTES, _BATCH_CHARACTERS = 64, 8000
_URGENT_NOTES, _URGENT_CHARACTERS = 48, 6000


class Ahead(NamedTuple):
    """A query that is being embedded on another core."""

    text: str
    meaning: Meaning
    vector: Future[Floats | None]


class Embedding:
    def __init__(self, db: Database, settings: Settings, upstream: UpstreamCall) -> None:
        name = settings.embedder
        self._db, self._name, self._upstream = db, name, upstream
        self._overrides = embedders.Overrides(
            settings.embedder_pooling, settings.embedder_query_prefix, settings.embedder_passage_prefix
        )
        self.state: State = "none" if name.lower() == "none" else "loading"
        self.problem: str | None = None
        """Why the embedder is missing."""
        self.meaning: Meaning | None = None
        """The last embedder that loaded. It stays while an upstream is down, since its vectors are still good."""
        self._loading = threading.Lock()
        self._settled, self._wanted, self._closed = threading.Event(), threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None
        self._warm_by = 0.0
        self._beside = threads.pool("query")

    def start(self) -> None:
        """Load in the background, and go on trying for as long as it fails."""
        if self.state != "none" and self._thread is None:
            self._warm_by = time.monotonic() + _WARM_UP
            self._wanted.set()
            self._thread = threads.start("embedder", self._keep_loaded)

    def load(self) -> None:
        """One try. A failure is no error: it shows in `state` and `problem`."""
        with self._loading:
            if self.state in ("ready", "none"):
                return
            try:
                self.meaning = Meaning(self._embedder())
            except Exception as error:
                self._fail(error)
            else:
                self.state, self.problem = "ready", None
                log.info("the embedder %s is ready", self._name)
            self._settled.set()

    def close(self) -> None:
        self._closed.set()
        self._wanted.set()
        self._settled.set()
        self._beside.shutdown(cancel_futures=True)
        # The process must not end while ONNX Runtime is at work. A download is left to die with it.
        if self._thread and self._warm_by:
            self._thread.join(10 if not self._name.startswith("upstream:") else 0.1)

    def ready(self) -> Meaning | None:
        """The embedder, if it can be used now."""
        if self.state == "loading" and self._thread is None:
            self.load()
        elif self.state == "loading":
            self._settled.wait(max(0.0, self._warm_by - time.monotonic()))
        return self.meaning if self.state == "ready" else None

    def begin_query(self, text: str) -> Ahead | None:
        """The text may yet prove to hold forgotten words, so it is never sent to an upstream this early."""
        if self.state != "ready" or self.meaning is None or self._name.startswith("upstream:"):
            return None
        return Ahead(text, self.meaning, self._beside.submit(self.of_query, self.meaning, text))

    def of_query(self, meaning: Meaning, text: str) -> Floats | None:
        try:
            return meaning.of_query(text)
        except Exception as error:
            self._fail(error)
            return None

    def embed_pending(self, space: Space) -> bool:
        """Embed one short batch; True if more may be left. With no embedder, its arrival queues them again."""
        if self.state == "loading" and self._thread:
            self._settled.wait(_JOB_PATIENCE)
        if (meaning := self.ready()) is None:
            return False
        with self._db.read() as conn:
            waiting = vectors.pending(conn, space, meaning.label, _BATCH_NOTES)
        done = self._embed(space, meaning, waiting, _BATCH_CHARACTERS)
        return done < len(waiting) or done == _BATCH_NOTES

    def embed_now(self, space: Space, note_ids: Sequence[str]) -> None:
        """Embed the first of these notes while a request waits. The rest are found by keyword meanwhile."""
        if not note_ids or (meaning := self.ready()) is None or self._name.startswith("upstream:"):
            return
        with self._db.read() as conn:
            waiting = vectors.pending_among(conn, space, meaning.label, note_ids[:500])
        short = [one for one in waiting if len(one[0].text) < _URGENT_CHARACTERS // 4]
        short.sort(key=lambda one: (one[0].source == "replied", len(one[0].text) > 400, one[0].seq))
        self._embed(space, meaning, short[:_URGENT_NOTES], _URGENT_CHARACTERS)

    def _embed(self, space: Space, meaning: Meaning, waiting: list[vectors.Pending], characters: int) -> int:
        batch: list[vectors.Pending] = []
        for note, version in waiting:
            if characters <= 0:
                break
            batch.append((note, version))
            characters -= len(note.text)
        if batch:
            data = meaning.of_notes([note for note, _ in batch])
            made = {note.id: (version, rows) for (note, version), rows in zip(batch, data, strict=True)}
            with self._db.write(space) as change:
                vectors.put(change, meaning.label, made)
        return len(batch)

    def _embedder(self) -> embedders.Embedder:
        if self._name.startswith("upstream:"):
            return embedders.UpstreamEmbedder(
                self._name.removeprefix("upstream:"), self._upstream, self._overrides
            )
        folder = embedders.on_disk(self._name)
        if folder is None:
            self._warm_by = 0.0
            folder = embedders.download(self._name)
            self._warm_by = time.monotonic()
        return embedders.OnnxEmbedder(folder, self._name, self._overrides)

    def _fail(self, error: Exception) -> None:
        # Another library's message may quote the text that it was given, so only its class is told.
        cause = error.message if isinstance(error, MemthruError) else type(error).__name__
        problem = f"the embedder {self._name} is missing ({cause}), so notes are recalled by keyword alone"
        if problem != self.problem:
            log.warning("%s; it is tried again until it works (see MEMTHRU_EMBEDDER)", problem)
        self.state, self.problem = "missing", problem
        self._wanted.set()

    def _keep_loaded(self) -> None:
        tokens.load()  # First, so that the model's objects reuse the memory which that frees.
        pause = _RETRY_FIRST
        while self._wanted.wait() and not self._closed.is_set():
            self._wanted.clear()
            self.load()
            if self.state == "ready" and self._queue_backlog():
                pause = _RETRY_FIRST
            else:
                self._wanted.set()
                self._closed.wait(pause)
                pause = min(_RETRY_LAST, pause * 1.5)

    def _queue_backlog(self) -> bool:
        """Queue the notes that came while there was no embedder, or that another one embedded."""
        if self.meaning is None or self._closed.is_set():
            return False
        try:
            with self._db.read() as conn:
                behind = vectors.unfinished(conn, self.meaning.label)
            for some in batches(behind, 200):
                with self._db.transaction() as conn:
                    vectors.queue(conn, some)
        except StoreError as error:
            log.warning("notes could not be queued for the embedder: %s", error)
            return False
        return True
