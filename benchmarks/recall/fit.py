"""Fits the ranker's weights, and scores each space with weights that were fitted without it.

python -m benchmarks.recall.fit SETS LIVES... --strangers FILE --cache FILE [--embedder NAME] [--write]
"""

import argparse
import json
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.recall import trials
from benchmarks.recall.cache import cached
from benchmarks.recall.regression import Asked, fit
from benchmarks.recall.sets import evidence_recall, histories, json_lines
from benchmarks.recall.trials import FOLDS, Trial
from memthru import tokens
from memthru.notes import Note, Space
from memthru.policy.recall import RecallPolicy
from memthru.recall import block, packing, ranker, scores, selection
from memthru.recall.index import Index
from memthru.recall.meaning import Meaning, heard_in
from memthru.recall.search import Search
from memthru.text import prompts, typos
from memthru.text.salience import weigh

_POLICY = RecallPolicy()


@dataclass
class Case:
    """A trial, ready to be ranked."""

    trial: Trial
    fold: int
    notes: dict[str, Note]
    search: Search

    def held(self, row: int) -> bool:
        return self.search.index.ids[row] in self.trial.held


def cases_of(space: trials.Space, meaning: Meaning | None) -> list[Case]:
    index, notes = Index(Space(), UTC), [weigh(note) for note in space.notes]
    index.apply(notes)
    if meaning:
        index.use(meaning)
        index.put_vectors(dict(zip((note.id for note in notes), meaning.of_notes(notes), strict=True)))
    index.link()
    by_id, cases = {note.id: note for note in notes}, []
    for trial in space.trials:
        prompt = prompts.read(trial.words, (), trial.time, UTC, set(index.speakers) - {0})
        vector = meaning.of_query(prompt.text) if meaning else None
        if meaning is None or vector is not None:
            heard, prompt = (
                heard_in(prompt.text, meaning, vector),
                typos.corrected(prompt, index.postings.spread),
            )
            cases.append(
                Case(trial, space.fold, by_id, Search(index, prompt, heard, vector, trial.time.timestamp()))
            )
    return cases


def asked_of(case: Case) -> Asked:
    found, free = scores.candidates(case.search, _POLICY, 500, case.held)
    index, worth = case.search.index, np.zeros(len(found.rows), np.float32)
    for place, row in enumerate(found.rows.tolist()):
        note, start, end = case.notes[index.ids[row]], index["start"][row], index["end"][row]
        for words, value in case.trial.wanted.get(note.id, ()):
            at = note.text.lower().find(words.lower())
            shared = min(end, at + len(words)) - max(start, at) if at >= 0 else len(words)
            worth[place] = max(worth[place], value * shared / len(words))
    whole = all(words == case.notes[key].text for key, some in case.trial.wanted.items() for words, _ in some)
    return Asked(case.trial, found, free & scores.answers(found), worth, whole)


def shown(case: Case, model: ranker.Ranker) -> block.Block:
    """The block that the trial gets."""
    search, trial = case.search, case.trial
    made = block.Block(trial.time.date(), "UTC")
    if selection.is_small_talk(search.prompt, search.heard):
        return made
    ranked = selection.select(search, model, _POLICY, trial.budget, case.held, True)
    packed = packing.pack(search.index, ranked, trial.budget, 0, 0, case.held)
    made = replace(made, shown=tuple(one.shown for one in packed), nothing_found=ranked.unanswered)
    return packing.fitted(made, case.notes, trial.budget)


def score(case: Case, made: block.Block) -> float:
    """The share of the evidence that is shown. A prompt that has none scores 1 if it gets no note."""
    trial, text = case.trial, block.render(made, case.notes)
    if not trial.evidence:
        return float(not made.shown)
    if not trial.set.startswith("lives"):
        return evidence_recall(trial.evidence, text)
    known = " ".join([text, *(case.notes[key].text for key in trial.held)]).casefold()
    return mean(sign in known for sign in trial.evidence)


def report(blocks: list[tuple[Case, block.Block]]) -> None:
    by_set = defaultdict(list)
    for case, made in blocks:
        wanted = sum(one.id in case.trial.wanted for one in made.shown)
        size = tokens.count(block.render(made, case.notes))
        by_set[case.trial.set].append(
            (case.trial.budget, score(case, made), made.nothing_found, size, len(made.shown), wanted)
        )
    print(
        f"{'':24}"
        + "".join(
            f"{name:>9}" for name in ("prompts", "budget", "score", "doubted", "tokens", "notes", "wanted")
        )
    )
    for name, outcomes in sorted(by_set.items()):
        budget, found, doubted, size, notes, wanted = np.mean(outcomes, axis=0)
        print(
            f"{name:24}{len(outcomes):9}{budget:9.0f}{found:9.3f}{doubted:9.2f}{size:9.0f}{notes:9.1f}{wanted:9.1f}"
        )


def parser() -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    made.add_argument("sets", type=Path, help="holds SET/HISTORY/history.jsonl and questions.jsonl")
    made.add_argument("lives", type=Path, nargs="*", help="folders of lives")
    made.add_argument("--strangers", type=Path, required=True, help='JSON Lines of {"prompt": ...}')
    made.add_argument("--cache", type=Path, required=True, help="the file that keeps the vectors")
    made.add_argument("--embedder", default="english", help="english, multilingual or none")
    made.add_argument("--write", action="store_true", help="replace the weights in the package")
    return made


def load(options: argparse.Namespace) -> list[Case]:
    meaning = None if options.embedder == "none" else Meaning(cached(options.embedder, options.cache))
    english = meaning and not meaning.multilingual
    strangers = [line["prompt"] for line in json_lines(options.strangers)]
    spaces = [*trials.of_histories(histories(options.sets), strangers), *trials.of_pairs(strangers)]
    spaces += [
        *trials.of_handbooks(strangers),
        *trials.of_days(),
        *(() if english else trials.of_languages()),
    ]
    for place, file in enumerate(sorted(file for folder in options.lives for file in folder.glob("*.json"))):
        life = json.loads(file.read_text("utf-8"))
        if english and life["language"] != "en":
            continue
        spaces += [trials.of_life(file.stem, life, place % FOLDS, extracted) for extracted in (False, True)]
    return [case for space in spaces for case in cases_of(space, meaning)]


def main() -> None:
    options = parser().parse_args()
    cases = load(options)
    asked = [asked_of(case) for case in cases]
    blocks = []
    for fold in range(FOLDS):
        model = ranker.Ranker(fit([one for one, case in zip(asked, cases, strict=True) if case.fold != fold]))
        blocks += [(case, shown(case, model)) for case in cases if case.fold == fold]
    report(blocks)
    if options.write:
        file = Path(ranker.__file__).with_name("weights") / f"{ranker.reading_of(cases[0].search)}.json"
        file.write_text(json.dumps(fit(asked), indent=1) + "\n")


if __name__ == "__main__":
    main()
