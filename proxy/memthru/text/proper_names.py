"""Names in a sentence, told by their capitals, and what the English words around one say of it."""

import re
from collections.abc import Iterator

from memthru import tokens
from memthru.text import kin
from memthru.text.dates import CALENDAR_WORDS
from memthru.text.words import ENGLISH_STOP_WORDS, fold, word_list, words

_WORD = re.compile(r"[^\W\d_]+(?:(?:-|['’](?=[A-Z]))[^\W\d_]+)*")
_CALENDAR = CALENDAR_WORDS | {f"{word}s" for word in CALENDAR_WORDS} | word_list("feasts") | {"ok", "okay"}
_AS_SUBJECT = re.compile(
    r"(?:['’]s| (?:is|was|has|had|will|and I|\w+ed|said|told|came|went|got|gave|made|sent|just|also|always"
    r"|(?:say|think|want|like|love|hate|work|live|need|keep|run|know|own|play)s))\b"
)
_DEFINES = (
    r"{name},? (?:is|was|are|my|our|who)\b|"
    r"\b(?:my|our) (?:\w+ ){{0,2}}\w+,? (?:is )?{name}|(?:called|named) {name}"
)
_PROJECT = re.compile(r"\b(?:project|app|repo|codename|launch|release|ship)", re.IGNORECASE)
_INTRODUCTION = re.compile(
    r"(?:^|[.!?,]\s+)(?i:my name(?: is|['’]s))\s+(\w+)"
    r"|^(?i:hi|hello|hey)(?: there)?[,.!]?\s+(?i:I['’]m|I am|this is)\s+([^\W\d_a-z][a-z]+)(?=[,.!]|$| and\b)"
)
_NOT_A_NAME = frozenset({"not", "on", "in", "a", "the", "actually", "now", "spelled", "spelt", "pronounced"})
_LONGEST_NAME = 4


def capitalised(sentence: str) -> Iterator[str]:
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


def lower_case_words(sentence: str) -> list[str]:
    return [word for word in _WORD.findall(sentence) if word.islower()]


def defines(sentence: str, name: str) -> bool:
    """Whether the sentence says who or what bears the name: "Ada is my sister"."""
    return re.search(_DEFINES.format(name=re.escape(name)), sentence, re.IGNORECASE) is not None


def category(sentence: str, name: str) -> tuple[str, int] | None:
    """What kind of thing the words around the name make it, and how much that counts."""
    before, _, after = fold(sentence).partition(fold(name))
    earlier, later = words(before)[-3:], words(after)[:4]
    if related := next(filter(None, map(kin.relation, earlier + later)), None):
        return "pets" if related in kin.ANIMALS else "people", 3
    if _PROJECT.search(" ".join([*earlier, name, *later])):
        return "projects", 2
    return ("places", 1) if earlier[-1:] in (["in"], ["near"], ["visit"], ["visiting"], ["visited"]) else None


def introduced(text: str) -> str | None:
    """The folded name in "my name is Sam" or "Hi, I'm Sam"."""
    found = _INTRODUCTION.search(text)
    name = fold(found[1] or found[2]) if found else None
    return None if name in _NOT_A_NAME else name
