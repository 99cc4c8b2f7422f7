"""Keyed hashes that recognise text without holding it."""

import hashlib
import unicodedata
from collections.abc import Iterator

# A fingerprint begins with its recipe's version. Stored ones cannot be made again from the words, which may
# be gone, so a new recipe is added beside the old ones and never replaces them.
RECIPE = "1"
_SLICE = 16_384


class Fingerprints:
    def __init__(self, secret: str) -> None:
        self._key = hashlib.blake2b(secret.encode("utf-8", "surrogatepass"), digest_size=32).digest()

    def mark(self, purpose: str, *parts: str) -> str:
        """A keyed hash of exact strings. The purpose keeps one use from matching another."""
        data = "\x1f".join((purpose, *parts)).encode("utf-8", "surrogatepass")
        return RECIPE + hashlib.blake2b(data, key=self._key, digest_size=16).hexdigest()

    def message(self, role: str, words: str, *attachments: str) -> str:
        """One message, whatever an app has done to its white space."""
        plain = words if words.isascii() else unicodedata.normalize("NFC", words)
        return self.mark(
            role, " ".join(filter(None, (" ".join(part.split()) for part in _slices(plain)))), *attachments
        )

    def link(self, before: str | None, message: str) -> str:
        """A message taken with the one before it, so that one "Yes" is not all of them."""
        return self.mark("link", before or "", message)

    @property
    def check(self) -> str:
        """Stored in the database, to notice a changed secret."""
        return self.mark("check")


def _slices(text: str) -> Iterator[str]:
    """Cut at spaces. Splitting a huge text in one call would keep every other thread waiting."""
    start = 0
    while (end := text.find(" ", start + _SLICE)) >= 0:
        yield text[start:end]
        start = end
    yield text[start:]
