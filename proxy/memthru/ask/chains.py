"""Requests that go on from history which the provider holds: OpenAI's responses and conversations, Anthropic's threads.

That history holds one space's notes, and can be neither trimmed nor erased. So only that space may read it or go on
from it, and only until its next forget.
"""

from dataclasses import dataclass

from memthru.errors import BadRequest, Conflict, NotFound
from memthru.fingerprints import Fingerprints
from memthru.notes import FORGOTTEN, Space, storable
from memthru.protocols import Links, Protocol, Reply
from memthru.protocols.json import Json
from memthru.protocols.replies import OWN_IDS
from memthru.store import chains, notes, spaces
from memthru.store.chains import Link
from memthru.store.database import Change, Connection, Database
from memthru.store.spaces import SpaceState
from memthru.upstream import Destination

_MAX_ID = 1024


@dataclass(frozen=True, slots=True)
class Chain:
    protocol: Protocol
    body: Json
    """The request to work with: memthru's own reply ids are resolved, and references to replies filled in."""
    forgets: int | None = None
    """The space's `forgets` counter when the chain began. None if this request begins it."""
    conversation: str | None = None
    turn: str | None = None


def chain_of(db: Database, protocol: Protocol, space: Space | None, body: Json, to: Destination) -> Chain:
    """Refuse what is another space's (404) or older than a forget (409). `space` is None for a request with no user."""
    links = protocol.links(body)
    if not links.named:
        return Chain(protocol, body)
    with db.read() as conn:
        state = spaces.state(conn, space) if space else None
        own = _own_links(conn, space, links, protocol.previous_field, to)
        if state is None:
            return Chain(protocol, body)
        if links.references:
            body = protocol.with_replies(body, _reply_texts(conn, state, own))
    link = own.get(str(links.previous)) or own.get(str(links.conversation))
    if link is None:
        return Chain(protocol, body)
    detail = link.detail
    if detail["kind"] == "own":
        body = protocol.with_previous(body, detail.get("stands_for"))
        if not detail.get("stands_for"):
            return Chain(protocol, body, None, detail.get("conversation"), detail.get("turn"))
    if link.forgets < state.forgets:
        raise predates_forget(protocol.previous_field if link.id == links.previous else "conversation")
    return Chain(protocol, body, link.forgets, detail.get("conversation"), detail.get("turn"))


def remember(
    change: Change,
    fingerprints: Fingerprints,
    chain: Chain,
    reply: Reply | None,
    *,
    forgets: int,
    conversation: str | None = None,
    turn: str | None = None,
) -> None:
    """Record whose a reply is, in every mode, and a conversation even if its reply broke off.

    `forgets` is the space's counter as of the tombstones that were applied to the request.
    """
    asked = chain.protocol.links(chain.body)
    began = forgets if chain.forgets is None else chain.forgets
    detail = {"conversation": conversation or chain.conversation, "turn": turn or chain.turn}
    links = []
    id_ = reply.id if reply and is_id(reply.id) else None
    if id_ and id_.startswith(OWN_IDS):
        if asked.stored or asked.previous:
            links.append(Link(id_, began, detail | {"kind": "own", "stands_for": asked.previous}))
    else:
        if is_id(asked.conversation):
            links.append(Link(str(asked.conversation), began, detail | {"kind": "conversation"}))
        if id_ and asked.stored:
            links.append(Link(id_, began, detail | {"kind": "response", "model": _model_of(chain.body)}))
    for item, words in reply.items if reply and asked.stored else ():
        mark = fingerprints.message("assistant", words)
        links += [Link(item, forgets, {"kind": "item", "fingerprint": mark})] if is_id(item) else []
    if links:
        chains.keep(change.conn, change.space, list({link.id: link for link in links}.values()))


def afresh(chain: Chain) -> Chain:
    """For `/new`: what goes on from its answer leaves the provider's history behind."""
    return Chain(chain.protocol, chain.protocol.with_previous(chain.body, None))


def predates_forget(name: str) -> Conflict:
    return Conflict(
        f"{name} names history from before a forget, which the provider still holds and memthru cannot "
        f"erase; start again without {name}",
        param=name,
        code="chain_predates_forget",
        # The SDKs would try a 409 twice more.
        headers={"x-should-retry": "false"},
    )


def is_id(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) <= _MAX_ID and storable(value) == value


def _own_links(
    conn: Connection, space: Space | None, links: Links, field: str, to: Destination
) -> dict[str, Link]:
    previous, conversation = _checked(links.previous, field), _checked(links.conversation, "conversation")
    own, foreign = chains.find(conn, space, filter(is_id, (previous, conversation, *links.references)))
    # With the route's key every user is the same customer to the provider, which would hand over any id.
    unknown = previous and previous not in own and space is not None and to.has_key
    if previous in foreign or unknown:
        message = f"{field} was not found among this user's responses"
        raise NotFound(message, param=field, code="previous_response_not_found")
    if conversation in foreign:
        raise NotFound("conversation was not found among this user's conversations", param="conversation")
    if foreign:
        raise NotFound("an item_reference was not found among this user's items", param="input")
    return own


def _reply_texts(conn: Connection, state: SpaceState, own: dict[str, Link]) -> dict[str, str]:
    """Vercel's SDK resends a reply as its id alone. Its words are needed to match, count and forget it."""
    marks = {id_: link.detail["fingerprint"] for id_, link in own.items() if link.detail["kind"] == "item"}
    stored = {
        note.fingerprint: note.text
        for note in notes.by_fingerprint(conn, state.space, marks.values())
        if note.hidden != "held"
    }
    return {
        id_: stored.get(mark, FORGOTTEN)
        for id_, mark in marks.items()
        if mark in stored or own[id_].forgets < state.forgets
    }


def _model_of(body: Json) -> str | None:
    """It tells which upstream holds the reply."""
    return body["model"] if is_id(body.get("model")) else None


def _checked(value: object, name: str) -> str:
    if value not in (None, "") and not is_id(value):
        raise BadRequest(f"{name} must be an id of at most {_MAX_ID} characters", param=name)
    return str(value or "")
