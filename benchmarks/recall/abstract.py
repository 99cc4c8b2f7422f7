"""Whether an abstract question finds its concrete statement among 300 everyday lines, through the real proxy.

python -m benchmarks.recall.abstract [PAIRS] [--among HISTORY] [--budget 500]
"""

import argparse
import json
import random
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean

from benchmarks.recall import proxy
from benchmarks.recall.sets import DATA, EVERYDAY, UNRELATED, evidence_recall, json_lines

_EVERYDAY, _LINES_A_CHAT = 300, 5
_START = datetime(2025, 1, 6, 18, tzinfo=UTC)


def history(statements: list[str], everyday: list[str], seed: int) -> list[dict]:
    """Shuffled into a short chat a day."""
    rng = random.Random(seed)
    lines = statements + rng.sample(everyday, _EVERYDAY)
    rng.shuffle(lines)
    return [
        {
            "role": "user",
            "content": line,
            "conversation": f"chat-{place // _LINES_A_CHAT}",
            "time": (
                _START + timedelta(days=place // _LINES_A_CHAT, minutes=place % _LINES_A_CHAT)
            ).isoformat(),
        }
        for place, line in enumerate(lines)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pairs", type=Path, nargs="*", help='JSON Lines of {"said": ..., "asked": ...}')
    parser.add_argument("--among", type=Path, help="draw the everyday lines from this history.jsonl")
    parser.add_argument("--budget", type=int, default=500)
    parser.add_argument("--shuffles", type=int, default=3)
    parser.add_argument("--embedder", default="english")
    parser.add_argument("--cache", type=Path, help="the file that keeps the vectors")
    options = parser.parse_args()

    everyday = EVERYDAY
    if options.among:
        everyday = [line["content"] for line in json_lines(options.among)]
    if len(everyday) < _EVERYDAY:
        parser.error(f"{options.among} has fewer than {_EVERYDAY} lines")
    with (
        tempfile.TemporaryDirectory() as scratch,
        proxy.running(Path(scratch), options.embedder, options.cache) as ours,
    ):
        for number, file in enumerate(options.pairs or [DATA / "pairs.jsonl"]):
            pairs = json_lines(file)
            scores: dict[str, list[float]] = {pair["asked"]: [] for pair in pairs}
            quiet: list[bool] = []
            for seed in range(options.shuffles):
                user, lines = f"{number}-{seed}", history([pair["said"] for pair in pairs], everyday, seed)
                (written := Path(scratch) / "history.jsonl").write_text("\n".join(map(json.dumps, lines)))
                ours.load(user, written)
                now = datetime.fromisoformat(lines[-1]["time"]) + timedelta(days=1)
                for pair in pairs:
                    block = ours.block(user, pair["asked"], now, options.budget)
                    scores[pair["asked"]].append(evidence_recall([pair["said"]], block))
                quiet += [not ours.block(user, words, now, options.budget) for words in UNRELATED]
            print(f"{file.name}: {mean(map(mean, scores.values())):.3f} of {len(pairs)} statements found")
            print(f"  {mean(quiet):.3f} of unrelated prompts got nothing")
            for asked, found in scores.items():
                if mean(found) < 0.5:
                    print(f"  missed: {asked}")


if __name__ == "__main__":
    main()
