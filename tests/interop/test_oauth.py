"""The SDK's own OAuth client signs in through the bridge: at one server, and at three behind round-robin nginx."""

import httpx2
import pytest
from agent import ERAS, connect
from nginx import Nginx
from person import OAuthClient, link_in, press, reveal
from playwright.sync_api import expect

from harness import CANARY, eventually, free_port


def last_bearer(vault):
    return vault.received()[-1]["headers"]["authorization"].removeprefix("Bearer ")


@pytest.mark.parametrize("era", ERAS)
def test_the_client_signs_in_and_calls_tools_as_that_user(simulators, vault, token_mode, era, page, keep):
    server, client = keep(simulators.serve_safeguard(token_mode | {"SALLYPORT_LOG_LEVEL": "trace"})), OAuthClient()
    client.authorize(server.mcp_url, page, "operator", era)

    agent = keep(connect(server.mcp_url, era, client))
    assert agent.open_request()
    assert [row["RequesterUsername"] for row in vault.control("rows", collection="AccessRequests")] == ["operator"]
    assert CANARY not in server.log()


def test_a_clients_token_does_not_work_at_the_appliance(simulators, vault, token_mode, page, keep):
    server = keep(simulators.serve_safeguard(token_mode))
    client = OAuthClient()
    client.authorize(server.mcp_url, page, "operator")

    async def token_sent():
        async with httpx2.AsyncClient(auth=client.for_server(server.mcp_url)) as http:
            return (await http.get(server.mcp_url)).request.headers["authorization"].removeprefix("Bearer ")

    token = keep(connect(server.mcp_url, auth=client)).portal.call(token_sent)
    status, _ = vault.request("GET", "/service/core/v4/Me", token=token)
    assert status == 401


@pytest.mark.parametrize("era", ERAS)
def test_a_revoked_token_makes_the_client_sign_in_again(simulators, vault, token_mode, era, page, keep):
    server, client = keep(simulators.serve_safeguard(token_mode)), OAuthClient()
    client.authorize(server.mcp_url, page, "operator", era)
    vault.control("revoke", token=last_bearer(vault))
    client.authorize(server.mcp_url, page, "admin", era)


class Cluster:
    def __init__(self, simulators, env, keep):
        port = free_port()
        env = env | {"MCP_PUBLIC_URL": f"http://127.0.0.1:{port}"}
        self._start = lambda port: keep(simulators.serve_safeguard(env, port))
        self.replicas = [self._start(free_port()) for _ in range(3)]
        self.proxy = keep(Nginx([replica.port for replica in self.replicas], port))

    def served_by(self, request):
        return eventually(f"nginx logs {request}", lambda: self.proxy.served_by(request))

    def restart_whichever_served(self, request):
        address = self.served_by(request)[-1]
        (replica,) = (replica for replica in self.replicas if replica.url == f"http://{address}")
        assert replica.stop() == 0
        self.replicas[self.replicas.index(replica)] = self._start(replica.port)


@pytest.fixture
def cluster(simulators, shared_key, keep):
    return Cluster(simulators, shared_key, keep)


@pytest.mark.parametrize("era", ERAS)
def test_a_sign_in_survives_round_robin_and_a_restart(cluster, era, page, keep):
    client, url = OAuthClient(), cluster.proxy.mcp_url
    client.authorize(url, page, "operator", era, lambda: cluster.restart_whichever_served("POST /authorize"))
    steps = ["POST /register", "GET /authorize", "POST /authorize", "GET /authorize/callback", "POST /token"]
    assert len({cluster.served_by(step)[0] for step in steps}) > 1

    agent = keep(connect(url, era, client))
    assert [agent.get("/v4/Me")["Name"] for _ in range(6)] == ["operator"] * 6
    assert len(set(cluster.served_by("POST /mcp")[-5:])) == 3


def test_a_credential_link_opens_across_replicas(cluster, page, new_page, keep):
    client, url = OAuthClient(), cluster.proxy.mcp_url
    client.authorize(url, page, "operator")
    agent = keep(connect(url, auth=client))
    request = agent.open_request()
    link = link_in(agent.call("Safeguard_RetrieveCredential", kind="access-request-password", accessRequestId=request))
    cluster.restart_whichever_served("POST /mcp")

    page = new_page()
    reveal(page, link, "operator")
    press(page, "Show Password")
    expect(page.get_by_text(CANARY)).to_be_visible()
    steps = ["GET /reveal", "POST /reveal", "GET /authorize/callback"]
    assert len({cluster.served_by(step)[-1] for step in steps}) > 1
