"""Where the edge differs from the native server, it fails closed."""

import platforms
import pytest
from caller import MODERN, Caller

from harness import CANARY


@pytest.fixture(autouse=True)
def at_the_edge(platform):
    if platform == "native":
        pytest.skip("only the edge lacks these")


@pytest.mark.parametrize(
    ("product", "name", "value"),
    [
        ("safeguard", "SALLYPORT_AUDIT_FILE", "audit.jsonl"),
        ("safeguard", "SALLYPORT_CREDENTIALS", "link"),
        ("safeguard", "SALLYPORT_ACESS", "read-only"),
        ("safeguard", "SALLYPORT_POLICY", "forbid everything"),
        ("safeline", "MCP_AUTH_TOKEN_SHA256", ""),
    ],
)
def test_a_setting_that_cannot_be_enforced_stops_the_server(
    deploy, packed, safeguard_variables, safeline_variables, client_token, product, name, value
):
    variables = {"safeguard": safeguard_variables, "safeline": safeline_variables}[product]
    with deploy(packed, variables | {name: value}) as server:
        caller = Caller(server.port, MODERN, client_token)
        for reply in (caller.request("tools/list"), caller.fetch("GET", "/healthz")):
            assert reply.status == 503
            assert name not in reply.body
        server.await_log(f"not serving: .*{name}")
        assert CANARY not in server.log()


def test_files_that_were_not_packed_say_so_and_fetch_no_spec(deploy, safeguard_variables, sites):
    with deploy(platforms.released(), safeguard_variables) as server:
        caller = Caller(server.port, MODERN, "any")
        assert [caller.fetch("GET", path).status for path in ("/healthz", "/readyz")] == [200, 503]
        assert "sallyport edge pack" in caller.call("Safeguard_Discover", search="users").failure()
    assert sites[0].safeguard.received() == []


def test_a_jq_program_that_never_ends_costs_one_request(deploy, packed, safeguard_variables, vault):
    with deploy(packed, safeguard_variables, expects_traps=True) as server:
        caller = Caller(server.port, MODERN, vault.token())
        assert caller.execute("GET /v4/Me", jq="last(repeat(1))").status in (500, 502)
        assert caller.execute("GET /v4/Me", jq=".Name").data()["data"] == "admin"


def test_with_no_setting_no_credential_is_released_and_the_log_holds_the_audit(deploy, packed, sites, vault):
    with deploy(packed, {"SAFEGUARD_HOST": sites[0].safeguard.host}) as server:
        caller = Caller(server.port, MODERN, vault.token())
        history = {"kind": "asset-account-password-history", "accountId": 1}
        assert "`credentials-off`" in caller.call("Safeguard_RetrieveCredential", **history).failure()
        caller.execute("POST /v4/Users/6/Unlock").ok()
        server.await_log('sallyport audit: .*"caller":"user:admin".*/Users/6/Unlock","decision":"sent"')
        assert CANARY not in server.log()
