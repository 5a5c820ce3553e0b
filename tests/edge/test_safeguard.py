"""The Safeguard relay behaves alike on every platform. A guard is proved by what the simulator received."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from caller import MODERN, Caller

from harness import CANARY, run

GUARDS = {
    "SALLYPORT_ACCESS": "read-only",
    "SALLYPORT_CREDENTIALS": "off",
    "SALLYPORT_POLICY": "deny GET /v4/Assets/**\nallow POST /v4/Users",
}
_users_made = itertools.count()


def new_user():
    return {"Name": f"zoë-{next(_users_made)}", "PrimaryAuthenticationProvider": {"Id": -1}}


def routes(vault):
    """What tools sent: not the OpenAPI files, nor the gate's question of who the caller is."""
    sent = [request for request in vault.received() if "/v4/" in request["path"] and "swagger" not in request["path"]]
    sent = [request for request in sent if not request["path"].endswith("/v4/Me")]
    return [f"{request['method']} {request['path'][request['path'].index('/v4/') :]}" for request in sent]


@pytest.fixture(scope="module")
def server(deploy, packed, safeguard_variables):
    with deploy(packed, safeguard_variables | {"SALLYPORT_SEAL_KEY": run("keygen")}) as server:
        Caller(server.port, MODERN, "any").call("Safeguard_Discover", search="users").ok()
        yield server
        assert CANARY not in server.log()


@pytest.fixture(scope="module")
def guarded_server(deploy, packed, safeguard_variables):
    with deploy(packed, safeguard_variables | GUARDS) as server:
        yield server


@pytest.fixture
def admin(server, era, sites):
    return Caller(server.port, era, sites[0].safeguard.token())


@pytest.fixture
def guarded(guarded_server, era, sites):
    return Caller(guarded_server.port, era, sites[0].safeguard.token())


def test_a_client_finds_tools_resources_and_prompts(admin):
    greeting = admin.greet().result
    assert admin.version in greeting.get("supportedVersions", [greeting.get("protocolVersion")])
    assert {"tools", "resources", "prompts"} <= greeting["capabilities"].keys()
    assert {"Safeguard_Discover", "Safeguard_Execute", "Safeguard_RetrieveCredential"} <= admin.tools()
    uri = admin.request("resources/list").result["resources"][0]["uri"]
    assert admin.request("resources/read", {"uri": uri}).result["contents"][0]["text"]
    name = admin.request("prompts/list").result["prompts"][0]["name"]
    assert admin.request("prompts/get", {"name": name}).result["messages"][0]["content"]["text"]
    assert admin.call("no_such_tool").message["error"]["code"] == -32602


def test_the_catalog_answers_with_no_spec_fetched(admin, sites):
    assert "/v4/UserGroups" in admin.call("Safeguard_Discover", search="user groups").ok()
    assert "EmailAddress" in admin.call("Safeguard_Schema", method="POST", path="/v4/Users").ok()
    assert sites[0].safeguard.received() == []


def test_execute_sends_the_query_and_jq_shapes_the_rows(admin, vault):
    reply = admin.execute("GET /v4/Users", query="filter=Name eq 'dba'", jq="map(.Name)")
    assert reply.data()["data"] == ["dba"]
    assert routes(vault) == ["GET /v4/Users"]


def test_a_write_arrives_once_and_whole(admin, vault):
    user = new_user()
    created = admin.execute("POST /v4/Users", body=json.dumps(user)).data()["data"]
    assert [json.loads(request["body"]) for request in vault.received() if request["body"]] == [user]
    admin.execute(f"DELETE /v4/Users/{created['Id']}").ok()
    assert user["Name"] not in [row["Name"] for row in vault.control("rows", collection="Users")]


def test_a_task_is_polled_to_its_end(admin, vault):
    reply = admin.execute("POST /v4/AssetAccounts/1/CheckPassword", waitSeconds=30)
    assert reply.data()["meta"]["task"]["state"] == "Success"
    assert len(routes(vault)) > 1


def test_an_error_comes_with_a_hint(admin, vault):
    assert "`Nmae`" in admin.execute("GET /v4/Users", query="filter=Nmae eq 'dba'").failure()


def test_secret_fields_are_masked_before_jq_sees_them(admin, vault):
    assert CANARY in json.dumps(vault.control("rows", collection="ArchiveServers"))
    reply = admin.execute("GET /v4/ArchiveServers/1", jq=".ConnectionProperties.ServiceAccountPassword | ascii_upcase")
    assert reply.data()["data"] == "[MASKED BY SALLYPORT]"


def test_a_secret_route_answers_only_the_credential_tool_and_only_for_the_user(admin, vault):
    redirected = admin.execute("GET /v4/AssetAccounts/1/Passwords").data()["data"]["next_call"]
    assert routes(vault) == []
    reply = admin.call(redirected["tool"], **redirected["arguments"])
    audiences = [block["annotations"]["audience"] for block in reply.result["content"] if CANARY in block["text"]]
    assert audiences == [["user"]]
    assert "structuredContent" not in reply.result


def test_what_needs_a_yes_is_not_sent_when_nobody_can_be_asked(admin, sites):
    assert "`confirmation`" in admin.execute("POST /v4/ApplianceStatus/Reboot", body='"patching"').failure()
    assert routes(sites[0].safeguard) == []


def test_a_request_without_a_bearer_is_challenged(server, era):
    reply = Caller(server.port, era, None).request("tools/list")
    assert (reply.status, reply.headers["www-authenticate"].split()[0]) == (401, "Bearer")


def test_a_token_that_the_appliance_rejects_is_challenged(admin, vault):
    vault.control("revoke", token=admin.bearer)
    reply = admin.execute("GET /v4/Users")
    assert reply.status == 401
    assert "invalid_token" in reply.headers["www-authenticate"]


def test_concurrent_callers_each_use_their_own_token(server, era, vault):
    users = ["admin", "operator", "auditor", "dba"]
    callers = [Caller(server.port, era, vault.token(user)) for user in users]
    with ThreadPoolExecutor(len(users)) as pool:
        names = pool.map(lambda caller: caller.execute("GET /v4/Me").data()["data"]["Name"], callers)
    assert list(names) == users


def test_a_redirect_is_not_followed(admin, vault, sites):
    elsewhere = sites[1].safeguard
    for origin in (vault.url, elsewhere.url):
        location = {"location": f"{origin}/service/core/v4/Assets"}
        vault.control("inject", path="/v4/Users", kind="reply", status=307, headers=location)
        assert "307" in admin.execute("GET /v4/Users").failure()
    assert (routes(vault), elsewhere.received()) == (["GET /v4/Users"] * 2, [])


@pytest.mark.parametrize("fault", ["reset", "cut-short"])
def test_a_write_with_no_answer_says_so_and_is_not_repeated(admin, vault, fault):
    vault.control("inject", path="/v4/Users", kind=fault)
    assert admin.execute("POST /v4/Users", body=json.dumps(new_user())).failure().count("Outcome unknown") == 1
    assert routes(vault) == ["POST /v4/Users"]


def test_an_access_request_with_no_answer_says_so_and_is_not_repeated(admin, vault):
    vault.control("inject", path="/v4/AccessRequests", kind="reset")
    terms = {"AccountId": 1, "AssetId": 1, "AccessRequestType": "Password"}
    assert "unknown" in admin.execute("POST /v4/AccessRequests", body=json.dumps(terms)).failure()
    assert routes(vault) == ["POST /v4/AccessRequests"]


def test_a_route_that_needs_no_sign_in_gets_no_bearer(admin, vault):
    for path, gets_bearer in [("/v4/Status", False), ("/v4/Me", True)]:
        admin.execute(f"GET {path}").ok()
        [request] = [request for request in vault.received() if request["path"].endswith(path)]
        assert (admin.bearer in json.dumps(request)) == gets_bearer, path


@pytest.mark.parametrize("header", [{"host": "other.example.test"}, {"origin": "https://other.example.test"}])
def test_a_foreign_host_or_origin_is_refused(admin, header):
    assert admin.request("tools/list", headers=header).status == 403


def test_health_needs_no_bearer(server):
    caller = Caller(server.port, MODERN, None)
    assert [caller.fetch("GET", path).status for path in ("/healthz", "/readyz")] == [200, 200]


def test_the_policy_refuses_by_name_and_sends_nothing(guarded, sites):
    assert "Safeguard_RetrieveCredential" not in guarded.tools()
    history = {"kind": "asset-account-password-history", "accountId": 1}
    assert "`credentials-off`" in guarded.call("Safeguard_RetrieveCredential", **history).failure()
    assert "`access`" in guarded.execute("DELETE /v4/Users/7").failure()
    assert "`policy-file`" in guarded.execute("GET /v4/aSSets/1").failure()
    assert routes(sites[0].safeguard) == []


def test_the_policy_lets_the_rest_through(guarded, vault):
    guarded.execute("GET /v4/Users/7").ok()
    guarded.execute("POST /v4/Users", body=json.dumps(new_user())).ok()
    assert routes(vault) == ["GET /v4/Users/7", "POST /v4/Users"]


def test_an_untrusted_appliance_gets_no_token(deploy, packed, safeguard_variables, sites):
    vault = sites[0].safeguard
    with deploy(packed, safeguard_variables, trusting=[sites[1].safeguard]) as server:
        failure = Caller(server.port, MODERN, vault.token()).execute("GET /v4/Me").failure()
        # Where a neighbour ends TLS, only it knows the cause.
        failure += "".join(neighbour.log() for neighbour in server.companions)
    assert "certificate" in failure or "TLS" in failure
    assert vault.received() == []


def test_a_yes_counts_only_for_the_question_that_it_answers(server, vault):
    caller = Caller(server.port, MODERN, vault.token(), {"elicitation": {}})

    def delete(ids, **more):
        arguments = {"method": "POST", "path": "/v4/AssetAccounts/BatchDelete", "body": ids}
        return caller.request("tools/call", {"name": "Safeguard_Execute", "arguments": arguments} | more)

    asked = delete([98]).result
    ((key, question),) = asked["inputRequests"].items()
    assert "Delete 1 of the asset accounts" in question["params"]["message"]
    yes = {key: {"action": "accept", "content": {"confirm": True}}}
    answer = {"requestState": asked["requestState"], "inputResponses": yes}
    assert delete([99], **answer).result["resultType"] == "input_required"
    assert not any(route.startswith("POST") for route in routes(vault))
    delete([98], **answer)
    assert routes(vault).count("POST /v4/AssetAccounts/BatchDelete") == 1


def test_the_gate_performs_an_edit_and_refuses_a_put_that_would_erase(admin, vault):
    description = f"edited in {admin.version} at {admin.port}"
    changes = admin.execute("PATCH /v4/Users/4", body={"Description": description}).data()["meta"]["changes"]
    assert [change["new"] for change in changes] == [description]
    assert "`erases`" in admin.execute("PUT /v4/Users/4", body={"Id": 4, "Name": "helpdesk"}).failure()
    assert routes(vault).count("PUT /v4/Users/4") == 1


def test_the_word_for_a_typed_secret_is_never_sent(admin, vault):
    assert "othing was sent" in admin.execute("PUT /v4/AssetAccounts/1/Password", body="$ask").failure()
    assert not any(route.startswith("PUT") for route in routes(vault))


def test_nothing_more_is_sent_once_the_bearer_is_rejected(admin, vault):
    vault.control("inject", path="/v4/AuditLog/Passwords", kind="reply", status=401, times=100)
    admin.execute("POST /v4/AssetAccounts/1/CheckPassword", waitSeconds=10)
    assert len(routes(vault)) == 2


def test_a_plan_runs_in_order_and_says_that_nothing_can_be_undone(admin, vault):
    step = {"each": [new_user(), new_user()], "method": "POST", "path": "/v4/Users"}
    step["body"] = {"Name": "{Name}", "PrimaryAuthenticationProvider": {"Id": -1}}
    reply = admin.call("Safeguard_Apply", steps=[step])
    assert reply.data()["data"]["done"]["count"] == 2
    assert "keeps no journal" in reply.text
    assert [route for route in routes(vault) if route.startswith("POST")] == ["POST /v4/Users"] * 2


def test_one_call_may_make_more_than_a_thousand_requests(server, vault):
    """Each row of a look-up is one request, as each page of a list is."""
    look_up = {"each": [4] * 1100, "method": "GET", "path": "/v4/Users/{Id}", "query": "fields=Id"}
    unlock = {"method": "POST", "path": "/v4/Users/6/Unlock"}
    Caller(server.port, MODERN, vault.token()).call("Safeguard_Apply", steps=[look_up, unlock], dryRun=True).ok()
    assert routes(vault).count("GET /v4/Users/4") == 1100


def test_a_list_that_cannot_be_read_to_its_end_keeps_the_rows_so_far(server, vault):
    page = [{"Id": number, "Name": f"platform-{number}"} for number in range(1, 1001)]
    json_type = {"content-type": "application/json"}
    vault.control("inject", path="/v4/Platforms", kind="reply", status=200, headers=json_type, body=page)
    vault.control("inject", path="/v4/Platforms", kind="reset", times=100)
    reply = Caller(server.port, MODERN, vault.token()).execute("GET /v4/Platforms", allPages=True).data()
    assert reply["meta"]["partial"] and reply["data"][0] == page[0]
