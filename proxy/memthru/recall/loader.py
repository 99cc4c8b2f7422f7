"""One embedder's life in a process: downloading, loading, failing and coming back."""

import logging
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal

from memthru import threads, tokens
from memthru.errors import BadSetting, MemthruError, StoreError
from memthru.recall import embedders
from memthru.recall.embedders import Overrides, UpstreamCall
from memthru.recall.meaning import Meaning
from memthru.settings import Settings

log = logging.getLogger(__name__)

State = Literal["ready", "loading", "missing", "none"]

_RETRY_FIRST, _RETRY_LAST = 2.0, 60.0
# A model on disk loads within seconds. A request that comes that early waits rather than go without it.
_WARM_UP, _WARM_UP_REMOTE = 15.0, 3.0
# Notes that wait for vectors come first, and a short-lived process need not begin.
_LEARN_AFTER = 60.0


class DownloadRefused(BadSetting):
    """The model is not on this machine, and MEMTHRU_EMBEDDER_DOWNLOAD is false."""


class Loader:
    def __init__(
        self, name: str, settings: Settings, upstream: UpstreamCall, on_ready: Callable[["Loader"], None]
    ) -> None:
        """`on_ready` runs in the background each time that the embedder arrives or comes back."""
        self.name, self._settings, self._upstream, self._on_ready = name, settings, upstream, on_ready
        self.remote = name.startswith("upstream:")
        self.state: State = "none" if name.lower() == "none" else "loading"
        self.wanted = False
        """Whether anything has asked for it yet."""
        self.problem: str | None = None
        """Why it is missing."""
        self.refused = False
        """It is missing because the operator allows no download."""
        self.downloading = False
        self.meaning: Meaning | None = None
        """The last one that loaded. It stays while an upstream is down, since its vectors are still good."""
        self._loading, self._starting = threading.Lock(), threading.Lock()
        self._settled, self._due, self._closed = threading.Event(), threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None
        self._warm_by = 0.0

    def start(self) -> None:
        """Load in the background, and go on trying for as long as it fails."""
        with self._starting:
            if self.state != "none" and self._thread is None and not self._closed.is_set():
                wait = _WARM_UP_REMOTE if self.remote else _WARM_UP
                self._warm_by, self.wanted = time.monotonic() + wait, True
                self._due.set()
                self._thread = threads.start("embedder", self._keep_loaded)

    def load(self) -> None:
        """One try. A failure is no error: it shows in `state` and `problem`."""
        with self._loading:
            self.wanted = True
            if self.state in ("ready", "none"):
                return
            try:
                self.meaning = self._open()
            except Exception as error:
                self.fail(error)
            else:
                self.state, self.problem, self.refused = "ready", None, False
                log.info("the embedder %s is ready", self.name)
            self._settled.set()

    def ready(self, patience: float = 0) -> Meaning | None:
        """The embedder, if it can be used now. With no background thread, as in a command, it is loaded first.

        A load from disk is waited for while it is young, or for `patience` seconds. A download never is.
        """
        if self.state == "loading" and self._thread is None:
            self.load()
        until = max(self._warm_by, time.monotonic() + patience)
        while (
            not (self._settled.is_set() or self.downloading or self.state == "none")
            and time.monotonic() < until
        ):
            self._settled.wait(0.05)
        return self.meaning if self.state == "ready" else None

    def fail(self, error: Exception) -> None:
        # Another library's message may quote the text that it was given, so only its class is told.
        cause = error.message if isinstance(error, MemthruError) else type(error).__name__
        notes = (
            "notes in other languages"
            if (self._settings.embedder, self.name) == ("auto", "multilingual")
            else "notes"
        )
        problem = f"the embedder {self.name} is missing ({cause}), so {notes} are recalled by keyword alone"
        if problem != self.problem:
            log.warning("%s; it is tried again until it works (see MEMTHRU_EMBEDDER)", problem)
        self.state, self.problem, self.refused = "missing", problem, isinstance(error, DownloadRefused)
        self._due.set()

    def close(self) -> None:
        for event in (self._closed, self._due, self._settled):
            event.set()
        # The process must not end while ONNX Runtime is at work. A download is left to die with it.
        if self._thread and not self.downloading:
            self._thread.join(0.1 if self.remote else 20)

    def _open(self) -> Meaning:
        settings = self._settings
        overrides = Overrides(
            settings.embedder_pooling, settings.embedder_query_prefix, settings.embedder_passage_prefix
        )
        if self.remote:
            model = self.name.removeprefix("upstream:")
            return Meaning(embedders.UpstreamEmbedder(model, self._upstream, overrides))
        folder = embedders.on_disk(self.name) or self._download()
        if self.name in embedders.BUILT_IN:
            return _built_in(folder.resolve())
        return Meaning(embedders.OnnxEmbedder(folder, self.name, overrides))

    def _download(self) -> Path:
        if embedders.needs_network(self.name):
            if not self._settings.embedder_download:
                raise DownloadRefused("MEMTHRU_EMBEDDER_DOWNLOAD is false; `memthru download` fetches it")
            if self.problem is None:
                model = embedders.BUILT_IN.get(self.name, self.name)
                log.warning(
                    "downloading the embedder %s, once; MEMTHRU_EMBEDDER_DOWNLOAD=false refuses this", model
                )
        self.downloading, self._warm_by = True, 0.0
        try:
            return embedders.download(self.name)
        finally:
            self.downloading = False

    def _keep_loaded(self) -> None:
        tokens.load()  # First, so that the model's objects reuse the memory which that frees.
        pause = _RETRY_FIRST
        while self._due.wait() and not self._closed.is_set():
            self._due.clear()
            self.load()
            if self.state == "ready" and self._announce():
                pause = _RETRY_FIRST
                self._learn_intents()
            else:
                self._due.set()
                self._closed.wait(pause)
                pause = min(_RETRY_LAST, pause * 1.5)

    def _learn_intents(self) -> None:
        """Fit the heads of an embedder that has none. It gives way when the embedder fails or is closed."""
        if self.meaning is None or self.meaning.intents.heads or self._due.wait(_LEARN_AFTER):
            return
        log.info("learning intents for the embedder %s; this is done once", self.name)
        try:
            self.meaning.learn_intents(self._due.is_set)
        except Exception as error:
            log.warning(
                "intents could not be learned for the embedder %s (%s), so they are read from words alone",
                self.name,
                type(error).__name__,
            )

    def _announce(self) -> bool:
        try:
            if not self._closed.is_set():
                self._on_ready(self)
        except StoreError as error:
            log.warning("notes could not be queued for the embedder: %s", error)
            return False
        return True


@cache
def _built_in(folder: Path) -> Meaning:
    """Its files never change, so every memory that a process opens shares one."""
    return Meaning(embedders.OnnxEmbedder(folder))
