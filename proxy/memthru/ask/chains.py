"""Requests of the Responses API that go on from history which the provider holds.

That history holds one space's notes, and can be neither trimmed nor erased. So only that space may go on from it,
and only until its next forget.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from memthru.errors import BadRequest, Conflict, NotFound
from memthru.fingerprints import Fingerprints
from memthru.notes import FORGOTTEN, Space, storable
from memthru.protocols.answers import OWN_RESPONSE
from memthru.protocols.dialects import RESPONSES, Dialect
from memthru.protocols.json import Json, field, objects
from memthru.protocols.replies import Reply
from memthru.store import chains, notes, spaces
from memthru.store.chains import Link
from memthru.store.database import Change, Connection, Database
from memthru.store.spaces import SpaceState
from memthru.upstream import Destination

_MAX_ID = 1024
_MAX_HELD = 300


@dataclass(frozen=True, slots=True)
class Chain:
    body: Json
    """The request to work with: memthru's own response ids are resolved, and references to replies filled in."""
    forgets: int | None = None
    """The space's count of forgets when the chain began. None if this request begins it."""
    conversation: str | None = None
    turn: str | None = None
    held: tuple[str, ...] = ()
    """As they were given to `remember` for the response that this request goes on from."""


def chain_of(db: Database, protocol: Dialect, space: Space | None, body: Json, to: Destination) -> Chain:
    """The database is read only if the request leans on anything that the provider holds."""
    leans = body.get("previous_response_id") or body.get("conversation") or _references(body)
    if protocol is not RESPONSES or not leans:
        return Chain(body)
    with db.read() as conn:
        return follow(conn, spaces.state(conn, space) if space else None, body, to)


def follow(conn: Connection, state: SpaceState | None, body: Json, to: Destination) -> Chain:
    """Refuse what is another space's (404) or older than a forget (409). `state` is None for a request with no user."""
    previous = _checked(body.get("previous_response_id"), "previous_response_id")
    conversation = _conversation_of(body)
    references = _references(body)
    own, foreign = chains.find(
        conn, state.space if state else None, filter(None, (previous, conversation, *references))
    )

    # With the route's key every user is the same customer to the provider, which would hand over any id.
    unknown = previous is not None and previous not in own and state is not None and to.has_key
    if previous in foreign or unknown:
        message = "previous_response_id was not found among this user's responses"
        raise NotFound(message, param="previous_response_id", code="previous_response_not_found")
    if conversation in foreign:
        raise NotFound("conversation was not found among this user's conversations", param="conversation")
    if foreign:
        raise NotFound("an item_reference was not found among this user's items", param="input")
    if state is None:
        return Chain(body)

    if references:
        body = body | {"input": _filled_in(conn, state, body["input"], own)}
    link = own.get(previous or "") or own.get(conversation or "")
    if link is None:
        return Chain(body)
    if link.id == previous and link.detail["kind"] == "own":
        body = {name: value for name, value in body.items() if name != "previous_response_id"}
        if not link.detail.get("stands_for"):
            return Chain(body, None, link.detail.get("conversation"), link.detail.get("turn"))
        body["previous_response_id"] = link.detail["stands_for"]
    if link.forgets < state.forgets:
        name = "previous_response_id" if link.id == previous else "conversation"
        raise Conflict(
            f"{name} names history from before a forget, which the provider still holds and memthru cannot "
            f"erase; start again without {name}",
            param=name,
            code="chain_predates_forget",
            # The SDKs would try a 409 twice more.
            headers={"x-should-retry": "false"},
        )
    detail = link.detail
    return Chain(
        body, link.forgets, detail.get("conversation"), detail.get("turn"), tuple(detail.get("held", ()))
    )


def remember(
    change: Change,
    fingerprints: Fingerprints,
    chain: Chain,
    reply: Reply | None,
    *,
    forgets: int,
    conversation: str | None = None,
    turn: str | None = None,
    held: Iterable[str] = (),
) -> None:
    """Record whose a response is, in every mode, and a conversation even if its reply broke off.

    `forgets` is the space's count as of the tombstones that were applied to the request. `held` are the notes that
    the provider now has besides `chain.held`: those that were added to the prompt, and the turn's own messages.
    """
    began = forgets if chain.forgets is None else chain.forgets
    detail = {
        "conversation": conversation or chain.conversation,
        "turn": turn or chain.turn,
        "held": list(dict.fromkeys((*chain.held, *held)))[-_MAX_HELD:],
    }
    links = []
    response = reply.id if reply and _is_id(reply.id) else None
    if response and response.startswith(OWN_RESPONSE):
        stands_for = chain.body.get("previous_response_id")
        links.append(Link(response, began, detail | {"kind": "own", "stands_for": stands_for}))
    elif named := _conversation_of(chain.body):
        links.append(Link(named, began, detail | {"kind": "conversation"}))
    if response and not response.startswith(OWN_RESPONSE) and chain.body.get("store") is not False:
        links.append(Link(response, began, detail | {"kind": "response"}))
    if reply and chain.body.get("store") is not False:
        for id_, words in reply.items:
            mark = fingerprints.message("assistant", words)
            links += [Link(id_, forgets, {"kind": "item", "fingerprint": mark})] if _is_id(id_) else []
    chains.keep(change.conn, change.space, list({link.id: link for link in links}.values()))


def afresh(chain: Chain) -> Chain:
    """For `/new`: what goes on from its answer leaves the provider's history behind."""
    body = {name: value for name, value in chain.body.items() if name != "previous_response_id"}
    return Chain(body)


def _filled_in(conn: Connection, state: SpaceState, items: list[Json], own: dict[str, Link]) -> list[Json]:
    """Vercel's SDK resends a reply as its id alone. Its words are needed to match, count and forget it."""
    marks = {id_: link.detail["fingerprint"] for id_, link in own.items() if link.detail["kind"] == "item"}
    stored = {
        note.fingerprint: note.text
        for note in notes.by_fingerprint(conn, state.space, marks.values())
        if note.hidden != "held"
    }
    filled = []
    for item in items:
        id_ = item["id"] if _is_reference(item) else None
        if id_ in marks and (marks[id_] in stored or own[id_].forgets < state.forgets):
            part = {"type": "output_text", "text": stored.get(marks[id_], FORGOTTEN), "annotations": []}
            item = {
                "type": "message",
                "id": id_,
                "role": "assistant",
                "status": "completed",
                "content": [part],
            }
        filled.append(item)
    return filled


def _is_reference(item: object) -> bool:
    bare = isinstance(item, dict) and "role" not in item and item.get("type") in (None, "item_reference")
    return bare and _is_id(field(item, "id"))


def _references(body: Json) -> list[str]:
    return [item["id"] for item in objects(body.get("input")) if _is_reference(item)]


def _conversation_of(body: Json) -> str | None:
    given = body.get("conversation")
    return _checked(given.get("id") if isinstance(given, dict) else given, "conversation")


def _is_id(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) <= _MAX_ID and storable(value) == value


def _checked(value: object, name: str) -> str | None:
    if value is None or value == "":
        return None
    if not _is_id(value):
        raise BadRequest(f"{name} must be an id of at most {_MAX_ID} characters", param=name)
    return str(value)
