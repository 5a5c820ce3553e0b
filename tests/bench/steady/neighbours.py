"""A caller that spins, hoards memory or dawdles does not hold up the others."""

import json
import os
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import median, quantiles

import calls
import crowd
import usage
from calls import LIST, SMALL, SMALL_PATH, Call, execute
from clients import Client, Http
from contenders import Contender
from timing import elapsed_ms, scaled

import harness
from steady import Finding, Findings

TAKEN_OVER = Path(
    os.environ.get("SALLYPORT_TEST_TAKEN_OVER_BINARY") or harness.REPOSITORY / "target/debug/sallyport-taken-over"
).resolve()
COMPUTE = {"SALLYPORT_COMPUTE_SECONDS": "2"}
# A spinner gives way every 5 ms, and a call needs the CPU a few times.
DELAY_MS = 50
# From runtime/sandbox/src/budget.rs. A call with jq has two instances.
POOL_MB = (768 << 20) / 1e6
OWN_MB = 2 * (2 << 20) / 1e6
HOST_MB = 64


def spinners(server: Contender, _scale: float) -> Findings:
    endless = execute("GET", SMALL_PATH, "time limit", fails=True, jq="until(false; .)")
    with server.http(**COMPUTE) as (_, client):
        yield _beside("an endless jq program", client, SMALL, endless)
    if not TAKEN_OVER.exists():
        yield Finding("a spinning component delays nobody", None, "`make test` builds the binary that this needs")
        return
    with replace(server, binary=TAKEN_OVER).http(warm=False, **COMPUTE) as (_, client):
        spin = Call(SMALL.tool, {"do": "loop"}, "time limit", fails=True)
        yield _beside("a spinning component", client, Call(SMALL.tool, {"do": "remember"}, "1"), spin)


def hoarders(server: Contender, scale: float) -> Findings:
    count = scaled(24, scale)
    hoard = execute("GET", SMALL_PATH, "memory", fails=True, jq='[range(100000) | "x" * 100000] | length')
    with server.http() as (pid, client), ThreadPoolExecutor() as pool:
        before = usage.resident_mb(pid)
        hoarding = pool.submit(crowd.run, client, [hoard], count, count)
        served = len(_latencies(client, SMALL, hoarding.done))
        hoarding.result()
        peak, after, bound = usage.peak_mb(pid), usage.resident_mb(pid), before + POOL_MB + count * OWN_MB + HOST_MB
    figures = f"peak {peak:.0f} of {bound:.0f} MB, then {after:.0f} MB; {served} other calls served"
    claim = f"{count} calls that hoard memory stay within the pool, and give it back"
    yield Finding(claim, peak <= bound and after <= before + HOST_MB, figures)


def slow_clients(server: Contender, scale: float) -> Findings:
    appliance, count = server.simulators.safeguard, scaled(100, scale)
    appliance.control("seed", collection="Assets", rows=calls.assets())
    with server.http() as (_, client), Http(client.port, appliance.token()) as slow:
        body = json.dumps(LIST.message(1)).encode()
        request = slow.head(len(body)) + body
        for habit, sent in [
            ("stop inside their headers", request[:40]),
            ("stop inside their body", request[:-20]),
            ("never read their replies", request * 5),
        ]:
            alone = _latencies(client, SMALL, _after(0.5))
            with ExitStack() as connections:
                for _ in range(count):
                    connection = connections.enter_context(socket.socket())
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
                    connection.connect(("127.0.0.1", client.port))
                    connection.sendall(sent)
                time.sleep(3)  # Work that they asked for is not a delay by slowness.
                yield _compare(
                    f"{count} clients that {habit} delay nobody", alone, _latencies(client, SMALL, _after(1))
                )


def _beside(what: str, client: Http, ordinary: Call, endless: Call) -> Finding:
    alone = _latencies(client, ordinary, _after(0.5))
    with ThreadPoolExecutor() as pool:
        spinning = pool.submit(crowd.run, client, [endless], 1, 1)
        beside = _latencies(client, ordinary, spinning.done)
        spinning.result()
    return _compare(f"{what} is stopped, and delays nobody", alone, beside)


def _compare(claim: str, alone: list[float], beside: list[float]) -> Finding:
    # The slowest call counts too: one that waited out the neighbour would be a single sample.
    holds = quantiles(beside, n=20)[-1] <= median(alone) + DELAY_MS and max(beside) <= 10 * DELAY_MS
    figures = f"median {median(alone):.1f} ms alone, {median(beside):.1f} ms beside; slowest {max(beside):.0f} ms"
    return Finding(claim, holds, figures)


def _latencies(client: Client, call: Call, is_over: Callable[[], bool]) -> list[float]:
    latencies: list[float] = []
    while len(latencies) < 2 or not is_over():
        latencies.append(elapsed_ms(lambda: client.call(call)))
        time.sleep(0.005)
    return latencies


def _after(seconds: float) -> Callable[[], bool]:
    end = time.monotonic() + seconds
    return lambda: time.monotonic() > end
