//! `/mcp`: each request's bearer is its whole identity, and the appliance is its judge.

use sallyport_test_support::{CANARY, Era, Fault, Vault, eventually, json};

use crate::{ERAS, JSON, answer, ask_who, hanging_call, reading, ready, stop, who};

#[test]
fn an_execute_is_one_request_with_the_callers_bearer_on_a_pooled_connection() {
    let vault = Vault::start();
    let server = ready(&vault, &[]);
    let connections = vault.connections();
    for (era, user) in [
        (Era::Legacy, "admin"),
        (Era::Modern, "operator"),
        (Era::Legacy, "auditor"),
    ] {
        let bearer = vault.token(user);
        let mut client = server.client(era, &bearer);
        for _ in 0..5 {
            vault.clear();
            assert_eq!(client.get("/v4/Me", "").json()["data"]["Name"], user);
            let received = vault.received();
            assert_eq!(received.len(), 1, "{received:?}");
            assert_eq!(
                received[0].headers["authorization"],
                format!("Bearer {bearer}")
            );
        }
    }
    assert_eq!(vault.connections(), connections);
}

#[test]
fn no_session_is_issued_or_needed() {
    let vault = Vault::start();
    let server = ready(&vault, &[]);
    let mut client = server.client(Era::Legacy, &vault.token("admin"));
    let called = client.post(
        "tools/call",
        reading("/v4/Me"),
        &[("mcp-session-id", "from-another-replica")],
    );
    assert!(
        called.json()["result"]["content"][0]["text"]
            .as_str()
            .unwrap()
            .contains("admin@example.com")
    );
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let bearer = format!("Bearer {}", vault.token("admin"));
    let message =
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}).to_string();
    let started = server.fetch(
        "POST",
        "/mcp",
        &[JSON, ("authorization", &bearer)],
        &message,
    );
    assert_eq!(started.json()["result"]["protocolVersion"], "2025-06-18");
    assert_eq!(started.header("mcp-session-id"), "");
    for method in ["GET", "DELETE", "PUT"] {
        let refused = server.fetch(method, "/mcp", &[("authorization", &bearer)], "");
        assert_eq!(
            (refused.status, refused.header("allow")),
            (405, "POST"),
            "{method}"
        );
    }
}

#[test]
fn a_modern_result_is_complete_and_its_headers_must_match_its_body() {
    let vault = Vault::start();
    let server = ready(&vault, &[]);
    let bearer = vault.token("admin");
    let mut client = server.client(Era::Modern, &bearer);
    for method in [
        "server/discover",
        "tools/list",
        "resources/list",
        "prompts/list",
    ] {
        let result = &client.request(method, json!({}))["result"];
        assert_eq!(result["resultType"], "complete", "{method}");
        assert!(
            result["ttlMs"].is_u64() && result["cacheScope"].is_string(),
            "{method}"
        );
    }
    let mut parameters = reading("/v4/Me");
    parameters["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": parameters})
        .to_string();
    let authorization = format!("Bearer {bearer}");
    let headers = [
        JSON,
        ("authorization", &authorization),
        ("mcp-protocol-version", "2026-07-28"),
        ("mcp-method", "tools/call"),
        ("mcp-name", "Safeguard_Discover"),
    ];
    let refused = server.fetch("POST", "/mcp", &headers, &message);
    assert_eq!(
        (refused.status, refused.json()["error"]["code"].as_i64()),
        (400, Some(-32020))
    );
    assert!(vault.received().is_empty());
}

#[test]
fn a_request_without_a_bearer_is_challenged_and_sends_nothing() {
    let vault = Vault::start();
    let server = ready(&vault, &[]);
    let challenge = format!(
        "Bearer resource_metadata=\"{}/.well-known/oauth-protected-resource/mcp\"",
        server.url
    );
    let token = vault.token("admin");
    let (basic, two_words) = (format!("Basic {token}"), format!("Bearer {token} more"));
    for header in [
        None,
        Some("Bearer"),
        Some(token.as_str()),
        Some(&basic),
        Some(&two_words),
    ] {
        let headers = Vec::from_iter(header.map(|value| ("authorization", value)));
        let refused = ask_who(&server, "", &headers);
        assert_eq!(
            (refused.status, refused.header("www-authenticate")),
            (401, challenge.as_str()),
            "{header:?}"
        );
    }
    assert_eq!(
        server
            .fetch("GET", &format!("/mcp?access_token={token}"), &[], "")
            .status,
        401
    );
    assert!(vault.received().is_empty());
    assert_eq!(
        ask_who(
            &server,
            "",
            &[("authorization", &format!("bearer {token}"))]
        )
        .status,
        200
    );
}

#[test]
fn a_bearer_that_the_appliance_rejects_is_challenged_even_after_it_once_worked() {
    let vault = Vault::start();
    let server = ready(&vault, &[]);
    let revoked = vault.token("admin");
    assert_eq!(who(&server, &revoked), "admin");
    vault.revoke(&revoked);
    for era in ERAS {
        for bearer in [revoked.as_str(), "invented"] {
            // Progress must not open a stream, and so settle on 200, before the appliance has spoken.
            let mut parameters = reading("/v4/Me");
            parameters["_meta"]["progressToken"] = "steps".into();
            let refused = server
                .client(era, bearer)
                .post("tools/call", parameters, &[]);
            let challenge = refused.header("www-authenticate");
            assert_eq!(refused.status, 401, "{era:?}");
            assert!(
                challenge.contains("resource_metadata=")
                    && challenge.contains("error=\"invalid_token\"")
            );
            assert!(!refused.body.contains(bearer));
        }
    }
}

#[test]
fn a_missing_permission_is_a_tool_error_and_no_challenge() {
    let vault = Vault::start();
    let server = ready(&vault, &[]);
    vault.inject(Fault::on(
        "/v4/Me",
        1,
        answer(
            403,
            r#"{"Code": 60108, "Message": "Authorization is required."}"#,
        ),
    ));
    let response = ask_who(&server, &vault.token("operator"), &[]);
    assert_eq!(
        (
            response.status,
            response.json()["result"]["isError"].as_bool()
        ),
        (200, Some(true))
    );
}

#[test]
fn the_log_names_a_user_only_once_the_appliance_has_accepted_the_bearer() {
    let vault = Vault::start();
    let server = ready(&vault, &[]);
    let bearer = vault.token("operator");
    let discover = || {
        server
            .client(Era::Modern, &bearer)
            .call("Safeguard_Discover", json!({"search": "users"}))
    };
    discover().ok();
    // Anyone may read the status, so that proves nothing.
    server
        .client(Era::Modern, &bearer)
        .get("/v4/Status", "")
        .ok();
    who(&server, &bearer);
    discover().ok();
    vault.revoke(&bearer);
    ask_who(&server, &bearer, &[]);
    discover().ok();
    let log = stop(server);
    let labels: Vec<_> = log
        .split("caller=\"")
        .skip(1)
        .filter_map(|rest| rest.split(':').next())
        .collect();
    assert_eq!(
        labels,
        [
            "unverified",
            "unverified",
            "user",
            "user",
            "unverified",
            "unverified"
        ],
        "{log}"
    );
    assert!(log.contains("user:operator"), "{log}");
}

#[test]
fn a_client_that_hangs_up_cancels_the_upstream_request() {
    let vault = Vault::start();
    let server = ready(&vault, &[("SALLYPORT_TIMEOUT_SECONDS", "1000")]);
    for era in ERAS {
        drop(hanging_call(&vault, &server, era, &vault.token("admin")));
        eventually("the appliance sees the request end", || {
            vault.in_flight() == 0
        });
    }
    eventually("both are logged", || {
        server
            .process
            .log()
            .matches("outcome=\"cancelled\"")
            .count()
            == 2
    });
}

#[test]
fn sixty_four_clients_as_two_users_never_get_each_others_answers() {
    const CLIENTS: usize = 64;
    const CALLS_EACH: usize = 10_000_usize.div_ceil(CLIENTS);
    let vault = Vault::start();
    let audit = vault.program.path("audit.jsonl");
    let log_file = vault.program.path("server.log");
    let variables = [
        ("SALLYPORT_LOG_LEVEL", "trace"),
        ("SALLYPORT_AUDIT_FILE", &audit),
        ("SALLYPORT_LOG_FILE", &log_file),
    ];
    let server = ready(&vault, &variables);
    let users = ["admin", "operator"].map(|user| (user, vault.token(user)));
    let url = &server.url;
    std::thread::scope(|scope| {
        for number in 0..CLIENTS {
            let (user, bearer) = &users[number % 2];
            scope.spawn(move || {
                let mut client =
                    sallyport_test_support::Client::http(url, ERAS[number / 2 % 2], bearer);
                // Each user asks in a way of their own, so the appliance can tell whose bearer belongs with it.
                let query = if *user == "admin" {
                    "fields=Name"
                } else {
                    "fields=Name,Id"
                };
                for _ in 0..CALLS_EACH {
                    assert_eq!(client.get("/v4/Me", query).json()["data"]["Name"], *user);
                }
            });
        }
    });
    let received = vault.received();
    assert_eq!(received.len(), CLIENTS * CALLS_EACH);
    for request in received {
        let (_, bearer) = &users[usize::from(request.query.contains("Id"))];
        assert_eq!(request.headers["authorization"], format!("Bearer {bearer}"));
    }
    let console = stop(server);
    assert_eq!(
        console.matches("caller=\"user:operator\"").count(),
        CLIENTS * CALLS_EACH / 2
    );
    for log in [
        console,
        std::fs::read_to_string(audit).unwrap(),
        std::fs::read_to_string(log_file).unwrap(),
    ] {
        assert!(log.contains("user:admin") && !log.contains(CANARY));
        assert!(
            users
                .iter()
                .flat_map(|(_, bearer)| bearer.split('.'))
                .all(|part| !log.contains(part))
        );
    }
}
