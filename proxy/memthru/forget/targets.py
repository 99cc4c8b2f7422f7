"""What a forget is to take."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Passage(NamedTuple):
    """A sentence or an ordinary word that is cut from one note and the replies to it, and from nowhere else."""

    note_id: str
    text: str


@dataclass(frozen=True)
class Target:
    values: tuple[str, ...] = ()
    """Cut out wherever they stand, and kept from coming back."""
    ids: tuple[str, ...] = ()
    """Removed whole, with what was made from them."""
    everything: bool = False
    passages: tuple[Passage, ...] = ()
    clear: bool = True
    """False where more or less may be meant, so that a person has to approve it."""
    guessed: bool = False
    """It was found by meaning, or is a subject that plain words named. Only a person's answer erases it."""
    named: bool = False
    """A person spelled the values out, and did not only describe them."""

    def __bool__(self) -> bool:
        return bool(self.values or self.ids or self.everything or self.passages)

    def __or__(self, other: "Target") -> "Target":
        return joined((self, other))


def joined(targets: Iterable[Target]) -> Target:
    found = list(filter(None, targets))
    return Target(
        tuple(dict.fromkeys(value for one in found for value in one.values)),
        tuple(dict.fromkeys(id_ for one in found for id_ in one.ids)),
        any(one.everything for one in found),
        tuple(dict.fromkeys(passage for one in found for passage in one.passages)),
        clear=all(one.clear for one in found),
        guessed=any(one.guessed for one in found),
        named=any(one.named for one in found),
    )
