"""Whether a message says again what another said, as an edit of it does."""

from difflib import SequenceMatcher

from memthru.text.words import fold, word_list, word_spans


def is_rewording(old: str, new: str) -> bool:
    if _matcher(_typed_words(old), _typed_words(new)).ratio() >= 0.6:
        return True
    return len(old) < 80 and len(new) < 80 and SequenceMatcher(None, fold(old), fold(new)).ratio() >= 0.8


def is_correction(old: str, new: str) -> bool:
    """Whether a message mends a typo in another, or gives another value for "my boat is", and changes nothing else."""
    before, after = _typed_words(old), _typed_words(new)
    changes = [places for kind, *places in _matcher(before, after).get_opcodes() if kind != "equal"]
    if len(changes) != 1:
        return not changes
    start, end, first, last = changes[0]
    if start and end == len(before) and fold(before[start - 1]) in word_list("copulas"):
        return True
    was, now = " ".join(before[start:end]), " ".join(after[first:last])
    return was.islower() and SequenceMatcher(None, was, now).ratio() >= 0.8


def _typed_words(text: str) -> list[str]:
    """The first few hundred, since comparing takes quadratic time."""
    return [text[start:end] for start, end in word_spans(text, 0, 4000)[:300]]


def _matcher(before: list[str], after: list[str]) -> SequenceMatcher[str]:
    return SequenceMatcher(None, [*map(fold, before)], [*map(fold, after)], autojunk=False)
