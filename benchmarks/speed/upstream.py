"""An upstream that costs almost nothing, so that what is measured is the proxy in front of it.

The model's name picks the reply: `long` is 200 chunks at once, `essay` is 300 words that come one by one,
`slow` holds its stream open, and any other is a sentence.
"""

import asyncio
import itertools
import json
import random
import re
import sys

import uvloop

from benchmarks.speed import corpus

_SLOW_SECONDS = 25
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
_numbers, _rng = itertools.count(), random.Random()


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)


def _event(delta: dict[str, str], finish: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    event = {
        "id": "chatcmpl-1",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "m",
        "choices": [choice],
    }
    return _chunk(b"data: %s\n\n" % json.dumps(event).encode())


_WORDS = [_event({"content": f" {word}"}) for word in "that sounds like a good plan and I can help".split()]
_END = _event({}, "stop") + _chunk(b"data: [DONE]\n\n") + b"0\r\n\r\n"


def _essay() -> list[bytes]:
    words = " ".join(corpus.statement(_rng) for _ in range(30)).replace("My", "Your").split()
    return [_event({"content": f" {word}"}) for word in words[:300]]


def _whole(text: str) -> bytes:
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    body = json.dumps(
        {"id": "chatcmpl-1", "object": "chat.completion", "model": "m", "choices": [choice]}
    ).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (
        len(body),
        body,
    )


async def _serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            length = re.search(rb"content-length: (\d+)", head)
            body = await reader.readexactly(int(length[1])) if length else b""
            ends = (body[:200] + body[-200:]).replace(b" ", b"")
            if b'"stream":true' not in ends:
                writer.write(_whole('{"facts": []}' if b"x-memory-task: extract" in head else "A summary."))
                continue
            writer.write(_HEAD + _event({"role": "assistant", "content": f"Reply {next(_numbers)}:"}))
            if b'"model":"slow"' in ends:
                await asyncio.sleep(_SLOW_SECONDS)
            essay = b'"model":"essay"' in ends
            usual = itertools.islice(itertools.cycle(_WORDS), 198 if b'"model":"long"' in ends else 10)
            for word in _essay() if essay else usual:
                writer.write(word)
                await asyncio.sleep(0.001 * essay)  # a write of its own for each chunk
            writer.write(_END)
    except (asyncio.IncompleteReadError, ConnectionError, RuntimeError):
        writer.close()


async def main(port: int) -> None:
    async with await asyncio.start_server(_serve, "127.0.0.1", port, backlog=2048) as server:
        await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1])))
