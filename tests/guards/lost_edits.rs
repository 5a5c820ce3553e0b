//! An edit changes what it names and nothing else, whatever happens while it is under way.

use std::{sync::Arc, thread};

use sallyport_test_support::{Era, Fault, FaultKind, Value, Vault, eventually, json};

use crate::{answer_once, send, yes};

const JSON: &str = "application/json";

#[test]
fn parallel_edits_of_one_entity_all_hold() {
    let vault = Vault::start();
    let server = vault.http(&[]);
    vault.configure(|behaviour| behaviour.latency_ms = 20);
    let fields = ["Description", "EmailAddress", "Name"];
    thread::scope(|scope| {
        for field in fields {
            let mut client = server.client(Era::Modern, &vault.token("admin"));
            scope.spawn(move || {
                client
                    .execute(
                        "PATCH",
                        "/v4/Users/4",
                        json!({"body": {field: "new@example.com"}}),
                    )
                    .ok();
            });
        }
    });
    let user = &vault.rows("Users")[3];
    assert!(
        fields.iter().all(|field| user[field] == "new@example.com"),
        "{user}"
    );
}

/// Answers yes to an edit of user 4's description, after someone else has made this change.
fn edit_beside(era: Era, meanwhile: Value) -> (Value, bool) {
    let vault = Arc::new(Vault::start());
    let others = vault.clone();
    let mut is_first = true;
    let person = move |question: &Value| {
        if !std::mem::take(&mut is_first) {
            return json!({"action": "decline"});
        }
        let mut users = others.rows("Users");
        users[3]
            .as_object_mut()
            .unwrap()
            .extend(meanwhile.as_object().unwrap().clone());
        others.seed("Users", users);
        yes(question)
    };
    let mut client = vault
        .stdio(era, &[("SALLYPORT_CONFIRM", "writes")])
        .with_person(person);
    let reply = send(
        &mut client,
        r#"PATCH /v4/Users/4 {"Description":"On call"}"#,
    );
    (vault.rows("Users").swap_remove(3), reply.is_error)
}

#[test]
fn a_yes_makes_only_the_agreed_change() {
    for era in [Era::Legacy, Era::Modern] {
        let (user, is_error) = edit_beside(era, json!({"Disabled": true, "AdminRoles": []}));
        assert!(!is_error);
        assert_eq!(
            json!([user["Description"], user["Disabled"], user["AdminRoles"]]),
            json!(["On call", true, []])
        );

        let (user, is_error) = edit_beside(era, json!({"Description": "Left the team"}));
        assert!(is_error && user["Description"] == "Left the team", "{user}");
    }
}

#[test]
fn a_reply_that_is_not_the_entity_is_not_edited() {
    let vault = Vault::start();
    let mut client = vault.client();
    for body in [
        "{}",
        r#"{"Message":"Down for maintenance"}"#,
        r#"{"Id":5,"Name":"dba"}"#,
    ] {
        answer_once(&vault, "/v4/Users/4", 200, JSON, body);
        send(&mut client, r#"PATCH /v4/Users/4 {"Description":"x"}"#)
            .fails_with("Nothing was changed");
    }
    assert_eq!(vault.writes(), [""; 0]);
}

#[test]
fn an_edit_keeps_long_numbers_and_survives_a_lone_surrogate() {
    let vault = Vault::start();
    let mut client = vault.client();
    let entity = r#"{"Id":4,"Name":"helpdesk\ud83d","Quota":12345678901234567.89}"#;
    answer_once(&vault, "/v4/Users/4", 200, JSON, entity);
    send(&mut client, r#"PATCH /v4/Users/4 {"Description":"x"}"#);
    let sent = vault.requests().pop().unwrap();
    assert!(
        sent.method == "PUT" && sent.body.contains("12345678901234567.89"),
        "{}",
        sent.body
    );

    answer_once(&vault, "/v4/Users", 200, JSON, format!("[{entity}]"));
    let table = client.execute("GET", "/v4/Users", json!({"format": "csv"}));
    assert!(
        table.ok().contains("helpdesk\u{fffd},12345678901234567.89"),
        "{}",
        table.text
    );
}

#[test]
fn an_edit_sends_null_for_masked_script_parameters_which_keeps_them() {
    let Some(vault) = Vault::with_real_specs() else {
        return;
    };
    let mut assets = vault.rows("Assets");
    assets[0]["CustomScriptParameters"] = json!([{"Name": "ApiSecret", "Type": "Secret", "TaskName": "CheckPassword", "Value": sallyport_test_support::CANARY}]);
    vault.seed("Assets", assets);
    send(
        &mut vault.client(),
        r#"PATCH /v4/Assets/1 {"Description":"x"}"#,
    )
    .ok();
    let put = vault
        .requests()
        .into_iter()
        .find(|request| request.method == "PUT")
        .unwrap();
    let sent: Value = serde_json::from_str(&put.body).unwrap();
    assert_eq!(
        sent["CustomScriptParameters"][0].get("Value"),
        Some(&Value::Null)
    );
}

#[test]
fn a_gateways_error_leaves_the_outcome_of_a_write_unknown() {
    let vault = Vault::start();
    let mut client = vault.client();
    for status in [502, 504] {
        vault.clear();
        answer_once(&vault, "/Unlock", status, "text/html", "<h1>Gateway</h1>");
        send(&mut client, "POST /v4/Users/6/Unlock").fails_with("Outcome unknown");
        assert_eq!(vault.writes().len(), 1);
    }
}

#[test]
fn a_stop_signal_during_a_write_ends_in_its_result_or_an_unknown_outcome() {
    for (hangs, expected) in [(false, "contractor"), (true, "Outcome unknown")] {
        let vault = Vault::start();
        let mut client = vault.client();
        client.get("/v4/Me", "").ok();
        if hangs {
            vault.inject(Fault::on("/v4/Users/6", 1, FaultKind::Hang).method("PUT"));
        } else {
            vault.configure(|behaviour| behaviour.latency_ms = 100);
        }
        let arguments =
            json!({"method": "PATCH", "path": "/v4/Users/6", "body": {"Description": "x"}});
        let id = client.begin(
            "tools/call",
            json!({"name": "Safeguard_Execute", "arguments": arguments}),
        );
        eventually("the write arrives", || !vault.writes().is_empty());
        client.process().terminate();
        let result = client.finish(id).to_string();
        // On a busy machine even the quick write may outlast the time that it is given.
        assert!(
            result.contains(expected) || result.contains("Outcome unknown"),
            "{result}"
        );
        assert_eq!(client.process().wait(), Some(0));
        assert_eq!(vault.live_tokens(), 0);
    }
}
