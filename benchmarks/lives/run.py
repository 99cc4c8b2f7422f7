"""Plays months of invented people's chats through the real proxy, and measures what new chats are then shown.

python -m benchmarks.lives.run [FILE_OR_FOLDER ...] [--only extractor|none] [--stores DIR] [--dump DIR]
"""

import argparse
import json
import tempfile
from datetime import datetime
from pathlib import Path

from benchmarks.lives.measures import MEASURES, Answered, faults, marks, row, turns
from memthru import tokens
from tests.support.server import Person, serve
from tests.support.upstream import Request, ScriptedUpstream


def scripted_extractor(life: dict):
    """Answers with the life's facts whose quote is in a message that it is shown."""

    def answer(request: Request) -> dict:
        shown = [block.partition("</message>")[0] for block in request.texts[-1].split("<message")[1:]]
        facts = (fact for chat in life["chats"] for turn in chat["turns"] for fact in turn["facts"])
        return {"facts": [fact for fact in facts if any(fact["quote"] in block for block in shown)]}

    return answer


def play(life: dict, person: Person, upstream: ScriptedUpstream) -> None:
    upstream.on_task("extract", scripted_extractor(life))
    for chat in life["chats"]:
        history = []
        for time, turn in turns(chat):
            upstream.script(turn["reply"])
            history.append({"role": "user", "content": turn["user"]})
            send(person, history, time=time.isoformat())
            history.append({"role": "assistant", "content": turn["reply"]})
        person.flush()


def send(person: Person, messages: list[dict], **options: str) -> None:
    body = {"model": "any", "messages": messages, "memory": options}
    person.api.post("/v1/chat/completions", json=body).raise_for_status()


def ask(probe: dict, person: Person, upstream: ScriptedUpstream) -> Answered:
    send(person, [{"role": "user", "content": probe["ask"]}], time=probe["time"], mode="read")
    before, _, after = upstream.chats[-1].prompt.rpartition(probe["ask"])
    added = (before + after).strip()
    notes = person.call("GET", "/api/traces/latest")["notes"]
    recalled = [datetime.fromisoformat(note["time"]) for note in notes if note["place"] == "recalled"]
    return Answered(probe, added, tokens.count(added), recalled)


def dumped(life: dict, answered: Answered) -> str:
    wrong = "; ".join(f"{name}: {' '.join(items)}" for name, items in faults(life, answered).items() if items)
    return (
        f"=== [{answered.probe['kind']}] {answered.probe['ask']}\n!!! {wrong or 'fine'}\n{answered.added}\n\n"
    )


def measure(files: list[Path], way: str, data: Path, options: argparse.Namespace) -> None:
    settings = {"extract_model": "scripted" if way == "extractor" else "none", "window": 128_000}
    settings |= {"embedder": options.embedder} if options.embedder else {}
    marked = []
    with ScriptedUpstream() as upstream, serve(data, upstream=upstream.url, **settings) as server:
        for file in files:
            life, person = json.loads(file.read_text("utf-8")), server.person(file.stem)
            upstream.reset()
            if not person.notes():
                play(life, person, upstream)
            person.flush()
            answers = [ask(probe, person, upstream) for probe in life["probes"]]
            own = [marks(life, answered) for answered in answers]
            marked += own
            print(row(f"  {file.stem}", own), flush=True)
            if options.dump:
                options.dump.mkdir(parents=True, exist_ok=True)
                text = "".join(dumped(life, answered) for answered in answers)
                (options.dump / f"{file.stem}.{way}.txt").write_text(text, "utf-8")
                if calls := "".join(json.dumps(call.messages) + "\n" for call in upstream.tasks):
                    (options.dump / f"{file.stem}.calls.jsonl").write_text(calls, "utf-8")
    print(row("with the extractor" if way == "extractor" else "with no model", marked))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("lives", nargs="*", type=Path, default=[Path(__file__).with_name("data")])
    parser.add_argument("--only", choices=("extractor", "none"))
    parser.add_argument("--embedder", help="as MEMTHRU_EMBEDDER")
    parser.add_argument(
        "--stores", type=Path, help="keep the stores here; a life that is in them is only probed"
    )
    parser.add_argument("--dump", type=Path, help="write each probe's prompt and the extractor's calls here")
    options = parser.parse_args()
    files = [
        file for path in options.lives for file in (sorted(path.glob("*.json")) if path.is_dir() else [path])
    ]
    if not files:
        parser.error("no life was found; each is a .json file")
    print(" " * 24 + "".join(f"{name:>10}" for name in MEASURES))
    with tempfile.TemporaryDirectory() as scratch:
        for way in [options.only] if options.only else ["extractor", "none"]:
            measure(files, way, (options.stores or Path(scratch)) / way, options)


if __name__ == "__main__":
    main()
