"""Answering the chat commands. The answer is memthru's own, and never reaches a model."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from memthru.ask.commands import Command
from memthru.errors import BadRequest
from memthru.exchange.trimming import Situation
from memthru.forget.requests import request_for
from memthru.memory import Memory, notes, replies
from memthru.notes import Note
from memthru.save.followups import queue_followups
from memthru.save.summaries import summary_for

_USAGE = {
    "remember": "Say what to remember, as in: /remember The spare key is under the blue pot",
    "pin": "Say what to pin, as in: /pin I am allergic to peanuts",
    "forget": "Say what to forget, as in: /forget my phone number",
}
_LISTED = 20
_LINE = 200
_SUMMARY_SECONDS = 50


async def answer(memory: Memory, now: Situation, command: Command) -> str:
    if command.name in _USAGE and not command.argument:
        return _USAGE[command.name]
    try:
        if command.name == "compact":
            return await _compact(memory, now)
        return await asyncio.to_thread(_ANSWERS[command.name], memory, now, command.argument)
    except BadRequest as error:
        return f"Nothing was done: {error.message}."


def _memory(memory: Memory, now: Situation, _: str) -> str:
    def listed(kind: str) -> list[Note]:
        return memory.space(now.state.space).notes.page(kind=kind, pinned=False, limit=_LISTED + 1).notes

    groups = {"Pinned": now.pins, "Facts": listed("fact"), "Written down": listed("journal")}
    groups["You said lately"] = (
        memory.space(now.state.space).notes.page(kind="message", source="said", limit=5).notes
    )
    sections = [_section(title, found, now) for title, found in groups.items() if found]
    return "\n\n".join(sections) or "Nothing is remembered yet. Just chat, or use /remember or /pin."


def _section(title: str, found: list[Note], now: Situation) -> str:
    lines = [f"{title}:"]
    for note in found[:_LISTED]:
        text = " ".join(note.text[: _LINE + 1].split())
        text = text if len(note.text) <= _LINE else text[:_LINE] + "…"
        lines.append(f"- {note.day(now.visit.zone)}, {note.source}: {text}")
    return "\n".join(lines + (["- and more, in the panel"] if len(found) > _LISTED else []))


def _why(memory: Memory, now: Situation, _: str) -> str:
    """Of the last reply in this chat, or else in this space."""
    last = now.place.stored[-1] if now.place.stored else now.place.chained
    for trace_id in (last.record.get("trace") if last and last.record else None, None):
        with suppress(BadRequest):
            return replies.as_text(memory.space(now.state.space).replies.explain(trace_id))
    return "There is no reply to explain yet."


def _remember(memory: Memory, now: Situation, text: str, pinned: bool = False) -> str:
    if not now.incoming.stores:
        return "Nothing was saved, because this chat does not store anything."
    space = now.state.space
    # A regenerate sends the command again.
    recent = memory.space(space).notes.page(kind="journal", source="written", limit=_LISTED).notes
    note = next((note for note in recent if note.text == text), None)
    if note is None:
        note = memory.space(space).notes.add(notes.Draft(text=text, pinned=pinned, time=now.visit.time))
    elif pinned:
        memory.space(space).notes.pin(note.id)
    return f"{'Pinned' if pinned else 'Remembered'}: {note.text}"


def _pin(memory: Memory, now: Situation, text: str) -> str:
    return _remember(memory, now, text, pinned=True)


def _forget(memory: Memory, now: Situation, words: str) -> str:
    now.store_history(memory)
    request = replace(request_for(words), chat=now.place.tree.conversation)
    return memory.forgetter.heed(now.state.space, request, now.visit.policy).answer


def _new(memory: Memory, now: Situation, _: str) -> str:
    now.store_history(memory)
    return "Starting afresh. What was said before leaves the prompt, and stays in memory."


async def _compact(memory: Memory, now: Situation) -> str:
    incoming, space = now.incoming, now.state.space
    if len(incoming.transcript.history) <= incoming.transcript.new_at:
        return "There is nothing to compact yet."
    without = "Compacted. What was said leaves the prompt and can be recalled. There is no summary, because "
    await asyncio.to_thread(now.store_history, memory)
    if not incoming.stores or incoming.policy.summary.scope == "none":
        return without + "this chat does not keep one."
    if incoming.borrowed is None:
        return without + "there is no model to write it."
    conversation = now.place.tree.conversation

    def queue() -> None:
        with memory.db.write(space) as change:
            queue_followups(
                change, incoming.policy, incoming.borrowed, conversation, (), 1, True, now.visit.budget
            )

    def summary() -> list[Note]:
        rows = now.place.stored[incoming.transcript.new_at :]
        with memory.db.read() as conn:
            left_out = [id_ for stored in rows if stored for id_ in stored.notes]
            return summary_for(conn, space, incoming.policy, conversation, left_out)

    await asyncio.to_thread(queue)
    with suppress(TimeoutError):
        await asyncio.wait_for(memory.worker.flush(space), _SUMMARY_SECONDS)
    segments = await asyncio.to_thread(summary)
    if not segments:
        return without + "the model has not written it yet."
    return "Compacted. This summary now stands for what was said so far:\n\n" + "\n".join(
        one.text for one in segments
    )


_ANSWERS: dict[str, Callable[[Memory, Situation, str], str]] = {
    "memory": _memory,
    "why": _why,
    "remember": _remember,
    "pin": _pin,
    "forget": _forget,
    "new": _new,
}
