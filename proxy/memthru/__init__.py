"""An OpenAI-compatible memory proxy."""

__version__ = "0.2.0"
