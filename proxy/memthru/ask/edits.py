"""Edits, swipes and branches: which notes a request withdraws, and which it brings back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from memthru.ask.match import Match
from memthru.ask.transcript import Transcript, Turn
from memthru.notes import Space
from memthru.store import notes
from memthru.store.database import Connection, Database
from memthru.store.turns import StoredTurn
from memthru.text.rewording import is_correction, is_rewording

# More different messages than this after one reply is a fixed preamble, not a person trying again.
_MOST_BRANCHES = 3


@dataclass(slots=True)
class Revision:
    marks: dict[str, Literal["reply", "turn"] | None] = field(default_factory=dict)
    """Stored turns, each with what is now withdrawn of it."""
    withdrawn: set[str] = field(default_factory=set)
    restored: set[str] = field(default_factory=set)


def revise(conn: Connection, transcript: Transcript, match: Match) -> Revision:
    """Reads only, so that recall can leave out what the request is about to withdraw."""
    revision = Revision()
    for stored in match.seen:
        if stored.withdrawn:
            revision.marks[stored.id] = None
            revision.restored.update(stored.notes)
    revision.restored.update(one.said_note for one in match.tries if one.withdrawn and one.said_note)
    if not match.certain:
        return revision
    path = transcript.turns[: len(match.seen) + 1]
    children = match.tree.children
    for at, turn in enumerate(path):
        parent = match.seen[at - 1].id if at else None
        own = match.seen[at] if at < len(match.seen) else None
        if len(children.get(parent, ())) > (own is not None):
            siblings = [other for other in match.tree.after(parent) if other is not own]
            if turn is not transcript.current:
                _swipe(revision, turn, siblings)
            # Once the app resends a first message, it is known to send history, and so to have replaced the other.
            if own is None or own.withdrawn == "turn" or (at == len(path) - 2 and _is_first(transcript, at)):
                alone = _is_first(transcript, at) and turn is transcript.current
                _edit(
                    conn,
                    match.state.space,
                    revision,
                    turn,
                    siblings,
                    is_correction if alone else is_rewording,
                )
    revision.withdrawn -= (
        {id_ for stored in match.seen for id_ in stored.notes} if revision.withdrawn else set()
    )
    return revision


def withdrawn_by(db: Database, transcript: Transcript, match: Match) -> set[str]:
    """The notes of this turn's earlier tries and of what the request edits away, with all that was made from them."""
    ids = {id_ for stored in match.tries for id_ in stored.notes}
    if not (match.certain and len(match.tree.turns) > len(match.seen)):
        return ids
    with db.read() as conn:
        withdrawn = revise(conn, transcript, match).withdrawn
        return ids | withdrawn | {note.id for note in notes.derived_from(conn, match.state.space, withdrawn)}


def _is_first(transcript: Transcript, at: int) -> bool:
    return not any(turn.said for turn in transcript.history[:at])


def _swipe(revision: Revision, turn: Turn, siblings: Sequence[StoredTurn]) -> None:
    """The request goes on from one reply, so the turn's other replies are withdrawn."""
    for other in siblings:
        if other.said == turn.said and other.reply != turn.reply and not other.withdrawn:
            revision.marks[other.id] = "reply"
            revision.withdrawn.update(id_ for id_ in other.reply_notes.values() if id_)


def _edit(
    conn: Connection,
    space: Space,
    revision: Revision,
    turn: Turn,
    siblings: Sequence[StoredTurn],
    replaces: Callable[[str, str], bool],
) -> None:
    others = [other for other in siblings if other.said != turn.said and other.withdrawn != "turn"]
    # An app that names its conversation may send no history at all, and then every turn is a first one.
    most = _MOST_BRANCHES if others and others[0].parent else 1
    if not others or len({other.said for other in others}) > most:
        return
    said = notes.get(conn, space, (other.said_note for other in others if other.said_note))
    for other in others:
        if other.said_note in said and replaces(said[other.said_note].text, turn.words):
            revision.marks[other.id] = "turn"
            revision.withdrawn.update(other.notes)
