"""The official Python SDK drives both servers over stdio and HTTP, in both protocol eras."""

import re

import pytest
from agent import ERAS, LEGACY, Bearer, accept, connect, data, stdio, text
from mcp.types import ElicitResult
from person import link_in, sign_in

import harness
from harness import CANARY, REAL_SPECS

pytestmark = pytest.mark.parametrize("era", ERAS)


@pytest.fixture(params=["stdio", "http"])
def transport(request):
    return request.param


@pytest.fixture
def safeguard(simulators, transport, era, keep, tmp_path):
    """Connects as `admin` to a new server with these variables."""

    def safeguard(answer=None, **env):
        if transport == "stdio":
            server = stdio(["safeguard"], simulators.safeguard_env("admin") | env, tmp_path)
            return keep(connect(server, era, answer=answer))
        server = keep(simulators.serve_safeguard(env))
        return keep(connect(server.mcp_url, era, Bearer(simulators.safeguard.token()), answer))

    return safeguard


def test_an_agent_finds_an_operation_and_reads_and_writes_with_it(safeguard, vault):
    agent = safeguard()
    assert "/v4/Assets" in text(agent.call("Safeguard_Discover", search="create an asset"))
    assert "Name (string)" in text(agent.call("Safeguard_Schema", path="/v4/Assets", method="POST"))
    assert "orderby" in text(agent.call("Safeguard_Reference", topic="query-syntax", search="*"))

    body = '{"Name": "Nuit & Été", "PlatformId": 1}'
    created = agent.call("Safeguard_Execute", method="POST", path="/v4/Assets", body=body)
    assert vault.control("rows", collection="Assets")[-1]["Name"] == "Nuit & Été"
    assert agent.get("/v4/Assets", "filter=Name contains 'Été'&fields=Id") == [{"Id": data(created)["Id"]}]

    assert agent.attempt("Safeguard_Execute", method="GET", path="/v4/Users/999").is_error
    assert agent.get("/v4/Me")["Name"] == "admin"


@pytest.mark.skipif(not REAL_SPECS, reason="../shared/data is missing, so every test ran on the built-in specs")
def test_the_catalog_holds_every_operation_of_the_real_specs(safeguard):
    agent = safeguard()
    listings = (text(agent.call("Safeguard_Discover", service=name)) for name in ["Core", "Appliance", "Notification"])
    assert sum(int(re.search(r" of (\d+)", listing)[1]) for listing in listings) == 1068


def test_every_listed_resource_and_prompt_can_be_fetched(safeguard):
    agent = safeguard()
    resources, prompts = agent.ask_server("list_resources").resources, agent.ask_server("list_prompts").prompts
    assert resources and prompts
    for resource in resources:
        assert agent.ask_server("read_resource", resource.uri).contents[0].text, resource.uri
    for prompt in prompts:
        arguments = {argument.name: "web-01" for argument in prompt.arguments or []}
        assert agent.ask_server("get_prompt", prompt.name, arguments).messages[0].content.text, prompt.name


def test_a_checked_out_password_is_only_in_the_block_for_the_user(safeguard, vault):
    agent = safeguard(SALLYPORT_CREDENTIALS="inline")
    request = agent.open_request()
    result = agent.call("Safeguard_RetrieveCredential", kind="access-request-password", accessRequestId=request)
    assert [block.annotations.audience for block in result.content if CANARY in block.text] == [["user"]]
    agent.call("Safeguard_CloseAccessRequest", requestId=request)
    assert [row["State"] for row in vault.control("rows", collection="AccessRequests")] == ["Complete"]


@pytest.mark.parametrize(
    ("answer", "agrees"),
    [(accept(confirm=True), True), (accept(confirm=False), False), (ElicitResult(action="decline"), False)],
    ids=["yes", "no", "declined"],
)
def test_a_delete_is_sent_only_after_a_yes(safeguard, vault, transport, era, answer, agrees):
    agent = safeguard(answer, SALLYPORT_CONFIRM="deletes")
    result = agent.attempt("Safeguard_Execute", method="DELETE", path="/v4/Users/6")

    # With no session, a server has no way to put a question to a legacy client.
    can_ask = (transport, era) != ("http", LEGACY)
    assert ['Delete user "contractor"' in question.message for question in agent.questions] == [True] * can_ask
    assert [request["method"] for request in vault.received()].count("DELETE") == (agrees and can_ask)
    assert result.is_error != (agrees and can_ask), text(result)


def test_a_credential_link_is_also_offered_by_url_elicitation(safeguard, transport, era):
    agent = safeguard(accept())
    request = agent.open_request()
    result = agent.call("Safeguard_RetrieveCredential", kind="access-request-password", accessRequestId=request)
    assert link_in(result) and CANARY not in result.model_dump_json()
    if (transport, era) != ("http", LEGACY):
        questions = harness.eventually("the person is asked", lambda: agent.questions)
        assert [question.url for question in questions] == [link_in(result)]


def test_a_missing_host_is_asked_for(simulators, vault, era, tmp_path):
    env = simulators.safeguard_env("admin")
    del env["SAFEGUARD_HOST"]
    with connect(stdio(["safeguard"], env, tmp_path), era, answer=accept(host=vault.host)) as agent:
        assert vault.host in text(agent.call("Safeguard_Connect"))
        assert len(agent.questions) == 1


def test_a_device_sign_in_is_elicited_and_ends_with_the_client(simulators, vault, era, page, tmp_path):
    vault.control("configure", device_auto_approve=False)
    with connect(stdio(["safeguard"], simulators.safeguard_env(), tmp_path), era, answer=accept()) as agent:
        connecting = agent.portal.start_task_soon(agent.client.call_tool, "Safeguard_Connect", {})
        question = harness.eventually("the person is asked", lambda: agent.questions)[0]
        page.goto(re.search(r"https://\S+\w", question.message)[0])
        sign_in(page, "operator")
        connecting.result()
        harness.eventually("the device has its token", lambda: vault.control("stats")["live_tokens"])
        assert agent.get("/v4/Me")["Name"] == "operator"
    assert vault.control("stats")["live_tokens"] == 0


def test_every_safeline_result_fits_its_output_schema(simulators, transport, era, keep, tmp_path):
    more = "tools: [get_attack_records, get_attack_record, get_sites, get_statistics]"
    if transport == "stdio":
        server = stdio(["safeline", "--stdio", "--config", simulators.safeline_config(more)], {}, tmp_path)
    else:
        server = keep(simulators.serve_safeline(more=more)).mcp_url
    agent = keep(connect(server, era))
    record = agent.call("get_attack_records", instance_id="demo").structured_content["records"][0]

    tools = agent.tools()
    assert len(tools) == 5
    for name, tool in tools.items():
        # The SDK raises if a tool has this schema and its result does not fit.
        assert tool.output_schema, name
        known = {"instance_id": "demo", "event_id": record["event_id"]}
        result = agent.call(name, **{argument: known[argument] for argument in tool.input_schema["required"]})
        assert result.structured_content["source"]["display_name"] == "Demo WAF", name

    assert agent.call("get_attack_events", instance_id="demo", page=99).structured_content["nodes"] == []
    assert agent.attempt("get_attack_events", instance_id="another").is_error
