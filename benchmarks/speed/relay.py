"""The processor time that the server spends on each chunk of a streamed reply.

The upstream sends a chunk only when the client has the one before, so no two are read together, as with a real model.

python -m benchmarks.speed.relay
"""

import asyncio
import statistics
import tempfile
from pathlib import Path

import aiohttp
import psutil
from aiohttp import web

from benchmarks.speed import servers

_STREAMS, _CHUNKS, _LAPS = 16, 1000, 5
_CHUNK = b'data: {"id":"c","model":"m","choices":[{"index":0,"delta":{"content":" word"},"finish_reason":null}]}\n\n'
_END = b'data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n'
_seen: dict[str, asyncio.Semaphore] = {}


async def _reply(request: web.Request) -> web.StreamResponse:
    seen = _seen[(await request.json())["model"]]
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    for _ in range(_CHUNKS):
        await response.write(_CHUNK)
        await seen.acquire()
    await response.write(_END)
    return response


async def _stream(http: aiohttp.ClientSession, url: str, model: str) -> None:
    _seen[model] = asyncio.Semaphore(0)
    body = {"model": model, "stream": True, "messages": [{"role": "user", "content": "Hi"}]}
    async with http.post(f"{url}/v1/chat/completions", json=body, raise_for_status=True) as response:
        async for line in response.content:
            if line.startswith(b"data:"):
                _seen[model].release()


async def main(folder: Path) -> None:
    app = web.Application()
    app.router.add_post("/v1/chat/completions", _reply)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    behind = servers.Running(f"http://127.0.0.1:{runner.addresses[0][1]}", psutil.Process())
    costs = []
    with servers.memthru(folder, behind, embedder="none", extract_model="none") as ours:
        async with aiohttp.ClientSession(headers=servers.AUTHORIZATION | {"X-Memory-User": "ada"}) as http:
            for _ in range(1 + _LAPS):
                before = sum(ours.process.cpu_times()[:2])
                await asyncio.gather(*(_stream(http, ours.url, str(number)) for number in range(_STREAMS)))
                costs.append((sum(ours.process.cpu_times()[:2]) - before) / (_STREAMS * _CHUNKS) * 1e6)
    await runner.cleanup()
    warm = costs[1:]
    print(f"{statistics.median(warm):.1f} microseconds a chunk ({min(warm):.1f} to {max(warm):.1f})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        asyncio.run(main(Path(name)))
