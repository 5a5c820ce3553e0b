"""Ten times the input costs about ten times as much, not more."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import calls
import figures
import usage
from calls import SMALL_PATH, execute
from contenders import Contender
from timing import cpu_ms, scaled

import harness
from steady import Finding, Findings

SIZES = (1, 10)
# Ten, and room for caches that a larger input outgrows. Quadratic work would show as 100.
MOST = 15


def large_specs(server: Contender, _scale: float) -> Findings:
    source = harness.REAL_SPECS or harness.REPOSITORY / "shells/demo/data"
    cpu, memory = [], []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            for name in ("Core.json", "Appliance.json", "Notification.json"):
                Path(folder, name).write_text(_multiplied((source / name).read_text("utf-8-sig"), size))
            with harness.Simulators(folder) as larger, replace(server, simulators=larger).http() as (pid, _):
                cpu.append(usage.cpu_seconds(pid) * 1000)
                memory.append(usage.peak_mb(pid))
    yield _linear("OpenAPI files, CPU to load", cpu, "ms")
    yield _linear("OpenAPI files, peak memory", memory, "MB")


def large_replies(server: Contender, scale: float) -> Findings:
    appliance = server.simulators.safeguard
    with server.http() as (pid, client):
        for what, password, call in [
            ("a list", None, execute("GET", "/v4/Assets", "host-000001", query="limit=1000")),
            ("a list to mask", harness.CANARY, execute("GET", "/v4/Assets", "masked", query="limit=1000")),
            ("a list as CSV", None, execute("GET", "/v4/Assets", "host-000001", query="limit=1000", format="csv")),
            ("a list under jq", None, execute("GET", "/v4/Assets", "host-000001", query="limit=1000", jq=".[0].Name")),
            ("one object", None, execute("GET", SMALL_PATH, "host-000001")),
        ]:
            costs = []
            for size in SIZES:
                rows = calls.assets(calls.LIST_ROWS * size, password)
                body = rows if call.arguments["path"] != SMALL_PATH else {"Id": 2, "Assets": rows}
                appliance.control("inject", path=call.arguments["path"], kind="reply", status=200, body=body, times=999)
                costs.append(cpu_ms(pid, partial(client.call, call), scaled(5, scale)))
                appliance.control("heal")
            yield _linear(f"{what} of 190 KB, CPU", costs, "ms")


def many_pages(server: Contender, scale: float) -> Findings:
    cpu, memory, count = [], [], scaled(10_000, scale)
    for size in SIZES:
        rows, report = calls.logins(count * size)
        server.simulators.safeguard.control("seed", collection="AuditLog/Logins", rows=rows)
        _, spent, peak = figures.walk(server, report)
        cpu.append(spent)
        memory.append(peak)
    yield _linear(f"allPages over {count:,} rows, CPU", cpu, "ms")
    yield _linear(f"allPages over {count:,} rows, peak memory", memory, "MB")


def _linear(what: str, costs: Sequence[float], unit: str) -> Finding:
    usual, tenfold = costs
    figures = f"{usual:.1f} to {tenfold:.1f} {unit}, {tenfold / usual:.1f}×"
    return Finding(f"tenfold {what}", tenfold <= MOST * usual, figures)


def _multiplied(text: str, times: int) -> str:
    """The file with further copies of every path and schema, under new names."""
    spec = json.loads(text)
    for number in range(1, times):
        copy, prefix = (
            json.loads(text.replace("#/components/schemas/", f"#/components/schemas/Copy{number}")),
            f"Copy{number}",
        )
        spec["paths"] |= {path.replace("/v4/", f"/v4/{prefix}", 1): item for path, item in copy["paths"].items()}
        spec["components"]["schemas"] |= {prefix + name: item for name, item in copy["components"]["schemas"].items()}
    return json.dumps(spec)
