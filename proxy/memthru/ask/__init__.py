"""Choosing what a request sends upstream: read, match, scrub, trim, recall, render, explain. It never writes."""
