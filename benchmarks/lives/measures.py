"""What a life's probes were shown, as shares.

docs/profile.md explains the measures. A life is one JSON file:

chats     each with a `time`, and `turns` a minute apart: `user`, `reply`, `topics`, and the extractor's `facts`
items     things that a prompt can show, each known by its `signs`; `private_to` lists where a private one may appear
standing  the items that belong in every prompt
changes   pairs of an old item and its successor
probes    each opens a new chat afterwards: `ask`, `time`, `kind`, `topics`, and the items that an answer `needs`
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import mean

MEASURES = ("standing", "needed", "relevant", "stale", "private", "tokens")
EVERYDAY = ("advice", "task", "continue", "greeting", "unrelated")


@dataclass(frozen=True)
class Answered:
    probe: dict
    added: str
    """All that the upstream received beside the probe's own words."""
    tokens: int
    recalled: list[datetime]
    """When each recalled note was said. The profile's notes are not among them."""


def turns(chat: dict) -> list[tuple[datetime, dict]]:
    start = datetime.fromisoformat(chat["time"])
    return [(start + timedelta(minutes=minute), turn) for minute, turn in enumerate(chat["turns"])]


def marks(life: dict, answered: Answered) -> dict[str, list]:
    """Each measure's outcomes for one probe."""
    probe, wrong = answered.probe, faults(life, answered)
    topics = {time: turn["topics"] for chat in life["chats"] for time, turn in turns(chat)}
    said = [time.replace(second=0, microsecond=0) for time in answered.recalled]
    relevant = [not set(topics.get(time, ())).isdisjoint(probe["topics"]) for time in said]
    return {
        "standing": [name not in wrong["standing"] for name in life["standing"]],
        "needed": [name not in wrong["needed"] for name in probe["needs"]],
        "relevant": relevant if probe["kind"] in EVERYDAY else [],
        "stale": [bool(wrong["stale"])],
        "private": [] if probe["kind"] == "about" else [bool(wrong["private"])],
        "tokens": [answered.tokens],
    }


def faults(life: dict, answered: Answered) -> dict[str, list[str]]:
    """The items that one probe lacks, and those that it should not have."""
    probe, added, items = answered.probe, answered.added.casefold(), life["items"]
    shown = {name for name, item in items.items() if any(sign.casefold() in added for sign in item["signs"])}
    private = [name for name in sorted(shown) if "private_to" in items[name] and name not in probe["needs"]]
    return {
        "standing": [name for name in life["standing"] if name not in shown],
        "needed": [name for name in probe["needs"] if name not in shown],
        "stale": [old for old, new in life["changes"] if old in shown and new not in shown],
        "private": [name for name in private if set(items[name]["private_to"]).isdisjoint(probe["topics"])],
    }


def row(label: str, marked: list[dict[str, list]]) -> str:
    pooled = defaultdict(list)
    for one in marked:
        for measure, outcomes in one.items():
            pooled[measure] += outcomes
    cells = (
        f"{mean(pooled[measure]):10.{0 if measure == 'tokens' else 2}f}" if pooled[measure] else f"{'-':>10}"
        for measure in MEASURES
    )
    return f"{label:24}" + "".join(cells)
