"""Fits the heads that ship in the package, and prints how they read examples that were left out.

python -m benchmarks.intents.fit [--mistakes INTENT] [HEADS ...]
"""

import argparse
import pickle
from pathlib import Path

import numpy as np
import platformdirs

from memthru.recall import embedders
from memthru.text.intents import CUTOFF, INTENTS, Intents, catalogue, examples
from memthru.text.intents.fit import digest_of, fit
from memthru.text.intents.run_ons import with_run_ons

MODELS = catalogue.BUILT_IN
FITTED = Path(catalogue.__file__).with_name("fitted")


def embed(name, sentences):
    """The sentences' vectors, kept on disk between runs."""
    embedder = embedders.OnnxEmbedder(embedders.on_disk(name) or embedders.download(name))
    path = platformdirs.user_cache_path("memthru-benchmarks", ensure_exists=True) / f"{embedder.name}.pickle"
    known = pickle.loads(path.read_bytes()) if path.exists() else {}
    if new := sorted(set(sentences) - known.keys()):
        known.update(zip(new, embedder.passages(new), strict=True))
        path.write_bytes(pickle.dumps(known))
    return np.stack([known[sentence] for sentence in sentences])


def scores_of(name, sentences):
    return Intents(catalogue.shipped(name)).scores(
        sentences, embed(name, sentences) if name in MODELS else None
    )


def report(lines, scores, mistakes):
    print(f"{'':14}{'examples':>9}{'heard':>8}{'precision':>11}{'near misses':>13}{'heard':>8}")
    for intent, column in zip(INTENTS, scores.T, strict=True):
        heard = column >= CUTOFF
        yes = np.array([intent in one.intents for one in lines])
        no = np.array([intent not in one.intents | one.undecided for one in lines])
        near = no & np.array([one.file == intent for one in lines])
        print(
            f"{intent:14}{yes.sum():9}{heard[yes].mean():8.3f}{yes[heard & (yes | no)].mean():11.3f}"
            f"{near.sum():13}{heard[near].sum() / max(1, near.sum()):8.3f}"
        )
        if intent in mistakes:
            for place in sorted(np.flatnonzero(yes & ~heard | no & heard), key=column.__getitem__):
                print(f"    {column[place]:.2f} {lines[place].sentence!r}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("heads", nargs="*", default=[*MODELS, "words"])
    parser.add_argument("--mistakes", action="append", default=[], choices=INTENTS)
    options = parser.parse_args()
    digest = digest_of(with_run_ons(examples.load()))
    for name in options.heads:
        lines = examples.load(multilingual=name != "english")
        written, lines = len(lines), with_run_ons(lines)
        sentences = [*catalogue.PROBES, *(one.sentence for one in lines)]
        vectors = embed(name, sentences) if name in MODELS else np.zeros((len(sentences), 0), np.float32)
        probes, vectors = np.split(vectors, [len(catalogue.PROBES)])
        fitted = fit(lines, vectors, probes, digest)
        with (FITTED / f"{name}.npz").open("wb") as file:
            fitted.heads.write(file)
        print(f"\n{name}")
        report(lines[:written], fitted.left_out[:written], options.mistakes)


if __name__ == "__main__":
    main()
