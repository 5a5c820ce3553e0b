//! `SALLYPORT_POLICY_FILE`: the operator's own allow and deny rules.

use sallyport_test_support::{Client, Era, Vault, json};

use crate::{RETRIEVE, assert_refused, assert_sent, password_history, password_request};

const FILE: &str = "SALLYPORT_POLICY_FILE";

fn client(vault: &Vault, rules: impl AsRef<[u8]>, access: &str) -> Client {
    vault.stdio(
        Era::Modern,
        &[
            (FILE, &vault.program.write("policy", rules)),
            ("SALLYPORT_ACCESS", access),
        ],
    )
}

#[test]
fn deny_wins_in_every_spelling_and_the_refusal_names_its_line() {
    let vault = Vault::start();
    let rules = vault.program.write(
        "policy",
        "allow * /v4/Users/**\n\ndeny PUT,DELETE /v4/Users/6/** # keep\n",
    );
    vault.on_every_transport(
        &[(FILE, &rules), ("SALLYPORT_ACCESS", "read-only")],
        |mut client, _, _| {
            for path in [
                "/v4/Users/6",
                "v3/users/06/",
                "/v4/%55sers/+6",
                "/v4/Users/6/Photo",
            ] {
                assert_refused(
                    &vault,
                    &mut client,
                    &format!("DELETE {path}"),
                    "policy-file",
                )
                .fails_with("line 3: `deny PUT,DELETE /v4/Users/6/**`");
            }
            client
                .execute(
                    "PATCH",
                    "/v4/Users/6",
                    json!({"body": {"Description": "x"}}),
                )
                .fails_with("line 3");
            assert_eq!(vault.routes(), [""; 0]);
            assert_sent(&vault, &mut client, "DELETE /v4/Users/99");
            assert_refused(&vault, &mut client, "DELETE /v4/Assets/8", "access");
        },
    );
}

#[test]
fn a_deny_rule_binds_every_tool() {
    let vault = Vault::start();
    let mut client = client(
        &vault,
        "deny * /v4/AssetAccounts/**\ndeny * /v4/AccessRequests/**",
        "full",
    );
    for (tool, arguments) in [
        (RETRIEVE, password_history()),
        ("Safeguard_OpenAccessRequest", password_request()),
        ("Safeguard_CloseAccessRequest", json!({"requestId": "1"})),
    ] {
        client
            .call(tool, arguments)
            .fails_with("rule `policy-file`");
    }
    assert_eq!(vault.routes(), ["GET /v4/Me/RequestEntitlements"]);
}

#[test]
fn allowing_everything_opens_no_secret_route_and_skips_no_confirmation() {
    let vault = Vault::start();
    let mut client = client(
        &vault,
        "allow * /v4/**\nallow GET /v4/Backups/*/Download",
        "read-only",
    );
    client
        .call(RETRIEVE, password_history())
        .fails_with("rule `access`");
    assert_eq!(vault.routes(), [""; 0]);
    assert_refused(&vault, &mut client, "GET /v4/Backups/1/Download", "never");
    assert_refused(
        &vault,
        &mut client,
        "POST /v4/ApplianceStatus/Reboot",
        "confirmation",
    );
    assert_sent(&vault, &mut client, "DELETE /v4/Users/6");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let vault = Vault::start();
    let utf16 = "\u{feff}deny DELETE /v4/Users/*\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [
        utf16,
        Vec::from("\u{feff}# Zoë's rules\r\nDENY\tdelete\t/V4/users/{id}/  \r\n"),
        Vec::from("# old\rdeny\u{a0}DELETE /Users/*"),
        Vec::from("deny DELETE /service/core/v4/Users/*"),
        Vec::from("deny DELETE /v3/Users/*"),
    ] {
        assert_refused(
            &vault,
            &mut client(&vault, bytes, "full"),
            "DELETE /v4/Users/6",
            "policy-file",
        );
    }
}

#[test]
fn a_faulty_or_missing_file_stops_the_start() {
    let vault = Vault::start();
    for (path, advice) in [
        (
            vault.program.write("verb", "# ours\nforbid GET /v4/Users"),
            "line 2",
        ),
        (vault.program.write("star", "deny * /v4/User*"), "line 1"),
        (
            vault
                .program
                .write("joined", "deny DELETE /v4/Users/7 deny DELETE /v4/Users/8"),
            "line 1",
        ),
        (vault.program.path("missing"), "cannot read"),
    ] {
        let finished = vault.program.env(&[(FILE, &path)]).run("");
        assert!(
            finished.code == Some(2) && finished.stderr.contains(advice),
            "{path}: {}",
            finished.stderr
        );
    }
}
