"""A request's messages, grouped into the turns that are matched, trimmed and stored as wholes."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from memthru.fingerprints import Fingerprints
from memthru.protocols import Message

_COMMAND = re.compile(
    r"/(?:(memory|why|compact|new|undo|pause|resume)|(remember|pin|forget)(?:[ \t]+([^\r\n]*))?)",
    re.IGNORECASE,
)


class Command(NamedTuple):
    """A message that is addressed to memthru itself."""

    name: str
    argument: str


def parse_command(words: str) -> Command | None:
    """A command is the whole message, on one line. Anything else that begins with a slash is the app's."""
    match = _COMMAND.fullmatch(words.strip()) if "/" in words[:16] else None
    return Command((match[1] or match[2]).lower(), (match[3] or "").strip()) if match else None


class Round(NamedTuple):
    """What the model said in one go: words, tool calls or both."""

    words: str
    calls: tuple[str, ...]
    name: str | None = None

    def fingerprint(self, fingerprints: Fingerprints) -> str:
        spoke = self.words.strip() or self.calls
        return fingerprints.message("assistant", self.words, *self.calls) if spoke else ""


@dataclass(slots=True)
class Turn:
    """A person's message and all that follows it up to their next: replies, tool calls and results."""

    messages: list[Message] = field(default_factory=list)
    asked: int | None = None
    """Where the person's message is. None in a greeting, or in what is left of a turn that the app cut."""
    said: str = ""
    reply: str = ""
    """The fingerprints of the person's words, and of the last round."""
    rounds: list[Round] = field(default_factory=list)
    results: list[Message] = field(default_factory=list)
    """Those of its messages that are tool results."""

    @property
    def words(self) -> str:
        return "" if self.asked is None else self.messages[self.asked].words

    @property
    def in_tool_loop(self) -> bool:
        return self.asked is not None and any(
            message.role == "tool" or message.calls or (message.role == "user" and not message.example)
            for message in self.messages[self.asked + 1 :]
        )

    @property
    def unread_results(self) -> int:
        """How many results have come since the model last spoke."""
        since = takewhile(lambda message: message.role != "assistant", reversed(self.messages))
        return sum(message.result is not None for message in since)

    @property
    def prefilled(self) -> bool:
        """The app has begun the reply, and the model is to go on with it."""
        spoken = [message for message in self.messages if message.role != "system" and not message.example]
        return bool(spoken) and spoken[-1].role == "assistant" and not spoken[-1].calls


@dataclass(slots=True)
class Transcript:
    lead: list[Message]
    """System messages and an app's examples, before the first turn. Never trimmed, never stored."""
    history: list[Turn]
    current: Turn
    command: Command | None = None
    """The current message, if it is one of memthru's commands."""
    new_at: int = 0
    compact_at: int = 0
    """How many turns of history lie before the last /new, and before the last /compact."""

    @property
    def turns(self) -> list[Turn]:
        return [*self.history, self.current]

    @property
    def has_system(self) -> bool:
        return bool(self.lead) and self.lead[0].role == "system"

    def lead_at(self, first: int) -> list[Message]:
        """What goes before the turns when those before `first` are cut."""
        return [*self.lead, *(one for turn in self.history[:first] for one in turn.messages if one.lead_in)]

    @property
    def last_reply(self) -> str:
        """The words that the current turn answers."""
        return self.history[-1].rounds[-1].words if self.history and self.history[-1].rounds else ""


def read_transcript(messages: Sequence[Message], fingerprints: Fingerprints, commands: bool) -> Transcript:
    """Group the messages. With `commands`, earlier exchanges with memthru itself are left out."""
    start = next(
        (at for at, one in enumerate(messages) if one.role != "system" and not one.example), len(messages)
    )
    *earlier, current = list(_group(messages[start:])) or [Turn()]
    transcript = Transcript(list(messages[:start]), [], _sign(current, fingerprints))
    parse: Callable[[str], Command | None] = parse_command if commands else lambda _: None
    for turn in earlier:
        command = parse(turn.words)
        if command is None:
            transcript.history.append(_sign(turn, fingerprints))
        elif command.name == "new":
            transcript.new_at = len(transcript.history)
        elif command.name == "compact":
            transcript.compact_at = len(transcript.history)
    if not current.rounds:
        transcript.command = parse(current.words)
    return transcript


def _group(messages: Sequence[Message]) -> Iterator[Turn]:
    turn = Turn()
    for message in messages:
        if message.role == "user" and not message.example and (message.words or message.attachments):
            # A system message just before the person's belongs with it, not with the reply before.
            inserts: list[Message] = []
            while turn.messages and turn.messages[-1].role == "system":
                inserts.insert(0, turn.messages.pop())
            if turn.messages:
                yield turn
            turn = Turn(inserts, asked=len(inserts))
        turn.messages.append(message)
    if turn.messages:
        yield turn


def _sign(turn: Turn, fingerprints: Fingerprints) -> Turn:
    going_on = False
    for message in turn.messages:
        if message.role == "system" or message.example:
            continue
        if message.role == "assistant" and going_on:  # the Responses API sends one round as several items
            last = turn.rounds.pop()
            words = "\n".join(filter(None, (last.words, message.words)))
            turn.rounds.append(Round(words, last.calls + message.calls, last.name or message.name))
        elif message.role == "assistant":
            turn.rounds.append(Round(message.words, message.calls, message.name))
        elif message.result is not None:
            turn.results.append(message)
        going_on = message.role == "assistant"
    if turn.asked is not None:
        asked = turn.messages[turn.asked]
        # Apps drop images from history, so they identify a message only when it has no words.
        turn.said = fingerprints.message("user", asked.words, *(() if asked.words else asked.attachments))
    if turn.rounds:
        turn.reply = turn.rounds[-1].fingerprint(fingerprints)
    return turn


class Utterance(NamedTuple):
    """Words that can become a note: a person's message, or one round of a reply."""

    role: str
    words: str
    name: str | None
    fingerprint: str
    link: str
    round: int | None


def utterances(turn: Turn, before: str | None, fingerprints: Fingerprints) -> list[Utterance]:
    """`before` is the fingerprint of the last utterance before this turn."""
    found: list[Utterance] = []
    if turn.asked is not None and turn.words.strip():
        name = turn.messages[turn.asked].name
        found.append(
            Utterance("user", turn.words, name, turn.said, fingerprints.link(before, turn.said), None)
        )
        before = turn.said
    for at, spoken in enumerate(turn.rounds):
        if spoken.words.strip():
            known = at == len(turn.rounds) - 1 and not spoken.calls
            own = turn.reply if known else fingerprints.message("assistant", spoken.words)
            found.append(
                Utterance("assistant", spoken.words, spoken.name, own, fingerprints.link(before, own), at)
            )
            before = own
    return found


def all_utterances(
    turns: Sequence[Turn], before: str | None, fingerprints: Fingerprints
) -> list[list[Utterance]]:
    spoken: list[list[Utterance]] = []
    for turn in turns:
        spoken.append(utterances(turn, before, fingerprints))
        before = spoken[-1][-1].fingerprint if spoken[-1] else before
    return spoken
