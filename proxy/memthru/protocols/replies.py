"""Working out what the model said, from a copy of what passes to the client."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from memthru.protocols import json, sse
from memthru.protocols.messages import calls_of, text_of, without_thinking

# Past these a reply is still relayed, but it is no longer followed: it has no end, or is not a reply.
_MAX_CHARACTERS = 4 * 2**20
_MAX_CHOICES = 128


@dataclass(frozen=True, slots=True)
class Choice:
    words: str
    """As `Message.words` gives them when the reply comes back as history."""
    calls: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Reply:
    texts: tuple[Choice, ...]
    id: str | None = None
    items: tuple[tuple[str, str], ...] = ()
    """The id and the words of each message of a response, which a later request may name by id alone."""


class ReplyWatcher(Protocol):
    ended: bool
    """The upstream has said that the reply is over, well or badly."""
    reply: Reply | None
    """Set once it has ended well."""

    def event(self, value: Any) -> None:
        """One event of a stream."""

    def close(self) -> None:
        """The stream is over."""

    def whole(self, body: Any) -> None:
        """A reply that was not streamed."""


@dataclass(slots=True)
class _Draft:
    pieces: list[str] = field(default_factory=list)
    calls: dict[str, None] = field(default_factory=dict)
    finished: bool = False


class ChatWatcher:
    def __init__(self, choices: int = 1) -> None:
        self.ended = False
        self.reply: Reply | None = None
        self._expected = choices
        self._drafts: dict[int, _Draft] = {}
        self._id: str | None = None
        self._size = 0

    def event(self, value: Any) -> None:
        if self.ended:
            return
        if value == sse.DONE:
            self._end()
        elif isinstance(value, dict):
            self._id = self._id or _id(value)
            self.ended = bool(value.get("error"))
            for choice in json.objects(value.get("choices")):
                self._add(choice)

    def close(self) -> None:
        """A provider that ignores `n` sends fewer choices than were expected."""
        if self._drafts and all(draft.finished for draft in self._drafts.values()):
            self._end()

    def whole(self, body: Any) -> None:
        self.ended = True
        choices = json.objects(json.field(body, "choices"))
        if json.field(body, "error") or any(choice.get("finish_reason") == "error" for choice in choices):
            return
        messages = json.objects([choice.get("message") for choice in choices])
        texts = tuple(Choice(without_thinking(text_of(said)), calls_of(said)) for said in messages)
        self.reply = Reply(texts, _id(body)) if texts else None

    def _add(self, choice: json.Json) -> None:
        index = choice.get("index")
        index = index if isinstance(index, int) and 0 <= index < _MAX_CHOICES else 0
        draft = self._drafts.get(index) or self._drafts.setdefault(index, _Draft())
        delta = choice.get("delta")
        if isinstance(delta, dict) and self._size <= _MAX_CHARACTERS:
            if text := text_of(delta):
                draft.pieces.append(text)
                self._size += len(text)
            if "tool_calls" in delta or "function_call" in delta:
                calls = [call for call in calls_of(delta) if call]
                draft.calls.update(dict.fromkeys(calls))
                self._size += sum(map(len, calls))
        if reason := choice.get("finish_reason"):
            draft.finished = True
            self.ended = self.ended or reason == "error"
            if len(self._drafts) >= self._expected:
                self.close()

    def _end(self) -> None:
        if not self.ended and self._drafts and self._size <= _MAX_CHARACTERS:
            drafts = (self._drafts[index] for index in sorted(self._drafts))
            texts = tuple(Choice(without_thinking("".join(d.pieces)), tuple(d.calls)) for d in drafts)
            self.reply = Reply(texts, self._id)
        self.ended = True


class _Output(NamedTuple):
    id: str | None
    words: str
    calls: tuple[str, ...]


class ResponsesWatcher:
    def __init__(self) -> None:
        self.ended = False
        self.reply: Reply | None = None
        self._items: list[_Output] = []
        self._size = 0

    def event(self, value: Any) -> None:
        kind = json.field(value, "type")
        if self.ended or kind == "response.output_text.delta":
            return
        if kind == "response.output_item.done" and self._size <= _MAX_CHARACTERS:
            self._items += (found := _outputs([value.get("item")]))
            self._size += sum(len(item.words) + len("".join(item.calls)) + 100 for item in found)
        elif kind in ("response.completed", "response.incomplete"):
            self.whole(value.get("response"))
        elif kind in ("response.failed", "error") or json.field(value, "error"):
            self.ended = True

    def close(self) -> None:
        """Only an event ends a response."""

    def whole(self, body: Any) -> None:
        self.ended = True
        if not isinstance(body, dict) or body.get("error") or body.get("status") in ("failed", "cancelled"):
            return
        # Some servers leave `output` empty in the last event, having sent each item already.
        items = _outputs(body.get("output")) or self._items
        if items or _id(body):
            words = "\n".join(item.words for item in items if item.words)
            calls = tuple(call for item in items for call in item.calls)
            named = tuple((item.id, item.words) for item in items if item.id)
            self.reply = Reply((Choice(words, calls),), _id(body), named)


def _outputs(output: Any) -> list[_Output]:
    found = []
    for item in json.objects(output):
        if item.get("type") == "message":
            found.append(_Output(_id(item), without_thinking(text_of(item)), ()))
        elif "call_id" in item:
            found.append(_Output(None, "", calls_of(item)))
    return found


def _id(value: json.Json) -> str | None:
    return value["id"] if isinstance(value.get("id"), str) else None
