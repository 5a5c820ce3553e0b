"""Many mixed calls leave memory flat and no descriptor open."""

from collections.abc import Callable
from statistics import median

import calls
import crowd
import usage
from calls import LIST, SEARCHES, SMALL, Call, execute
from contenders import Contender
from timing import scaled

from steady import Finding, Findings

ROUNDS = 10
CLIENTS = 16
# Allocators keep a little more as they meet rarer overlaps of calls. Over 100,000 calls this is 70 bytes a call.
GROWTH_MB = 5

MIX = [
    *SEARCHES,
    *[SMALL] * 6,
    LIST,
    Call("Safeguard_Schema", {"path": "/v4/Users"}, "Name"),
    Call("Safeguard_Reference", {"topic": "workflows"}, "access"),
    execute("GET", "/v4/Users", "operator", format="csv"),
    execute("GET", "/v4/Users", "operator", jq="map(.Name)", allPages=True),
    execute("PATCH", "/v4/Users/3", "data", body={"Description": "Reads logs"}),
    execute("DELETE", "/v4/Users/4", "helpdesk", dryRun=True),
    execute("GET", "/v4/Users/99999", "404", fails=True),
    execute("GET", "/v4/Users", "Name", fails=True, query="filter=Nmae eq 'x'"),
    execute("GET", "/v4/Users/../Me", "plain path", fails=True),
]


def endurance(server: Contender, scale: float) -> Findings:
    server.simulators.safeguard.control("seed", collection="Assets", rows=calls.assets())
    with server.http() as (pid, client):
        total = scaled(100_000 // ROUNDS, scale)
        # One pooled connection to the appliance for each client may come or go.
        yield from _watch("HTTP", pid, lambda: crowd.run(client, MIX, total, CLIENTS), total, spare=CLIENTS)
    with server.stdio() as stdio:
        stdio.initialize().call_until_right(SEARCHES[0])
        some = MIX * scaled(50, scale)
        yield from _watch("stdio", stdio.pid, lambda: [stdio.call(call) for call in some], len(some), spare=1)


def _watch(transport: str, pid: int, one_round: Callable[[], object], size: int, spare: int) -> Findings:
    one_round()
    memory, descriptors = [], []
    for _ in range(ROUNDS):
        one_round()
        memory.append(usage.resident_mb(pid))
        descriptors.append(usage.descriptors(pid))
    over = f"over {size * ROUNDS:,} mixed calls, {transport}"
    growth = median(memory[-3:]) - median(memory[:3])
    yield Finding(f"memory is flat {over}", growth <= GROWTH_MB, " ".join(f"{mb:.0f}" for mb in memory) + " MB")
    leaked = min(descriptors[-3:]) - min(descriptors[:3])
    yield Finding(f"no descriptor leaks {over}", leaked <= spare, " ".join(map(str, descriptors)))
