"""What a sentence is meant to do, learned from the files in `examples/`. See docs/intents.md."""

from memthru.text.intents.examples import INTENTS, Intent
from memthru.text.intents.classifier import CUTOFF, Intents

__all__ = ["CUTOFF", "INTENTS", "Intent", "Intents"]
