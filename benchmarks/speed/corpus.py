"""Made-up everyday sentences, in any number, and questions about them that are never asked twice."""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

_PEOPLE = "sister brother cousin neighbour manager dentist landlord coach aunt uncle flatmate teacher".split()
_VERBS = "bought mended painted borrowed lost found sold cleaned moved ordered returned photographed".split()
_KINDS = (
    "old blue heavy tiny wooden noisy cheap striped borrowed favourite broken shiny folding spare".split()
)
_THINGS = """bicycle kettle guitar laptop ladder tent jacket sofa camera lawnmower suitcase piano wardrobe printer
    kayak telescope blender mirror rucksack lamp desk oven drill scooter carpet radio helmet fridge""".split()
_PLACES = "garage market office attic library station harbour kitchen gym clinic workshop allotment".split()
_REASONS = (
    "because the weather finally cleared up",
    "and it took most of the afternoon",
    "which cost more than I expected",
    "so we will have to talk about it again",
    "before the rest of the family arrived",
    "and I am still not sure it was a good idea",
)
PROFILE = (
    "Please always answer in metric units.",
    "Call me Sam.",
    "Never use emoji in your answers.",
    "I work as a nurse in Leeds.",
    "I am allergic to shellfish.",
    "I am training for a marathon at the moment.",
)
_SYLLABLES = "ba ke lo mi ra tu ven sol dar fi gon pel".split()


def _name(rng: random.Random) -> str:
    return "".join(rng.choices(_SYLLABLES, k=rng.choice((2, 3, 4)))).title()


def statement(rng: random.Random) -> str:
    who, thing = f"My {rng.choice(_PEOPLE)} {_name(rng)}", f"{rng.choice(_KINDS)} {rng.choice(_THINGS)}"
    return f"{who} {rng.choice(_VERBS)} the {thing} at the {rng.choice(_PLACES)}, {rng.choice(_REASONS)}."


def question(rng: random.Random) -> str:
    return f"What did my {rng.choice(_PEOPLE)} {_name(rng)} do with the {rng.choice(_KINDS)} {rng.choice(_THINGS)}?"


def log(rng: random.Random, size: int) -> str:
    """About this many bytes of a server's log."""
    lines = (
        f"2026-03-{1 + at % 28:02} 12:{at % 60:02}:07 INFO worker-{at % 9} {rng.choice(_VERBS)} /{rng.choice(_PLACES)}/"
        f"{rng.choice(_THINGS)} id={rng.getrandbits(32):08x} took {rng.randrange(900)} ms"
        for at in range(size // 83)
    )
    return "\n".join(lines)


def history(rng: random.Random, notes: int) -> Iterator[bytes]:
    """Lines of the plain import format: chats of 20 messages, spread over two years."""
    start = datetime.now(UTC) - timedelta(days=730)
    for number in range(notes):
        line = {
            "role": "assistant" if number % 2 else "user",
            "content": statement(rng).replace("My", "So your", number % 2),
            "time": (
                start + timedelta(days=730 * (number // 20) * 20 / notes, seconds=number % 20)
            ).isoformat(),
            "conversation": f"chat-{number // 20}",
        }
        yield json.dumps(line).encode() + b"\n"
