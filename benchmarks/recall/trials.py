"""Labelled prompts for the ranker: each is asked of one space, and says which words of which notes it wants.

They come from the evidence sets, the lives, and the model-written files in `data/`. Prompts that want
nothing come from the lists of unrelated prompts, and from questions that are asked again without their answers.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import groupby
from operator import itemgetter
from zlib import crc32

from benchmarks.lives.measures import turns
from benchmarks.recall.sets import DATA, EVERYDAY, UNRELATED, History, json_lines
from memthru import tokens
from memthru.notes import Note
from memthru.save.facts import fact_text
from memthru.store import timeline
from memthru.text.words import words

FOLDS = 4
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
    published: bool = False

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
                Trial(
                    name,
                    one.words,
                    one.time,
                    _holding(history.notes, one.ids, one.evidence),
                    one.evidence,
                    published=True,
                )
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
    pairs = [
        (name, one) for name in ("pairs", "replies", "turns") for one in json_lines(DATA / f"{name}.jsonl")
    ]
    for fold in range(FOLDS):
        rng, own = random.Random(fold), pairs[fold::FOLDS]
        groups = [(own, 300), (own[::2], 30), (own[1::2], 30)] + [(own[at::8], at % 3) for at in range(8)]
        for number, (some, size) in enumerate(groups):
            lines = [pair for _, pair in some] + [{"said": line} for line in rng.sample(EVERYDAY, size)]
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


def of_handbooks(strangers: Sequence[str]) -> Iterator[Space]:
    """A customer's questions to written notes: to a whole handbook as it is imported, and to a few of its lines."""
    for fold, (book, lines) in enumerate(_grouped("handbooks.jsonl", "book")):
        rng = random.Random(book)
        for number, some in enumerate((lines, lines[::2], lines[1::2], *(lines[at::4] for at in range(4)))):
            lead = f"{book}.md: " * (number == 0)
            notes = {
                text: Note(id=text, kind="journal", text=lead + text, source="written", time=_START)
                for text in (line["written"] for line in some if "written" in line)
            }
            now, trials = _START + timedelta(days=40), []
            for line in lines:
                text = line.get("written")
                for asked in line["asked"]:
                    if text in notes:
                        trials.append(Trial("handbooks", asked, now, {text: [(text, 1.0)]}, (text,)))
                    elif not text or rng.random() < 0.2:
                        trials.append(Trial("unanswerable/handbooks", asked, now))
            trials += rng.sample(_unrelated(rng, strangers[fold::FOLDS], now, "strangers/pairs", fold), 4)
            yield Space(f"{book}-{number}", fold, [*notes.values()], trials)


def of_days() -> Iterator[Space]:
    """One kind of thing is told on several days, and a question names the day."""
    now = _START + timedelta(days=60)
    for fold in range(FOLDS):
        rng, notes, trials = random.Random(fold), [], []
        for place, line in enumerate(rng.sample(EVERYDAY, 120)):
            _message(notes, line, "said", now - timedelta(days=1 + place // 3, minutes=place), "everyday")
        for series in json_lines(DATA / "days.jsonl")[fold::FOLDS]:
            for ago, text in zip(rng.sample([1, 2, 3, 5, 12, 30], 5), series["said"], strict=True):
                note = _message(notes, text, "said", time := now - timedelta(days=ago, hours=3), text)
                day = {1: "yesterday", 2: "two days ago"}.get(ago, f"on {time:%A}")
                asked = series["asked"].format(day if ago < 7 else f"on {time.day} {time:%B}")
                trials.append(Trial("days", asked, now, {note.id: [(text, 1.0)]}, (text,)))
        yield Space(f"days-{fold}", fold, notes, trials)


def of_languages() -> Iterator[Space]:
    """Pairs and unrelated prompts in other languages. Each pair is also asked about without its note."""
    for place, (language, lines) in enumerate(_grouped("languages.jsonl", "language")):
        notes, trials, now = [], [], _START + timedelta(days=40)
        for day, line in enumerate(lines):
            if "said" not in line:
                trials += [Trial("unrelated/languages", asked, now) for asked in line["asked"]]
                continue
            note = _message(notes, line["said"], "said", _START + timedelta(days=day), str(day))
            for asked in line["asked"]:
                trials.append(Trial("languages", asked, now, {note.id: [(note.text, 1.0)]}, (note.text,)))
                trials.append(Trial("unanswerable/languages", asked, now, held=frozenset([note.id])))
        yield Space(language, place % FOLDS, notes, trials)


def _grouped(file: str, key: str) -> list[tuple[str, list[dict]]]:
    return [(name, list(lines)) for name, lines in groupby(json_lines(DATA / file), itemgetter(key))]


def _unrelated(
    rng: random.Random, strangers: Sequence[str], time: datetime, name: str, fold: int
) -> list[Trial]:
    ours = [line for line in UNRELATED if crc32(line.encode()) % FOLDS == fold]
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
