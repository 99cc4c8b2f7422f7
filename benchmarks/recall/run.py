"""Evidence recall at each budget: memthru through the real proxy, beside BM25 alone, vectors alone and mem0.

python -m benchmarks.recall.run FOLDER [--mem0 PYTHON] [--work DIR] [--chart FILE]
"""

import argparse
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import mean

from benchmarks.recall import chart, proxy
from benchmarks.recall.peers import Peers
from benchmarks.recall.sets import UNRELATED, History, evidence_recall, histories
from memthru import tokens
from memthru.recall import embedders
from memthru.settings import Settings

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


def report(scores: Scores, quiet: dict[tuple[str, str], list[bool]], budgets: list[int]) -> None:
    for name, contestants in scores.items():
        asked = len(contestants["memthru"][budgets[0]])
        print(f"\n{name}: {asked} questions")
        for file in UNRELATED:
            print(f"{file}: {mean(quiet[name, file]):.3f} got nothing")
        print(f"{'tokens':10}" + "".join(f"{budget:8,}" for budget in budgets))
        for contestant, by_budget in contestants.items():
            print(f"{contestant:10}" + "".join(f"{mean(by_budget[budget]):8.3f}" for budget in budgets))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="holds SET/HISTORY/history.jsonl and questions.jsonl")
    parser.add_argument("--budgets", type=int, nargs="+", default=[150, 250, 500, 1000, 2000])
    parser.add_argument("--mem0", metavar="PYTHON", help="a Python that has mem0ai, fastembed and spaCy")
    parser.add_argument("--alone", action="store_true", help="without BM25 and vectors")
    parser.add_argument("--policy", default="hybrid")
    parser.add_argument("--embedder", default=Settings.model_fields["embedder"].default)
    parser.add_argument(
        "--work", type=Path, help="keep the embeddings and mem0's rankings here for the next run"
    )
    parser.add_argument("--chart", type=Path, help="draw recall against tokens in this SVG or PNG file")
    options = parser.parse_args()

    if not (found := [history for history in histories(options.folder) if history.questions]):
        parser.error(f"{options.folder} holds no history.jsonl with questions")
    model = embedders.on_disk(options.embedder) or embedders.download(options.embedder)
    scores: Scores = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    quiet: dict[tuple[str, str], list[bool]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        with proxy.running(work / "data", options.policy, options.embedder) as ours:
            for history in found:
                print(history.name, flush=True)
                ours.load(history.name, history.file)
                measure(history, ours, Peers(history, model, work), options, scores)
                time = history.questions[0].time
                for file, prompts in UNRELATED.items():
                    quiet[history.set, file] += [
                        not ours.block(history.name, one, time, 500) for one in prompts
                    ]
    report(scores, quiet, options.budgets)
    if options.chart:
        chart.draw(scores, options.chart)


if __name__ == "__main__":
    main()
