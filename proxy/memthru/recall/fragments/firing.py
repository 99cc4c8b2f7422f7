"""Which of a space's fragments fire on a turn."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from memthru.notes import FORGOTTEN, Note
from memthru.recall.fragments.options import FragmentOptions, rules_of
from memthru.recall.fragments.patterns import Patterns, is_pattern
from memthru.text.keywords import Words, caseless, tidy

_BYTES_A_KEY = 400
_BYTES_A_PATTERN = 8000


class Fired(NamedTuple):
    id: str
    keyword: str | None
    """The keyword that matched, as it was written; None for a fragment that is always on."""


class _Key(NamedTuple):
    how: Literal["folded", "cased", "pattern"]
    text: str
    whole: bool


class _Entry(NamedTuple):
    id: str
    seq: int
    rules: FragmentOptions
    primary: dict[_Key, str]
    secondary: tuple[_Key, ...]


class FragmentMatcher:
    """One space's keywords. `fire` may run in any thread while another runs `apply`."""

    def __init__(self) -> None:
        self._table = _Table({}, None)

    @property
    def nbytes(self) -> int:
        return self._table.nbytes

    def apply(self, changed: Sequence[Note], removed: Iterable[str] = ()) -> None:
        """Take in notes of any kind that are new, edited or hidden, and the ids of those that are gone."""
        known = self._table.entries
        updates = {note.id: _entry(note) for note in changed if note.kind == "fragment" or note.id in known}
        updates |= {note_id: None for note_id in removed if note_id in known}
        if any(known.get(note_id) != entry for note_id, entry in updates.items()):
            entries = {note_id: entry for note_id, entry in {**known, **updates}.items() if entry}
            self._table = _Table(entries, self._table)

    def fire(self, texts: Sequence[str], scan_depth: int) -> list[str]:
        """The ids of the fragments that fire on these messages, given newest first."""
        return [fired.id for fired in self.explain(texts, scan_depth)]

    def explain(self, texts: Sequence[str], scan_depth: int) -> list[Fired]:
        """Each once: the always-on first, then by priority, then those of the newest message."""
        table = self._table
        if not table.entries:
            return []
        found = table.find(texts[: max(scan_depth, table.deepest)])
        fired = {entry.id: (entry, 0, Fired(entry.id, None)) for entry in table.always}
        for key, age in found.items():
            for entry in table.by_key.get(key, ()):
                depth = scan_depth if entry.rules.scan_depth is None else entry.rules.scan_depth
                if entry.id not in fired and age < depth and _secondary_agrees(entry, found, depth):
                    fired[entry.id] = (entry, age, Fired(entry.id, entry.primary[key]))
        ranked = sorted(
            fired.values(),
            key=lambda hit: (not hit[0].rules.always, -hit[0].rules.priority, hit[1], hit[0].seq),
        )
        return [hit[2] for hit in ranked]


class _Table:
    """The matchers for one set of fragments. It is replaced whole, and keeps the matchers that still fit."""

    def __init__(self, entries: dict[str, _Entry], old: "_Table | None") -> None:
        self.entries = entries
        self.always = [entry for entry in entries.values() if entry.rules.always]
        self.deepest = max((entry.rules.scan_depth or 0 for entry in entries.values()), default=0)
        self.by_key: dict[_Key, list[_Entry]] = {}
        self.texts: defaultdict[str, set[str]] = defaultdict(set)
        for entry in entries.values():
            for key in entry.primary:
                self.by_key.setdefault(key, []).append(entry)
            for key in (*entry.primary, *entry.secondary):
                self.texts[key.how].add(key.text)

        def same(how: str) -> bool:
            return old is not None and old.texts[how] == self.texts[how]

        self.folded: Words = old.folded if old and same("folded") else Words(self.texts["folded"])
        self.cased: Words = old.cased if old and same("cased") else Words(self.texts["cased"])
        self.patterns: Patterns = old.patterns if old and same("pattern") else Patterns(self.texts["pattern"])
        self.nbytes = self.folded.nbytes + self.cased.nbytes + _BYTES_A_KEY * len(self.by_key)
        self.nbytes += _BYTES_A_PATTERN * len(self.texts["pattern"])

    def find(self, texts: Sequence[str]) -> dict[_Key, int]:
        """Each key that matches, with the place of the newest message that holds it."""
        found: dict[_Key, int] = {}
        for age, text in enumerate(texts):
            tidied = tidy(text.replace(FORGOTTEN, "…"))
            keys = [_Key("pattern", pattern, False) for pattern in self.patterns.find(text)]
            for word, whole in self.folded.find(caseless(tidied)).items():
                keys += _Key("folded", word, False), _Key("folded", word, whole)
            for word, whole in self.cased.find(tidied).items():
                keys += _Key("cased", word, False), _Key("cased", word, whole)
            for key in keys:
                found.setdefault(key, age)
        return found


def _entry(note: Note) -> _Entry | None:
    rules = rules_of(note.options)
    if note.kind != "fragment" or note.hidden or not rules.enabled:
        return None
    primary = {_key(keyword, rules): keyword for keyword in note.keywords if tidy(keyword)}
    secondary = tuple(_key(keyword, rules) for keyword in rules.secondary if tidy(keyword))
    return _Entry(note.id, note.seq, rules, primary, secondary)


def _key(keyword: str, rules: FragmentOptions) -> _Key:
    if is_pattern(keyword):
        return _Key("pattern", keyword, False)
    if rules.case_sensitive:
        return _Key("cased", tidy(keyword), rules.whole_words)
    return _Key("folded", caseless(tidy(keyword)), rules.whole_words)


def _secondary_agrees(entry: _Entry, found: Mapping[_Key, int], depth: int) -> bool:
    if not entry.secondary:
        return True
    present = [found.get(key, depth) < depth for key in entry.secondary]
    match entry.rules.logic:
        case "any":
            return any(present)
        case "all":
            return all(present)
        case "not_any":
            return not any(present)
        case "not_all":
            return not all(present)
