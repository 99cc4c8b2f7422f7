"""Which words of a note a forget would take, worked out from the text before and the text after."""

from typing import NamedTuple

from memthru.notes import FORGOTTEN

_AROUND = 120


class Piece(NamedTuple):
    text: str
    goes: bool


def pieces(text: str, left: str) -> list[Piece]:
    """The note in order, with long stretches that stay shortened. Empty if `left` is not the text with cuts."""
    first, *rest = left.split(FORGOTTEN)
    if not (rest and text.startswith(first) and text.endswith(rest[-1])):
        return []
    found, at = [Piece(first, False)], len(first)
    for place, stays in enumerate(rest, 1):
        start = len(text) - len(stays) if place == len(rest) else text.find(stays, at + 1)
        if start <= at:
            return []
        found += [Piece(text[at:start], text[at:start] != FORGOTTEN), Piece(stays, False)]
        at = start + len(stays)
    return [piece if piece.goes else Piece(_shortened(piece.text), False) for piece in found if piece.text]


def _shortened(text: str) -> str:
    return text if len(text) < 3 * _AROUND else f"{text[:_AROUND]} … {text[-_AROUND:]}"
