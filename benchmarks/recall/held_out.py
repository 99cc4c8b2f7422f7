"""Whether the weights hold on conversations that they were not fitted to, and what each signal earns.

python -m benchmarks.recall.held_out FOLDER [--budget SET=TOKENS ...] [--work DIR]
"""

import argparse
import tempfile
from collections import defaultdict
from datetime import UTC
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.recall import fitting, proxy
from benchmarks.recall.sets import History, Question, evidence_recall, histories
from memthru.memory import Memory, open_memory
from memthru.notes import Space
from memthru.policy import Policy
from memthru.policy.recall import RequestWeights, Weights
from memthru.recall import block, prompts
from memthru.recall.recaller import Query, Recalled
from memthru.settings import Settings
from memthru.store import spaces

# Histories of messages have no facts and never ask for a reply, and the rest are kept whatever they earn.
_FIXED = {"graph", "fact", "inferred", "reply", "importance", "recency", "feedback", "mood"}
_ASKING = [name for name in Weights.model_fields if name not in _FIXED]
_REQUESTING = list(RequestWeights.model_fields)
_CANDIDATE_TOKENS = 12_000


class Trial:
    """One history in an open memory, asked under any policy."""

    def __init__(self, memory: Memory, history: History, budget: int) -> None:
        self.history, self._memory, self._budget = history, memory, budget
        with memory.db.read() as conn:
            self._state = spaces.state(conn, Space(user=history.name))

    def scores(self, policy: Policy) -> list[float]:
        found = ((one, self._recall(one, policy, self._budget)) for one in self.history.questions)
        return [evidence_recall(one, block.render(got.block, got.notes)) for one, got in found]

    def examples(self, policy: Policy) -> list[fitting.Example]:
        """For each question, many more candidates than fit a block: their signals, and which are evidence."""
        wide, examples = policy.with_recall(quiet=False), []
        for question in self.history.questions:
            got = self._recall(question, wide, _CANDIDATE_TOKENS)
            speakers = set(self._memory.recall.indexes.peek(self._state.space).speakers) - {0}
            request = prompts.read(question.words, (), question.time, UTC, speakers).request
            weights = vars(policy.recall.weights) | (vars(policy.recall.request_weights) if request else {})
            values = np.zeros((len(got.picks), len(_ASKING) + len(_REQUESTING)))
            for place, name in enumerate(_ASKING):
                column = len(_ASKING) + _REQUESTING.index(name) if request and name in _REQUESTING else place
                values[:, column] = [pick.why.get(name, 0) / weights[name] for pick in got.picks]
            rest = np.array([sum(pick.why.get(name, 0) for name in _FIXED) for pick in got.picks])
            wanted = np.array([got.notes[pick.id].text in question.evidence for pick in got.picks], bool)
            if wanted.any():
                examples.append(fitting.Example(self.history.set, values, rest, wanted))
        return examples

    def _recall(self, question: Question, policy: Policy, budget: int) -> Recalled:
        query = Query(question.words, (), question.time, UTC, budget, patience=None)
        return self._memory.recall.recall(self._state, query, policy)


def refitted(policy: Policy, examples: list[fitting.Example]) -> Policy:
    found = fitting.fit(examples).tolist()
    asking = policy.recall.weights.model_copy(update=dict(zip(_ASKING, found, strict=False)))
    requesting = RequestWeights(**dict(zip(_REQUESTING, found[len(_ASKING) :], strict=True)))
    return policy.with_recall(weights=asking, request_weights=requesting)


def without(policy: Policy, name: str) -> Policy:
    tables = {table: getattr(policy.recall, table) for table in ("weights", "request_weights")}
    zeroed = {table: one.model_copy(update={name: 0.0}) for table, one in tables.items() if name in vars(one)}
    return policy.with_recall(**zeroed)


def by_set(scores: dict[Trial, list[float]]) -> dict[str, float]:
    pooled = defaultdict(list)
    for trial, some in scores.items():
        pooled[trial.history.set] += some
    return {name: mean(some) for name, some in pooled.items()}


def report(trials: list[Trial], policy: Policy) -> None:
    shipped = {trial: trial.scores(policy) for trial in trials}
    level = by_set(shipped)
    print(f"{'':14}" + "".join(f"{name:>10}" for name in level))
    print(f"{'as shipped':14}" + "".join(f"{score:10.3f}" for score in level.values()))

    examples = {trial: trial.examples(policy) for trial in trials}
    held_out = {}
    for trial in trials:
        others = [one for other in trials if other is not trial for one in examples[other]]
        held_out[trial] = trial.scores(refitted(policy, others))
    print(f"{'held out':14}" + "".join(f"{score:10.3f}" for score in by_set(held_out).values()))

    print("\nWhat a signal adds, and how many histories it helps and hurts")
    for name in _ASKING:
        lacking = {trial: trial.scores(without(policy, name)) for trial in trials}
        gains = [mean(shipped[trial]) - mean(lacking[trial]) for trial in trials]
        added = "".join(f"{level[key] - score:+10.3f}" for key, score in by_set(lacking).items())
        print(f"{name:14}{added}{sum(g > 0 for g in gains):6}{sum(g < 0 for g in gains):4}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="holds SET/HISTORY/history.jsonl and questions.jsonl")
    parser.add_argument("--budget", nargs="+", default=[], metavar="SET=TOKENS", help="1000 unless given")
    parser.add_argument("--work", type=Path, help="keep the embeddings here for the next run")
    options = parser.parse_args()

    budgets = {name: int(size) for name, _, size in (one.partition("=") for one in options.budget)}
    if len(found := [history for history in histories(options.folder) if history.questions]) < 2:
        parser.error(f"{options.folder} needs two histories with questions, or none can be left out")
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(upstream="echo", timezone="UTC", data=(options.work or Path(scratch)) / "data")
        with proxy.running(settings.data, "hybrid", settings.embedder) as ours:
            for history in found:
                ours.load(history.name, history.file)
        with open_memory(settings) as memory:
            trials = [Trial(memory, history, budgets.get(history.set, 1000)) for history in found]
            report(trials, memory.policies.default)


if __name__ == "__main__":
    main()
