"""Makes a person's correction stick: the sentences that repeat what they edited, deleted or marked wrong are no
longer recalled."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from memthru.notes import WRONG, Note
from memthru.store import copies, corrections, facts, notes
from memthru.store.containing import folded
from memthru.store.database import Change
from memthru.store.profile import EDITED, WRITTEN_BY
from memthru.text.sentences import Span, sentence_spans, sentences
from memthru.text.terms import terms
from memthru.text.words import word_spans, words

_MOST_SENTENCES, _MOST_REPLIES, _LONGEST = 8, 200, 20_000


def set_by_hand(change: Change, old: Note, fields: Mapping[str, Any], reworded: bool = False) -> Note:
    """Set fields of a note that a person has just changed, and mark it so that open chats learn of it."""
    note = notes.get(change.conn, change.space, [old.id])[old.id]
    fields = {name: value for name, value in fields.items() if value != getattr(note, name)}
    if note.kind == "fragment":
        return notes.update(change, note, **fields)
    if not reworded and fields.keys() <= {"importance", "emotion", "pinned", "pinned_by_user"}:
        return notes.update(change, note, **fields)
    if fields.get("role", "detail") != "detail" and (note.source == "inferred" or WRITTEN_BY in note.options):
        fields["confirmed"] = True
    options = note.options | {EDITED: note.options.get(EDITED, 0)}
    if reworded:
        # What was wrong has now been put right.
        options = {
            name: value for name, value in options.items() if name not in (WRONG, corrections.CORRECTED)
        }
        options[EDITED], fields["helpful"] = change.version, max(note.helpful, 0)
    return notes.update(change, note, **fields, options=options)


def corrected(change: Change, old: Note, new: Note | None) -> None:
    """Call it before a note is edited, and with `new` None when one has been deleted."""
    for echo, spans in _echoes(change, old, new):
        corrections.mark(change, echo, "changed", [*corrections.corrected_spans(echo), *spans])


def give_feedback(change: Change, note: Note, helpful: bool) -> Note:
    """Mark a note wrong, and its echoes with it; or helpful, which takes that mark off."""
    count = max(note.helpful + 1, 0) if helpful else note.helpful - 1
    options = {name: value for name, value in note.options.items() if name != WRONG}
    options |= {WRONG: True} if not helpful and count >= 0 else {}
    if note.wrong == helpful:
        _mark_echoes(change, note, wrong=not helpful)
        change.rewrote = True
        options |= {} if note.kind == "fragment" else {EDITED: note.options.get(EDITED, 0)}
    return notes.update(change, note, helpful=count, options=options)


def _mark_echoes(change: Change, note: Note, wrong: bool) -> None:
    found = list(_echoes(change, note, None))
    found += [
        (made, [(0, len(made.text))])
        for made in notes.derived_from(change.conn, change.space, [note.id])
        if made.kind == "fact"
    ]
    for echo, spans in found:
        corrections.mark(change, echo, note.id, spans if wrong else [])


def _echoes(change: Change, old: Note, new: Note | None) -> Iterator[tuple[Note, list[Span]]]:
    """The messages that a fact was made from and the later replies, each with the sentences that say the old thing."""
    conn, space = change.conn, change.space
    claims = list(_taken_back(old, new))
    if not claims or old.source == "replied":
        return
    source_ids = [source for saying in facts.sayings(conn, space, old) for source in saying.derived_from]
    sources = notes.get(conn, space, source_ids if old.kind == "fact" else ())
    found = {note.id: note for note in sources.values() if note.kind == "message"}
    answers = {reply.id for said in (old, *found.values()) for reply in copies.replies_to(conn, space, said)}
    for word in {max(claim, key=len) for claim in claims}:
        holding = notes.page(
            conn, space, source="replied", since=old.time, containing=[folded(word)], limit=_MOST_REPLIES
        )
        # A reply to a message that has the word itself is about that message.
        found |= {
            reply.id: reply for reply in holding if reply.id in answers or not _was_asked(change, reply, word)
        }
    wanted = [_terms(" ".join(claim)) for claim in claims]
    for note in found.values():
        if spans := [
            span for span in sentence_spans(note.text[:_LONGEST]) if _says(note.text[slice(*span)], wanted)
        ]:
            yield note, spans


def _taken_back(old: Note, new: Note | None) -> Iterator[list[str]]:
    """Of each sentence, the words that the correction took out: its names and numbers, if it has any."""
    kept = _terms((new.value or new.text)[:_LONGEST]) if new else set()
    for sentence in sentences((old.value or old.text)[:_LONGEST])[:_MOST_SENTENCES]:
        spans = [
            span for span in word_spans(sentence, 0, len(sentence)) if _terms(sentence[slice(*span)]) - kept
        ]
        names = [
            (a, b) for a, b in spans if sentence[a].isdigit() or (sentence[a].isupper() and (a or old.value))
        ]
        if spans:
            yield [sentence[slice(*span)] for span in names or spans]


def _was_asked(change: Change, reply: Note, word: str) -> bool:
    before = facts.before(change.conn, change.space, reply, 1)
    return any(_terms(word) <= _terms(message.text[:_LONGEST]) for message in before)


def _says(sentence: str, claims: Sequence[set[int]]) -> bool:
    found = _terms(sentence)
    return any(3 * len(claim & found) >= 2 * len(claim) for claim in claims)


def _terms(text: str) -> set[int]:
    return set(terms(words(text)))
