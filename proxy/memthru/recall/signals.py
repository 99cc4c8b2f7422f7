"""What the ranker is told of each candidate, and of the prompt. A feature is named `signal.detail`.

A signal is the sum of its features times their fitted weights. Policies and `why` know only the signals.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memthru.recall import traits
from memthru.recall.embedders import Floats
from memthru.recall.postings import Rows
from memthru.recall.search import DAY, Search

Flags = NDArray[np.bool_]

# How much a term counts in the notes around one: three before it, then two after.
_BEFORE, _AFTER = (0.7, 0.6, 0.3), (0.4, 0.3)
_NEARBY = np.array(_BEFORE + _AFTER, np.float32)
_FEW, _SHORT = 6, 24  # in rows, and in tokens
_HALF_LIFE = 30 * DAY
_UNRELATED, _CLEAR = 0.15, 0.42


class Candidates:
    """Some rows of the index, and how each fits the prompt."""

    def __init__(self, search: Search, rows: Rows) -> None:
        self.search, self.rows, index = search, rows, search.index
        self.flags, self.heads = self["flags"], index.heads_of(rows)
        self.own, self.in_note, self.nearby = self._term_counts()
        shares = search.rarity / max(float(search.rarity.sum()), 1e-6)
        self.cover: Floats = (self.own > 0) @ shares
        """The share of the prompt's terms that each holds, the rare ones counting most."""
        self.note_cover: Floats = (self.in_note > 0) @ shares
        self.nearby_cover: Floats = (self.in_note + self.nearby > 0) @ shares
        linked = [search.linked.get(index.ids[row], 0) for row in rows.tolist()] if search.linked else 0
        self.linked: Floats = np.zeros(len(rows), np.float32) + np.asarray(linked, np.float32)
        """How closely the graph ties each to someone whom the prompt names."""
        self.cosine: Floats = np.zeros(len(rows), np.float32)
        self.usual: Floats = np.zeros(len(rows), np.float32)
        self.note_cosines: Floats = np.zeros(index.size, np.float32)
        """The best cosine in each note of the index, at its first row."""
        if index.vectors is not None and search.vector is not None and len(rows):
            vectors = index.vectors
            cosine, usual = vectors.dot(rows, (search.vector, vectors.usual))
            compared = vectors.scale[rows] > 0
            # Where there is no vector to compare, shared words are the best guess at shared meaning.
            self.cosine += np.where(
                compared, vectors.meaning.scaled(cosine), 0.08 + 0.45 * np.sqrt(self.cover)
            )
            self.usual += (usual - vectors.usual @ vectors.usual) * vectors.meaning.gain * compared
            np.maximum.at(self.note_cosines, index["first"], search.cosines)
            np.maximum.at(self.note_cosines, self["first"], self.cosine)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.search.index[column].take(self.rows)

    def has(self, flag: int) -> Flags:
        flagged: Flags = self.flags & flag > 0
        return flagged

    def _term_counts(self) -> tuple[Floats, Floats, Floats]:
        """How often each term stands in each row, in its note, and in the notes around that."""
        index, hits = self.search.index, self.search.hits
        window = [self["first"]]
        for column, steps in (("before", len(_BEFORE)), ("after", len(_AFTER))):
            rows = self.rows
            for _ in range(steps):
                window.append(rows := index[column].take(rows))
        width = len(hits.spread)

        def counts(wanted: Rows, holders: Rows) -> Floats:
            places = np.zeros(index.size, np.intp)
            places[wanted] = np.arange(1, len(wanted) + 1)
            table = np.bincount(
                places.take(holders) * width + hits.terms, hits.counts, (len(wanted) + 1) * width
            )
            return table.reshape(len(wanted) + 1, width).take(places.take(wanted), axis=0).astype(np.float32)

        notes = counts(np.concatenate(window), index["first"].take(hits.rows)).reshape(len(window), -1)
        shape = (len(self.rows), width)
        return counts(self.rows, hits.rows), notes[0].reshape(shape), (_NEARBY @ notes[1:]).reshape(shape)


def of_prompt(search: Search) -> dict[str, float]:
    """What each feature's weight may depend on."""
    heard = search.heard
    return {
        "always": 1.0,
        "past": heard["past"],
        "advice": heard["advice"],
        "count": heard["count"],
        "your_words": max(heard["your_words"], heard["earlier_work"]),
        "named": float(bool(search.prompt.speakers)),
        "breadth": search.breadth,
        "dated": float(bool(search.prompt.periods)),
        "wordy": min(1.0, math.log(search.index.rows_per_note) / 1.5),
    }


def fitted(found: Candidates) -> dict[str, NDArray[Any]]:
    """The features whose weights are fitted to data."""
    search, heads = found.search, found.heads
    index, prompt, weights = search.index, search.prompt, search.term_weights
    first, before, after, siblings = (found[name] for name in ("first", "before", "after", "siblings"))
    reply, message = found.has(traits.REPLY), found.has(traits.KINDS["message"])
    in_note = _saturated(found.in_note)
    keywords, note_keywords = _saturated(found.own) @ weights, in_note @ weights
    note_cosine = found.note_cosines.take(first)
    previous = np.where(found.rows > first, search.cosines.take(found.rows - 1), 0)
    asked_before = index["flags"].take(before + index["siblings"].take(before) - 1) & traits.QUESTION > 0
    cosine_before, cosine_after = (
        np.maximum(found.note_cosines.take(rows), _UNRELATED) for rows in (before, after)
    )
    sitting, asks = found["sitting"], found.has(traits.QUESTION) & ~reply
    # How well the speaker's own last note fits, by its meaning or its topic.
    own_last = index["before"].take(before)
    told_before = np.maximum(found.note_cosines.take(own_last), search.topic.take(own_last))
    told_before = np.maximum(told_before - _UNRELATED, 0)
    named = [term in prompt.names for term in prompt.terms]
    detail = found.has(traits.NUMBER | traits.NAME)
    log_siblings = np.log(siblings)
    return {
        "similarity.sentence": found.cosine,
        "similarity.close": np.maximum(found.cosine - _CLEAR, 0),
        "similarity.note": note_cosine,
        "similarity.whole": _mean_of_note(search, first, siblings),
        "similarity.previous": previous,
        "similarity.to_best": _like_the_best(
            found, found.cosine + 0.25 * keywords - found.usual - reply - found.has(traits.QUESTION)
        ),
        "keywords.sentence": keywords,
        "keywords.note": note_keywords,
        "keywords.cover": found.cover,
        "keywords.note_cover": found.note_cover,
        "keywords.rarest": ((found.in_note > 0) * weights).max(axis=1, initial=0),
        "keywords.names": found.in_note[:, named].any(axis=1),
        "context.keywords": (_saturated(found.in_note + found.nearby) - in_note) @ weights,
        "context.cover": found.nearby_cover - found.note_cover,
        "context.before": cosine_before - _UNRELATED,
        "context.answers": (cosine_before - _UNRELATED) * asked_before,
        "context.after": cosine_after - _UNRELATED,
        "context.follows": told_before,
        "context.goes_on": told_before * found.has(traits.REFERS) * ~reply,
        "context.opens": message & (before == 0),
        "conversation.similarity": best_of(sitting, found.cosine * ~reply),
        "conversation.keywords": best_of(sitting, note_keywords * ~reply),
        "topic.sentence": search.topic.take(found.rows),
        "topic.note": best_of(first, search.topic.take(found.rows)),
        "time.named": search.time.take(found.rows),
        "when.timed": found.has(traits.TIMED),
        "when.asked": found.has(traits.TIMED) & prompt.when,
        "speaker.named": _spoken_by(found),
        "personal.first_person": found.has(traits.FIRST_PERSON) & ~reply,
        "personal.statement": heads["statement"] * ~reply,
        "personal.near": heads["statement"] * ~reply * (found.cosine - _CLEAR),
        "personal.identity": heads["identity"] * ~reply,
        "personal.state": heads["state"] * ~reply,
        "personal.change": heads["change"] * ~reply,
        "standing.preference": heads["preference"] * ~reply,
        "standing.near": heads["preference"] * ~reply * (note_cosine - _CLEAR),
        "standing.shared": heads["preference"] * ~reply * found.nearby_cover,
        "standing.instruction": heads["instruction"] * ~reply,
        "distinct.unusual": -found.usual,
        "distinct.number": found.has(traits.NUMBER),
        "distinct.name": found.has(traits.NAME),
        "distinct.code": found.has(traits.CODE),
        "question.mark": asks,
        "question.short": asks & (found["cost"] < _SHORT),
        "question.shared": asks * found.cover,
        "question.alike": asks * found.cosine,
        "question.small_talk": heads["small_talk"],
        "length.tokens": np.log1p(found["cost"]) - 3,
        "length.place": np.log1p(found.rows - first) * ~reply,
        "length.sentences": log_siblings * ~reply,
        "fact.written": ~message,
        "reply.any": reply,
        "reply.unasked": reply * (1 - max(search.heard["past"], search.heard["your_words"])),
        "reply.long": reply * log_siblings,
        "reply.detail": reply & detail,
    }


def chosen(found: Candidates) -> dict[str, NDArray[Any]]:
    """The signals that labelled questions say nothing about. Each counts for what the policy gives it."""
    search = found.search
    return {
        "graph": found.linked,
        "inferred": found.has(traits.INFERRED),
        "importance": found["importance"],
        "recency": _HALF_LIFE / (np.abs(search.now - found["time"]) + _HALF_LIFE),
        "feedback": found["feedback"],
        "mood": np.maximum(found["emotion"], 0) * search.prompt.low,
    }


def of_match(found: Candidates, scores: Floats, among: Flags) -> dict[str, float]:
    """What tells whether any of these candidates bears on the prompt: what it is after, and how the best fit."""
    search, prompt, heard = found.search, found.search.prompt, found.search.heard
    places = np.flatnonzero(among)
    top = places[np.argsort(-scores[places])[:3]]
    best = top[0]
    cosine, cover = float(found.cosine[top].max()), float(found.nearby_cover[top].max())
    asks = max(heard["past"], heard["your_words"], heard["count"], float(bool(prompt.speakers)))
    return of_prompt(search) | {
        "question": float(prompt.question),
        "asks_first_person": asks * prompt.first_person,
        "first_person": float(prompt.first_person),
        "of_life": search.of_life,
        "small_talk": heard["small_talk"],
        "statement": max(heard["statement"], heard["state"]),
        "prompt_size": math.log1p(prompt.size),
        "space_size": _size(search),
        "cosine": cosine,
        "note_cosine": float(found.note_cosines[found["first"][best]]),
        "cover": float(found.cover[top].max()),
        "nearby_cover": cover,
        "shared": float(((found.in_note[top] > 0) * search.rarity).sum(axis=1).max() / 10),
        "topic": float(search.topic[found.rows[top]].max()),
        "time": float(search.time[found.rows[top]].max()),
        "linked": float(found.linked[top].max()),
        "told": float(found.heads["statement"][best]),
        "replied": float(found.has(traits.REPLY)[best]),
        "preference": float(found.heads["preference"][top].max()) * heard["advice"],
        "whole": float(found.cover[top].max() > 0.99),
        "none_shared": float(not found.note_cover[top].any()),
        "asks_cosine": asks * cosine,
        "asks_cover": asks * cover,
        "broad_topic": search.breadth * float(search.topic[found.rows[top]].max()),
    }


def of_line(found: Candidates, scores: Floats, among: Flags) -> dict[str, Any]:
    """What tells how likely each candidate is, if any is: mostly its share of all their scores."""
    share = scores - np.logaddexp.reduce(scores[among])
    own = {"share": share, "cosine": found.cosine, "nearby_cover": found.nearby_cover}
    own |= {"topic": found.search.topic.take(found.rows), "space_size": _size(found.search)}
    own |= {"preference": found.heads["preference"] * found.search.heard["advice"]}
    return of_prompt(found.search) | own


def _size(search: Search) -> float:
    return math.log(search.index.size - search.index.dead + 2) - 6


def _spoken_by(found: Candidates) -> Floats:
    """Of several speakers that the prompt names, the first counts a little."""
    speakers = found.search.prompt.speakers
    if not speakers:
        return np.zeros(len(found.rows), np.float32)
    named: Flags = found["speaker"] == speakers[0]
    return named * np.float32(1 if len(speakers) == 1 else 0.4)


def _mean_of_note(search: Search, first: Rows, siblings: Rows) -> Floats:
    """The mean cosine of each note's first few rows: one that is about the subject throughout is likelier."""
    steps = np.arange(_FEW)
    own = steps < siblings[:, None]
    cosines = search.cosines.take(first[:, None] + steps * own)
    mean: Floats = (cosines * own).sum(axis=1) / own.sum(axis=1)
    return mean


def _like_the_best(found: Candidates, fit: Floats) -> Floats:
    """How near each is to the few that fit best: one more instance is more like them than like the question."""
    vectors = found.search.index.vectors
    if vectors is None or found.search.vector is None or len(fit) <= _FEW:
        return np.zeros(len(found.rows), np.float32)
    best = np.argsort(-fit)[:_FEW]
    units = vectors.units(found.rows[best]) - vectors.usual
    [near] = vectors.dot(found.rows, (units.sum(axis=0) + 1e-6,))
    near[best] -= np.einsum("ij,ij->i", units, units + vectors.usual)
    return near * np.float32(vectors.meaning.gain / _FEW)


def best_of(groups: NDArray[np.integer], values: Floats) -> Floats:
    """For each value, the highest in its group."""
    places = np.sort(groups).searchsorted(groups)
    best = values.copy()
    best[places] = values
    np.maximum.at(best, places, values)
    return best[places]


def _saturated(counts: Floats) -> Floats:
    return counts / (counts + 0.5)
