"""Taking in what a person has done to a synced folder: edits, new lines, moves and removals."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from memthru.errors import BadRequest
from memthru.files import markdown, pages, tags
from memthru.files.folders import Folders, Sheet, names_in, read_sheet, slugged_in
from memthru.files.importer import Import
from memthru.files.markdown import Item
from memthru.files.merge import is_emptied, revision_of
from memthru.files.origins import marked
from memthru.files.reader import Report
from memthru.files.readers import workspace
from memthru.fingerprints import Fingerprints
from memthru.forget.guard import Guards
from memthru.memory import drafts
from memthru.memory.drafts import Draft
from memthru.memory.notes import Notes
from memthru.notes import Note, Space, now
from memthru.policy import Policy
from memthru.recall.fragments.options import rules_of
from memthru.save.admit import Screen, without_secrets
from memthru.settings import Settings
from memthru.store import facts, folders
from memthru.store.database import Database
from memthru.store.folders import Agreed

Missing = Literal["keep", "erase", "restore"]
"""What to do about the notes of a file that is missing or has been emptied."""

_GIT_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)


@dataclass
class Synced:
    added: int = 0
    edited: int = 0
    forgotten: int = 0
    files_written: int = 0
    conflicts: list[str] = field(default_factory=list)
    unconfirmed: dict[str, int] = field(default_factory=dict)
    """Files that are missing or emptied, each with the number of notes that it held."""
    problems: list[str] = field(default_factory=list)
    """Lines that could not be taken in. They stay in their files."""
    warnings: list[str] = field(default_factory=list)

    @property
    def changed(self) -> bool:
        return bool(self.added or self.edited or self.forgotten or self.files_written)


class Changes:
    """What a person has done to a folder since it was last written."""

    def __init__(
        self,
        space: Space,
        folder: Path,
        db: Database,
        settings: Settings,
        fingerprints: Fingerprints,
        policy: Policy,
        guards: Guards,
        disk: Folders,
        writer: Notes,
    ) -> None:
        self.space, self.db, self.settings, self.fingerprints = space, db, settings, fingerprints
        self.policy, self.guards, self.disk, self.writer, self.zone = (
            policy,
            guards,
            disk,
            writer,
            settings.zone,
        )
        self.sheets = {name: _checked(folder / name) for name in names_in(folder)}
        with db.read() as conn:
            # A folder with none of its files left is written afresh.
            self.before = folders.lines(conn, space, folder) if self.sheets else {}
        self.agreed = {name: dict(lines) for name, lines in self.before.items()}
        self.earlier = {id_: line for lines in self.before.values() for id_, line in lines.items()}
        self.revisions = {name: revision_of(sheet.page) for name, sheet in self.sheets.items()}
        self.notes, self.guard = self.disk.notes(space), self.disk.guard(space)
        self.taken: defaultdict[str, dict[tuple[str | None, str], str]] = defaultdict(dict)
        self.seen: defaultdict[str, set[str]] = defaultdict(set)
        """For each note, the files that have its line."""
        self.done = Synced()
        self.done.warnings += [
            f"{name} is not synced, and no forget reaches it; a day's file is named by its date alone"
            for name in slugged_in(folder)
        ]

    def take_in(self, missing: Missing) -> set[str]:
        """Store the edits and the new lines, and return the ids of the notes that are to be forgotten."""
        lines = [(name, item) for name, sheet in self.sheets.items() for item in markdown.items(sheet.page)]
        self._adopt([(name, item) for name, item in lines if item.id and item.id not in self.notes])
        new = []
        # A line that was copied to start another has the same tag. The one that is unchanged keeps it.
        for name, item in sorted(lines, key=lambda line: not self._unchanged(*line)):
            if item.id is None or (name in self.seen.get(item.id, ()) and not self._unchanged(name, item)):
                new.append((name, item))
            elif item.text and item.id in self.notes and self.notes[item.id].hidden != "held":
                self.seen[item.id].add(name)
                with self._reporting(name, item):
                    self._known(name, item, self.notes[item.id])
        unseen = {
            (name, pages.line_of(note)): note.id
            for note in (self.notes.values() if new else ())
            for name in pages.files_of(note, self.zone)
            if name not in self.seen.get(note.id, ())
        }
        for name, item in new:
            with self._reporting(name, item):
                self._new(name, item, unseen)
        return {id_ for name in self.before for id_ in self._removed(name, missing)}

    @contextmanager
    def _reporting(self, name: str, item: Item) -> Iterator[None]:
        try:
            yield
        except BadRequest as error:
            self.done.problems.append(f"{name}, line {item.line}: {error.message}")

    def _last_agreed(self, name: str, id_: str) -> str | None:
        line = self.before.get(name, {}).get(id_) or self.earlier.get(id_)
        return line.mark if line else None

    def _unseen_here(self, name: str, id_: str) -> bool:
        """The file is an older copy, from an editor or from git, that never held the line as it is now."""
        line, revision = self.before.get(name, {}).get(id_), self.revisions.get(name)
        return line is not None and revision is not None and line.since > revision

    def _unchanged(self, name: str, item: Item) -> bool:
        if item.id is None or item.id not in self.notes:
            return False
        mark = self.disk.mark(item.text)
        return mark == self._last_agreed(name, item.id) or item.text == pages.line_of(self.notes[item.id])

    def _adopt(self, lines: list[tuple[str, Item]]) -> None:
        """Tagged lines that this space has never had: the folder comes from another installation."""
        found: dict[str, Note] = {}
        for name, item in lines:
            id_ = item.id or ""
            if id_ in self.earlier or self.guard.erased_note(id_):
                self.done.warnings.append(f"{name}, line {item.line}: removed, since its note was forgotten")
            elif item.text:
                found.setdefault(id_, workspace.note_of(name, item, self.zone))
                self.before.setdefault(name, {})[id_] = Agreed(self.disk.mark(item.text))
        if found:
            report = Report()
            job = Import(self.db, self.guards, self.space, self.policy, report, lambda: None)
            job.run(marked(found.values(), self.fingerprints, distinct=True))
            self.agreed = {name: dict(lines) for name, lines in self.before.items()}
            self.done.added += report.added
            self.notes = self.disk.notes(self.space)

    def _known(self, name: str, item: Item, note: Note) -> None:
        if not self._unchanged(name, item):
            text = self._scrubbed(name, item, self.guard.found(pages.line_of(note)))
            same_in_memory = self.disk.mark(pages.line_of(note)) == self._last_agreed(name, note.id)
            if same_in_memory and not self._unseen_here(name, note.id) and pages.files_of(note, self.zone):
                edited = self.writer.edit(note.id, reclaim=False, **pages.edits_of(note, text))
                self.done.edited += edited != note
                note = self.notes[note.id] = edited
            elif text != pages.line_of(note):
                self._keep_both(name, item, note, text)
        if name == pages.PINS and not (note.pinned or note.hidden or note.id in self.before.get(name, ())):
            self.notes[note.id] = self.writer.pin(note.id)
            self.done.edited += 1
        since = self.before.get(name, {}).get(note.id, Agreed("")).since
        self.agreed.setdefault(name, {})[note.id] = Agreed(self.disk.mark(item.text), since)

    def _keep_both(self, name: str, item: Item, note: Note, text: str) -> None:
        """Memory's version keeps the line, and the file's becomes a new note that replaces nothing."""
        fields = {"text": text, "time": note.time, "pinned": name == pages.PINS}
        fields |= tags.fields_of(tags.words_of(note), self.zone)
        if note.kind == "fragment":
            fields |= {"kind": "fragment", "keywords": note.keywords, "category": note.category}
            fields |= {"text": note.text, "options": rules_of(note.options).stored()} | pages.edits_of(
                note, text
            )
        elif note.kind == "fact":
            fields["kind"] = "fact"
        copy = self.writer.add(Draft(**fields))  # type: ignore[arg-type]
        self.done.conflicts.append(
            f"{name}, line {item.line}: changed here and in memory; {note.id} is memory's and {copy.id} is yours"
        )

    def _new(self, name: str, item: Item, unseen: dict[tuple[str, str], str]) -> None:
        """A line that says what a note says already has only lost its tag."""
        id_ = unseen.pop((name, item.text), None) or self.taken[name].get((item.id, item.text))
        if id_ is None:
            today = now().astimezone(self.zone)
            clock = item.clock or ((today.hour, today.minute) if pages.day_of(name) == today.date() else None)
            bare = Item(self._scrubbed(name, item), clock=clock)
            # A line that was copied to start another must not be shown more widely than the first.
            guarded: dict[str, Any] = {mark: True for mark in ("internal", "sensitive") if mark in item.about}
            draft = Draft(**workspace.described(name, bare, self.zone), **guarded)
            written = without_secrets(
                drafts.written(draft, self.settings), Screen(None, self.policy.save.secrets)
            )
            id_ = unseen.pop((name, pages.line_of(written)), None)
        if id_ is None:
            note = self.writer.add(replace(draft, many=self._is_list(draft)))
            self.done.added += 1
            if name not in pages.files_of(note, self.zone) and note.kind == "journal":
                self.done.warnings.append(
                    f"{name}, line {item.line}: has no keyword, so it went to the journal"
                )
            id_ = note.id
        self.seen[id_].add(name)
        self.taken[name][item.id, item.text] = id_

    def _is_list(self, draft: Draft) -> bool:
        """A typed line has no tag to say that its key holds a list, so a third dog follows the other two."""
        if draft.key is None:
            return False
        with self.db.read() as conn:
            return any(
                fact.many for fact in facts.of_key(conn, self.space, draft.subject or "user", draft.key)
            )

    def _scrubbed(self, name: str, item: Item, exempt: tuple[str, ...] = ()) -> str:
        text = self.guard.scrub(item.text, exempt)
        if text != item.text:
            self.done.warnings.append(
                f"{name}, line {item.line}: holds a forgotten value, which was left out"
            )
        return text

    def _removed(self, name: str, missing: Missing) -> Iterator[str]:
        """The notes to forget because their lines have left this file. A line that moved is not one."""
        had = [
            self.notes[id_]
            for id_ in self.before[name]
            if id_ in self.notes and not self._unseen_here(name, id_)
        ]
        had = [note for note in had if name in pages.files_of(note, self.zone)]
        gone = [note for note in had if name not in self.seen.get(note.id, ())]
        lost = [note for note in gone if not self._moved(note)]
        page = self.sheets[name].page if name in self.sheets else []
        if not is_emptied(page, len(had), len(lost)):
            lost = [note for note in lost if self.before[name][note.id].unconfirmed]
        if lost and missing != "erase":
            doubtful = {note.id for note in lost}
            gone = [note for note in gone if note.id not in doubtful]
            if missing == "restore":
                self.agreed[name] = {
                    id_: line for id_, line in self.agreed[name].items() if id_ not in doubtful
                }
            else:
                self.done.unconfirmed[name] = len(lost)
        for note in gone:
            if name == pages.PINS and (self._moved(note) or len(pages.files_of(note, self.zone)) > 1):
                self.writer.pin(note.id, pinned=False)
                self.done.edited += 1
            elif self._moved(note):
                del self.agreed[name][note.id]
            elif self.disk.mark(pages.line_of(note)) == self._last_agreed(name, note.id):
                yield note.id
            else:
                del self.agreed[name][note.id]
                self.done.conflicts.append(
                    f"{name}: {note.id} was removed here and changed in memory; it stays"
                )

    def _moved(self, note: Note) -> bool:
        return any(note.id not in self.before.get(name, ()) for name in self.seen.get(note.id, ()))


def _checked(path: Path) -> Sheet:
    sheet = read_sheet(path)
    if found := _GIT_CONFLICT.search(sheet.text):
        line = sheet.text.count("\n", 0, found.start()) + 1
        raise BadRequest(f"{path}, line {line}: a merge conflict of git's; settle it, then sync again")
    if pages.is_later(sheet.text):
        raise BadRequest(f"{path} was written by a later memthru; upgrade this one")
    return sheet
