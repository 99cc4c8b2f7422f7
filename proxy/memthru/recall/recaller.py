"""Recall for one installation: the embedder, the indexes, and the order of a search's steps."""

from collections.abc import Callable, Collection, Container, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo
from time import monotonic
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

from memthru import tokens
from memthru.cache import Caches
from memthru.errors import StoreError
from memthru.notes import Note, Space
from memthru.policy import Policy
from memthru.recall import block, packing, ranker, selection
from memthru.recall.block import Block, Shown, Span
from memthru.recall.embedders import Floats, unit
from memthru.recall.embedding import Ahead, Embedding
from memthru.recall.fallback import fallback_index
from memthru.recall.fragments import FragmentMatcher
from memthru.recall.index import Index
from memthru.recall.indexes import Indexes
from memthru.recall.loader import State
from memthru.recall.meaning import Meaning, heard_in
from memthru.recall.mirrors import Mirrors
from memthru.recall.ranking import Ranking
from memthru.recall.scores import Reason
from memthru.recall.search import Search
from memthru.settings import Settings
from memthru.store import notes, spaces
from memthru.store.database import Database
from memthru.store.spaces import SpaceState
from memthru.text import prompts, typos

if TYPE_CHECKING:
    from memthru.upstream import Upstreams

T = TypeVar("T")

_NEAR_MISSES = 5
_REPACK_SECONDS, _REPACK_BATCH = 0.5, 100
_MOST_FRAGMENTS = 200
# How much of a follow-up's meaning comes from the turns before it.
_EARLIER_SHARE = 0.9


@dataclass
class Query:
    words: str
    earlier: Sequence[tuple[str, str]]
    """The last few messages as (role, words), oldest first."""
    time: datetime
    zone: tzinfo
    budget: int
    held: Container[str] = ()
    """Ids and fingerprints of the notes that the prompt holds whole, or must not get."""
    held_spans: Mapping[str, Sequence[Span]] = field(default_factory=dict)
    gate: bool = True
    patience: float | None = 10.0
    """Seconds to wait for a space that is not in memory, before searching it by a few keywords instead."""
    ahead: Ahead | None = None
    only: Collection[str] | None = None
    """Ids of the only notes to rank."""
    known: dict[Hashable, Any] = field(default_factory=dict)
    """Vectors, intents and rankings. A copy of the query for another space or a smaller budget shares them."""

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self.known:
            self.known[key] = make()
        return cast("T", self.known[key])


@dataclass
class Pick:
    id: str
    score: float
    why: dict[str, float]
    """What each signal added to the score."""
    probability: float = 1.0
    """That it bears on the prompt. Unlike scores, these can be compared between prompts and between spaces."""


@dataclass
class Recalled:
    block: Block
    notes: dict[str, Note] = field(default_factory=dict)
    picks: list[Pick] = field(default_factory=list)
    near_misses: list[Pick] = field(default_factory=list)
    degraded: str | None = None


class Recaller:
    def __init__(
        self, db: Database, caches: Caches, settings: Settings, upstreams: "Upstreams", serving: bool
    ) -> None:
        self._db, self._zone = db, settings.zone
        self._embedding = Embedding(db, settings, upstreams.embed)
        self.indexes = Indexes(db, caches, settings.zone)
        self.mirrors = Mirrors(settings, serving)

    @property
    def embedder_state(self) -> State:
        return self._embedding.state

    @property
    def embedder_problem(self) -> str | None:
        """One sentence on why the embedder is missing."""
        return self._embedding.problem

    @property
    def warnings(self) -> list[str]:
        return [*self._embedding.warnings, *filter(None, [self.mirrors.problem])]

    def start(self) -> None:
        self._embedding.start()

    def load_embedder(self, multilingual: Literal["no", "if used", "yes"] = "no") -> None:
        self._embedding.load(multilingual)

    def meaning_of(self, space: Space) -> Meaning | None:
        """The embedder that made this space's stored vectors, if it can be used now."""
        with self._db.read() as conn:
            state = spaces.state(conn, space)
        return self._embedding.of_space(state)

    def meaning_for(self, text: str, space: Space | None = None) -> Meaning | None:
        """The embedder to read this text's intents with."""
        return self._embedding.for_text(text, space)

    def awaits_embedder(self, space: Space) -> bool:
        return self._embedding.is_awaited(space)

    def await_embedder(self) -> None:
        """Return once it has loaded, or a few seconds after the start."""
        self._embedding.wait()

    def close(self) -> None:
        self.indexes.close()
        self.mirrors.close()
        self._embedding.close()

    def look_ahead(self, space: Space, words: str) -> Ahead | None:
        """Begin to embed a turn's words, which is half of a recall, while its request is matched and trimmed."""
        if (index := self.indexes.peek(space)) is None or index.vectors is None:
            return None
        text = prompts.embedded_text(words, set(index.speakers) - {0})
        return self._embedding.begin_query(index.vectors.meaning, text)

    def recall(self, state: SpaceState, query: Query, policy: Policy) -> Recalled:
        """The notes for one turn. Pins are never among them, and fragments have a budget of their own."""
        meaning = self._embedding.of_space(state)
        index, whole = self.indexes.current(state, meaning, query.patience)
        fired = self._fired(index, query, policy)
        if not whole:
            with self._db.read() as conn:
                index, meaning = fallback_index(conn, state.space, query.words, self._zone), None
        ranked, packed = self._select(index, meaning, query, policy)

        zone = block.zone_name(query.zone, query.time)
        made = Block(block.local_day(query.time, query.zone), zone, initiative=policy.recall.initiative)
        found: dict[str, Note] = {}
        if packed or fired:
            with self._db.read() as conn:
                found = notes.get(conn, state.space, [*(one.shown.id for one in packed), *fired])
            # A forget or an edit may have landed since the index was read.
            found = {key: note for key, note in found.items() if not note.hidden}
            packed = [one for one in packed if one.shown.id in found and index.holds(found[one.shown.id])]
        fragments = _within(
            [found[key] for key in fired if key in found], policy.fragments.budget, query.zone
        )
        unanswered = ranked.unanswered and whole and not fragments and policy.recall.quiet
        made = replace(made, shown=tuple(one.shown for one in packed), nothing_found=unanswered)
        made = packing.fitted(made, found, query.budget)
        if packed and not made.shown and query.budget > packing.FRAME:
            # Packing goes by estimates, and the best note's lines alone came to more than the budget.
            return self.recall(state, replace(query, budget=query.budget * 4 // 5), policy)

        picks = _picks(ranked, {one.shown.id: one.row for one in packed[: len(made.shown)]})
        picks += [Pick(note.id, 1.0, {"fragment": 1.0}) for note in fragments]
        shown = {one.id: one for one in made.shown} | {note.id: Shown(note.id) for note in fragments}
        missed: dict[str, int] = {}
        for row in ranked.rows + ranked.others:
            if len(missed) == _NEAR_MISSES:
                break
            if (key := index.ids[row]) and key not in shown:
                missed.setdefault(key, row)
        return Recalled(
            replace(made, shown=tuple(shown[pick.id] for pick in picks)),
            {key: found[key] for key in shown},
            picks,
            _picks(ranked, missed),
            self._trouble(state, whole),
        )

    def fragments(self, state: SpaceState) -> FragmentMatcher:
        return self.indexes.current(state, self._embedding.last_of_space(state), patience=None)[0].fragments

    def refresh(self, space: Space) -> None:
        """Catch a space's index up now, so that its next request need not."""
        with self._db.read() as conn:
            state = spaces.state(conn, space)
        self._catch_up(state)

    def keep_up(self, space: Space) -> None:
        """The same, only for an index that is in memory. If the database fails, the next request will tell."""
        if self.indexes.peek(space):
            with suppress(StoreError):
                self.refresh(space)

    def let_go(self, changed: Sequence[SpaceState]) -> None:
        """Drop what has been edited or forgotten in these spaces, and the mirrors of indexes that are gone."""
        for state in changed:
            if self.indexes.peek(state.space):
                self._catch_up(state)
        self.mirrors.release({index.space.id for index in self.indexes.held()}.__contains__)

    def erase(self, space: Space) -> None:
        """Hold nothing that has left the database. The index is corrected if it can be: reading it is slow."""
        if self.indexes.peek(space):
            with self._db.read() as conn:
                state = spaces.state(conn, space)
            if not self.indexes.current(state, self._embedding.last_of_space(state), patience=0.5)[1]:
                self.indexes.drop(space)
        self.mirrors.erase(space.id)

    def embed_pending(self, space: Space) -> bool:
        """One short batch of the `embed` job; True if more is left."""
        more = self._embedding.embed_pending(space)
        self.keep_up(space)
        return more

    def is_behind(self, state: SpaceState) -> bool:
        return self._embedding.is_behind(state)

    def unembedded(self, tenant: str | None = None, space: Space | None = None) -> int:
        return self._embedding.waiting(tenant, space)

    def repack(self) -> None:
        """Store anew some of the sentences that a loading index had to read again, so that the next need not."""
        deadline = monotonic() + _REPACK_SECONDS
        for index in self.indexes.held():
            while index.repack and monotonic() < deadline:
                ids = [index.repack.pop() for _ in range(min(len(index.repack), _REPACK_BATCH))]
                self._embedding.repack(index.space, ids)

    def embed_now(self, space: Space, note_ids: Sequence[str]) -> None:
        self._embedding.embed_now(space, note_ids)

    def _trouble(self, state: SpaceState, whole: bool) -> str | None:
        if trouble := self._embedding.trouble(state):
            return trouble
        return "index-loading" if not whole else "embedding-behind" if self.is_behind(state) else None

    def _catch_up(self, state: SpaceState) -> None:
        index, whole = self.indexes.current(state, self._embedding.last_of_space(state), patience=1.0)
        if whole:
            self.mirrors.follow(index)

    def _select(
        self, index: Index, meaning: Meaning | None, query: Query, policy: Policy
    ) -> tuple[Ranking, list[packing.Packed]]:
        wanted = policy.recall
        if query.budget <= 0 or not wanted.kinds:
            return Ranking(), []

        def held(row: int) -> bool:
            note_id, fingerprint = index.ids[row], index.fingerprints[row]
            if note_id in query.held or (fingerprint is not None and fingerprint in query.held):
                return True
            spans = query.held_spans.get(note_id)
            return spans is not None and any(start <= index["start"][row] < end for start, end in spans)

        offset = (query.zone.utcoffset(query.time.replace(tzinfo=None)) or timedelta()).total_seconds()
        if wanted.select == "newest" or index in query.known:
            with index.lock:
                ranked = query.once(index, lambda: selection.newest(index, wanted, query.budget, held))
                return ranked, packing.pack(index, ranked, query.budget, wanted.limit, offset, held)

        prompt = prompts.read(query.words, query.earlier, query.time, query.zone, set(index.speakers) - {0})
        with index.lock:  # while the prompt is still being embedded
            index.link()
            corrected = typos.corrected(prompt, index.postings.spread)
        vector = self._vector(meaning, prompt.text, query)
        # A prompt in a language that the space's embedder does not know may be understood by the other one.
        reader = meaning if vector is not None or meaning is None else self._embedding.for_text(prompt.text)
        read = self._vector(reader, prompt.text, query)
        heard = query.once(("heard", reader, prompt.text), lambda: heard_in(prompt.text, reader, read))
        if query.gate and wanted.quiet and selection.is_small_talk(prompt, heard):
            return Ranking(), []
        if vector is not None and (earlier := self._vector(meaning, prompt.earlier, query)) is not None:
            vector = unit(vector + _EARLIER_SHARE * earlier)
        nearest = self.mirrors.follow(index)
        with index.lock:
            index.link()
            if meaning is None or index.vectors is None or index.vectors.meaning.label != meaning.label:
                vector = None
            search = Search(index, corrected, heard, vector, query.time.timestamp(), nearest, query.only)
            model = ranker.shipped(ranker.reading_of(search))
            ranked = selection.select(search, model, wanted, query.budget, held, query.gate)
            query.known[index] = ranked
            return ranked, packing.pack(index, ranked, query.budget, wanted.limit, offset, held)

    def _vector(self, meaning: Meaning | None, text: str, query: Query) -> Floats | None:
        if meaning is None or not text:
            return None
        if (ahead := query.ahead) and ahead.text == text and ahead.meaning is meaning:
            return ahead.vector.result()
        return query.once((meaning, text), lambda: self._embedding.of_query(meaning, text))

    def _fired(self, index: Index, query: Query, policy: Policy) -> list[str]:
        if not policy.fragments.budget:
            return []
        texts = [query.words, *(words for _, words in reversed(query.earlier))]
        fired = index.fragments.fire(texts, policy.fragments.scan_depth)
        return [key for key in fired if key not in query.held and key not in index.pins][:_MOST_FRAGMENTS]


def _picks(ranked: Ranking, rows: dict[str, int]) -> list[Pick]:
    """Best first."""
    reasons = {key: ranked.reason(row) or Reason({}, 0.0) for key, row in rows.items()}
    picks = [
        Pick(key, round(sum(why.values()), 2), why, round(chance, 4))
        for key, (why, chance) in reasons.items()
    ]
    return sorted(picks, key=lambda pick: -pick.score)


def _within(fragments: Sequence[Note], budget: int, zone: tzinfo) -> list[Note]:
    """Those that fit, by priority. One that is too long does not keep out the shorter ones after it."""
    fitting: list[Note] = []
    for note in fragments:
        # No token is as long as this, so a huge text need not be counted.
        cost = (
            tokens.count(block.line(note, Shown(note.id), zone))
            if len(note.text) < 50 * budget
            else budget + 1
        )
        if cost <= budget:
            fitting.append(note)
            budget -= cost
    return fitting
