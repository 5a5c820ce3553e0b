"""Many HTTP clients at once, on one thread, so that they take little CPU from the server. Every reply is checked."""

import asyncio
import contextlib
import itertools
import json
import re
import time
from collections.abc import Iterator, Sequence

from calls import Call, WrongReply
from clients import Http, response_in

from harness import PATIENCE


def run(like: Http, calls: Sequence[Call], total: int, clients: int) -> None:
    """Makes `total` calls, going round `calls`, with the address and headers of `like`."""
    numbers = iter(range(total))

    async def everyone() -> None:
        await asyncio.gather(*(_client(like, calls, numbers) for _ in range(clients)))

    asyncio.run(everyone())


def rate(like: Http, call: Call, clients: int, seconds: float) -> float:
    """Replies a second over `seconds`, after as long a warm-up. Calls that are still open then are abandoned."""
    numbers = itertools.count()

    async def measure() -> float:
        everyone = asyncio.gather(*(_client(like, [call], numbers) for _ in range(clients)))
        marks = []
        for _ in range(2):
            await asyncio.wait([everyone], timeout=seconds)
            marks.append((next(numbers), time.perf_counter()))
        everyone.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await everyone
        # A client draws a number when it has a reply, and so did the first mark.
        (first, started), (last, ended) = marks
        return (last - first - 1) / (ended - started)

    return asyncio.run(measure())


async def _client(like: Http, calls: Sequence[Call], numbers: Iterator[int]) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", like.port)
    try:
        for number in numbers:
            call = calls[number % len(calls)]
            body = json.dumps(call.message(number)).encode()
            writer.write(like.head(len(body)) + body)
            async with asyncio.timeout(PATIENCE):
                response = response_in(await _read_reply(reader))
            if response.get("id") != number:
                raise WrongReply(f"call {number} got the response to {response.get('id')}")
            call.check(response)
    finally:
        writer.close()


async def _read_reply(reader: asyncio.StreamReader) -> bytes:
    head = await reader.readuntil(b"\r\n\r\n")
    if length := re.search(rb"(?i)\ncontent-length: *(\d+)", head):
        body = await reader.readexactly(int(length[1]))
    else:
        body = b""
        while (chunk := await reader.readexactly(int(await reader.readline(), 16) + 2)) != b"\r\n":
            body += chunk[:-2]
    if not head.startswith(b"HTTP/1.1 200"):
        raise WrongReply(f"{head.splitlines()[0]!r}: {body[:300]!r}")
    return body
