"""Gives new notes their role and sensitivity in the background, with no model call.

What an extractor or a person has set stays. What is judged here is listed in the note's options, so that it can be
judged again when the words or the embedder change.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, tzinfo
from typing import Any

import numpy as np

from memthru.notes import USER, Note, Role, Space, Statement
from memthru.policy import Policy
from memthru.recall import traits
from memthru.recall.embedders import Floats, unit
from memthru.recall.meaning import Meaning
from memthru.recall.passages import spans_of
from memthru.save.admit import Screen
from memthru.save.facts import put_fact
from memthru.save.people import endings_with
from memthru.save.statements import (
    EarlierStatement,
    ReadSentence,
    Scores,
    as_answered,
    is_sensitive,
    is_statement,
    may_update,
    role_of,
    statement_of,
)
from memthru.store import facts, notes, profile, vectors
from memthru.store.database import Change, Connection, Database, batches
from memthru.store.timeline import STATUS
from memthru.text import dates, roleplay
from memthru.text.fact_keys import is_protective
from memthru.text.intents import Intent, Intents
from memthru.text.people import relation_of
from memthru.text.quotes import VERY_LONG
from memthru.text.sentences import Span, sentence_spans
from memthru.text.words import word_list, words

_BATCH, _EARLIER_STATEMENTS, _EARLIER_MESSAGES = 100, 200, 40
_LONGEST_NOTE = 400  # characters; a longer written note is no line of a profile
_FAINT, _SURE = 0.15, 0.9
_TELLING: tuple[Intent, ...] = ("instruction", "revoke", "identity", "change", "state")
_MOST_ALONE = 6
_ROLES: tuple[Role, ...] = ("instruction", "profile", "state", "detail")


def scores_of(meaning: Meaning | None, sentence: str) -> dict[Intent, float]:
    scores = meaning.intents_of([sentence]) if meaning else Intents().scores([sentence])
    return {intent: float(row[0]) for intent, row in scores.items()}


class Judge:
    def __init__(self, db: Database, zone: tzinfo, policy_of: Callable[[Space], Policy]) -> None:
        self._db, self._zone, self._policy_of = db, zone, policy_of

    def queue_backlog(self) -> None:
        """Queue the spaces whose notes were stored before there was a profile."""
        with self._db.read() as conn:
            behind = profile.spaces_to_judge(conn)
        for some in batches(behind, 200):
            with self._db.transaction() as conn:
                vectors.queue(conn, some)

    def judge_pending(self, space: Space, meaning: Meaning | None) -> bool:
        """Judge one batch of the space's notes, by their stored vectors. True if more may be left."""
        with self._db.read() as conn:
            waiting = profile.unjudged(conn, space, _BATCH)
        if not waiting:
            return False
        acted = self._policy_of(space).facts.roleplay
        written = [note for note in waiting if note.kind in ("fact", "journal")]
        found = {note.id: _of_written(note, meaning, self._zone) for note in written}
        with self._db.read() as conn:
            messages = [note for note in waiting if note.kind == "message" and len(note.text) <= VERY_LONG]
            found |= _of_messages(conn, space, messages, meaning, acted, self._zone)
        with self._db.write(space) as change:
            stored = notes.get(change.conn, space, (note.id for note in waiting))
            same = [
                stored[note.id] for note in waiting if note.id in stored and stored[note.id].text == note.text
            ]
            judged = [
                notes.update(change, note, **_changes(note, found[note.id]))
                for note in same
                if note.id in found
            ]
            profile.mark_judged(change, (note.id for note in same))
            for note in judged:
                _follow(change, note)
        return len(waiting) == _BATCH


def judged_by_words(note: Note, zone: tzinfo) -> Note:
    """A first reading of a note that a person writes, so that it need not wait for the embedder."""
    if note.kind not in ("fact", "journal"):
        return note
    return replace(note, **_changes(note, _of_written(note, None, zone)))


def _changes(note: Note, found: dict[str, Any]) -> dict[str, Any]:
    """What was found, less what an extractor or a person has set."""
    earlier = _judged(note)
    ours = {
        name: found[name]
        for name in ("role", "sensitive")
        if name in found and (name in earlier or getattr(note, name) is None)
    }
    found = {name: value for name, value in found.items() if name not in ("role", "sensitive")} | ours
    options = {name: value for name, value in note.options.items() if name != profile.JUDGED}
    if listed := {name: value for name, value in ours.items() if value is not None}:
        options[profile.JUDGED] = listed
    if note.origin and note.source == "written" and note.role is None and note.kind != "message":
        options[profile.WRITTEN_BY] = "import"
    return found | {"options": options}


def _judged(note: Note) -> dict[str, Any]:
    """The fields that were judged here, and that nobody has set otherwise since."""
    listed = note.options.get(profile.JUDGED)
    return (
        {name: value for name, value in listed.items() if getattr(note, name, None) == value}
        if isinstance(listed, dict)
        else {}
    )


def _follow(change: Change, note: Note) -> None:
    """A sensitive fact makes its message sensitive, and an ending takes along what else is known of who has gone."""
    if note.kind == "fact" and note.sensitive:
        for message in notes.get(change.conn, change.space, note.derived_from).values():
            if message.sensitive is None:
                notes.update(change, message, sensitive=True)
    if note.options.get(STATUS) == "ended" and note.hidden in (None, "merged"):
        for ending in endings_with(change, note):
            put_fact(change, ending, Screen(None, keeps_secrets=True))


def _of_written(note: Note, meaning: Meaning | None, zone: tzinfo) -> dict[str, Any]:
    """The role, sensitivity and end of a fact or a written note."""
    own = note.key and note.subject == USER
    said = (note.quote or (f"My {note.key} is {note.value}" if own else note.text))[:_LONGEST_NOTE]
    scores, key = scores_of(meaning, said), set(words(note.key or ""))
    until = note.until or _last_day(note, said, zone)
    role = _role(note, scores, until) if len(note.text) <= _LONGEST_NOTE else "detail"
    if role == "detail" and profile.EDITED in note.options:
        role = note.role or role
    given = None if "role" in _judged(note) else note.role
    # An extractor that gives roles has also looked for what is private, so it is overruled only by a sure reading.
    # So is a key such as "employer".
    plain = given or (key and key <= word_list("profile_keys"))
    heard = is_sensitive(f"{said} {note.value or ''}", scores, *([_SURE] if plain else []))
    harmless = (given or role) == "instruction" or is_protective(note.key or "")
    sensitive = not harmless and (heard or not key.isdisjoint(word_list("private_keys")))
    return {
        "role": role,
        "sensitive": sensitive,
        "until": until if (given or role) == "state" else note.until,
    }


def _role(note: Note, scores: Scores, until: date | None) -> Role:
    key, heard = words(note.key or ""), role_of(scores)[0]
    if heard == "instruction" or not word_list("instruction_keys").isdisjoint(key):
        return "instruction"
    if note.key and note.subject != USER:
        return "detail"
    if key and ({*key} <= word_list("profile_keys") or relation_of(note.key or "") in word_list("household")):
        return "profile"
    return "state" if until and scores["state"] >= 0.2 else heard


def _last_day(note: Note, said: str, zone: tzinfo) -> date | None:
    today = note.day(zone)
    periods = [] if note.approximate else dates.periods(said, today)
    return max((period.last for period in periods if period.last > today), default=None)


def _of_messages(
    conn: Connection,
    space: Space,
    messages: Sequence[Note],
    meaning: Meaning | None,
    acted: bool,
    zone: tzinfo,
) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    earlier: list[EarlierStatement] = []
    stored = _stated(conn, space, messages, meaning, zone)  # read once, and only if a sentence needs it
    for message, sentences in zip(messages, _read(conn, space, messages, meaning), strict=True):
        statements: list[Statement] = []
        for sentence in as_answered(sentences, facts.reply_to(conn, space, message)):
            if is_statement(sentence) and _is_own(conn, space, sentence, acted):
                earlier[:0] = stored if may_update(sentence) else ()
                statements.append(statement_of(sentence, earlier))
                earlier.append(EarlierStatement.of(message, statements[-1], sentence.vector))
        # The profile must find a message that overtakes one of its lines, so it takes that line's role too.
        updated = {place for one in statements for place in one.updates}
        roles = {one.role for one in statements} | {
            one.statement.role for one in earlier if (one.message.id, one.statement.start) in updated
        }
        found[message.id] = {
            "statements": tuple(statements),
            "role": next((role for role in _ROLES if role in roles), None),
            "sensitive": any(is_sensitive(one.text, one.scores) for one in sentences) or None,
        }
    return found


def _read(
    conn: Connection, space: Space, messages: Sequence[Note], meaning: Meaning | None
) -> Iterator[list[ReadSentence]]:
    intents = meaning.intents if meaning else Intents()
    scaled = meaning.scaled if meaning else np.asarray
    for message, rows in zip(messages, _vectors(conn, space, messages, meaning), strict=True):
        texts = [message.text[start:end] for start, end in rows]
        scores = intents.scores(texts, np.array([*rows.values()]))
        # A very short sentence shares its stored row with a neighbour. Where that may matter, each is read alone.
        own, telling = set(spans_of(message)), np.max([scores[intent] for intent in _TELLING], axis=0)
        joined = [at for at, span in enumerate(rows) if span not in own and telling[at] >= _FAINT][
            :_MOST_ALONE
        ]
        if meaning and joined:
            for intent, row in meaning.intents_of([texts[at] for at in joined]).items():
                scores[intent][joined] = row
        yield [
            ReadSentence(
                message, span, {name: float(row[at]) for name, row in scores.items()}, vector, scaled
            )
            for at, (span, vector) in enumerate(rows.items())
        ]


def _stated(
    conn: Connection, space: Space, batch: Sequence[Note], meaning: Meaning | None, zone: tzinfo
) -> Iterator[EarlierStatement]:
    again = {message.id for message in batch}
    found = profile.stated_before(conn, space, batch[-1], _EARLIER_STATEMENTS)
    messages = [message for message in found if message.id not in again]
    stored = _stored_rows(conn, space, messages, meaning, zone) if meaning else {}
    # A statement that shares its row with another sentence has to be read again.
    unread = [one for one in messages if any((one.id, *said[:2]) not in stored for said in one.statements)]
    read = dict(zip((one.id for one in unread), _vectors(conn, space, unread, meaning), strict=True))
    for message in messages:
        for said in message.statements:
            if message.id not in read:
                yield EarlierStatement(message, said, *stored[message.id, said.start, said.end])
            elif said[:2] in read[message.id]:
                yield EarlierStatement.of(message, said, read[message.id][said[:2]])


def _stored_rows(
    conn: Connection, space: Space, messages: Sequence[Note], meaning: Meaning, zone: tzinfo
) -> dict[tuple[str, int, int], tuple[frozenset[int], Floats]]:
    """The terms and the vector of each row that the index has of these messages, by its note and its span."""
    ids, stamp = [message.id for message in messages], traits.stamp(zone)
    made, packs = vectors.of(conn, space, meaning.label, ids), vectors.sentences_of(conn, space, ids)
    ids = [id_ for id_ in made if packs.get(id_, b"").startswith(stamp)]
    columns, terms, counts = traits.unpacked([packs[id_] for id_ in ids])
    # The last rows of a long message have no vectors.
    sizes = (counts * meaning.stride).tolist()
    data = b"".join(made[id_][:size].ljust(size, b"\0") for id_, size in zip(ids, sizes, strict=True))
    rows = np.frombuffer(data, np.int8).reshape(-1, meaning.stride)[:, : meaning.width].astype(np.float32)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)
    places = (columns[name].tolist() for name in ("start", "end", "terms_from", "terms_to"))
    return {
        (id_, start, end): (frozenset(terms[first:last].tolist()), row)
        for id_, row, start, end, first, last in zip(
            np.repeat(ids, counts).tolist(), rows, *places, strict=True
        )
    }


def _vectors(
    conn: Connection, space: Space, messages: Sequence[Note], meaning: Meaning | None
) -> Iterator[dict[Span, Floats]]:
    """The vector of the stored row that each sentence begins in, of length 1 or all zeros."""
    stored = vectors.of(conn, space, meaning.label, (message.id for message in messages)) if meaning else {}
    none = np.zeros(meaning.width if meaning else 1, np.float32)
    for message in messages:
        found = dict.fromkeys(sentence_spans(message.text), none)
        if meaning and message.id in stored:
            rows = np.frombuffer(stored[message.id], np.int8).reshape(-1, meaning.stride)[:, : meaning.width]
            for (start, end), row in zip(spans_of(message), unit(rows.astype(np.float32)), strict=False):
                found |= {span: row for span in found if start <= span[0] < end}
        yield found


def _is_own(conn: Connection, space: Space, sentence: ReadSentence, acted: bool) -> bool:
    """False for what is said in a story, or by one of several speakers."""
    message = sentence.message
    before = [note for note in facts.before(conn, space, message, _EARLIER_MESSAGES) if note.source == "said"]
    if len({note.speaker for note in (*before, message)} - {None}) > 1:
        return False
    in_story = roleplay.in_story(message.text, sentence.span, [note.text for note in before], acted)
    return not in_story or roleplay.is_aside(message.text, sentence.span)
