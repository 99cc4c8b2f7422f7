"""Requests to forget that come in words: hearing one, finding what it means, and having it erased or held."""

from dataclasses import replace
from datetime import tzinfo
from functools import partial

from memthru import threads
from memthru.fingerprints import Fingerprints
from memthru.forget import audit, holding
from memthru.forget.finder import Values, cut
from memthru.forget.forgetter import Forgetter
from memthru.forget.plans import plan_for_target, words_of
from memthru.forget.receipts import Outcome, PreviewToken, Receipt
from memthru.forget.resolve import Nearness, Resolver
from memthru.forget.similarity import intent_scores, similarities
from memthru.forget.targets import Target
from memthru.notes import Note, Space, now
from memthru.policy import Policy
from memthru.recall.recaller import Query, Recaller
from memthru.store import spaces
from memthru.store.database import Change, Database
from memthru.store.reviews import Review
from memthru.text.details import stems
from memthru.text.forgetting import (
    LONGEST_REQUEST,
    ForgetRequest,
    MessageInContext,
    command_request,
    read_request,
)
from memthru.text.intents import CUTOFF
from memthru.text.sentences import sentences


class ForgetRequests:
    def __init__(
        self, db: Database, zone: tzinfo, fingerprints: Fingerprints, recall: Recaller, forgetter: Forgetter
    ) -> None:
        self._db, self._zone, self._fingerprints = db, zone, fingerprints
        self._recall, self._forgetter = recall, forgetter

    def read(self, space: Space, asked: MessageInContext, policy: Policy) -> ForgetRequest | None:
        """The request to forget that a chat's message makes, if any. It needs no database."""
        acts = asked.writes and policy.forget.plain
        meaning = self._recall.meaning_for(asked.words, space) if acts else None
        request = read_request(
            asked, partial(intent_scores, meaning) if meaning else None, policy.facts.roleplay
        )
        if request is None or acts:
            return request
        return replace(request, acts=False) if request.sure else None

    def heed(
        self, space: Space, request: ForgetRequest, policy: Policy, conversation: str | None = None
    ) -> Outcome | None:
        """Do what a user's own words in a chat ask for. None if they turn out to be no request."""
        outcome = partial(Outcome, sure=request.sure, commands=policy.commands)
        if not request.acts:
            return outcome(None, rest=request.rest)
        if self.edits_the_reply(space, request, policy):
            return None
        if (request.command or (request.sure and request.is_private)) and not request.scope:
            self._forgetter.cover_earlier(space)
        if not (target := self.find(space, request, policy, conversation)):
            return None if request.is_faint else outcome(Receipt(), rest=request.unmatched_rest)
        result = self._forgetter.forget([space], target, request=request)
        return outcome(
            result, rest=cut(request.rest, Values(target.values, self._fingerprints).hits(request.rest))
        )

    def edits_the_reply(self, space: Space, request: ForgetRequest, policy: Policy) -> bool:
        """After "Love always, Nadia", "erase my name" is about that text."""
        if not request.beside:
            return False
        values = self.find(space, request, policy).values
        return bool(
            stems(" ".join((*request.about, *filter(str.istitle, values)))) & stems(request.beside)
            or Values(values, self._fingerprints).hits(request.beside)
        )

    def find(
        self,
        space: Space,
        request: ForgetRequest,
        policy: Policy,
        conversation: str | None = None,
        shown: PreviewToken | None = None,
    ) -> Target:
        meaning = self._recall.meaning_for(" ".join(request.about), space)
        with threads.FORGETTING, self._db.read() as conn:
            search = partial(self._search, spaces.state(conn, space), policy)
            nearness = Nearness(search, partial(similarities, meaning)) if meaning else None
            resolver = Resolver(conn, space, nearness, self._zone, shown and shown.up_to)
            return resolver.resolve(request, conversation)

    def hold_caught(self, change: Change, message: Note, about: str, heard: bool) -> Review | None:
        """Hold what the extractor took `message` to ask to forget. `heard` says that the head agrees."""
        conn, space, request = change.conn, change.space, command_request(about[:LONGEST_REQUEST])
        if request.scope == "everything":
            return None  # Only the unmistakable form holds a whole space.
        target = Resolver(conn, space, up_to=message.seq - 1).resolve(request, message.conversation)
        words = words_of(target := replace(target, clear=False), self._fingerprints)
        found = audit.notes_holding(conn, space, words.only(target.values))
        plan = plan_for_target(conn, space, self._fingerprints, target, words, (note.id for note in found))
        if all(note.hidden == "held" or note.id == message.id for note in plan.notes):
            return None
        return holding.hold(change, plan, words, "extractor", expires=heard)

    def hears(self, space: Space, text: str) -> bool:
        """Whether the head takes one of a message's sentences for a request to forget."""
        meaning = self._recall.meaning_for(text, space)
        scores = intent_scores(meaning, "forget", sentences(text)[:12]) if meaning else []
        return max(scores, default=0) >= CUTOFF

    def _search(self, state: spaces.SpaceState, policy: Policy, words: str) -> list[str]:
        query = Query(words=words, earlier=(), time=now(), zone=self._zone, budget=1500, gate=False)
        return [pick.id for pick in self._recall.recall(state, query, policy).picks]
