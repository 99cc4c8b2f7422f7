"""Reading a request: who is speaking, in what mode, under which policy. Nothing here touches the database."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from memthru.ask.match import Clues
from memthru.ask.options import Options, read_options, stricter
from memthru.ask.transcript import Transcript, read_transcript
from memthru.ask.window import budget_for
from memthru.memory import Memory
from memthru.notes import Space, new_id, now
from memthru.policy import Policy
from memthru.protocols.apps import KnownApps, Sighting
from memthru.protocols.dialects import Dialect
from memthru.protocols.json import Json
from memthru.protocols.messages import Message, count_tokens, count_tools
from memthru.recall.embedding import Ahead
from memthru.save.record import Incoming
from memthru.settings.routes import Mode
from memthru.upstream import Destination


@dataclass(frozen=True, slots=True)
class Arrival:
    dialect: Dialect
    body: Json
    headers: dict[str, str]
    """With lower-case names, and without memthru's own key."""
    space: Space | None
    """None for a tenant's key with no user named."""
    size: int


class Visit:
    """An arrival, understood. Making one raises BadRequest if the request is malformed."""

    def __init__(self, memory: Memory, apps: KnownApps, arrival: Arrival, trace_id: str) -> None:
        settings, headers = memory.settings, arrival.headers
        self._memory = memory
        self.arrival, self.trace_id, self.arrived = arrival, trace_id, time.time()
        self.options: Options = read_options(headers, arrival.body, settings.max_id_length)
        self.body: Json = {name: value for name, value in arrival.body.items() if name != "memory"}
        items = arrival.dialect.items(self.body, settings.max_messages)
        self.destination: Destination = memory.upstreams.route(self.body.get("model"))
        self.sighting: Sighting = apps.recognise(headers, self.body, items)
        self.messages: list[Message] = apps.read(items, self.sighting)
        self.task = self.sighting.task or "x-memory-task" in headers
        self.mode: Mode = "off" if self.task else self.options.mode or self.destination.mode or "on"
        if self.sighting.temporary:
            self.mode = stricter(self.mode, "read")
        self.zone, self.time = _clock(self.options, settings.zone)
        self.policy = self._policy({})
        self.ahead = self._look_ahead()
        self.tool_tokens = count_tools(self.body)
        self.client_tokens = self.tool_tokens + sum(map(count_tokens, items))

    @property
    def budget(self) -> int:
        return budget_for(self.policy.window, self.options.budget, self.destination.window)

    @property
    def recalled_under(self) -> str:
        """What must be the same for a second try at a turn to reuse its notes."""
        return f"{self.policy.name}:{self.budget}:{self.policy.recall.budget}"

    def incoming(
        self, space: Space, chosen: dict[str, str], chained: str | None = None, after: str | None = None
    ) -> Incoming:
        """Settle the policy, given what the space has chosen. A chain names a conversation and a turn in it."""
        memory = self._memory
        self.policy = self._policy(chosen)
        commands = self.policy.commands and self.mode != "off"
        transcript = read_transcript(self.messages, memory.fingerprints, commands)
        named = self.options.conversation or self.sighting.conversation
        conversation = "c_" + memory.fingerprints.mark("conversation", named)[:16] if named else new_id("c")
        clues = Clues(
            chained or conversation, bool(named or chained), self._request(transcript), self.arrived, after
        )
        stores = self.mode == "on"
        # In every mode: it is how jobs that wait for this client's key get it back after a restart.
        borrowed = memory.models.borrow(self.body.get("model"), self.arrival.headers)
        keeps_reply = not self.destination.is_echo
        return Incoming(
            space,
            self.policy,
            transcript,
            clues,
            self.time,
            stores,
            borrowed,
            zone=self.zone,
            keeps_reply=keeps_reply,
        )

    def _look_ahead(self) -> Ahead | None:
        """Only for a person's new words, and only while no other request needs the second core."""
        space, last = self.arrival.space, self.messages[-1] if self.messages else None
        if space is None or last is None or last.role != "user" or self._memory.worker.live.requests > 1:
            return None
        if self.mode == "off" or self.policy.recall.select != "ranked":
            return None
        return self._memory.recall.look_ahead(space, last.words, self.time, self.zone)

    def _policy(self, chosen: dict[str, str]) -> Policy:
        policies = self._memory.policies
        name = self.options.policy or self.destination.policy
        if name is None and "policy" not in chosen and policies.default.name == "hybrid":
            name = self.sighting.policy
        policy = policies.for_space(chosen, name)
        asked = self.options.recall_budget
        return policy if asked is None else policy.with_recall(budget=asked)

    def _request(self, transcript: Transcript) -> str:
        """Only a request that starts a conversation needs this, and such a request is short."""
        current = transcript.current
        if any(turn.said for turn in transcript.history):
            return ""
        opening = [*transcript.lead, *(one for turn in transcript.history for one in turn.messages)]
        opening += current.messages[: (current.asked or 0) + 1]
        parts = (part for one in opening for part in (one.role, one.words, *one.attachments))
        options = (self.mode, self.recalled_under, str(self.options.time), str(self.zone))
        return self._memory.fingerprints.mark("request", *options, *parts)


def _clock(options: Options, default: tzinfo) -> tuple[tzinfo, datetime]:
    """A time with an offset tells the user's zone. One in UTC tells only the moment."""
    given = options.time
    own = given.tzinfo if given is not None and given.utcoffset() else None
    zone = options.timezone or own or default
    if given is None:
        return zone, now()
    return zone, (given if given.tzinfo else given.replace(tzinfo=zone)).astimezone(UTC)
