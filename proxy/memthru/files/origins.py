"""The keyed marks that let an imported note be recognised: by a second import, a resent chat or a forget."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from cachetools import LRUCache

from memthru.files.reader import NEW_CHAT
from memthru.fingerprints import Fingerprints
from memthru.notes import Note, iso
from memthru.protocols.content import without_thinking

_REMEMBERED = 100_000


def marked(notes: Iterable[Note], fingerprints: Fingerprints, distinct: bool) -> Iterator[Note]:
    """One file's notes, each with its origin.

    An origin comes from what was said, when and where. A file's own ids and line numbers play no part: ids
    repeat across files, and lines move when a file grows. Messages that are alike in all of that are numbered,
    so two real "Yes" stay two; so is every note if the file's notes are known to be `distinct`.
    """
    last: LRUCache[str, str] = LRUCache(_REMEMBERED)
    seen: LRUCache[int, int] = LRUCache(_REMEMBERED)
    unnamed = ""
    for note in notes:
        fingerprint = link = None
        text, conversation = note.text, note.conversation
        when = "" if note.approximate or note.kind == "fragment" else iso(note.time) or ""
        if note.kind == "message":
            role = "assistant" if note.source == "replied" else "user"
            text = without_thinking(text) if role == "assistant" and not distinct else text
            fingerprint = fingerprints.message(role, text)
            if conversation == NEW_CHAT or not (conversation or unnamed):
                unnamed = NEW_CHAT + fingerprints.mark("chat", fingerprint, when)[:12]
                # Several chats of one file can open alike.
                alike = seen[hash(unnamed)] = seen.get(hash(unnamed), 0) + 1
                unnamed += f"-{alike}" if alike > 1 else ""
            if conversation is None or conversation == NEW_CHAT:
                conversation = unnamed
            link = fingerprints.link(last.get(conversation), fingerprint)
            if not note.hidden:
                last[conversation] = fingerprint
            where = "" if conversation.startswith(NEW_CHAT) else conversation
            identity = (where, note.speaker or "", fingerprint, when or link)
        else:
            identity = (note.kind, " ".join(text.split()), "\n".join(sorted(note.keywords)), when)
        repeat = 0
        if distinct or note.kind == "message":
            repeat = seen[hash(identity)] = seen.get(hash(identity), -1) + 1
        origin = fingerprints.mark("origin", *identity, str(repeat))
        yield replace(
            note, text=text, conversation=conversation, fingerprint=fingerprint, link=link, origin=origin
        )
