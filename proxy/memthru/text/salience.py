"""How much a note matters and how it feels, judged from its words without a model."""

import re
from dataclasses import replace

from memthru.notes import Note
from memthru.text.words import word_list, words

_READ = 2000
_FIRST_PERSON, _NEGATING = word_list("first_person"), word_list("negating")
_MILESTONES, _CLOSE_ONES = word_list("milestones"), word_list("close_ones")
_WARM, _PAINFUL = word_list("warm"), word_list("painful")
_LOW = re.compile(r"\b(?:feel(?:ing)?|felt|i ?m|am)(?: \w+){0,2} (?:down|low|blue|empty|bad)\b|\bbad day\b")


def weigh(note: Note) -> Note:
    """Fill in the importance and the emotion that the note lacks."""
    if note.importance is not None and note.emotion is not None:
        return note
    felt = emotion(note.text) if note.emotion is None else note.emotion
    importance = _importance(note, felt) if note.importance is None else note.importance
    return replace(note, importance=importance, emotion=felt)


def emotion(text: str) -> float:
    """-1 (painful) to 1 (comforting)."""
    text = text[:_READ]
    said = words(text) + ([] if text.isascii() else [sign for sign in text if sign > "\u2600"])
    total = -1.0 if _LOW.search(" ".join(said)) else 0.0
    for place, word in enumerate(said):
        if sign := (word in _WARM) - (word in _PAINFUL):
            negated = not _NEGATING.isdisjoint(said[max(0, place - 3) : place])
            total += -0.5 * sign if negated else sign
    return round(total / (abs(total) + 1), 2)


def _importance(note: Note, felt: float) -> float:
    if note.source == "replied":
        return 0.2
    said = set(words(note.text[:_READ]))
    milestone = not _MILESTONES.isdisjoint(said)
    if note.kind != "message":
        return round((0.5 if note.source == "inferred" else 0.6) + 0.25 * milestone, 2)
    personal = not _FIRST_PERSON.isdisjoint(said)
    score = 0.1 + 0.15 * min(1.0, len(note.text) / 80) + 0.15 * personal + 0.15 * abs(felt)
    score += (0.3 if personal else 0.15) * milestone + 0.1 * (not _CLOSE_ONES.isdisjoint(said))
    return round(min(1.0, score), 2)
