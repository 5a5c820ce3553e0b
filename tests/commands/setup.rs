//! `setup`: stdout is the client's entry and nothing else, and the entry works when a client runs it.

use sallyport_test_support::{Client, Era, Program, Value, Vault, Waf, json};

use crate::Outcome;

fn entry(program: &Program, arguments: &[&str]) -> Value {
    serde_json::from_str(program.args(&["setup"]).args(arguments).run("").ok()).unwrap()
}

/// Starts the entry as a desktop client would: from a folder of its own, with no PATH.
fn launch(entry: &Value, more: &[(&str, &str)]) -> Client {
    let arguments: Vec<_> = entry["args"]
        .as_array()
        .unwrap()
        .iter()
        .map(|word| word.as_str().unwrap())
        .collect();
    let variables = entry["env"].as_object().into_iter().flatten();
    let variables: Vec<_> = variables
        .map(|(name, value)| (name.as_str(), value.as_str().unwrap()))
        .collect();
    let program = Program::default().with_binary(entry["command"].as_str().unwrap());
    Client::stdio(
        &program.args(&arguments).env(&variables).env(more),
        Era::Legacy,
    )
}

#[test]
fn each_client_gets_its_own_key_type_and_place() {
    let program = Program::default();
    for (client, key, kind, place) in [
        (
            "claude-desktop",
            "mcpServers",
            Value::Null,
            "claude_desktop_config.json",
        ),
        ("Claude-Code", "mcpServers", Value::Null, ".mcp.json"),
        ("vscode", "servers", json!("stdio"), ".vscode/mcp.json"),
        (
            "copilot-cli",
            "mcpServers",
            json!("local"),
            "mcp-config.json",
        ),
    ] {
        let ended = program.args(&["setup", client]).run("");
        let printed: Value = serde_json::from_str(ended.ok()).unwrap();
        let entry = &printed[key]["safeguard"];
        assert_eq!(
            (&entry["type"], &entry["args"]),
            (&kind, &json!(["safeguard"])),
            "{client}"
        );
        assert!(
            ended.stderr.contains(place) && ended.stderr.contains("--host"),
            "{}",
            ended.stderr
        );
    }
    assert_eq!(
        std::fs::read_dir(program.path("")).unwrap().count(),
        0,
        "setup writes no file"
    );
}

#[test]
fn the_safeguard_entry_reaches_its_appliance_and_holds_no_password() {
    let vault = Vault::start();
    let program = Program::default().env(&[("SAFEGUARD_PASSWORD", "hunter2")]);
    let printed = entry(&program, &["claude-code", "--host", &vault.host()]);
    assert!(!printed.to_string().contains("hunter2"));
    let mut client = launch(
        &printed["mcpServers"]["safeguard"],
        &[("SAFEGUARD_CERT_SHA256", &vault.cert_sha256())],
    );
    assert!(
        client
            .call("Safeguard_Discover", json!({"search": "users"}))
            .ok()
            .contains("/v4/Users")
    );
}

#[test]
fn the_trust_that_works_in_the_terminal_is_carried_into_the_entry() {
    let vault = Vault::start();
    let program = Program::default();
    program.write("ca.pem", vault.ca_pem());
    for (name, value) in [
        ("SAFEGUARD_CA_FILE", "ca.pem"),
        ("SAFEGUARD_CERT_SHA256", &vault.cert_sha256()),
    ] {
        let printed = entry(
            &program.env(&[("SAFEGUARD_HOST", &vault.host()), (name, value)]),
            &["vscode"],
        );
        launch(&printed["servers"]["safeguard"], &[])
            .get("/v4/Status", "")
            .ok();
    }
}

#[test]
fn the_demo_and_safeline_entries_work_as_printed() {
    let demo = entry(&Program::default(), &["vscode", "--demo"]);
    launch(&demo["servers"]["safeguard"], &[])
        .get("/v4/Me", "")
        .ok();

    let waf = Waf::start("");
    let printed = entry(
        &Program::default(),
        &[
            "claude-desktop",
            "--config",
            &waf.program.path("config.yaml"),
        ],
    );
    launch(&printed["mcpServers"]["safeline"], &[])
        .call("get_attack_events", json!({"instance_id": "a"}))
        .ok();
}

#[test]
fn a_url_entry_is_http_and_what_cannot_work_is_refused() {
    let program = Program::default();
    let printed = entry(
        &program,
        &["copilot-cli", "--url", "https://mcp.example.com/mcp"],
    );
    let expected = json!({"type": "http", "url": "https://mcp.example.com/mcp", "tools": ["*"]});
    assert_eq!(printed["mcpServers"]["safeguard"], expected);
    let setup = program.args(&["setup"]);
    setup
        .args(&["claude-desktop", "--url", "https://mcp.example.com/mcp"])
        .run("")
        .fails(1, "Connectors");
    setup
        .args(&["vscode", "--url", "mcp.example.com"])
        .run("")
        .fails(1, "whole http or https URL");
    setup
        .args(&["emacs"])
        .run("")
        .fails(2, "claude-desktop, claude-code, vscode, copilot-cli");
}

#[test]
fn an_entry_keeps_the_guards_of_its_environment_and_no_password() {
    let guards = [
        ("SALLYPORT_ACCESS", "read-only"),
        ("SALLYPORT_CREDENTIALS", "off"),
        ("SALLYPORT_POLICY_FILE", "rules"),
    ];
    let program = Program::default().env(&guards);
    let entry = entry(&program, &["claude-code", "--host", "vault.test"]);
    let expected = json!({
        "SAFEGUARD_HOST": "vault.test",
        "SALLYPORT_ACCESS": "read-only",
        "SALLYPORT_CREDENTIALS": "off",
        "SALLYPORT_POLICY_FILE": program.path("rules"),
    });
    assert_eq!(entry["mcpServers"]["safeguard"]["env"], expected);

    let ended = program
        .args(&[
            "setup",
            "claude-code",
            "--host",
            "https://admin:hunter2@vault",
        ])
        .run("");
    assert!(!ended.fails(1, "has a user").stderr.contains("hunter2") && ended.stdout.is_empty());
}

#[test]
fn a_safeline_url_entry_sends_the_client_token() {
    for (client, key, bearer) in [
        ("claude-code", "mcpServers", "Bearer ${SAFELINE_MCP_TOKEN}"),
        ("vscode", "servers", "Bearer ${env:SAFELINE_MCP_TOKEN}"),
    ] {
        let printed = entry(
            &Program::default(),
            &[client, "--url", "https://waf.example.com/mcp", "--safeline"],
        );
        assert_eq!(printed[key]["safeline"]["headers"]["Authorization"], bearer);
    }
}

#[test]
fn two_appliances_are_told_apart_by_entry_instructions_and_question() {
    let vault = Vault::start();
    let printed = entry(
        &Program::default(),
        &["vscode", "--host", &vault.host(), "--name", "vault-eu"],
    );
    assert_eq!(
        printed["servers"]["vault-eu"]["env"]["SAFEGUARD_HOST"],
        vault.host()
    );
    let mut client = vault.client().with_person(|_| json!({"action": "decline"}));
    let found = client.request("server/discover", json!({}));
    client.execute("POST", "/v4/Users/BatchDelete", json!({"body": [6]}));
    for text in [
        &found["result"]["instructions"],
        &client.questions[0]["message"],
    ] {
        assert!(text.as_str().unwrap().contains(&vault.host()), "{text}");
    }
}
