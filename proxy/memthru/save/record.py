"""Storing a request's turn, and any history before it that memthru has not seen. Each message is stored once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from memthru.ask import chains
from memthru.ask.edits import revise
from memthru.ask.headers import injected
from memthru.ask.match import Match, match_turns
from memthru.ask.prompt import Prompt
from memthru.ask.request import ChatRequest
from memthru.ask.transcript import Turn
from memthru.cache import Caches
from memthru.forget.guard import Guards
from memthru.notes import DELETED, Note, Space
from memthru.protocols import Reply
from memthru.save.admit import redacted_ahead
from memthru.save.followups import queue_followups
from memthru.save.models import Models
from memthru.save.revise import apply_revision
from memthru.save.turn_writer import BATCH, TurnWriter
from memthru.store import notes, spaces, traces, usage
from memthru.store.database import PATIENCE, Change, Database
from memthru.store.turns import StoredTurn

# Seconds that a write waits for a locked database. A request then goes on without memory; a save is tried again.
_REQUEST_PATIENCE, _SAVE_PATIENCE = 2.0, 5.0


class Recorder:
    def __init__(self, db: Database, caches: Caches, guards: Guards, models: Models) -> None:
        self._db, self._caches, self._guards, self._models = db, caches, guards, models

    def store_history(
        self, request: ChatRequest, match: Match, patience: float = _REQUEST_PATIENCE
    ) -> tuple[Match, list[Note]]:
        """Store the unseen history, a batch to a transaction. Gives the new notes, the user's first."""
        new: list[Note] = []
        first = True
        redacted = _redacted(request, request.transcript.history[len(match.seen) :])
        while match.unseen:
            with self._db.write(match.state.space, patience) as change:
                match = self._current(change, request, match) if first else match
                writer = TurnWriter(change, self._guards.within(change), request, match, redacted)
                match = writer.history()
                self._queue_jobs(change, request, match, writer.notes, 0)
            new, first = new + writer.notes, False
        return match, sorted(new, key=lambda note: note.source != "said")

    def store_turn(
        self, request: ChatRequest, match: Match, prompt: Prompt, reply: Reply | None, instead: str | None
    ) -> None:
        """Commit the turn, its jobs and its trace together. After a StoreError this may run again.

        `instead` takes the place of a message that asked for a forget.
        """
        trace, space, forgets = prompt.trace, match.state.space, match.guard.forgets
        # In every mode: it is how jobs that wait for this client's key get it back after a restart.
        self._models.borrow(request.destination, request.headers)
        if not trace.task and len(match.unseen) > BATCH:
            match, _ = self.store_history(request, match, PATIENCE)
        redacted = _redacted(request, () if trace.task else request.transcript.turns[len(match.seen) :])
        with self._db.write(space, _SAVE_PATIENCE) as change:
            turn = None
            if not trace.task:
                keeps_reply = instead is None and not request.destination.is_echo
                if change.forgets != forgets:
                    # The reply may repeat a note that was erased while it streamed, in words that no tombstone knows.
                    shown = set(injected(trace)) - trace.origins.keys()
                    left = notes.get(change.conn, space, shown).values()
                    keeps_reply &= sum(note.hidden != "held" for note in left) == len(shown)
                turn = self._write_turn(change, request, match, prompt, reply, instead, keeps_reply, redacted)
            traces.add(change.conn, trace)
            payer = Space(space.tenant, DELETED) if change.nameless else space
            usage.add(
                change.conn, payer, requests=1, sent=trace.tokens["sent"], saved=trace.tokens["trimmed"]
            )
            place = {"conversation": turn.conversation, "turn": turn.id} if turn else {}
            chains.remember(change, request.fingerprints, request.chain, reply, forgets=forgets, **place)

    def queue_summary(self, request: ChatRequest, match: Match) -> bool:
        """Have the chat summarised at once. False if there is no model to do it."""
        borrowed = self._models.borrow(request.destination, request.headers)
        with self._db.write(match.state.space) as change:
            queue_followups(
                change, request.policy, borrowed, match.tree.conversation, (), 1, True, request.budget
            )
        return borrowed is not None

    def _write_turn(
        self,
        change: Change,
        request: ChatRequest,
        match: Match,
        prompt: Prompt,
        reply: Reply | None,
        instead: str | None,
        keeps_reply: bool,
        redacted: Mapping[str, str],
    ) -> StoredTurn:
        trace, match = prompt.trace, self._current(change, request, match)
        # The guard is read inside the transaction, so that a forget which came while the reply streamed holds.
        writer = TurnWriter(change, self._guards.within(change), request, match, redacted)
        while match.unseen:
            match = writer.history()
        rows = writer.current(prompt.record, reply.texts if reply else (), instead, keeps_reply)
        size = trace.tokens["sent"] - trace.tokens["recalled"] if "recalled" in trace.tokens else 0
        self._queue_jobs(change, request, match, writer.notes, size / request.budget)
        spaces.note_turn(change, trace.tokens["trimmed"])
        trace.conversation, trace.said_note = rows[0].conversation, rows[0].said_note
        trace.reply_notes = [id_ for row in rows for id_ in row.reply_notes.values() if id_]
        return rows[0]

    def _current(self, change: Change, request: ChatRequest, match: Match) -> Match:
        """Match again if anything was written meanwhile, as by a retry; then apply the request's edits and swipes."""
        state = spaces.state_before(change)
        if match.trouble or state.version != match.state.version:
            cache, guard = self._caches.within(change), self._guards.within(change)
            match = replace(
                match_turns(change.conn, cache, state, guard, request),
                said_at=match.said_at,
                others=match.others,
            )
        if request.stores:
            apply_revision(change, revise(change.conn, request.transcript, match))
        return match

    def _queue_jobs(
        self, change: Change, request: ChatRequest, match: Match, new: list[Note], fill: float
    ) -> None:
        if request.stores:
            borrowed = self._models.borrow(request.destination, request.headers)
            said, conversation = [note for note in new if note.source == "said"], match.tree.conversation
            queue_followups(
                change,
                request.policy,
                borrowed,
                conversation,
                said,
                fill,
                budget=request.budget,
                zone=request.zone,
            )


def _redacted(request: ChatRequest, turns: Sequence[Turn]) -> dict[str, str]:
    filtered = request.stores and not request.policy.save.secrets
    return redacted_ahead(turn.words for turn in turns if filtered)
