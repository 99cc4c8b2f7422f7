"""From an extractor's claims to facts. Nothing is believed that the user's own words do not bear out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta, tzinfo

from memthru.notes import FORGOTTEN, Note, fact_text
from memthru.save.extraction.batch import Batch, Evidence
from memthru.save.extraction.claims import Claim, Wish
from memthru.save.extraction.endings import endings, is_nothing, targets_of
from memthru.save.extraction.subjects import SPEAKER, subject_of
from memthru.store.timeline import ORDER, STATUS
from memthru.text import dates, fact_keys, grammar
from memthru.text.detection import is_english
from memthru.text.folding import plain
from memthru.text.people import names_in, relation_of
from memthru.text.quotes import find, is_pasted
from memthru.text.secrets import REDACTED, redact
from memthru.text.words import STOP_WORDS, fold, split_words, stem, word_list, word_spans

_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_LONGEST_QUOTE, _LONGEST_VALUE = 500, 200
_BESIDE = 40  # characters from its quote, within which the words of a reworded value are looked for
_SURE = 0.8
_NEGATING = word_list("negating") | {"t", "stop", "quit", "without", "avoid"}
_CLAUSE_ENDS = re.compile(r"[,;.!?，。\n]")


def believe(claims: Sequence[Claim], batch: Batch) -> list[Note]:
    """The sayings to store, in the order said."""
    placed = [(evidence, claim) for claim in claims for evidence in _evidence_for(claim, batch.messages)]
    placed.sort(key=lambda pair: (pair[0].message.time, pair[0].message.seq, pair[0].focus))
    believed: list[Note] = []
    for evidence, claim in placed:
        known = [fact for fact in reversed(believed) if STATUS not in fact.options] + list(batch.known)
        believed += _judge(claim, evidence, batch, known)
    return _with_lists(believed)


def heeded(wishes: Sequence[Wish], messages: Iterable[Note]) -> Iterator[tuple[Note, Wish]]:
    """The forget requests that the user really made, each with its message."""
    for message in messages:
        for wish in wishes:
            spans = find(wish.quote or wish.about, message.text)
            if any(
                not is_pasted(message.text, span)
                and grammar.may_ask_to_forget(Evidence(message, span, None).sentence)
                for span in spans
            ):
                yield message, wish


def _evidence_for(claim: Claim, messages: Sequence[Note]) -> Iterator[Evidence]:
    """In each message that holds the quote: a repeat confirms, and may bring an old value back."""
    for message in messages:
        if spans := find(claim.quote, message.text):
            span = next((span for span in spans if not is_pasted(message.text, span)), spans[0])
            value = find(claim.value, message.text, *span) or find(plain(claim.value), message.text, *span)
            yield Evidence(message, span, value[-1] if value else None)
            # A quote as short as "Lisbon" turns up in sentences that say something else.
            if len(split_words(claim.quote)) < 3:
                return


def _judge(claim: Claim, evidence: Evidence, batch: Batch, known: Sequence[Note]) -> list[Note]:
    message, text = evidence.message, evidence.message.text
    value, in_quote = _dated(claim.value, evidence, batch.zone)
    if not in_quote and claim.status == "true" and (reworded := _reworded(claim.value, evidence)):
        evidence, value, in_quote = reworded, text[slice(*reworded.quote)], True
    # "Never", "should" and "could you" are how instructions are given, and no sign of doubt.
    instructs = claim.role == "instruction" or (claim.role is None and _instructs(evidence, batch))
    evidence = _with_its_negation(evidence) if instructs else evidence
    label = f"{claim.key.replace('_', ' ')} {'' if is_nothing(claim.value) else claim.value}"
    stance = "stated" if instructs else grammar.stance(text, evidence.focus, label)
    subject, rightly_placed = subject_of(claim, evidence, batch, known, instructs)
    if subject is None or stance == "unreal" or _unstorable(claim, text):
        return []
    if not instructs and claim.status == "true" and not grammar.states_something(evidence.sentence):
        return []

    own = rightly_placed and stance != "unsure" and not is_pasted(text, evidence.focus)
    own = own and message.id not in batch.excerpted
    first, last = evidence.quote
    fact = Note(
        kind="fact",
        text="",
        time=message.time,
        source="said" if own else "inferred",
        derived_from=(message.id,),
        importance=claim.importance,
        cues=claim.cues,
        approximate=message.approximate,
        metadata=message.metadata,
        utc_offset=message.utc_offset,
        subject=subject,
        key=_key(claim.key, subject, known),
        value=value,
        quote=text[first:last] if last - first <= _LONGEST_QUOTE else evidence.sentence[:_LONGEST_QUOTE],
        role="instruction" if instructs else claim.role,
        sensitive=claim.sensitive,
        until=_until(claim, message.day(batch.zone)),
        options={ORDER: message.seq},
    )
    status = claim.status
    if status == "true" and stance in ("negated", "denied", "ended", "never"):
        # The extractor has missed a "not", or has no field for it.
        meant = stance != "negated" and (evidence.value or is_nothing(claim.value) or stance == "never")
        if meant and (targets_of(fact, known) or (evidence.value and stance == "ended")):
            status = "false" if stance == "never" else "ended"
        elif evidence.value:
            return []
    if status != "true":
        return [_worded(ending) for ending in endings(fact, status, evidence, known, batch.intents_of)]

    reply = batch.reply_before(message)
    context = f"{text}\n{reply.text[-400:] if reply else ''}"
    astray = (
        not instructs
        and is_english(evidence.sentence)
        and is_english(text)
        and not _names_its_bearer(fact, evidence.sentence, known)
        and fact_keys.contradicts(claim.key, text[: evidence.focus[0]], evidence.sentence, context)
    )
    if astray or not in_quote or _says_nothing(claim):
        fact = replace(fact, source="inferred")
    return [_worded(replace(fact, many=_many(claim, fact, evidence.sentence, known)))]


def _names_its_bearer(fact: Note, sentence: str, known: Sequence[Note]) -> bool:
    """Whether the sentence names whom this relation is known to be, as "Rex ran off" does under `dog: Rex`."""
    same = (one for one in known if (one.subject, one.key) == (fact.subject, fact.key))
    names = (name for one in same if relation_of(one.key or "") for name in names_in(one.value or ""))
    return any(set(split_words(name)) <= set(split_words(sentence)) for name in names)


def _reworded(value: str, evidence: Evidence) -> Evidence | None:
    """Where the user says what a reworded value mostly says. Their words then take the value's place."""
    text, (first, last) = evidence.message.text, evidence.sentence_span
    wanted = {stem(fold(word)) for word in split_words(value) if fold(word) not in STOP_WORDS}
    start, end = evidence.quote
    near = [span for span in word_spans(text, first, last) if start - _BESIDE < span[0] < end + _BESIDE]
    spans = sorted(near, key=lambda span: not start <= span[0] < end)
    found: dict[str, tuple[int, int]] = {}
    for span in spans:
        found.setdefault(stem(fold(text[slice(*span)])), span)
    held = sorted(found[word] for word in wanted if word in found)
    if not held or (len(held) < len(wanted) and (len(held) < 2 or 2 * len(held) < len(wanted))):
        return None
    quote = min(start, held[0][0]), max(end, held[-1][1])
    focus = max(held, key=lambda span: (start <= span[0] < end, span))
    return Evidence(evidence.message, quote, focus) if quote[1] - quote[0] <= _LONGEST_VALUE else None


def _instructs(evidence: Evidence, batch: Batch) -> bool:
    said = evidence.message.text[slice(*_with_its_negation(evidence).quote)]
    return batch.intents_of(said)["instruction"] >= _SURE


def _with_its_negation(evidence: Evidence) -> Evidence:
    """An instruction is shown by its quote, so "use emoji" must not be cut out of "never use emoji"."""
    text, (start, end) = evidence.message.text, evidence.quote
    end += text[end : end + 1] == "”" or (text[end : end + 1] == '"' and text.count('"', start, end) % 2)
    clause = start - len(_CLAUSE_ENDS.split(text[max(0, start - 40) : start])[-1])
    before = [span for span in word_spans(text, clause, start)[-4:] if fold(text[slice(*span)]) in _NEGATING]
    if before:
        start = max(clause, text.rfind(" ", 0, before[0][0]) + 1)
    return replace(evidence, quote=(start, end))


def _until(claim: Claim, said: date) -> date | None:
    return claim.until if claim.role in ("state", None) and claim.until and claim.until >= said else None


def _worded(fact: Note) -> Note:
    return replace(fact, text=fact_text(fact.subject, fact.key, fact.value))


def _unstorable(claim: Claim, text: str) -> bool:
    """A mark left by a forget is no value, and a secret that its message was stored without stays out."""
    whole = " ".join((claim.subject, claim.key, claim.value, *claim.cues))
    marked = any(
        plain(mark.strip("[]")) == plain(claim.value.strip("[]")) or mark in whole
        for mark in (FORGOTTEN, REDACTED)
    )
    return marked or (redact(whole) != whole and redact(text) == text)


def _says_nothing(claim: Claim) -> bool:
    """A model that has not understood the task gives "I" as a value, or a whole sentence as a key."""
    return SPEAKER.issuperset(split_words(claim.value)) or (
        len(split_words(claim.key)) > 6 and claim.key.isascii()
    )


def _key(key: str, subject: str, known: Sequence[Note]) -> str:
    wanted = split_words(key)
    own = dict.fromkeys(fact.key for fact in known if fact.subject == subject)
    return next((other for other in own if other and split_words(other) == wanted), key)


def _dated(value: str, evidence: Evidence, zone: tzinfo) -> tuple[str, bool]:
    """The value with "tomorrow" as a day, counted from the message's time; and whether the quote bears it out."""
    message = evidence.message
    quote = message.text[slice(*evidence.quote)]
    said = message.day(zone)
    # History that arrived without dates has no day to count from.
    meant = [] if message.approximate else [p for p in dates.periods(evidence.sentence, said) if p.relative]
    if evidence.value:
        for period in (period for period in meant if not _may_recur(period, said)):
            # "Payment in 21 days" may be a term and no date, so its words stay.
            plain_day = period.unit == "day" and not any(map(str.isdigit, period.words))
            dated = period.label() if plain_day else rf"\g<0> ({period.label()})"
            value = re.sub(re.escape(period.words), dated, value, count=1, flags=re.IGNORECASE)
        return value, True
    days = [period.label() for period in (meant or dates.periods(quote, said)) if period.unit == "day"]
    if _ISO_DAY.search(value) and days:
        if len(days) == 1 and meant:
            value = _ISO_DAY.sub(days[0], value)
        rest = set(split_words(_ISO_DAY.sub("", value))) - {"on", "at"}
        return value, set(_ISO_DAY.findall(value)) <= set(days) and rest <= set(split_words(quote))
    return value, False


def _may_recur(period: dates.Period, said: date) -> bool:
    """A bare weekday may be every week's: "bin day is Friday". It is the one word that keeps its day of the week."""
    later = dates.periods(period.words, said + timedelta(days=1))
    return (
        period.unit == "day"
        and " " not in period.words
        and all(one.first.weekday() == period.first.weekday() for one in later)
    )


def _many(claim: Claim, fact: Note, sentence: str, known: Sequence[Note]) -> bool:
    held = [other for other in known if (other.subject, other.key) == (fact.subject, fact.key)]
    is_list = any(other.many for other in held)
    if claim.many or (fact.role == "instruction" and fact_keys.holds_a_list(claim.key)):
        return True
    if is_list and len(held) > 1:
        return True
    if grammar.SWITCHES.search(sentence):
        return False
    if claim.many is None and held and grammar.ADDS.search(sentence):
        return True
    return is_list or (claim.many is None and fact_keys.holds_a_list(claim.key))


def _with_lists(facts: list[Note]) -> list[Note]:
    """Two values that one message gives a key stand side by side, unless it tells of a change."""
    for evidence, fact in enumerate(facts):
        others = (
            other
            for other in facts
            if (other.derived_from, other.subject, other.key) == (fact.derived_from, fact.subject, fact.key)
            and STATUS not in other.options
            and other.quote == fact.quote
            and plain(other.value) != plain(fact.value)
        )
        if (
            STATUS not in fact.options
            and any(others)
            and not re.search(r"\bfrom\b.{0,200}\bto\b", fact.quote or "")
        ):
            facts[evidence] = replace(fact, many=True)
    return facts
