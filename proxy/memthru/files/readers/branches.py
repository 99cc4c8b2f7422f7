"""Chats that are stored as a tree of messages, of which the person last saw one branch."""

from typing import Any

from memthru.files.reader import as_object, as_text

OTHER_BRANCHES = "on a branch that was edited or regenerated away"


def branch(nodes: dict[str, Any], last: object, parent: str) -> list[dict[str, Any]]:
    """The nodes from the root down to `last`, or to the last leaf where that is missing."""
    at = as_text(last)
    if at not in nodes:
        parents = {as_text(as_object(node).get(parent)) for node in nodes.values()}
        at = next((id for id in reversed(nodes) if id not in parents), "")
    path: dict[str, dict[str, Any]] = {}
    while at in nodes and at not in path:
        path[at] = as_object(nodes[at])
        at = as_text(path[at].get(parent))
    return list(reversed(path.values()))
