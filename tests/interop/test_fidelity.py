"""One Identity's own clients sign in to the simulator and read from it, and their tools all exist in ours."""

import re
from pathlib import Path

import pytest
from agent import LEGACY, connect, stdio, text
from pysafeguard import DeviceCodeAuth, PasswordAuth, PkceAuth, SafeguardClient, SafeguardError, Service

from harness import CANARY, PASSWORD, REAL_SPECS, eventually

VENDOR = Path(__file__).parent / "node_modules/@oneidentity/safeguard-mcp-linux-x64/safeguard-mcp"


@pytest.fixture
def pysafeguard(vault, monkeypatch):
    # `requests` lets these overrule a session's own CA file.
    for name in ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"]:
        monkeypatch.delenv(name, raising=False)
    return lambda auth: SafeguardClient(vault.host, auth, verify=vault.ca_file)


@pytest.mark.parametrize(
    ("auth", "behaviour"),
    [
        (PkceAuth("local", "admin", PASSWORD), {}),
        (PkceAuth("local", "admin", PASSWORD, "123456"), {"second_factor": True}),
        (DeviceCodeAuth(lambda _prompt: None, polling_interval=1), {}),
    ],
    ids=["pkce", "second-factor", "device-code"],
)
def test_pysafeguard_signs_in_reads_and_signs_out(pysafeguard, vault, auth, behaviour):
    vault.control("configure", **behaviour)
    with pysafeguard(auth) as client:
        assert client.get(Service.CORE, "Me").json()["Name"] == "admin"
        query = {"filter": "Name ieq 'WEB-01'", "fields": "Id,Name"}
        assert client.get(Service.CORE, "Assets", params=query).json() == [{"Id": 1, "Name": "web-01"}]
        assert client.get(Service.APPLIANCE, "Version").json()["Major"] == 8
        assert client.token_lifetime_remaining > 0
    assert vault.control("stats")["live_tokens"] == 0


@pytest.mark.parametrize(
    ("auth", "cause"),
    [(PkceAuth("local", "admin", "wrong"), "(?i)password"), (PasswordAuth("local", "admin", PASSWORD), "not allowed")],
    ids=["wrong-password", "grant-turned-off"],
)
def test_pysafeguard_understands_a_refused_sign_in(pysafeguard, auth, cause):
    with pytest.raises(SafeguardError) as refusal:
        pysafeguard(auth).login()
    assert re.search(cause, f"{refusal.value} {refusal.value.response_body}")


@pytest.mark.skipif(not REAL_SPECS, reason="../shared/data is missing, and the built-in specs lack these lists")
def test_derived_lists_name_the_stored_rows(pysafeguard):
    with pysafeguard(PkceAuth("local", "admin", PASSWORD)) as client:
        for view, condition, expected in [
            ("Identities", "PrincipalKind eq 'Group' and Name eq 'Operations'", 101),
            ("Identities", "PrincipalKind eq 'User' and Name eq 'admin'", 1),
            ("PolicyAccounts", "Name eq 'postgres'", 2),
            ("PolicyAssets", "Name eq 'web-01'", 1),
        ]:
            rows = client.get(Service.CORE, view, params={"filter": condition}).json()
            assert [row["Id"] for row in rows] == [expected], view

        terms = {"AccountId": 1, "AssetId": 1, "ReasonComment": "Maintenance"}
        opened = client.post(Service.CORE, "AccessRequests", json=terms).json()["Id"]
        for role, expected in [("Requester", [opened]), ("Reviewer", [])]:
            assert [row["Id"] for row in client.get(Service.CORE, f"Me/ActionableRequests/{role}").json()] == expected


@pytest.fixture
def vendor(simulators, keep, tmp_path):
    """Starts safeguard-mcp. With no user it signs in by device code."""
    if not VENDOR.exists():
        pytest.skip("@oneidentity/safeguard-mcp-linux-x64 could not be installed here")

    def vendor(user="admin"):
        env = {"SSL_CERT_FILE": simulators.safeguard.ca_file, "ASPNETCORE_URLS": "http://127.0.0.1:0"}
        env |= simulators.safeguard_env(user) | {"HOME": str(tmp_path)}
        return keep(connect(stdio([], env, tmp_path, VENDOR), LEGACY))

    return vendor


@pytest.fixture
def ours(simulators, keep, tmp_path):
    return keep(connect(stdio(["safeguard"], simulators.safeguard_env("admin"), tmp_path), LEGACY))


@pytest.mark.parametrize("user", ["admin", None], ids=["pkce", "device-code"])
def test_the_vendors_server_signs_in_and_loads_the_catalog(vendor, vault, user):
    theirs = vendor(user)
    assert theirs.get("/v4/Me")["Name"] == "admin"
    discover = {"search": "UserGroups"}
    eventually("it has a catalog", lambda: "/v4/UserGroups" in text(theirs.attempt("Safeguard_Discover", **discover)))
    theirs.call("Safeguard_Disconnect")
    assert vault.control("stats")["live_tokens"] == 0


def test_the_vendors_server_checks_a_password_out_and_in(vendor, vault):
    theirs = vendor()
    request = theirs.open_request()
    result = theirs.call("Safeguard_RetrieveCredential", kind="access-request-password", accessRequestId=request)
    assert CANARY in text(result)
    theirs.call("Safeguard_CloseAccessRequest", requestId=request)
    assert [row["State"] for row in vault.control("rows", collection="AccessRequests")] == ["Complete"]


def test_both_servers_read_the_same_data(vendor, ours):
    theirs = vendor()
    for path, query in [
        ("/v4/Users", "fields=Id,Name&orderby=-Name&limit=3"),
        ("/v4/AssetAccounts", "filter=Name eq 'root'&fields=Id,Asset.Name"),
        ("/v4/Assets/2", "fields=Id,Name,NetworkAddress"),
    ]:
        assert theirs.get(path, query) == ours.get(path, query) != [], path


def kinds(schema):
    """Without `null`: an argument that is null counts as absent in both servers."""
    return ({schema["type"]} if isinstance(schema["type"], str) else set(schema["type"])) - {"null"}


def test_every_tool_argument_and_resource_of_the_vendors_exists_in_ours(vendor, ours):
    theirs, our_tools = vendor(), ours.tools()
    their_tools = theirs.tools()
    assert their_tools and their_tools.keys() <= our_tools.keys()
    for name, tool in their_tools.items():
        our_arguments = our_tools[name].input_schema.get("properties", {})
        for argument, schema in tool.input_schema["properties"].items():
            assert argument in our_arguments and kinds(schema) <= kinds(our_arguments[argument]), (name, argument)

    their_uris, our_uris = ({r.uri for r in agent.ask_server("list_resources").resources} for agent in (theirs, ours))
    assert their_uris and their_uris <= our_uris


def test_a_null_that_the_vendors_schema_allows_is_taken_as_absent(ours):
    assert ours.open_request(assetId=None, durationDays=None, durationMinutes=None, reasonCodeId=None)


def test_an_argument_that_only_our_schema_requires_is_one_that_the_vendor_demands_too(vendor, ours):
    theirs, our_tools = vendor(), ours.tools()
    stricter = [
        (name, argument)
        for name, tool in theirs.tools().items()
        for argument in our_tools[name].input_schema.get("required", [])
        if argument not in tool.input_schema.get("required", [])
    ]
    assert stricter == [("Safeguard_OpenAccessRequest", "reasonComment")]
    result = theirs.attempt("Safeguard_OpenAccessRequest", accountId=1, accessRequestType="Password", durationHours=1)
    assert result.is_error and "reasoncomment" in text(result).lower(), text(result)
