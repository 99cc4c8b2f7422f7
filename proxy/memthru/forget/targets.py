"""What a forget is to take."""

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
        both = [target for target in (self, other) if target]
        return Target(
            tuple(dict.fromkeys(self.values + other.values)),
            tuple(dict.fromkeys(self.ids + other.ids)),
            self.everything or other.everything,
            tuple(dict.fromkeys(self.passages + other.passages)),
            clear=all(target.clear for target in both),
            guessed=any(target.guessed for target in both),
            named=any(target.named for target in both),
        )
