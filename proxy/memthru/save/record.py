"""Storing a request's turn, and any history before it that memthru has not seen. Each message is stored once."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from typing import Any

from memthru.ask.match import Clues, Matcher, Place
from memthru.ask.record import Record
from memthru.ask.transcript import Round, Transcript, Turn, Utterance, all_utterances, utterances
from memthru.ask.tree import Conversations
from memthru.fingerprints import Fingerprints
from memthru.forget.guard import Guards
from memthru.notes import FORGOTTEN, Note, Space, new_id, utc_offset
from memthru.policy import Policy
from memthru.protocols.replies import Choice
from memthru.save import revise
from memthru.save.admit import keep
from memthru.save.followups import queue_followups
from memthru.save.models import Borrowed
from memthru.store import notes, spaces, turns
from memthru.store.database import PATIENCE, Change, Connection, Database
from memthru.store.spaces import SpaceState
from memthru.store.turns import StoredTurn
from memthru.text.secrets import redact

# Turns of history to a transaction, so that a huge history holds up nobody else's.
_BATCH = 250
# Seconds that a turn waits for a locked database before that is reported. It is then tried again.
_TRY = 5.0


@dataclass(slots=True)
class Incoming:
    """A request, as far as storing it goes."""

    space: Space
    policy: Policy
    transcript: Transcript
    clues: Clues
    time: datetime
    stores: bool
    """False in the modes that leave only a fingerprint."""
    borrowed: Borrowed | None = None
    fill: float = 0
    """The prompt's share of `budget`."""
    budget: int | None = None
    zone: tzinfo | None = None
    said_instead: str | None = None
    """What to store of the user's message, where that is not all of it."""
    keeps_reply: bool = True


@dataclass(slots=True)
class Stored:
    turns: list[StoredTurn] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    """Only the new ones."""


class Recorder:
    def __init__(self, db: Database, fingerprints: Fingerprints, guards: Guards) -> None:
        self._db, self._fingerprints, self._guards = db, fingerprints, guards
        self._conversations = Conversations()

    def place(self, conn: Connection, state: SpaceState, incoming: Incoming) -> Place:
        return Matcher(conn, state, self._conversations, incoming.clues).find(incoming.transcript)

    def erased(self, space: Space) -> None:
        with self._db.read() as conn:
            self._conversations.drop_older(spaces.state(conn, space))

    def store_history(
        self, incoming: Incoming, place: Place, patience: float = PATIENCE
    ) -> tuple[Place, list[Note]]:
        """Store the unseen history now, because some of it is about to leave the prompt."""
        new: list[Note] = []
        first = True
        while place.kin:
            with self._db.write(incoming.space, patience) as change:
                place = self._begin(change, incoming, place) if first else place
                writer = self._writer(change, incoming, place)
                place = writer.history()
                new += writer.finish().notes
            first = False
        return place, new

    def store_turn(
        self,
        incoming: Incoming,
        place: Place | None,
        record: Record,
        choices: Sequence[Choice],
        then: Callable[[Change, Stored], None],
        before: Callable[[Change], None],
    ) -> None:
        """Commit the turn with its replies and its jobs. `before` and `then` run in the same transaction."""
        if place is None:
            with self._db.read() as conn:
                place = self.place(conn, spaces.state(conn, incoming.space), incoming)
        long = len(place.kin) > _BATCH
        if long:
            place, _ = self.store_history(incoming, place)
        with self._db.write(incoming.space, _TRY) as change:
            before(change)
            writer = self._writer(change, incoming, place if long else self._begin(change, incoming, place))
            while writer.place.kin:
                writer.history()
            writer.current(record, choices)
            then(change, writer.finish())

    def _begin(self, change: Change, incoming: Incoming, place: Place) -> Place:
        """Match again if anything was written meanwhile: a retry may have overtaken its first try."""
        if change.version != place.version + 1:
            place = self.place(
                change.conn, replace(spaces.state_of(change), version=change.version - 1), incoming
            )
        if incoming.stores:
            revise.apply(change, revise.revise(change.conn, incoming.space, incoming.transcript, place))
        return place

    def _writer(self, change: Change, incoming: Incoming, place: Place) -> "_Writer":
        return _Writer(change, incoming, place, self._fingerprints, self._guards)


class _Writer:
    """The rows and notes of one transaction."""

    def __init__(
        self, change: Change, incoming: Incoming, place: Place, fingerprints: Fingerprints, guards: Guards
    ) -> None:
        self.place = place
        self._change, self._incoming, self._fingerprints = change, incoming, fingerprints
        # Read inside the transaction, so that a forget which came while the reply streamed still holds.
        self._guard = guards.of(spaces.state_of(change), change.conn)
        self._conversation = place.tree.conversation
        self._rows: list[StoredTurn] = []
        self._notes: list[Note] = []
        self._current: list[StoredTurn] = []

    def history(self) -> Place:
        """Add a batch of the unseen turns."""
        place, start = self.place, len(self.place.seen)
        unseen = self._incoming.transcript.history[start : start + _BATCH]
        spoken = all_utterances(unseen, self._before(start), self._fingerprints)
        existing = self._existing(spoken, opens=not start) if self._incoming.stores else {}
        seen, parent = list(place.seen), place.last
        for turn, words, kin in zip(unseen, spoken, place.kin, strict=False):
            stores = not kin.never_store if kin else self._incoming.stores
            record = self._inherited(kin)
            ids = self._note_ids(words, [kin] if kin else [], existing)
            if stores and self._incoming.stores:
                exempt = record.get("exempt", ()) if record else ()
                ids |= {_slot(one): self._note(one, exempt, True) for one in words if _slot(one) not in ids}
            parent = self._row(parent, turn.said, turn.reply, ids, record, never_store=not stores)
            if kin and kin.conversation == self._conversation:
                parent = replace(parent, time=kin.time)
            self._rows.append(parent)
            seen.append(parent)
        self.place = replace(place, version=self._change.version, seen=seen, kin=place.kin[len(unseen) :])
        return self.place

    def current(self, record: Record, choices: Sequence[Choice]) -> None:
        """Add a row for each reply; with none, one for the user's words alone."""
        incoming, place, turn = self._incoming, self.place, self._incoming.transcript.current
        before = self._before(len(incoming.transcript.history))
        twins = [twin for twin in place.twins if not twin.never_store or twin.said_note]
        made: dict[str, str | None] = {}
        for rounds in _endings(turn, choices):
            reply = rounds[-1].fingerprint(self._fingerprints) if rounds else ""
            words = utterances(replace(turn, rounds=rounds, reply=reply), before, self._fingerprints)
            made |= self._note_ids(words, twins, {})
            for one in words:
                if _slot(one) not in made:
                    made[_slot(one)] = self._current_note(one, record.exempt)
            ids = {_slot(one): made[_slot(one)] for one in words}
            row = self._row(
                place.last, turn.said, reply, ids, record.to_json(), never_store=not incoming.stores
            )
            if not any(earlier.said for earlier in incoming.transcript.history):
                row = replace(row, request=incoming.clues.request)
            self._put(row)

    def finish(self) -> Stored:
        incoming = self._incoming
        kept = keep(self._change, self._notes)
        turns.add(self._change, self._rows)
        if incoming.stores:
            said = [note for note in kept if note.source == "said"]
            queue_followups(
                self._change,
                incoming.policy,
                incoming.borrowed,
                self._conversation,
                said,
                incoming.fill,
                budget=incoming.budget,
                zone=incoming.zone,
            )
        return Stored(self._current, kept)

    def _put(self, row: StoredTurn) -> None:
        """A try that ends in the same reply as an earlier one takes over its row."""
        if any(made.reply == row.reply for made in self._current):
            return
        for twin in self.place.twins:
            if (twin.conversation, twin.parent, twin.reply) == (row.conversation, row.parent, row.reply):
                row = replace(row, id=twin.id, never_store=row.never_store and twin.never_store)
                names = ("said_note", "reply_notes", "never_store", "record", "request", "created_at")
                turns.update(self._change, twin.id, **{name: getattr(row, name) for name in names})
                break
        else:
            self._rows.append(row)
        self._current.append(row)

    def _before(self, at: int) -> str | None:
        """The fingerprint of the last words before a turn of the history."""
        for turn in reversed(self._incoming.transcript.history[max(at - 50, 0) : at]):
            if words := utterances(turn, None, self._fingerprints):
                return words[-1].fingerprint
        return self.place.before

    def _inherited(self, kin: StoredTurn | None) -> dict[str, Any] | None:
        if kin is None or kin.record is None:
            return None
        same = kin.conversation == self._conversation
        return kin.record if same else Record(exempt=Record.from_json(kin.record).exempt).to_json() or None

    def _existing(self, spoken: Sequence[Sequence[Utterance]], opens: bool) -> dict[str, str]:
        """By link, notes that hold these words already: from an import, or a history that the app changed."""
        words = [one for turn in spoken for one in turn]
        found = notes.by_fingerprint(
            self._change.conn, self._incoming.space, (one.fingerprint for one in words)
        )
        by_link = {note.link: note for note in found if note.link}
        # What came before the first message is unknown, since the app may have cut it.
        for note in found if opens else ():
            if note.fingerprint == words[0].fingerprint:
                by_link.setdefault(words[0].link, note)
        resent = [by_link[one.link] for one in words if one.link in by_link]
        revise.apply(self._change, revise.Revision(restored={note.id for note in resent if note.hidden}))
        return {link: note.id for link, note in by_link.items()}

    def _note_ids(
        self, words: Sequence[Utterance], kin: Sequence[StoredTurn], existing: dict[str, str]
    ) -> dict[str, str | None]:
        """The words that need no new note. A reply that was deliberately given none maps to None."""
        known: dict[str, str | None] = {}
        for stored in kin:
            known |= {slot: id_ for slot, id_ in stored.reply_notes.items() if id_ or not stored.never_store}
            if stored.said_note or (stored.said and not stored.never_store):
                known[""] = stored.said_note
        ids = {_slot(one): existing[one.link] for one in words if one.link in existing}
        return ids | {_slot(one): known[_slot(one)] for one in words if _slot(one) in known}

    def _current_note(self, one: Utterance, exempt: Sequence[str]) -> str | None:
        incoming = self._incoming
        if not incoming.stores or (one.role != "user" and not incoming.keeps_reply):
            return None
        if one.role == "user" and incoming.said_instead is not None:
            one = one._replace(words=incoming.said_instead)
        return self._note(one, exempt, False)

    def _note(self, one: Utterance, exempt: Sequence[str], approximate: bool) -> str | None:
        policy, said = self._incoming.policy, one.role == "user"
        if not (said or policy.save.replies) or self._guard.erased(
            one.link, current=said and not approximate
        ):
            return None
        text = self._guard.scrub(one.words, exempt)
        if not text.replace(FORGOTTEN, "").strip():
            return None
        note = Note(
            kind="message",
            text=text if policy.save.secrets else redact(text),
            time=self._incoming.time,
            source="said" if said else "replied",
            conversation=self._conversation,
            speaker=self._guard.scrub(one.name[:256], exempt) if one.name else None,
            approximate=approximate,
            utc_offset=self._incoming.zone and utc_offset(self._incoming.time, self._incoming.zone),
            fingerprint=one.fingerprint,
            link=one.link,
        )
        self._notes.append(note)
        return note.id

    def _row(
        self,
        parent: StoredTurn | None,
        said: str,
        reply: str,
        ids: dict[str, str | None],
        record: dict[str, Any] | None,
        never_store: bool,
    ) -> StoredTurn:
        return StoredTurn(
            id=new_id("x"),
            conversation=self._conversation,
            parent=parent.id if parent else None,
            depth=parent.depth + 1 if parent else 0,
            said=said,
            reply=reply,
            request=None,
            said_note=ids.get(""),
            reply_notes={slot: id_ for slot, id_ in ids.items() if slot},
            never_store=never_store,
            withdrawn=None,
            time=self._incoming.time.timestamp(),
            created_at=time.time(),
            record=record,
        )


def _slot(one: Utterance) -> str:
    """Names an utterance within its turn: the user's message, or a reply by its words."""
    return "" if one.role == "user" else one.fingerprint


def _endings(turn: Turn, choices: Sequence[Choice]) -> list[list[Round]]:
    """The turn's rounds as they will come back in history, for each reply."""
    earlier, begun = (turn.rounds[:-1], turn.rounds[-1].words) if turn.prefilled else (turn.rounds, "")
    endings = []
    for choice in choices:
        # Some servers repeat the beginning that they were given.
        words = choice.words if choice.words.startswith(begun) else f"{begun} {choice.words}".strip()
        endings.append([*earlier, Round(words, choice.calls)])
    return endings or [earlier]
