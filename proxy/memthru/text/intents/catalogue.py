"""Where an embedder's heads come from: the package's `fitted/`, the user's cache, or a fit that then goes there."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import platformdirs

from memthru.text.intents import examples
from memthru.text.intents.fit import fit
from memthru.text.intents.heads import Floats, Heads
from memthru.text.intents.run_ons import with_run_ons

log = logging.getLogger(__name__)

Embed = Callable[[Sequence[str]], Floats]
"""Gives a vector of length 1 for each sentence."""

BUILT_IN = ("english", "multilingual")
PROBES = ("Please forget my phone number.", "What shall I cook tonight?", "Meine Schwester wohnt in Köln.")
# Two builds of one model agree more closely than this, and two models far less.
_SAME = 0.97
_BATCH = 64


def shipped(name: str) -> Heads:
    with files("memthru.text.intents").joinpath("fitted", f"{name}.npz").open("rb") as file:
        return Heads.read(file)


@cache
def by_words() -> Heads:
    """The heads that need no embedder."""
    return shipped("words")


def find(embed: Embed, name: str) -> Heads | None:
    """The heads of the embedder with this name, unless they have yet to be fitted."""
    probes = embed(PROBES)
    for heads in _candidates(name):
        if heads.probes.shape == probes.shape and (heads.probes * probes).sum(axis=1).mean() > _SAME:
            return heads
    return None


def learn(embed: Embed, name: str, multilingual: bool, stopped: Callable[[], bool]) -> Heads | None:
    """Fit an embedder's heads and cache them. It takes minutes, and gives None soon after `stopped` says so."""
    lines = with_run_ons(examples.load(multilingual=multilingual))
    batches = []
    for start in range(0, len(lines), _BATCH):
        if stopped():
            return None
        batches.append(embed([one.sentence for one in lines[start : start + _BATCH]]))
    fitted = fit(lines, np.concatenate(batches), embed(PROBES), by_words().digest, stopped)
    if fitted is None:
        return None
    path = _cached(name)
    draft = path.with_suffix(f".{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            fitted.heads.write(file)
        draft.replace(path)
    except OSError as error:
        log.warning(
            "the intents will be learned again at the next start, since they cannot be cached: %s", error
        )
    return fitted.heads


def _candidates(name: str) -> Iterator[Heads]:
    yield from map(shipped, BUILT_IN)
    with suppress(OSError, ValueError, EOFError, BadZipFile), _cached(name).open("rb") as file:
        if (heads := Heads.read(file)).digest == by_words().digest:
            yield heads


def _cached(name: str) -> Path:
    folder = platformdirs.user_cache_path("memthru", appauthor=False) / "intents"
    return folder / f"{sha256(name.encode()).hexdigest()[:16]}.npz"
