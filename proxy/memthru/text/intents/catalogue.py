"""Finds the heads that belong to an embedder among those that ship in `fitted/`."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files

from memthru.text.intents.heads import Floats, Heads

Embed = Callable[[Sequence[str]], Floats]
"""Gives a vector of length 1 for each sentence."""

PROBES = ("Please forget my phone number.", "What shall I cook tonight?", "Meine Schwester wohnt in Köln.")
# Two builds of one model agree more closely than this, and two models far less.
_SAME = 0.97


@cache
def shipped(name: str) -> Heads:
    with files("memthru.text.intents").joinpath("fitted", f"{name}.npz").open("rb") as file:
        return Heads.read(file)


def find(embed: Embed) -> Heads | None:
    probes = embed(PROBES)
    for heads in map(shipped, ("english",)):
        if heads.probes.shape == probes.shape and (heads.probes * probes).sum(axis=1).mean() > _SAME:
            return heads
    return None
