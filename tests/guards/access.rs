//! `SALLYPORT_ACCESS` judges a request by its effects, and the tools say beforehand what it will refuse.

use sallyport_test_support::{CANARY, Client, Era, Vault, json};

use crate::{
    RETRIEVE, assert_refused, assert_sent, open_request, password_history, password_request, tools,
};

const CHANGES: [&str; 9] = [
    r#"POST /v4/Users {"Name":"new"}"#,
    r#"PUT /v4/Users/99 {"Name":"new"}"#,
    "DELETE /v4/Users/6",
    "POST /v4/AssetAccounts/BatchDelete [12]",
    "POST /v4/AssetAccounts/1/ChangePassword",
    "POST /v4/AccessRequests/1/Approve",
    "POST /v4/AccessRequests/1/Close",
    "POST /v4/ApplianceStatus/Reboot",
    "POST /v4/Unheard",
];

/// What Discover appends to the row of one operation.
fn mark(client: &mut Client, search: &str, method: &str, template: &str) -> String {
    let found = client.call(
        "Safeguard_Discover",
        json!({"search": search, "method": method, "limit": 100}),
    );
    let row = found
        .ok()
        .lines()
        .find(|row| row.contains(&format!(" {template} ")))
        .expect(template);
    row.split_once("  -- ")
        .unwrap()
        .1
        .rsplit_once("  [")
        .map_or("", |(_, mark)| mark.trim_end_matches(']'))
        .to_owned()
}

#[test]
fn read_only_sends_no_change_and_fetches_no_secret() {
    let vault = Vault::start();
    vault.on_every_transport(&[("SALLYPORT_ACCESS", "read-only")], |mut client, _, _| {
        for line in CHANGES.into_iter().chain([
            "POST /v4/AccessRequests {}",
            "GET /v4/AssetAccounts/1/Passwords",
        ]) {
            assert_refused(&vault, &mut client, line, "access")
                .fails_with("SALLYPORT_ACCESS=read-only");
        }
        client
            .call(RETRIEVE, password_history())
            .fails_with("rule `access`");
        client
            .execute(
                "PATCH",
                "/v4/Users/6",
                json!({"body": {"Description": "x"}}),
            )
            .fails_with("rule `access`");
        client
            .call("Safeguard_OpenAccessRequest", password_request())
            .fails_with("rule `access`");
        assert!(
            vault
                .routes()
                .iter()
                .all(|route| route.starts_with("GET ") && !route.contains("Passwords"))
        );
        for line in [
            "GET /v4/Users",
            "GET /v4/Unheard",
            "POST /v4/Platforms/ValidateScript",
        ] {
            assert_sent(&vault, &mut client, line);
        }
    });
}

#[test]
fn requests_lets_one_open_retrieve_and_close_but_not_approve() {
    let vault = Vault::start();
    vault.on_every_transport(
        &[("SALLYPORT_ACCESS", "requests"), crate::INLINE],
        |mut client, _, _| {
            let arguments = open_request(&mut client);
            assert!(
                client
                    .call(RETRIEVE, arguments.clone())
                    .ok()
                    .contains(CANARY)
            );
            client
                .call(
                    "Safeguard_CloseAccessRequest",
                    json!({"requestId": arguments["accessRequestId"]}),
                )
                .ok();
            assert!(vault.routes().last().unwrap().ends_with("/CheckIn"));
            for line in CHANGES {
                assert_refused(&vault, &mut client, line, "access");
            }
            client
                .call(RETRIEVE, password_history())
                .fails_with("rule `access`");
            assert_eq!(vault.routes(), [""; 0]);
        },
    );
}

#[test]
fn full_access_sends_every_change() {
    let vault = Vault::start();
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_CONFIRM", "none")]);
    for line in CHANGES {
        assert_sent(&vault, &mut client, line);
    }
}

#[test]
fn tools_that_cannot_work_are_not_listed() {
    let vault = Vault::start();
    let (open, close, retrieve) = (
        "OpenAccessRequest",
        "CloseAccessRequest",
        "RetrieveCredential",
    );
    let all = tools(&mut vault.client());
    assert_eq!(all.len(), 10);
    for (access, rules, hidden) in [
        ("requests", "", vec!["Apply"]),
        ("read-only", "", vec!["Apply", open, close, retrieve]),
        (
            "read-only",
            "allow GET /v4/AssetAccounts/7/Passwords",
            vec!["Apply", open, close],
        ),
        ("full", "deny POST /v4/AccessRequests", vec![open]),
    ] {
        let rules = if rules.is_empty() {
            String::new()
        } else {
            vault.program.write("policy", rules)
        };
        let variables = [
            ("SALLYPORT_ACCESS", access),
            ("SALLYPORT_POLICY_FILE", &rules),
        ];
        let (server, expected) = (
            vault.http(&variables),
            all.iter().filter(|tool| !hidden.contains(&tool.as_str())),
        );
        for mut client in [
            vault.stdio(Era::Modern, &variables),
            server.client(Era::Legacy, &vault.token("admin")),
        ] {
            assert_eq!(
                tools(&mut client),
                expected.clone().cloned().collect::<Vec<_>>(),
                "{access}"
            );
        }
    }
}

#[test]
fn discover_marks_what_the_policy_would_do() {
    let vault = Vault::start();
    let refused = "refused by policy";
    let retrieve = "use Safeguard_RetrieveCredential kind=access-request-password";
    for (access, expected) in [
        ("full", ["", "", "a person must confirm", retrieve]),
        ("read-only", ["", refused, refused, refused]),
    ] {
        vault.on_every_transport(&[("SALLYPORT_ACCESS", access)], |mut client, _, _| {
            let marks = [
                ("users", "GET", "/v4/Users"),
                ("users", "DELETE", "/v4/Users/{id}"),
                ("reboot", "POST", "/v4/ApplianceStatus/Reboot"),
                (
                    "check out password",
                    "POST",
                    "/v4/AccessRequests/{id}/CheckOutPassword",
                ),
            ];
            assert_eq!(
                marks.map(|(search, method, template)| mark(&mut client, search, method, template)),
                expected
            );
            assert_eq!(vault.routes(), [""; 0]);
        });
    }
}

#[test]
fn a_misspelt_setting_stops_the_start() {
    let vault = Vault::start();
    for (name, value, advice) in [
        ("SALLYPORT_ACCESS", "readonly", "full, requests, read-only"),
        ("SALLYPORT_CREDENTIALS", "links", "link, inline, off"),
        (
            "SALLYPORT_CONFIRM",
            "delete",
            "dangerous, deletes, writes, none",
        ),
    ] {
        let finished = vault.program.env(&[(name, value)]).run("");
        assert!(
            finished.code == Some(2) && finished.stderr.contains(advice),
            "{name}: {}",
            finished.stderr
        );
    }
}
