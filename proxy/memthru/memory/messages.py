"""Storing turns that an app has had elsewhere, without a chat."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from memthru.errors import BadRequest, TooLarge
from memthru.fingerprints import Fingerprints
from memthru.forget.guard import Guards
from memthru.memory.choices import PolicyOf
from memthru.memory.drafts import app_fields
from memthru.notes import Note, Space, new_id, now, utc_offset
from memthru.protocols.content import text_of, without_thinking
from memthru.save.admit import Screen, admit
from memthru.save.followups import queue_followups
from memthru.save.limits import Quota
from memthru.save.models import Models
from memthru.settings import Settings
from memthru.store import notes
from memthru.store.database import Change, Database
from memthru.text.names import checked_name
from memthru.text.times import in_utc

_UNSPOKEN = ("system", "developer", "tool", "function")


class Stored(NamedTuple):
    notes: list[Note]
    extracting: bool
    """Whether a model will be asked for the facts in them."""


@dataclass(frozen=True)
class Messages:
    _space: Space
    _db: Database
    _settings: Settings
    _fingerprints: Fingerprints
    _policy_of: PolicyOf
    _guards: Guards
    _models: Models

    def add(
        self,
        messages: Sequence[Mapping[str, Any]],
        conversation: str | None = None,
        time: datetime | None = None,
        *,
        model: str | None = None,
        headers: Mapping[str, str] | None = None,
        **fields: Any,
    ) -> Stored:
        """Store chat messages, with the app's `metadata` and `expires_at`, and queue their extraction.

        Unless the operator has named an extract model, `model` is asked, with the provider's key in `headers`.
        """
        settings, policy = self._settings, self._policy_of(self._space)
        if len(messages) > settings.max_messages:
            raise TooLarge(f"there are more than {settings.max_messages:,} messages (MEMTHRU_MAX_MESSAGES)")
        chat = new_id("c")
        if conversation is not None:
            # The same as a chat's `X-Memory-Conversation` gives.
            name = checked_name(conversation, "conversation", settings.max_id_length)
            chat = "c_" + self._fingerprints.mark("conversation", name)[:16]
        zone = (time and time.tzinfo) or settings.zone
        when = in_utc(time, zone) if time else now()
        common = {"conversation": chat, "time": when, "utc_offset": utc_offset(when, zone)}
        new = self._notes(messages, common | app_fields(fields, settings))
        new = [note for note in new if policy.save.replies or note.source == "said"]
        borrowed = self._models.lent(model, headers or {})
        with self._db.write(self._space) as change:
            screen = Screen(self._guards.within(change), policy.save.secrets, quota=Quota(settings))
            stored = admit(change, _unseen(change, new, dated=time is not None), screen)
            said = [note for note in stored if note.source == "said"]
            queue_followups(change, policy, borrowed, chat, said, fill=0, zone=zone)
        return Stored(stored, bool(borrowed and said and policy.facts.extract))

    def _notes(self, messages: Sequence[Mapping[str, Any]], common: Mapping[str, Any]) -> list[Note]:
        made: list[Note] = []
        for place, message in enumerate(messages):
            role, where = message.get("role"), f"messages[{place}]"
            if role not in ("user", "assistant", *_UNSPOKEN):
                raise BadRequest(f"{where}.role must be user, assistant, system or tool", param=where)
            if not isinstance(
                message.get("content", None if "tool_calls" in message else 0), str | list | None
            ):
                raise BadRequest(f"{where}.content must be a string or a list of parts", param=where)
            text = without_thinking(text_of(dict(message))) if role == "assistant" else text_of(dict(message))
            if role in _UNSPOKEN or not text.strip():
                continue
            speaker = message.get("name") or None
            fingerprint = self._fingerprints.message(role, text)
            note = Note(
                kind="message",
                text=text,
                source="said" if role == "user" else "replied",
                speaker=speaker and checked_name(speaker, f"{where}.name", self._settings.max_id_length),
                fingerprint=fingerprint,
                link=self._fingerprints.link(made[-1].fingerprint if made else None, fingerprint),
                **common,
            )
            made.append(note)
        return made


def _unseen(change: Change, new: list[Note], dated: bool) -> list[Note]:
    """Many apps send the whole conversation each time, and every app retries."""
    stored = notes.by_fingerprint(change.conn, change.space, (note.fingerprint or "" for note in new))
    held = Counter((note.conversation, note.link) for note in stored)
    unseen = []
    for note in new:
        held[note.conversation, note.link] -= 1
        if held[note.conversation, note.link] < 0:
            unseen.append(note)
    if new and not unseen:
        # Nothing but old words, at another time or with other metadata: they were said again.
        last = new[-1]
        twins = (note for note in stored if (note.conversation, note.link) == (last.conversation, last.link))
        if not any(
            note.metadata == last.metadata and (note.time == last.time or not dated) for note in twins
        ):
            return new
    return unseen
