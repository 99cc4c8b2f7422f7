"""Whether a question that names only a date finds the note of that date, through the real proxy.

python -m benchmarks.dates.run [DIARIES] [--embedder auto]

Each language has a diary, asked about on 16 April 2026. A note is found if the model is shown it and at most two
other notes of the diary. The diaries are model-written.
"""

import argparse
import json
import tempfile
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from statistics import mean

from benchmarks.recall import proxy
from benchmarks.recall.sets import json_lines

_NOW = datetime(2026, 4, 16, 18, tzinfo=UTC)
_BUDGET, _OTHERS = 500, 2


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("diaries", type=Path, nargs="?", default=Path(__file__).with_name("diaries.jsonl"))
    parser.add_argument("--embedder", default="auto")
    options = parser.parse_args()

    found, alone = [], []
    with (
        tempfile.TemporaryDirectory() as scratch,
        proxy.running(Path(scratch), options.embedder) as ours,
    ):
        for language, entries in groupby(json_lines(options.diaries), lambda entry: entry["language"]):
            diary = list(entries)
            lines = (
                {
                    "role": "user",
                    "content": one["said"],
                    "time": f"{one['day']}T12:00:00Z",
                    "conversation": one["day"],
                }
                for one in diary
            )
            (history := Path(scratch) / "history.jsonl").write_text("\n".join(map(json.dumps, lines)))
            ours.load(language, history)
            asked = [(entry["said"], question) for entry in diary for question in entry["asked"]]
            missed = []
            for said, question in asked:
                block = ours.block(language, question, _NOW, _BUDGET)
                shown = sum(other["said"] in block for other in diary)
                found.append(said in block)
                alone.append(said in block and shown <= 1 + _OTHERS)
                missed += [] if alone[-1] else [f"  missed: {question} ({shown} shown)"]
            print(f"{language}: {len(asked) - len(missed)} of {len(asked)}", *missed, sep="\n", flush=True)
    print(f"of {len(found)}: {mean(found):.3f} shown, {mean(alone):.3f} with at most {_OTHERS} other notes")


if __name__ == "__main__":
    main()
