"""A real memthru on loopback, in this process or its own, and a person who talks to it."""

import json
import os
import re
import secrets
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import httpx
import openai

from memthru.memory import Memory, open_memory
from memthru.notes import Space
from memthru.settings import Settings
from memthru.store.tables import jobs
from memthru.web.server import serving
from tests.support.programs import eventually, running

POSTGRES_SECRET = "a secret that every test replica shares"
OPEN = []
"""The servers that are running in this process."""


def settings_for(data, **settings):
    """Never OpenAI or Anthropic, and never the machine's time zone."""
    if settings.get("database_url"):
        settings.setdefault("secret", POSTGRES_SECRET)
    return Settings(**_with_defaults(data, settings))


def _with_defaults(data, settings):
    settings = {"upstream": "echo", "port": 0, "timezone": "UTC", "data": data} | settings
    return {"anthropic_upstream": settings["upstream"] or "echo"} | settings


@dataclass(eq=False)
class Server:
    url: str
    data: Path
    memory: Memory | None = None
    """In this process only."""
    process: subprocess.Popen | None = None
    log: Path | None = None
    """In its own process only."""
    people: list = field(default_factory=list)

    def person(self, user=None, **headers):
        """A new user, and so an empty memory, unless one is named."""
        self.people.append(Person(self.url, user or f"user-{secrets.token_hex(4)}", **headers))
        return self.people[-1]

    def wait_for_embedder(self, headers=None):
        def settled():
            status = httpx.get(f"{self.url}/api/status", headers=headers, trust_env=False).json()
            return status["embedder"] != "loading"

        eventually(settled, "the embedder", 170)

    def drop_model_jobs(self):
        """Empty the queue of what would call an upstream later, and wait for what is calling one now."""
        calling = jobs.c.kind != "embed"

        def emptied():
            with self.memory.db.transaction() as conn:
                conn.execute(jobs.delete().where(calling, jobs.c.lease.is_(None)))
                return not conn.execute(jobs.select().where(calling)).first()

        eventually(emptied, "a job that an earlier test left running")

    def close(self):
        for person in self.people:
            person.api.close()


@contextmanager
def serve(data, **settings):
    """In a thread of this process. Nothing here may open its SQLite file, which would drop the file's locks."""
    with open_memory(settings_for(data, **settings), serving=True) as memory, serving(memory) as url:
        eventually(lambda: memory.recall.embedder_state != "loading", "the embedder", 170)
        server = Server(url, Path(data), memory)
        OPEN.append(server)
        try:
            yield server
        finally:
            OPEN.remove(server)
            server.close()


def environment(data, **settings):
    """For a command or a server in its own process: these settings, and none of the developer's own."""
    if settings.get("database_url"):
        settings.setdefault("secret", POSTGRES_SECRET)
    settings = _with_defaults(data, settings)
    kept = {name: value for name, value in os.environ.items() if not name.startswith("MEMTHRU_")}
    return kept | {
        f"MEMTHRU_{name.upper()}": str(value) for name, value in settings.items() if value is not None
    }


@contextmanager
def serve_apart(data, **settings):
    """`memthru serve` in its own process, which is killed at the end. Its log is beside the data folder."""
    log = Path(data).with_name(f"{Path(data).name}-{secrets.token_hex(3)}.log")

    def address():
        return re.search(r"(?:Base URL|Metrics)\s+(\S+)/(?:v1|metrics)", log.read_text(errors="replace"))

    command = [sys.executable, "-m", "memthru", "serve"]
    with running(command, log, address, env=environment(data, **settings)) as process:
        server = Server(address()[1], Path(data), process=process, log=log)
        try:
            yield server
        finally:
            server.close()


def memory_headers(options):
    """`recall_budget=100` is `X-Memory-Recall-Budget: 100`."""
    return {"X-Memory-" + name.replace("_", "-").title(): str(value) for name, value in options.items()}


@dataclass
class Answer:
    text: str
    headers: httpx.Headers

    @property
    def injected(self):
        listed = self.headers["x-memory-injected"]
        return [] if listed == "none" else listed.split(",")

    @property
    def status(self):
        return self.headers["x-memory-status"]

    @property
    def tokens(self):
        return {name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", self.headers["x-memory-tokens"])}


class Person:
    def __init__(self, url, user, **options):
        self.user, self.space = user, Space(user=user, persona=options.get("persona", "default"))
        headers = memory_headers({"user": user} | options)
        self.api = httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False, verify=False)
        self._url, self._headers, self._sdk = url, headers, None

    @property
    def sdk(self):
        if self._sdk is None:
            client = openai.DefaultHttpxClient(trust_env=False, verify=False)
            self._sdk = openai.OpenAI(
                base_url=f"{self._url}/v1",
                api_key="sk-test",
                default_headers=self._headers,
                max_retries=0,
                http_client=client,
            )
        return self._sdk

    @cached_property
    def claude(self):
        """The anthropic SDK, which is slow to import."""
        import anthropic

        client = anthropic.DefaultHttpxClient(trust_env=False, verify=False)
        options = {"default_headers": self._headers, "max_retries": 0, "http_client": client}
        return anthropic.Anthropic(base_url=self._url, api_key="sk-ant-test", **options)

    def send(self, messages, stream=False, model="test-model", body=None, **options):
        """One request through the openai SDK. A string is a new chat; `options` are X-Memory headers."""
        messages = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        raw = self.sdk.chat.completions.with_raw_response.create(
            model=model,
            messages=messages,
            stream=stream,
            extra_headers=memory_headers(options),
            extra_body=body,
        )
        if stream:
            text = "".join(chunk.choices[0].delta.content or "" for chunk in raw.parse() if chunk.choices)
        else:
            text = raw.parse().choices[0].message.content
        return Answer(text, raw.headers)

    def chat(self, system=None, **options):
        return Chat(self, [{"role": "system", "content": system}] if system else [], options)

    def call(self, method, path, body=None, **params):
        response = self.api.request(method, path, json=body, params=params)
        assert response.is_success, response.text
        return response.json()

    def write(self, text=None, **fields):
        return self.call("POST", "/api/notes", ({"text": text} if text else {}) | fields)

    def notes(self, **filters):
        """Oldest first."""
        return self.call("GET", "/api/notes", limit=1000, **filters)["notes"][::-1]

    def texts(self, **filters):
        return [note["text"] for note in self.notes(**filters)]

    def flush(self):
        return self.call("POST", "/api/flush")

    def load(self, lines):
        """Import messages. A string is one that the user said."""
        rows = ({"role": "user", "content": line} if isinstance(line, str) else line for line in lines)
        response = self.api.post("/api/import", content="\n".join(map(json.dumps, rows)))
        assert response.is_success, response.text
        return response.json()


def ask_claude(person, messages, stream=False, **options):
    """One request through the anthropic SDK. The reply is added to `messages`, as an app would add it."""
    messages = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    options = {"model": "claude-haiku-4-5", "max_tokens": 2048, "messages": messages} | options
    if stream:
        with person.claude.messages.stream(**options) as events:
            reply = events.get_final_message()
    else:
        reply = person.claude.messages.create(**options)
    messages.append(
        {"role": "assistant", "content": [block.to_dict(exclude_none=True) for block in reply.content]}
    )
    return reply


@dataclass
class Chat:
    """Resends its history, as an app does."""

    person: Person
    messages: list
    options: dict

    def say(self, text, **options):
        self.messages.append({"role": "user", "content": text})
        answer = self.person.send(self.messages, **self.options | options)
        self.messages.append({"role": "assistant", "content": answer.text})
        return answer

    def redo(self, text=None, **options):
        """Regenerate the last reply, or with `text`, edit the last message."""
        *self.messages, asked, _ = self.messages
        return self.say(text or asked["content"], **options)
