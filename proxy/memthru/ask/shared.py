"""Recalling from the memories that a chat reads beside its own, into one ranked block."""

from collections.abc import Mapping
from dataclasses import replace

from memthru import tokens
from memthru.notes import ME, read_from
from memthru.policy import Policy
from memthru.recall import block, packing
from memthru.recall.recaller import Query, Recalled, Recaller
from memthru.store.spaces import SpaceState

_OWN = ""


def recall_across(
    recaller: Recaller, own: SpaceState, others: Mapping[str, SpaceState], query: Query, policy: Policy
) -> Recalled:
    """Each space is searched with its own embedder, and the likeliest lines of all get the budget."""
    if not others:
        return recaller.recall(own, query, policy)
    states = {_OWN: own, **others}
    # What is newest in a handbook says nothing of what is going on for the user.
    for_shared = policy.ranked()

    def recall(name: str, budget: int) -> Recalled:
        rules = for_shared if name not in (_OWN, ME) else policy
        found = recaller.recall(states[name], replace(query, budget=budget), rules)
        return replace(found, notes={id_: read_from(note, name) for id_, note in found.notes.items()})

    found = {name: recall(name, query.budget) for name in states}
    # A space that must give up lines packs again, since it knows which of them belong together.
    for name, share in _shares(found, query).items():
        found[name] = recall(name, share)
    return _merged(list(found.values()), query, policy)


def _shares(found: Mapping[str, Recalled], query: Query) -> dict[str, int]:
    """The budget of each space that has more lines than it gets room for."""
    lines = [
        (pick.probability, name, _cost(one, pick.id, query))
        for name, one in found.items()
        for pick in one.picks
        if one.notes[pick.id].kind != "fragment"
    ]
    left, taken, short = query.budget - packing.FRAME, dict.fromkeys(found, 0), set()
    for _, name, cost in sorted(lines, reverse=True):
        if cost <= left:
            left, taken[name] = left - cost, taken[name] + cost
        else:
            short.add(name)
    return {name: taken[name] and packing.FRAME + taken[name] for name in short}


def _merged(found: list[Recalled], query: Query, policy: Policy) -> Recalled:
    """Of two notes with one id, as after the same import into two spaces, the nearer memory's is kept."""
    source = {id_: one for one in reversed(found) for id_ in one.notes}
    picks = [pick for one in found for pick in one.picks if source[pick.id] is one]
    picks.sort(key=lambda pick: -pick.probability)
    notes = {id_: one.notes[id_] for id_, one in source.items()}
    shown = {entry.id: entry for one in found for entry in one.block.shown if source[entry.id] is one}
    ranked = tuple(shown[pick.id] for pick in picks if notes[pick.id].kind != "fragment")
    unanswered = all(one.block.nothing_found for one in found)
    made = replace(found[0].block, shown=ranked, nothing_found=unanswered)
    kept = {entry.id for entry in packing.fitted(made, notes, query.budget).shown}
    left = policy.fragments.budget
    for pick in (pick for pick in picks if notes[pick.id].kind == "fragment"):
        if (cost := _cost(source[pick.id], pick.id, query) - packing.HEADING) <= left:
            left -= cost
            kept.add(pick.id)
    picks = [pick for pick in picks if pick.id in kept]
    return Recalled(
        replace(made, shown=tuple(shown[pick.id] for pick in picks)),
        {id_: notes[id_] for id_ in kept},
        picks,
        found[0].near_misses,
        next((one.degraded for one in found if one.degraded), None),
    )


def _cost(recalled: Recalled, note_id: str, query: Query) -> int:
    shown = next(entry for entry in recalled.block.shown if entry.id == note_id)
    return tokens.count(block.line(recalled.notes[note_id], shown, query.zone)) + packing.HEADING
