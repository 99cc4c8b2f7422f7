"""What is committed before a reply's last chunk: the turn, its jobs and its trace, in one transaction."""

from memthru.ask import chains
from memthru.ask.headers import injected
from memthru.exchange.preparing import Prepared
from memthru.memory import Memory
from memthru.protocols.dialects import RESPONSES
from memthru.protocols.replies import Reply
from memthru.save.record import Stored
from memthru.store import notes, spaces, traces
from memthru.store.database import Change


def save(memory: Memory, prepared: Prepared, reply: Reply | None) -> None:
    """`reply` is None if it broke off. This may run again after a StoreError, which has written nothing."""
    incoming, trace = prepared.incoming, prepared.trace

    def before(change: Change) -> None:
        # A reply may repeat a note that was erased while it streamed, in words that no tombstone knows.
        if incoming and change.forgets != prepared.forgets:
            shown = injected(trace)
            still = notes.get(change.conn, change.space, shown).values()
            incoming.keeps_reply &= sum(note.hidden != "held" for note in still) == len(set(shown))

    def then(change: Change, stored: Stored) -> None:
        turn = stored.turns[0] if stored.turns else None
        if turn is not None:
            trace.conversation, trace.said_note = turn.conversation, turn.said_note
            trace.reply_notes = [id_ for row in stored.turns for id_ in row.reply_notes.values() if id_]
            spaces.note_turn(change, trace.tokens["trimmed"])
        traces.add(change.conn, trace)
        if prepared.visit.arrival.dialect is RESPONSES:
            place = {"conversation": turn.conversation, "turn": turn.id} if turn else {}
            chains.remember(
                change, memory.fingerprints, prepared.chain, reply, forgets=prepared.forgets, **place
            )

    if incoming is None or prepared.command:
        with memory.db.write(trace.space) as change:
            then(change, Stored())
    else:
        choices = reply.texts if reply else ()
        memory.recorder.store_turn(incoming, prepared.place, prepared.record, choices, then, before)
    memory.worker.wake()
