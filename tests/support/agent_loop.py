"""A client that runs a tool loop in any protocol, resending all of its history as an agent does."""

import json

from tests.support.upstream import Say


class AgentLoop:
    def __init__(self, person, upstream, protocol="chat", **headers):
        self.person, self.upstream, self.protocol = person, upstream, protocol
        self.headers = {f"X-Memory-{name.title()}": str(value) for name, value in headers.items()}
        self.items, self.calls = [], []
        self.sent, self.responses = [], []
        """What the upstream got, and what memthru answered, for each request."""

    def ask(self, text, reply):
        self.items.append({"role": "user", "content": text})
        return self._send(reply)

    def answer(self, results, reply):
        """Give one result for each open call."""
        pairs = list(zip(self.calls, results, strict=True))
        if self.protocol == "chat":
            self.items += [{"role": "tool", "tool_call_id": call, "content": text} for call, text in pairs]
        elif self.protocol == "responses":
            self.items += [
                {"type": "function_call_output", "call_id": call, "output": text} for call, text in pairs
            ]
        else:
            blocks = [{"type": "tool_result", "tool_use_id": call, "content": text} for call, text in pairs]
            self.items.append({"role": "user", "content": blocks})
        return self._send(reply)

    def _send(self, reply):
        self.upstream.script(reply)
        path, body = {
            "chat": ("/v1/chat/completions", {"messages": self.items}),
            "responses": ("/v1/responses", {"input": self.items, "store": False}),
            "messages": ("/v1/messages", {"messages": self.items, "max_tokens": 1000}),
        }[self.protocol]
        response = self.person.api.post(path, json={"model": "test-model", **body}, headers=self.headers)
        assert response.is_success, response.text
        said = response.json()
        if self.protocol == "chat":
            new = [said["choices"][0]["message"]]
        else:
            new = (
                said["output"]
                if self.protocol == "responses"
                else [{"role": "assistant", "content": said["content"]}]
            )
        self.items += new
        self.calls = [id_ for item in new for id_ in calls_in(item)]
        got = self.upstream.chats[-1].body
        self.sent.append(got.get("messages") or got["input"])
        self.responses.append(response)
        return response


def call(*paths, **more):
    return Say(calls=[("read_file", {"path": path}) for path in paths], **more)


def calls_in(item):
    if item.get("type") == "function_call":
        return [item["call_id"]]
    return [one["id"] for one in item.get("tool_calls") or _blocks(item, "tool_use")]


def results_in(item):
    """The id of each call that the item answers, with the result's text."""
    if item.get("type") == "function_call_output":
        return {item["call_id"]: item["output"]}
    if item.get("role") == "tool":
        return {item["tool_call_id"]: item["content"]}
    return {block["tool_use_id"]: block["content"] for block in _blocks(item, "tool_result")}


def results(items):
    return [text for item in items for text in results_in(item).values()]


def is_paired(items):
    """Whether every call is followed by its result, and every result follows its call."""
    return [id_ for item in items for id_ in calls_in(item)] == [
        id_ for item in items for id_ in results_in(item)
    ]


def shared_prefix(later, earlier):
    same = 0
    while same < min(len(later), len(earlier)) and json.dumps(later[same]) == json.dumps(earlier[same]):
        same += 1
    return later[:same]


def _blocks(item, kind):
    content = item.get("content")
    return [block for block in content if block.get("type") == kind] if isinstance(content, list) else []
