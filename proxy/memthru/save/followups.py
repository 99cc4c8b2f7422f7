"""The model calls that a turn leaves for later: extraction and the summary."""

from collections.abc import Sequence
from datetime import tzinfo

from memthru.notes import Note
from memthru.policy import Policy
from memthru.recall.block import zone_name
from memthru.save.models import Borrowed
from memthru.store import jobs, notes
from memthru.store.database import Change
from memthru.store.facts import EXTRACT, mark_due
from memthru.store.notes import slot
from memthru.store.summaries import ALL_CHATS, SUMMARISE

# Past this share of the budget a cut is near, and a chat that is never quiet still needs its summary.
_NEARLY_FULL = 0.75

LOST_PINS = "lost_pins"
"""The option of an edited message that lists the slots of the pinned facts which went with its old words."""


def extract_again(
    change: Change, policy: Policy, borrowed: Borrowed | None, message: Note, lost_pins: Sequence[Note]
) -> None:
    """Queue an edited message. A fact that it gives again under the key of a lost pin is pinned in its place."""
    if not policy.facts.extract:
        return
    pins = {slot(fact.subject, fact.key): fact.pinned_by_user for fact in lost_pins}
    notes.update(
        change, message, extracted=False, options=message.options | ({LOST_PINS: pins} if pins else {})
    )
    mark_due(change, [message.id])
    queue_followups(change, policy, borrowed, message.conversation or "", [message], fill=0)


def queue_followups(
    change: Change,
    policy: Policy,
    borrowed: Borrowed | None,
    conversation: str,
    said: Sequence[Note],
    fill: float,
    summarise_now: bool = False,
    budget: int | None = None,
    zone: tzinfo | None = None,
) -> None:
    """Queue them in the turn's transaction. `fill` is the share of `budget` that the prompt took.

    `zone` is the user's, where the request told it: "tomorrow" is counted from their day.
    """
    if borrowed is None:
        return

    def queue(kind: str, key: str, delay: float, **payload: object) -> None:
        payload |= {"model": borrowed.model, "protocol": borrowed.protocol}
        payload |= {"exempt": True} if borrowed.exempt else {}
        jobs.enqueue(
            change.conn, change.space, kind, key, payload=payload, credential=borrowed.credential, delay=delay
        )

    if policy.facts.extract and said:
        mark_due(change, [note.id for note in said])
        for key in {note.conversation or "" for note in said}:
            queue(
                EXTRACT,
                key,
                policy.facts.quiet_seconds,
                roleplay=policy.facts.roleplay,
                heed=policy.forget.plain,
                zone=zone and zone_name(zone, said[-1].time),
            )

    summary, budget = policy.summary, budget or policy.window.budget
    if summary.scope == "space":
        queue(
            SUMMARISE, ALL_CHATS, 0 if summarise_now else summary.quiet_seconds, cap=summary.budget, least=0
        )
    elif summary.scope == "conversation" and (summarise_now or fill >= summary.start):
        delay = 0 if summarise_now or fill >= _NEARLY_FULL else summary.quiet_seconds
        # A cut keeps the newest messages, so those can wait until there are enough for a segment.
        least = 0 if summarise_now else int(budget * policy.window.keep / 3)
        queue(SUMMARISE, conversation, delay, cap=min(summary.budget, max(budget // 4, 20)), least=least)
