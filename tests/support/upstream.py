"""The suite's one fake: a server on loopback that speaks all three protocols, and answers as a test tells it to.

    with ScriptedUpstream() as upstream:
        upstream.script("Hello.", Say(calls=[("weather", {"city": "Oslo"})]), Say("Half a rep", cut=2))
        upstream.on_task("extract", {"facts": []})
        ...                                      # point memthru at upstream.url
        upstream.chats[-1].prompt

A reply is a string, a dict (sent as JSON text), a Say, a Fail, a Raw, or a function from the Request to one of these.
"""

import asyncio
import contextlib
import itertools
import json
import threading
import time
import zlib
from collections import defaultdict, deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.support import shapes

_SHAPES = {"/chat/completions": shapes.completion, "/responses": shapes.response, "/messages": shapes.message}


@dataclass
class Request:
    method: str
    path: str
    query: str
    headers: dict[str, str]
    raw: bytes
    body: dict
    response_id: str
    closed: threading.Event = field(default_factory=threading.Event)
    """Set if memthru closed the connection before the reply was over."""
    finished: threading.Event = field(default_factory=threading.Event)
    written: int = 0

    @property
    def task(self):
        return self.headers.get("x-memory-task")

    @property
    def messages(self):
        """The chat messages, with the instructions or the system prompt of the other protocols first."""
        if "messages" in self.body:
            system = [{"role": "system", "content": self.body["system"]}] if "system" in self.body else []
            return system + self.body["messages"]
        given = self.body.get("input", [])
        system = (
            [{"role": "system", "content": self.body["instructions"]}]
            if self.body.get("instructions")
            else []
        )
        return system + ([{"role": "user", "content": given}] if isinstance(given, str) else given)

    @property
    def texts(self):
        return [shapes.text_of(message) for message in self.messages]

    @property
    def prompt(self):
        return "\n".join(self.texts)


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)
    """(name, arguments) pairs."""
    reasoning: str = ""
    finish_reason: str | None = None
    cut: int | None = None
    """Drop the connection after this many events, or half-way through a whole body."""
    stall: threading.Event | None = None
    """Wait until this is set, after `stall_after` events. At 0 that is before the headers."""
    stall_after: int = 0
    drip: float = 0
    """Seconds between events."""
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """Bytes exactly as given, each chunk written by itself. An Event among them is waited for."""

    chunks: object
    content_type: str = "text/event-stream"
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: bool = False
    drip: float = 0.001


@dataclass
class Fail:
    status: int = 500
    message: str = "The upstream failed."
    code: str | None = None
    headers: dict = field(default_factory=dict)


class ScriptedUpstream:
    """With `strict`, it refuses what a strict chat template would. /messages always has Anthropic's rules.

    The reasons are listed in `refusals`.
    """

    def __init__(self, strict=False, models=("gpt-4o-mini",)):
        self.strict = strict
        self.models = models
        self._ids = itertools.count(1)
        self.reset()

    def reset(self):
        self.requests = []
        self.refusals = []
        self.default = "Noted."
        self.most_embedded = 2048
        self._queues = defaultdict(deque)
        self._standing = {"extract": {"facts": []}, "summarise": "A summary.", "consolidate": {}}
        self._paths = {}

    @property
    def chats(self):
        return [r for r in self.requests if r.path.endswith(tuple(_SHAPES)) and not r.task]

    @property
    def tasks(self):
        return [request for request in self.requests if request.task]

    @property
    def closed(self):
        return [request for request in self.requests if request.closed.is_set()]

    def script(self, *replies, task=None):
        """Queue replies for the next chats, or for the next calls of a task. After them comes the default."""
        self._queues[task].extend(replies)

    def on_task(self, task, reply):
        """The standing reply to a task."""
        self._standing[task] = reply

    def on_path(self, path, reply):
        """The standing reply to another route, such as /v1/audio/speech."""
        self._paths[path] = reply

    def wait_for(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "the upstream never saw what was waited for"
            time.sleep(0.01)
        return result

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        return self

    def __exit__(self, *error):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _listen(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.port = self._runner.addresses[0][1]
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = self.origin + "/v1"

    async def _handle(self, http):
        raw = await http.read()
        body = {}
        with contextlib.suppress(ValueError):
            body = json.loads(raw)
        headers = {name.lower(): value for name, value in http.headers.items()}
        request = Request(
            http.method, http.path, http.query_string, headers, raw, body, f"resp_{next(self._ids)}"
        )
        self.requests.append(request)
        try:
            reply = self._choose(request)
            if callable(reply):
                reply = await asyncio.to_thread(reply, request)
            return await self._answer(http, request, reply)
        except asyncio.CancelledError:
            request.closed.set()
            raise
        except ConnectionError:
            request.closed.set()
            return web.Response()
        finally:
            request.finished.set()

    def _choose(self, request):
        if request.path in self._paths:
            return self._paths[request.path]
        if request.path.endswith("/models"):
            return json_reply(
                {"object": "list", "data": [{"id": name, "object": "model"} for name in self.models]}
            )
        if request.path.endswith("/embeddings"):
            if isinstance(request.body["input"], list) and len(request.body["input"]) > self.most_embedded:
                return Fail(413, "The batch is too large.")
            return json_reply(_embeddings(request.body))
        if not request.path.endswith(tuple(_SHAPES)):
            return Fail(404, "No such route.")
        if request.path.endswith("/messages"):
            problem = shapes.messages_problem(request.body)
        else:
            problem = self.strict and shapes.template_problem(request.messages)
        if problem:
            self.refusals.append(problem)
            return Fail(400, problem)
        return self._next(request)

    def _next(self, request):
        if queue := self._queues[request.task]:
            return queue.popleft()
        return self._standing.get(request.task, "Done.") if request.task else self.default

    async def _answer(self, http, request, reply):
        if isinstance(reply, str | dict):
            reply = Say(reply if isinstance(reply, str) else json.dumps(reply))
        if isinstance(reply, Fail):
            error = {"message": reply.message, "type": "upstream_says", "param": None, "code": reply.code}
            body = shapes.messages_error(reply) if request.path.endswith("/messages") else {"error": error}
            return web.json_response(body, status=reply.status, headers=reply.headers)
        if isinstance(reply, Raw):
            return await _write(http, request, reply)
        if reply.stall and not reply.stall_after:
            await _until(reply.stall)
        content_type, chunks = self._render(request, reply)
        if reply.cut is not None:
            chunks = chunks[: reply.cut] if len(chunks) > 1 else [chunks[0][: len(chunks[0]) // 2]]
        raw = Raw(chunks, content_type, headers=reply.headers, cut=reply.cut is not None, drip=reply.drip)
        return await _write(http, request, raw, reply.stall, reply.stall_after)

    def _render(self, request, say):
        calls = [(f"call_{next(self._ids)}", name, json.dumps(arguments)) for name, arguments in say.calls]
        shape = next(
            (shape for end, shape in _SHAPES.items() if request.path.endswith(end)), shapes.completion
        )
        return shape(request, say, calls)


def json_reply(value, status=200):
    return Raw([json.dumps(value).encode()], "application/json", status, drip=0)


async def _until(event):
    while not event.is_set():  # noqa: ASYNC110 (a test's thread sets it)
        await asyncio.sleep(0.005)


async def _write(http, request, raw, stall=None, stall_after=0):
    response = web.StreamResponse(
        status=raw.status, headers={"content-type": raw.content_type, **raw.headers}
    )
    await response.prepare(http)
    for number, chunk in enumerate(raw.chunks):
        if stall and number == stall_after:
            await _until(stall)
        if isinstance(chunk, threading.Event):
            await _until(chunk)
            continue
        await response.write(chunk)
        request.written += len(chunk)
        if raw.drip:
            await asyncio.sleep(raw.drip)
    if raw.cut:
        http.transport.close()
    return response


def _embeddings(body):
    """Bags of words: texts that share words are near each other."""
    texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
    data = []
    for index, text in enumerate(texts):
        vector = [0.0] * 64
        for word in str(text).lower().split() or [""]:
            vector[zlib.crc32(word.strip(".,?!").encode(errors="replace")) % 64] += 1
        data.append({"object": "embedding", "index": index, "embedding": vector})
    return {
        "object": "list",
        "model": body.get("model"),
        "data": data,
        "usage": {"prompt_tokens": 1, "total_tokens": 1},
    }
