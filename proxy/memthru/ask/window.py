"""The part of a conversation that is forwarded, with the profile, pins, summary and carried notes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime

from memthru.ask import trim
from memthru.ask.corrections import Corrections, corrections_for
from memthru.ask.match import Match
from memthru.ask.profile import Entry
from memthru.ask.record import Record
from memthru.ask.render import JOIN, NOTHING, Addition, Renderer
from memthru.ask.request import ChatRequest
from memthru.ask.trim import Cut
from memthru.notes import Note
from memthru.store.profile import is_only_judged


@dataclass(frozen=True)
class Window:
    cut: Cut
    costs: Sequence[int]
    """The tokens of each turn of the history, and last of the current one."""
    lead_tokens: int
    """Of what is never cut: the tools' schemas, the leading system messages, and lead-in that a cut has kept."""
    carried: Sequence[Addition]
    """For each turn of the history."""
    withdrawn: Collection[str]
    """The notes that this request takes back, which nothing may show."""
    day: date
    """On which the profile was chosen."""
    standing: Addition = NOTHING
    """The pins and the summary."""
    summary: Sequence[str] = ()
    past_pins: Sequence[str] = ()
    profile: Addition = NOTHING
    """The profile and the user's own pins."""
    entries: Sequence[Entry] = ()
    seen: int = 0
    """As in `Record`."""
    corrections: Corrections = Corrections()  # noqa: RUF009
    """What this turn must be told of."""

    @property
    def fixed(self) -> int:
        """The tokens that no cut frees."""
        return self.lead_tokens + self.standing.tokens + self.profile.tokens

    @property
    def tokens(self) -> int:
        """Of the whole prompt but this turn's notes."""
        carried = sum(addition.tokens for addition in self.carried)
        return self.fixed + sum(self.costs[self.cut.first :]) + carried

    def record(self, match: Match) -> Record:
        """For the next request to inherit."""
        return replace(
            trim.recorded(self.cut, match.depths),
            missing=match.missing,
            summary=[id_ for id_ in self.summary if id_ in self.standing.shown],
            past_pins=list(self.past_pins),
            profile=[list(entry) for entry in self.entries],
            profile_day=self.day.toordinal(),
            seen=self.seen,
        )


def limit_of(request: ChatRequest, again: Record | None) -> int | None:
    """The size at which the prompt is cut."""
    rule, transcript = request.policy.window, request.transcript
    if not rule.trim:
        clears = rule.clear_tools and any(turn.results for turn in transcript.turns)
        return (clears and request.options.budget) or request.destination.window
    # With no results to clear, later rounds of a tool loop keep their turn's cut for as long as the model can take it.
    holds = again is not None and transcript.current.in_tool_loop and not rule.clear_tools
    return request.destination.window if holds else request.budget


def reserve_for(request: ChatRequest) -> int:
    """The room that a cut leaves for recalled notes."""
    return min(request.policy.recall.budget, request.budget // 4) + JOIN


def open_window(
    request: ChatRequest, match: Match, renderer: Renderer, again: Record | None, withdrawn: Collection[str]
) -> Window:
    """The window as the turn before left it, or the earlier try `again`, unless the chat starts afresh."""
    turns, count = request.transcript.turns, len(request.transcript.history)
    inherited = again or _parent_record(match)
    record = inherited or Record()
    cut = trim.inherited(record, match.depths, turns)
    if again is None:
        cut = trim.afresh(cut, request.transcript, request.policy.window, _at_boundary(request, match))
        if match.missing != record.missing:
            # An app that slides its own window has emptied the provider's cache already.
            cut = replace(cut, carried_from=count)
    start = max(cut.first, cut.carried_from)
    carried = [NOTHING] * start + renderer.carried(
        [one.record if one else None for one in match.stored[start:]]
    )
    pinned = {pin.id for pin in renderer.pins}
    if pinned and any(not pinned.isdisjoint(addition.shown) for addition in carried):
        # The new pin has rewritten the prompt's beginning anyway, and must not stand in it twice.
        cut, carried = replace(cut, carried_from=count), [NOTHING] * count
    costs, lead = trim.costs(turns, cut.tools), _lead_tokens(request, cut)
    window = Window(cut, costs, lead, carried, withdrawn, _today(request))
    window = _with_standing(window, request, renderer, record.summary, record.past_pins)
    # An app that has compacted or shortened its history has emptied the provider's cache already.
    replaced = again is None and (bool(match.unseen) or match.missing != record.missing)
    window = _with_profile(window, request, match, renderer, inherited, replaced)
    # A summary is taken at the start of a chat, at a cut, and in place of one that a forget has removed.
    if cut.moved or inherited is None or not window.standing.shown.keys() >= set(record.summary):
        return _summarised(
            _restated(window, request, renderer), request, match, renderer, request.budget // 4
        )
    return window


def can_cut(window: Window, request: ChatRequest) -> bool:
    """Whether a cut could drop a turn or a carried note."""
    trimmable = request.policy.window.trim and window.cut.first < len(request.transcript.history)
    return trimmable or any(addition.text for addition in window.carried)


def cut_window(
    window: Window, request: ChatRequest, match: Match, renderer: Renderer, limit: int, reserve: int
) -> Window:
    """Move the cut in one big step, so that `reserve` tokens are free and the next turns fit too."""
    rule, turns, budget = request.policy.window, request.transcript.turns, request.budget
    bare = _restated(window, request, renderer)
    if can_cut(window, request) and not (match.chained or request.transcript.current.in_tool_loop):
        bare = _profiled(
            replace(bare, day=_today(request)), request, renderer, _choose(window, request, renderer)
        )
    fixed = bare.fixed
    room = min(int(budget * rule.keep), budget - reserve) - fixed
    cut = trim.trim(window.cut, turns, rule, room, limit - reserve - fixed)
    cut = replace(cut, moved=cut.moved or can_cut(window, request) or cut.tools != window.cut.tools)
    bare = replace(
        bare,
        cut=cut,
        costs=trim.costs(turns, cut.tools),
        lead_tokens=_lead_tokens(request, cut),
        carried=[NOTHING] * len(window.carried),
    )
    return _summarised(bare, request, match, renderer, min(budget // 4, limit - reserve - bare.tokens))


def _parent_record(match: Match) -> Record | None:
    """A turn with memory off decided nothing, so the cut comes from the last one that did."""
    records = (stored.record for stored in reversed(match.stored) if stored and stored.record)
    found = next((record for record in records if "options" in record), None)
    return Record.from_json(found) if found else None


def _at_boundary(request: ChatRequest, match: Match) -> bool:
    last = next((stored for stored in reversed(match.stored) if stored), None)
    return last is not None and trim.crosses_boundary(
        request.policy.window, datetime.fromtimestamp(last.time, UTC), request.time, request.zone
    )


def _lead_tokens(request: ChatRequest, cut: Cut) -> int:
    return request.tool_tokens + sum(one.tokens for one in request.transcript.lead_at(cut.first))


def _with_standing(
    window: Window, request: ChatRequest, renderer: Renderer, summary: Sequence[str], past: Sequence[str]
) -> Window:
    standing = renderer.standing(past, summary)
    if standing.text and request.pins_in_system and not request.transcript.has_system:
        [empty] = request.protocol.with_system([], "")
        standing = replace(standing, tokens=standing.tokens + request.protocol.count_tokens(empty))
    return replace(window, standing=standing, summary=summary, past_pins=past)


def _with_profile(
    window: Window,
    request: ChatRequest,
    match: Match,
    renderer: Renderer,
    inherited: Record | None,
    replaced: bool,
) -> Window:
    """The profile of the turn before, unless the prompt starts afresh or a person has changed what belongs in it."""
    with_provider = Record.from_json(match.chained.record) if match.chained and not inherited else None
    record = inherited or with_provider or Record()
    by_hand = renderer.changed_by_hand(record.seen - 1) if record.seen else []
    corrections = corrections_for(by_hand, record.seen - 1, match, window.cut.first)
    # A later round of a tool loop keeps its turn's notes, so the next turn is the one to be told.
    waits = request.transcript.current.in_tool_loop and inherited is not None and any(corrections)
    window = replace(window, seen=record.seen if waits else match.state.version + 1, corrections=corrections)
    entries = [Entry(*entry) for entry in record.profile if entry[0] not in window.withdrawn]
    if (
        not record.seen
        or window.cut.moved
        or any(map(_changes_the_profile, by_hand))
        or replaced
        or not record.options.startswith(f"{request.policy.name}:")
    ):
        entries = _choose(window, request, renderer)
    same = bool(record.seen) and [list(entry) for entry in entries] == record.profile
    if same and record.profile_day and not window.cut.moved:
        window = replace(window, day=date.fromordinal(record.profile_day))
    if same and with_provider and not by_hand:
        return replace(window, entries=entries)
    return _profiled(window, request, renderer, entries)


def _changes_the_profile(note: Note) -> bool:
    """An app may write a note on every turn, so one that only reads as being about the user waits for the next cut."""
    in_passing = note.kind == "journal" and note.role != "instruction" and is_only_judged(note)
    return note.role not in (None, "detail") and note.source != "replied" and not in_passing


def _today(request: ChatRequest) -> date:
    return request.time.astimezone(request.zone).date()


def _choose(window: Window, request: ChatRequest, renderer: Renderer) -> list[Entry]:
    return renderer.choose_profile(request.policy, request.time, request.budget // 4, window.withdrawn)


def _profiled(window: Window, request: ChatRequest, renderer: Renderer, entries: Sequence[Entry]) -> Window:
    """It goes into a user's turn, so a prompt without one has none."""
    spoken = any(turn.asked is not None for turn in request.transcript.turns[window.cut.first :])
    profile = renderer.profile(entries, window.past_pins, window.day) if spoken else NOTHING
    return replace(window, entries=entries, profile=profile)


def _restated(window: Window, request: ChatRequest, renderer: Renderer) -> Window:
    """The prompt's beginning written anew: the pins as they stand now, and no summary yet."""
    window = _with_standing(window, request, renderer, (), [pin.id for pin in renderer.pins if pin.past])
    return _profiled(window, request, renderer, window.entries) if window.profile.text else window


def _summarised(window: Window, request: ChatRequest, match: Match, renderer: Renderer, room: int) -> Window:
    """Swap in the summary that was prepared for what has left the window, as far as there is room."""
    left_out = match.notes_of(window.cut.floor, window.cut.first)
    summary = [one.id for one in renderer.summary(request.policy, match.tree.conversation, left_out, room)]
    while summary:
        summarised = _with_standing(window, request, renderer, summary, window.past_pins)
        if summarised.tokens - window.tokens <= room:
            return summarised
        summary = summary[1:]
    return window
