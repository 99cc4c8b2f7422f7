"""The running summary: dated segments, each made from the original messages, together within a cap."""

import asyncio
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from memthru import tokens
from memthru.forget.guard import Guards
from memthru.notes import Note, Space
from memthru.save import excerpts
from memthru.save.admit import Screen, admit
from memthru.save.answers import BadAnswer, without_thinking
from memthru.save.models import Models
from memthru.save.prompts import load_prompt, tagged
from memthru.settings import Settings
from memthru.store import facts, notes, summaries
from memthru.store.database import Connection, Database
from memthru.store.jobs import Job
from memthru.store.summaries import ALL_CHATS
from memthru.text.secrets import redact

_ROOM = 2400
"""Tokens of messages in one call, which with the prompt and the answer fits a 4k context."""
_SEGMENTS = 4
_LEAST_SEGMENT = 40
_MOST_MESSAGES = 2000
# A backlog longer than this many calls' worth is summarised from its most telling messages.
_MOST_CALLS = 8
# Replaced segments stay for the turns that still show them, which a cut ends long before this many.
_REPLACED_KEPT = 40


@dataclass(frozen=True)
class _Step:
    """One segment to write."""

    messages: list[Note]
    replaces: Sequence[Note] = ()


class Summariser:
    def __init__(self, db: Database, settings: Settings, models: Models, guards: Guards) -> None:
        self._db, self._models, self._guards, self._zone = db, models, guards, settings.zone
        self._prompt = load_prompt("summarise", settings.prompt_dir)

    async def __call__(self, job: Job) -> bool:
        if (borrowed := self._models.of(job)) is None:
            return False
        steps = await asyncio.to_thread(self._plan, job)
        cap = job.payload["cap"]
        length = min(cap, max(cap // _SEGMENTS, _LEAST_SEGMENT))
        for step in steps:
            if not (material := await asyncio.to_thread(self._material, job.space, step.messages, length)):
                break
            answer = await self._models.ask(job.space, borrowed, "summarise", self._prompt.messages(material))
            if not (text := without_thinking(answer)):
                raise BadAnswer("the model's summary is empty")
            if not await asyncio.to_thread(self._store, job, step, text, length):
                break
        return bool(steps)

    def _plan(self, job: Job) -> list[_Step]:
        """Cover the messages that no segment covers; when there are none, merge down to the cap."""
        with self._db.read() as conn:
            segments = summaries.segments(conn, job.space, job.key)
            stretches = summaries.stretches(conn, job.space, segments)
            waiting = summaries.uncovered(conn, job.space, job.key, stretches.values(), _MOST_MESSAGES)
            segments = sorted(
                (one for one in segments if one.id in stretches), key=lambda one: stretches[one.id]
            )
            starts = [stretches[segment.id][0] for segment in segments]

            steps: list[_Step] = []
            for place, gap in groupby(waiting, lambda message: bisect(starts, message.seq)):
                messages = list(gap)
                if place < len(starts) or not segments:
                    steps += map(_Step, _parts(messages))
                elif _size(messages) >= min(job.payload["least"], _ROOM * 3 // 4):
                    steps += _continuing(segments[-1], _sources(conn, job.space, segments[-1:]), messages)
            if steps or sum(tokens.count(segment.text) for segment in segments) <= job.payload["cap"]:
                return steps
            # The newest segment keeps its detail; of the rest, the neighbours that cover least become one.
            older = segments[:-1] if len(segments) > 2 else segments
            pairs = [older[place : place + 2] for place in range(max(len(older) - 1, 1))]
            pair = min(pairs, key=lambda pair: stretches[pair[-1].id][1] - stretches[pair[0].id][0])
            sources = _sources(conn, job.space, pair)
            return [_Step(excerpts.telling(sources, _ROOM), pair)] if sources else []

    def _material(self, space: Space, messages: Sequence[Note], length: int) -> str | None:
        """None if a message has changed since the plan was made."""
        with self._db.read() as conn:
            if not facts.unchanged(conn, space, messages):
                return None
        blocks = [
            tagged(
                "assistant" if message.source == "replied" else "user",
                excerpts.shown(message, _ROOM),
                date=message.day(self._zone).isoformat(),
                name=message.speaker or "",
            )
            for message in messages
        ]
        return "\n".join([*blocks, f"At most {max(length * 3 // 5, 1)} words."])

    def _store(self, job: Job, step: _Step, text: str, length: int) -> bool:
        """False if a message or a segment changed while the model wrote; then nothing is stored."""
        times = [message.time for message in step.messages]
        text = excerpts.clip(redact(text), length, head=0.4)
        with self._db.write(job.space) as change:
            if not facts.unchanged(change.conn, job.space, [*step.messages, *step.replaces]):
                return False
            segment = Note(
                kind="summary",
                text=text,
                time=max(times),
                source="inferred",
                derived_from=tuple(message.id for message in step.messages),
                conversation=None if job.key == ALL_CHATS else job.key,
                approximate=all(message.approximate for message in step.messages),
                valid_from=min(times),
                valid_until=max(times),
                options={"cap": job.payload["cap"]},
            )
            if not admit(change, [segment], Screen(self._guards.within(change))):
                raise BadAnswer("the model's summary holds nothing but forgotten text")
            for replaced in step.replaces:
                notes.update(change, replaced, hidden="merged")
            stale = sorted(
                summaries.segments(change.conn, job.space, job.key, replaced=True), key=lambda s: s.seq
            )
            notes.remove(change, [old.id for old in stale[:-_REPLACED_KEPT]])
            summaries.remember_model(
                change, {name: job.payload.get(name) for name in ("model", "protocol")}, job.credential
            )
        return True


def _size(messages: Sequence[Note]) -> int:
    return sum(excerpts.size(message, _ROOM) for message in messages)


def _sources(conn: Connection, space: Space, segments: Sequence[Note]) -> list[Note]:
    found = notes.get(conn, space, (id_ for segment in segments for id_ in segment.derived_from))
    return sorted(
        (message for message in found.values() if not message.hidden), key=lambda message: message.seq
    )


def _continuing(last: Note, its_messages: list[Note], new: list[Note]) -> list[_Step]:
    """New messages join the last segment while they go on with its chat and one call can read them all."""
    whole = its_messages + new
    if len({message.conversation for message in whole}) == 1 and _size(whole) <= _ROOM:
        return [_Step(whole, [last])]
    return [_Step(part) for part in _parts(new)]


def _parts(messages: Sequence[Note]) -> list[list[Note]]:
    """Runs of messages that each fit one call."""
    parts: list[list[Note]] = [[]]
    left = _ROOM
    for message in reversed(messages):
        cost = excerpts.size(message, _ROOM)
        if cost > left and parts[-1]:
            parts.append([])
            left = _ROOM
        parts[-1].append(message)
        left -= cost
    parts = [part[::-1] for part in reversed(parts)]
    if len(parts) <= _MOST_CALLS:
        return parts
    older, stride = parts[:-1], -(-(len(parts) - 1) // (_SEGMENTS - 1))
    joined = (
        [message for part in older[at : at + stride] for message in part]
        for at in range(0, len(older), stride)
    )
    return [*(excerpts.telling(part, _ROOM) for part in joined), parts[-1]]
