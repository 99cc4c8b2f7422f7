"""Which facts an ending ("I sold the boat") or a correction ("I never had one") means."""

from collections.abc import Sequence
from dataclasses import replace

from memthru.notes import Note, new_id
from memthru.save.claims import Status
from memthru.save.reading import Place
from memthru.store.timeline import STATUS, plain
from memthru.text import topics, wording
from memthru.text.quotes import vocabulary, words

_REFERS_BACK = vocabulary("he she him her it that one there")


def is_nothing(value: str | None) -> bool:
    return plain(value) in ("", "none", "no", "false", "unknown", "nothing")


def targets_of(ending: Note, known: Sequence[Note]) -> list[Note]:
    """The current facts that an ending or a correction means, whatever key the extractor gave it."""
    own = [fact for fact in known if fact.subject == ending.subject]
    same_key = [fact for fact in own if fact.key == ending.key]
    wanted = set() if is_nothing(ending.value) else set(words(plain(ending.value)))
    exact = [fact for fact in same_key if plain(fact.value) == plain(ending.value)]
    if exact or not wanted:
        return exact or same_key
    loose = [fact for fact in own if wanted <= set(words(f"{fact.key} {fact.value}"))]
    return [fact for fact in loose if fact.key == ending.key] or [
        fact
        for fact in loose
        if topics.tie_of(fact.key or "") or topics.speaks_of(fact.key or "", ending.quote or "")
    ]


def endings(ending: Note, status: Status, place: Place, known: Sequence[Note]) -> list[Note]:
    sentence = place.sentence
    targets = targets_of(ending, known)
    if wording.is_english(sentence):
        of_key, found = topics.speaks_of(ending.key or "", sentence), set(words(sentence))
        named = bool(place.value) or not found.isdisjoint(words(plain(ending.value)))
        if wording.ENDING.search(sentence):
            borne_out = named or of_key or not found.isdisjoint(_REFERS_BACK)
        else:
            # "Biscuit lives with my aunt now" may end a fact. "I work at Acme" only states it.
            borne_out = (
                named and not of_key and any(plain(fact.quote) != plain(ending.quote) for fact in targets)
            )
        if not borne_out:
            return []
    ending = replace(ending, options=ending.options | {STATUS: status})
    if not targets:
        # The fact may yet arrive, from a job that is behind this one.
        return [ending if place.value else replace(ending, source="inferred")] if ending.value else []
    return [
        replace(ending, id=new_id("n"), key=fact.key, value=fact.value, many=fact.many) for fact in targets
    ]
