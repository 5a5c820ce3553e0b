//! `call`: one tool from a terminal, under the same guards as any client.

use sallyport_test_support::{Fault, FaultKind, Value, Vault, Waf, eventually};

use crate::Outcome;

const ME: &str = r#"{"method": "GET", "path": "/v4/Me"}"#;

#[test]
fn stdout_is_the_result_alone_and_the_token_is_revoked() {
    let vault = Vault::start();
    let call = vault.as_user("auditor").args(&["call"]);
    for (arguments, input) in [
        (["Safeguard_Execute", ME], ""),
        (["execute", "-"], &format!("\u{feff}{ME}\r\n")),
    ] {
        let ended = call.args(&arguments).run(input);
        assert_eq!(
            serde_json::from_str::<Value>(ended.ok()).unwrap()["data"]["Name"],
            "auditor"
        );
        assert_eq!((ended.stderr.as_str(), vault.live_tokens()), ("", 0));
    }
}

#[test]
fn with_no_password_the_call_waits_for_the_device_code() {
    let vault = Vault::start();
    let ended = vault.program.args(&["call", "Connect"]).run("");
    assert!(
        ended.ok().contains("Principal: Admin") && ended.stderr.contains("/RSTS/Login?device=")
    );
    assert_eq!(vault.live_tokens(), 0);
}

#[test]
fn a_failed_tool_exits_with_1_and_a_bad_command_line_with_2() {
    let vault = Vault::start();
    let call = vault.as_user("admin").args(&["call"]);
    call.args(&["Execute", r#"{"method": "GET", "path": "/v4/Users/999"}"#])
        .run("")
        .prints(1, "HTTP 404");
    call.args(&["Exec"]).run("").fails(2, "Safeguard_Execute");
    for bad in ["{method: GET}", "[]", "method=GET"] {
        call.args(&["Execute", bad])
            .run("")
            .fails(2, "one JSON object");
    }
}

#[test]
fn guards_hold_and_a_piped_yes_confirms_nothing() {
    let vault = Vault::start();
    let delete = vault.as_user("admin").args(&[
        "call",
        "Execute",
        r#"{"method": "DELETE", "path": "/v4/Users/6"}"#,
    ]);
    delete
        .args(&["--access", "read-only"])
        .run("")
        .prints(1, "Refused");
    delete
        .args(&["--confirm", "deletes"])
        .run("yes\n")
        .prints(1, "Refused by rule `confirmation`");
    assert_eq!(vault.routes(), [""; 0]);
}

#[test]
fn an_interrupted_call_still_revokes_its_token() {
    let vault = Vault::start();
    vault.inject(Fault::on("/v4/Me", 1, FaultKind::Hang));
    let mut call = vault
        .as_user("admin")
        .args(&["call", "Execute", ME])
        .start();
    eventually("the request arrives", || !vault.requests().is_empty());
    call.terminate();
    assert_eq!((call.wait(), vault.live_tokens()), (Some(1), 0));
}

#[test]
fn safeline_calls_the_named_instance_and_every_failure_exits_with_1() {
    let waf = Waf::start("");
    let call = waf.program.args(&["call"]);
    let ended = call
        .args(&["get_attack_events", r#"{"instance_id": "b"}"#])
        .run("");
    assert_eq!(
        serde_json::from_str::<Value>(ended.ok()).unwrap()["source"]["display_name"],
        "Staging B"
    );
    assert_eq!((waf.a.received().len(), waf.b.received().len()), (0, 1));
    call.args(&["get_attack_events"])
        .run("")
        .prints(1, "instance_id");
    call.args(&["events"]).run("").fails(1, "get_attack_events");
}
