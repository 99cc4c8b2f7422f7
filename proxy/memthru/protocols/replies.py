"""What a model said, worked out from a copy of what passes to the client."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from memthru.protocols.json import field

# Past this a reply is still relayed, but it is no longer followed: it has no end, or is not a reply.
MAX_CHARACTERS = 4 * 2**20
# The ids of memthru's own replies begin so, and no provider knows them.
OWN_IDS = ("resp_memthru", "msg_memthru")

_PIECE = re.compile(r".{1,256}", re.DOTALL)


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


class Completion(NamedTuple):
    """The answer to a call of memthru's own."""

    text: str
    finish_reason: str | None
    """`length` or `content_filter` if it was cut off, in every protocol."""
    tokens: int
    """Prompt and answer together, as the upstream counted them; 0 if it did not say."""
    answer_tokens: int = 0


class Watcher:
    """Follows one reply. Each protocol has its own."""

    ended = False
    """The upstream has said that the reply is over, well or badly."""
    reply: Reply | None = None
    """Set once it has ended well."""

    def event(self, value: Any) -> None:
        """One event of a stream."""
        raise NotImplementedError

    def whole(self, body: Any) -> None:
        """A reply that was not streamed."""
        raise NotImplementedError

    def close(self) -> None:
        """The stream is over."""


def id_of(value: Any) -> str | None:
    found = field(value, "id")
    return found if isinstance(found, str) else None


def used(body: Any, *names: str) -> int:
    """The sum of these counts in a reply's `usage`."""
    return sum(count for name in names if isinstance(count := field(body, "usage", name), int))


def pieces(text: str) -> list[str]:
    """An answer of memthru's own, cut for streaming."""
    return _PIECE.findall(text)
