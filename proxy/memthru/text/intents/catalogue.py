"""Finds the heads that belong to an embedder among those that ship in `fitted/`."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files

from memthru.text.intents.heads import Floats, Intents

Embed = Callable[[Sequence[str]], Floats]
"""Gives a vector of length 1 for each sentence."""

PROBES = ("Please forget my phone number.", "What shall I cook tonight?", "Meine Schwester wohnt in Köln.")
# Two builds of one model agree more closely than this, and two models far less.
_SAME = 0.97


@cache
def shipped(name: str) -> Intents:
    with files("memthru.text.intents").joinpath("fitted", f"{name}.npz").open("rb") as file:
        return Intents.read(file)


def find(embed: Embed) -> Intents:
    """The embedder's own heads, or else those that read words alone."""
    probes = embed(PROBES)
    for heads in map(shipped, ("english",)):
        if heads.probes.shape == probes.shape and (heads.probes * probes).sum(axis=1).mean() > _SAME:
            return heads
    return shipped("words")
