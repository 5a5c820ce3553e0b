//! Logs: no secret at any level in any sink, lines that machines can read, and the trace context.

use sallyport_test_support::{
    CANARY, Client, Era, PASSWORD, Program, Value, Vault, eventually, json,
};

use crate::{ERAS, answer, connect, received};

const TRACE: [(&str, &str); 3] = [
    ("SALLYPORT_LOG_LEVEL", "trace"),
    ("SALLYPORT_LOG_FILE", "logs/sallyport.log"),
    ("SAFEGUARD_MCP_DEBUG_SDK_LOGGING", "true"),
];
const TRACE_ID: &str = "0af7651916cd43dd8448eb211c80319c";

fn log_file(program: &Program) -> String {
    std::fs::read_to_string(program.path("logs/sallyport.log")).unwrap()
}

fn json_lines(log: &str) -> Vec<Value> {
    log.lines()
        .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}")))
        .collect()
}

#[test]
fn no_token_password_or_credential_is_logged_at_trace_level() {
    let vault = Vault::start();
    for era in ERAS {
        let mut client = vault.stdio(
            era,
            &[&TRACE[..], &[sallyport_test_support::INLINE]].concat(),
        );
        let ask = json!({"accountId": 1, "accessRequestType": "Password", "durationHours": 1, "reasonComment": "Patch night"});
        let id = client.call("Safeguard_OpenAccessRequest", ask).json()["data"]["Id"].clone();
        let retrieve = json!({"kind": "access-request-password", "accessRequestId": id});
        assert!(
            client
                .call("Safeguard_RetrieveCredential", retrieve)
                .ok()
                .contains(CANARY)
        );
        client
            .call("Safeguard_CloseAccessRequest", json!({"requestId": id}))
            .ok();
        client.execute(
            "PUT",
            "/v4/AssetAccounts/2/Password",
            json!({"body": json!(CANARY).to_string()}),
        );
        vault.inject(answer(
            "/v4/Users",
            1,
            500,
            &[],
            format!("Authorization: Bearer {}", vault.token("admin")),
        ));
        client.get("/v4/Users", "").fails_with("HTTP 500");
        for (method, parameters) in [
            (
                "tools/call",
                json!({"name": CANARY, "arguments": {"password": CANARY}}),
            ),
            (
                "tools/call",
                json!({"name": "Safeguard_Execute", "arguments": CANARY}),
            ),
            ("resources/read", json!({"uri": CANARY})),
        ] {
            assert!(
                client.request(method, parameters).get("error").is_some(),
                "{method}"
            );
        }
        for log in [client.close(), log_file(&vault.program)] {
            assert!(log.contains("a credential was retrieved"), "{log}");
            assert!(!log.contains(CANARY) && !log.contains(PASSWORD), "{log}");
        }
    }
}

#[test]
fn a_device_sign_in_logs_neither_its_device_code_nor_its_token() {
    let vault = Vault::start();
    let mut client = Client::stdio(&vault.program.env(&TRACE), Era::Modern);
    eventually("the sign-in ends", || !connect(&mut client).is_error);
    let poll: Value = serde_json::from_str(&received(&vault, "/oauth2/token")[0].body).unwrap();
    for log in [client.close(), log_file(&vault.program)] {
        assert!(log.contains("Safeguard_Connect"), "{log}");
        assert!(
            !log.contains(CANARY) && !log.contains(poll["device_code"].as_str().unwrap()),
            "{log}"
        );
    }
}

#[test]
fn an_unparsable_line_is_not_logged_and_the_next_one_is_served() {
    let vault = Vault::start();
    let client = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let start = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client});
    let ping = json!({"jsonrpc": "2.0", "id": "after", "method": "ping"});
    for bad in [
        format!(
            r#"{{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {{"password": "{CANARY}""#
        ),
        format!(r#"{{"password": "{CANARY}"}}"#),
        format!(r#""{CANARY}""#),
        CANARY.to_owned(),
    ] {
        for input in [
            format!("{start}\n{bad}\n{ping}\n"),
            format!("{bad}\n{start}\r\n\n{ping}\r\n"),
        ] {
            let ended = vault.program.env(&TRACE).run(&input);
            assert!(
                json_lines(&ended.stdout)
                    .iter()
                    .any(|reply| reply["id"] == "after"),
                "{input}{}",
                ended.stderr
            );
            let written = ended.stderr + &log_file(&vault.program);
            assert!(!written.contains(CANARY), "{written}");
        }
    }
}

#[test]
fn a_first_message_out_of_turn_is_not_quoted() {
    let vault = Vault::start();
    let call = json!({"name": "Safeguard_Execute", "arguments": {"body": CANARY}});
    let line = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call});
    let ended = vault.program.env(&TRACE).run(&format!("{line}\n"));
    assert!(
        ended.stderr.contains("initialize") || ended.stdout.contains("error"),
        "{}{}",
        ended.stdout,
        ended.stderr
    );
    assert!(!(ended.stderr + &log_file(&vault.program)).contains(CANARY));
}

#[test]
fn json_logs_give_one_object_for_each_call_on_stderr_and_in_the_file() {
    let vault = Vault::start();
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_LOG_FORMAT", "json"), TRACE[1]]);
    connect(&mut client).ok();
    client.get("/v4/Users/999", "").fails_with("404");
    for log in [client.close(), log_file(&vault.program)] {
        let calls: Vec<_> = json_lines(&log)
            .into_iter()
            .filter(|line| line["msg"] == "call")
            .collect();
        let seen: Vec<_> = calls
            .iter()
            .map(|call| json!([call["level"], call["tool"], call["outcome"]]))
            .collect();
        assert_eq!(
            seen,
            [
                json!(["info", "Safeguard_Connect", "ok"]),
                json!(["info", "Safeguard_Execute", "error"])
            ]
        );
        assert!(
            calls
                .iter()
                .all(|call| call["ms"].is_u64() && call["time"].is_string()),
            "{log}"
        );
    }
}

#[test]
fn the_level_silences_what_lies_below_it() {
    let vault = Vault::start();
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_LOG_LEVEL", "WARN")]);
    connect(&mut client).ok();
    assert_eq!(client.close(), "");
}

#[test]
fn a_full_log_file_rolls() {
    let vault = Vault::start();
    let full = "x".repeat(10 << 20) + "\n";
    vault.program.write("full.log", &full);
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_LOG_FILE", "full.log")]);
    connect(&mut client).ok();
    client.close();
    let read = |name| std::fs::read_to_string(vault.program.path(name)).unwrap();
    assert!(read("full.log.1") == full && read("full.log").contains("Safeguard_Connect"));
}

#[test]
fn a_log_file_that_cannot_be_written_stops_the_start() {
    let ended = Program::default()
        .args(&["safeguard", "--log-file", "."])
        .run("");
    assert!(
        ended.code == Some(2) && ended.stderr.contains("cannot write the log file"),
        "{}",
        ended.stderr
    );
}

#[test]
fn only_a_well_formed_trace_context_is_passed_on_and_logged() {
    let vault = Vault::start();
    let parent = format!("00-{TRACE_ID}-b7ad6b7169203331-01");
    for era in ERAS {
        let mut client = vault.stdio(era, &[]);
        for (given, state, expected) in [
            (
                parent.as_str(),
                "vendor=1",
                [Some(parent.as_str()), Some("vendor=1")],
            ),
            (&parent, "vendor=1\r\nx-more: 1", [Some(&parent), None]),
            ("00-short-01", "vendor=1", [None, None]),
        ] {
            let meta = json!({"traceparent": given, "tracestate": state});
            vault.clear();
            client.request(
                "tools/call",
                json!({"name": "Safeguard_Connect", "arguments": {}, "_meta": meta}),
            );
            let headers = &vault.requests()[0].headers;
            let sent = ["traceparent", "tracestate"]
                .map(|name| headers.get(name).map(|text| text.to_str().unwrap()));
            assert_eq!(sent, expected, "{era:?}");
        }
        assert_eq!(
            client
                .close()
                .matches(&format!("trace_id=\"{TRACE_ID}\""))
                .count(),
            2
        );
    }
}
