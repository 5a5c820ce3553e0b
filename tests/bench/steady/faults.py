"""When the appliance misbehaves, a call fails clearly and in time, no write is repeated, and service resumes."""

import time
from dataclasses import replace

from calls import SEARCHES, SMALL, SMALL_PATH, Call, execute
from clients import Client
from contenders import Contender
from timing import elapsed_ms

from harness import Appliance
from steady import Finding, Findings
from steady.switch import Switch

TIMEOUT_SECONDS = 2
IN_TIME_MS = (TIMEOUT_SECONDS + 1) * 1000
FAULTS = ["reset", "hang", "drip", "cut-short", "garbage"]
FAILING_READ = execute("GET", SMALL_PATH, "appliance", fails=True)


def faults(server: Contender, _scale: float) -> Findings:
    appliance = server.simulators.safeguard
    with server.http(SALLYPORT_TIMEOUT_SECONDS=str(TIMEOUT_SECONDS)) as (_, client):
        for kind in FAULTS:
            write = execute("POST", "/v4/UserGroups", "unknown", fails=True, body={"Name": f"Group {kind}"})
            for call in (FAILING_READ, write):
                yield _strike(appliance, client, kind, call)
        time.sleep(0.5)
        left = appliance.control("stats")["in_flight"]
        yield Finding("no request is left open at the appliance", left == 0, f"{left} open")


def _strike(appliance: Appliance, client: Client, kind: str, call: Call) -> Finding:
    method, path = call.arguments["method"], call.arguments["path"]
    appliance.control("clear")
    appliance.control("inject", path=path, kind=kind, times=100)
    taken = elapsed_ms(lambda: client.call(call))
    sent = sum(request["method"] == method for request in appliance.received())
    appliance.control("heal")
    client.call(SMALL)
    holds = taken <= IN_TIME_MS and (sent == 1 or method == "GET")
    return Finding(f"{kind} on a {method}: an error in time, then service", holds, f"{taken:.0f} ms, sent {sent}×")


def restart(server: Contender, _scale: float) -> Findings:
    """Over stdio, where the server must also notice that its token is gone."""
    appliance = server.simulators.safeguard
    with Switch(appliance) as switch:
        behind_switch = replace(server, env={"SAFEGUARD_HOST": switch.host})
        with behind_switch.stdio() as client:
            client.initialize().call_until_right(SEARCHES[0])
            client.call(SMALL)
            token = appliance.received()[-1]["headers"]["authorization"].removeprefix("Bearer ")
            switch.turn_off()
            appliance.control("revoke", token=token)
            taken = elapsed_ms(lambda: client.call(FAILING_READ))
            yield Finding("appliance down: an error in time", taken <= IN_TIME_MS, f"{taken:.0f} ms")
            switch.turn_on()
            taken = elapsed_ms(lambda: client.call(SMALL))
            yield Finding("appliance back, token lost: the first call works", taken <= IN_TIME_MS, f"{taken:.0f} ms")

        switch.turn_off()
        with behind_switch.stdio() as client:
            client.initialize().call(FAILING_READ)
            switch.turn_on()
            taken = elapsed_ms(lambda: (client.call(SMALL), client.call_until_right(SEARCHES[0])))
            yield Finding("appliance down at start: sign-in and catalog follow it", taken <= 10_000, f"{taken:.0f} ms")
