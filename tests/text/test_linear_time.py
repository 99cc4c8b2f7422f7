"""No text may cost more than its length: one message must not stall the server for everyone."""

import inspect
import random
import re
from contextlib import suppress
from datetime import date

import pytest

from memthru.errors import BadRequest
from memthru.files.reader import typed_words
from memthru.fingerprints import Fingerprints
from memthru.forget.finder import Values
from memthru.save.answers import without_thinking
from memthru.text import dates, grammar, quotes, terms
from memthru.text.forgetting import MessageInContext, read_request
from memthru.text.words import words
from tests.support import files
from tests.support.patterns import Found, every_pattern, grows_too_fast, modules_with, slow_texts


def slow_input(found, tries=6):
    """A text on which this pattern takes more than linear time, if one is found."""
    for lead, piece in slow_texts(found.pattern, random.Random(0), tries):

        def text_of(size, lead=lead, piece=piece):
            text = f"{lead}{piece * (size // len(piece))}\x00§"
            return text if isinstance(found.pattern.pattern, str) else text.encode()

        if grows_too_fast(found.run, text_of, 2000, quick=0.001):
            return f"{lead!r} + {piece!r} * n"
    return None


def test_every_pattern_in_the_package_is_linear():
    patterns = every_pattern()
    assert {"text", "files", "protocols", "recall", "save"} <= {
        found.name.partition(".")[0] for found in patterns
    }
    assert {found.name: slow for found in patterns if (slow := slow_input(found))} == {}


@pytest.mark.parametrize("pattern", [r"\s+$", r"<(\w+)>.*?</\1>", r"\w+@", r"(?:\w+ )*forget"])
def test_a_slow_pattern_would_be_found(pattern):
    assert slow_input(Found("example", re.compile(pattern), None))


REPEATED = [
    *[
        "kindly ",
        "please forget my ",
        "and my name, ",
        "I don't ",
        "My Aunt Jo ",
        "last friday, 3 March ",
        "a. ",
    ],
    *[
        "a",
        "A",
        " ",
        "\n",
        "1",
        "1 ",
        "1-",
        "a@b.",
        "*a ",
        "'a ",
        '"',
        "- a\n",
        "> a\n",
        "e\u0301",
        "我。",
        "上周",
    ],
]
NESTED = [
    ("(", ")"),
    ("<a>", "</a>"),
    ("<think>", "x"),
    ("[", "]"),
    ("```\n", "a"),
    ("«", " "),
    ("<!--", "\n"),
]
TEXTS = ("text", "sentence", "message", "words", "content")
READERS = ("text", "forget", "recall", "save", "protocols", "files")
SHAPES = [*((piece, piece) for piece in REPEATED), *NESTED]


def parsers():
    """Every public function that needs only a text, and those that need more with the rest filled in."""
    found = {
        "periods": lambda text: dates.periods(text, date(2026, 3, 11), limit=10**6),
        "terms": lambda text: terms.terms(words(text)) + terms.language_terms(words(text)),
        "find": lambda text: quotes.find("my name", text),
        "forget": lambda text: read_request(MessageInContext(text, reply=text, system=text, earlier=[text])),
        "finder": lambda text: Values(["Aunt Jo", "555 0134", "a@b.org"], Fingerprints("secret")).hits(text),
        "stance": lambda text: grammar.stance(text, (len(text) - 4, len(text)), "name"),
        "spoken_of": lambda text: grammar.spoken_of(text, (len(text) - 4, len(text)), {"jo"}),
        "answer": without_thinking,
        "claude-code": lambda text: typed_words("claude-code", [text]),
        "openclaw": lambda text: typed_words("openclaw", [text]),
        "document": lambda text: files.read(text.encode(errors="replace"), name="a.md"),
        "table": lambda text: files.read(f"keyword,definition\n{text[:-9]},x".encode(errors="replace")),
    }
    for module in modules_with(rf"\ndef [a-z]\w*\((?:{'|'.join(TEXTS)}): str\b"):
        if module.__name__.split(".")[1] not in READERS:
            continue
        for name, function in inspect.getmembers(module, inspect.isfunction):
            needed = [
                one for one in inspect.signature(function).parameters.values() if one.default is one.empty
            ]
            own = function.__module__ == module.__name__ and not name.startswith("_")
            if own and len(needed) == 1 and needed[0].name in TEXTS and needed[0].annotation is str:
                found[f"{module.__name__}.{name}"] = function
    return found


def read_by(parser):
    def read(text):
        with suppress(BadRequest):
            result = parser(text)
            return list(result) if inspect.isgenerator(result) else result

    return read


def test_every_parser_is_linear_on_repeated_and_nested_text():
    slow = {}
    for name, parser in parsers().items():
        read = read_by(parser)
        for opening, closing in SHAPES:

            def text_of(size, opening=opening, closing=closing):
                count = size // len(opening + closing)
                return f"{opening * count}{closing * count}note this"

            if grows_too_fast(read, text_of, 1600, quick=0.004):
                slow[name] = opening
    assert slow == {}


def test_no_parser_fails_or_stalls_on_scrambled_text():
    rng = random.Random(0)
    pieces = [
        *(piece for shape in SHAPES for piece in shape),
        *"\x00\ud800\u200bİß😀\r\t.?:=/\\%",
        "sk-",
        "12:30",
    ]
    for name, parser in parsers().items():
        for _ in range(12):
            piece = "".join(rng.choices(pieces, k=rng.randint(1, 8)))
            text_of = lambda size, piece=piece: piece * (size // len(piece))  # noqa: E731
            assert not grows_too_fast(read_by(parser), text_of, 800, quick=0.004), (name, piece)
