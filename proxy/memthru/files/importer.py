"""Storing an import in short transactions, and taking all of it back if it does not finish."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from memthru import tokens
from memthru.errors import Conflict, NotFound, StoreError
from memthru.files.reader import Report
from memthru.files.restore import Restore
from memthru.forget.guard import Guards
from memthru.notes import Note, Space, clipped, new_id
from memthru.policy import Policy
from memthru.save.admit import Screen, admit, screened
from memthru.save.limits import Quota
from memthru.store import facts, imports, notes, spaces
from memthru.store.database import Change, Connection, Database, batches
from memthru.text.salience import weigh

ALREADY_HERE = "already in memory"
_HOW_TO_RESTORE = (
    "what was forgotten earlier is left out; to import it too, use --restore (?restore=true in the API)"
)
_PATIENCE = 600
_BATCH_NOTES = 100
_BATCH_CHARACTERS = 200_000
# An app's clock and memthru's differ, and some apps write no time zone.
_SAME_MOMENT = 86_400


@dataclass
class Import:
    db: Database
    guards: Guards
    space: Space
    policy: Policy
    report: Report
    pause: Callable[[], None]
    """Called often, and outside transactions, to let chats go first."""
    on_said: Callable[[str], None] = lambda _id: None
    """Gets the id of each of the user's messages, whether it is new or was here already."""
    restore: Restore | None = None
    """Set if what was forgotten earlier is to be imported too."""
    quota: Quota | None = None

    _id: str = field(init=False, default_factory=lambda: new_id("i"))
    _batch: int = field(init=False, default=0)
    _facts: list[str] = field(init=False, default_factory=list)
    _renamed: dict[str, str] = field(init=False, default_factory=dict)
    """The file's ids of notes that were here already under another, for `derived_from`."""
    _forgotten: set[str] = field(init=False, default_factory=set)
    _previewed: set[int] = field(init=False, default_factory=set)

    def run(self, incoming: Iterable[Note]) -> None:
        if self.report.dry_run:
            self._preview(incoming)
            return
        with _alone(self.db, self.space):
            _undo_all(self.db, self.space)
            self._store(incoming)

    def _preview(self, incoming: Iterable[Note]) -> None:
        """Fill the report and store nothing."""
        for batch in self._batches(incoming):
            with self.db.read() as conn:
                fresh = self._fresh(conn, self._screened(conn, batch))
            for note in fresh:
                marks = {hash(note.origin), hash(note.id)}
                if self._previewed & marks:
                    self.report.skip(ALREADY_HERE)
                else:
                    self._previewed |= marks
                    self._count([note])

    def _store(self, incoming: Iterable[Note]) -> None:
        with self.db.write(self.space) as change:
            imports.log_batch(change, self._id, 0, ())
        try:
            for batch in self._batches(incoming):
                self._write(batch)
            with self.db.write(self.space) as change:
                self._go_on(change)
                undoable = self._batch > 0 and not self.restore
                imports.finish(change, self._id, undoable)
                if self.restore:
                    self.restore.finish(change)
        except BaseException:
            # With the database down too, the batches stay logged and `undo_abandoned` removes them.
            with suppress(StoreError):
                _undo_all(self.db, self.space)
            raise
        self.report.id = self._id if undoable else None
        for ids in batches(self._facts, 50):
            with self.db.write(self.space) as change:
                facts.settle(change, notes.get(change.conn, self.space, ids).values())
            self.pause()

    def _batches(self, incoming: Iterable[Note]) -> Iterator[list[Note]]:
        batch, size = [], 0
        for note in incoming:
            self.pause()
            if not note.text.strip():
                self.report.skip("no text")
            elif note.source == "replied" and not self.policy.save.replies:
                self.report.skip("this memory keeps no replies")
            else:
                batch.append(replace(note, internal=False) if self.space.as_user else note)
                size += len(note.text)
            if len(batch) >= _BATCH_NOTES or size >= _BATCH_CHARACTERS:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def _write(self, batch: list[Note]) -> None:
        # Screening takes most of the time, so it is done first where it holds up no other writer.
        with self.db.read() as conn:
            ready = self._screened(conn, batch)
        with self.db.write(self.space) as change:
            self._go_on(change)
            screen = Screen(
                None if self.restore else self.guards.within(change), keeps_secrets=True, quota=self.quota
            )
            kept = admit(change, self._fresh(change.conn, ready), screen)
            if kept:
                self._batch += 1
                imports.log_batch(change, self._id, self._batch, [note.id for note in kept])
        self._count(kept)
        self._facts += [note.id for note in kept if note.kind == "fact" and note.key]

    def _count(self, added: list[Note]) -> None:
        self.report.kinds.update(note.kind for note in added)
        self.report.examples += [clipped(note.text, 160) for note in added[: 3 - len(self.report.examples)]]
        budget = self.policy.fragments.budget
        for note in added:
            if note.kind == "fragment" and 0 < budget < len(note.text) and tokens.count(note.text) > budget:
                self.report.warn(
                    f"some fragments will not fire, since all of a turn's must fit in {budget} tokens;"
                    " shorten them, or raise [fragments] budget in the policy"
                )

    def _go_on(self, change: Change) -> None:
        if not imports.goes_on(change, self._id):
            raise Conflict("the import was stopped: the memory was erased meanwhile")

    def _screened(self, conn: Connection, batch: list[Note]) -> list[Note]:
        guard = None if self.restore else self.guards.of(spaces.state(conn, self.space), conn)
        screen = Screen(guard, self.policy.save.secrets)
        ready = []
        for note in batch:
            self.pause()
            allowed = screened(conn, self.space, note, screen)
            if allowed is None or not self._forgotten.isdisjoint(note.derived_from):
                self._forgotten.add(note.id)
                self.report.skip("forgotten earlier")
                self.report.warn(_HOW_TO_RESTORE)
            else:
                ready.append(weigh(allowed))
        return ready

    def _fresh(self, conn: Connection, batch: list[Note]) -> list[Note]:
        """The notes that the space does not hold: from an import, under their own id, or from a chat."""
        origins = imports.ids_by_origin(conn, self.space, (note.origin or "" for note in batch))
        taken = imports.taken_ids(conn, self.space, (note.id for note in batch))
        chatted: dict[str | None, list[imports.Recorded]] = {}
        for message in imports.recorded(conn, self.space, (n.fingerprint for n in batch if n.fingerprint)):
            chatted.setdefault(message.link, []).append(message)
        fresh = []
        for note in batch:
            twin = note.id if note.id in taken else origins.get(note.origin or "")
            twin = twin or _same_message(note, chatted.get(note.link, []))
            if note.kind == "message" and note.source == "said" and not note.hidden:
                self.on_said(twin or note.id)
            mends = self.restore is not None and self.restore.add(note, twin)
            if twin:
                if mends:
                    self._count([note])
                else:
                    self.report.skip(ALREADY_HERE)
                if twin != note.id and "memthru" in self.report.formats:
                    self._renamed[note.id] = twin
                continue
            taken.add(note.id)
            origins[note.origin or ""] = note.id
            sources = tuple(self._renamed.get(source, source) for source in note.derived_from)
            fresh.append(note if sources == note.derived_from else replace(note, derived_from=sources))
        return fresh


def _same_message(note: Note, recorded: list[imports.Recorded]) -> str | None:
    for other in recorded:
        later = other.time - note.time.timestamp()
        if abs(later) < _SAME_MOMENT or (other.approximate if later > 0 else note.approximate):
            return other.id
    return None


@contextmanager
def _alone(db: Database, space: Space) -> Iterator[None]:
    """One import at a time in a space, or one could skip as present what the other then takes back."""
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        with imports.turn(db, space) as mine:
            if mine:
                yield
                return
        time.sleep(0.1)
    raise Conflict("another import into this memory is still running; try again when it is done")


def undo(db: Database, space: Space, import_id: str) -> int:
    """Take back a finished import, and return how many notes went. The file can be imported again."""
    with _alone(db, space):
        with db.write(space) as change:
            if not (written := imports.written_by(change.conn, space, import_id)):
                raise NotFound("there is no such import to undo; it may be undone already, or be too old")
            made = notes.derived_from(change.conn, space, written)
            if not all(note.id in written or imports.is_by_product(note) for note in made):
                raise Conflict(
                    "notes that you have written, pinned or confirmed rest on this import, so it was not undone;"
                    " delete those first, or forget what should go"
                )
            before = len(imports.taken_ids(change.conn, space, written))
            imports.reopen(change, import_id)
        _undo_all(db, space)
    with db.read() as conn:
        return before - len(imports.taken_ids(conn, space, written))


def undo_abandoned(db: Database) -> None:
    """Take back the imports whose process died."""
    with db.read() as conn:
        states = [spaces.by_id(conn, space_id) for space_id, _ in imports.unfinished(conn)]
    for state in filter(None, states):
        with imports.turn(db, state.space) as mine:
            if mine:
                _undo_all(db, state.space)


def _undo_all(db: Database, space: Space) -> None:
    """Only for the holder of the space's import lock."""
    with db.read() as conn:
        unfinished = [import_id for space_id, import_id in imports.unfinished(conn) if space_id == space.id]
    for import_id in unfinished:
        more = True
        while more:
            with db.write(space) as change:
                more = imports.undo_batch(change, import_id)
            # SQLite's waiting writers poll, and would never find the gap between two batches.
            time.sleep(0.01)
