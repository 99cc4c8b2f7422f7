"""What the pass proposes, and the row that it waits in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from memthru.fingerprints import Fingerprints
from memthru.notes import Note
from memthru.store.reviews import Review

Kind = Literal["pin", "unpin", "fragment", "update", "contradiction", "merge"]
KINDS: tuple[Kind, ...] = get_args(Kind)

BY_TOOL = "tool"
"""The reason of a pin that an agent asked for. The pass did not suggest it, so it does not withdraw it."""
MOST_EVIDENCE = 6


@dataclass(frozen=True, kw_only=True)
class Suggestion:
    kind: Kind
    reason: str
    """A code that `descriptions` turns into a sentence, and that tells `decisions` the variant."""
    identity: tuple[str, ...]
    """What makes it the same suggestion on a later night, whatever evidence has been added."""
    about: Sequence[Note] = ()
    """The notes that approving it changes. Where one gives way to another, it comes first."""
    evidence: Sequence[Note] = ()
    quotes: Sequence[str] = ()
    """The sentences of the evidence that a model may word the proposal from. They are not stored."""
    detail: dict[str, Any] = field(default_factory=dict)
    """`text`, `name` and `category` of a note to add, and the numbers that the reason quotes."""

    @property
    def notes(self) -> list[Note]:
        return list({note.id: note for note in (*self.about, *self.evidence)}.values())

    def mark(self, fingerprints: Fingerprints) -> str:
        return fingerprints.mark("suggestion", self.kind, *self.identity)

    def review(self, fingerprints: Fingerprints) -> Review:
        fixed = {"reason": self.reason, "about": [note.id for note in self.about]}
        return Review(
            kind=self.kind,
            note_ids=tuple(note.id for note in self.notes),
            detail=self.detail | fixed | {"basis": basis(fingerprints, self.notes)},
            mark=self.mark(fingerprints),
        )


def basis(fingerprints: Fingerprints, notes: Iterable[Note]) -> str:
    """A keyed mark of notes as they stand, to notice later that one has changed."""
    states = (repr((note.text, note.keywords, note.hidden, note.pinned, note.past)) for note in notes)
    return fingerprints.mark("basis", *states)


def stands(fingerprints: Fingerprints, review: Review, notes: Mapping[str, Note]) -> bool:
    """Whether the notes behind an open suggestion are still as the pass found them."""
    found = [notes[note_id] for note_id in review.note_ids if note_id in notes]
    return basis(fingerprints, found) == str(review.detail.get("basis"))


def sample(sayings: Iterable[Note]) -> list[Note]:
    """The first and the latest of many, given oldest first."""
    unique = list({note.id: note for note in sayings}.values())
    half = MOST_EVIDENCE // 2
    return unique if len(unique) <= MOST_EVIDENCE else unique[:half] + unique[-half:]
