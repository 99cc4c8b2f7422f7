"""A request to forget, and the scores from which one is heard."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from memthru.text.details import WORDS, describe, tokens
from memthru.text.intents import CUTOFF, Intent, Intents
from memthru.text.stated import stated_values

Head = Callable[[Intent, Sequence[str]], Sequence[float]]
"""How much each text sounds like it has the intent, from 0 to 1."""
Scope = Literal["everything", "message", "chat"]

SURELY = 0.8
"""From this score on, a request is not stored even if it matches nothing."""
LONG = 600
"""Of a longer message only the first and the last sentence are read, and nothing is erased at once."""
LIKELY, OBJECTION = 0.18, 0.06
"""The head's score from which a message is a likely request, and below which even the form is a figure of speech.
Both lie under the head's own cut-off, because a request must also point at something that is stored."""


@dataclass(frozen=True)
class MessageInContext:
    """A user's message in a chat, with what surrounds it."""

    words: str
    reply: str = ""
    """What the assistant said last."""
    system: str = ""
    earlier: Sequence[str] = ()
    """The user's earlier messages, oldest first."""
    writes: bool = True
    """False in a mode that only reads memory."""


@dataclass(frozen=True)
class ForgetRequest:
    about: tuple[str, ...]
    """The words for each thing to forget."""
    sure: bool = False
    """The form is unmistakable, or a command was used."""
    likely: bool = False
    """The head heard it, so what is meant may be looked for by meaning."""
    command: bool = False
    """It came as `/forget WORDS` or `about`."""
    scope: Scope | None = None
    """Set if it is for the whole space, the last message or the whole conversation."""
    rest: str = ""
    """The other words of the message, which are stored like any others."""
    beside: str = ""
    """The reply before it, if that may be a text to edit. What stands in it is not meant to be forgotten."""
    acts: bool = True
    """False in a chat where plain words neither erase nor hold."""
    score: float = 0
    """The head's, where only the head heard it."""

    @property
    def is_faint(self) -> bool:
        """Whether only a match in memory would make it a request."""
        return 0 < self.score < CUTOFF

    @property
    def unmatched_rest(self) -> str | None:
        """What is stored if nothing matches, or None for the whole turn.

        Of "My PIN is 4821. Forget my PIN." it is nothing. Of "Forget my PIN, it's 4821 now" it is the new one.
        """
        if not self.is_private:
            return None
        asked = {describe(about).label.detail for about in self.about} - {None}
        replaces = (WORDS["new"] | WORDS["old"]) & set(tokens(" ".join((*self.about, self.rest))))
        told = any(one.sure and one.label.detail in asked for one in stated_values(self.rest))
        return "" if told and not replaces else self.rest

    @property
    def is_private(self) -> bool:
        """Whether the request should not be stored even if it matches nothing, as "my PIN is 4821, forget it"."""
        wanted = [describe(about) for about in self.about]
        stated = (one for about in self.about for one in stated_values(about))
        named = self.sure and any(one.values or one.label.detail or one.broad or one.claim for one in wanted)
        return self.score >= SURELY or named or any(one.sure and one.label.detail for one in stated)


def by_words(intent: Intent, texts: Sequence[str]) -> list[float]:
    return [float(score) for score in Intents().scores(texts)[intent]]
