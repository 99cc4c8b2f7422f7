"""A parsed chat request, with its options and its policy. Nothing here touches the database."""

import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from typing import NamedTuple

from memthru.ask.chains import Chain
from memthru.ask.options import Options, read_options, stricter
from memthru.ask.transcript import Transcript, read_transcript
from memthru.fingerprints import Fingerprints
from memthru.notes import Space, new_id, now
from memthru.policy import Policies, Policy
from memthru.protocols import Message, Protocol
from memthru.protocols.apps import KnownApps, Sighting
from memthru.protocols.json import Json, dumps
from memthru.recall.embedding import Ahead
from memthru.settings import Settings
from memthru.settings.routes import Mode
from memthru.upstream import Destination

_MESSAGE_BYTES = 300


class Received(NamedTuple):
    """An HTTP request to a chat route, with the space that it was found to be for."""

    protocol: Protocol
    path: str
    """Below the base URL."""
    query: str
    headers: dict[str, str]
    body: Json
    space: Space | None


@dataclass(frozen=True, kw_only=True)
class ChatRequest:
    protocol: Protocol
    space: Space | None
    """None for a tenant's key with no user named."""
    body: Json
    """Without its `memory` object."""
    headers: dict[str, str]
    """With lower-case names, and without memthru's own key."""
    chain: Chain
    destination: Destination
    app: Sighting
    items: list[Json]
    """The messages as they were sent."""
    messages: list[Message]
    options: Options
    task: bool
    """The app is asking for itself, for a title, say. There is no turn to remember."""
    mode: Mode
    policy: Policy
    time: datetime
    """When the turn is said, which a replay can set."""
    zone: tzinfo
    fingerprints: Fingerprints
    trace_id: str
    arrived: float
    paused: bool = False
    """The space is paused, so the turn neither recalls nor is stored. Commands and forgets still work."""
    ahead: Ahead | None = None
    """The user's words, being embedded on another core."""
    full: bool = False
    """The user holds as many bytes as they may, so the turn is not stored."""

    @cached_property
    def transcript(self) -> Transcript:
        return read_transcript(self.messages, self.fingerprints, self.policy.commands and self.mode != "off")

    @cached_property
    def named(self) -> str | None:
        """The conversation that the request names, by the app's id for it or by a chain."""
        name = self.options.conversation or self.app.conversation
        return self.chain.conversation or (name and "c_" + self.fingerprints.mark("conversation", name)[:16])

    @cached_property
    def conversation(self) -> str:
        """The named conversation, or the id to use if this request starts one."""
        return self.named or new_id("c")

    @cached_property
    def opening(self) -> str:
        """A fingerprint of the messages and options of a chat's first turn, which a retry shares. Else empty."""
        transcript, current = self.transcript, self.transcript.current
        if any(turn.said for turn in transcript.history):
            return ""
        messages = [*transcript.lead, *(one for turn in transcript.history for one in turn.messages)]
        messages += current.messages[: (current.asked or 0) + 1]
        parts = (part for one in messages for part in (one.role, one.words, *one.attachments))
        options = (self.mode, self.recalled_under, str(self.options.time), str(self.zone))
        return self.fingerprints.mark("request", *options, *parts)

    @cached_property
    def has_signed_reasoning(self) -> bool:
        return self.protocol.strip_thinking(self.items, in_loop=False, scrubbed=True) != self.items

    @cached_property
    def tool_tokens(self) -> int:
        return self.protocol.count_tools(self.body)

    @cached_property
    def client_tokens(self) -> int:
        return self.tool_tokens + sum(map(self.protocol.count_tokens, self.items))

    @property
    def stores(self) -> bool:
        """False in the modes that leave only a fingerprint of the turn."""
        return self.mode == "on" and not (self.paused or self.full)

    @property
    def budget(self) -> int:
        rule, window = self.policy.window, self.destination.window
        return self.options.budget or (min(rule.budget, int(window * rule.share)) if window else rule.budget)

    @property
    def pins_in_system(self) -> bool:
        """Ollama applies a model's own system prompt only to a request that has none, so none is made for it."""
        to = self.destination
        return to.pins == "system" and (self.transcript.has_system or not to.is_ollama)

    @property
    def recalled_under(self) -> str:
        """What must be the same for a second try at a turn to reuse its notes."""
        recall = self.policy.recall
        dials = f"{self.policy.name}:{self.budget}:{recall.budget}:{recall.depth}:{recall.initiative}"
        return ":".join((dials, *(self.options.reads or ())))

    def words_only(self) -> tuple["ChatRequest", int]:
        """All that saving needs of a request that has been forwarded, and its size: no images, tools or results."""
        for message in self.messages:
            message.raw, message.result = {}, None
        body = self.protocol.with_items(self.chain.body, [])
        body = {name: value for name, value in body.items() if not isinstance(value, list)}
        light = replace(self, body=body, items=[], chain=replace(self.chain, body=body))
        # These are not made again, since the messages are gone and a new conversation's id is random.
        vars(light).update(transcript=self.transcript, conversation=self.conversation)
        return light, len(dumps(body)) + sum(len(message.words) + _MESSAGE_BYTES for message in self.messages)

    def under(self, policies: Policies, chosen: dict[str, str]) -> "ChatRequest":
        """The request under the policy and the dials that its space has chosen."""
        if not chosen:
            return self
        return replace(self, policy=_policy(policies, chosen, self.options, self.destination, self.app))


class RequestReader:
    def __init__(self, settings: Settings, policies: Policies, fingerprints: Fingerprints) -> None:
        self._settings, self._policies, self._fingerprints = settings, policies, fingerprints
        self._apps = KnownApps(settings.apps)

    def read(self, received: Received, chain: Chain, destination: Destination, trace_id: str) -> ChatRequest:
        """Raises BadRequest if the request is malformed."""
        protocol, path, _, headers, _, space = received
        options = read_options(headers, chain.body, self._settings.max_id_length)
        body = {name: value for name, value in chain.body.items() if name != "memory"}
        items = protocol.items(body, self._settings.max_messages)
        app = self._apps.recognise(protocol, headers, body, items)
        # A protocol's other routes count or compact a chat.
        task = app.task or "x-memory-task" in headers or path != protocol.path or protocol.compacts(body)
        mode: Mode = "off" if task else options.mode or destination.mode or "on"
        zone, said_at = _clock(options, self._settings.zone)
        return ChatRequest(
            protocol=protocol,
            space=space,
            body=body,
            headers=headers,
            chain=chain,
            destination=destination,
            app=app,
            items=items,
            messages=self._apps.read(protocol, items, app),
            options=options,
            task=task,
            mode=stricter(mode, "read") if app.temporary else mode,
            policy=_policy(self._policies, {}, options, destination, app),
            time=said_at,
            zone=zone,
            fingerprints=self._fingerprints,
            trace_id=trace_id,
            arrived=time.time(),
        )


def _policy(
    policies: Policies, chosen: dict[str, str], options: Options, destination: Destination, app: Sighting
) -> Policy:
    name = options.policy or destination.policy
    if name is None and "policy" not in chosen and policies.default.name == "hybrid":
        name = app.policy
    policy = policies.for_space(chosen, name)
    return policy if options.recall_budget is None else policy.with_recall(budget=options.recall_budget)


def _clock(options: Options, default: tzinfo) -> tuple[tzinfo, datetime]:
    """A time with an offset tells the user's zone. One in UTC tells only the moment."""
    given = options.time
    own = given.tzinfo if given is not None and given.utcoffset() else None
    zone = options.timezone or own or default
    if given is None:
        return zone, now()
    return zone, (given if given.tzinfo else given.replace(tzinfo=zone)).astimezone(UTC)
