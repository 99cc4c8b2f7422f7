"""What a forget will remove and cut, worked out before anything is touched; and carrying that out."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from memthru.fingerprints import Fingerprints
from memthru.forget.cutting import FORGET, fields_holding, suggestions_holding, without
from memthru.forget.echoes import echoes, repeating
from memthru.forget.finder import Finder, Values, cut
from memthru.forget.targets import Target
from memthru.notes import Note, Space
from memthru.store import copies, erasures, facts, notes, reviews, summaries, timeline
from memthru.store.database import Change, Connection
from memthru.store.erasures import STORES, Extent, Reach
from memthru.text.folding import plain, squash
from memthru.text.spellings import Proper
from memthru.text.values import is_distinctive, is_everyday

_MOST_ECHOED = 200


@dataclass
class Plan:
    whole: dict[str, Note] = field(default_factory=dict)
    """The notes that go."""
    cuts: dict[str, tuple[Note, dict[str, Any]]] = field(default_factory=dict)
    """The notes that stay, each with its new fields."""
    chosen: list[str] = field(default_factory=list)
    """Of those that go, the ones that were named, and not found by a value."""
    marks: dict[str, Extent] = field(default_factory=dict)
    suggestions: list[str] = field(default_factory=list)
    everything: bool = False
    review: str | None = None
    """The held forget that it answers."""

    @property
    def notes(self) -> list[Note]:
        return [*self.whole.values(), *(note for note, _ in self.cuts.values())]

    @property
    def left(self) -> dict[str, str]:
        """By id, the text that is left of the notes that stay."""
        return {id_: changes.get("text", note.text) for id_, (note, changes) in self.cuts.items()}

    @property
    def changes(self) -> list[tuple[Note, Note | None]]:
        """Each note as it is, and as it will be."""
        cut = [(note, replace(note, **changes)) for note, changes in self.cuts.values()]
        return [*((note, None) for note in self.whole.values()), *cut]

    def counts(self, conn: Connection, space: Space) -> Counter[str]:
        """By store. A note's keyword postings and graph entries are made from its row, and go with it."""
        counts = Counter(STORES[note.kind] for note in self.notes)
        counts["vectors"] = copies.count_vectors(conn, space, [*self.whole, *self.cuts])
        counts.update(
            copies.count_history(conn, space) if self.everything else {"reviews": len(self.suggestions)}
        )
        return counts


def marks_of(note: Note, extent: Extent, fingerprints: Fingerprints) -> dict[str, Extent]:
    """By these a note is known when an app resends it, or an old export brings it back."""
    marks = [note.link, note.origin, fingerprints.mark("note", note.id)]
    chat = note.link and note.conversation and fingerprints.mark("erased from", note.conversation)
    return dict.fromkeys(filter(None, [*marks, chat]), extent)


def fact_marks(fact: Note, fingerprints: Fingerprints) -> list[str]:
    """A model may word the key differently when it reads a message again, so the source counts too."""
    value = plain(fact.value)
    places = (notes.slot(fact.subject or "user", fact.key) or "", *fact.derived_from)
    return [fingerprints.mark("fact", place, value) for place in places]


def words_of(target: Target, fingerprints: Fingerprints) -> Values:
    """A finder for a target's values and passages, whose tombstones reach only as far as they are sure."""
    reach: dict[str, Reach] = {passage.text: "sources" for passage in target.passages}
    for value in target.values:
        if isinstance(value, Proper) and is_everyday(value):
            reach[value] = "prose"  # A dog called Max is not in `Max(a, b)`.
        else:
            reach[value] = "all" if is_distinctive(value) else "prose" if target.named else "sources"
    return Values(reach, fingerprints, reach)


def plan_for_target(
    conn: Connection,
    space: Space,
    fingerprints: Fingerprints,
    target: Target,
    words: Values,
    holding: Iterable[str],
    up_to: int | None = None,
) -> Plan:
    """`holding` names the notes in which a search found one of the target's values."""
    if target.everything:
        return plan_for_everything(conn, space, fingerprints, up_to)
    cut_from = list(notes.get(conn, space, (passage.note_id for passage in target.passages)).values())
    cut_from += [
        reply for one in cut_from if one.source == "said" for reply in copies.replies_to(conn, space, one)
    ]
    found = notes.get(conn, space, holding) | {note.id: note for note in cut_from}
    chosen = list(notes.get(conn, space, target.ids).values())
    chosen += [] if target.clear else repeating(conn, space, chosen[:_MOST_ECHOED])
    held = [note for note in found.values() if fields_holding(note, words)]
    return plan_for(conn, space, fingerprints, words, held, chosen)


def plan_for(
    conn: Connection,
    space: Space,
    fingerprints: Fingerprints,
    finder: Finder,
    holding: Sequence[Note],
    chosen: Collection[Note] = (),
) -> Plan:
    """Cut the finder's values out of the notes `holding` them, and remove the `chosen` ones whole."""
    plan = Plan(whole=_with_offspring(conn, space, [*chosen, *echoes(conn, space, holding, finder)]))
    plan.chosen = [note.id for note in chosen]
    for note in plan.whole.values():
        plan.marks |= marks_of(note, "whole", fingerprints)
    touched = [note for note in holding if note.id not in plan.whole]
    for note in touched:
        if (changes := without(note, finder)) is None:
            plan.whole[note.id] = note
        else:
            plan.cuts[note.id] = note, changes
    sources = {note.id: note for note in touched}
    outlived = [made for made in notes.derived_from(conn, space, sources) if _rests_on(made, sources, finder)]
    for note in outlived:
        plan.cuts.pop(note.id, None)
        plan.whole[note.id] = note
    for note in (*touched, *outlived):
        for mark, extent in marks_of(note, "cut", fingerprints).items():
            plan.marks.setdefault(mark, extent)
    stale = suggestions_about(conn, space, {*plan.whole, *plan.cuts})
    plan.suggestions = list({*stale, *(one.id for one in suggestions_holding(conn, space, finder))})
    return plan


def _with_offspring(conn: Connection, space: Space, chosen: Iterable[Note]) -> dict[str, Note]:
    """The notes, the history and the repeats of the facts among them, and all that was made from any of those."""
    found: dict[str, Note] = {}
    for note in chosen:
        for value in (note, *facts.history(conn, space, note)) if not note.many else (note,):
            found |= {saying.id: saying for saying in facts.sayings(conn, space, value)}
    newest = list(found)
    while newest:
        made = {note.id: note for note in notes.derived_from(conn, space, newest) if note.id not in found}
        found |= made
        newest = list(made)
    return found


def _rests_on(made: Note, sources: Mapping[str, Note], finder: Finder) -> bool:
    """A summary, or a fact, can say in other words what was cut from the message that it was made from."""
    if made.kind != "fact" or not made.quote:
        return made.kind == "summary"
    if hits := finder.hits(made.quote):
        return squash(made.value or "") not in squash(cut(made.quote, hits))
    texts = (sources[id_].text for id_ in made.derived_from if id_ in sources)
    quote = squash(made.quote)
    return any(quote in squash(text) and quote not in squash(cut(text, finder.hits(text))) for text in texts)


def plan_for_everything(
    conn: Connection, space: Space, fingerprints: Fingerprints, up_to: int | None
) -> Plan:
    """With `up_to`, the notes that were stored after that `seq` stay, unless they were made from one that goes."""
    every = copies.outlines(conn, space)
    plan = Plan({note.id: note for note in every if up_to is None or note.seq <= up_to}, everything=True)
    if len(plan.whole) < len(every):
        plan.whole |= {note.id: note for note in notes.derived_from(conn, space, plan.whole)}
    for note in plan.whole.values():
        plan.marks |= marks_of(note, "whole", fingerprints)
    for said, reply in copies.replies_without_notes(conn, space):
        plan.marks[fingerprints.link(said, reply)] = "whole"
    return plan


def plan_for_expiry(conn: Connection, space: Space, fingerprints: Fingerprints, before: float) -> Plan:
    """A batch of the notes from before then. A chat that is still open goes on, but is not stored again."""
    old = copies.older_than(conn, space, before, 1000)
    made = notes.derived_from(conn, space, (note.id for note in old))
    plan = Plan({note.id: note for note in (*old, *(note for note in made if note.kind == "summary"))})
    for note in plan.whole.values():
        plan.marks |= marks_of(note, "cut", fingerprints)
    plan.suggestions = suggestions_about(conn, space, set(plan.whole))
    return plan


def suggestions_about(conn: Connection, space: Space, ids: set[str]) -> list[str]:
    """An open suggestion's words are drawn from its notes."""
    return [
        one.id
        for one in reviews.listed(conn, space)
        if one.kind != FORGET and not ids.isdisjoint(one.note_ids)
    ]


def carry_out(change: Change, plan: Plan, forget_id: str = "") -> None:
    gone = list(plan.whole.values())
    if not plan.everything:
        # A deleted or edited message was never said, so what its facts replaced is current again.
        chosen = set(plan.chosen)
        unsaid = {
            note.id for note in gone if note.id not in chosen and not chosen.isdisjoint(note.derived_from)
        }
        _keep_the_past_past(change, [note for note in gone if note.id not in unsaid])
    notes.remove(change, plan.whole)
    for note, changes in plan.cuts.values():
        notes.update(change, note, **changes)
    erasures.add_marks(change, plan.marks, forget_id)
    if plan.everything:
        copies.remove_history(change)
        return
    for review_id in plan.suggestions:
        reviews.remove(change, review_id)
    facts.settle(change, [note for note in gone if note.kind == "fact"])
    summaries.requeue(change, gone)


def _keep_the_past_past(change: Change, gone: Sequence[Note]) -> None:
    """Forgetting where someone works now must not make their last employer the current one."""
    ids = {note.id for note in gone}
    for subject, key in {(note.subject, note.key) for note in gone if note.key}:
        for fact in facts.of_key(change.conn, change.space, subject, key):
            computed = fact.options.get(timeline.SETTLED, [])
            if fact.id not in ids and (fact.past or fact.hidden == "retracted"):
                fixed = "valid_until" if fact.past else "hidden"
                options = fact.options | {timeline.SETTLED: [name for name in computed if name != fixed]}
                notes.update(change, fact, options=options)
