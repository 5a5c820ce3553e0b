"""Probes that give another result on Sallyport. Each names the words with which docs/migration.md says so."""

import json
import re

from alike import NEW_USER, PASSWORD_REQUEST, kinds, listed

from harness import CANARY

# Rows of the migration page that no probe can show on both servers, each with the reason.
UNPROBED = {
    "An upload's bytes come from a file": "the vendor's server has no argument for a file",
    "Sign-in returns its URL at once": "the vendor's call would wait for five minutes",
    "CBC suites, TLS before 1.2": "the vendor's server takes what the system's OpenSSL takes",
    "`HTTPS_PROXY` and `NO_PROXY` count only": "it concerns the name `sallyport`; see tests/interop/test_proxy.py",
    "`--http` listens on": "a fixed port may be taken",
    "OAuth tokens are sealed": "the sign-in flows differ before a token is issued; see tests/http/sealed.rs",
}
DIFFERENCES = []
INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}},
}


def differs(words, vendor, ours):
    def register(probe):
        DIFFERENCES.append((probe, words, vendor, ours))
        return probe

    return register


def bearer(server):
    return {"authorization": f"Bearer {server.vault.token()}"}


@differs("A credential comes as a link", vendor=True, ours=False)
def credential_reaches_the_model(server):
    request = server.result("OpenAccessRequest", **PASSWORD_REQUEST)["data"]["Id"]
    return CANARY in server.text("RetrieveCredential", kind="access-request-password", accessRequestId=request)


@differs("confirms dangerous requests", vendor=1, ours=0)
def deletes_sent_unasked(server):
    server.tool("Execute", method="POST", path="/v4/Users/BatchDelete", body="[6]")
    return len(server.writes())


@differs("Execute calls no secret route", vendor=1, ours=0)
def sessions_launched_by_execute(server):
    server.tool("Execute", method="POST", path="/v4/AccessRequests/4-2/InitializeSession", body="{}")
    return len(server.writes())


@differs("Secret fields are", vendor=True, ours=False)
def secret_field_reaches_the_model(server):
    server.answer_once("/v4/Assets/1", {"Id": 1, "ConnectionProperties": {"ServiceAccountPassword": CANARY}})
    return CANARY in server.text("Execute", method="GET", path="/v4/Assets/1")


@differs("A write replies with the id", vendor=True, ours=False)
def write_gives_the_whole_entity(server):
    return (
        "PrimaryAuthenticationProvider"
        in server.result("Execute", method="POST", path="/v4/Users", body=json.dumps(NEW_USER))["data"]
    )


@differs("leaves out empty members", vendor=True, ours=False)
def opened_request_has_nulls(server):
    return None in server.result("OpenAccessRequest", **PASSWORD_REQUEST)["data"].values()


@differs("A PUT that would erase", vendor=1, ours=0)
def partial_puts_sent(server):
    server.tool("Execute", method="PUT", path="/v4/Users/2", body=json.dumps(NEW_USER | {"Id": 2}))
    return len(server.writes())


@differs("A misspelt or misplaced query option", vendor=1, ours=0)
def misspelt_options_sent(server):
    server.tool("Execute", method="GET", path="/v4/Users", query="fitler=Id eq 1")
    return len(server.sent())


@differs("Discover gives ten rows", vendor=True, ours=False)
def discover_gives_over_ten_rows(server):
    return len(re.findall(r"(?m)^\s*(GET|POST|PUT|DELETE) +Core ", server.text("Discover", search="users"))) > 10


@differs("Credential history covers all time", vendor=False, ours=True)
def history_has_a_start(server):
    arguments = {"kind": "personal-account-password-history", "accountId": 1}
    client = server.start(SALLYPORT_CREDENTIALS="inline")
    client.request("tools/call", name="Safeguard_RetrieveCredential", arguments=arguments)
    return "startDate" in server.sent("/Passwords")[0][2]


@differs("An unexpanded `${...}`", vendor=0, ours=2)
def exit_code_with_a_placeholder(server):
    return server.command(SAFEGUARD_PROVIDER="local", SAFEGUARD_USER="admin", SAFEGUARD_PASSWORD="${input:pw}")[0]


@differs("There is no log file", vendor=True, ours=False)
def log_lies_beside_the_binary(server):
    server.get("/v4/Users/2")
    return (server.folder / "safeguard-mcp.log").exists()


@differs("written to a journal", vendor=False, ours=True)
def change_is_journalled(server):
    server.result("Execute", method="POST", path="/v4/Users", body=json.dumps(NEW_USER))
    return any(path.is_file() for path in (server.simulators.folder / "state").rglob("*"))


@differs("`Host` and `Origin` are checked", vendor=200, ours=403)
def status_for_a_foreign_origin(server):
    return server.fetch("POST", "/mcp", INITIALIZE, origin="https://elsewhere.test", **bearer(server))[0]


@differs("OAuth client ids differ", vendor=True, ours=False)
def client_id_expires(server):
    return bool(server.register()[1].get("client_id_expires_at"))


@differs("Redirects beyond loopback must be listed", vendor=201, ours=400)
def status_for_an_unlisted_redirect(server):
    return server.register("https://app.test/callback", origin="https://app.test")[0]


@differs("`/authorize` shows a consent page", vendor=302, ours=200)
def status_of_authorize(server):
    return server.authorize()[0]


@differs("The size cap also holds for objects", vendor=True, ours=False)
def large_object_comes_whole(server):
    server.answer_once("/v4/Assets/1", {"Id": 1, "Description": "word " * 20_000})
    return len(server.text("Execute", method="GET", path="/v4/Assets/1")) > 100_000


@differs("reply with a web page", vendor=False, ours=True)
def web_page_is_an_error(server):
    server.answer_once("/v4/Users/2", "<html>Maintenance</html>", content_type="text/html")
    return server.tool("Execute", method="GET", path="/v4/Users/2")[0]


@differs("A query inside `path` is honoured", vendor={}, ours={"fields": "Id"})
def query_from_the_path(server):
    server.get("/v4/Users/2?fields=Id")
    return server.sent()[0][2]


@differs("always has `v4` in its path", vendor="/service/Notification/Status", ours="/service/notification/v4/Status")
def path_of_a_notification_call(server):
    server.tool("Execute", method="GET", path="/v4/Status")
    return server.sent("/Status")[0][1]


@differs("first checks the policy's rules", vendor=1, ours=0)
def requests_sent_against_the_policy(server):
    server.tool("OpenAccessRequest", **PASSWORD_REQUEST | {"accountId": 3})
    return len(server.writes())


@differs("sends 90 minutes as 1 hour 30", vendor=90, ours=30)
def minutes_sent(server):
    server.tool("OpenAccessRequest", **PASSWORD_REQUEST | {"durationHours": 0, "durationMinutes": 90})
    return server.writes()[0][2]["RequestedDurationMinutes"]


@differs("are marked destructive", vendor=[False, False], ours=[True, True])
def marked_destructive(server):
    tools = listed(server)
    return [tools[f"Safeguard_{name}"]["annotations"]["destructiveHint"] for name in ("Execute", "RetrieveCredential")]


@differs("of a read get a notice", vendor=False, ours=True)
def unknown_argument_gets_a_notice(server):
    return bool(kinds(server.get("/v4/Users/2", colour="blue")))


@differs("A missing or rejected bearer gets 401", vendor=200, ours=401)
def status_without_a_bearer(server):
    return server.fetch("POST", "/mcp", INITIALIZE)[0]


@differs("`state` and `resource` are optional", vendor=True, ours=False)
def missing_state_is_an_error(server):
    return "error=" in server.authorize(state="")[1].get("location", "")
