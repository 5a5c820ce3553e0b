//! `Safeguard_RetrieveCredential`: every kind, in two blocks with two audiences.

use std::collections::BTreeSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use sallyport_test_support::{CANARY, Era, Vault, json};

use crate::{
    INLINE, UNCONFIRMED, access_requests::open, assert_has, connected, json_after, list, queries,
    spec::Specs,
};

#[test]
fn every_kind_is_the_working_next_call_of_one_secret_route() {
    let (Some(specs), Some(vault)) = (Specs::load(), Vault::with_real_specs()) else {
        return;
    };
    let mut client = vault.stdio(Era::Modern, &[INLINE, UNCONFIRMED]);
    client.call("Safeguard_Connect", json!({})).ok();
    vault.configure(|behaviour| behaviour.schema_only = true);
    let table = std::fs::read_to_string(
        sallyport_test_support::shared_data("secret-operations.tsv").unwrap(),
    )
    .unwrap();
    let mut kinds = BTreeSet::new();
    for operation in specs.operations() {
        let (method, path) = (operation.method(), operation.concrete_path());
        let row = format!("\t{method}\t{}\t", operation.template);
        if !table
            .lines()
            .any(|line| line.contains(&row) && line.contains("\talways\t"))
        {
            continue;
        }
        let redirect = client.execute(&method, &path, json!({}));
        if redirect.is_error {
            continue;
        }
        assert_eq!(redirect.notices(), ["sensitive_endpoint_redirected"]);
        let data = redirect.json()["data"].take();
        assert_eq!(
            [&data["error"], &data["refusedMethod"], &data["refusedPath"]],
            ["sensitive_endpoint_redirected", &method, &path]
        );

        vault.clear();
        let arguments = &data["next_call"]["arguments"];
        let reply = client.call("Safeguard_RetrieveCredential", arguments.clone());
        let summary = reply.json();
        assert_eq!(vault.routes(), [format!("{method} {path}")]);
        assert!(
            summary["kind"] == arguments["kind"]
                && summary["status"] == "retrieved"
                && summary["retrievedAt"].is_string()
        );
        assert_eq!(
            summary["delivery"],
            json!({"block2_audience": "user", "audience_honored_by_host": "unknown"})
        );
        let [first, second] = list(&reply.result["content"]) else {
            panic!("{}", reply.result)
        };
        assert_eq!(
            [
                &first["annotations"]["audience"],
                &second["annotations"]["audience"]
            ],
            [&json!(["assistant"]), &json!(["user"])]
        );
        assert!(!first.to_string().contains(CANARY) && reply.result["structuredContent"].is_null());
        assert!(
            second.to_string().contains(CANARY) || second["resource"]["blob"].is_string(),
            "{second}"
        );
        kinds.insert(summary["kind"].to_string());
    }
    let tools = client.request("tools/list", json!({}));
    let offered = list(&tools["result"]["tools"][9]["inputSchema"]["properties"]["kind"]["enum"]);
    assert_eq!(kinds, offered.iter().map(ToString::to_string).collect());
}

#[test]
fn each_request_type_leads_from_open_to_its_credential_and_back_in() {
    let Some((_vault, mut client)) =
        Vault::with_real_specs().map(|vault| connected(vault, &[INLINE]))
    else {
        return;
    };
    for (request_type, expected) in [
        ("Password", format!("\n{CANARY}")),
        ("SshKey", format!("\nPrivateKey: {CANARY}")),
        ("ApiKey", format!("\nClientSecret: {CANARY}")),
        ("Ssh", format!("\nSshConnectionString: {CANARY}")),
    ] {
        let opened = open(&mut client, json!({"accessRequestType": request_type})).json();
        let advice = opened["meta"]["notices"][0]["suggestion"].as_str().unwrap();
        let credential = client.call(
            "Safeguard_RetrieveCredential",
            json_after(advice, "Safeguard_RetrieveCredential "),
        );
        assert_has(credential.ok(), &[&expected]);
        let closed = client.call(
            "Safeguard_CloseAccessRequest",
            json!({"requestId": opened["data"]["Id"]}),
        );
        assert_eq!(closed.json()["action"], "CheckIn");
    }
}

#[test]
fn a_file_with_bytes_above_127_arrives_intact() {
    let (_vault, mut client) = connected(Vault::start(), &[INLINE]);
    let id = open(&mut client, json!({"accessRequestType": "File"})).json()["data"]["Id"].take();
    let reply = client.call(
        "Safeguard_RetrieveCredential",
        json!({"kind": "ACCESS-REQUEST-FILE", "accessRequestId": id}),
    );
    let blob = reply.result["content"][1]["resource"]["blob"]
        .as_str()
        .expect(&reply.text);
    assert_eq!(
        STANDARD.decode(blob).unwrap(),
        [CANARY.as_bytes(), b"\x00\x80\xff"].concat()
    );
}

#[test]
fn a_history_covers_all_time_unless_dates_are_given() {
    let Some((vault, mut client)) =
        Vault::with_real_specs().map(|vault| connected(vault, &[INLINE]))
    else {
        return;
    };
    for (start, end) in [("", ""), ("2026-01-01", "2026-02-01")] {
        let arguments = json!({"kind": "asset-account-password-history", "accountId": 1, "startDate": start, "endDate": end});
        assert_has(
            client.call("Safeguard_RetrieveCredential", arguments).ok(),
            &["TimeStarted: ", "Password: "],
        );
    }
    assert_eq!(
        queries(&vault),
        [
            "startDate=1970-01-01T00:00:00Z",
            "startDate=2026-01-01T00:00:00Z & endDate=2026-02-01T00:00:00Z"
        ]
    );
}

#[test]
fn wrong_ids_are_named_and_nothing_is_sent() {
    let (vault, mut client) = connected(Vault::start(), &[INLINE]);
    for (arguments, expected) in [
        (
            json!({"kind": "password"}),
            "one of: access-request-password",
        ),
        (
            json!({"kind": "access-request-password"}),
            "add `accessRequestId`",
        ),
        (
            json!({"kind": "generated-password", "accountId": 1}),
            "remove `accountId`",
        ),
        (
            json!({"kind": "access-request-password", "accessRequestId": "../Users/17/Unlock?"}),
            "`accessRequestId` must be",
        ),
    ] {
        client
            .call("Safeguard_RetrieveCredential", arguments)
            .fails_with(expected);
    }
    assert!(vault.requests().is_empty());
}
