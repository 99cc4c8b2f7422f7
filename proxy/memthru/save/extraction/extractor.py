"""The `extract` job: a conversation's waiting messages go to a model, and what is believed of its answer is kept."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from memthru.forget.guard import Guards
from memthru.forget.requests import ForgetRequests
from memthru.notes import FORGOTTEN, Note
from memthru.recall.block import zone_of
from memthru.recall.meaning import Meaning
from memthru.save.admit import Screen
from memthru.save.answers import BadAnswer, CutOff
from memthru.save.extraction import context
from memthru.save.extraction.batch import Batch
from memthru.save.extraction.claims import read_claims
from memthru.save.extraction.verify import believe, heeded
from memthru.save.facts import put_fact
from memthru.save.followups import LOST_PINS
from memthru.save.judge import scores_of
from memthru.save.models import Borrowed, Models
from memthru.save.prompts import load_prompt
from memthru.settings import Settings
from memthru.store import facts, notes, spaces
from memthru.store.database import Change, Database
from memthru.store.jobs import Job
from memthru.store.notes import slot
from memthru.text import grammar
from memthru.text.forgetting import MessageInContext, read_request
from memthru.text.intents import Intent
from memthru.text.quotes import VERY_LONG, find
from memthru.text.secrets import REDACTED
from memthru.text.sentences import sentences

_WAITING_READ, _KNOWN_READ, _EARLIER_READ = 48, 1000, 40
_MESSAGES_A_CALL = 12
_MOST_FAILURES = 3
_MOST_SENTENCES, _FAINT = 8, 0.3


class Extractor:
    def __init__(
        self,
        db: Database,
        settings: Settings,
        models: Models,
        guards: Guards,
        requests: ForgetRequests,
        meaning_for: Callable[[str], Meaning | None],
    ) -> None:
        self._requests = requests
        self._db, self._models, self._guards, self._zone = db, models, guards, settings.zone
        self._meaning_for = meaning_for
        self._prompt = load_prompt("extract", settings.prompt_dir)

    async def __call__(self, job: Job) -> bool:
        if (borrowed := self._models.of(job)) is None:
            return False
        batches, more = await asyncio.to_thread(self._batches, job)
        failures: list[BadAnswer] = []
        while batches and len(failures) < _MOST_FAILURES:
            group = batches.pop(0)
            try:
                more |= not await self._extract(job, borrowed, group)
            except BadAnswer as error:
                if isinstance(error, CutOff) and len(group) > 1:
                    batches[:0] = group[: len(group) // 2], group[len(group) // 2 :]
                else:
                    failures.append(error)
        if failures:
            raise failures[0]
        return more

    def _batches(self, job: Job) -> tuple[list[list[Note]], bool]:
        """The waiting messages that state something, a call's worth together; and whether more are waiting."""
        # A message that the model always fails on must not keep the others out. So a third try asks about each
        # alone, and every other try begins at the newest.
        size, backwards = _MESSAGES_A_CALL if job.attempts < 3 else 1, job.attempts % 2 == 0
        with self._db.read() as conn:
            waiting = facts.due(conn, job.space, job.key, _WAITING_READ, newest=backwards)
            # The day's allowance may not reach to all of a long backlog. An import is exempt, and is read in order.
            if len(waiting) == _WAITING_READ and not backwards and not waiting[0].origin:
                waiting, backwards = facts.due(conn, job.space, job.key, _WAITING_READ, newest=True), True
        empty = {note.id for note in waiting if self._states_nothing(note.text)}
        if empty:
            with self._db.write(job.space) as change:
                facts.mark_due(change, empty, False)

        batches: list[list[Note]] = []
        left = 0
        for message in (note for note in waiting if note.id not in empty):
            cost = context.cost(message)
            if not batches or cost > left or len(batches[-1]) == size:
                batches.append([])
                left = context.MESSAGE_ROOM
            batches[-1].append(message)
            left -= cost
        return batches[::-1] if backwards else batches, len(waiting) == _WAITING_READ

    def _states_nothing(self, text: str) -> bool:
        """ "Give me metric units" looks like a bare order, so what the rules would skip is read for its intents too."""
        if len(text) > VERY_LONG or grammar.states_something(text):
            return False
        heard = map(self._intents_of, sentences(text)[:_MOST_SENTENCES])
        return all(
            scores[intent] < _FAINT for scores in heard for intent in ("instruction", "revoke", "statement")
        )

    def _intents_of(self, sentence: str) -> dict[Intent, float]:
        return scores_of(self._meaning_for(sentence), sentence)

    async def _extract(self, job: Job, borrowed: Borrowed, group: Sequence[Note]) -> bool:
        """False if the messages have to be read again, because something that the model saw has changed."""
        prepared = await asyncio.to_thread(self._prepare, job, group)
        if prepared is None:
            return False
        batch, given, own_rules = prepared
        messages, schema = (
            self._prompt.messages(given.text, own_rules),
            context.bounded(self._prompt.schema, batch),
        )
        answer = await self._models.ask(job.space, borrowed, "extract", messages, schema)
        return await asyncio.to_thread(self._store, job, batch, [*group, *given.shown], answer)

    def _prepare(self, job: Job, group: Sequence[Note]) -> tuple[Batch, context.Context, str | None] | None:
        with self._db.read() as conn:
            # While an earlier batch was with the model, this one may have been forgotten.
            if not facts.unchanged(conn, job.space, group):
                return None
            around = facts.before(conn, job.space, group[-1], 2 * _WAITING_READ + _EARLIER_READ)
            known = facts.known(conn, job.space.for_user(), _KNOWN_READ)
            own_rules = spaces.state(conn, job.space).tenant.extract_instructions
        long = {message.id for message in group if len(message.text) > VERY_LONG}
        read = [replace(one, text=context.own_words(one)) if one.id in long else one for one in group]
        zone = zone_of(job.payload["zone"]) if job.payload.get("zone") else self._zone
        batch = Batch(read, around, known, zone, self._intents_of, bool(job.payload.get("roleplay")), long)
        return batch, context.context_of(batch), own_rules

    def _store(self, job: Job, batch: Batch, shown: Sequence[Note], answer: str) -> bool:
        claims, wishes = read_claims(answer)
        said = {message.id: message for message in batch.messages}
        asking = (one for one in batch.messages if one.id not in batch.excerpted and _may_ask(one))
        caught = list(heeded(wishes, asking)) if wishes and job.payload.get("heed") else []
        # "Forget my number, 555 0142" is no statement of it.
        claims = [claim for claim in claims if not any(find(claim.quote, wish.quote) for _, wish in caught)]
        heard = [self._requests.hears(job.space, message.text) for message, _ in caught]
        believed = believe(claims, batch)
        with self._db.write(job.space.for_user()) as change:
            if not facts.unchanged(change.conn, job.space, shown):
                return False
            # A fact quotes a stored message, which holds a secret only if the policy keeps them.
            screen = Screen(self._guards.within(change), keeps_secrets=True)
            for fact in believed:
                if not any(marker in (fact.value or "") for marker in (FORGOTTEN, REDACTED)):
                    _pin_again(change, put_fact(change, fact, screen), said[fact.derived_from[0]])
            facts.mark_extracted(change, said)
            for (message, wish), twice in zip(caught, heard, strict=True):
                self._requests.hold_caught(change, message, wish.about, twice)
        return True


def _pin_again(change: Change, fact: Note | None, message: Note) -> None:
    lost = message.options.get(LOST_PINS)
    if (
        fact
        and not fact.hidden
        and isinstance(lost, dict)
        and (place := slot(fact.subject, fact.key)) in lost
    ):
        notes.update(change, fact, pinned=True, pinned_by_user=bool(lost[place]))


def _may_ask(message: Note) -> bool:
    """A request in old history was not made of memthru, and a plain one has been dealt with already."""
    return not (message.approximate or message.origin or read_request(MessageInContext(message.text)))
