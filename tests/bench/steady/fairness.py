"""Large reports, dense messages and an unread stdout stay within the memory that the Helm chart gives a replica."""

import json
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed

import calls
import crowd
import usage
from calls import execute
from clients import Http
from contenders import Contender
from memory_cap import memory_cap
from timing import scaled

from steady import Finding, Findings

CHART_BYTES = 1 << 30
CAP = {True: "under a cgroup cap", False: "with no cap, as none could be set"}
CALL_SECONDS = 300
MAX_FACTOR = 15
USERS = ("admin", "auditor", "operator")


def reports(server: Contender, scale: float) -> Findings:
    appliance = server.simulators.safeguard
    rows = calls.assets(scaled(11_000, scale))
    appliance.control("seed", collection="Assets", rows=rows)
    with server.http() as (pid, client):
        text = str(client.exchange(execute("GET", "/v4/Assets", "", allPages=True, jq="length").message(1)))
        holds = f'"data":{len(rows)}' in text or ("partial" in text and "`fields`" in text)
        claim = f"jq over {len(rows):,} wide rows gives the answer, or says that they are too many"
        yield Finding(claim, holds, f"peak {usage.peak_mb(pid):.0f} MB")

    rows = rows[: scaled(10_000, scale)]
    appliance.control("seed", collection="Assets", rows=rows)
    report = execute("GET", "/v4/Assets", f'"data":{len(rows)}', allPages=True, jq="length")
    hoard = execute("GET", "/v4/Me", "memory", fails=True, jq='[range(100000) | "x" * 100000] | length')
    with server.http() as (pid, client), memory_cap(pid, CHART_BYTES) as is_capped, ThreadPoolExecutor() as pool:
        admin, auditor, operator = (Http(client.port, appliance.token(user)) for user in USERS)
        jobs = [pool.submit(crowd.run, caller, [report], 8, 8) for caller in (admin, auditor)]
        jobs.append(pool.submit(crowd.run, operator, [hoard], 4, 4))
        served = 0
        while not all(job.done() for job in jobs):
            client.call(calls.SMALL)
            served += 1
            time.sleep(0.01)
        for job in jobs:
            job.result()
        peak = usage.peak_mb(pid)
    claim = f"16 reports of {len(rows):,} wide rows and 4 hoarding calls, from three users, fit in 1 GiB"
    yield Finding(
        claim, peak * 1e6 <= CHART_BYTES, f"peak {peak:.0f} MB, {CAP[is_capped]}; {served} small calls served meanwhile"
    )


def too_many_reports(server: Contender, scale: float) -> Findings:
    appliance, rows, count = server.simulators.safeguard, calls.assets(scaled(10_000, scale)), scaled(100, scale)
    appliance.control("seed", collection="Assets", rows=rows)
    report = execute("GET", "/v4/Assets", f'"data":{len(rows)}', allPages=True, jq="length")
    with server.http() as (pid, client), memory_cap(pid, CHART_BYTES) as is_capped, ThreadPoolExecutor(count) as pool:
        greedy = appliance.token("auditor")
        # They take turns, so the last may wait for as long as a call may last.
        flood = [pool.submit(Http(client.port, greedy, CALL_SECONDS).exchange, report.message(1)) for _ in range(count)]
        next(as_completed(flood))
        client.call(report)
        replies = [str(job.result()) for job in flood]
        peak = usage.peak_mb(pid)
    done, refused = (sum(words in reply for reply in replies) for words in (report.expected, "already waiting"))
    claim = f"beside {count} such reports of one user, another user's finishes, within 1 GiB"
    figures = f"peak {peak:.0f} MB, {CAP[is_capped]}; {done} finished, {refused} were told to wait"
    yield Finding(claim, done + refused == count and peak * 1e6 <= CHART_BYTES, figures)


def dense_requests(server: Contender, _scale: float) -> Findings:
    def ping(zeros: int) -> dict[str, object]:
        return {"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"a": [0] * zeros}}

    body = json.dumps(ping(2_000_000), separators=(",", ":")).encode()
    with server.http() as (pid, client), ThreadPoolExecutor(6) as pool:
        before, bearer = usage.resident_mb(pid), server.simulators.safeguard.token()
        statuses = set(pool.map(lambda _: Http(client.port, bearer).post(body)[0], range(6)))
        factor = (usage.peak_mb(pid) - before) * 1e6 / (6 * len(body))
    yield Finding("six pings of two million zeros are refused", statuses == {400} and factor <= 10, f"{factor:.1f}x")

    with server.stdio() as client:
        client.initialize().call_until_right(calls.SEARCHES[0])
        before, refusal = usage.resident_mb(client.pid), client.exchange(ping(4_000_000))
        factor = (usage.peak_mb(client.pid) - before) / 12
    yield Finding("so is one of 12 MB over stdio", "error" in refusal and factor <= 10, f"{factor:.1f}x")


def dense_reply(server: Contender, _scale: float) -> Findings:
    body = '[{"Password":"x"},' + "[0]," * 4_000_000 + "0]"
    with server.http() as (pid, client):
        before = usage.resident_mb(pid)
        fault = {"path": "/v4/Assets", "kind": "reply", "status": 200, "times": 1, "body": body}
        server.simulators.safeguard.control("inject", **fault, headers={"content-type": "application/json"})
        client.exchange(execute("GET", "/v4/Assets", "").message(1))
        factor = (usage.peak_mb(pid) - before) * 1e6 / len(body)
    yield Finding("a reply of four million small lists costs a small multiple", factor <= MAX_FACTOR, f"{factor:.1f}x")


def unread_stdout(server: Contender, scale: float) -> Findings:
    count = scaled(8000, scale)
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    requests = ({"jsonrpc": "2.0", "id": at, "method": "tools/list", "params": {"_meta": meta}} for at in range(count))
    sent = "".join(f"{json.dumps(request)}\n" for request in requests).encode()
    command, env = [server.binary, *server.arguments], server.simulators.safeguard_env("admin")
    with subprocess.Popen(
        command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        assert child.stdin and child.stdout
        writer = threading.Thread(target=child.stdin.writelines, args=([sent],))
        writer.start()
        time.sleep(3)
        is_held_back, peak = writer.is_alive(), usage.peak_mb(child.pid)
        answered = sum(1 for _ in zip(range(count - 100), child.stdout, strict=False))
        writer.join()
        child.terminate()
    claim = f"{count:,} requests with stdout unread are held back, and then answered"
    yield Finding(claim, is_held_back and answered == count - 100, f"peak {peak:.0f} MB")
