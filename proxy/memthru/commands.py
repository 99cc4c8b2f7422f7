"""Answering the chat commands. The answer is memthru's own, and never reaches a model."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from memthru import threads
from memthru.ask.match import Match
from memthru.ask.render import Renderer
from memthru.ask.request import ChatRequest
from memthru.ask.transcript import Command
from memthru.errors import BadRequest
from memthru.forget.receipts import Outcome
from memthru.memory import Memory, replies
from memthru.memory.drafts import Draft
from memthru.memory.handle import Handle
from memthru.notes import Note
from memthru.text.forgetting import command_request

READ_HISTORY = ("forget", "new", "compact")
"""The commands that need the chat's unseen history to be stored first."""

_USAGE = {
    "remember": "Say what to remember, as in: /remember The spare key is under the blue pot",
    "pin": "Say what to pin, as in: /pin I am allergic to peanuts",
}
_LISTED = 20
_LINE = 200
_SUMMARY_SECONDS = 50


async def answer(memory: Memory, request: ChatRequest, match: Match, command: Command) -> str:
    if command.name in _USAGE and not command.argument:
        return _USAGE[command.name]
    here = memory.space(match.state.space.for_user(), match.others)
    try:
        if command.name == "compact":
            return await _compact(memory, request, match)
        if command.name == "forget":
            return await threads.run("forget", _forget, memory, here, request, match, command.argument)
        return await asyncio.to_thread(_ANSWERS[command.name], here, request, match, command.argument)
    except BadRequest as error:
        return f"Nothing was done: {error.message}."


def _memory(here: Handle, request: ChatRequest, match: Match, _: str) -> str:
    profile = [replace(line.note, text=line.text) for line in here.profile(request.time).lines]
    listed = {note.id for note in profile}
    groups = {
        "Pinned": here.notes.page(pinned=True, limit=_LISTED + 1).notes[::-1],
        "Facts": here.notes.page(kind="fact", pinned=False, limit=_LISTED + 1).notes,
        "Written down": here.notes.page(kind="journal", pinned=False, limit=_LISTED + 1).notes,
        "You said lately": here.notes.page(kind="message", source="said", limit=5).notes,
    }
    groups = {title: [note for note in found if note.id not in listed] for title, found in groups.items()}
    groups = {"Your profile, which every chat is told": profile, **groups}
    sections = [_section(title, found, request) for title, found in groups.items() if found]
    if held := here.reviews.hidden():
        sections.append(
            f"Hidden at your request: {held}. /forget erases the latest, and /undo brings it back."
        )
    return "\n\n".join(sections) or "Nothing is remembered yet. Just chat, or use /remember or /pin."


def _section(title: str, found: list[Note], request: ChatRequest) -> str:
    lines = [f"{title}:"]
    for note in found[:_LISTED]:
        text = " ".join(note.text[: _LINE + 1].split())
        text = text if len(note.text) <= _LINE else text[:_LINE] + "…"
        lines.append(f"- {note.day(request.zone)}, {note.source}: {text}")
    return "\n".join(lines + (["- and more, in the panel"] if len(found) > _LISTED else []))


def _why(here: Handle, request: ChatRequest, match: Match, _: str) -> str:
    """Of the last reply in this chat, or else in this space."""
    last = match.stored[-1] if match.stored else match.chained
    for trace_id in (last.record.get("trace") if last and last.record else None, None):
        with suppress(BadRequest):
            return replies.as_text(here.replies.explain(trace_id))
    return "There is no reply to explain yet."


def _remember(here: Handle, request: ChatRequest, match: Match, text: str, pinned: bool = False) -> str:
    if request.full:
        return "Nothing was saved, because this memory is full. Forgetting something makes room."
    if not request.stores:
        why = "memory is paused; send /resume" if request.paused else "this chat does not store anything"
        return f"Nothing was saved, because {why}."
    here.forgets.lift_values(text)
    # A regenerate sends the command again.
    recent = here.notes.page(kind="journal", source="written", limit=_LISTED).notes
    note = next((note for note in recent if note.text == text), None)
    if note is None:
        note = here.notes.add(Draft(text=text, pinned=pinned, time=request.time))
    elif pinned:
        note = here.notes.pin(note.id)
    warnings = (f"\n\nBut {warning}." for warning in here.notes.warnings(note))
    return f"{'Pinned' if pinned else 'Remembered'}: {note.text}" + "".join(warnings)


def _pin(here: Handle, request: ChatRequest, match: Match, text: str) -> str:
    return _remember(here, request, match, text, pinned=True)


def _new(here: Handle, request: ChatRequest, match: Match, _: str) -> str:
    return "Starting afresh. What was said before leaves the prompt, and stays in memory."


def _forget(memory: Memory, here: Handle, request: ChatRequest, match: Match, words: str) -> str:
    """With no words, it erases the latest held forget."""
    if words:
        wish = command_request(words)
        outcome = memory.forget_requests.heed(here.space, wish, request.policy, match.tree.conversation)
    else:
        outcome = Outcome(receipt) if (receipt := here.forgets.erase_latest()) else None
    return outcome.answer if outcome else "Say what to forget, as in: /forget my phone number"


def _undo(here: Handle, request: ChatRequest, match: Match, _: str) -> str:
    if (count := here.forgets.restore_latest()) is None:
        return "Nothing is hidden, so there is nothing to bring back. What was erased cannot be restored."
    return f"Brought back: {count} note{'s are' if count != 1 else ' is'} remembered again."


def _pause(here: Handle, request: ChatRequest, match: Match, _: str) -> str:
    here.choices.set(paused=True)
    return "Memory is paused in all your chats: nothing is recalled or stored until you send /resume."


def _resume(here: Handle, request: ChatRequest, match: Match, _: str) -> str:
    here.choices.set(paused=False)
    return "Memory is on. What was said during a pause is not stored."


async def _compact(memory: Memory, request: ChatRequest, match: Match) -> str:
    transcript, policy = request.transcript, request.policy
    if len(transcript.history) <= transcript.new_at:
        return "There is nothing to compact yet."
    without = "Compacted. What was said leaves the prompt and can be recalled. There is no summary, because "
    if not request.stores or policy.summary.scope == "none":
        return without + "this chat does not keep one."
    if not await asyncio.to_thread(memory.recorder.queue_summary, request, match):
        return without + "there is no model to write it."
    with suppress(TimeoutError):
        await asyncio.wait_for(memory.worker.flush(match.state.space), _SUMMARY_SECONDS)

    def summary() -> list[Note]:
        renderer = Renderer(memory.db, memory.caches.of(match.state), request.zone)
        left_out = match.notes_of(transcript.new_at)
        return renderer.summary(policy, match.tree.conversation, left_out, policy.summary.budget)

    if not (segments := await asyncio.to_thread(summary)):
        return without + "the model has not written it yet."
    return "Compacted. This summary now stands for what was said so far:\n\n" + "\n".join(
        one.text for one in segments
    )


_ANSWERS: dict[str, Callable[[Handle, ChatRequest, Match, str], str]] = {
    "memory": _memory,
    "why": _why,
    "remember": _remember,
    "pin": _pin,
    "new": _new,
    "undo": _undo,
    "pause": _pause,
    "resume": _resume,
}
