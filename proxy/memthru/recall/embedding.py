"""Which embedder a space uses, and embedding its notes.

Under `auto` a space starts with the English embedder. Once its user has written a few turns in another language it is
*moving*: every note gets multilingual vectors beside its English ones, which go on serving recall. When the last note
has them, the space is *moved*, and the English ones are dropped.
"""

import logging
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Literal, NamedTuple

from memthru import threads
from memthru.errors import StoreError
from memthru.notes import Note, Space
from memthru.recall import traits
from memthru.recall.embedders import Floats, UpstreamCall
from memthru.recall.loader import Loader, State
from memthru.recall.meaning import Meaning
from memthru.settings import Settings
from memthru.store import spaces, vectors
from memthru.store.database import Database, batches
from memthru.store.spaces import SpaceState
from memthru.store.vectors import MOVED, MOVING, Pending
from memthru.text.detection import is_english, language_of
from memthru.text.words import words

log = logging.getLogger(__name__)

BEHIND_SECONDS = 15.0
_JOB_PATIENCE = 60.0
_BATCH_NOTES, _BATCH_CHARACTERS = 64, 8000
_URGENT_NOTES, _URGENT_CHARACTERS = 48, 6000
# A space moves when this many of its user's latest turns are in another language. A "merci!" is too short to count.
_FOREIGN_TURNS, _LATEST_TURNS, _SHORTEST_BYTES = 3, 200, 15


class Ahead(NamedTuple):
    """A query that is being embedded on another core."""

    text: str
    meaning: Meaning
    vector: Future[Floats | None]


class Embedding:
    def __init__(self, db: Database, settings: Settings, upstream: UpstreamCall) -> None:
        self._db, self._auto = db, settings.embedder == "auto"
        self._zone = settings.zone
        self._first = Loader("english" if self._auto else settings.embedder, settings, upstream, self._queue)
        self._second = Loader("multilingual" if self._auto else "none", settings, upstream, self._queue)
        self._serving = False
        self._beside = threads.pool("query")

    @property
    def state(self) -> State:
        """The first embedder's, unless that is ready and some space is waiting for the multilingual one."""
        awaited = self._first.state == "ready" and self._second.wanted and not self._second.refused
        return self._second.state if awaited else self._first.state

    @property
    def problem(self) -> str | None:
        return self._first.problem or self._second.problem

    @property
    def warnings(self) -> list[str]:
        warnings = [loader.problem for loader in (self._first, self._second) if loader.problem]
        for loader, notes in ((self._first, "notes"), (self._second, "notes in other languages")):
            if loader.state == "loading" and (loader.wanted or loader is self._first):
                doing = "being downloaded" if loader.downloading else "loading"
                which = "embedder" if loader is self._first else "multilingual embedder"
                warnings.append(
                    f"the {which} is {doing}; until it is ready, {notes} are recalled by keyword only"
                )
        return warnings

    def start(self) -> None:
        """Load in the background what is in use."""
        self._serving = True
        self._first.start()
        if self._second_in_use():
            self._second.start()

    def load(self, multilingual: Literal["no", "if used", "yes"]) -> None:
        """Load the first embedder now. Under `auto`, `multilingual` says whether to load the second."""
        self._first.load()
        if self._auto and (multilingual == "yes" or (multilingual == "if used" and self._second_in_use())):
            self._second.load()

    def wait(self) -> None:
        """Return once the first embedder has loaded, or a few seconds after the start."""
        self._first.ready()

    def close(self) -> None:
        self._beside.shutdown(cancel_futures=True)
        self._first.close()
        self._second.close()

    def of_space(self, state: SpaceState) -> Meaning | None:
        """The embedder whose vectors this space is searched by, if it can be used now."""
        return self._loader(state).ready()

    def last_of_space(self, state: SpaceState) -> Meaning | None:
        """The same, without waiting for it, and even if it is down."""
        return self._loader(state).meaning

    def for_text(self, text: str, space: Space | None = None) -> Meaning | None:
        """The embedder that reads this text best. A text too short to show its language follows its space."""
        if self._second.wanted and (not is_english(text) or self._follows(space, text)):
            return self._second.ready() or self._first.ready()
        return self._first.ready()

    def trouble(self, state: SpaceState) -> str | None:
        """The reason in `X-Memory-Status`. A moving space recalls as before, so only a failure is a reason."""
        loader = self._loader(state)
        if loader.state in ("loading", "missing"):
            return f"embedder-{loader.state}"
        failed = state.embedder == MOVING and self._second.state == "missing" and not self._second.refused
        return "embedder-missing" if failed else None

    def is_behind(self, state: SpaceState) -> bool:
        """Whether many of the space's notes wait for vectors, or some have waited long."""
        if self._loader(state).state != "ready":
            return False
        if state.unembedded >= spaces.MANY_UNEMBEDDED:
            return True
        late = state.embedding_since is not None and time.time() > state.embedding_since + BEHIND_SECONDS
        return late and bool(state.unembedded or self.waiting(None, state.space))

    def waiting(self, tenant: str | None, space: Space | None) -> int:
        """How many notes wait for vectors: in a space, in a tenant's, or in all."""
        if self._first.state == "none":
            return 0
        used = [
            loader.meaning
            for loader in (self._first, self._second)
            if loader.wanted and loader.state != "none"
        ]
        labels = [meaning.label for meaning in used if meaning] if all(used) else []
        with self._db.read() as conn:
            return vectors.waiting(conn, labels, tenant, space)

    def is_awaited(self, space: Space) -> bool:
        """Whether this space's notes wait for an embedder that is still loading."""
        if self._first.state == "loading":
            return True
        return self._second.wanted and self._second.state == "loading" and bool(self._state(space).embedder)

    def begin_query(self, meaning: Meaning, text: str) -> Ahead | None:
        """The text may yet prove to hold forgotten words, so it is never sent to an upstream this early."""
        if self._first.remote or self._first.state != "ready":
            return None
        return Ahead(text, meaning, self._beside.submit(self.of_query, meaning, text))

    def of_query(self, meaning: Meaning, text: str) -> Floats | None:
        try:
            return meaning.of_query(text)
        except Exception as error:
            (self._second if meaning is self._second.meaning else self._first).fail(error)
            return None

    def embed_pending(self, space: Space) -> bool:
        """Embed one short batch; True if more may be left. With no embedder, its arrival queues them again."""
        state = self._state(space)
        if (meaning := self.of_space(state)) is None:
            return False
        moving = self._auto and state.embedder == MOVING
        coming = self._second.ready(_JOB_PATIENCE) if moving else None
        with self._db.read() as conn:
            # What a move has done so far is not undone while its embedder loads.
            only_new = moving and coming is None and self._second.state == "loading"
            waiting = vectors.pending(conn, space, (coming or meaning).label, _BATCH_NOTES, only_new)
        done = self._embed(state, meaning, coming, waiting, _BATCH_CHARACTERS)
        more = done < len(waiting) or done == _BATCH_NOTES
        if coming and not more:
            self._finish_move(space)
        return self._begin_move(state, [one.note for one in waiting[:done]]) or more

    def embed_now(self, space: Space, note_ids: Sequence[str]) -> None:
        """Embed the first of these notes while a request waits. The rest are found by keyword meanwhile."""
        if (
            not note_ids
            or self._first.remote
            or (meaning := self.of_space(state := self._state(space))) is None
        ):
            return
        with self._db.read() as conn:
            waiting = vectors.pending_among(conn, space, meaning.label, note_ids[:500])
        if state.embedder == MOVING:
            waiting = [one for one in waiting if one.embedded is None]
        short = [one for one in waiting if len(one.note.text) < _URGENT_CHARACTERS // 4]
        short.sort(key=lambda one: (one.note.source == "replied", len(one.note.text) > 400, one.note.seq))
        done = self._embed(state, meaning, None, short[:_URGENT_NOTES], _URGENT_CHARACTERS)
        self._begin_move(state, [one.note for one in short[:done]])

    def repack(self, space: Space, note_ids: Sequence[str]) -> None:
        """Store these notes' sentences as they are read now. Their vectors are still good."""
        with self._db.read() as conn:
            found = vectors.versioned(conn, space, note_ids)
        sentences = self._packed(one.note for one in found)
        with self._db.transaction() as conn:
            for note, version, _ in found:
                vectors.put_sentences(conn, space, note.id, version, sentences.get(note.id))

    def _embed(
        self,
        state: SpaceState,
        meaning: Meaning,
        coming: Meaning | None,
        waiting: list[Pending],
        characters: int,
    ) -> int:
        """Store the vectors of the first notes, by the space's embedder and by the one that it is moving to."""
        batch: list[Pending] = []
        for one in waiting:
            if characters <= 0:
                break
            batch.append(one)
            characters -= len(one.note.text)
        if batch:
            made = _made(meaning, [one for one in batch if one.embedded != meaning.label])
            sentences = self._packed(one.note for one in batch if one.note.id in made)
            made_ahead = _made(coming, batch) if coming else {}
            with self._db.write(state.space) as change:
                vectors.put(change, meaning.label, made, sentences)
                if coming:
                    vectors.put_beside(change, coming.label, made_ahead)
        return len(batch)

    def _packed(self, found: Iterable[Note]) -> dict[str, bytes]:
        known: dict[str, tuple[int, ...]] = {}
        return {
            note.id: traits.packed(note, traits.sentences_of(note, self._zone, known), self._zone)
            for note in found
            if note.kind in traits.KINDS
        }

    def _begin_move(self, state: SpaceState, embedded: Sequence[Note]) -> bool:
        if not self._auto or state.embedder:
            return False
        foreign = {note.id for note in embedded if vectors.is_users(note) and _is_foreign(note.text)}
        if 0 < len(foreign) < _FOREIGN_TURNS:
            with self._db.read() as conn:
                latest = vectors.latest_words(conn, state.space, _LATEST_TURNS)
            foreign |= {note_id for note_id, text in latest.items() if _is_foreign(text)}
        if len(foreign) < _FOREIGN_TURNS:
            return False
        with self._db.write(state.space) as change:
            vectors.begin_move(change)
        log.info(
            "a space is written in another language than English, and moves to the multilingual embedder"
        )
        return True

    def _finish_move(self, space: Space) -> None:
        with self._db.write(space) as change:
            vectors.finish_move(change)
        dropped = True
        while dropped:
            with self._db.transaction() as conn:
                dropped = vectors.drop_former(conn, space)

    def _loader(self, state: SpaceState) -> Loader:
        if not self._auto or not state.embedder:
            return self._first
        if self._serving and not self._second.wanted:
            self._second.start()
        return self._second if state.embedder == MOVED else self._first

    def _follows(self, space: Space | None, text: str) -> bool:
        with suppress(StoreError):
            return (
                space is not None
                and language_of(words(text[:2000])) is None
                and bool(self._state(space).embedder)
            )
        return False

    def _state(self, space: Space) -> SpaceState:
        with self._db.read() as conn:
            return spaces.state(conn, space)

    def _second_in_use(self) -> bool:
        with suppress(StoreError), self._db.read() as conn:
            return self._auto and vectors.any_move(conn)
        return False

    def _queue(self, loader: Loader) -> None:
        """Queue the notes that came while there was no embedder, or that another one embedded."""
        if loader.meaning is None:
            return
        moved = loader is self._second if self._auto else None
        with self._db.read() as conn:
            behind = vectors.unfinished(conn, loader.meaning.label, moved)
        for some in batches(behind, 200):
            with self._db.transaction() as conn:
                vectors.queue(conn, some)


def _made(meaning: Meaning, batch: Sequence[Pending]) -> dict[str, tuple[int, bytes]]:
    data = meaning.of_notes([one.note for one in batch])
    return {one.note.id: (one.version, rows) for one, rows in zip(batch, data, strict=True)}


def _is_foreign(text: str) -> bool:
    return len(text[:_SHORTEST_BYTES].encode(errors="replace")) >= _SHORTEST_BYTES and not is_english(text)
