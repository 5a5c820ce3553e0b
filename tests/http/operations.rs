//! Starting, probing, watching and stopping the server.

use std::{io::Write, net::TcpStream};

use sallyport_test_support::{
    CANARY, Era, Fault, HttpServer, Value, Vault, eventually, fetch, json, tls,
};

use crate::{ERAS, JSON, answer, ask_who, head, open, reading, ready, rest, stop, who};

#[test]
fn a_bad_setting_ends_the_start_with_code_2_and_its_name() {
    let vault = Vault::start();
    let program = vault
        .program
        .args(&["--http"])
        .env(&[("ASPNETCORE_URLS", "http://127.0.0.1:0")]);
    let no_key = program.write("no.key", "not a key\n");
    let taken = format!("http://{}", vault.host());
    for (name, value, words) in [
        ("SAFEGUARD_HOST", "", ""),
        ("SAFEGUARD_PROVIDER", "local", ""),
        ("SAFEGUARD_USER", "admin", ""),
        ("SAFEGUARD_PASSWORD", CANARY, ""),
        ("MCP_PUBLIC_URL", "mcp.test", ""),
        ("MCP_PUBLIC_URL", "ftp://mcp.test", ""),
        ("RSTS_CLIENT_ID", "a name", ""),
        ("BRIDGE_AUTH_CODE_TTL_SECONDS", "0", ""),
        ("BRIDGE_AUTH_CODE_TTL_SECONDS", "301", ""),
        ("BRIDGE_AUTH_CODE_TTL_SECONDS", "soon", ""),
        ("BRIDGE_TRUSTED_PROXIES", "10.0.0.0/33", ""),
        ("BRIDGE_ALLOWED_REDIRECTS", "https://*.app.test/done", ""),
        ("SALLYPORT_ALLOWED_HOSTS", "*", ""),
        ("SALLYPORT_ALLOWED_ORIGINS", "app.test", ""),
        ("SALLYPORT_SEAL_KEY_FILE", &no_key, "sallyport keygen"),
        ("SALLYPORT_MAX_CALLS", "0", "--max-calls"),
        ("SALLYPORT_METRICS_LISTEN", "9464", "--metrics-listen"),
        ("SALLYPORT_TLS_CERT", "tls.crt", ""),
        (
            "ASPNETCORE_URLS",
            "https://127.0.0.1:0",
            "SALLYPORT_TLS_CERT",
        ),
        ("ASPNETCORE_URLS", "http://127.0.0.1:0/mcp", "no path"),
        ("ASPNETCORE_URLS", &taken, "cannot listen"),
    ] {
        let ended = program.env(&[(name, value)]).run("");
        let words = if words.is_empty() { name } else { words };
        assert_eq!(ended.code, Some(2), "{name}={value}: {}", ended.stderr);
        assert!(
            ended.stderr.contains(words) && !ended.stderr.contains(CANARY),
            "{name}={value}: {}",
            ended.stderr
        );
    }
}

#[test]
fn the_urls_come_from_the_flag_then_the_settings_file_then_the_variable() {
    let vault = Vault::start();
    let program = vault
        .program
        .args(&["--http"])
        .env(&[("ASPNETCORE_URLS", "http://127.0.0.1:0;http://127.0.0.2:0")]);
    let mut both = HttpServer::start(&program);
    let port = both
        .process
        .await_log("listening on http://127.0.0.2:")
        .replace("/mcp", "");
    assert_eq!(
        fetch("GET", &format!("http://127.0.0.2:{port}/healthz"), &[], "").body,
        "Healthy"
    );
    program.write("appsettings.json", r#"{"Urls": "http://127.0.0.3:0"}"#);
    assert!(
        HttpServer::start(&program)
            .url
            .starts_with("http://127.0.0.3:")
    );
    assert!(
        HttpServer::start(&program.args(&["--urls=http://127.0.0.4:0"]))
            .url
            .starts_with("http://127.0.0.4:")
    );
}

#[test]
fn the_server_is_healthy_at_once_and_ready_when_it_has_the_catalog() {
    let vault = Vault::start();
    vault.inject(Fault::on("/swagger/", usize::MAX, answer(503, "{}")));
    let server = vault.http(&[]);
    let health = server.fetch("GET", "/healthz", &[], "");
    assert_eq!((health.status, health.body.as_str()), (200, "Healthy"));
    assert_eq!(server.fetch("GET", "/readyz", &[], "").status, 503);
    vault.heal();
    eventually("it is ready", || {
        server.fetch("GET", "/readyz", &[], "").status == 200
    });
}

#[test]
fn a_catalog_that_needs_a_bearer_does_not_keep_callers_away() {
    let vault = Vault::start();
    vault.configure(|behaviour| behaviour.specs_need_token = true);
    let mut server = vault.http(&[]);
    server.process.await_log("will load after sign-in");
    assert_eq!(server.fetch("GET", "/readyz", &[], "").status, 200);
    let found = server
        .client(Era::Modern, &vault.token("admin"))
        .call("Safeguard_Discover", json!({"search": "users"}));
    assert!(found.ok().contains("/v4/Users"));
}

#[test]
fn a_callers_failed_load_of_the_catalog_leaves_the_server_ready() {
    let vault = Vault::start();
    vault.configure(|behaviour| behaviour.specs_need_token = true);
    let mut server = vault.http(&[]);
    server.process.await_log("will load after sign-in");
    let mut client = server.client(Era::Modern, &vault.token("admin"));
    let mut discover = || {
        client
            .call("Safeguard_Discover", json!({"search": "users"}))
            .text
    };
    vault.inject(Fault::on("/swagger/", usize::MAX, answer(503, "{}")));
    eventually("the load has failed", || discover().contains("HTTP 503"));
    assert_eq!(server.fetch("GET", "/readyz", &[], "").status, 200);
    vault.heal();
    eventually("a later call loads it", || discover().contains("/v4/Users"));
}

#[test]
fn a_bearer_that_is_rejected_for_the_catalog_gets_401() {
    let vault = Vault::start();
    vault.configure(|behaviour| behaviour.specs_need_token = true);
    let mut server = vault.http(&[]);
    server.process.await_log("will load after sign-in");
    for era in ERAS {
        let call = json!({"name": "Safeguard_Discover", "arguments": {"search": "users"}});
        let refused = server
            .client(era, "a-token-that-has-expired")
            .post("tools/call", call, &[]);
        assert_eq!(refused.status, 401, "{era:?}: {}", refused.body);
        assert!(
            refused.header("www-authenticate").contains("invalid_token"),
            "{era:?}"
        );
    }
    assert_eq!(server.fetch("GET", "/readyz", &[], "").status, 200);
}

#[test]
fn sigterm_closes_the_port_and_lets_a_call_under_way_finish() {
    let vault = Vault::start();
    let mut server = ready(&vault, &[]);
    let body =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": reading("/v4/Me")})
            .to_string();
    let more = format!("expect: 100-continue\r\ncontent-length: {}", body.len());
    let mut under_way = open(&server, &head(&vault.token("admin"), &more));
    // The server's "100 Continue" shows that it has taken the request.
    under_way.peek(&mut [0]).unwrap();
    let mut idle = server.client(Era::Modern, "any");
    idle.request("tools/list", json!({}));

    server.process.terminate();
    eventually("the port closes", || {
        TcpStream::connect(server.url.trim_start_matches("http://")).is_err()
    });
    under_way.write_all(body.as_bytes()).unwrap();
    assert!(rest(under_way).contains("admin@example.com"));
    assert_eq!(server.process.wait(), Some(0));
    assert!(!server.process.log().contains("still running"));
}

#[test]
fn an_https_url_serves_tls() {
    let vault = Vault::start();
    let certificate = tls::write_identity(&vault.program);
    let program = vault
        .program
        .args(&["--http", "--urls", "https://127.0.0.1:0"]);
    let program = program.env(&[
        ("SALLYPORT_TLS_CERT", "tls.crt"),
        ("SALLYPORT_TLS_KEY", "tls.key"),
    ]);
    let server = HttpServer::start(&program);
    let body =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": reading("/v4/Me")})
            .to_string();
    let post = |headers: &[(&str, &str)]| {
        tls::exchange(
            "POST",
            &format!("{}/mcp", server.url),
            &certificate,
            headers,
            &body,
        )
    };
    assert!(post(&[JSON]).contains("resource_metadata=\"https://127.0.0.1:"));
    let bearer = format!("Bearer {}", vault.token("admin"));
    assert!(post(&[JSON, ("authorization", &bearer)]).contains("admin@example.com"));

    program.write("tls.crt", vault.ca_pem());
    let mismatched = program.run("");
    assert!(
        mismatched.code == Some(2) && mismatched.stderr.contains("not a usable pair"),
        "{}",
        mismatched.stderr
    );
}

#[test]
fn metrics_are_on_their_own_listener_and_name_no_caller_or_object() {
    let vault = Vault::start();
    let mut server = ready(
        &vault,
        &[
            ("SALLYPORT_METRICS_LISTEN", "127.0.0.1:0"),
            ("SALLYPORT_ACCESS", "read-only"),
        ],
    );
    let url = server.process.await_log("metrics are at ");
    let mut client = server.client(Era::Modern, &vault.token("admin"));
    client.get("/v4/Me", "").ok();
    assert!(client.get("/v4/Users/987654", "").is_error);
    assert!(
        client
            .execute("DELETE", "/v4/Users/987654", json!({}))
            .is_error
    );
    client.request("tools/call", json!({"name": "invented"}));
    ask_who(&server, "", &[]);

    let metrics = fetch("GET", &url, &[], "").body;
    for line in [
        r#"sallyport_calls_total{tool="Safeguard_Execute",outcome="ok"} 1"#,
        r#"sallyport_calls_total{tool="Safeguard_Execute",outcome="error"} 2"#,
        r#"sallyport_call_duration_seconds_count{tool="Safeguard_Execute"} 3"#,
        r#"sallyport_refusals_total{rule="unauthorized"} 1"#,
        r#"sallyport_upstream_responses_total{status="404"} 1"#,
        "sallyport_traps_total 0",
    ] {
        assert!(
            metrics.lines().any(|have| have == line),
            "{line}\n{metrics}"
        );
    }
    assert_eq!(
        metrics.matches("sallyport_refusals_total{").count(),
        2,
        "{metrics}"
    );
    let labels: String = metrics
        .lines()
        .filter_map(|line| Some(line.split_once('}')?.0))
        .collect();
    for private in [CANARY, "987654", "admin", "invented", "127.0.0.1", "/v4"] {
        assert!(!labels.contains(private), "{private}\n{metrics}");
    }
    assert_eq!(server.fetch("GET", "/metrics", &[], "").status, 404);
    assert_eq!(
        fetch("POST", &url.replace("/metrics", "/mcp"), &[], "").status,
        404
    );
}

#[test]
fn a_json_log_line_has_the_request_id_that_the_response_has() {
    let vault = Vault::start();
    let server = ready(&vault, &[("SALLYPORT_LOG_FORMAT", "json")]);
    let ids = [Some("from-the-proxy"), Some("not plain\""), None].map(|id| {
        let headers = Vec::from_iter(id.map(|id| ("x-request-id", id)));
        ask_who(&server, &vault.token("admin"), &headers)
            .header("x-request-id")
            .to_owned()
    });
    assert!(
        ids[0] == "from-the-proxy" && !ids[1].contains("plain") && ids[1] != ids[2],
        "{ids:?}"
    );
    let lines: Vec<Value> = stop(server)
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(lines.iter().all(|line| {
        ["time", "level", "msg"]
            .iter()
            .all(|key| line[key].is_string())
    }));
    let calls = lines.iter().filter(|line| line["msg"] == "call");
    assert_eq!(
        calls
            .map(|line| line["request_id"].as_str().unwrap())
            .collect::<Vec<_>>(),
        ids
    );
}

#[test]
fn a_valid_trace_context_reaches_the_appliance_and_no_other_header_does() {
    const PARENT: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    const OTHER: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let vault = Vault::start();
    let server = ready(&vault, &[]);
    let bearer = vault.token("admin");
    for (in_header, in_meta, expected) in [
        (PARENT, None, [Some(PARENT), Some("shop=1")]),
        (PARENT, Some(OTHER), [Some(OTHER), None]),
        ("00-short-01", None, [None, None]),
    ] {
        vault.clear();
        let mut parameters = reading("/v4/Me");
        if let Some(parent) = in_meta {
            parameters["_meta"]["traceparent"] = parent.into();
        }
        let headers = [
            ("traceparent", in_header),
            ("tracestate", "shop=1"),
            ("baggage", "a=b"),
            ("cookie", "a=b"),
        ];
        server
            .client(Era::Modern, &bearer)
            .post("tools/call", parameters, &headers);
        let sent = vault.received().remove(0).headers;
        let text = |name| sent.get(name).map(|value| value.to_str().unwrap());
        assert_eq!(["traceparent", "tracestate"].map(text), expected);
        assert_eq!(["baggage", "cookie"].map(text), [None, None]);
    }
    assert_eq!(who(&server, &bearer), "admin");
    assert!(stop(server).contains("trace_id=\"4bf92f3577b34da6a3ce929d0e0e4736\""));
}
