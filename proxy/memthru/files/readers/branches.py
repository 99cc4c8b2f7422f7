"""Chats that are stored as a tree of messages, of which the person last saw one branch."""

from typing import Any

from memthru.files.reader import Reading, as_object, as_text

OTHER_BRANCHES = "on a branch that was edited or regenerated away"


def branch(nodes: dict[str, Any], last: object, parent: str) -> list[dict[str, Any]]:
    """The nodes from the root down to `last`. Where that is missing, `nodes` must be in order of time."""
    at = as_text(last) if as_text(last) in nodes else _last_leaf(nodes, parent)
    path: dict[str, dict[str, Any]] = {}
    while at in nodes and at not in path:
        path[at] = as_object(nodes[at])
        at = as_text(path[at].get(parent))
    return list(reversed(path.values()))


def current_messages(
    messages: list[dict[str, Any]], fields: tuple[str, str, str], last: object, reading: Reading
) -> list[dict[str, Any]]:
    """The current branch of a list of messages. `fields` name a message's id, its parent's id and its time."""
    id_, parent, time = fields
    timed = all(as_text(message.get(time)) for message in messages)
    ordered = sorted(messages, key=lambda message: as_text(message[time])) if timed else messages
    nodes = {as_text(message.get(id_)): message for message in ordered}
    unlinked = any(parent not in message for message in messages[1:])
    if unlinked or len(nodes) < len(messages) or nodes.keys().isdisjoint(_parents(nodes, parent).values()):
        return messages
    path = branch(nodes, last, parent)
    reading.skip(OTHER_BRANCHES, len(messages) - len(path))
    return path


def _parents(nodes: dict[str, Any], parent: str) -> dict[str, str]:
    return {id_: as_text(as_object(node).get(parent)) for id_, node in nodes.items()}


def _last_leaf(nodes: dict[str, Any], parent: str) -> str:
    """The latest end of a branch, but not a variant that was left for one from which the chat went on."""
    parents = _parents(nodes, parent)
    answered = set(parents.values())
    went_on = {parents[id_] for id_ in answered if id_ in nodes}
    return next((id_ for id_ in reversed(nodes) if id_ not in answered and parents[id_] not in went_on), "")
