"""Labelled prompts for the ranker: each is asked of one space, and says which words of which notes it wants.

They come from the evidence sets, the lives, and the pairs in this folder among everyday lines. Prompts that want
nothing come from the lists of unrelated prompts, and from questions that are asked again without their answers.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zlib import crc32

from benchmarks.lives.measures import turns
from benchmarks.recall.sets import UNRELATED, History, json_lines
from memthru import tokens
from memthru.notes import Note
from memthru.save.facts import fact_text
from memthru.store import timeline
from memthru.text.words import words

FOLDS = 4
_HERE = Path(__file__).parent
_START = datetime(2025, 1, 6, 18, tzinfo=UTC)
_STRANGERS = 24
_BUDGETS = {"prefeval": 150, "locomo": 1000, "beam": 1000}
# What a line on the probe's topic is worth beside one that the probe needs.
_ON_TOPIC = 0.3


@dataclass(frozen=True)
class Trial:
    set: str
    words: str
    time: datetime
    wanted: dict[str, list[tuple[str, float]]] = field(default_factory=dict)
    """By note, the words that should be shown and what each is worth. None are wanted of a note that is left out."""
    evidence: tuple[str, ...] = ()
    held: frozenset[str] = frozenset()
    """The notes that it must not get."""

    @property
    def budget(self) -> int:
        return _BUDGETS.get(self.set, 500)


@dataclass(frozen=True)
class Space:
    name: str
    fold: int
    """The spaces of one fold are left out of a fit together."""
    notes: list[Note]
    trials: list[Trial]


def of_histories(histories: Sequence[History], strangers: Sequence[str]) -> Iterator[Space]:
    for name in dict.fromkeys(history.set for history in histories):
        same_set = [history for history in histories if history.set == name]
        for place, history in enumerate(same_set):
            rng, time, fold = random.Random(history.name), history.questions[0].time, place % FOLDS
            trials = [
                Trial(name, one.words, one.time, _holding(history.notes, one.ids, one.evidence), one.evidence)
                for one in history.questions
            ]
            trials += _unrelated(rng, strangers[fold::FOLDS], time, f"strangers/{name}", fold)
            chat_of = {note.id: note.conversation for note in history.notes}
            for one in history.questions:
                # Only where each chat has a subject of its own does the answer leave with it.
                if one.by_sentence and "preference" not in one.category and rng.random() < 0.5:
                    chats = {chat_of[key] for key in one.ids}
                    without = frozenset(key for key, chat in chat_of.items() if chat in chats)
                    trials.append(Trial("unanswerable/sets", one.words, time, held=without))
            yield Space(history.name, fold, history.notes, trials)


def of_life(name: str, life: dict, fold: int, extracted: bool) -> Space:
    """With `extracted`, the space has the life's facts, and a probe holds those that a profile would."""
    notes: list[Note] = []
    topics: dict[str, list[str]] = {}
    for number, chat in enumerate(life["chats"]):
        for time, turn in turns(chat):
            said = _message(notes, turn["user"], "said", time, str(number))
            own = [said, _message(notes, turn["reply"], "replied", time, str(number))]
            own += [_fact(notes, fact, said) for fact in turn["facts"] if extracted]
            topics |= {note.id: turn["topics"] for note in own}
    slots = {(note.subject, note.key) for note in notes if note.key}
    settled = {
        fact.id: fact
        for slot in slots
        for fact in timeline.arrange(note for note in notes if (note.subject, note.key) == slot)
    }
    notes = [settled.get(note.id, note) for note in notes]
    held = frozenset(note.id for note in notes if note.role in ("instruction", "profile") and not note.past)
    trials = []
    for probe in life["probes"]:
        if probe["kind"] in ("continue", "about"):
            continue
        signs = [sign.casefold() for need in probe["needs"] for sign in life["items"][need]["signs"]]
        wanted = {}
        for note in notes if signs else ():
            needed = [(sign, 1.0) for sign in signs if sign in f"{note.text} {note.quote}".casefold()]
            near = not set(topics[note.id]).isdisjoint(probe["topics"])
            if needed or near:
                wanted[note.id] = needed or [(note.text, _ON_TOPIC * (note.source != "replied"))]
        kind = "lives/" + ("everyday" if probe["kind"] in ("advice", "task") else probe["kind"])
        time = datetime.fromisoformat(probe["time"])
        trials.append(Trial(kind, probe["ask"], time, wanted, tuple(signs), held))
        if probe["kind"] in ("direct", "assistant") and not extracted:
            trials.append(Trial("unanswerable/lives", probe["ask"], time, held=frozenset(wanted)))
    return Space(f"{name}{'+facts' * extracted}", fold, notes, trials)


def of_pairs(strangers: Sequence[str]) -> Iterator[Space]:
    """Each fold's pairs in a new user's space, a small one and a larger one, and in spaces that lack them."""
    everyday = (_HERE / "everyday.txt").read_text("utf-8").splitlines()
    pairs = [(file.stem, pair) for file in sorted(_HERE.glob("*.jsonl")) for pair in json_lines(file)]
    for fold in range(FOLDS):
        rng, own = random.Random(fold), pairs[fold::FOLDS]
        groups = [(own, 300), (own[::2], 30), (own[1::2], 30)] + [(own[at::8], at % 3) for at in range(8)]
        for number, (some, size) in enumerate(groups):
            lines = [pair for _, pair in some] + [{"said": line} for line in rng.sample(everyday, size)]
            rng.shuffle(lines)
            notes: list[Note] = []
            a_chat = 1 + 4 * (number % 2 == 0)
            for place, line in enumerate(lines):
                time = _START + timedelta(days=place // a_chat, minutes=place)
                for key, source in (("said", "said"), ("replied", "replied")):
                    if key in line:
                        _message(notes, line[key], source, time, str(place // a_chat))
            now = notes[-1].time + timedelta(days=10)
            trials = []
            for name, pair in some:
                evidence = (pair.get("replied", pair["said"]),)
                wanted = _holding(notes, [note.id for note in notes], evidence)
                trials.append(Trial(name, pair["asked"], now, wanted, evidence))
                # The broad questions of `pairs.jsonl` have too many answers to take them all out.
                if name != "pairs" or size < 3:
                    own_turn = frozenset(note.id for note in notes if note.text in pair.values())
                    trials.append(Trial(f"unanswerable/{name}", pair["asked"], now, held=own_turn))
                if name == "turns" and rng.random() < 0.4:
                    keyword = max(words(pair["said"]), key=lambda word: (tokens.count(f" {word}"), len(word)))
                    trials.append(Trial("keyword", rng.choice(("", "my ")) + keyword, now, wanted, evidence))
            trials += rng.sample(_unrelated(rng, strangers[fold::FOLDS], now, "strangers/pairs", fold), 10)
            yield Space(f"pairs-{fold}-{number}", fold, notes, trials)


def _unrelated(
    rng: random.Random, strangers: Sequence[str], time: datetime, name: str, fold: int
) -> list[Trial]:
    ours = [line for lines in UNRELATED.values() for line in lines if crc32(line.encode()) % FOLDS == fold]
    trials = [Trial(name, one, time) for one in rng.sample(strangers, min(len(strangers), _STRANGERS))]
    return trials + [Trial("unrelated", one, time) for one in rng.sample(ours, 10)]


def _holding(notes: Sequence[Note], ids: Sequence[str], evidence: Sequence[str]) -> dict:
    found = {
        note.id: [(text, 1.0) for text in evidence if text in note.text] for note in notes if note.id in ids
    }
    return {key: texts for key, texts in found.items() if texts}


def _message(notes: list[Note], text: str, source: str, time: datetime, chat: str) -> Note:
    place = len(notes) + 1
    notes.append(
        Note(id=str(place), kind="message", text=text, source=source, time=time, conversation=chat, seq=place)
    )
    return notes[-1]


def _fact(notes: list[Note], fact: dict, said: Note) -> Note:
    fields = {name: fact.get(name) for name in ("subject", "key", "value", "many", "quote", "role")}
    options = {} if fact["status"] == "true" else {timeline.STATUS: fact["status"]}
    text, place = fact_text(fact["subject"], fact["key"], fact["value"]), len(notes) + 1
    fields |= {"derived_from": (said.id,), "options": options, "seq": place}
    notes.append(Note(id=str(place), kind="fact", text=text, source="said", time=said.time, **fields))
    return notes[-1]
