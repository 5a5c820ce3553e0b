"""The official conformance scenarios that need no fixture tool, and the Inspector's lint of tool schemas.

Authentication stays on. The suite can send no bearer, so nginx adds one.
"""

import json
import os
import subprocess
from collections import namedtuple
from pathlib import Path

import httpx2
import pytest
from agent import ERAS, LEGACY, MODERN
from nginx import Nginx

import harness
from harness import PATIENCE, REAL_SPECS, Simulators

NODE_PROGRAMS = Path(__file__).parent / "node_modules/.bin"
Endpoint = namedtuple("Endpoint", ["direct", "proxied"])

SCENARIOS = [
    *((name, era) for name in ["tools-list", "dns-rebinding-protection"] for era in ERAS),
    ("server-initialize", LEGACY),
    ("ping", LEGACY),
    ("caching", MODERN),
    ("http-header-validation", MODERN),
    ("input-required-result-unsupported-methods", MODERN),
    ("server-sse-multiple-streams", MODERN),
    ("server-stateless", MODERN),
]
# The SafeLine server has no resources and, with these tools, no prompts.
SAFEGUARD_SCENARIOS = [
    *((name, era) for name in ["resources-list", "prompts-list"] for era in ERAS),
    ("sep-2164-resource-not-found", MODERN),
]
# Each of these checks calls a diagnostic tool that only the suite's own server has.
NEED_FIXTURES = {
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel",
}
EXPECTED_FAULTS = {
    ("safeguard", "server-stateless"): NEED_FIXTURES,
    ("safeline", "server-stateless"): NEED_FIXTURES,
}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """Each server's own URL, and its MCP endpoint through the proxy."""
    state = tmp_path_factory.mktemp("state") / "auth.json"
    client_token = harness.run("safeline", "auth", "init", "--state-file", state).split()[-1]
    more = "tools: [get_attack_records, get_attack_record, get_sites, get_statistics]"
    with (
        Simulators(REAL_SPECS) as simulators,
        simulators.serve_safeguard() as safeguard,
        simulators.serve_safeline({"MCP_AUTH_ENABLED": "true", "MCP_AUTH_STATE_FILE": str(state)}, more) as safeline,
        Nginx([safeguard.port], bearer=simulators.safeguard.token()) as safeguard_proxy,
        Nginx([safeline.port], bearer=client_token) as safeline_proxy,
    ):
        yield {
            "safeguard": Endpoint(safeguard.url, safeguard_proxy.mcp_url),
            "safeline": Endpoint(safeline.url, safeline_proxy.mcp_url),
        }


def run_node(program, arguments, folder):
    assert (NODE_PROGRAMS / program).exists(), "run `npm install --prefix tests/interop`"
    env = {"PATH": os.environ["PATH"], "HOME": folder}
    command = [NODE_PROGRAMS / program, *arguments]
    return subprocess.run(
        command, env=env, cwd=folder, capture_output=True, text=True, timeout=2 * PATIENCE, check=False
    )


def faults(arguments, folder):
    """The message of each check that failed or warned, by its id. A run in which nothing passed proves nothing."""
    finished = run_node("conformance", [*arguments, "--output-dir", folder], folder)
    checks = [check for report in folder.glob("*/checks.json") for check in json.loads(report.read_text())]
    assert any(check["status"] == "SUCCESS" for check in checks), finished.stdout + finished.stderr
    return {check["id"]: check.get("errorMessage") for check in checks if check["status"] in ("FAILURE", "WARNING")}


@pytest.mark.parametrize(
    ("server", "scenario", "era"),
    [("safeguard", *case) for case in SCENARIOS + SAFEGUARD_SCENARIOS] + [("safeline", *case) for case in SCENARIOS],
)
def test_scenario_passes(servers, server, scenario, era, tmp_path):
    arguments = ["server", "--url", servers[server].proxied, "--spec-version", era, "--scenario", scenario]
    found = faults([*arguments, "--timeout", str(PATIENCE * 1000)], tmp_path)
    assert found.keys() == EXPECTED_FAULTS.get((server, scenario), set()), found


def test_authorization_metadata_lacks_only_client_id_documents(servers, tmp_path):
    scenario = "authorization-server-metadata-endpoint"
    found = faults(["authorization", "--url", servers["safeguard"].direct, "--scenario", scenario], tmp_path)
    assert found.keys() == {"authorization-server-metadata-cimd"}, found


@pytest.mark.parametrize("server", ["safeguard", "safeline"])
def test_without_the_proxy_the_server_demands_a_bearer(servers, server):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert httpx2.post(f"{servers[server].direct}/mcp", json=ping, trust_env=False).status_code == 401


@pytest.mark.parametrize("server", ["safeguard", "safeline"])
def test_the_inspector_finds_no_fault_in_a_tool_schema(servers, server, tmp_path):
    arguments = ["--cli", servers[server].proxied, "--method", "tools/list", "--strict"]
    finished = run_node("mcp-inspector", arguments, tmp_path)
    assert (finished.returncode, finished.stderr) == (0, "")
    assert json.loads(finished.stdout)["tools"]
