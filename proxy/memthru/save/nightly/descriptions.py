"""A suggestion in plain words, put together when it is shown so that its row need not hold them."""

from collections.abc import Mapping
from dataclasses import dataclass

from memthru.notes import Note
from memthru.store.reviews import Review

_TITLES = {
    "pin": "Pin a note",
    "unpin": "Unpin a note",
    "fragment": "Make a fragment",
    "update": "Update a fragment",
    "contradiction": "Settle a contradiction",
    "merge": "Merge two notes",
}
_REASONS = {
    "recurring": "It came up on {times} separate occasions. Pinned, it goes with every chat.",
    "tool": "An agent asked to pin this. Pinned, it goes with every chat.",
    "replaced": "It is no longer true. If it has a newer value, the pin moves to that.",
    "passed": "It is about {day}, which has passed.",
    "unmentioned": "It has not come up in the last {days} days, and still goes with every chat.",
    "budget": "The pins take {used:,} tokens of a budget of {budget:,}. This one takes {tokens:,}.",
    "name": "The name came up in {times} messages. A fragment explains it to the model at each mention.",
    "news": "A later message says that something has changed.",
    "fact": "It quotes a fact that has changed since.",
    "two-values": "Both count as current. Approving makes the older one a past value.",
    "unconfirmed": "A model inferred a newer value, which cannot replace yours unless you confirm it.",
    "opposed": "These cannot both be true. Approving retires the older one.",
    "alike": "They seem to say the same. Approving keeps one, with the first date and every source.",
}


@dataclass(frozen=True)
class Description:
    title: str
    reason: str
    proposal: str | None
    """The words that will be pinned, unpinned, added or kept."""
    evidence: list[Note]


def describe(review: Review, notes: Mapping[str, Note]) -> Description:
    """`notes` holds what is left of the review's notes and of the one that approving it added."""
    detail = review.detail
    visible = {note_id: note for note_id, note in notes.items() if note.hidden not in ("held", "withdrawn")}
    about = detail.get("about") or [None]
    subject = visible.get(detail.get("added") or about[0 if review.kind in ("unpin", "update") else -1] or "")
    title = _TITLES[review.kind]
    if name := detail.get("name") or (subject and next(iter(subject.keywords), None)):
        title = {"fragment": f"Make a fragment for {name}", "update": f"Update the fragment for {name}"}.get(
            review.kind, title
        )
    evidence = [visible[note_id] for note_id in review.note_ids if note_id in visible]
    return Description(
        title=title,
        reason=_REASONS[detail["reason"]].format_map(detail),
        proposal=detail.get("text") or (subject.text if subject else None),
        evidence=sorted(evidence, key=lambda note: (note.time, note.seq)),
    )
