"""Names that keep coming up and have no fragment. A name is known by its capitals, or from a fact."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from memthru.recall.fragments import FragmentMatcher
from memthru.save.nightly.snapshot import Said, Snapshot, in_sight
from memthru.save.nightly.suggestion import Suggestion, sample
from memthru.text import kin, proper_names
from memthru.text.gist import is_question
from memthru.text.keywords import Words, caseless, tidy

MESSAGES, OCCASIONS = 3, 2
IN_ONE_CHAT = 5

_MOST_QUOTES = 2


def recurring_names(snapshot: Snapshot) -> Iterator[Suggestion]:
    """The most mentioned first."""
    names = _names(snapshot)
    mentions: defaultdict[str, list[Said]] = defaultdict(list)
    matcher = Words(names)
    for said in snapshot.sentences:
        here = [name for name, whole in matcher.find(caseless(tidy(said.text))).items() if whole]
        for name in here:
            if not any(name != longer and name in longer.split() for longer in here):
                mentions[name].append(said)

    defined = FragmentMatcher()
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
        capitals.update(proper_names.capitalised(said.text))
        lower.update(proper_names.lower_case_words(said.text))
    names = {
        caseless(tidy(name)): name
        for name, times in reversed(capitals.most_common())
        if times >= lower[name.lower()]
    }
    own = {"user", "assistant", *(caseless(said.message.speaker or "") for said in snapshot.sentences)}
    for fact in filter(in_sight, snapshot.facts):
        subject = caseless(tidy(fact.subject or ""))
        if (subject, fact.key) == ("user", "name"):
            own |= {caseless(fact.value or ""), *caseless(fact.value or "").split()}
        elif subject.isalpha() and not kin.relation(subject):
            names.setdefault(subject, subject.title())
    return {key: name for key, name in names.items() if key not in own}


def _suggestion(snapshot: Snapshot, name: str, sentences: list[Said], times: int) -> Suggestion:
    unique = list({said.gist: said for said in reversed(sentences)}.values())
    telling = sorted(
        unique, key=lambda said: (is_question(said.text), not proper_names.defines(said.text, name))
    )
    quoted = sorted(telling[:_MOST_QUOTES], key=lambda said: said.message.time)
    lines = " ".join(f'On {snapshot.day(said.message)} the user said: "{said.text}"' for said in quoted)
    cited = {
        note.id: note for note in [said.message for said in quoted] + sample(s.message for s in sentences)
    }
    return Suggestion(
        kind="fragment",
        reason="name",
        identity=(caseless(tidy(name)),),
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
        if vote := proper_names.category(said.text, name):
            votes[vote[0]] += vote[1]
    return votes.most_common(1)[0][0] if votes else None
