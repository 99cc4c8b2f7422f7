"""Fragments: short definitions that fire by keyword alone, never by similarity."""

from memthru.recall.fragments.firing import Fired, FragmentMatcher

__all__ = ["Fired", "FragmentMatcher"]
