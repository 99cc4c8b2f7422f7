"""Bringing one file of a synced folder up to date without losing what a person has typed into it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from memthru.files import pages
from memthru.files.markdown import Item, Page
from memthru.forget.guard import Guard
from memthru.store.folders import Agreed

_REVISION = re.compile(r"<!-- revision ([0-9]{1,9}) -->\s*")


def revision_of(page: Page) -> int | None:
    """How often memthru had put lines into the file when this copy was made; None if it does not say."""
    layout = [part for part in page if isinstance(part, str)]
    stamps = [int(found[1]) for line in layout if (found := _REVISION.fullmatch(line))]
    return stamps[0] if stamps else 0 if any(map(pages.is_ours, layout)) else None


def is_emptied(page: Page, had: int, lost: int) -> bool:
    """All its lines are gone. A file's only line can be removed like any other, if its heading is left."""
    headed = any(isinstance(part, str) and part.strip() for part in page)
    return 0 < lost == had and (had > 1 or not headed)


@dataclass
class Merge:
    """Three versions of each line meet here: the file's, memory's, and the one that they last agreed on."""

    name: str
    wanted: Mapping[str, Item]
    """The notes that belong in this file, as memory has them."""
    agreed: Mapping[str, Agreed]
    taken: Mapping[tuple[str | None, str], str]
    """The notes that were just made from lines, by each line's tag and text."""
    forgotten: Callable[[str], bool]
    guard: Guard
    mark: Callable[[str], str]

    agrees: dict[str, Agreed] = field(default_factory=dict)
    """What to remember in place of `agreed`."""
    _placed: set[str] = field(default_factory=set)
    _present: set[str] = field(default_factory=set)
    _next: int = 0

    def of(self, page: Page) -> Page:
        latest = max((line.since for line in self.agreed.values()), default=0)
        revision = revision_of(page)
        revision = latest if revision is None else revision
        self._next, self._placed, self._present = max(latest, revision) + 1, set(), set()
        # A line that this copy once held and now lacks has been removed by a person. It is not put back.
        had = {
            id_: line for id_, line in self.agreed.items() if id_ in self.wanted and line.since <= revision
        }
        self.agrees = dict(had)
        ours = pages.heading(self.name)
        merged = [
            new
            for part in page
            if (new := self._layout(part, ours) if isinstance(part, str) else self._item(part)) is not None
        ]
        if is_emptied(page, len(had), len(had.keys() - self._present)):
            self.agrees |= {id_: line._replace(unconfirmed=True) for id_, line in had.items()}
        added = [self._place(id_) for id_ in self.wanted if id_ not in self._present and id_ not in had]
        if added and all(isinstance(part, str) and not part.strip() for part in merged):
            merged = list(ours)
        latest = max((line.since for line in self.agrees.values()), default=0)
        return [*(_stamped(merged, latest) if latest > revision else merged), *added]

    def _layout(self, line: str, ours: Page) -> str:
        return line if line in ours or _REVISION.fullmatch(line) else self.guard.scrub(line)

    def _item(self, item: Item) -> Item | None:
        if made := self.taken.get((item.id, item.text)):
            return self._place(made, item) if made in self.wanted and made not in self._placed else None
        if item.id is None:
            return item.saying(self.guard.scrub(item.text))
        if self.forgotten(item.id):
            return None
        wanted, agreed = self.wanted.get(item.id), self.agreed.get(item.id)
        if (wanted and wanted.text == item.text) or (agreed and agreed.mark == self.mark(item.text)):
            return self._place(item.id, item) if wanted and item.id not in self._placed else None
        # An edit that the next sync will take in.
        self._present.add(item.id)
        if agreed:
            self.agrees.setdefault(item.id, agreed)
        if wanted and wanted.about != item.about:
            # Its old tag can hold metadata that has been forgotten since.
            item = replace(item, about=wanted.about, raw="")
        return item.saying(self.guard.scrub(item.text, self.guard.found(wanted.text) if wanted else ()))

    def _place(self, id_: str, old: Item | None = None) -> Item:
        item, agreed = self.wanted[id_], self.agreed.get(id_)
        self._placed.add(id_)
        self._present.add(id_)
        news = old is None or (old.id == id_ and old.text != item.text)
        self.agrees[id_] = Agreed(self.mark(item.text), self._next if news else agreed.since if agreed else 0)
        return old if old and replace(old, line=0, raw="") == item else item


def _stamped(page: Page, revision: int) -> Page:
    """With the revision in its old place, or else at the end of the lines that head the file."""
    end = 0
    for at, part in enumerate(page):
        if not isinstance(part, str):
            break
        end = at + 1 if part.strip() else end
    stamp = f"<!-- revision {revision} -->"
    stamped = [stamp if isinstance(part, str) and _REVISION.fullmatch(part) else part for part in page]
    return stamped if stamp in stamped else [*page[:end], stamp, *page[end:]]
