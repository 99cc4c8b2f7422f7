"""Fills a budget of tokens with the chosen rows, each with whatever it must not be shown without."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from memthru import tokens
from memthru.notes import Note
from memthru.recall import block, continuity, traits
from memthru.recall.block import Block, Shown, Span
from memthru.recall.index import Index
from memthru.recall.lineage import LastWord, LinkedLine, covers
from memthru.recall.ranking import Ranking
from memthru.recall.scores import IsHeld

# Tokens of a date as a heading, of a line's source, and of the block's frame. The block is counted exactly at the end.
HEADING, SOURCE, FRAME = 7, 3, 24
_RECENT_SHARE = 0.25
# Replies are long, and one question about them can match many. They leave room for what the user said.
_REPLY_SHARE = 0.6
# A sentence with no more terms than this beyond a fact's says the same as the fact, or is outdated with it.
_SAME, _OUTDATED = 1, 2
_FEW_ROWS, _BEST_NOTES, _ON_THE_SUBJECT = 600, 2, 0.4
_BEHIND = 40  # tokens at most
_FACT_OR_PAST = traits.KINDS["fact"] | traits.PAST
_LEANED_ON, _PARAGRAPH = 40, 90  # tokens at most


class Packed(NamedTuple):
    shown: Shown
    row: int
    """The row that it was chosen for. A last word has that of the line which it overtook."""


class _Packer:
    def __init__(
        self, index: Index, ranking: Ranking, budget: int, limit: int, offset: float, held: IsHeld
    ) -> None:
        self._index, self._ranking, self._held = index, ranking, held
        self._limit, self._offset = min(filter(None, (limit, ranking.most_notes)), default=0), offset
        self._ranked = set(ranking.rows)
        self.left = budget - FRAME
        self.taken: dict[str, list[int]] = {}
        self._chosen_for: dict[str, int] = {}
        self._outdated: set[str] = set()
        self._days: set[float] = set()
        self._said: set[tuple[int, float]] = set()

    def take(self, row: int, most: float) -> int:
        """Add a row with its companions, if all fit within `most` tokens. Returns what they cost."""
        index, ranking = self._index, self._ranking
        if index["cost"][row] > min(self.left, most) or self._has(row):
            return 0
        line = self._line(row)
        # A guess must not hide what is asked about, so a question gets both the line and what seems to revoke it.
        if index.lineage.dead(line, by_guess=not ranking.asked):
            return sum(self.take(one, most) for one in self._corrections_of(row))
        if self._told_by_twin(line):
            return 0
        for fact in index.lineage.facts_in(line) if ranking.discreet else ():
            # A fact that says all that its sentence does is shorter, and tells since when it has not been true.
            own = index.rows_of(fact)[:1]
            if fact != line.id and self._ranked.intersection(own) and self._says_all(fact, line):
                return self.take(own[0], most)
        if (sentence := self._sentence_behind(row)) and (cost := self.take(sentence, most)):
            return cost
        words = [word for word in index.lineage.last_words(line) if not self._is_beside_the_point(word)]
        rows = [one for word in words for one in self._rows_of(word)]
        private = ranking.discreet and any(index.is_sensitive(one) for one in (row, *rows))
        if private and row not in ranking.private:
            return 0
        # Under a policy that wants the newest notes, what replaced one is among them anyway.
        rows = [one for one in rows if ranking.discreet and not self._told_by_twin(self._line(one))]
        outdated = bool(index["flags"][row] & traits.PAST) or not all(word.guessed for word in words)
        if not outdated or ranking.former or not self._only_a_past_fact(line):
            rows += [row, *self._leaned_on(row)]
        new = [one for one in dict.fromkeys(rows) if not (self._has(one) or self._held(one))]
        if cost := self.add(new, row, most, outdated):
            self._drop_facts_of(new)
        return cost

    def _is_beside_the_point(self, word: LastWord) -> bool:
        """Whether a later line that is only guessed to tell of a change is too far from the prompt to be shown.

        In a large space many such guesses are wrong, and each takes the room of a line that was asked for.
        The best few notes always bring theirs.
        """
        scores = self._ranking.scores
        if (
            not word.guessed
            or scores is None
            or self._index.size <= _FEW_ROWS
            or len(self.taken) < _BEST_NOTES
        ):
            return False
        near = scores.found.rows[scores.nearness >= _ON_THE_SUBJECT]
        return not any(row in near for row in self._rows_of(word))

    def _corrections_of(self, row: int) -> list[int]:
        """The facts from this message that a person has edited, which answer in its place."""
        index, scores = self._index, self._ranking.scores
        edited = (one for fact in index.lineage.edited_facts(index.ids[row]) for one in index.rows_of(fact))
        return [one for one in edited if scores and one in scores.found.rows[scores.free]]

    def _sentence_behind(self, row: int) -> int:
        """On an everyday turn, the short sentence that a current fact came from, if it says more. Otherwise 0."""
        index, ranking = self._index, self._ranking
        if (
            not (ranking.most_notes and ranking.scores)
            or index["flags"][row] & _FACT_OR_PAST != traits.KINDS["fact"]
        ):
            return 0
        fact = index.ids[row]
        for one in (one for twin in index.lineage.twins(fact) for one in index.rows_of(twin)):
            if index["cost"][one] <= _BEHIND and one in ranking.scores.found.rows and not self._held(one):
                line = self._line(one)
                quoted = fact in index.lineage.facts_in(line) and not index.lineage.dead(line)
                if quoted and not self._says_all(fact, line):
                    return one
        return 0

    def _drop_facts_of(self, rows: Sequence[int]) -> None:
        """A sentence that is shown says what the facts from it do."""
        index = self._index
        quoted = (row for row in rows if self._ranking.discreet and index.lineage.twins(index.ids[row]))
        said = (row for row in quoted if index["flags"][row] & traits.KINDS["message"])
        for fact in [fact for row in said for fact in index.lineage.facts_in(self._line(row))]:
            if own := self.taken.pop(fact, None):
                self.left += SOURCE + int(index["cost"][own].sum())

    def add(self, rows: Sequence[int], chosen: int, most: float, outdated: bool = False) -> int:
        index = self._index
        notes = {index.ids[row] for row in rows} - self.taken.keys()
        days = {self._day(row) for row in rows} - self._days
        cost = int(sum(index["cost"][row] for row in rows)) + SOURCE * len(notes) + HEADING * len(days)
        if cost > min(self.left, most) or (notes and len(self.taken) >= self._limit > 0):
            return 0
        self.left -= cost
        self._days |= days
        for row in rows:
            self.taken.setdefault(index.ids[row], []).append(row)
            self._chosen_for.setdefault(index.ids[row], chosen)
            self._said.add(self._saying(row))
        if outdated and chosen in rows:
            self._outdated.add(index.ids[chosen])
        return cost

    def packed(self) -> list[Packed]:
        found = []
        for note_id, rows in self.taken.items():
            spans = (
                () if len(rows) == self._index["siblings"][rows[0]] else tuple(map(self._span, sorted(rows)))
            )
            found.append(Packed(Shown(note_id, spans, note_id in self._outdated), self._chosen_for[note_id]))
        return found

    def _has(self, row: int) -> bool:
        return row in self.taken.get(self._index.ids[row], ()) or self._saying(row) in self._said

    def _saying(self, row: int) -> tuple[int, float]:
        """The same words are shown once, or once for each time that they were said if they are being counted."""
        return int(self._index["digest"][row]), self._index["time"][row] if self._ranking.each_time else 0

    def _told_by_twin(self, line: LinkedLine) -> bool:
        """A fact whose sentence is shown, or a sentence that says no more than the facts from it that are."""
        index = self._index
        if not index.lineage.twins(line.id):
            return False
        twins = (one for twin in index.lineage.twins(line.id) for one in index.rows_of(twin))
        shown = [one for one in twins if one in self.taken.get(index.ids[one], ()) or self._held(one)]
        return self._ranking.discreet and self._says_no_more(line, shown)

    def _only_a_past_fact(self, line: LinkedLine) -> bool:
        """Whether the last word can take the line's place, since it says nothing but what has changed."""
        index = self._index
        facts = [row for fact in index.lineage.facts_in(line) for row in index.rows_of(fact)]
        past = [row for row in facts if index["flags"][row] & traits.PAST]
        # An everyday turn has no use for the rest of such a sentence either.
        everyday = bool(self._ranking.most_notes and past) and len(past) == len(facts)
        return everyday or self._says_no_more(line, past, _OUTDATED)

    def _says_all(self, fact: str, line: LinkedLine) -> bool:
        """Whether a fact can stand in for its sentence. Its quote does not count, since that is not shown."""
        return len(line.terms - self._index.lineage.shown_terms(fact)) <= min(_OUTDATED, len(line.terms) - 1)

    def _says_no_more(self, line: LinkedLine, rows: Sequence[int], spare: int = _SAME) -> bool:
        told = set().union(*map(self._index.terms_of, rows))
        return bool(rows) and len(line.terms - told) <= min(spare, len(line.terms) - 1)

    def _leaned_on(self, row: int) -> list[int]:
        """The sentence before one such as "it was 40 dollars", or the rest of a short written note.

        Each must be fit to be shown on its own.
        """
        index, flags = self._index, self._index["flags"][row]
        own = index.note_rows(row)
        if not self._ranking.discreet:
            return []
        if flags & traits.KINDS["journal"] and index["cost"][own.start : own.stop].sum() <= _PARAGRAPH:
            others = own
        elif flags & (traits.LEANS | traits.REPLY) == traits.LEANS:
            others = range(row - 1, row) if row > own.start else index.note_rows(index["before"][row])[-1:]
        else:
            return []
        return [
            one
            for one in others
            if index["cost"][one] <= _LEANED_ON
            and not (index["flags"][one] & (traits.WRONG | traits.PINNED) or index.is_sensitive(one))
            and not (index.lineage.dead(line := self._line(one)) or index.lineage.last_words(line))
        ]

    def _rows_of(self, word: LastWord) -> list[int]:
        index = self._index
        rows = [row for row in index.rows_of(word.id) if not index["flags"][row] & traits.WRONG]
        if word.start is not None:
            return [row for row in rows if index["end"][row] > word.start][:1]
        return [row for row in rows if covers(word.quote, index.terms_of(row))][:2] or rows[:1]

    def _line(self, row: int) -> LinkedLine:
        index = self._index
        return LinkedLine(index.ids[row], self._span(row), index.terms_of(row), float(index["time"][row]))

    def _span(self, row: int) -> Span:
        return int(self._index["start"][row]), int(self._index["end"][row])

    def _day(self, row: int) -> float:
        return float((self._index["time"][row] + self._offset) // 86400)


def pack(
    index: Index, ranking: Ranking, budget: int, limit: int, offset: float, held: IsHeld
) -> list[Packed]:
    """Greedily, best first. `offset` is the time zone's, in seconds."""
    packer = _Packer(index, ranking, budget, limit, offset, held)
    if work := ranking.work:
        rows = index.note_rows(work)
        # Rows are counted apart, so their sum can fall a little short.
        if not packer.add(rows, work, packer.left - len(rows)):
            span = (int(index["start"][work]), int(index["end"][work]))
            return [Packed(Shown(index.ids[work], (span,), outline=True), work)]
    replies = budget * _REPLY_SHARE if ranking.discreet else budget
    later: list[int] = []
    recent = iter(ranking.recent)
    for row, cost, flags in zip(
        ranking.rows, *(index[name][ranking.rows].tolist() for name in ("cost", "flags")), strict=True
    ):
        if cost > packer.left:
            continue
        if flags & traits.REPLY and cost > replies and packer.taken:
            later.append(row)
        elif spent := packer.take(row, budget):
            replies -= spent * bool(flags & traits.REPLY)
            if any(
                one in packer.taken.get(index.ids[one], ()) or packer.take(one, budget * _RECENT_SHARE)
                for one in recent
            ):
                recent = iter(())
    for row in later:
        packer.take(row, budget)
    return packer.packed()


def fitted(made: Block, notes: Mapping[str, Note], budget: int) -> Block:
    """The block without as many of its last notes as it takes to fit the budget exactly."""
    zone = block.zone_of(made.zone)
    room = budget - FRAME - HEADING
    made = replace(
        made,
        shown=tuple(
            continuity.outlined(notes[one.id], one, room, zone) if one.outline else one for one in made.shown
        ),
    )
    while (over := tokens.count_once(block.render(made, notes)) - budget) > 0:
        if not made.shown:
            return replace(made, nothing_found=False)
        shown = list(made.shown)
        while over > 0 and shown:
            last = shown.pop()
            over -= tokens.count(block.line(notes[last.id], last, zone)) + HEADING
        made = replace(made, shown=tuple(shown))
    return made
