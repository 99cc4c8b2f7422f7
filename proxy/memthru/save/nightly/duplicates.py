"""Notes that say the same. Messages are never merged: they are the record of what was said, and when."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from memthru.notes import FORGOTTEN, Note
from memthru.recall.fragments.options import MAX_KEYWORDS, rules_of
from memthru.save.nightly.snapshot import Snapshot, in_sight, is_keyed, slot_of
from memthru.save.nightly.suggestion import Suggestion
from memthru.store import facts, notes
from memthru.store.database import Change
from memthru.text import terms
from memthru.text.dates import periods
from memthru.text.folding import plain
from memthru.text.gist import LONGEST_SENTENCE, Gist, gist, is_negative, wording
from memthru.text.words import words as words_of

MERGED_INTO = "merged_into"
"""The option that names the note which stands in for a hidden duplicate."""

_TRUST = {"written": 3, "said": 2, "replied": 1, "inferred": 0}
_LEAST_STEMS = 2


def twins(snapshot: Snapshot) -> list[list[Note]]:
    """Groups of notes with one wording, each oldest first."""
    groups = defaultdict(list)
    for note in snapshot.statements:
        # Two notes that differed only in what was forgotten are still two notes.
        if FORGOTTEN not in note.text:
            groups[_context(snapshot, note), wording(note.text)].append(note)
    for note in filter(in_sight, snapshot.fragments):
        if FORGOTTEN not in note.text:
            groups[(note.kind, json.dumps(rules_of(note.options).stored())), wording(note.text)].append(note)
    return [group for group in groups.values() if len(group) > 1 and len(_keywords(group)) <= MAX_KEYWORDS]


def _context(snapshot: Snapshot, note: Note) -> tuple[object, ...]:
    """What two notes must share besides their words. "Dentist tomorrow" on two days is two appointments."""
    named = periods(note.text, snapshot.day(note))
    days = tuple((period.first, period.last) for period in named if period.relative)
    return note.kind, plain(note.subject), bool(note.options.get("story")), days


def _keywords(group: Sequence[Note]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(keyword for note in group for keyword in note.keywords))


def best_of(group: Sequence[Note]) -> Note:
    """The one with the best source. It keeps its own words and source, so nothing inferred becomes said."""
    return max(group, key=lambda note: (_TRUST[note.source], -note.time.timestamp()))


def joined(kept: Note, group: Sequence[Note]) -> dict[str, object]:
    """The fields that the note which stays takes from the whole group."""
    first = min(group, key=lambda note: note.time)
    ids = {note.id for note in group}
    sources = (source for note in (kept, *group) for source in note.derived_from if source not in ids)
    weights = [note.importance for note in group if note.importance is not None]
    return {
        "time": first.time,
        "approximate": first.approximate,
        "valid_from": min((note.valid_from for note in group if note.valid_from), default=None),
        "derived_from": tuple(dict.fromkeys(sources)),
        "pinned": any(note.pinned for note in group),
        "confirmed": any(note.confirmed for note in group),
        "importance": max(weights, default=None),
        "helpful": sum(note.helpful for note in group),
        "keywords": _keywords([kept, *group]),
        "category": next((note.category for note in (kept, *group) if note.category), None),
    }


def folded(twin: Note, kept: Note) -> dict[str, object]:
    """A twin is hidden, and counts as derived from the note that stays, so that it is erased with it."""
    return {
        "hidden": "merged",
        "derived_from": (*twin.derived_from, kept.id),
        "options": twin.options | {MERGED_INTO: kept.id},
    }


def merge(change: Change, found: Sequence[Note]) -> int:
    """Fold a group into its best note, leaving out any that changed since it was read."""
    stored = notes.get(change.conn, change.space, (note.id for note in found))
    now = [stored[note.id] for note in found if note.id in stored and stored[note.id].text == note.text]
    group = [note for note in now if in_sight(note)]
    if len(group) < 2:
        return 0
    kept = best_of(group)
    notes.update(change, kept, **joined(kept, group))
    gone = {note.id for note in group} - {kept.id}
    for twin in group:
        if twin.id in gone:
            notes.update(change, twin, **folded(twin, kept))
    for earlier in notes.derived_from(change.conn, change.space, gone):
        if earlier.options.get(MERGED_INTO) in gone:
            notes.update(change, earlier, **folded(earlier, kept))
    return len(gone)


def key_stems(key: str | None) -> tuple[int, ...]:
    """The same for "pet" and "pets", and for "favourite_colour" and "favorite color"."""
    words = [word.replace("our", "or") if len(word) > 5 else word for word in words_of(key or "")]
    return tuple(terms.terms(words)) or (hash(key),)


def respelled_keys(snapshot: Snapshot) -> list[tuple[Note, list[Note]]]:
    """Where one fact stands under two spellings of its key: the first, and every saying under the other."""
    sayings, current = defaultdict(list), defaultdict(list)
    for fact in filter(is_keyed, snapshot.facts):
        sayings[slot_of(fact)].append(fact)
        if in_sight(fact):
            current[plain(fact.subject), key_stems(fact.key), plain(fact.value)].append(fact)
    return [
        (first, sayings.pop(slot_of(other)))
        for first, *others in current.values()
        for other in others
        if slot_of(other) != slot_of(first) and slot_of(other) in sayings and slot_of(first) in sayings
    ]


def respell(change: Change, first: Note, sayings: Sequence[Note]) -> int:
    """Put the sayings under the first one's key. Its history then folds the repeats like any others."""
    ids = [first.id, *(note.id for note in sayings)]
    before = notes.get(change.conn, change.space, ids)
    if before.get(first.id) is None or before[first.id].key != first.key:
        return 0
    moved = [notes.update(change, note, key=first.key) for note in before.values()]
    facts.settle(change, moved)
    after = notes.get(change.conn, change.space, ids)
    return sum(note.hidden is None and after[note.id].hidden == "merged" for note in before.values())


def near_twins(snapshot: Snapshot) -> Iterator[Suggestion]:
    """The same words in another order or form. "Ana owes Bo" is not "Bo owes Ana", so a person decides."""
    groups: defaultdict[tuple[object, Gist, bool], list[Note]] = defaultdict(list)
    for note in snapshot.statements:
        short = len(note.text) <= LONGEST_SENTENCE and FORGOTTEN not in note.text
        if short and len(stems := gist(note.text)) >= _LEAST_STEMS:
            groups[_context(snapshot, note), stems, is_negative(note.text)].append(note)
    for pair in (group[:2] for group in groups.values() if len(group) > 1):
        kept = best_of(pair)
        yield Suggestion(
            kind="merge",
            reason="alike",
            identity=tuple(sorted(note.id for note in pair)),
            about=[*(note for note in pair if note is not kept), kept],
            quotes=[note.text for note in pair],
        )
