"""What went into each prompt, and why. A trace holds ids and numbers, never text."""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Row, select

from memthru.notes import Space, storable
from memthru.store.database import Connection
from memthru.store.tables import spaces, traces


@dataclass(slots=True, kw_only=True)
class Trace:
    id: str
    space: Space
    created_at: float
    task: bool = False
    """An app's background request, which is nobody's latest reply."""
    model: str | None = None
    app: str | None = None
    policy: str = ""
    mode: str = "on"
    status: str = "ok"
    conversation: str | None = None
    said_note: str | None = None
    reply_notes: list[str] = field(default_factory=list)
    notes: list[dict[str, Any]] = field(default_factory=list)
    """`{id, place, score, why, spans}`, this turn's first and best first.

    `place` is recalled, profile, pinned, summary or carried (recalled for an earlier turn, and still in the prompt);
    `why` maps each signal to what it added to the score.
    """
    unranked: dict[str, list[str]] = field(default_factory=dict)
    """Ids by place: how the notes that have no score are stored. Reading a trace moves them to `notes`."""
    origins: dict[str, str] = field(default_factory=dict)
    """The memory of each note that is another space's, by the note's id."""
    near_misses: list[dict[str, Any]] = field(default_factory=list)
    """`{id, score, why}`."""
    trimmed: dict[str, Any] = field(default_factory=dict)
    """`messages` and `tokens` left out; `cut`, whether this request moved the cut; `notes`, the newest ids;
    and where tool results were shortened, `cleared`: `{results, clipped, tokens, tools}`."""
    tokens: dict[str, int] = field(default_factory=dict)
    """`client`, `sent`, `notes`, `trimmed` and `budget`; and what `sent` is made of: `system`, `tools`,
    `profile`, `pins`, `summary`, `history`, `carried`, `recalled` and `turn`."""
    notice: str | None = None
    """What the model was told about a forget."""
    failed: bool = False
    """The upstream failed, or the reply broke off."""


_DETAIL = tuple(name for name in Trace.__slots__ if name not in ("id", "space", "created_at", "task"))
_TRACES = select(traces, spaces.c.tenant, spaces.c.user, spaces.c.persona).join(
    spaces, spaces.c.id == traces.c.space
)
_INSERT = traces.insert()


def _trace(row: Row[Any]) -> Trace:
    space = Space(row.tenant, row.user, row.persona)
    trace = Trace(id=row.id, space=space, created_at=row.created_at, task=row.task, **row.detail)
    for place, ids in trace.unranked.items():
        trace.notes += [
            {"id": id_, "place": place, "score": 0.0, "why": {place: 1.0}, "spans": []} for id_ in ids
        ]
    trace.unranked = {}
    return trace


def add(conn: Connection, trace: Trace) -> None:
    row = {"id": trace.id, "space": trace.space.id, "created_at": trace.created_at, "task": trace.task}
    conn.execute(_INSERT, row | {"detail": {name: getattr(trace, name) for name in _DETAIL}})


def get(conn: Connection, trace_id: str, since: float) -> Trace | None:
    """The trace, of whatever space, unless it is older than `since`. The caller checks whose it is."""
    row = conn.execute(_TRACES.where(traces.c.id == storable(trace_id), traces.c.created_at >= since)).first()
    return _trace(row) if row else None


def latest(
    conn: Connection, space: Space | None, since: float, limit: int = 1, before: float | None = None
) -> list[Trace]:
    """The newest replies to a person, in one space or in any."""
    query = _TRACES.where(~traces.c.task, traces.c.created_at >= since)
    if before is not None:
        query = query.where(traces.c.created_at < before)
    if space is not None:
        query = query.where(traces.c.space == space.id)
    return [_trace(row) for row in conn.execute(query.order_by(traces.c.created_at.desc()).limit(limit))]


def any_before(conn: Connection, before: float) -> bool:
    return conn.execute(select(traces.c.id).where(traces.c.created_at < before).limit(1)).first() is not None


def expire(conn: Connection, before: float, most: int = 5000) -> int:
    old = select(traces.c.id).where(traces.c.created_at < before).limit(most)
    return conn.execute(traces.delete().where(traces.c.id.in_(old))).rowcount
