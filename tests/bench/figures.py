"""One function for each figure. It starts a fresh server, and returns a value for each row of the figure."""

import http.client
import itertools
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from statistics import median

import calls
import crowd
import usage
from calls import CONNECT, LIST, SEARCHES, SMALL, Call, WrongReply
from clients import Http
from contenders import Contender
from timing import cpu_ms, elapsed_ms, latency_ms, scaled

from harness import CANARY, Appliance

ROUND_TRIP_MS = 20


@dataclass(frozen=True)
class Row:
    label: str
    unit: str
    # The target, if any: at most 1/`divisor` of the vendor's value, or at most `ceiling`.
    divisor: int | None = None
    ceiling: float | None = None


Values = dict[Row, float]


def start(server: Contender, scale: float) -> Values:
    def once() -> float:
        started = time.perf_counter()
        with server.stdio() as client:
            tools = client.initialize().request("tools/list")["tools"]
            taken = time.perf_counter() - started
        if SMALL.tool not in [tool["name"] for tool in tools]:
            raise WrongReply(f"tools/list lacks {SMALL.tool}")
        return taken * 1000

    once()
    return {Row("Spawn to `tools/list`", "ms", 8): median(once() for _ in range(scaled(21, scale)))}


def first_discover(server: Contender, scale: float) -> Values:
    """With a sign-in on the way, as the vendor's catalog loads only after one."""

    def once() -> float:
        started = time.perf_counter()
        with server.stdio() as client:
            client.initialize().call(CONNECT)
            client.call_until_right(SEARCHES[0])
            return (time.perf_counter() - started) * 1000

    once()
    return {Row("Spawn to first useful Discover", "ms", 8): median(once() for _ in range(scaled(9, scale)))}


def discover(server: Contender, scale: float) -> Values:
    searches = itertools.cycle(SEARCHES)
    with server.http() as (pid, client):
        cost = cpu_ms(pid, lambda: client.call(next(searches)), len(SEARCHES) * scaled(50, scale))
    return {Row("Server CPU per Discover", "ms", 20): cost}


def execute_http(server: Contender, scale: float) -> Values:
    with server.http() as (pid, client):
        cost = cpu_ms(pid, lambda: client.call(SMALL), scaled(200, scale))
    return {Row("Server CPU per small Execute, HTTP", "ms", 25): cost}


def execute_stdio(server: Contender, scale: float) -> Values:
    with server.stdio() as client:
        client.initialize().call(CONNECT)
        client.call_until_right(SEARCHES[0])
        cost = cpu_ms(client.pid, lambda: client.call(SMALL), scaled(300, scale))
    return {Row("Server CPU per small Execute, stdio", "ms", 7): cost}


def large_list(server: Contender, scale: float) -> Values:
    values = {}
    with server.http() as (pid, client):
        for row, call, password in [
            (Row("Server CPU per Execute of a 190 KB list", "ms", 20), LIST, None),
            (Row("The same as CSV", "ms", 20), calls.CSV_LIST, None),
            (Row("The same with a password in every row", "ms", 20), LIST, CANARY),
        ]:
            server.simulators.safeguard.control("seed", collection="Assets", rows=calls.assets(password=password))
            values[row] = cpu_ms(pid, partial(client.call, call), scaled(30, scale))
    return values


def round_trip(server: Contender, scale: float) -> Values:
    """The simulator delays replies but not handshakes, which flatters a server that connects anew for each call."""
    appliance, times = server.simulators.safeguard, scaled(60, scale)
    bearer = {"authorization": f"Bearer {appliance.token()}"}
    with server.http() as (_, client):
        appliance.control("configure", latency_ms=ROUND_TRIP_MS)
        direct = _direct_ms(appliance, f"/service/core{calls.SMALL_PATH}", bearer, SMALL, times)
        through = latency_ms(lambda: client.call(SMALL), times)
        appliance.control("configure", latency_ms=0)
    return {
        Row(f"Small Execute at a {ROUND_TRIP_MS} ms round trip", "ms"): through,
        Row("The same, less a direct request", "ms", ceiling=2): through - direct,
    }


def memory(server: Contender, scale: float) -> Values:
    server.simulators.safeguard.control("seed", collection="Assets", rows=calls.assets())
    with server.http() as (pid, client):
        time.sleep(1)  # For any of the three OpenAPI files that is still loading.
        loaded = usage.resident_mb(pid)
        crowd.run(client, [*SEARCHES, *[SMALL] * 5, LIST], scaled(1500, scale), clients=16)
        after = usage.resident_mb(pid)
    return {Row("Memory with the catalog loaded", "MB", 6): loaded, Row("Memory after load", "MB", 8): after}


def binary(server: Contender, _scale: float) -> Values:
    return {Row("Binary", "MB", 1): server.binary.stat().st_size / 1e6}


def throughput(server: Contender, scale: float) -> Values:
    """The clients and the appliance share the machine with the server. 0 means that no reply came in the window."""
    values = {}
    for clients in (16, 256):
        with server.http() as (_, client):
            rate = crowd.rate(client, SMALL, clients, seconds=max(1, 5 * scale))
        values[Row(f"Small Executes at {clients} clients", "calls/s")] = rate
    return values


def attack_events(server: Contender, scale: float) -> Values:
    console, times = server.simulators.safeline, scaled(500, scale)
    token = {"x-slce-api-token": console.token()}
    direct = _direct_ms(console, "/api/open/events?page=1&page_size=10", token, calls.ATTACK_EVENTS, times)
    with server.simulators.serve_safeline() as process, Http(process.port).initialize() as client:
        through = latency_ms(lambda: client.call(calls.ATTACK_EVENTS), times)
    return {Row("`get_attack_events`", "ms"): through, Row("The direct request behind it", "ms"): direct}


def search_logs(server: Contender, scale: float) -> Values:
    """A week's report with three rankings. The simulated week has the same few hundred keys at any size."""
    console, values = server.simulators.safeline, {}
    fixture = console.control("rows", collection="records")
    arguments = {"instance_ids": ["demo"], "logs": ["attack"], "start": "-8d", "group_by": ["ip", "host", "url_path"]}
    for count in (scaled(5000, scale), scaled(50_000, scale)):
        console.control("week", seed=1, records=count - len(fixture))
        report = Call("search_logs", arguments, f'"matched":{count},"complete":true')
        with server.simulators.serve_safeline(more="tools: [search_logs]") as process, Http(process.port) as client:
            before = usage.cpu_seconds(process.pid)
            values[Row(f"`search_logs`, {count:,} rows: time", "ms")] = elapsed_ms(partial(client.call, report))
            cpu = (usage.cpu_seconds(process.pid) - before) * 1000
            values[Row(f"`search_logs`, {count:,} rows: server CPU", "ms")] = cpu
            values[Row(f"`search_logs`, {count:,} rows: peak memory", "MB")] = usage.peak_mb(process.pid)
        console.control("seed", collection="records", rows=fixture)
    return values


def sandbox(server: Contender, scale: float) -> Values:
    """An upper bound: the trivial call also writes a log line and returns a list of topics."""
    trivial, batch = Call("Safeguard_Reference", expected="workflows"), scaled(1000, scale)
    with server.stdio() as client:
        client.initialize().call_until_right(SEARCHES[0])
        ping = cpu_ms(client.pid, lambda: client.request("ping"), batch)
        call = cpu_ms(client.pid, lambda: client.call(trivial), batch)
    return {Row("Sandbox CPU per call (a trivial tool less a ping)", "ms"): call - ping}


def all_pages(server: Contender, scale: float) -> Values:
    values = {}
    for count in (scaled(10_000, scale), scaled(100_000, scale)):
        rows, report = calls.logins(count)
        server.simulators.safeguard.control("seed", collection="AuditLog/Logins", rows=rows)
        taken, cpu, peak = (median(column) for column in zip(*(walk(server, report) for _ in range(3)), strict=True))
        values[Row(f"`allPages` with `jq`, {count:,} rows: time", "ms")] = taken
        values[Row(f"`allPages` with `jq`, {count:,} rows: server CPU", "ms")] = cpu
        values[Row(f"`allPages` with `jq`, {count:,} rows: peak memory", "MB")] = peak
    return values


def plans(server: Contender, scale: float) -> Values:
    """An edit of one field in each row, with the journal on."""
    appliance, values = server.simulators.safeguard, {}
    step = {"each": "/v4/Users", "method": "PATCH", "path": "/v4/Users/{Id}", "body": {"Description": "New"}}
    users = appliance.control("rows", collection="Users")
    env = {"SALLYPORT_CONFIRM": "none", "SALLYPORT_JOURNAL_DIR": str(server.simulators.folder / "journal")}
    for count in (scaled(500, scale), scaled(5000, scale)):
        more = [users[5] | {"Id": 1000 + row, "Name": f"user-{row}"} for row in range(count - len(users))]
        appliance.control("seed", collection="Users", rows=users + more)
        taken, cpu, peak = walk(server, Call("Safeguard_Apply", {"steps": [step]}, f'"count":{count}'), **env)
        values[Row(f"A plan of {count:,} edits: time", "ms")] = taken
        values[Row(f"A plan of {count:,} edits: server CPU", "ms")] = cpu
        values[Row(f"A plan of {count:,} edits: peak memory", "MB")] = peak
    appliance.control("seed", collection="Users", rows=users)
    return values


def walk(server: Contender, report: Call, **env: str) -> tuple[float, float, float]:
    """The milliseconds, CPU milliseconds and peak megabytes of one call to a fresh server."""
    with server.http(True, **env) as (pid, client):
        before = usage.cpu_seconds(pid)
        taken = elapsed_ms(lambda: client.call(report))
        return taken, (usage.cpu_seconds(pid) - before) * 1000, usage.peak_mb(pid)


def _direct_ms(appliance: Appliance, path: str, headers: dict[str, str], like: Call, times: int) -> float:
    with closing(http.client.HTTPSConnection(appliance.host, context=appliance.tls)) as connection:

        def get() -> None:
            connection.request("GET", path, headers=headers)
            if like.expected.encode() not in (body := connection.getresponse().read()):
                raise WrongReply(f"GET {path}: {body[:300]!r}")

        return latency_ms(get, times)


Figure = Callable[[Contender, float], Values]

COMPARED: list[Figure] = [
    start,
    first_discover,
    discover,
    execute_http,
    execute_stdio,
    large_list,
    round_trip,
    memory,
    binary,
    throughput,
]
OURS_ALONE: list[Figure] = [attack_events, search_logs, sandbox, all_pages, plans]
