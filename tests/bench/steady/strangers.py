"""Callers with no valid token, and idle connections, take little from those who have one."""

import http.client
import json
import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import crowd
from calls import SMALL, SMALL_PATH, execute
from clients import Http
from contenders import Contender
from timing import elapsed_ms, scaled

from steady import Finding, Findings

LIGHT_JQ = execute("GET", SMALL_PATH, '"data":2', jq=".Id")


def unverified_programs(server: Contender, _scale: float) -> Findings:
    endless = execute("GET", "/v4/Status", "time limit", fails=True, jq="last(range(1e18))")
    with server.http() as (_, client), ThreadPoolExecutor() as pool:
        spinning, slowest = pool.submit(crowd.run, Http(client.port, "x"), [endless], 3, 3), 0.0
        while not spinning.done():
            slowest = max(slowest, elapsed_ms(lambda: client.call(LIGHT_JQ)))
        spinning.result()
    claim = "three endless programs under a made-up bearer do not hold up a user's jq"
    yield Finding(claim, slowest <= 250, f"slowest {slowest:.0f} ms")


def audit_flood(server: Contender, scale: float) -> Findings:
    audit, count = server.simulators.folder / "audit.jsonl", scaled(5000, scale)
    refused = json.dumps(execute("GET", "/v4/Users/..", "").message(1)).encode()
    with (
        server.http(SALLYPORT_AUDIT_FILE=str(audit)) as (_, client),
        Http(client.port, "x") as stranger,
        closing(http.client.HTTPConnection("127.0.0.1", client.port)) as browser,
    ):
        for _ in range(count):
            browser.request("GET", "/reveal?r=x")
            browser.getresponse().read()
            stranger.post(refused)
    lines = len(audit.read_text().splitlines())
    claim = f"{count:,} anonymous visits and as many refused calls are summed up in the audit"
    yield Finding(claim, lines <= 100, f"{lines} lines")


def unfinished_forms(server: Contender, scale: float) -> Findings:
    count, start = scaled(400, scale), b"POST /register HTTP/1.1\r\nhost: localhost\r\ncontent-length: 99\r\n\r\n{"
    with server.http() as (_, client), ExitStack() as held:
        for number in range(count):
            source = (f"127.0.0.{2 + number % 2}", 0)
            held.enter_context(socket.create_connection(("127.0.0.1", client.port), None, source)).sendall(start)
        with closing(http.client.HTTPConnection("127.0.0.1", client.port)) as person:
            registration = json.dumps({"redirect_uris": ["http://localhost/callback"]})
            person.request("POST", "/register", registration, {"content-type": "application/json"})
            status = person.getresponse().status
    yield Finding(f"{count} unfinished forms keep nobody from signing in", status == 201, f"HTTP {status}")


def idle_sockets(server: Contender, _scale: float) -> Findings:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 4096), hard))
    script = ("-c", 'ulimit -S -n 1024; exec "$@"', "sh", str(server.binary), *server.arguments)
    with replace(server, binary=Path("/bin/sh"), arguments=script).http() as (_, client), ExitStack() as held:
        for _ in range(1030):
            held.enter_context(socket.create_connection(("127.0.0.1", client.port)))
        with Http(client.port, server.simulators.safeguard.token()) as late:
            taken = elapsed_ms(lambda: [late.call(call) for call in (SMALL, LIGHT_JQ)])
    yield Finding("1,030 idle sockets, under a soft limit of 1,024, stop no call", taken <= 1000, f"{taken:.0f} ms")
