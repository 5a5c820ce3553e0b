"""Large reports, dense replies and an unread stdout stay within the memory that the Helm chart gives a replica."""

import json
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import calls
import crowd
import usage
from calls import execute
from clients import Http
from contenders import Contender
from timing import scaled

from steady import Finding, Findings

CHART_MB = (1 << 30) / 1e6
MAX_FACTOR = 15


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
    with server.http() as (pid, client):
        callers = [Http(client.port, appliance.token(user)) for user in ("admin", "auditor")]
        with ThreadPoolExecutor(len(callers)) as pool:
            list(pool.map(lambda caller: crowd.run(caller, [report], 8, 8), callers))
        peak = usage.peak_mb(pid)
    claim = f"16 reports of {len(rows):,} wide rows, from two users at once, all finish within the chart's memory"
    yield Finding(claim, peak <= CHART_MB, f"peak {peak:.0f} MB")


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
