//! The HTTP statuses and protocol answers that v2's clients know.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use sallyport_test_support::{Era, PATIENCE, Value, Waf, json};

use crate::{JSON, edited, post};

const MODERN: &str = "2026-07-28";

fn meta(version: &str) -> Value {
    json!({"_meta": {
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
    }})
}

#[test]
fn a_call_needs_no_handshake_session_or_accept_header_and_gets_json() {
    let waf = Waf::start("");
    let server = waf.http(&[]);
    for (id, is_error) in [("a", None), ("unknown", Some(true))] {
        let call = json!({"name": "get_attack_events", "arguments": {"instance_id": id}});
        let response = post(&server, &[("mcp-session-id", "stale")], "tools/call", call);
        let found = (
            response.status,
            response.header("content-type"),
            response.header("mcp-session-id"),
        );
        assert_eq!(found, (200, "application/json", ""));
        assert_eq!(response.json()["result"]["isError"].as_bool(), is_error);
    }
    let noted = server.fetch(
        "POST",
        "/mcp",
        &[JSON],
        r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#,
    );
    assert_eq!((noted.status, noted.body.as_str()), (202, ""));
}

#[test]
fn other_paths_methods_hosts_and_types_get_v2s_statuses() {
    let waf = Waf::start("");
    let server = waf.http(&[]);
    let ping = r#"{"jsonrpc": "2.0", "id": 1, "method": "ping"}"#;
    let modern = ("mcp-protocol-version", MODERN);
    for (method, path, headers, status) in [
        ("POST", "/mcp", &[JSON][..], 200),
        ("GET", "/sse", &[], 404),
        ("POST", "/message", &[JSON], 404),
        ("POST", "/mcp/", &[JSON], 404),
        ("GET", "/healthz", &[], 404),
        ("GET", "/.well-known/oauth-protected-resource", &[], 404),
        ("PUT", "/mcp", &[JSON], 404),
        ("OPTIONS", "/mcp", &[], 404),
        ("DELETE", "/mcp", &[], 200),
        ("HEAD", "/mcp", &[], 200),
        ("GET", "/mcp", &[modern], 405),
        ("DELETE", "/mcp", &[modern], 405),
        ("POST", "/mcp", &[("content-type", "text/plain")], 400),
        (
            "POST",
            "/mcp",
            &[("content-type", "Application/JSON; charset=utf-8")],
            200,
        ),
        ("POST", "/mcp", &[JSON, ("host", "rebound.test")], 403),
        (
            "POST",
            "/mcp",
            &[JSON, ("origin", "https://other.test")],
            403,
        ),
    ] {
        assert_eq!(
            server.fetch(method, path, headers, ping).status,
            status,
            "{method} {path} {headers:?}"
        );
    }
    for body in [
        "{".to_owned(),
        format!("[{ping}]"),
        " ".repeat(1 << 20) + ping,
    ] {
        let refused = server.fetch("POST", "/mcp", &[JSON], &body);
        assert_eq!(
            (refused.status, refused.json()["error"]["code"].as_i64()),
            (400, Some(-32700))
        );
        assert_eq!(refused.json().get("id"), Some(&Value::Null));
    }
}

#[test]
fn get_opens_an_idle_stream_that_does_not_hold_up_a_stop() {
    let waf = Waf::start("");
    let mut server = waf.http(&[]);
    let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket
        .write_all(b"GET /mcp HTTP/1.1\r\nhost: localhost\r\n\r\n")
        .unwrap();
    let (mut stream, mut response) = (BufReader::new(socket), String::new());
    stream.read_line(&mut response).unwrap();
    server.process.terminate();
    stream.read_to_string(&mut response).unwrap();
    assert!(
        response.starts_with("HTTP/1.1 200") && response.contains("text/event-stream"),
        "{response}"
    );
    assert!(response.ends_with("\r\n\r\n0\r\n\r\n"), "{response}");
    assert_eq!(server.process.wait(), Some(0));
}

#[test]
fn initialize_echoes_a_legacy_version_and_forgives_missing_parameters() {
    let waf = Waf::start("");
    let server = waf.http(&[]);
    let whole = |version| json!({"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    for (parameters, expected) in [
        (whole("2024-11-05"), "2024-11-05"),
        (whole("2025-03-26"), "2025-03-26"),
        (whole("2025-11-25"), "2025-11-25"),
        (whole(MODERN), "2025-11-25"),
        (whole("1999-01-01"), "2025-11-25"),
        (json!({"protocolVersion": "2025-06-18"}), "2025-06-18"),
        (Value::Null, "2025-11-25"),
    ] {
        let result = &post(&server, &[], "initialize", parameters).json()["result"];
        assert_eq!(result["protocolVersion"], expected);
        assert_eq!(
            result["capabilities"],
            json!({"prompts": {}, "resources": {}, "tools": {}})
        );
        assert_eq!(
            result["serverInfo"],
            json!({"name": "Test WAF", "version": "2.0.0"})
        );
    }
}

#[test]
fn discover_lists_five_versions_newest_first_and_the_instructions_of_initialize() {
    let waf = Waf::start("");
    let server = waf.http(&[]);
    let mut client = server.client(Era::Modern, "");
    let result = &client.request("server/discover", json!({}))["result"];
    assert_eq!(
        result["supportedVersions"],
        json!([
            MODERN,
            "2025-11-25",
            "2025-06-18",
            "2025-03-26",
            "2024-11-05"
        ])
    );
    assert!(
        result["ttlMs"] == 0 && result["cacheScope"] == "private",
        "{result}"
    );
    assert_eq!(
        result["instructions"],
        post(&server, &[], "initialize", json!({})).json()["result"]["instructions"]
    );
    for result in [result, &client.request("tools/list", json!({}))["result"]] {
        assert_eq!(result["resultType"], "complete");
        assert_eq!(
            result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"],
            "Test WAF"
        );
    }
}

#[test]
fn protocol_errors_have_v2s_codes_and_statuses() {
    let waf = Waf::start("");
    let server = waf.http(&[]);
    let headers = |version, method| vec![("mcp-protocol-version", version), ("mcp-method", method)];
    for (headers, method, parameters, expected) in [
        (vec![], "tools/list", meta(MODERN), (400, -32020)),
        (
            vec![("mcp-protocol-version", MODERN)],
            "tools/list",
            meta(MODERN),
            (400, -32020),
        ),
        (
            headers("2099-01-01", "tools/list"),
            "tools/list",
            meta("2099-01-01"),
            (400, -32022),
        ),
        (vec![], "no/such", json!({}), (200, -32601)),
        (
            headers(MODERN, "no/such"),
            "no/such",
            meta(MODERN),
            (404, -32601),
        ),
        (
            headers(MODERN, "initialize"),
            "initialize",
            meta(MODERN),
            (404, -32601),
        ),
        (
            vec![],
            "tools/call",
            json!({"name": "no_such"}),
            (200, -32602),
        ),
    ] {
        let response = post(&server, &headers, method, parameters);
        let error = &response.json()["error"];
        assert_eq!(
            (response.status, error["code"].as_i64().unwrap()),
            expected,
            "{method} {headers:?}"
        );
        assert_eq!(
            error["data"]["supported"].is_array() && error["data"]["requested"].is_string(),
            expected.1 == -32022
        );
    }
}

#[test]
fn instructions_and_description_map_quoted_names_to_ids_and_hold_no_address() {
    let waf = Waf::start("");
    let mut client = edited(&waf, &[("Staging B", r#""Zürich \"B\"\nnext""#)]);
    let discovered = client.request("server/discover", json!({}));
    let instructions = discovered["result"]["instructions"].as_str().unwrap();
    let lines: Vec<_> = instructions.split('\n').collect();
    let mappings = [
        r#"- display_name "Production A" -> instance_id "a""#,
        r#"- display_name "Zürich \"B\"\nnext" -> instance_id "b""#,
    ];
    assert_eq!((lines.len(), &lines[2..4]), (5, &mappings[..]));
    assert!(
        ["read-only", "get_attack_events", "instance_id"]
            .iter()
            .all(|words| lines[0].contains(words))
    );
    assert!(lines[4].contains("Never guess"));
    let listed = client.request("tools/list", json!({}));
    assert!(
        listed["result"]["tools"][0]["description"]
            .as_str()
            .unwrap()
            .ends_with(&mappings.join("\n"))
    );
    assert!(!format!("{discovered}{listed}").contains("127.0.0.1"));
}
