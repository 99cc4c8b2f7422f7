"""The response headers that say what memory did. Together they stay under 3 KB, as nginx allows 4 KB in all."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import tzinfo
from typing import Any

from memthru.ask.request import ChatRequest
from memthru.errors import StoreError
from memthru.notes import Note
from memthru.recall.block import excerpt
from memthru.store import notes
from memthru.store.database import Database
from memthru.store.traces import Trace

_INJECTED_BYTES = 800
_DEBUG_BYTES = 1800
_DEBUG_TEXT_BYTES = 160
_DEBUG_NOTES = 16
"""More than can fit in the debug header."""


def injected(trace: Trace) -> list[str]:
    """The ids of all notes in the prompt, this turn's first."""
    unranked = (id_ for ids in trace.unranked.values() for id_ in ids)
    return list(dict.fromkeys((*(entry["id"] for entry in trace.notes), *unranked)))


def status_of(request: ChatRequest, degraded: str | None, unsaved: bool) -> str:
    """`unsaved` is whether an earlier turn of the space could not be saved."""
    if request.space is None:
        return "off; reason=no-user"
    if unsaved and degraded != "database":
        degraded = "save-failed"
    if request.full and request.mode == "on":
        degraded = degraded or "quota"
    if degraded:
        return f"degraded; reason={degraded}"
    if request.mode == "off":
        return f"off; reason={'task' if request.task else 'mode'}"
    return "off; reason=paused" if request.paused else "ok"


def memory_headers(db: Database, request: ChatRequest, trace: Trace) -> dict[str, str]:
    counts = ", ".join(f"{name}={trace.tokens[name]}" for name in ("client", "sent", "notes", "trimmed"))
    headers = {
        "X-Memory-Injected": _listed(injected(trace)),
        "X-Memory-Trace": trace.id,
        "X-Memory-Status": trace.status,
        "X-Memory-Tokens": counts,
    }
    if request.options.debug:
        best: dict[str, Note] = {}
        with suppress(StoreError), db.read() as conn:
            best = notes.get(conn, trace.space.for_user(), injected(trace)[:_DEBUG_NOTES])
            best |= notes.get_beside(conn, trace.space.for_user(), trace.origins)
        headers["X-Memory-Debug"] = _debug_header(trace, best, request.zone)
    return headers


def _debug_header(trace: Trace, notes: Mapping[str, Note], zone: tzinfo) -> str:
    unranked = [{"id": id_, "why": {place: 1}} for place, ids in trace.unranked.items() for id_ in ids]
    entries: list[str] = []
    size = 2
    for reason in (*trace.notes, *unranked):
        if (note := notes.get(reason["id"])) is not None:
            entry = json.dumps(_debugged(note, reason, zone), separators=(",", ":")).replace(
                "\x7f", "\\u007f"
            )
            if (size := size + len(entry) + 1) > _DEBUG_BYTES:
                break
            entries.append(entry)
    return f"[{','.join(entries)}]"


def _debugged(note: Note, reason: Mapping[str, Any], zone: tzinfo) -> dict[str, Any]:
    whole = excerpt(note.text, reason.get("spans", ()))
    text = whole[:_DEBUG_TEXT_BYTES]
    while len(json.dumps(text)) > _DEBUG_TEXT_BYTES:
        text = text[:-4]
    strongest = sorted(reason["why"].items(), key=lambda signal: -abs(signal[1]))[:3]
    return {
        "id": note.id,
        "kind": note.kind,
        "date": note.day(zone).isoformat(),
        "source": note.source,
        "why": {signal: round(part, 2) for signal, part in strongest},
        "text": text if text == whole else text + "...",
    }


def _listed(ids: Sequence[str]) -> str:
    whole = ",".join(ids[:_INJECTED_BYTES])
    if len(whole) <= _INJECTED_BYTES:
        return whole or "none"
    shown = whole[: _INJECTED_BYTES - len(f"+{len(ids)}")].split(",")[:-1]
    return ",".join([*shown, f"+{len(ids) - len(shown)}"])
