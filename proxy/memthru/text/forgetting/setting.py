"""What surrounds a request, and can make it none: a role-play, or a text that is being worked on."""

import re

from memthru.text import roleplay
from memthru.text.details import WORDS, describe, tokens
from memthru.text.forgetting.phrases import CONTEXT, CUE, MEMORY
from memthru.text.forgetting.request import LONG, ForgetRequest, Head, MessageInContext, by_words
from memthru.text.quotes import VERY_LONG
from memthru.text.sentences import sentences
from memthru.text.stated import stated_values
from memthru.text.values import typed_values

_OPENING = 200
"""A shorter message is also read whole, since "I'll be Kara" needs the sentence before it."""
_ACTION = re.compile(r"(?m)^\*[^\W\d][^*\n]{1,300}+\*(?![*\w])")


def how_acted(asked: MessageInContext, head: Head | None) -> float:
    """How surely the message is a line in a role-play, which the system prompt or the user has begun."""
    text, earlier = asked.words, roleplay.since_the_last_ended(asked.earlier[-50:])
    cue = CUE.search(text)
    place = (cue.start() if cue else 0, len(text))
    if roleplay.is_aside(text, place):
        return 0
    if (
        roleplay.in_story(text, place, asked.earlier[-50:], actions=True)
        or CONTEXT["stories"].search(asked.system[:20_000])
        or any(_ACTION.search(said[:LONG]) for said in (asked.reply, *earlier[-3:]))
    ):
        return 1
    openings = (asked.system, *earlier[:2], *earlier[2:][-2:])
    said = [one for opening in openings for one in sentences(opening[:LONG])[:3]]
    said += [opening for opening in openings if 0 < len(opening) < _OPENING]
    return max((head or by_words)("story", said), default=0)


def is_real(request: ForgetRequest, text: str) -> bool:
    """A story can hold "forget my name", but hardly "forget my phone number" or "from your memory"."""
    details = (describe(about).label.detail for about in request.about)
    return bool(MEMORY.search(text)) or all(detail and detail.identifies for detail in details)


def is_at_work(asked: MessageInContext) -> bool:
    """Whether the last reply is a draft, or the user had asked for one."""
    ordered = asked.reply and CONTEXT["writing"].search("".join(asked.earlier[-1:])[:LONG])
    return bool(ordered) or _is_draft(asked.reply)


def text_to_edit(asked: MessageInContext) -> str:
    """The last reply, unless it speaks to the user or only repeats what they had just said."""
    reply, before = asked.reply[:VERY_LONG], "".join(asked.earlier[-1:])[:VERY_LONG]
    to_the_user = WORDS["yours"] & set(tokens(reply)) and not is_signed(reply)
    return "" if to_the_user or any(one.sure for one in stated_values(before)) else reply


def is_signed(text: str) -> bool:
    """A card or a letter that ends as "Warm wishes,", and a name below, is meant for someone else."""
    *above, last = text.strip().split("\n")
    return bool(above) and above[-1].rstrip().endswith(",") and len(last.split()) <= 3


def _is_draft(reply: str) -> bool:
    """A text that is being worked on: it says so, or is code, or has contact details set out on their own lines."""
    ends = reply if len(reply) < 2 * LONG else f"{reply[:LONG]}\n{reply[-LONG:]}"
    if CONTEXT["reciting"].search(ends.replace("’", "'")):
        return False
    set_out = ("\n" in ends.strip() or ": " in ends or '"' in ends) and bool(typed_values(ends))
    return (
        "```" in ends
        or bool(CONTEXT["documents"].search(ends.replace("’", "'")))
        or (set_out and "your" not in tokens(ends))
    )
