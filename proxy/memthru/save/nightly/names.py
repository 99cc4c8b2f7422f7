"""Names that keep coming up and have no fragment. A name is known by its capitals, or from a fact."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from memthru import tokens
from memthru.recall.fragments import Fragments
from memthru.recall.fragments.words import Words, fold, tidy
from memthru.save.nightly.phrases import is_question
from memthru.save.nightly.snapshot import Said, Snapshot, in_sight
from memthru.save.nightly.suggestion import Suggestion, sample
from memthru.text import kin
from memthru.text.words import ENGLISH_STOP_WORDS, words

MESSAGES, OCCASIONS = 3, 2
IN_ONE_CHAT = 5

_WORD = re.compile(r"[^\W\d_]+(?:(?:-|['’](?=[A-Z]))[^\W\d_]+)*")
_CALENDAR = frozenset(
    words("""january february march april may june july august september october november december monday tuesday
    wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays fridays saturdays sundays
    christmas easter ok okay""")
)
_AS_SUBJECT = re.compile(
    r"(?:['’]s| (?:is|was|has|had|will|and I|\w+ed|said|told|came|went|got|gave|made|sent|just|also|always"
    r"|(?:say|think|want|like|love|hate|work|live|need|keep|run|know|own|play)s))\b"
)
_DEFINES = (
    r"{name},? (?:is|was|are|my|our|who)\b|"
    r"\b(?:my|our) (?:\w+ ){{0,2}}\w+,? (?:is )?{name}|(?:called|named) {name}"
)
_PROJECT = re.compile(r"\b(?:project|app|repo|codename|launch|release|ship)", re.IGNORECASE)
_MOST_QUOTES = 2
_LONGEST_NAME = 4


def recurring_names(snapshot: Snapshot) -> Iterator[Suggestion]:
    """The most mentioned first."""
    names = _names(snapshot)
    mentions: defaultdict[str, list[Said]] = defaultdict(list)
    matcher = Words(names)
    for said in snapshot.sentences:
        here = [name for name, whole in matcher.find(fold(tidy(said.text))).items() if whole]
        for name in here:
            if not any(name != longer and name in longer.split() for longer in here):
                mentions[name].append(said)

    defined = Fragments()
    # A fragment that is switched off, or needs a second keyword, has still been made.
    defined.apply([replace(note, options={}) for note in snapshot.fragments if in_sight(note)])
    for key, sentences in sorted(mentions.items(), key=lambda item: -len(item[1])):
        messages = list({said.message.id: said.message for said in sentences}.values())
        spread = len(messages) >= MESSAGES and snapshot.occasions(messages) >= OCCASIONS
        if (spread or len(messages) >= IN_ONE_CHAT) and not defined.fire([names[key]], 1):
            yield _suggestion(snapshot, names[key], sentences, len(messages))


def _names(snapshot: Snapshot) -> dict[str, str]:
    """Each name in lower case, with its usual spelling."""
    capitals: Counter[str] = Counter()
    lower: Counter[str] = Counter()
    for said in snapshot.sentences:
        capitals.update(_capitalised(said.text))
        lower.update(word for word in _WORD.findall(said.text) if word.islower())
    names = {
        fold(tidy(name)): name
        for name, times in reversed(capitals.most_common())
        if times >= lower[name.lower()]
    }
    own = {"user", "assistant", *(fold(said.message.speaker or "") for said in snapshot.sentences)}
    for fact in filter(in_sight, snapshot.facts):
        subject = fold(tidy(fact.subject or ""))
        if (subject, fact.key) == ("user", "name"):
            own |= {fold(fact.value or ""), *fold(fact.value or "").split()}
        elif subject.isalpha() and not kin.relation(subject):
            names.setdefault(subject, subject.title())
    return {key: name for key, name in names.items() if key not in own}


def _capitalised(sentence: str) -> Iterator[str]:
    runs: list[list[re.Match[str]]] = []
    for word in _WORD.finditer(sentence):
        if _could_be_name(word[0]):
            if runs and sentence[runs[-1][-1].end() : word.start()] == " ":
                runs[-1].append(word)
            else:
                runs.append([word])
    for run in runs:
        # A sentence's first word has its capital anyway.
        if not any(map(str.isalnum, sentence[: run[0].start()].rpartition(":")[2])):
            acts = len(run) > 1 or _AS_SUBJECT.match(sentence, run[0].end())
            run = run if acts and not _is_common(run[0][0]) else run[1:]
        if 0 < len(run) <= _LONGEST_NAME:
            yield sentence[run[0].start() : run[-1].end()]


def _could_be_name(word: str) -> bool:
    if len(word) < 2 or not word[0].isupper() or word.isupper():
        return False
    lower = word.lower()
    return lower not in ENGLISH_STOP_WORDS and lower not in _CALENDAR and not kin.relation(lower)


def _is_common(word: str) -> bool:
    """The tokeniser's vocabulary serves as a dictionary: it holds everyday words whole, and few names."""
    return tokens.count(f" {word.lower()}") == 1


def _suggestion(snapshot: Snapshot, name: str, sentences: list[Said], times: int) -> Suggestion:
    defines = re.compile(_DEFINES.format(name=re.escape(name)), re.IGNORECASE)
    unique = list({said.gist: said for said in reversed(sentences)}.values())
    telling = sorted(unique, key=lambda said: (is_question(said.text), not defines.search(said.text)))
    quoted = sorted(telling[:_MOST_QUOTES], key=lambda said: said.message.time)
    lines = " ".join(f'On {snapshot.day(said.message)} the user said: "{said.text}"' for said in quoted)
    cited = {
        note.id: note for note in [said.message for said in quoted] + sample(s.message for s in sentences)
    }
    return Suggestion(
        kind="fragment",
        reason="name",
        identity=(fold(tidy(name)),),
        evidence=sorted(cited.values(), key=lambda note: note.time),
        quotes=[
            f"{snapshot.day(said.message)}: {said.text}" for said in sentences if said.message.id in cited
        ],
        detail={
            "name": name,
            "text": f"{name}. {lines}",
            "category": _category(name, sentences),
            "times": times,
        },
    )


def _category(name: str, sentences: list[Said]) -> str | None:
    votes: Counter[str] = Counter()
    for said in sentences:
        before, _, after = fold(said.text).partition(fold(name))
        earlier, later = words(before)[-3:], words(after)[:4]
        related = next(filter(None, map(kin.relation, earlier + later)), None)
        if related:
            votes["pets" if related in kin.ANIMALS else "people"] += 3
        elif _PROJECT.search(" ".join([*earlier, name, *later])):
            votes["projects"] += 2
        elif earlier[-1:] in (["in"], ["near"], ["visit"], ["visiting"], ["visited"]):
            votes["places"] += 1
    return votes.most_common(1)[0][0] if votes else None
