//! A guard that is mistyped stops the start and names itself.

use sallyport_test_support::{Vault, Waf};

use crate::Outcome;

#[test]
fn a_variable_that_is_nearly_a_setting_stops_the_start() {
    let vault = Vault::start();
    for (name, meant) in [
        ("SALLYPORT_CONFRIM", "SALLYPORT_CONFIRM"),
        ("SALLYPORT_CONFIRMATION", "SALLYPORT_CONFIRM"),
        ("SALYPORT_ACCESS", "SALLYPORT_ACCESS"),
        ("sallyport_access", "SALLYPORT_ACCESS"),
        ("SAFEGUARD_ACCESS", "SALLYPORT_ACCESS"),
        ("SALLYPORT_READ_ONLY", "SALLYPORT_ACCESS"),
        ("SALLYPORT_POLICY", "SALLYPORT_POLICY_FILE"),
        ("SAFEGUARD_PASWORD", "SAFEGUARD_PASSWORD"),
    ] {
        // Windows ignores the case of a variable's name.
        if cfg!(windows) && name.eq_ignore_ascii_case(meant) {
            continue;
        }
        let ended = vault.program.env(&[(name, "hunter2")]).run("");
        assert!(
            !ended
                .fails(2, name)
                .fails(2, meant)
                .stderr
                .contains("hunter2")
        );
    }
    let waf = Waf::start("").program.args(&["--stdio"]);
    waf.env(&[("MCP_AUTH_ENABLE", "true")])
        .run("")
        .fails(1, "MCP_AUTH_ENABLED");
}

#[test]
fn other_variables_do_not() {
    let variables = [
        ("SALLYPORT_PORT", "tcp://10.0.0.1:80"),
        ("SALLYPORT_SERVICE_HOST", "10.0.0.1"),
        ("SALLYPORT_PORT_80_TCP_ADDR", "10.0.0.1"),
        ("SAFEGUARD_PORT", "tcp://10.0.0.2:80"),
        ("SAFEGUARD_HOST2", "other.test"),
        ("SALLYPORT_IMAGE", "sallyport:1"),
        ("SALLYPORT_CONFRIM", " "),
        ("LISTEN_PID", "1"),
    ];
    Vault::start().program.env(&variables).run("").ok();
    Waf::start("")
        .program
        .args(&["--stdio"])
        .env(&variables)
        .run("")
        .ok();
}

#[test]
fn a_mistyped_name_in_appsettings_stops_the_start() {
    let vault = Vault::start();
    vault
        .program
        .env(&[("Safegaurd__DefaultLimit", "5")])
        .run("")
        .fails(2, "safegaurd");
    for (text, meant) in [
        (r#"{"Safegaurd":{}}"#, "Safeguard"),
        (r#"{"Safeguard":{"DefaultLimt":5}}"#, "DefaultLimit"),
    ] {
        vault.program.write("appsettings.json", text);
        vault.program.run("").fails(2, meant);
    }
    vault.program.write(
        "appsettings.json",
        r#"{"Safeguard":{},"Logging":{"LogLevel":{}}}"#,
    );
    vault.program.run("").ok();
}

#[test]
fn a_rule_that_fits_no_operation_stops_the_start_unless_it_says_so() {
    let vault = Vault::start();
    let start = |rules: &str| {
        let path = vault.program.write("policy", format!("# Rules\n{rules}\n"));
        vault.program.args(&["--policy-file", &path]).run("")
    };
    for path in [
        "Users/<id>",
        "Users/1-10",
        "Users/admin",
        "Users/7 (the boss)",
        "Uesrs/*",
    ] {
        start(&format!("deny DELETE /v4/{path}")).fails(2, "line 2");
    }
    start("").fails(2, "no rule");
    start("deny unlisted DELETE /v4/Unheard/*").ok();
}

#[test]
fn a_second_yaml_document_stops_the_start() {
    let waf = Waf::start("---\ntools: [get_sites]\n");
    waf.program
        .args(&["--stdio"])
        .run("")
        .fails(1, "second YAML document");
}

#[test]
fn what_a_client_left_unexpanded_is_named_and_never_sent() {
    let vault = Vault::start();
    for (name, value, cause) in [
        ("SAFEGUARD_PASSWORD", "${SAFEGUARD_PASSWORD}", "placeholder"),
        ("SAFEGUARD_PASSWORD", "${input:pw}", "placeholder"),
        ("SAFEGUARD_USER", "%USERNAME%", "placeholder"),
        ("SAFEGUARD_HOST", "${SAFEGUARD_HOST}", "placeholder"),
        (
            "SAFEGUARD_CA_FILE",
            "${workspaceFolder}/ca.pem",
            "placeholder",
        ),
        ("SAFEGUARD_CA_FILE", "~/ca.pem", "starts with ~"),
    ] {
        vault
            .as_user("admin")
            .env(&[(name, value)])
            .args(&["call", "Connect"])
            .run("")
            .fails(2, name)
            .fails(2, cause);
    }
    assert_eq!(vault.connections(), 0);
}

#[test]
fn a_deny_rule_that_ends_in_a_slash_covers_what_is_below_and_says_so() {
    let vault = Vault::start();
    let path = vault.program.write("policy", "deny * /v4/AuditLog/\n");
    let mut client = vault.stdio(
        sallyport_test_support::Era::Modern,
        &[("SALLYPORT_POLICY_FILE", &path)],
    );
    client.get("/v4/AuditLog/Logins", "").fails_with("line 1");
    assert!(vault.requests().is_empty() && client.close().contains("ends in /"));
}
