"""What is worth pinning because it keeps coming up, and which pins have had their day."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import timedelta

from memthru import tokens
from memthru.notes import Note
from memthru.save.nightly.duplicates import MERGED_INTO
from memthru.save.nightly.snapshot import Said, Snapshot, in_sight, is_keyed, slot_of
from memthru.save.nightly.suggestion import Suggestion, sample
from memthru.store.timeline import STATUS
from memthru.text.dates import periods
from memthru.text.folding import plain
from memthru.text.gist import Gist, gist, is_negative
from memthru.text.remarks import standing_clauses

OCCASIONS = 3
UNMENTIONED = timedelta(days=180)

_ESSENTIAL = 0.7
_TOKENS_A_LINE = 10


def pin_tokens(pin: Note) -> int:
    """What a pin takes of the budget: its words, and its date and source."""
    return tokens.count(pin.text) + _TOKENS_A_LINE


def recurring(snapshot: Snapshot, budget: int) -> Iterator[Suggestion]:
    """Facts, entries and sentences from three separate occasions, the most repeated first, while they fit."""
    found = sorted([*_repeated_notes(snapshot), *_repeated_words(snapshot)], key=lambda s: -s.detail["times"])
    covered = [gist(pin.text) for pin in snapshot.pins]
    cited = {source for pin in snapshot.pins for source in pin.derived_from}
    room = budget - sum(map(pin_tokens, snapshot.pins))
    for suggestion in found:
        text = suggestion.detail.get("text") or suggestion.about[0].text
        stems, cost = gist(text), tokens.count(text) + _TOKENS_A_LINE
        sources = {id_ for note in suggestion.evidence for id_ in (note.id, *note.derived_from)}
        known = any(stems <= other for other in covered) or (not suggestion.about and sources <= cited)
        if cost <= room and not known:
            room -= cost
            covered.append(stems)
            cited |= sources
            yield suggestion


def _repeated_notes(snapshot: Snapshot) -> Iterator[Suggestion]:
    groups = defaultdict(list)
    for note in (*snapshot.facts, *snapshot.journal):
        if note.hidden in (None, "merged") and not note.options.get(STATUS):
            fact = (slot_of(note), plain(note.value))
            groups[fact if is_keyed(note) else note.options.get(MERGED_INTO, note.id)].append(note)
    for group in groups.values():
        shown = next(filter(in_sight, group), None)
        if shown and not shown.pinned and (times := snapshot.occasions(group)) >= OCCASIONS:
            same = (slot_of(shown), plain(shown.value if is_keyed(shown) else shown.text))
            yield Suggestion(
                kind="pin",
                reason="recurring",
                identity=same,
                about=[shown],
                evidence=sample(group),
                detail={"times": times},
            )


def _repeated_words(snapshot: Snapshot) -> Iterator[Suggestion]:
    groups: defaultdict[Gist, list[Said]] = defaultdict(list)
    for said in snapshot.sentences:
        for clause in standing_clauses(said.text):
            groups[gist(clause)].append(Said(clause, said.message, said.gist))
    for stems, group in groups.items():
        negative = is_negative(group[-1].text)
        agreeing = [said for said in group if is_negative(said.text) == negative]
        messages = [said.message for said in agreeing]
        if stems and (times := snapshot.occasions(messages)) >= OCCASIONS:
            words = agreeing[0].text
            yield Suggestion(
                kind="pin",
                reason="recurring",
                identity=(str(negative), *map(str, sorted(stems))),
                evidence=sample(messages),
                detail={"times": times, "text": f"{words[0].upper()}{words[1:]}."},
            )


def to_unpin(snapshot: Snapshot, budget: int, declined: Callable[[Suggestion], bool]) -> Iterator[Suggestion]:
    """The stale pins; then, while the rest pass the budget, the least needed that a person has not kept."""
    rest = []
    for pin in snapshot.pins:
        stale = _stale(snapshot, pin)
        if stale and not declined(stale):
            yield stale
        else:
            rest.append(pin)
    total = used = sum(map(pin_tokens, rest))
    for pin in sorted(rest, key=lambda pin: (pin.helpful, pin.importance or 0, pin.time)):
        if used <= budget:
            return
        suggestion = _unpin(pin, "budget", used=total, budget=budget, tokens=pin_tokens(pin))
        if not declined(suggestion):
            used -= pin_tokens(pin)
            yield suggestion


def _stale(snapshot: Snapshot, pin: Note) -> Suggestion | None:
    if pin.past:
        same_key = (fact for fact in snapshot.facts if is_keyed(fact) and slot_of(fact) == slot_of(pin))
        heirs = [] if pin.many else [fact for fact in same_key if in_sight(fact) and not fact.pinned]
        about = [pin, *heirs[-1:]]
        return Suggestion(kind="unpin", reason="replaced", identity=(pin.id, "replaced"), about=about)
    day, today = snapshot.day(pin), snapshot.now.astimezone(snapshot.zone).date()
    named = periods(pin.text, day)
    if named and all(day < period.last < today for period in named):
        return _unpin(pin, "passed", day=max(period.last for period in named).isoformat())
    since, stems = snapshot.now - UNMENTIONED, gist(pin.text)
    if pin.time < since and pin.helpful <= 0 and (pin.importance or 0) < _ESSENTIAL:
        lately = (said for said in snapshot.sentences if said.message.time >= since)
        if not any(2 * len(stems & said.gist) >= len(stems) for said in lately):
            return _unpin(pin, "unmentioned", days=UNMENTIONED.days)
    return None


def _unpin(pin: Note, reason: str, **detail: object) -> Suggestion:
    return Suggestion(kind="unpin", reason=reason, identity=(pin.id,), about=[pin], detail=dict(detail))
