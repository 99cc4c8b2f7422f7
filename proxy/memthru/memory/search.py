"""Searching a space as a chat turn would."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from time import monotonic
from typing import Any, NamedTuple

from memthru.ask.shared import recall_across
from memthru.memory.replies import TracedNote, reasons
from memthru.notes import Space, now, read_from
from memthru.policy import Policies
from memthru.recall.recaller import Query, Recalled, Recaller
from memthru.settings import Settings
from memthru.store import jobs, notes, spaces
from memthru.store.database import Database
from memthru.text.terms import terms
from memthru.text.times import in_utc
from memthru.text.words import words

_PATIENCE = 30.0
_TOKENS_A_NOTE, _LEAST_TOKENS = 150, 1000


class Found(NamedTuple):
    reasons: list[TracedNote]
    """Best first."""
    degraded: str | None
    """Why only keywords were searched, if so."""
    near_misses: Sequence[TracedNote] = ()


@dataclass(frozen=True)
class Searches:
    _space: Space
    _db: Database
    _settings: Settings
    _policies: Policies
    _recall: Recaller

    def __call__(
        self,
        query: str,
        tokens: int | None = None,
        time: datetime | None = None,
        limit: int | None = None,
        others: Mapping[str, Space] | None = None,
        **filters: Any,
    ) -> Found:
        """`filters` are those of `store.notes.Filters`. A `limit` alone makes room for that many notes.

        `others` are further memories to search, by name.
        A turn does not rank pins, since it has them all. Here those that share a word with the query come last.
        """
        zone = self._settings.zone
        given = {
            name: in_utc(value, zone) if isinstance(value, datetime) else value
            for name, value in filters.items()
            if value
        }
        read = {"": self._space, **(others or {})}
        with self._db.read() as conn:
            matching = (id_ for space in read.values() for id_ in notes.ids_matching(conn, space, **given))
            only = set(matching) if given else None
            pins = [read_from(pin, name) for name, space in read.items() for pin in notes.pins(conn, space)]
        pins = [pin for pin in pins if only is None or pin.id in only]
        if limit and tokens is None:
            tokens = max(limit * _TOKENS_A_NOTE, _LEAST_TOKENS)
        recalled = self.ranked(query, tokens, time and in_utc(time, zone), only=only, others=others)
        asked = set(terms(words(query))) if pins else set()
        pinned = [
            TracedNote(pin, "pinned", None, {"pinned": 1.0}, pin.text)
            for pin in pins
            if pin.id not in recalled.notes and not asked.isdisjoint(terms(words(pin.text)))
        ]
        ranked = [one for one in self._reasons(recalled) if only is None or one.note.id in only]
        return Found([*ranked, *pinned][:limit], recalled.degraded)

    def as_turn(self, question: str) -> Found:
        """What a new chat would get for these words, and what it nearly would."""
        recalled = self.ranked(question, as_turn=True)
        with self._db.read() as conn:
            found = notes.get(conn, self._space, (pick.id for pick in recalled.near_misses))
        missed = [
            TracedNote(note, "missed", pick.score, pick.why, note.text)
            for pick in recalled.near_misses
            if (note := found.get(pick.id)) and not note.hidden
        ]
        return Found(self._reasons(recalled), recalled.degraded, missed)

    def ranked(
        self,
        query: str,
        tokens: int | None = None,
        time: datetime | None = None,
        as_turn: bool = False,
        only: Collection[str] | None = None,
        others: Mapping[str, Space] | None = None,
    ) -> Recalled:
        """The notes that fit `query` within `tokens`, best first.

        A person who searches wants the loose fits too, and wants them ranked under any policy. `as_turn` gives
        exactly what a new chat would get instead.
        """
        with self._db.read() as conn:
            state = spaces.state(conn, self._space)
            beside = {name: spaces.state(conn, space) for name, space in (others or {}).items()}
        policy = self._policies.for_space(state.chosen)
        policy = policy if as_turn else policy.ranked()
        budget = policy.recall.budget if tokens is None else tokens
        asked = Query(
            query, (), time or now(), self._settings.zone, budget, gate=as_turn, patience=_PATIENCE, only=only
        )
        return recall_across(self._recall, state, beside, asked, policy)

    def _reasons(self, recalled: Recalled) -> list[TracedNote]:
        return [reason for reason in _reasons_of(recalled) if self._space.shows(reason.note)]

    def embed_waiting(self, seconds: float, report: Callable[[float, float], None]) -> bool:
        """For a command: embed what no server has got to yet. False if the time ran out first."""
        self._recall.load_embedder()
        with self._db.read() as conn:
            waiting = any(job.kind == "embed" and not job.lease for job in jobs.listed(conn, self._space))
        start = monotonic()
        while waiting and self._recall.embed_pending(self._space):
            if (spent := monotonic() - start) > seconds:
                return False
            report(spent, seconds)
        return True


def _reasons_of(recalled: Recalled) -> list[TracedNote]:
    """What a search found, best first."""
    picks = {pick.id: {"score": pick.score, "why": pick.why} for pick in recalled.picks}
    shown = ({"id": one.id, "place": "recalled", "spans": one.spans} for one in recalled.block.shown)
    return reasons((entry | picks.get(str(entry["id"]), {}) for entry in shown), recalled.notes)
