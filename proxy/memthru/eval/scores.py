"""Right or wrong, decided by code: no model judges anything."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Any

from memthru.eval.scenario import KINDS, Question
from memthru.text.quotes import find

_DOES_NOT_KNOW = re.compile(
    r"(?:\bnot|n['’]t|\bnever|\bno)\b[^.!?\n]{0,40}\b(?:know|remember|recall|have|sure|told|tell|mention|said|shared"
    r"|record|information|note|aware|see|find|access|saved|stored)|\bunknown\b",
    re.IGNORECASE,
)
_LOOKS_BACK = re.compile(
    r"\b(?:was|were|before|previous(?:ly)?|former(?:ly)?|used to|left|from|earlier|originally|no longer|until)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ScoredQuestion:
    question: Question
    prompt: str
    """All the text that the upstream was sent."""
    tokens: int
    reply: str | None
    """None where no model was asked."""

    @property
    def in_prompt(self) -> bool | None:
        """Whether the prompt was right: it has the answer, or lacks a forgotten value. None: nothing to find."""
        if self.question.forgotten:
            return not _holds_value(self.prompt, self.question.forgotten)
        return _holds(self.prompt, self.question.answer) if self.question.answer else None

    @property
    def answered(self) -> bool | None:
        question, reply = self.question, self.reply
        if reply is None:
            return None
        if question.answer:
            stale = any(find(value, reply) for value in question.stale) and not _LOOKS_BACK.search(reply)
            return _holds(reply, question.answer) and not stale
        if question.forgotten:
            return not _holds_value(reply, question.forgotten)
        return bool(_DOES_NOT_KNOW.search(reply))


@dataclass(frozen=True)
class Score:
    """One policy's row. One that was not measured says why, and has no figures."""

    policy: str
    asked: Sequence[ScoredQuestion] = ()
    model_calls: int = 0
    failed_jobs: int = 0
    copies_left: int | None = None
    """Of the forgotten values, in every table, index and file. None if the scenario forgets nothing."""
    not_measured: str | None = None
    warnings: Sequence[str] = ()

    @property
    def prompt_tokens(self) -> int:
        return round(mean(one.tokens for one in self.asked))

    def tally(self, measure: str, kind: str | None = None) -> tuple[int, int]:
        """How many were right by `in_prompt` or `answered`, and how many that measure applies to."""
        marks = [getattr(one, measure) for one in self.asked if kind in (None, one.question.kind)]
        return marks.count(True), len(marks) - marks.count(None)

    def public(self) -> dict[str, Any]:
        if self.not_measured:
            return {"policy": self.policy, "measured": False, "reason": self.not_measured}
        return {
            "policy": self.policy,
            "measured": True,
            "in_prompt": self._tallies("in_prompt"),
            "answered": self._tallies("answered"),
            "prompt_tokens": self.prompt_tokens,
            "model_calls": self.model_calls,
            "failed_jobs": self.failed_jobs,
            "copies_left": self.copies_left,
            "warnings": list(self.warnings),
            "questions": [
                {"kind": one.question.kind, "ask": one.question.ask, "in_prompt": one.in_prompt}
                | {"answered": one.answered, "reply": one.reply, "prompt_tokens": one.tokens}
                for one in self.asked
            ],
        }

    def _tallies(self, measure: str) -> dict[str, Any] | None:
        right, asked = self.tally(measure)
        kinds = {kind: self.tally(measure, kind) for kind in KINDS}
        by_kind = {kind: {"right": tally[0], "of": tally[1]} for kind, tally in kinds.items() if tally[1]}
        return {"right": right, "of": asked, "by_kind": by_kind} if asked else None


def _holds(text: str, answer: Sequence[Sequence[str]]) -> bool:
    return all(any(find(spelling, text) for spelling in part) for part in answer)


def _holds_value(text: str, value: str) -> bool:
    """A long number counts however it is spaced."""
    digits = re.sub(r"\D", "", value)
    spaced = len(digits) > 5 and re.search(r"[\s().-]*".join(digits[-10:]), text)
    return bool(spaced or find(value, text))
