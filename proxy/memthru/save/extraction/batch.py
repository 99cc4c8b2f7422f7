"""What an extractor was given, and where in it a claim's quote stands."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from memthru.notes import Note
from memthru.text.intents import Intent
from memthru.text.sentences import Span, sentence_at


@dataclass(frozen=True)
class Batch:
    """What an extractor was given."""

    messages: Sequence[Note]
    around: Sequence[Note]
    """The conversation up to the last of them, in order, replies included."""
    known: Sequence[Note]
    """The space's current facts, newest first."""
    zone: tzinfo
    intents_of: Callable[[str], Mapping[Intent, float]]
    roleplay: bool = False
    excerpted: Container[str] = ()
    """Ids of the very long messages, which stand here as the part of them that was shown."""

    def reply_before(self, message: Note) -> Note | None:
        before = self.before(message)
        return before[-1] if before and before[-1].source == "replied" else None

    def before(self, message: Note) -> list[Note]:
        return [note for note in self.around if (note.time, note.seq) < (message.time, message.seq)]

    @property
    def is_a_group(self) -> bool:
        speakers = {note.speaker for note in (*self.around, *self.messages) if note.source == "said"}
        return len(speakers - {None}) > 1


@dataclass(frozen=True)
class Evidence:
    """Where a claim's quote stands."""

    message: Note
    quote: Span
    value: Span | None

    @property
    def focus(self) -> Span:
        return self.value or (self.quote[1] - 1, self.quote[1])

    @property
    def sentence_span(self) -> Span:
        first, last = sentence_at(self.message.text, self.focus[0])
        return min(first, self.quote[0]), max(last, self.quote[1])

    @property
    def sentence(self) -> str:
        return self.message.text[slice(*self.sentence_span)]
