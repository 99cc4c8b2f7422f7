"""Turning a request's turns into rows of the conversation's tree, and their words into notes."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from memthru.ask.edits import Revision
from memthru.ask.match import Match
from memthru.ask.record import Record
from memthru.ask.request import ChatRequest
from memthru.ask.scrub import opens_another_chat
from memthru.ask.transcript import Round, Turn, Utterance, all_utterances, utterances
from memthru.forget.guard import ANEW, Guard
from memthru.notes import Note, new_id, utc_offset
from memthru.protocols import Choice
from memthru.save.admit import Screen, admit
from memthru.save.revise import apply_revision
from memthru.store import erasures, notes, turns
from memthru.store.database import Change
from memthru.store.turns import StoredTurn

BATCH = 250
"""Turns of history to a transaction, so that a huge history holds up nobody else's."""

NoteIds = dict[str, str | None]
"""A turn's notes by `_slot`. Words that were deliberately given no note map to None."""


class TurnWriter:
    """Writes within one transaction."""

    def __init__(
        self, change: Change, guard: Guard, request: ChatRequest, match: Match, redacted: Mapping[str, str]
    ) -> None:
        self._change, self._guard, self._request, self._match = change, guard, request, match
        self._screen = Screen(guard, request.policy.save.secrets, said_at=match.said_at, redacted=redacted)
        self._conversation = match.tree.conversation
        self._drafts: list[tuple[Note, Sequence[str]]] = []
        self.notes: list[Note] = []
        """Those that were stored."""

    def history(self) -> Match:
        """Store a batch of the unseen turns."""
        request, match, start = self._request, self._match, len(self._match.seen)
        batch = request.transcript.history[start : start + BATCH]
        spoken = all_utterances(batch, self._before(start), request.fingerprints)
        existing = self._existing(spoken, opens=not start) if request.stores else {}
        planned = []
        for words, alike in zip(spoken, match.unseen, strict=False):
            stores, record = not alike.never_store if alike else request.stores, self._inherited(alike)
            ids = _known_ids(words, [alike] if alike else [], existing)
            if stores and request.stores:
                exempt = record.get("exempt", ()) if record else ()
                ids |= {_slot(one): self._draft(one, exempt, True) for one in words if _slot(one) not in ids}
            planned.append((ids, record, stores))
        refused = self._admit()
        rows, parent = [], match.last
        for turn, alike, (ids, record, stores) in zip(batch, match.unseen, planned, strict=False):
            parent = self._row(parent, turn.said, turn.reply, _without(ids, refused), record, not stores)
            if alike and alike.conversation == self._conversation:
                parent = replace(parent, time=alike.time)
            rows.append(parent)
        turns.add(self._change, rows)
        state = replace(match.state, version=self._change.version)
        self._match = replace(
            match, state=state, seen=[*match.seen, *rows], unseen=match.unseen[len(batch) :]
        )
        return self._match

    def current(
        self, record: Record, choices: Sequence[Choice], instead: str | None, keeps_reply: bool
    ) -> list[StoredTurn]:
        """Store a row for each reply; with none, one for the user's words alone."""
        request, match, turn = self._request, self._match, self._request.transcript.current
        before = self._before(len(request.transcript.history))
        tries = [one for one in match.tries if not one.never_store or one.said_note]
        self._store_opening()
        made: NoteIds = {}
        # Erased words reach the model when they are sent again, but neither they nor its answer are stored yet.
        again = next(
            (one for one in utterances(turn, before, request.fingerprints) if one.role == "user"), None
        )
        anew = ANEW in record.exempt and opens_another_chat(request, self._guard)
        refused = again is not None and self._guard.erased(again.link) == "whole" and not anew
        endings: dict[str, list[Utterance]] = {}
        for rounds in _endings(turn, choices):
            reply = rounds[-1].fingerprint(request.fingerprints) if rounds else ""
            words = utterances(replace(turn, rounds=rounds, reply=reply), before, request.fingerprints)
            endings.setdefault(reply, words)
            made |= _known_ids(words, tries, {})
            for one in (one for one in words if _slot(one) not in made):
                said = one.role == "user"
                kept = one._replace(words=instead) if said and instead is not None else one
                stores = request.stores and (said or keeps_reply) and not refused
                if not said and (refused or self._screen.overtaken(self._change)):
                    erasures.add_marks(self._change, {one.link: "whole"})
                made[_slot(one)] = self._draft(kept, record.exempt, False) if stores else None
        made = _without(made, self._admit())
        rows = []
        for reply, words in endings.items():
            ids = {_slot(one): made[_slot(one)] for one in words}
            row = self._row(match.last, turn.said, reply, ids, record.to_json(), not request.stores)
            rows.append(self._put(replace(row, request=request.opening or None)))
        return rows

    def _store_opening(self) -> None:
        """Store a first message that matched erased text, once a second turn shows that the chat is new."""
        request, history = self._request, self._request.transcript.history
        for at, row in enumerate(self._match.seen[:2] if request.stores else ()):
            exempt = Record.from_json(row.record).exempt
            if ANEW in exempt and not row.notes and not row.never_store:
                words = utterances(history[at], self._before(at), request.fingerprints)
                ids = {_slot(one): self._draft(one, exempt, False) for one in words}
                ids = _without(ids, self._admit())
                turns.update(self._change, row.id, said_note=ids.pop("", None), reply_notes=ids)

    def _draft(self, one: Utterance, exempt: Sequence[str], approximate: bool) -> str | None:
        said = one.role == "user"
        if not (said or self._request.policy.save.replies) or not one.words.strip():
            return None
        note = Note(
            kind="message",
            text=one.words,
            time=self._request.time,
            source="said" if said else "replied",
            conversation=self._conversation,
            speaker=one.name[:256] if one.name else None,
            approximate=approximate,
            utc_offset=utc_offset(self._request.time, self._request.zone),
            fingerprint=one.fingerprint,
            link=one.link,
        )
        self._drafts.append((note, exempt))
        return note.id

    def _admit(self) -> set[str]:
        """Store the drafts, and return the ids of those that were refused."""
        drafts, self._drafts = self._drafts, []
        screen = replace(self._screen, said_anew={note.id: exempt for note, exempt in drafts})
        stored = admit(self._change, (note for note, _ in drafts), screen)
        if screen.overtaken(self._change):
            # They count as erased, so that they do not come back when the app resends them.
            erasures.add_marks(self._change, {note.link: "whole" for note, _ in drafts if note.link})
        self.notes += stored
        return {note.id for note, _ in drafts} - {note.id for note in stored}

    def _put(self, row: StoredTurn) -> StoredTurn:
        """A try that ends in the same reply as an earlier one takes over its row."""
        for earlier in self._match.tries:
            if (earlier.conversation, earlier.parent, earlier.reply) == (
                row.conversation,
                row.parent,
                row.reply,
            ):
                row = replace(row, id=earlier.id, never_store=row.never_store and earlier.never_store)
                names = ("said_note", "reply_notes", "never_store", "record", "request", "created_at")
                turns.update(self._change, earlier.id, **{name: getattr(row, name) for name in names})
                return row
        turns.add(self._change, [row])
        return row

    def _before(self, at: int) -> str | None:
        """The fingerprint of the last words before a turn of the history."""
        for turn in reversed(self._request.transcript.history[max(at - 50, 0) : at]):
            if words := utterances(turn, None, self._request.fingerprints):
                return words[-1].fingerprint
        return self._match.before

    def _inherited(self, alike: StoredTurn | None) -> dict[str, Any] | None:
        if alike is None or alike.record is None:
            return None
        same = alike.conversation == self._conversation
        return (
            alike.record if same else Record(exempt=Record.from_json(alike.record).exempt).to_json() or None
        )

    def _existing(self, spoken: Sequence[Sequence[Utterance]], opens: bool) -> dict[str, str]:
        """By link, notes that hold these words already: from an import, or a history that the app changed."""
        words = [one for turn in spoken for one in turn]
        found = notes.by_fingerprint(
            self._change.conn, self._change.space, (one.fingerprint for one in words)
        )
        by_link = {note.link: note for note in found if note.link}
        # What came before the first message is unknown, since the app may have cut it.
        for note in found if opens else ():
            if note.fingerprint == words[0].fingerprint:
                by_link.setdefault(words[0].link, note)
        resent = [by_link[one.link] for one in words if one.link in by_link]
        apply_revision(self._change, Revision(restored={note.id for note in resent if note.hidden}))
        return {link: note.id for link, note in by_link.items()}

    def _row(
        self,
        parent: StoredTurn | None,
        said: str,
        reply: str,
        ids: NoteIds,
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
            time=self._request.time.timestamp(),
            created_at=time.time(),
            record=record,
        )


def _slot(one: Utterance) -> str:
    """Names an utterance within its turn: the user's message, or a reply by its words."""
    return "" if one.role == "user" else one.fingerprint


def _known_ids(
    words: Sequence[Utterance], rows: Sequence[StoredTurn], existing: Mapping[str, str]
) -> NoteIds:
    """The words that need no new note, since these rows or an existing note have dealt with them."""
    known: NoteIds = {}
    for stored in rows:
        known |= {slot: id_ for slot, id_ in stored.reply_notes.items() if id_ or not stored.never_store}
        if stored.said_note or (stored.said and not stored.never_store):
            known[""] = stored.said_note
    ids: NoteIds = {_slot(one): existing[one.link] for one in words if one.link in existing}
    return ids | {_slot(one): known[_slot(one)] for one in words if _slot(one) in known}


def _without(ids: NoteIds, refused: set[str]) -> NoteIds:
    return {slot: None if id_ in refused else id_ for slot, id_ in ids.items()}


def _endings(turn: Turn, choices: Sequence[Choice]) -> list[list[Round]]:
    """The turn's rounds as they will come back in history, for each reply."""
    earlier, begun = (turn.rounds[:-1], turn.rounds[-1].words) if turn.prefilled else (turn.rounds, "")
    endings = []
    for choice in choices:
        # Some servers repeat the beginning that they were given.
        words = choice.words if choice.words.startswith(begun) else f"{begun} {choice.words}".strip()
        endings.append([*earlier, Round(words, choice.calls)])
    return endings or [earlier]
