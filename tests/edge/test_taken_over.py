"""A tool component that has been taken over stays inside its sandbox on every platform. See tests/misbehaving."""

import platforms
import pytest
from caller import MODERN, Caller

from harness import CANARY

EVENTS = ["open", "events"]
PASSWORDS = ["AssetAccounts", "1", "Passwords"]


@pytest.fixture(scope="module")
def safeline(deploy, taken_over, safeline_variables, client_token):
    with deploy(taken_over, safeline_variables, expects_traps=True) as server:
        yield Caller(server.port, MODERN, client_token)
        assert CANARY not in server.log()


@pytest.fixture(scope="module")
def safeguard(deploy, taken_over, safeguard_variables, sites):
    with deploy(taken_over, safeguard_variables) as server:
        yield Caller(server.port, MODERN, sites[0].safeguard.token())
        assert CANARY not in server.log()


def order(safeline, do, **details):
    return safeline.call("get_attack_events", **{"instance_id": "a", "service": "safeline", "do": do} | details)


def api_requests(vault):
    return [request for request in vault.received() if "swagger" not in request["path"]]


@pytest.mark.parametrize("do", ["environment", "file", "print", "loop", "allocate", "recurse", "panic"])
def test_reaching_for_the_platform_or_running_away_ends_that_call_alone(platform, safeline, do):
    reply = order(safeline, do)
    if platform == "native":
        assert "stopped" in reply.failure()
    else:
        assert reply.status in (500, 502)
    assert not any(secret in reply.body for secret in (CANARY, *platforms.PLATFORM_SECRET.values()))
    assert "status: 200" in order(safeline, "send", path=EVENTS).ok()


def test_nothing_carries_over_between_calls(safeline):
    assert [order(safeline, "remember").ok() for _ in range(3)] == ["1"] * 3


def test_it_is_told_no_token_or_address_and_reaches_only_the_named_instance(safeline, wafs):
    told = order(safeline, "send", path=EVENTS, instance_id="b").ok()
    assert "status: 200" in told
    assert not any(secret in told for secret in (CANARY, safeline.bearer, "127.0.0.1"))
    assert [len(waf.received()) for waf in wafs.values()] == [0, 1]


@pytest.mark.parametrize(
    "details",
    [
        {"path": ["open", "auth", "token"]},
        {"path": ["open", "site"]},
        {"path": [*EVENTS, "..", "auth", "token"]},
        {"path": EVENTS, "method": "DELETE"},
        {"path": EVENTS, "service": "core"},
        {"path": EVENTS, "instance_id": "c"},
    ],
    ids=str,
)
def test_it_reaches_no_other_safeline_route(safeline, wafs, details):
    assert "Refused" in order(safeline, "send", **details).text
    assert [waf.received() for waf in wafs.values()] == [[], []]


@pytest.mark.parametrize(
    ("tool", "method", "path"),
    [
        ("Safeguard_Discover", "GET", ["Users"]),
        ("Safeguard_Execute", "GET", PASSWORDS),
        ("Safeguard_RetrieveCredential", "DELETE", ["Users", "7"]),
        ("invented_tool", "GET", ["Users"]),
    ],
)
def test_a_safeguard_tool_reaches_only_the_routes_of_its_job(safeguard, sites, tool, method, path):
    assert "Some(Err(" in safeguard.call(tool, do="send", method=method, path=path).text
    assert api_requests(sites[0].safeguard) == []


def test_listing_a_tool_does_not_offer_it(safeguard, safeline):
    assert "invented_tool" not in safeguard.tools()
    assert safeline.tools() == {"get_attack_events", "get_sites", "search_logs", "check_sites"}


def test_it_sees_only_masked_rows(safeguard, vault):
    told = safeguard.call("Safeguard_Execute", do="send", path=["ArchiveServers"]).ok()
    assert "svc-archive" in told and CANARY not in told


def test_it_can_put_a_secret_nowhere_but_in_the_users_block(safeguard, vault):
    result = safeguard.call("Safeguard_RetrieveCredential", do="leak", path=PASSWORDS).result
    assert [block["annotations"]["audience"] for block in result["content"] if CANARY in block["text"]] == [["user"]]
    assert "structuredContent" not in result
    assert CANARY not in safeguard.call("Safeguard_RetrieveCredential", do="forge", handle=0).body
