"""The `[recall]` table of a policy: which notes go with a turn."""

from typing import Literal

from pydantic import Field

from memthru.notes import Kind
from memthru.policy.section import Section

Depth = Literal["light", "normal", "deep"]
Initiative = Literal["reserved", "normal", "forward"]


class Weights(Section):
    """Scales each signal's part of a score, in proportion to its default. See `policies/hybrid.toml`."""

    similarity: float = 6.0
    keywords: float = 4.0
    context: float = 4.0
    conversation: float = 6.0
    topic: float = 7.0
    time: float = 4.0
    when: float = 1.5
    speaker: float = 2.8
    graph: float = 3.0
    personal: float = 0.5
    standing: float = 0.2
    distinct: float = 5.0
    question: float = -2.3
    length: float = -0.7
    fact: float = 1.0
    inferred: float = -1.0
    reply: float = -5.0
    importance: float = 0.6
    recency: float = 0.3
    feedback: float = 1.0
    mood: float = 1.0


class RequestWeights(Section):
    """These replace the weights of the same name when the user asks for help, not about something said."""

    similarity: float = 14.0
    keywords: float = 1.7
    context: float = 0.3
    time: float = 1.0
    standing: float = 3.4


class RecallPolicy(Section):
    budget: int = Field(500, ge=0)
    """Tokens for one turn's block of notes, preamble included."""
    select: Literal["ranked", "newest"] = "ranked"
    kinds: tuple[Kind, ...] = ("message", "fact", "journal")
    limit: int = Field(0, ge=0)
    """The most notes to select; 0 leaves it to the budget."""
    quiet: bool = True
    """Select nothing when nothing fits. Without it, the budget is filled with the best there is."""
    recent_days: float = Field(3, ge=0)
    """A block keeps room for the best note of these last days; 0 keeps none."""
    depth: Depth = "normal"
    initiative: Initiative = "normal"
    weights: Weights = Weights()
    request_weights: RequestWeights = RequestWeights()
