"""memthru's terms in plain words, for the person who is being remembered."""

import unicodedata
from collections.abc import Iterable, Mapping
from datetime import date
from itertools import accumulate

from memthru.memory.forgets import STORES, Receipt
from memthru.memory.replies import TracedNote
from memthru.notes import clipped as clipped

KINDS = {
    "message": "Message",
    "fact": "Fact",
    "fragment": "Fragment",
    "summary": "Summary",
    "journal": "Note",
}
SOURCES = {
    "said": "Your own words, from a chat.",
    "replied": "What the model answered.",
    "inferred": "Worked out from your words. It can be wrong.",
    "written": "Added or edited on purpose.",
}
ENTITIES = {
    "user": "You",
    "person": "Person",
    "pet": "Pet",
    "place": "Place",
    "project": "Project",
    "thing": "",
}
LOGIC = {
    "any": "at least one of them is there",
    "all": "all of them are there",
    "not_any": "none of them is there",
    "not_all": "not all of them are there",
}
DEPTHS = {
    "light": "Only the closest matches.",
    "normal": "What is clearly related.",
    "deep": "Looser matches too.",
}
INITIATIVES = {
    "reserved": "Only when you ask.",
    "normal": "When it helps the answer.",
    "forward": "Whenever it fits.",
}
EMBEDDER = {
    "ready": ("Ready", "Notes are found by meaning as well as by their words."),
    "loading": ("Loading", "Until it is ready, notes are found by their words only."),
    "missing": ("Missing", "Notes are found by their words only. It is being retried."),
    "none": ("Switched off", "Notes are found by their words only."),
}
JOBS = {
    "embed": "Making notes searchable by meaning",
    "extract": "Picking out facts",
    "summarise": "Summarising",
    "consolidate": "Tidying up",
}
_NOUNS = {"summary": ("summary", "summaries"), "journal": ("written note", "written notes")}
FORMATS = {
    "chatgpt": "ChatGPT",
    "claude": "Claude",
    "claude-code": "Claude Code",
    "gemini": "Gemini",
    "librechat": "LibreChat",
    "open-webui": "Open WebUI",
    "openclaw": "OpenClaw",
    "sillytavern-chat": "SillyTavern",
    "openai-messages": "chats",
    "jsonl": "messages",
    "world-info": "a lorebook",
    "character-card": "a character card",
    "document": "a document",
    "fragments": "a list of definitions",
    "markdown": "memthru",
}
_BY_WORDS = "Notes were found by their words only, and not by meaning."
# By the reason in a reply's status.
_STATUSES = {
    "paused": "Memory was paused.",
    "mode": "Your app had memory switched off for this message.",
    "task": "This was a request of your app’s own, so memory stayed out of it.",
    "database": "The memory could not be reached.",
    "save-failed": "Some messages had not been saved yet.",
    "quota": "The memory was full, so this was not stored.",
    "embedding-behind": "The newest notes could be found by their words only.",
    "over-budget": "This message alone was longer than the model is meant to be sent.",
    "embedder-loading": _BY_WORDS,
    "embedder-missing": _BY_WORDS,
}
# What a receipt names as out of reach, by a word of it, as the person is told. An empty one holds no copy.
_PLACES = {
    "transcript": "your chat app’s own history",
    "provider": "what the model’s provider keeps",
    "exports": "exports and backups that were made earlier",
    "personas": "your other personas",
    "keyed hashes": "",
    "Chroma": "the server’s disks, until its operator clears them",
    "PostgreSQL": "the server’s disks, until its operator clears them",
    "write-ahead": "the server’s disks, until its operator clears them",
    "old pages": "the server’s disks, for a short while",
}
# Its symbol, the button that approves it, and the heading over its proposal.
SUGGESTIONS = {
    "pin": ("pin", "Pin it", "To be pinned"),
    "unpin": ("pin", "Unpin it", "To be unpinned"),
    "fragment": ("fragments", "Add it", "The new fragment"),
    "update": ("edit", "Update it", "It would read"),
    "contradiction": ("warning", "Use the newer", "What would stand"),
    "merge": ("memory", "Merge them", "What would be kept"),
}
FORGET_STATES = {"approved": "Erased", "rejected": "Kept"}
FAILURES = {
    401: "This link no longer works",
    403: "That is not yours to open",
    404: "There is nothing here",
    429: "Too many requests",
    503: "The memory cannot be reached",
}
SIGNALS = {
    "similarity": "similar meaning",
    "keywords": "same words",
    "context": "matching words nearby",
    "conversation": "from a related chat",
    "topic": "same topic",
    "time": "the time you named",
    "when": "says when",
    "speaker": "the speaker you named",
    "graph": "about the same person",
    "personal": "about you",
    "standing": "a lasting preference",
    "distinct": "stands out",
    "fact": "a known fact",
    "importance": "important",
    "recency": "recent",
    "feedback": "you found it right",
    "mood": "comforting",
    "fragment": "its keyword came up",
    "profile": "in your profile",
    "corrected": "you corrected it",
    "pinned": "pinned",
    "summary": "stands in for older messages",
    "carried": "recalled earlier in this chat",
    "recalled": "one of the latest",
}
AGAINST = {
    "question": "only a question",
    "inferred": "only inferred",
    "reply": "the model said it",
    "feedback": "you marked it wrong",
}
_SLIGHT, _DOUBT = 0.005, 0.5
_MOST_SIGNALS = 3


def because(why: Mapping[str, float]) -> str:
    """The strongest reasons for a note, and the strongest against it."""
    ranked = sorted(why.items(), key=lambda signal: -signal[1])
    reasons = ", ".join(SIGNALS.get(name, name) for name, share in ranked[:_MOST_SIGNALS] if share >= _SLIGHT)
    doubts = [f", though {AGAINST[name]}" for name, share in ranked if share <= -_DOUBT and name in AGAINST]
    return sentence((reasons or "a loose fit") + "".join(doubts[-1:]))


def status(header: str) -> str:
    """What a reply's `X-Memory-Status` meant for it, if it was not "ok"."""
    return _STATUSES.get(header.partition("reason=")[2], "Memory was not working fully for this reply.")


def by_kind(counts: Mapping[str, int]) -> str:
    """For example "2 messages and 1 fact"."""
    *first, last = (counted(count, *_NOUNS.get(kind, (kind,))) for kind, count in counts.items() if count)
    return f"{', '.join(first)} and {last}" if first else last


def erased(receipt: Receipt) -> str:
    return by_kind({kind: receipt.erased[store] for kind, store in STORES.items()})


def best_first(reasons: Iterable[TracedNote]) -> list[TracedNote]:
    return sorted(reasons, key=lambda each: ("fragment" not in each.why, -(each.score or 0)))


def best_score(reasons: Iterable[TracedNote]) -> float:
    """A fragment fires or does not, so its score is not on the others' scale."""
    return max((each.score or 0 for each in reasons if "fragment" not in each.why), default=0)


def share(part: int, whole: int) -> str:
    percent = 100 * part / max(whole, 1)
    return "<1%" if percent < 0.5 else f"{percent:.0f}%"


def size(count: int) -> str:
    for unit, each in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= each:
            return f"{count / each:,.1f} {unit}".replace(".0 ", " ")
    return f"{count} B"


def fitted(text: str, columns: int) -> str:
    """Clipped to a width, where a Chinese or Japanese character takes two columns."""
    widths = accumulate(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)
    fits = sum(width <= columns for width in widths)
    return text if fits == len(text) else clipped(text, fits)


def day(value: date) -> str:
    return f"{value.day} {value:%b} {value.year}"


def long_day(value: date, today: date) -> str:
    near = {0: "Today", 1: "Yesterday"}.get((today - value).days)
    return f"{near or value.strftime('%A')}, {value.day} {value:%B} {value.year}"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def sentence(message: str) -> str:
    """An error's or a warning's one line, as a sentence. A name at its start, such as a file's, keeps its case."""
    first = message.partition(" ")[0]
    is_name = first == "memthru" or "." in first[:-1]
    start = message if is_name else message[:1].upper() + message[1:]
    return start if start.endswith((".", "?", "!")) else f"{start}."


def around(text: str, quote: str | None) -> tuple[str, str, str]:
    """The text before, within and after a quote, so that a template can mark it without marking up text."""
    return text.partition(quote) if quote else (text, "", "")


def places(out_of_reach: list[str]) -> list[str]:
    plain = (next((told for word, told in _PLACES.items() if word in line), line) for line in out_of_reach)
    return list(dict.fromkeys(filter(None, plain)))
