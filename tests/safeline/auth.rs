//! The clients' token and `auth.json`.

use std::fs;

use sallyport_test_support::{HttpServer, Program, Value, Waf, chmod, free_port, is_private, json};
use sha2::{Digest, Sha256};

use crate::{JSON, post, refuses};

/// The token of the bytes 0 to 31, and its hash as v2 stores it.
const TOKEN: &str = "slmcp_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8";
const HASH: &str = "f69de20b0a3991c3b1d89a14344ea074ab7c217abd8c51f80844924e4c0f821d";
const ON: [(&str, &str); 2] = [
    ("MCP_AUTH_ENABLED", "true"),
    ("MCP_AUTH_STATE_FILE", " auth.json "),
];

fn state(hash: &str, created_at: &str) -> String {
    format!(
        "{{\n  \"version\": 1,\n  \"token_hash\": \"{hash}\",\n  \"created_at\": \"{created_at}\"\n}}\n"
    )
}

fn v2s_state() -> String {
    state(HASH, "2026-08-24T09:15:02.1234567Z")
}

fn status(server: &HttpServer, token: &str) -> u16 {
    post(
        server,
        &[("authorization", &format!("Bearer {token}"))],
        "tools/list",
        json!({}),
    )
    .status
}

/// Runs `auth init` or `auth rotate`, and returns the token under its banner.
#[track_caller]
fn issue(program: &Program, command: &str) -> String {
    let ended = program.args(&["auth", command]).run("");
    assert_eq!(
        (ended.code, ended.stdout.lines().count()),
        (Some(0), 2),
        "{}",
        ended.stderr
    );
    ended.stdout.lines().last().unwrap().to_owned()
}

#[test]
fn v2s_file_admits_its_token_and_nothing_else_on_any_route() {
    let waf = Waf::start("");
    waf.program.write("auth.json", v2s_state());
    let server = waf.http(&ON);
    for header in [format!("Bearer {TOKEN}"), format!("bEARER \t {TOKEN}")] {
        assert_eq!(
            post(
                &server,
                &[("authorization", &header)],
                "tools/list",
                json!({})
            )
            .status,
            200,
            "{header}"
        );
    }
    let call = json!({"name": "get_attack_events", "arguments": {"instance_id": "a"}});
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).to_string();
    let wrong = [
        TOKEN.into(),
        format!("Basic {TOKEN}"),
        format!("Bearer {TOKEN} x"),
        format!("Bearer {HASH}"),
    ];
    for header in wrong.iter().map(Some).chain([None]) {
        for (method, path) in [
            ("POST", "/mcp"),
            ("GET", "/mcp"),
            ("OPTIONS", "/mcp"),
            ("GET", "/healthz"),
        ] {
            let headers = Vec::from_iter(
                header
                    .map(|value| ("authorization", value.as_str()))
                    .into_iter()
                    .chain([JSON]),
            );
            let refused = server.fetch(method, path, &headers, &call);
            let found = (
                refused.status,
                refused.header("www-authenticate"),
                refused.body.as_str(),
            );
            assert_eq!(
                found,
                (401, "Bearer realm=\"safeline-mcp\"", "Unauthorized\n"),
                "{method} {path} {header:?}"
            );
        }
    }
    assert!(waf.a.received().is_empty() && !server.process.log().contains(TOKEN));
}

#[test]
fn init_writes_v2s_format_once_and_needs_no_config() {
    let program = Program::default().args(&["safeline"]);
    let program = program.env(&[
        ("MCP_AUTH_STATE_FILE", "state/auth.json"),
        ("MCP_AUTH_ENABLED", "nonsense"),
    ]);
    refuses(
        &program.args(&["auth", "rotate"]),
        "auth init --state-file state/auth.json",
    );
    let token = issue(&program, "init");
    assert!(token.starts_with("slmcp_") && token.len() == 49, "{token}");

    let read = || fs::read_to_string(program.path("state/auth.json")).unwrap();
    let written = read();
    let created_at = serde_json::from_str::<Value>(&written).unwrap()["created_at"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(created_at.ends_with('Z') && chrono::DateTime::parse_from_rfc3339(&created_at).is_ok());
    assert_eq!(
        written,
        state(&hex::encode(Sha256::digest(&token)), &created_at)
    );
    assert!(is_private(program.path("state")) && is_private(program.path("state/auth.json")));

    let again = program.args(&["auth", "init"]).run("");
    assert_eq!(
        (again.code, again.stdout.lines().count(), read()),
        (Some(0), 1, written)
    );
    assert!(
        again.stdout.contains("already initialized") && again.stdout.contains("state/auth.json")
    );
    let by_flag = program
        .args(&["auth", "init", "-state-file", "other.json"])
        .run("");
    assert!(by_flag.stdout.contains("slmcp_") && fs::exists(program.path("other.json")).unwrap());
}

#[test]
fn of_racing_inits_only_the_winner_prints_a_token() {
    let program =
        Program::default().args(&["safeline", "auth", "init", "--state-file", "auth.json"]);
    let logs = [(); 8].map(|()| program.start()).map(|mut process| {
        assert_eq!(process.wait(), Some(0), "{}", process.log());
        process.log()
    });
    let tokens: Vec<_> = logs
        .iter()
        .flat_map(|log| log.lines())
        .filter(|line| line.starts_with("slmcp_"))
        .collect();
    assert_eq!(tokens.len(), 1);
    assert!(
        fs::read_to_string(program.path("auth.json"))
            .unwrap()
            .contains(&hex::encode(Sha256::digest(tokens[0])))
    );
    assert_eq!(fs::read_dir(program.path("")).unwrap().count(), 1);
}

#[test]
fn rotate_swaps_the_whole_file_and_takes_effect_at_the_next_start() {
    let waf = Waf::start("");
    let path = waf.program.write("auth.json", v2s_state());
    // A second name for the old file would show any write in place, which a kill could cut short.
    fs::hard_link(&path, waf.program.path("old.json")).unwrap();
    let running = waf.http(&ON);
    let token = issue(&waf.program.env(&ON), "rotate");
    assert_eq!(
        fs::read_to_string(waf.program.path("old.json")).unwrap(),
        v2s_state()
    );
    let restarted = waf.http(&ON);
    assert_eq!(
        [status(&running, TOKEN), status(&running, &token)],
        [200, 401]
    );
    assert_eq!(
        [status(&restarted, TOKEN), status(&restarted, &token)],
        [401, 200]
    );
}

#[test]
fn a_missing_invalid_or_open_file_stops_the_start_and_is_left_alone() {
    let waf = Waf::start("");
    let program = waf
        .program
        .env(&ON)
        .env(&[("LISTEN_PORT", &free_port().to_string())]);
    refuses(&program, "auth init --state-file auth.json");
    assert!(!fs::exists(program.path("auth.json")).unwrap());
    for (text, mode, words) in [
        (v2s_state().replace(": 1,", ": 2,"), 0o600, "`version`"),
        (v2s_state().replace(HASH, &HASH[1..]), 0o600, "`token_hash`"),
        (state(HASH, "0001-01-01T00:00:00Z"), 0o600, "`created_at`"),
        (v2s_state().replace('}', ""), 0o600, "not JSON"),
        (v2s_state(), 0o640, "has mode 0640"),
    ] {
        if cfg!(windows) && mode != 0o600 {
            continue;
        }
        let path = program.write("auth.json", &text);
        chmod(&path, mode);
        for command in [&[][..], &["auth", "init"], &["auth", "rotate"]] {
            refuses(&program.args(command), words);
        }
        assert_eq!(fs::read_to_string(path).unwrap(), text);
    }
    program.write(
        "auth.json",
        v2s_state().to_uppercase().replace('{', "{\"note\": 1,"),
    );
    chmod(program.path(""), 0o750);
    if cfg!(unix) {
        refuses(&program, "has mode 0750");
    }
    chmod(program.path("auth.json"), 0o440);
    assert_eq!(
        status(
            &HttpServer::start(&program.env(&[("SALLYPORT_SECRET_MOUNTS", "true")])),
            TOKEN
        ),
        200
    );
}

#[test]
fn a_variable_of_either_generation_switches_authentication() {
    let waf = Waf::start("");
    waf.program.write("auth.json", v2s_state());
    for (enabled, disabled, expected) in [
        (" t ", "", 401),
        ("1", "true", 401),
        ("False", "false", 200),
        ("", "false", 401),
        ("", "true", 200),
    ] {
        let server = waf.http(&[
            ON[1],
            ("MCP_AUTH_ENABLED", enabled),
            ("MCP_AUTH_DISABLED", disabled),
        ]);
        assert_eq!(
            status(&server, "wrong"),
            expected,
            "{enabled:?} {disabled:?}"
        );
    }
    refuses(
        &waf.program.env(&[("MCP_AUTH_ENABLED", "yes")]),
        "MCP_AUTH_ENABLED must be true or false",
    );
    waf.program.write("auth.json", "never read");
    assert_eq!(status(&waf.http(&[]), "wrong"), 200);
}

#[test]
fn a_state_file_turns_authentication_on_unless_it_is_switched_off_by_name() {
    let waf = Waf::start("");
    waf.program.write("auth.json", v2s_state());
    let server = waf.http(&[ON[1]]);
    assert_eq!(
        (status(&server, "wrong"), status(&server, TOKEN)),
        (401, 200)
    );
    for switch in [("MCP_AUTH_ENABLED", "false"), ("MCP_AUTH_DISABLED", "true")] {
        assert_eq!(status(&waf.http(&[ON[1], switch]), "wrong"), 200);
    }
}

#[test]
fn no_listener_opens_beyond_loopback_unless_authentication_is_set_either_way() {
    let program = Waf::start("").program;
    let ended = program
        .env(&[
            ("LISTEN_ADDRESS", "0.0.0.0"),
            ("LISTEN_PORT", &free_port().to_string()),
        ])
        .run("");
    assert!(
        ended.code == Some(1) && ended.stderr.contains("MCP_AUTH_ENABLED must be set"),
        "{}",
        ended.stderr
    );
}
