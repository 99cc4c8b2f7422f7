"""A memory that holds one person's statements, and what a chat turn would do to it."""

import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from memthru.memory import open_memory
from memthru.notes import Note, now
from memthru.settings import Settings
from memthru.store import notes
from memthru.text.forgetting import MessageInContext

DATA = Path(__file__).with_name("data")


class Effect(NamedTuple):
    outcome: str
    """erased, held, told (a request was heard and nothing matched) or nothing."""
    taken: str = ""
    """The statements that it touches."""


@contextmanager
def temporary_memory(**settings):
    with (
        tempfile.TemporaryDirectory() as folder,
        open_memory(Settings(upstream="echo", data=folder, **settings)) as memory,
    ):
        memory.recall.load_embedder()
        yield memory


def story(name):
    return (DATA / f"{name}.txt").read_text().splitlines()


def remember(memory, space, statements):
    with memory.db.write(space) as change:
        notes.add(change, [Note(kind="message", text=text, time=now(), source="said") for text in statements])
    while memory.recall.embed_pending(space):
        pass


def effect(memory, space, text, reply=""):
    """A dry run follows the plan of a real forget, and leaves the memory for the next turn."""
    requests, policy = memory.forget_requests, memory.policy_of(space)
    request = requests.read(space, MessageInContext(text, reply), policy)
    if request is None or requests.edits_the_reply(space, request, policy):
        return Effect("nothing")
    target = requests.find(space, request, policy)
    preview = memory.forgetter.forget([space], target, dry_run=True, request=request)
    if not preview.notes:
        return Effect("nothing" if request.is_faint else "told")
    return Effect("held" if preview.would_hold else "erased", " | ".join(note.text for note in preview.notes))
