"""Which facts an ending ("I sold the boat") or a correction ("I never had one") means."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from memthru.notes import Note
from memthru.save.extraction.batch import Evidence
from memthru.save.extraction.claims import Status
from memthru.store.timeline import STATUS, ending_of
from memthru.text import fact_keys, grammar
from memthru.text.detection import is_english
from memthru.text.folding import plain
from memthru.text.intents import CUTOFF, Intent
from memthru.text.people import relation_of
from memthru.text.remarks import ends_a_thing
from memthru.text.words import STOP_WORDS, split_words

_PLAIN_WORDS = 6


def is_nothing(value: str | None) -> bool:
    return plain(value) in ("", "...", "none", "no", "false", "unknown", "nothing")


def targets_of(ending: Note, known: Sequence[Note]) -> list[Note]:
    """The current facts that an ending or a correction means, whatever key the extractor gave it."""
    own = [fact for fact in known if fact.subject == ending.subject]
    same_key = [fact for fact in own if fact.key == ending.key]
    wanted = set() if is_nothing(ending.value) else set(split_words(plain(ending.value)))
    exact = [fact for fact in same_key if plain(fact.value) == plain(ending.value)]
    if exact or not wanted:
        return exact or same_key
    loose = [fact for fact in own if wanted <= set(split_words(f"{fact.key} {fact.value}"))]
    elsewhere = (
        fact
        for fact in loose
        if relation_of(fact.key or "") or fact_keys.speaks_of(fact.key or "", ending.quote or "")
    )
    # A value that is not in the user's words was copied from the known facts, perhaps loosely.
    copied = wanted - STOP_WORDS - set(split_words(ending.quote or ""))
    reworded = [fact for fact in same_key if 2 * len(copied & {*split_words(fact.value or "")}) > len(copied)]
    return [fact for fact in loose if fact.key == ending.key] or list(elsewhere) or reworded


def endings(
    ending: Note,
    status: Status,
    evidence: Evidence,
    known: Sequence[Note],
    intents_of: Callable[[str], Mapping[Intent, float]],
) -> list[Note]:
    targets = targets_of(ending, known)
    if _invented(ending, evidence, targets, intents_of(evidence.sentence)):
        return []
    ending = replace(ending, options=ending.options | {STATUS: status})
    if not targets:
        # The fact may yet arrive, from a job that is behind this one.
        return [ending if evidence.value else replace(ending, source="inferred")] if ending.value else []
    return [ending_of(fact, ending) for fact in targets]


def _invented(
    ending: Note, evidence: Evidence, targets: Sequence[Note], heard: Mapping[Intent, float]
) -> bool:
    """Most endings are told indirectly, so one is refused only where the words speak against it."""
    sentence = evidence.sentence
    if any(plain(fact.quote) == plain(ending.quote) for fact in targets):
        return True
    found, of_key = set(split_words(sentence)), fact_keys.speaks_of(ending.key or "", sentence)
    named = bool(evidence.value) or not found.isdisjoint(set(split_words(plain(ending.value))) - STOP_WORDS)
    if ends_a_thing(sentence):
        return not (named or of_key)
    if max(heard["change"], heard["revoke"]) >= CUTOFF or grammar.ENDING.search(sentence):
        return False
    # "Biscuit lives with my aunt now" may end a fact. "I work at Acme" only states it.
    if named:
        return of_key and is_english(sentence)
    return len(found) <= _PLAIN_WORDS and (
        heard["statement"] >= CUTOFF or not grammar.states_something(sentence)
    )
