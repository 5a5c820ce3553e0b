//! stdio with a client that sends what cannot be parsed, or stops reading.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    time::SystemTime,
};

use sallyport_test_support::{Fault, FaultKind, Program, Value, Vault, eventually, json};

fn request(id: usize, method: &str, mut parameters: Value) -> String {
    parameters["_meta"] = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "id": id, "method": method, "params": parameters})
    )
}

fn execute(id: usize, arguments: Value) -> String {
    request(
        id,
        "tools/call",
        json!({"name": "Safeguard_Execute", "arguments": arguments}),
    )
}

#[test]
fn a_request_that_cannot_be_parsed_gets_an_error_with_its_id() {
    let vault = Vault::start();
    let (_server, mut input, output) = vault.as_user("admin").spawn();
    let mut replies = BufReader::new(output).lines();
    let mut ask = |line: &[u8]| {
        input.write_all(line).unwrap();
        serde_json::from_str::<Value>(&replies.next().unwrap().unwrap()).unwrap()
    };
    assert!(ask(request(0, "tools/list", json!({})).as_bytes())["result"].is_object());
    let call = execute(
        7,
        json!({"method": "GET", "path": "/v4/Me", "query": "HERE"}),
    );
    let (before, after) = call.split_once("\"HERE\"").unwrap();
    for (value, cause) in [
        (b"\"\xff\"".to_vec(), "UTF-8"),
        (br#""\ud800""#.to_vec(), "surrogate"),
        (("[".repeat(200) + &"]".repeat(200)).into_bytes(), "levels"),
        (
            format!("[{}0]", "0,".repeat(2_000_000)).into_bytes(),
            "too many small values",
        ),
        (
            format!("\"{}\"", "x".repeat(17 << 20)).into_bytes(),
            "16 MiB",
        ),
    ] {
        let reply = ask(&[before.as_bytes(), &value, after.as_bytes()].concat());
        assert!(
            reply["id"] == 7 && reply["error"]["message"].as_str().unwrap().contains(cause),
            "{reply}"
        );
    }
    let after_noise = format!("\nnot JSON\n{}", request(8, "tools/list", json!({})));
    assert_eq!(ask(after_noise.as_bytes())["id"], 8);
    assert!(vault.requests().is_empty());
}

#[test]
fn an_unread_stderr_costs_only_log_lines() {
    let vault = Vault::start();
    let (_server, mut input, output, errors) = vault.as_user("admin").spawn_unread();
    let calls = 7000;
    std::thread::spawn(move || {
        let refused = json!({"name": "Safeguard_Execute", "arguments": {}});
        (0..calls).for_each(|id| {
            input
                .write_all(request(id, "tools/call", refused.clone()).as_bytes())
                .unwrap()
        });
        std::thread::park();
    });
    assert_eq!(BufReader::new(output).lines().take(calls).count(), calls);
    assert!(
        BufReader::new(errors)
            .lines()
            .any(|line| line.unwrap().contains("log lines were dropped"))
    );
}

#[test]
fn a_closed_stdout_ends_the_server_and_its_calls() {
    let vault = Vault::start();
    let (mut server, mut input, output) = vault.as_user("admin").spawn();
    // The edit reads first, and that read is still under way when the client goes.
    vault.inject(Fault::on("/v4/Users/2", 1, FaultKind::Hang));
    let edit = json!({"method": "PATCH", "path": "/v4/Users/2", "body": {"Description": "late"}});
    input.write_all(execute(1, edit).as_bytes()).unwrap();
    eventually("the read arrives", || {
        vault.routes().contains(&"GET /v4/Users/2".to_owned())
    });
    drop(output);
    input
        .write_all(request(2, "tools/list", json!({})).as_bytes())
        .unwrap();
    assert_eq!(
        (server.wait(), vault.writes().len(), vault.live_tokens()),
        (Some(0), 0, 0)
    );
}

#[test]
fn a_login_that_cannot_print_its_token_revokes_it() {
    let vault = Vault::start();
    let (mut login, _input, output) = vault.program.args(&["login"]).spawn();
    drop(output);
    assert_eq!((login.wait(), vault.live_tokens()), (Some(1), 0));
    assert!(login.log().contains("was revoked"), "{}", login.log());
}

#[test]
fn a_rotation_that_cannot_print_its_token_says_what_to_do() {
    let program = Program::default().args(&["safeline", "auth", "--state-file", "state/auth.json"]);
    assert_eq!(program.args(&["init"]).run("").code, Some(0));
    let (mut rotate, _input, output) = program.args(&["rotate"]).spawn();
    drop(output);
    assert_eq!(rotate.wait(), Some(1));
    assert!(
        rotate
            .log()
            .contains("could not be shown; run `auth rotate`"),
        "{}",
        rotate.log()
    );
}

#[test]
fn a_login_removes_the_hidden_file_that_a_killed_one_left() {
    let vault = Vault::start();
    let [abandoned, recent] = [".token-a1B2c3.tmp", ".token-d4E5f6.tmp"]
        .map(|name| vault.program.write(name, "a bearer"));
    let file = fs::File::options().write(true).open(&abandoned).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    drop(file);
    assert_eq!(
        vault
            .program
            .args(&["login", "--output", "token"])
            .run("")
            .code,
        Some(0)
    );
    assert_eq!(
        [abandoned, recent].map(|path| fs::exists(path).unwrap()),
        [false, true]
    );
}
