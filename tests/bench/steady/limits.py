"""Past a stated limit, the refusal is quick and takes little memory, and the server goes on."""

import json
import socket
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import usage
from calls import SMALL, SMALL_PATH, Call, Json, WrongReply, execute
from clients import Http
from contenders import Contender
from timing import elapsed_ms

import harness
from steady import Finding, Findings

QUICK_MS = 2000
HOST_MB = 64
# A jq instance may hold 256 MiB before it is stopped.
JQ_MB = HOST_MB + (256 << 20) / 1e6
DEEP = "[" * 100_000 + "]" * 100_000


def oversized_requests(server: Contender, _scale: float) -> Findings:
    for what, status, headers, body in [
        ("a 5 MiB request", 413, {}, b" " * (5 << 20)),
        ("128 KiB of headers", 431, {"x-padding": "x" * (128 << 10)}, b"{}"),
        ("a message nested 100,000 deep", 400, {}, json.dumps(SMALL.message(1)).replace('"GET"', DEEP).encode()),
    ]:
        yield _refusal(server, what, partial(_post, headers=headers, body=body, status=status))


def oversized_arguments(server: Contender, _scale: float) -> Findings:
    def jq(program: str, expected: str) -> Call:
        return execute("GET", SMALL_PATH, expected, fails=True, jq=program)

    for what, call, allowance in [
        ("a 1 MiB query", execute("GET", "/v4/Users", "16 KiB", fails=True, query="q=" + "x" * (1 << 20)), HOST_MB),
        ("a path of 100,000 segments", execute("GET", "/a" * 100_000, "segments", fails=True), HOST_MB),
        ("a body nested 100,000 deep", execute("POST", "/v4/Users", "body", fails=True, body=DEEP), HOST_MB),
        ("a jq program nested 100,000 deep", jq(DEEP, "jq"), JQ_MB),
        ("jq output over 16 MiB", jq('range(100000) | "x" * 10000', "16 MiB"), JQ_MB),
        ("a jq program that wants 10 GB", jq('[range(100000) | "x" * 100000]', "memory"), JQ_MB),
    ]:
        yield _refusal(server, what, partial(Http.call, call=call), allowance)


def oversized_replies(server: Contender, _scale: float) -> Findings:
    replies: list[tuple[str, str, Json]] = [
        ("a 20 MiB reply", "16 MiB", {"kind": "reply", "status": 200, "body": ["x" * (20 << 20)]}),
        ("a reply that inflates to 1 GiB", "16 MiB", {"kind": "gzip-bomb"}),
        ("a reply nested 100,000 deep", "", {"kind": "reply", "status": 200, "body": f'{{"Password":"x","A":{DEEP}}}'}),
    ]
    for what, expected, fault in replies:
        server.simulators.safeguard.control("inject", path="/v4/Users/3", **fault)
        yield _refusal(server, what, partial(Http.call, call=execute("GET", "/v4/Users/3", expected, fails=True)))


def too_many_calls(server: Contender, _scale: float) -> Findings:
    appliance, most, further = server.simulators.safeguard, 8, 200
    for variable in ("SALLYPORT_MAX_CALLS", "SALLYPORT_MAX_CALLS_PER_CALLER"):
        with server.http(**{variable: str(most)}) as (pid, client):
            body = json.dumps(SMALL.message(1)).encode()
            appliance.control("inject", path=SMALL_PATH, kind="hang", times=most)
            with ExitStack() as connections:
                for _ in range(most):
                    connection = connections.enter_context(socket.create_connection(("127.0.0.1", client.port)))
                    connection.sendall(client.head(len(body)) + body)
                harness.eventually("the calls hang", lambda: appliance.control("stats")["in_flight"] == most)
                before = usage.resident_mb(pid)
                slowest = max(elapsed_ms(partial(_post, client, {}, body, 429)) for _ in range(further))
                grown = usage.resident_mb(pid) - before
            harness.eventually("the calls are dropped", lambda: appliance.control("stats")["in_flight"] == 0)
            client.call_until_right(SMALL)
        figures = f"slowest {slowest:.0f} ms, {grown:+.0f} MB"
        yield Finding(f"{further} calls past {variable} are refused", slowest <= QUICK_MS and grown <= HOST_MB, figures)


def _refusal(server: Contender, what: str, attempt: Callable[[Http], object], allowance: float = HOST_MB) -> Finding:
    with server.http() as (pid, client):
        before = usage.resident_mb(pid)
        try:
            taken = elapsed_ms(lambda: attempt(client))
        except WrongReply as error:
            return Finding(f"{what} is refused", False, str(error))
        peak = usage.peak_mb(pid)
        client.call(SMALL)
    holds = taken <= QUICK_MS and peak <= before + allowance
    return Finding(f"{what} is refused", holds, f"{taken:.0f} ms, {before:.0f} MB to a peak of {peak:.0f} MB")


def _post(client: Http, headers: dict[str, str], body: bytes, status: int) -> None:
    got, text = client.post(body, headers)
    if got != status:
        raise WrongReply(f"wanted HTTP {status}, got {got}: {text[:200]!r}")
