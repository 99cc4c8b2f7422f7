"""What a forget answers. A receipt holds counts, never the value."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memthru.errors import BadRequest
from memthru.forget.audit import notes_holding
from memthru.forget.finder import Values
from memthru.forget.holding import DAYS_HELD
from memthru.notes import Note, Space
from memthru.settings import Settings
from memthru.store import chains, copies, folders, spaces
from memthru.store.database import Connection
from memthru.store.erasures import STORES
from memthru.store.reclaim import POSTGRES_LIMITS
from memthru.store.reviews import Review

_ALWAYS_COUNTED = (*STORES.values(), "vectors", "reviews")
_NOTES_SHOWN = 1000


class PreviewToken(NamedTuple):
    """What a preview showed: the `seq` of the last note that it could see, and a keyed hash of what would go."""

    up_to: int
    digest: str

    @property
    def token(self) -> str:
        return f"{self.up_to}.{self.digest}"

    @classmethod
    def of(cls, token: str) -> "PreviewToken":
        if not (parts := re.fullmatch(r"([0-9]{1,18})\.([\w-]{16})", token)):
            raise BadRequest(
                "preview must be the token that a dry run gave; nothing was erased", param="preview"
            )
        return cls(int(parts[1]), parts[2])


@dataclass
class Receipt:
    erased: Counter[str] = field(default_factory=Counter)
    """By store, what was removed or had the value cut out."""
    remaining: int = 0
    """The copies that a search found afterwards."""
    out_of_reach: list[str] = field(default_factory=list)
    id: str | None = None
    """Of the forget in the space's list. None if it changed nothing."""
    dry_run: bool = False
    preview: str | None = None
    """In a dry run, a token by which a forget takes exactly these notes."""
    left: dict[str, str] = field(default_factory=dict)
    """In a dry run, by id, the text that would be left of the notes that are only cut."""
    notes: list[Note] = field(default_factory=list)
    """In a dry run, the notes that would be removed or cut."""
    would_hold: bool = False
    """In a dry run: without `confirm`, this forget would wait for review."""

    @property
    def note_count(self) -> int:
        return sum(self.erased[store] for store in STORES.values())

    def public(self) -> dict[str, Any]:
        shown = {
            "id": self.id,
            "erased": dict.fromkeys(_ALWAYS_COUNTED, 0) | self.erased,
            "remaining": self.remaining,
            "out_of_reach": self.out_of_reach,
        }
        preview = {
            "would_hold": self.would_hold,
            "preview": self.preview,
            "notes": [note.public() | {"left": self.left.get(note.id)} for note in self.notes[:_NOTES_SHOWN]],
        }
        return shown | {"dry_run": True} | preview if self.dry_run else shown


@dataclass(frozen=True)
class Held:
    reviews: dict[Space, Review]
    """One for each persona that had something to hide."""

    @property
    def review(self) -> Review:
        return next(iter(self.reviews.values()))

    @property
    def note_count(self) -> int:
        return sum(len(review.note_ids) for review in self.reviews.values())


@dataclass(frozen=True)
class Outcome:
    """What a request in a chat really did. The words are stored with the turn, so they quote nobody."""

    result: Receipt | Held | None
    """None where plain words do not act."""
    sure: bool = True
    rest: str | None = None
    """All that is to be stored of the turn. None where it is stored like any other, with its reply."""
    commands: bool = True
    """The chat answers `/forget` and `/undo`."""

    @property
    def answer(self) -> str:
        """For the person."""
        result = self.result
        if result is None:
            way = "`/forget WORDS` or the panel" if self.commands else "the panel or `memthru forget`"
            return f"Plain words do not change memory in this chat, so nothing was erased. Use {way}."
        count = f"{result.note_count} stored note{'s' * (result.note_count != 1)}"
        if isinstance(result, Held):
            way = "Sending `/forget` alone erases it, and `/undo` brings it back."
            way = way if self.commands else "The panel or `memthru review` erases it or brings it back."
            later = f"is erased in {DAYS_HELD} days" if result.review.due_at else "stays hidden"
            what = "All that is remembered" if result.review.detail["everything"] else "What may be meant"
            return f"Not erased yet. {what} ({count}) is now hidden. {way} With no answer it {later}."
        if not result.note_count:
            return "Nothing in memory matched, so nothing was erased."
        left = " Some copies are still there; `memthru audit` shows where." * bool(result.remaining)
        return (
            f"Forgotten: it is erased from memory ({count}).{left}"
            " The chat app's own transcript and the provider's logs are out of reach."
        )

    @property
    def notice(self) -> str:
        """For the model, so that its answer is true."""
        return f"The user {'asked' if self.sure else 'may have asked'} for something to be forgotten. {self.answer}"


def out_of_reach(conn: Connection, settings: Settings, covered: list[Space], everything: bool) -> list[str]:
    lines = ["the chat app's own transcript", "the model provider's logs", "earlier exports and backups"]
    if any(chains.held_by_provider(conn, space) for space in covered):
        lines.append("the Responses API history that the provider holds; older chains are now refused")
    for space in covered:
        lines += [
            f"git history and other copies of the synced folder {path}" for path in folders.paths(conn, space)
        ]
    personas = spaces.listed(conn, covered[0].tenant, covered[0].user, with_notes=True)
    if any(state.space not in covered for state in personas):
        lines.append("this user's other personas, which were not asked for")
    if everything:
        lines.append("the names of the tenant, the user and the persona, and keyed hashes of what was erased")
    if settings.chroma_url:
        lines.append("deleted vectors on the Chroma server's disk")
    if settings.database_url:
        lines += ["PostgreSQL's dead rows and statistics, until `memthru scrub`", *POSTGRES_LIMITS]
    return lines


def internal_notes(conn: Connection, covered: list[Space], values: Values | None) -> list[str]:
    """A user's own forget leaves the operator's internal notes: all of them, or those that hold the values."""
    count = 0
    for space in (space.whole() for space in covered if space.as_user):
        holding = notes_holding(conn, space, values) if values else ()
        count += sum(note.internal for note in holding) if values else copies.count_internal(conn, space)
    return [f"{count} internal note{'s' * (count != 1)} that the operator keeps"] if count else []
