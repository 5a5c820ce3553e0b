//! What a person confirms with no setting, and what the question tells them.

use std::collections::BTreeSet;

use sallyport_policy::{Actor, Confirm, Guards, Policy, Request};
use sallyport_product_safeguard::{EXECUTE, RETRIEVE_CREDENTIAL, Safeguard, table};
use sallyport_test_support::{Client, Era, Value, Vault, json};

use crate::{RETRIEVE, assert_refused, assert_sent, browser::Browser, open_request, send, yes};

/// Labelled from the OpenAPI files, apart from the route table.
const EXPECTED: &str = include_str!("../data/confirmations.tsv");

/// The one question that this line leads to. The person declines it.
#[track_caller]
fn question(vault: &Vault, variables: &[(&str, &str)], line: &str) -> String {
    let mut client = vault
        .stdio(Era::Modern, variables)
        .with_person(|_| json!({"action": "decline"}));
    assert_refused(vault, &mut client, line, "confirmation");
    only_question(&client)
}

#[track_caller]
fn only_question(client: &Client) -> String {
    let [question] = &client.questions[..] else {
        panic!("{:?}", client.questions)
    };
    question["message"].as_str().unwrap().to_owned()
}

#[test]
fn every_operation_is_confirmed_or_not_as_its_reviewed_class_says() {
    let policy = Policy {
        product: Box::new(Safeguard::default()),
        guards: Guards::default(),
    };
    let (mut listed, mut faults) = (BTreeSet::new(), Vec::new());
    for line in EXPECTED.lines().filter(|line| !line.starts_with('#')) {
        let [method, service, template, class] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let general = template
            .strip_suffix("/Add")
            .or(template.strip_suffix("/Remove"));
        listed.insert(format!("{method} {service} {template}"));
        listed.extend(general.map(|list| format!("{method} {service} {list}/{{operation}}")));

        let fill = |part: &str| {
            if part.starts_with('{') {
                "1".to_owned()
            } else {
                part.to_owned()
            }
        };
        let path = template.split('/').skip(2).map(fill).collect();
        let request = Request {
            method: method.parse().unwrap(),
            ..Request::get(service, path)
        };
        let inspect = |tool| policy.inspect(Actor::Tool(tool), request.clone());
        // What no tool may send needs no confirmation.
        let Ok(inspected) = inspect(EXECUTE).or_else(|_| inspect(RETRIEVE_CREDENTIAL)) else {
            continue;
        };
        if Confirm::default().covers(inspected.route.effects) == (class == "unasked") {
            faults.push(line);
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    for row in table().iter().filter(|row| row.method.as_str() != "GET") {
        let name = format!("{} {} {}", row.method.as_str(), row.service, row.template);
        assert!(listed.contains(&name), "{name} has no reviewed class");
    }
}

#[test]
fn what_cannot_be_undone_or_widens_access_asks() {
    let Some(vault) = Vault::with_real_specs() else {
        return;
    };
    for line in [
        "DELETE /v4/AccessPolicies/1",
        "DELETE /v4/UserGroups/101",
        "DELETE /v4/A2ARegistrations/1",
        "DELETE /v4/Me/EnterpriseAccounts/1",
        "POST /v4/Users/BatchDelete [5,6]",
        "DELETE /v4/Assets/1?forceDelete=true",
        r#"PATCH /v4/Users/4 {"AdminRoles":["HelpdeskAdmin","GlobalAdmin"]}"#,
        r#"POST /v4/Users {"Name":"new","PrimaryAuthenticationProvider":{"Id":-1},"AdminRoles":["GlobalAdmin"]}"#,
        r#"PATCH /v4/AccessPolicies/6 {"ApproverProperties":{"RequireApproval":false}}"#,
        r#"PATCH /v4/Settings/Trusted%20Servers {"Value":"*"}"#,
        "PUT /v4/Roles/1/Members []",
    ] {
        question(&vault, &[], line);
    }
}

#[test]
fn ordinary_work_asks_nothing() {
    let Some(vault) = Vault::with_real_specs() else {
        return;
    };
    let mut client = vault.client().with_person(yes);
    for line in [
        "POST /v4/Users/6/Unlock",
        r#"PATCH /v4/Users/4 {"Description":"On call"}"#,
        r#"PATCH /v4/Users/4 {"AdminRoles":[]}"#,
        r#"POST /v4/Assets {"Name":"new","PlatformId":1,"NetworkAddress":"new.test"}"#,
        r#"POST /v4/AssetAccounts {"Name":"new","Asset":{"Id":1}}"#,
        r#"POST /v4/Roles/1/Members/Add [{"Id":4}]"#,
        r#"PATCH /v4/AccessPolicies/1 {"ApproverProperties":{"RequireApproval":true}}"#,
        "DELETE /v4/Users/6",
    ] {
        vault.clear();
        send(&mut client, line).ok();
        assert_eq!(vault.writes().len(), 1, "{line}");
    }
    open_request(&mut client);
    assert_eq!(client.questions, Vec::<Value>::new());
}

#[test]
fn replacing_a_list_counts_as_a_delete() {
    let Some(vault) = Vault::with_real_specs() else {
        return;
    };
    let asked = question(
        &vault,
        &[("SALLYPORT_CONFIRM", "deletes")],
        "PUT /v4/Roles/1/Members []",
    );
    assert!(
        asked.contains("Linux Operations") && asked.contains("operator"),
        "{asked}"
    );
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_CONFIRM", "deletes")]);
    assert_refused(
        &vault,
        &mut client,
        "PUT /v4/AccessPolicies/6/ApproverSets []",
        "confirmation",
    );
    assert_sent(
        &vault,
        &mut client,
        r#"POST /v4/Roles/1/Members/Add [{"Id":4}]"#,
    );
}

#[test]
fn a_question_shows_names_and_changes() {
    let vault = Vault::start();
    let writes = [("SALLYPORT_CONFIRM", "writes")];
    let edit = question(
        &vault,
        &writes,
        r#"PATCH /v4/Users/4 {"Description":"On call"}"#,
    );
    for part in ["helpdesk", "Unlocks users", "On call", &vault.host()] {
        assert!(edit.contains(part), "{edit}");
    }
    assert!(!edit.contains("EmailAddress"), "{edit}");
    let batch = question(&vault, &[], "POST /v4/AssetAccounts/BatchDelete [2,4]");
    assert!(
        batch.contains("postgres") && batch.contains("domain-ops"),
        "{batch}"
    );

    let mut client = vault.client();
    let batch = client.execute(
        "POST",
        "/v4/AssetAccounts/BatchDelete",
        json!({"body": [2, 4], "dryRun": true}),
    );
    assert!(batch.ok().contains("postgres"), "{}", batch.text);
    let asset = client.execute("DELETE", "/v4/Assets/1", json!({"dryRun": true}));
    assert!(
        asset.ok().contains("web-01") && asset.text.contains("root"),
        "{}",
        asset.text
    );
}

#[test]
fn a_question_spells_out_characters_that_would_hide_or_reorder_text() {
    let vault = Vault::start();
    let line = format!(
        "PATCH /v4/Users/4 {}",
        json!({"Description": "a\u{202e}b\u{9b}c"})
    );
    let asked = question(&vault, &[("SALLYPORT_CONFIRM", "writes")], &line);
    assert!(
        !asked.contains(['\u{202e}', '\u{9b}']) && asked.to_lowercase().contains("202e"),
        "{asked}"
    );
}

#[test]
fn a_link_that_replaces_a_key_is_confirmed_and_its_page_says_so() {
    let Some(vault) = Vault::with_real_specs() else {
        return;
    };
    let regenerate = json!({"kind": "a2a-broker-api-key-regenerate", "id": 1});
    let mut declining = vault.client().with_person(|_| json!({"action": "decline"}));
    declining
        .call(RETRIEVE, regenerate.clone())
        .fails_with("rule `confirmation`");

    let mut client = vault.client().with_person(yes);
    let reply = client.call(RETRIEVE, regenerate);
    assert!(only_question(&client).contains("replaces the key"));
    let page = Browser::default().open(&crate::link_in(reply.ok()));
    assert!(page.body.contains("replaces the key"), "{}", page.body);
    assert_eq!(vault.writes(), [""; 0]);
}
