"""The demo: a short story told through the real proxy, in front of `echo`."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from memthru.eval.throwaway import Throwaway, checked
from memthru.notes import now
from memthru.upstream.echo import HEADING

_PHONE = "07700 900412"
_PIN = "Answer briefly, in British English."
# Days ago, and what was said.
_CHATS = (
    (
        40,
        [
            "I work at Halden Freight as a route planner.",
            "I have a dog called Pickle.",
            "Always give me metric units.",
        ],
    ),
    (21, ["I'm allergic to sesame.", f"My phone number is {_PHONE}.", f"/pin {_PIN}"]),
    (6, ["I've changed jobs: I work at Osprey Analytics now.", "Pickle goes to the vet tomorrow."]),
)
_QUESTIONS = (
    "hey",
    "Where do I work?",
    "When was Pickle at the vet?",
    "Suggest a snack that is safe for me to eat.",
)

Step = dict[str, Any]


def story(proxy: Throwaway) -> Iterator[Step]:
    """What happens, step by step. Each step has a `kind`: told, asked, audit or forget."""
    today = now().replace(microsecond=0)
    for days_ago, lines in _CHATS:
        at, history = today - timedelta(days=days_ago), []
        for minute, line in enumerate(lines):
            history.append({"role": "user", "content": line})
            history.append(
                {"role": "assistant", "content": _say(proxy, history, at + timedelta(minutes=minute))[0]}
            )
        proxy.flush()
        yield {"kind": "told", "date": at.date().isoformat(), "said": lines}
    for question in _QUESTIONS:
        yield _turn(proxy, "asked", question, "read")

    yield _audit(proxy)
    yield _turn(proxy, "forget", "Please forget my phone number.", "on")
    yield _turn(proxy, "asked", "What is my phone number?", "read")
    proxy.flush()
    yield _audit(proxy)


def _say(
    proxy: Throwaway, messages: list[dict[str, str]], at: datetime, mode: str = "on"
) -> tuple[str, str | None]:
    response = proxy.chat(messages, at, mode, model="echo")
    return checked(response)["choices"][0]["message"]["content"], response.headers.get("x-memory-trace")


def _turn(proxy: Throwaway, kind: str, words: str, mode: str) -> Step:
    echoed, trace = _say(proxy, [{"role": "user", "content": words}], now(), mode)
    notes = checked(proxy.client.get(f"/api/traces/{trace}"))["notes"]
    return {"kind": kind, "said": words, "prompt": echoed.removeprefix(HEADING).strip(), "notes": notes}


def _audit(proxy: Throwaway) -> Step:
    audit = proxy.memory.storage.audit(_PHONE)
    places = sorted({place.where.removeprefix(f"{proxy.memory.settings.data}/") for place in audit.places})
    return {"kind": "audit", "value": _PHONE, "copies": audit.copies, "places": places}
