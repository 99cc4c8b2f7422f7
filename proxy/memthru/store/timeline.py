"""Which sayings of one subject and key still hold. Pure: the same sayings give the same answer in any order.

Every saying is a note of its own, and so is each ending and correction. What follows from them (hidden,
`valid_until`, `confirmed`) is listed in the note's options, so that it can be undone when a saying is withdrawn.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from memthru.notes import Note, new_id
from memthru.text.folding import plain

STATUS = "status"
"""The option that makes a saying an ending ("ended") or a correction ("false")."""
ORDER = "order"
"""The option that orders sayings of the same time: the `seq` of their message."""
SETTLED = "settled"

_UNSET: dict[str, Any] = {"hidden": None, "valid_until": None, "confirmed": False}


def trusted(fact: Note) -> bool:
    """The user said it, or a person wrote or confirmed it."""
    return fact.source in ("said", "written") or fact.confirmed or fact.pinned


def ending_of(fact: Note, words: Note) -> Note:
    """The saying by which these words, which have a status, end or correct this fact."""
    matter = {name: getattr(fact, name) for name in ("subject", "key", "value", "many", "text")}
    return replace(as_said(words), id=new_id("n"), role=fact.role, until=None, **matter)


def as_said(fact: Note) -> Note:
    """The saying without what other sayings made of it."""
    if not isinstance(fact.options.get(SETTLED), list):
        return fact
    fields = [name for name in _UNSET if name in fact.options[SETTLED]]
    if fact.hidden in ("withdrawn", "held") and "hidden" in fields:
        fields.remove("hidden")
    options = {name: value for name, value in fact.options.items() if name != SETTLED}
    return replace(fact, options=options, **{name: _UNSET[name] for name in fields})


def arrange(facts: Iterable[Note]) -> list[Note]:
    """The facts as they now stand. Those that something else has hidden take no part and are left out."""
    sayings = sorted((fact for fact in map(as_said, facts) if fact.hidden is None), key=_when)
    outcome: dict[str, dict[str, Any]] = {fact.id: {} for fact in sayings}
    _correct(sayings, outcome)

    current: dict[str, Note] = {}
    seen: set[str] = set()
    for fact in sayings:
        if outcome[fact.id] or fact.valid_until is not None:
            continue
        value = plain(fact.value)
        if fact.options.get(STATUS) == "ended":
            _close(current, [held for held in current if held == value or not value], fact, outcome)
            # "I used to live in Ghent" may be all that was ever said of Ghent.
            alone = value and value not in seen
            outcome[fact.id] = {"valid_until": fact.time} if alone else {"hidden": "merged"}
        elif value in current:
            current[value] = _repeat(current[value], fact, outcome)
        elif fact.many or trusted(fact) or not any(map(trusted, current.values())):
            _close(current, [] if fact.many else list(current), fact, outcome)
            current[value] = fact
        else:
            outcome[fact.id] = {"hidden": "merged"}
            continue
        seen.add(value)
    return [_with(fact, outcome[fact.id]) for fact in sayings]


def _when(fact: Note) -> tuple[Any, ...]:
    order = fact.options.get(ORDER)
    return fact.time, order if isinstance(order, int) else fact.seq, fact.seq


def _correct(sayings: list[Note], outcome: dict[str, dict[str, Any]]) -> None:
    """A corrected fact was never true, so it is no part of the history and has replaced nothing."""
    for place, correction in enumerate(sayings):
        if correction.options.get(STATUS) != "false":
            continue
        outcome[correction.id] = {"hidden": "merged"}
        value = plain(correction.value)
        for fact in sayings[:place]:
            meant = not value or plain(fact.value) == value
            if meant and not outcome[fact.id] and (trusted(correction) or not trusted(fact)):
                outcome[fact.id] = {"hidden": "retracted"}


def _close(current: dict[str, Note], values: list[str], by: Note, outcome: dict[str, dict[str, Any]]) -> None:
    for value in values:
        if trusted(by) or not trusted(current[value]):
            outcome[current.pop(value).id]["valid_until"] = by.time


def _repeat(first: Note, again: Note, outcome: dict[str, dict[str, Any]]) -> Note:
    """One of two sayings of a value stays in sight: the first, unless the second has the better source."""
    better = (again.pinned, trusted(again)) > (first.pinned, trusted(first))
    kept, folded = (again, first) if better else (first, again)
    outcome[folded.id] = {"hidden": "merged"}
    if trusted(again):
        outcome[kept.id]["confirmed"] = True
    return kept


def _with(fact: Note, outcome: dict[str, Any]) -> Note:
    changes = {name: value for name, value in outcome.items() if getattr(fact, name) != value}
    return replace(fact, options=fact.options | {SETTLED: sorted(changes)}, **changes) if changes else fact
