"""Fragments that later chats have overtaken."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from memthru.notes import Note
from memthru.recall.fragments import FragmentMatcher
from memthru.save.nightly.snapshot import Said, Snapshot, in_sight, is_keyed, slot_of
from memthru.save.nightly.suggestion import Suggestion
from memthru.text import quotes
from memthru.text.gist import gist
from memthru.text.remarks import tells_of_change


def outdated(snapshot: Snapshot, declined: Callable[[Suggestion], bool]) -> Iterator[Suggestion]:
    """One for each fragment: a changed fact that it still quotes, or else the newest news of its subject."""
    fragments = {note.id: note for note in snapshot.fragments if in_sight(note)}
    keywords = FragmentMatcher()
    keywords.apply([replace(note, options=note.options | {"always": False}) for note in fragments.values()])
    found: defaultdict[str, list[Suggestion]] = defaultdict(list)
    for said in snapshot.sentences:
        if tells_of_change(said.text):
            for fragment in map(fragments.__getitem__, keywords.fire([said.text], 1)):
                if said.message.time > fragment.time and said.gist - gist(
                    " ".join((fragment.text, *fragment.keywords))
                ):
                    found[fragment.id].append(_from_news(snapshot, fragment, said))
    for old, new in _changes(snapshot):
        for fragment in map(fragments.__getitem__, keywords.fire([f"{new.subject}. {old.value}"], 1)):
            if new.time > fragment.time and (suggestion := _from_fact(snapshot, fragment, old, new)):
                found[fragment.id].append(suggestion)
    for suggestions in found.values():
        # The message behind a declined fact must not come back as news.
        settled = {source for s in suggestions if declined(s) for source in s.identity[1:]}
        fresh = [s for s in suggestions if settled.isdisjoint(s.identity[1:])]
        yield from fresh[-1:]


def _changes(snapshot: Snapshot) -> Iterator[tuple[Note, Note]]:
    single = [fact for fact in snapshot.facts if is_keyed(fact) and not fact.many and fact.hidden is None]
    current = {slot_of(fact): fact for fact in single if not fact.past}
    for old in single:
        if old.past and old.value and (new := current.get(slot_of(old))) and new.value:
            yield old, new


def _from_news(snapshot: Snapshot, fragment: Note, said: Said) -> Suggestion:
    day = snapshot.day(said.message)
    return Suggestion(
        kind="update",
        reason="news",
        identity=(fragment.id, said.message.id),
        about=[fragment],
        evidence=[said.message],
        quotes=[f"{day}: {said.text}"],
        detail={"text": f'{fragment.text}\nUpdate: on {day} the user said: "{said.text}"'},
    )


def _from_fact(snapshot: Snapshot, fragment: Note, old: Note, new: Note) -> Suggestion | None:
    places = quotes.find(old.value or "", fragment.text)
    # A fragment that defines the old value is still true of it.
    defines_it = any(quotes.find(old.value or "", keyword) for keyword in fragment.keywords)
    if not places or defines_it or quotes.find(new.value or "", fragment.text):
        return None
    text = fragment.text
    for start, end in reversed(places):
        text = f"{text[:start]}{new.value}{text[end:]}"
    return Suggestion(
        kind="update",
        reason="fact",
        identity=(fragment.id, new.id, *new.derived_from),
        about=[fragment],
        evidence=[old, new],
        quotes=[f"{snapshot.day(fact)}: {fact.text}" for fact in (old, new)],
        detail={"text": text},
    )
