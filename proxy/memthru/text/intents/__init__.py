"""What a sentence is meant to do, learned from the files in `examples/`. See docs/intents.md."""

from memthru.text.intents.classifier import CUTOFF, Intents
from memthru.text.intents.examples import INTENTS, MATTERS, Intent

__all__ = ["CUTOFF", "INTENTS", "MATTERS", "Intent", "Intents"]
