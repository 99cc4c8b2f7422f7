"""The model that save time asks: the request's own, with its key, unless the operator has named another."""

import asyncio
import json
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from queue import SimpleQueue
from typing import Any

from cachetools import TTLCache

from memthru import tokens
from memthru.errors import BadRequest, UpstreamError, UpstreamTimeout
from memthru.fingerprints import Fingerprints
from memthru.jobs.worker import Later
from memthru.notes import DELETED, Space
from memthru.protocols import PROTOCOLS
from memthru.protocols.replies import Completion
from memthru.save import limits
from memthru.save.answers import CutOff
from memthru.settings import Settings
from memthru.store import spaces, usage, users
from memthru.store.database import Database
from memthru.store.jobs import Job
from memthru.upstream import Destination, Upstreams, credential_headers, is_login
from memthru.upstream.routing import is_loopback

_KEYS_HELD, _KEY_SECONDS, _TOLD_SECONDS = 2048, 24 * 3600, 10
# A prompt of memthru's takes up to 2,600 tokens. A larger window leaves room for a model that reasons first.
_SMALL_ANSWER, _LARGE_ANSWER, _LARGE_WINDOW = 1400, 4000, 8192
_NEEDS_A_KEY = ("https://api.openai.com/", "https://api.anthropic.com/")


@dataclass(frozen=True, slots=True)
class Borrowed:
    model: str | None
    credential: str | None = None
    """A keyed hash of the client's key. None where the route has its own key, or needs none."""
    protocol: str | None = None
    """The name of one that the model is known to serve."""
    exempt: bool = False
    """The operator asked for this work, so it is not charged to the user's daily allowance."""


class Keyring(Collection[str]):
    """Clients' keys by their hashes. They are never written anywhere."""

    def __init__(self) -> None:
        self._held: TTLCache[str, Mapping[str, str]] = TTLCache(_KEYS_HELD, _KEY_SECONDS)
        self._lock = threading.Lock()
        self._news: SimpleQueue[tuple[str, Mapping[str, str]]] | None = None
        self._told: TTLCache[str, bool] = TTLCache(_KEYS_HELD, _TOLD_SECONDS)

    def hold(self, credential: str, headers: Mapping[str, str], quietly: bool = False) -> None:
        with self._lock:
            self._held[credential] = headers
            if self._news and not quietly and credential not in self._told:
                self._told[credential] = True
                self._news.put((credential, headers))

    def news(self) -> SimpleQueue[tuple[str, Mapping[str, str]]]:
        """From now on, the keys that clients bring, for the server's other workers. One in use comes again."""
        self._news = SimpleQueue()
        return self._news

    def headers(self, credential: str) -> Mapping[str, str] | None:
        with self._lock:
            return self._held.get(credential)

    def __contains__(self, credential: object) -> bool:
        return isinstance(credential, str) and self.headers(credential) is not None

    def __iter__(self) -> Iterator[str]:
        with self._lock:
            return iter(list(self._held))

    def __len__(self) -> int:
        with self._lock:
            return len(self._held)


class Models:
    def __init__(
        self, settings: Settings, upstreams: Upstreams, fingerprints: Fingerprints, db: Database
    ) -> None:
        self.keyring = Keyring()
        self._settings, self._upstreams, self._fingerprints, self._db = settings, upstreams, fingerprints, db
        self._named = settings.extract_model or None
        self._last: TTLCache[str, Borrowed] = TTLCache(_KEYS_HELD, _KEY_SECONDS)
        self._last_lock = threading.Lock()
        self._off = (self._named or "").lower() == "none"

    def borrow(self, request: Destination, headers: Mapping[str, str]) -> Borrowed | None:
        """What a request's jobs will ask, given where the request went. None where nothing may be asked."""
        if self._off:
            return None
        to = self._upstreams.own_route(self._named, request) if self._named else request
        if to.is_echo:
            return None
        model, key = self._named or request.asked, credential_headers(headers)
        # A key goes only to the provider that the client meant it for.
        if to.has_key or not key or _provider(to) != _provider(request):
            return Borrowed(model, None, to.protocol.name)
        if is_login(headers):
            return (
                Borrowed(model, None, to.protocol.name) if self._named and is_loopback(to.upstream) else None
            )
        credential = self._fingerprints.mark("credential", _provider(to), json.dumps(key, sort_keys=True))
        self.keyring.hold(credential, key)
        return Borrowed(model, credential, to.protocol.name)

    def lent(self, model: str | None, headers: Mapping[str, str]) -> Borrowed | None:
        """The same for a call of the API, which may name a model and bring a provider's key, and need not."""
        return (
            self.borrow(self._upstreams.own_route(model or self._named), headers)
            if model or self._named
            else None
        )

    def configured(self) -> Borrowed:
        """The model for work that has no request to borrow from."""
        if self._named is None or self._off:
            raise BadRequest("this needs a model: set MEMTHRU_EXTRACT_MODEL to its name", code="no_model")
        to = self._upstreams.own_route(self._named)
        if to.is_echo:
            raise BadRequest("this needs a model, and echo is none: set MEMTHRU_UPSTREAM", code="no_model")
        if not to.has_key and to.upstream.startswith(_NEEDS_A_KEY):
            raise BadRequest(
                f"this needs a key for {to.name}: set MEMTHRU_UPSTREAM_KEY, or the key of a route",
                code="no_model",
            )
        return Borrowed(self._named)

    def last_for(self, space: Space) -> Borrowed | None:
        """What the space's last job asked, or else the named model: for work that no chat has brought."""
        with self._last_lock:
            last = self._last.get(space.id)
        with suppress(BadRequest):
            return last or self.configured()
        return None

    def of(self, job: Job) -> Borrowed | None:
        """What a job asks. None if memthru has since been told to make no such call."""
        borrowed = Borrowed(job.payload.get("model"), job.credential, job.payload.get("protocol"))
        if self._named and self._named != borrowed.model and job.credential is None:
            borrowed = Borrowed(self._named)
        with self._last_lock:
            self._last[job.space.id] = borrowed
        if self._off or self._route(borrowed).is_echo:
            return None
        return replace(borrowed, exempt=bool(job.payload.get("exempt")))

    async def ask(
        self,
        space: Space,
        borrowed: Borrowed,
        task: str,
        messages: Sequence[Mapping[str, str]],
        schema: dict[str, Any] | None = None,
    ) -> str:
        """The whole answer. One that was cut off is a failure. Past the user's allowance it raises `Later`."""
        key = self.keyring.headers(borrowed.credential) if borrowed.credential else {}
        if key is None:
            raise Later(0)
        to, patience = self._route(borrowed), self._settings.upstream_timeout
        most = _LARGE_ANSWER if (to.window or 0) >= _LARGE_WINDOW else _SMALL_ANSWER
        day = None if borrowed.exempt else usage.today()
        prompt = await asyncio.to_thread(sum, (tokens.count(message["content"]) for message in messages))
        if day:
            await asyncio.to_thread(limits.reserve, self._db, self._settings, space, day, prompt, most)
        try:
            # The upstream's own timeout is for silence, which a drip never reaches.
            async with asyncio.timeout(patience * 1.1):
                answer = await self._upstreams.complete(
                    borrowed.model,
                    messages,
                    task=task,
                    authorization=key,
                    schema=schema,
                    max_tokens=most,
                    protocol=to.protocol,
                )
        except TimeoutError:
            raise UpstreamTimeout(f"the upstream {to.name} did not finish within {patience:g} s") from None
        except UpstreamError as error:
            # A call that timed out may have been billed, and stays charged.
            if day and not isinstance(error, UpstreamTimeout):
                await asyncio.to_thread(self._refund, space, day, prompt + most)
            raise
        await asyncio.to_thread(self._count, space, to.model or "default", answer, prompt, day, prompt + most)
        if answer.finish_reason in ("length", "content_filter"):
            raise CutOff(f"the model's answer was cut off ({answer.finish_reason})")
        return answer.text

    def _route(self, borrowed: Borrowed) -> Destination:
        if borrowed.protocol in PROTOCOLS:
            return self._upstreams.route(borrowed.model, PROTOCOLS[borrowed.protocol])
        return self._upstreams.own_route(borrowed.model)

    def _refund(self, space: Space, day: str, reserved: int) -> None:
        with self._db.transaction() as conn:
            usage.add(conn, space, day=day, charged=-reserved)

    def _count(
        self, space: Space, model: str, answer: Completion, prompt: int, day: str | None, reserved: int
    ) -> None:
        """Usage has the upstream's counts where it gave them. The allowance never takes less than memthru's own."""
        ours = prompt + tokens.count(answer.text)
        spent = answer.tokens if 0 < answer.tokens < 2**31 else ours
        out = (
            answer.answer_tokens
            if 0 < answer.answer_tokens <= spent
            else spent * (ours - prompt) // max(ours, 1)
        )
        with self._db.transaction() as conn:
            spaces.note_spending(conn, space, spent)
            space = Space(space.tenant, DELETED) if users.is_deleted(conn, space) else space
            if day:
                usage.add(conn, space, day=day, charged=max(spent, ours) - reserved)
            usage.add(conn, space, model, calls=1, tokens_in=spent - out, tokens_out=out)


def _provider(to: Destination) -> str:
    """Behind LiteLLM the model's name picks the provider: by its prefix, or by its family as in gpt-4o."""
    if to.upstream != "litellm":
        return to.upstream
    model = to.model or ""
    return "litellm:" + model.partition("/" if "/" in model else "-")[0]
