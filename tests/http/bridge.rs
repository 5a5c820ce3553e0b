//! The OAuth bridge's contract with clients. Each step lands on another replica.

use sallyport_test_support::{CANARY, Fault, FaultKind, Value, Vault, json};

use crate::{
    JSON, answer, ask_who, ready,
    sign_in::{
        CALLBACK, CHALLENGE, FORM, Fleet, PUBLIC, REDIRECT, STATE, VERIFIER, assert_error,
        authorize, grant, parameter,
    },
    stop, who,
};

#[test]
fn a_sign_in_completes_across_replicas_and_a_restart() {
    let mut fleet = Fleet::sealed();
    let client_id = fleet.client_id("Editor");
    let departure = fleet.allow(&authorize(
        &client_id,
        &[("primaryProviderID", "corp"), ("scope", "anything")],
    ));
    assert!(
        departure
            .login
            .starts_with(&format!("https://{}/RSTS/Login?", fleet.vault.host()))
    );
    let upstream = [
        "client_id",
        "redirect_uri",
        "code_challenge_method",
        "primaryProviderID",
        "scope",
    ];
    assert_eq!(
        upstream.map(|name| parameter(&departure.login, name)),
        [PUBLIC, CALLBACK, "S256", "corp", ""]
    );
    assert_ne!(parameter(&departure.login, "state"), STATE);
    assert_ne!(parameter(&departure.login, "code_challenge"), CHALLENGE);

    let callback = fleet.log_in(&departure, "operator");
    let before_restart = stop(fleet.replicas.remove(0));
    fleet.replicas.insert(
        0,
        ready(
            &fleet.vault,
            &[
                ("MCP_PUBLIC_URL", PUBLIC),
                ("SALLYPORT_SEAL_KEY_FILE", "seal.key"),
            ],
        ),
    );
    let back = fleet.come_back(&callback, &departure.cookie);
    let location = back.header("location");
    assert!(
        back.status == 302 && location.starts_with(&format!("{REDIRECT}?code=")),
        "{location}"
    );
    assert_eq!(
        [parameter(location, "state"), parameter(location, "iss")],
        [STATE, PUBLIC]
    );
    assert!(fleet.vault.received().is_empty());

    let code = parameter(location, "code");
    let issued = fleet.redeem(&client_id, &code, &[]);
    assert_eq!(
        [issued.header("cache-control"), issued.header("pragma")],
        ["no-store", "no-cache"]
    );
    let issued = issued.json();
    let token = issued["access_token"].as_str().unwrap();
    assert!(issued["token_type"] == "Bearer" && issued.get("refresh_token").is_none());
    assert!((80_000..=86_400).contains(&issued["expires_in"].as_u64().unwrap()));
    assert!(!fleet.vault.is_valid(token));
    assert_eq!(who(fleet.next(), token), "operator");
    for log in fleet.replicas.into_iter().map(stop).chain([before_restart]) {
        assert!(
            [CANARY, VERIFIER, &code]
                .iter()
                .all(|secret| !log.contains(secret)),
            "{log}"
        );
    }
}

#[test]
fn the_challenge_leads_to_metadata_that_names_every_endpoint() {
    let fleet = Fleet::plain(&[]);
    let refused = ask_who(fleet.next(), "", &[]);
    let path = refused
        .header("www-authenticate")
        .split('"')
        .nth(1)
        .unwrap()
        .strip_prefix(PUBLIC)
        .unwrap();
    let resource = |url: &str| {
        json!({"resource": url, "authorization_servers": [PUBLIC], "bearer_methods_supported": ["header"],
            "resource_signing_alg_values_supported": ["RS256"]})
    };
    let server = json!({
        "issuer": PUBLIC,
        "authorization_endpoint": "https://mcp.test/authorize",
        "token_endpoint": "https://mcp.test/token",
        "registration_endpoint": "https://mcp.test/register",
        "response_types_supported": ["code"],
        "grant_types_supported": ["authorization_code"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none"],
        "authorization_response_iss_parameter_supported": true,
    });
    for (path, expected) in [
        (path, resource("https://mcp.test/mcp")),
        ("/.well-known/oauth-protected-resource", resource(PUBLIC)),
        ("/.well-known/oauth-authorization-server", server),
    ] {
        let found = fleet.next().fetch("GET", path, &[], "");
        assert_eq!(found.json(), expected, "{path}");
        let headers =
            ["access-control-allow-origin", "cache-control", "vary"].map(|name| found.header(name));
        assert_eq!(headers, ["*", "public, max-age=300", "Host"]);
    }
    for (path, methods, seconds) in [
        (path, "GET, OPTIONS", "300"),
        ("/register", "POST, OPTIONS", "3600"),
        ("/token", "POST, OPTIONS", "3600"),
    ] {
        let allowed = fleet
            .next()
            .fetch("OPTIONS", path, &[("origin", "https://app.test")], "");
        let headers = ["allow-origin", "allow-methods", "max-age"];
        let headers = headers.map(|name| allowed.header(&format!("access-control-{name}")));
        assert_eq!(
            (allowed.status, headers),
            (204, ["*", methods, seconds]),
            "{path}"
        );
        assert_eq!(
            fleet.next().fetch("DELETE", path, &[], "").status,
            405,
            "{path}"
        );
    }
}

#[test]
fn only_true_disables_the_bridge_and_bearers_still_work() {
    let vault = Vault::start();
    for (value, is_off) in [("TRUE", true), ("false", false), ("1", false)] {
        let server = ready(&vault, &[("BRIDGE_DISABLED", value)]);
        for path in [
            "/.well-known/oauth-protected-resource",
            "/register",
            "/authorize",
            "/authorize/callback",
            "/token",
        ] {
            assert_eq!(
                server.fetch("GET", path, &[], "").status == 404,
                is_off,
                "{value} {path}"
            );
        }
        let challenge = ask_who(&server, "", &[])
            .header("www-authenticate")
            .to_owned();
        assert!(
            challenge.starts_with("Bearer ") && challenge.contains("resource_metadata") != is_off,
            "{challenge}"
        );
        assert_eq!(who(&server, &vault.token("admin")), "admin");
        assert_eq!(stop(server).contains("BRIDGE_DISABLED"), value == "1");
    }
}

#[test]
fn a_registration_is_a_public_client_with_well_formed_redirects() {
    let fleet = Fleet::plain(&[]);
    let created = fleet.register("Editor", REDIRECT);
    let mut client = created.json();
    assert_eq!(
        (created.status, created.header("cache-control")),
        (201, "no-store")
    );
    assert!(
        client["client_id"]
            .take()
            .as_str()
            .unwrap()
            .starts_with("mcp-client-")
    );
    assert!(client["client_id_issued_at"].take().is_u64());
    let expected = json!({
        "client_id": null, "client_id_issued_at": null, "client_id_expires_at": 0, "client_secret_expires_at": 0,
        "client_name": "Editor", "redirect_uris": [REDIRECT], "token_endpoint_auth_method": "none",
        "grant_types": ["authorization_code"], "response_types": ["code"],
    });
    assert_eq!(client, expected);

    let good = json!({"redirect_uris": [REDIRECT]}).to_string();
    for (kind, body) in [(FORM, good.as_str()), (JSON, ""), (JSON, "{"), (JSON, "[]")] {
        assert_error(
            &fleet.next().fetch("POST", "/register", &[kind], body),
            400,
            "invalid_client_metadata",
        );
    }
    let malformed = [
        "/callback",
        "http://localhost/#part",
        "editor://done",
        "http://localhost@app.test/",
    ];
    let lists = [
        Value::Null,
        json!([]),
        json!([7]),
        json!(REDIRECT),
        json!(vec![REDIRECT; 17]),
    ];
    for uris in malformed.map(|uri| json!([uri])).into_iter().chain(lists) {
        let body = json!({"redirect_uris": uris}).to_string();
        assert_error(
            &fleet.next().fetch("POST", "/register", &[JSON], &body),
            400,
            "invalid_redirect_uri",
        );
    }
}

#[test]
fn an_https_redirect_needs_the_operators_list_whatever_the_origin_says() {
    let vault = Vault::start();
    let (by_default, listed) = (
        ready(&vault, &[]),
        ready(
            &vault,
            &[("BRIDGE_ALLOWED_REDIRECTS", "https://app.test/done")],
        ),
    );
    for (uri, expected) in [
        ("http://127.0.0.1:33418/", [201, 201]),
        ("http://[::1]/done", [201, 201]),
        ("https://claude.ai/api/mcp/auth_callback", [201, 400]),
        ("https://vscode.dev/redirect", [201, 400]),
        ("https://app.test/done", [400, 201]),
        ("https://app.test/done/more", [400, 400]),
        ("http://app.test/done", [400, 400]),
    ] {
        let body = json!({"redirect_uris": [uri]}).to_string();
        let statuses = [&by_default, &listed].map(|server| {
            server
                .fetch(
                    "POST",
                    "/register",
                    &[JSON, ("origin", "https://app.test")],
                    &body,
                )
                .status
        });
        assert_eq!(statuses, expected, "{uri}");
    }
    // An id is not signed, so one from a laxer server is as good as a forged one.
    let body = json!({"redirect_uris": ["https://app.test/done"]}).to_string();
    let foreign = listed.fetch("POST", "/register", &[JSON], &body).json();
    let changes = [("redirect_uri", "https://app.test/done"), ("resource", "")];
    let path = authorize(foreign["client_id"].as_str().unwrap(), &changes);
    assert_eq!(
        [&by_default, &listed].map(|server| server.fetch("GET", &path, &[], "").status),
        [400, 200]
    );
}

#[test]
fn authorize_sends_an_error_only_to_a_redirect_that_the_client_registered() {
    let fleet = Fleet::plain(&[]);
    let client_id = fleet.client_id("Editor");
    let get = |change| {
        fleet
            .next()
            .fetch("GET", &authorize(&client_id, &[change]), &[], "")
    };
    for (change, error) in [
        (("client_id", ""), "invalid_request"),
        (("redirect_uri", ""), "invalid_request"),
        (
            ("client_id", "mcp-client-0123456789abcdef0123456789abcdef"),
            "unauthorized_client",
        ),
        (
            ("redirect_uri", "http://localhost:50123/other"),
            "unauthorized_client",
        ),
        (
            ("redirect_uri", "https://claude.ai/api/mcp/auth_callback"),
            "unauthorized_client",
        ),
    ] {
        let page = get(change);
        assert!(
            page.status == 400 && page.header("location").is_empty() && page.body.contains(error),
            "{change:?}"
        );
    }
    for (change, error) in [
        (("response_type", "token"), "unsupported_response_type"),
        (("code_challenge", ""), "invalid_request"),
        (("code_challenge_method", "plain"), "invalid_request"),
        (("code_challenge_method", ""), "invalid_request"),
        (("resource", "https://other.test/mcp"), "invalid_target"),
    ] {
        let back = get(change);
        let location = back.header("location");
        assert!(
            back.status == 302 && location.starts_with(REDIRECT),
            "{change:?}"
        );
        assert_eq!(
            ["error", "state", "iss"].map(|name| parameter(location, name)),
            [error, STATE, PUBLIC]
        );
    }
    for change in [
        ("resource", PUBLIC),
        ("resource", "HTTPS://MCP.test/mcp/"),
        ("resource", ""),
        ("state", ""),
    ] {
        assert_eq!(get(change).status, 200, "{change:?}");
    }
}

#[test]
fn the_callback_passes_on_the_appliances_refusal() {
    let fleet = Fleet::plain(&[]);
    let departure = fleet.allow(&authorize(&fleet.client_id("Editor"), &[]));
    let state = parameter(&departure.login, "state");
    for (more, error) in [
        ("&error=access_denied&code=any", "access_denied"),
        ("", "server_error"),
    ] {
        let back = fleet.come_back(
            &format!("{CALLBACK}?state={state}{more}"),
            &departure.cookie,
        );
        let found = ["error", "state", "code"].map(|name| parameter(back.header("location"), name));
        assert_eq!(found, [error, STATE, ""]);
    }
}

#[test]
fn a_token_request_that_differs_from_its_grant_never_reaches_the_appliance() {
    for fleet in [Fleet::plain(&[]), Fleet::sealed()] {
        let (client_id, other_id) = (fleet.client_id("Editor"), fleet.client_id("Editor"));
        for (change, error) in [
            (("grant_type", ""), "invalid_request"),
            (("grant_type", "refresh_token"), "unsupported_grant_type"),
            (("code", ""), "invalid_request"),
            (("code_verifier", ""), "invalid_request"),
            (("redirect_uri", ""), "invalid_request"),
            (("client_id", ""), "invalid_request"),
            (("resource", "https://other.test"), "invalid_target"),
            (("code", "invented"), "invalid_grant"),
            (("code_verifier", CHALLENGE), "invalid_grant"),
            (
                ("redirect_uri", "http://localhost:50124/callback"),
                "invalid_grant",
            ),
            (("client_id", other_id.as_str()), "invalid_grant"),
        ] {
            let code = fleet.code(&client_id);
            fleet.vault.clear();
            assert_error(&fleet.redeem(&client_id, &code, &[change]), 400, error);
            assert!(fleet.vault.received().is_empty(), "{change:?}");
        }
        let form = grant(&client_id, &fleet.code(&client_id), &[]);
        assert_error(
            &fleet.next().fetch("POST", "/token", &[JSON], &form),
            400,
            "invalid_request",
        );
    }
}

#[test]
fn a_code_works_once_and_its_own_replica_refuses_the_repeat_unaided() {
    let fleet = Fleet::sealed_with(&[("RSTS_CLIENT_ID", "urn:example:sallyport")]);
    let client_id = fleet.client_id("Editor");
    let form = grant(&client_id, &fleet.code(&client_id), &[]);
    let redeem = |replica: usize| fleet.replicas[replica].fetch("POST", "/token", &[FORM], &form);
    fleet.vault.clear();
    assert_eq!(redeem(0).status, 200);
    assert_error(&redeem(0), 400, "invalid_grant");
    let received = fleet.vault.received();
    let sent: Value = serde_json::from_str(&received[0].body).unwrap();
    assert_eq!(received.len(), 2);
    assert_eq!(
        [&sent["client_id"], &sent["redirect_uri"]],
        ["urn:example:sallyport", CALLBACK]
    );
    assert_error(&redeem(1), 400, "invalid_grant");
}

#[test]
fn a_code_expires() {
    let fleet = Fleet::plain(&[("BRIDGE_AUTH_CODE_TTL_SECONDS", "1")]);
    let client_id = fleet.client_id("Editor");
    let code = fleet.code(&client_id);
    // Expiry counts whole seconds.
    std::thread::sleep(std::time::Duration::from_secs(2));
    fleet.vault.clear();
    assert_error(&fleet.redeem(&client_id, &code, &[]), 400, "invalid_grant");
    assert!(fleet.vault.received().is_empty());
}

#[test]
fn the_appliances_failure_is_classed_and_never_echoed() {
    let fleet = Fleet::plain(&[]);
    let client_id = fleet.client_id("Editor");
    let secret = &json!({"error": CANARY}).to_string();
    for (path, fault, status, error) in [
        ("/oauth2/token", answer(400, secret), 400, "invalid_grant"),
        ("/oauth2/token", answer(500, secret), 502, "server_error"),
        ("/oauth2/token", answer(200, CANARY), 502, "server_error"),
        ("/oauth2/token", FaultKind::Reset, 502, "server_error"),
        ("/LoginResponse", answer(403, secret), 400, "invalid_grant"),
        (
            "/LoginResponse",
            answer(200, r#"{"Status": "Needs2FA", "UserToken": "half"}"#),
            400,
            "invalid_grant",
        ),
        (
            "/LoginResponse",
            answer(200, r#"{"Status": "Success"}"#),
            502,
            "server_error",
        ),
    ] {
        let code = fleet.code(&client_id);
        fleet.vault.inject(Fault::on(path, 1, fault));
        let refused = fleet.redeem(&client_id, &code, &[]);
        assert_error(&refused, status, error);
        assert!(
            !refused.body.contains(CANARY) && !refused.body.contains("127.0.0.1"),
            "{}",
            refused.body
        );
    }
}
