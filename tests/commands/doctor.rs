//! `safeguard doctor`: each failure comes with its fix, and no check leaves a token behind.

use sallyport_test_support::{CANARY, PASSWORD, Program, Vault};
use tokio::net::TcpSocket;

use crate::{Outcome, answer};

/// Asserts that exactly this check fails, and that its finding and its fix hold these words.
#[track_caller]
fn fails(program: &Program, check: &str, finding: &str, fix: &str) {
    let ended = program.args(&["doctor"]).run("");
    let report = &ended.stdout;
    assert!(
        ended.code == Some(1) && report.ends_with("Checks that failed: 1.\n"),
        "{report}{}",
        ended.stderr
    );
    let mut lines = report
        .lines()
        .skip_while(|line| !line.starts_with(&format!("FAIL {check}")));
    assert!(
        lines.next().is_some_and(|line| line.contains(finding)),
        "{report}"
    );
    assert!(
        lines
            .next()
            .is_some_and(|line| line.contains("Fix: ") && line.contains(fix)),
        "{report}"
    );
}

#[track_caller]
fn warns(program: &Program, check: &str, finding: &str) {
    let ended = program.args(&["doctor"]).run("");
    let is_it = |line: &str| line.starts_with(&format!("warn {check}")) && line.contains(finding);
    assert!(ended.ok().lines().any(is_it), "{}", ended.stdout);
}

#[test]
fn a_healthy_appliance_passes_every_check_and_keeps_no_token() {
    let vault = Vault::start();
    let ended = vault.as_user("admin").args(&["doctor"]).run("");
    let report = ended.ok();
    for check in [
        "settings",
        "DNS",
        "TLS",
        "state",
        "device grant",
        "token",
        "catalog",
    ] {
        assert!(
            report.contains(&format!("ok   {check}")),
            "{check}: {report}"
        );
    }
    assert!(
        report.contains(&vault.cert_sha256())
            && !report.contains(CANARY)
            && !report.contains(PASSWORD)
    );
    assert_eq!(vault.live_tokens(), 0);
}

#[test]
fn a_bad_setting_is_named() {
    let vault = Vault::start();
    for (name, value, finding) in [
        ("SAFEGUARD_HOST", "", "SAFEGUARD_HOST is not set"),
        ("SAFEGUARD_CA_FILE", "missing.pem", "missing.pem"),
        ("SAFEGUARD_CERT_SHA256", "abc", "64 hex digits"),
        ("SALLYPORT_POLICY_FILE", "missing.txt", "missing.txt"),
        ("SALLYPORT_SEAL_KEY_FILE", "ca.pem", "sallyport keygen"),
        ("MCP_PUBLIC_URL", "mcp", "MCP_PUBLIC_URL"),
        (
            "BRIDGE_TRUSTED_PROXIES",
            "everyone",
            "BRIDGE_TRUSTED_PROXIES",
        ),
    ] {
        fails(
            &vault.program.env(&[(name, value)]),
            "settings",
            finding,
            "--help",
        );
    }
    vault
        .as_user("admin")
        .args(&["doctor", "--http"])
        .run("")
        .prints(1, "unset SAFEGUARD_PROVIDER");
    assert_eq!(vault.connections(), 0);
}

#[test]
fn a_policy_file_with_no_rule_is_pointed_out() {
    let vault = Vault::start();
    let empty = vault.program.write("policy.txt", "\n");
    vault
        .program
        .args(&["doctor", "--policy-file", &empty])
        .run("")
        .prints(1, "holds no rule");
}

#[test]
fn an_unknown_name_and_a_closed_port_are_told_apart() {
    let program = Program::default().args(&["safeguard"]);
    // No DNS query can hold so long a label, so none leaves this machine.
    let name = format!("{}.invalid", "x".repeat(70));
    fails(
        &program.args(&["--host", &name]),
        "DNS",
        "does not resolve",
        "spelling",
    );

    let closed = TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    fails(
        &program.args(&["--host", &closed.local_addr().unwrap().to_string()]),
        "connection",
        "refused",
        "firewall",
    );
}

#[test]
fn a_distrusted_certificate_gets_the_pin_that_mends_it() {
    let vault = Vault::start();
    let (program, pin) = (
        vault.as_user("admin").env(&[("SAFEGUARD_CA_FILE", "")]),
        vault.cert_sha256(),
    );
    let fix = format!("SAFEGUARD_CERT_SHA256 to {pin}");
    fails(&program, "TLS", "issuer is not trusted", &fix);
    assert!(vault.received().is_empty());
    warns(&program.args(&["--ignore-ssl"]), "TLS", &fix);
    program
        .args(&["doctor", "--cert-sha256", &pin])
        .run("")
        .ok();
}

#[test]
fn a_wrong_password_is_tried_once() {
    let vault = Vault::start();
    fails(
        &vault
            .as_user("admin")
            .env(&[("SAFEGUARD_PASSWORD", "wrong")]),
        "token",
        "rejected",
        "SAFEGUARD_PASSWORD",
    );
    assert_eq!(
        vault
            .received()
            .iter()
            .filter(|request| request.query.ends_with("Step=3"))
            .count(),
        1
    );
}

#[test]
fn the_catalog_is_checked_with_a_token_if_there_is_one() {
    let vault = Vault::start();
    vault.configure(|behaviour| behaviour.specs_need_token = true);
    warns(&vault.program, "catalog", "only after sign-in");
    assert!(
        vault
            .as_user("admin")
            .args(&["doctor"])
            .run("")
            .ok()
            .contains("ok   catalog")
    );
    vault.inject(answer("/swagger/", 404, ""));
    fails(&vault.program, "catalog", "HTTP 404", "swagger");
}

#[test]
fn a_replica_warns_and_maintenance_or_another_product_fails() {
    let vault = Vault::start();
    vault.configure(|behaviour| behaviour.replica = true);
    warns(&vault.program, "state", "set SAFEGUARD_HOST to the primary");
    for (status, finding, fix) in [
        (
            r#"{"ApplianceCurrentState": "Patching", "IsMaintenance": true}"#,
            "Patching",
            "wait",
        ),
        (
            "<html>It works!</html>",
            "does not report a state",
            "SAFEGUARD_HOST",
        ),
    ] {
        vault.heal();
        vault.inject(answer("/v4/Status", 200, status));
        fails(&vault.program, "state", finding, fix);
    }
}

#[test]
fn a_device_grant_that_is_off_is_no_fault() {
    let vault = Vault::start();
    vault.configure(|behaviour| behaviour.device_grant = false);
    vault
        .program
        .args(&["doctor"])
        .run("")
        .prints(0, "signs in with a browser");
}
