"""The upstream of an evaluation. It speaks the assistant's scripted lines, notes each prompt, and passes the
questions and memthru's own calls on to a real model where there is one.
"""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from memthru import threads
from memthru.errors import MemthruError
from memthru.protocols import CHAT
from memthru.protocols.json import Json, dumps, field, parse
from memthru.upstream import Upstreams


class Stage:
    def __init__(self, upstreams: Upstreams, model: str | None) -> None:
        self.line: str | None = None
        """The assistant's next line. None leaves the answer to the model."""
        self.messages: list[Json] = []
        """The last chat request's, as the model would get them."""
        self.model_calls = 0
        self._upstreams, self._model = upstreams, model

    @contextmanager
    def serving(self) -> Iterator[str]:
        """Gives the base URL. Its path is a secret, since what arrives there may be paid for."""
        stage, runner, secret = self, asyncio.Runner(), secrets.token_hex(16)

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                status, data = 404, b"{}"
                if self.path == f"/{secret}{CHAT.path}":
                    body = parse(self.rfile.read(int(self.headers["content-length"])))
                    status, data = runner.run(stage._answer(body, self.headers["x-memory-task"]))
                self.send_response(status)
                self.send_header("content-type", "application/json")
                self.send_header("content-length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, format: str, *args: object) -> None:
                """Nothing is logged."""

        def serve() -> None:
            with runner:
                server.serve_forever(0.05)
                runner.run(self._upstreams.aclose())

        with HTTPServer(("127.0.0.1", 0), Handler) as server:
            thread = threads.start("stage", serve)
            try:
                yield f"http://127.0.0.1:{server.server_port}/{secret}"
            finally:
                server.shutdown()
                thread.join()

    async def _answer(self, body: Json, task: str | None) -> tuple[int, bytes]:
        try:
            return await (self._help(body, task) if task else self._reply(body))
        except MemthruError as error:
            return error.status, dumps(error.envelope())

    async def _reply(self, body: Json) -> tuple[int, bytes]:
        self.messages = body["messages"]
        if self.line is not None or self._model is None:
            return 200, CHAT.answer(body, self.line or "No model was asked.")[1]
        response = await self._upstreams.send(self._upstreams.route(self._model), CHAT.path, body, {})
        return response.status, await response.read()

    async def _help(self, body: Json, task: str) -> tuple[int, bytes]:
        self.model_calls += 1
        schema, most = field(body, "response_format", "json_schema", "schema"), body.get("max_tokens")
        answer = await self._upstreams.complete(
            self._model, body["messages"], task=task, authorization={}, schema=schema, max_tokens=most
        )
        choice = {
            "message": {"role": "assistant", "content": answer.text},
            "finish_reason": answer.finish_reason,
        }
        return 200, dumps({"choices": [choice], "usage": {"total_tokens": answer.tokens}})
