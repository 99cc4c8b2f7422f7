"""Evidence recall at each budget: memthru through the real proxy, beside BM25 alone, vectors alone and mem0.

python -m benchmarks.recall.run FOLDER [--strangers FILE] [--mem0 PYTHON] [--work DIR]
"""

import argparse
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import mean

from benchmarks.recall import cache, proxy
from benchmarks.recall.peers import Peers
from benchmarks.recall.sets import UNRELATED, History, evidence_recall, histories, json_lines
from memthru import tokens

Scores = dict[str, dict[str, dict[int, list[float]]]]
"""Each question's score, by set, contestant and budget."""


def measure(
    history: History, ours: proxy.Proxy, peers: Peers, options: argparse.Namespace, scores: Scores
) -> None:
    contestants = {} if options.alone else {"BM25": peers.bm25, "vectors": peers.vectors}
    if options.mem0:
        contestants["mem0"] = partial(peers.mem0, options.mem0)
    rankings = {name: rank() for name, rank in contestants.items()}
    for budget in options.budgets:
        for place, question in enumerate(history.questions):
            blocks = {"memthru": ours.block(history.name, question.words, question.time, budget)}
            blocks |= {
                name: peers.block(ranked[place], question, budget) for name, ranked in rankings.items()
            }
            for name, text in blocks.items():
                if tokens.count(text) > budget:
                    raise SystemExit(f"{name} passed the budget of {budget} in {history.name}")
                scores[history.set][name][budget].append(evidence_recall(question.evidence, text))


def report(scores: Scores, quiet: dict[str, list[bool]], budgets: list[int]) -> None:
    for name, contestants in scores.items():
        print(f"\n{name}: {len(contestants['memthru'][budgets[0]])} questions")
        print(f"{mean(quiet[name]):.3f} of {len(quiet[name])} unrelated prompts got nothing")
        print(f"{'tokens':10}" + "".join(f"{budget:8,}" for budget in budgets))
        for contestant, by_budget in contestants.items():
            print(f"{contestant:10}" + "".join(f"{mean(by_budget[budget]):8.3f}" for budget in budgets))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="holds SET/HISTORY/history.jsonl and questions.jsonl")
    parser.add_argument("--budgets", type=int, nargs="+", default=[150, 500, 1000])
    parser.add_argument("--strangers", type=Path, help='unrelated prompts, as JSON Lines of {"prompt": ...}')
    parser.add_argument("--mem0", metavar="PYTHON", help="a Python that has mem0ai, fastembed and spaCy")
    parser.add_argument("--alone", action="store_true", help="without BM25 and vectors")
    parser.add_argument("--embedder", default="auto")
    parser.add_argument("--work", type=Path, help="keep the store, the vectors and mem0's rankings here")
    options = parser.parse_args()

    if not (found := [history for history in histories(options.folder) if history.questions]):
        parser.error(f"{options.folder} holds no history.jsonl with questions")
    unrelated = [line["prompt"] for line in json_lines(options.strangers)] if options.strangers else UNRELATED
    scores: Scores = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    quiet: dict[str, list[bool]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        model, embedder = (
            cache.folder_of(options.embedder),
            cache.cached(options.embedder, work / "vectors.db"),
        )
        with proxy.running(work, options.embedder, work / "vectors.db") as ours:
            for history in found:
                print(history.name, flush=True)
                ours.load(history.name, history.file)
                measure(history, ours, Peers(history, embedder, model, work), options, scores)
                # Each set is asked every unrelated prompt once.
                names = [one.name for one in found if one.set == history.set]
                for words in unrelated[names.index(history.name) :: len(names)]:
                    quiet[history.set].append(
                        not ours.block(history.name, words, history.questions[0].time, 500)
                    )
    report(scores, quiet, options.budgets)


if __name__ == "__main__":
    main()
