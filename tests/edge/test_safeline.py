"""The SafeLine server behaves alike on every platform."""

import json

import pytest
from caller import MODERN, Caller

from harness import CANARY


@pytest.fixture(scope="module")
def server(deploy, packed, safeline_variables, client_token):
    with deploy(packed, safeline_variables) as server:
        yield server
        assert CANARY not in server.log() and client_token not in server.log()


@pytest.fixture
def client(server, era, client_token):
    return Caller(server.port, era, client_token)


def test_only_enabled_tools_are_listed_or_run(client, wafs):
    assert "tools" in client.greet().result["capabilities"]
    assert client.tools() == {"get_attack_events", "get_sites", "search_logs", "check_sites"}
    assert client.call("get_attack_records", instance_id="a").message["error"]["code"] == -32602
    assert wafs["a"].received() == []


@pytest.mark.parametrize(("named", "other"), ["ab", "ba"])
def test_a_call_carries_one_instances_token_to_that_instance_alone(client, wafs, named, other):
    reply = client.call("get_attack_events", instance_id=named, ip="203.0.113.9", page_size=2)
    events = reply.data()
    assert events == reply.result["structuredContent"]
    assert (events["source"]["instance_id"], [event["ip"] for event in events["nodes"]]) == (named, ["203.0.113.9"] * 2)
    [request] = wafs[named].received()
    assert (request["path"], request["headers"]["x-slce-api-token"]) == ("/api/open/events", wafs[named].token())
    assert client.bearer not in json.dumps(request)
    assert wafs[other].received() == []


def test_an_unknown_instance_reaches_none(client, wafs):
    assert "instance" in client.call("get_attack_events", instance_id="c").failure()
    assert [waf.received() for waf in wafs.values()] == [[], []]


def test_secrets_in_a_reply_are_masked(client, wafs):
    assert CANARY in json.dumps(wafs["a"].control("rows", collection="sites"))
    reply = client.call("get_sites", instance_id="a")
    assert "backend.example.test" in reply.ok()
    assert CANARY not in reply.body


def test_only_the_client_token_gets_in(server, era, wafs, client_token):
    for bearer in (None, client_token[:-1], wafs["a"].token()):
        reply = Caller(server.port, era, bearer).call("get_attack_events", instance_id="a")
        assert (reply.status, reply.headers["www-authenticate"].split()[0]) == (401, "Bearer")
    assert wafs["a"].received() == []


def test_a_rejected_api_token_is_a_tool_error_and_no_challenge(client, wafs):
    wafs["a"].control("inject", path="/events", kind="reply", status=401, body={"err": "login-required"})
    assert "token" in client.call("get_attack_events", instance_id="a").failure()


def test_a_redirect_is_not_followed(client, wafs):
    location = {"location": f"{wafs['b'].url}/api/open/events"}
    wafs["a"].control("inject", path="/events", kind="reply", status=302, headers=location)
    assert "127.0.0.1" not in client.call("get_attack_events", instance_id="a").failure()
    assert [len(waf.received()) for waf in wafs.values()] == [1, 0]


@pytest.mark.parametrize("fault", ["reset", "garbage", "cut-short", "gzip-bomb", "drip"])
def test_a_broken_reply_costs_one_call(server, client_token, wafs, fault):
    client = Caller(server.port, MODERN, client_token)
    # Twice, since a read that meets a dead connection may be tried again.
    wafs["a"].control("inject", path="/events", kind=fault, times=2)
    assert "127.0.0.1" not in client.call("get_attack_events", instance_id="a").failure()
    wafs["a"].control("heal")
    assert client.call("get_attack_events", instance_id="a").data()["nodes"]


def test_a_search_counts_every_page_of_the_listed_instances_each_with_its_own_token(server, client_token, wafs):
    client, before = Caller(server.port, MODERN, client_token), wafs["a"].control("rows", collection="records")
    wafs["a"].control("week", seed=1, records=1000)
    result = client.call("search_logs", instance_ids=["a", "b"], logs=["attack"], start="-8d", group_by=["ip"]).data()
    wafs["a"].control("seed", collection="records", rows=before)
    assert [(entry["matched"], entry["complete"]) for entry in result["searched"]] == [(1012, True), (12, True)]
    for waf in wafs.values():
        assert {request["headers"]["x-slce-api-token"] for request in waf.received()} == {waf.token()}


def test_a_site_check_leaves_an_unlisted_instance_alone(client, wafs):
    assert client.call("check_sites", instance_ids=["b"]).data()["sites"][0]["problems"] == ["observe"]
    assert wafs["a"].received() == []
    assert len(client.request("prompts/list").result["prompts"]) == 2
    assert client.request("resources/list").result["resources"] == []
