"""Probes that must give the same result on both servers."""

import json
from urllib.parse import parse_qs, urlsplit

PASSWORD_REQUEST = {"accountId": 1, "accessRequestType": "password", "durationHours": 1, "reasonComment": "Patching"}
NEW_USER = {"Name": "nightshift", "PrimaryAuthenticationProvider": {"Id": -1}}
TOOLS = "Connect Disconnect Discover Schema Reference Execute OpenAccessRequest CloseAccessRequest RetrieveCredential"


def kinds(result):
    return [notice["kind"] for notice in result["meta"]["notices"]]


def listed(server):
    return {tool["name"]: tool for tool in server.client.request("tools/list")["tools"]}


def probe_connect(server):
    return server.text("Connect").replace(server.vault.host, "HOST").split(".")[0]


def probe_disconnect(server):
    failed, _ = server.tool("Disconnect")
    return failed, server.writes(), server.vault.control("stats")["live_tokens"]


def probe_tool_names(server):
    return [name for name in TOOLS.split() if f"Safeguard_{name}" in listed(server)]


def probe_resources(server):
    uris = {resource["uri"] for resource in server.client.request("resources/list")["resources"]}
    wanted = [f"safeguard://{name}" for name in ("api-overview", "query-syntax", "common-patterns", "terminology")]
    return [uri in uris and bool(server.client.request("resources/read", uri=uri)["contents"]) for uri in wanted]


def probe_discover_row(server):
    rows = server.text("Discover", search="SystemTime", method="get", service="appliance").splitlines()
    return next(row.split()[:4] for row in rows if row.startswith("GET") and "/v4/SystemTime" in row)


def probe_schema(server):
    text = server.text("Schema", path="/v4/Users")
    return text.splitlines()[0], [part in text for part in ("REQUEST BODY:", "Required:", "Name (string)")]


def probe_enum(server):
    text = server.text("Reference", topic="enum", name="accessrequeststate", pattern="CheckedOut")
    return [value in text for value in ("PasswordCheckedOut", "SshKeyCheckedOut", "PendingApproval")]


def probe_recipe(server):
    return server.tool("Reference", topic="workflows", id="backup-restore")[0], "/v4/Backups" in server.text(
        "Reference", topic="recipes", id="backup-restore"
    )


def probe_one_entity(server):
    return server.get("Users/2", "fields=Id,Name"), server.sent()


def probe_default_limit(server):
    result = server.get("/v4/Users", "fields=Id,Name")
    return result["data"], result["meta"]["paging"], kinds(result), server.sent()


def probe_next_page(server):
    first = server.get("/v4/Users", "fields=Id&orderby=Id&limit=2")
    paging = first["meta"]["paging"]
    second = server.get("/v4/Users", paging.pop("next"))
    return paging, kinds(first), second["data"], server.sent()


def probe_filter_raw_or_encoded(server):
    queries = ("filter=Name eq 'admin'&fields=Id", "?filter=Name%20eq%20%27admin%27&fields=Id")
    return [(server.get("/v4/Users", query)["data"], server.sent()) for query in queries]


def probe_count(server):
    result = server.get("/v4/Users", "count=true")
    return result["data"], result["meta"]["count"], kinds(result)


def probe_audit_defaults(server):
    server.answer_once("/AuditLog/ObjectChanges", [])
    return sorted(kinds(server.get("/v4/AuditLog/ObjectChanges"))), server.sent()


def probe_long_list(server):
    server.answer_once("/v4/Assets", [{"Id": number} for number in range(150)])
    result = server.get("/v4/Assets", "limit=200")
    return result["data"], result["meta"]["truncation"]


def probe_appliance_service(server):
    return server.get("/v4/ApplianceStatus") and server.sent()


def probe_create(server):
    created = server.result("Execute", method="post", path="/v4/Users", body=json.dumps(NEW_USER))["data"]
    return created["Id"], created["Name"], server.writes()


def probe_appliance_error(server):
    server.answer_once("/v4/Users/2", {"Code": 60094, "Message": "No such thing."}, status=404)
    failed, [text] = server.tool("Execute", method="GET", path="/v4/Users/2")
    return failed, [part in text for part in ("Safeguard API error (HTTP 404).", "No such thing.", "Code: 60094")]


def probe_calls_that_are_refused(server):
    calls = [
        {"method": "FETCH", "path": "/v4/Users"},
        {"method": "GET", "path": " "},
        {"method": "GET", "path": "/v4/Users", "format": "xml"},
        {"method": "POST", "path": "/v4/Users", "format": "csv"},
    ]
    return [(server.tool("Execute", **call)[0], server.sent()) for call in calls]


def probe_secret_route(server):
    result = server.result("Execute", method="POST", path="/v4/AccessRequests/4-2/CheckOutPassword")
    return result["data"]["error"], result["data"]["next_call"], kinds(result), server.sent()


def probe_open_and_close(server):
    opened = server.result("OpenAccessRequest", **PASSWORD_REQUEST)
    submitted = server.writes()
    closed = server.result("CloseAccessRequest", requestId=opened["data"]["Id"], comment="Done")
    actions = [(path.rsplit("/", 1)[1], body) for _, path, body in server.writes()]
    return submitted, kinds(opened)[0], closed["ok"], closed["action"], closed["request"]["State"], actions


def probe_no_entitlement(server):
    return server.tool("OpenAccessRequest", **PASSWORD_REQUEST | {"accountId": 9})[0], server.writes()


def probe_unknown_request(server):
    return server.result("CloseAccessRequest", requestId="9-9")["ok"], server.writes()


def probe_wrong_credential_arguments(server):
    calls = [{"kind": "nothing"}, {"kind": "access-request-password"}, {"kind": "generated-password", "accountId": 1}]
    return [(server.tool("RetrieveCredential", **call)[0], server.sent()) for call in calls]


def probe_exit_codes(server):
    return [
        server.command("-v")[0],
        server.command("--HELP")[0],
        server.command("logout")[0],
        server.command("--http", SAFEGUARD_HOST="")[0],
        server.command("--http", SAFEGUARD_USER="admin")[0],
        server.command("--http", BRIDGE_AUTH_CODE_TTL_SECONDS="301")[0],
    ]


def probe_login_and_logout(server):
    path = server.folder / "new/token"
    code, output = server.command("login", "--output", path)
    token = path.read_text()
    saved = code, token in output, path.stat().st_mode & 0o777, token == token.strip()
    return saved, server.command("logout", "--input", path), server.vault.control("stats")["live_tokens"]


def probe_health(server):
    status, _, text = server.fetch("GET", "/healthz")
    return status, text


def probe_oauth_metadata(server):
    issuer = json.loads(server.fetch("GET", "/.well-known/oauth-authorization-server")[2])
    resource = json.loads(server.fetch("GET", "/.well-known/oauth-protected-resource")[2])
    names = "issuer authorization_endpoint token_endpoint registration_endpoint code_challenge_methods_supported"
    return [issuer[name] for name in names.split()], resource["resource"], resource["authorization_servers"]


def probe_registration(server):
    (status, client), (refused, error) = server.register(), server.register("http://elsewhere.test/callback")
    return status, client["redirect_uris"], client["token_endpoint_auth_method"], refused, error["error"]


def probe_bad_authorization(server):
    status, headers, _ = server.authorize(response_type="token")
    query = parse_qs(urlsplit(headers["location"]).query)
    return status, query["error"], query["state"], server.authorize(client_id="unknown")[0]
