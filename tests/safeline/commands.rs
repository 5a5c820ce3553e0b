//! `doctor`, `call`, and the command line under v2's name.

use sallyport_test_support::{CANARY, Value, Waf};

use crate::{edit, refuses};

#[test]
fn doctor_checks_every_instance_and_says_how_to_mend_each() {
    let waf = Waf::start("");
    let doctor = || waf.program.args(&["doctor"]).run("");
    let healthy = doctor();
    assert_eq!(
        (healthy.code, healthy.stdout.matches("accepted").count()),
        (Some(0), 2),
        "{}",
        healthy.stdout
    );
    assert!(healthy.stdout.contains("MCP_AUTH_ENABLED=true"));

    waf.a.clear();
    waf.b.revoke(&waf.b.token("admin"));
    edit(&waf, &[("a.pem", "b.pem")]);
    let ailing = doctor();
    assert_eq!(ailing.code, Some(1));
    for words in [
        &format!("cert_sha256 to {}", waf.a.cert_sha256()),
        "token_file",
        "Checks that failed: 2.",
    ] {
        assert!(ailing.stdout.contains(words), "{words}\n{}", ailing.stdout);
    }
    assert!(waf.a.received().is_empty() && !(healthy.stdout + &ailing.stdout).contains(CANARY));

    edit(&waf, &[("5678", "0")]);
    let misconfigured = doctor();
    assert!(
        misconfigured.code == Some(1)
            && misconfigured.stdout.contains("config.yaml, line 1: `port`")
    );
}

#[test]
fn call_prints_the_result_alone_and_exits_with_1_on_any_failure() {
    let waf = Waf::start("");
    let call = waf.program.args(&["call"]);
    let ended = call
        .args(&["get_attack_events", "-"])
        .run(r#"{"instance_id": "b", "page_size": 2}"#);
    let result: Value = serde_json::from_str(&ended.stdout).unwrap();
    assert_eq!((ended.code, ended.stderr.as_str()), (Some(0), ""));
    assert!(
        result["source"]["display_name"] == "Staging B"
            && result["nodes"].as_array().unwrap().len() == 2
    );

    let failed = call
        .args(&["get_attack_events", r#"{"instance_id": "c"}"#])
        .run("");
    assert!(
        failed.code == Some(1) && failed.stdout.contains("no instance has this id"),
        "{}",
        failed.stdout
    );
    refuses(&call.args(&["get_sites"]), "Use one of: get_attack_events");
    refuses(
        &call.args(&["get_attack_events", "instance_id=a"]),
        "one JSON object",
    );
}

#[test]
fn a_wrong_command_line_exits_with_1() {
    let waf = Waf::start("");
    for arguments in [
        &["stray"][..],
        &["auth"],
        &["auth", "renew"],
        &["auth", "init", "stray"],
        &["--unknown"],
    ] {
        refuses(&waf.program.args(arguments), "Usage");
    }
}

#[test]
fn under_v2s_name_the_binary_needs_no_subcommand() {
    let renamed = sallyport_test_support::Program::default().called("mcp-server");
    assert!(
        renamed
            .args(&["auth", "init", "-state-file=auth.json"])
            .run("")
            .stdout
            .contains("\nslmcp_")
    );
    refuses(&renamed, "cannot read config.yaml");
}
