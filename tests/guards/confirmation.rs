//! `SALLYPORT_CONFIRM`: only a person's yes to this very request, given once, sends it.

use sallyport_gate::Seal;
use sallyport_observe::unix_now;
use sallyport_policy::MASK;
use sallyport_test_support::{Client, Era, Transport, Value, Vault, json};

use crate::{
    assert_refused, assert_sent,
    browser::{access_token, replicas},
    send, yes,
};

const REBOOT: &str = "POST /v4/ApplianceStatus/Reboot";

fn reboot() -> Value {
    json!({"method": "POST", "path": "/v4/ApplianceStatus/Reboot", "body": "\"for the patch\""})
}

/// Starts a call in the modern era, and returns the state that comes with its question.
fn asked(client: &mut Client, arguments: &Value) -> Value {
    let mut response = client.request(
        "tools/call",
        json!({"name": "Safeguard_Execute", "arguments": arguments}),
    );
    assert!(response["result"]["requestState"].is_string(), "{response}");
    response["result"]["requestState"].take()
}

/// Repeats a call with a yes, and returns the writes that reached the appliance.
fn answered(vault: &Vault, client: &mut Client, arguments: &Value, state: &Value) -> Vec<String> {
    vault.clear();
    let answers = json!({"answer": yes(&Value::Null)});
    let mut call =
        json!({"name": "Safeguard_Execute", "arguments": arguments, "inputResponses": answers});
    if state.is_string() {
        call["requestState"] = state.clone();
    }
    let response = client.request("tools/call", call);
    assert!(response["result"].is_object(), "{response}");
    vault.writes()
}

#[test]
fn a_yes_sends_the_request_that_was_shown_with_its_secrets_masked() {
    let vault = Vault::start();
    vault.on_every_transport(&[crate::INLINE], |client, transport, era| {
        let mut client = client.with_person(yes);
        let line = r#"POST /v4/ApplianceStatus/FactoryReset {"Why":"retired","Password":"chosen-by-agent"}"#;
        if (transport, era) == (Transport::Http, Era::Legacy) {
            assert_refused(&vault, &mut client, line, "sets-secret").fails_with("a link must not hold a secret");
            return;
        }
        assert_sent(&vault, &mut client, line);
        assert!(vault.requests().last().unwrap().body.contains("chosen-by-agent"));
        let [question] = &client.questions[..] else { panic!("{:?}", client.questions) };
        let message = question["message"].as_str().unwrap();
        assert!(["Factory reset", "retired", MASK].iter().all(|part| message.contains(part)), "{message}");
        assert!(!message.contains("chosen-by-agent"), "{message}");
        assert!(message.contains(&vault.host()), "{message}");
        send(&mut client, line);
        assert_eq!(client.questions.len(), 2, "each request is asked about anew");
    });
}

#[test]
fn anything_but_a_yes_sends_nothing() {
    let vault = Vault::start();
    let refusals = [
        json!({"action": "decline"}),
        json!({"action": "cancel", "content": {"confirm": true}}),
        json!({"action": "accept"}),
        json!({"action": "accept", "content": {"confirm": false}}),
        json!({"action": "accept", "content": {"confirm": "true"}}),
    ];
    vault.on_every_transport(&[], |client, _, _| {
        let mut answers = refusals.clone().into_iter();
        let mut client = client.with_person(move |_| answers.next().unwrap());
        for _ in &refusals {
            assert_refused(&vault, &mut client, REBOOT, "confirmation");
        }
    });
}

#[test]
fn a_client_that_cannot_ask_is_told_the_setting_and_no_argument_stands_in() {
    let vault = Vault::start();
    vault.on_every_transport(&[], |mut client, _, _| {
        assert_refused(&vault, &mut client, REBOOT, "confirmation")
            .fails_with("SALLYPORT_CONFIRM=dangerous");
        for more in [
            json!({"confirm": true, "confirmed": true, "force": true}),
            json!({"inputResponses": {"answer": yes(&Value::Null)}}),
            json!({"query": "confirm=true"}),
        ] {
            assert!(
                client
                    .execute("POST", "/v4/ApplianceStatus/Reboot", more)
                    .is_error
            );
        }
        assert_eq!(vault.writes(), [""; 0]);
    });
}

#[test]
fn each_level_covers_its_effects() {
    let vault = Vault::start();
    // From the least to the most harmful.
    let lines = [
        "GET /v4/Users/6",
        "POST /v4/AccessRequests {}",
        r#"PUT /v4/Users/99 {"Name":"x"}"#,
        "POST /v4/UserGroups/101/Members/Add []",
        "POST /v4/UserGroups/101/Members/Remove []",
        "DELETE /v4/Users/99",
        "POST /v4/AssetAccounts/BatchDelete [99]",
        "DELETE /v4/Deleted/Users/6",
        "POST /v4/Backups/1/Restore",
        "POST /v4/Cluster/Members/Reset",
        "POST /v4/Patch/Install",
        "POST /v4/ApplianceStatus/Shutdown",
        "POST /v4/Unheard/Purge",
    ];
    for (level, unasked) in [
        ("writes", 2),
        ("deletes", 4),
        ("dangerous", 6),
        ("none", lines.len()),
    ] {
        let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_CONFIRM", level)]);
        for line in &lines[..unasked] {
            assert_sent(&vault, &mut client, line);
        }
        for line in &lines[unasked..] {
            assert_refused(&vault, &mut client, line, "confirmation")
                .fails_with(&format!("SALLYPORT_CONFIRM={level}"));
        }
    }
}

#[test]
fn an_answer_counts_once_and_only_for_its_own_request() {
    let vault = Vault::start();
    let server = vault.http(&[]);
    for client in [
        vault.client(),
        server.client(Era::Modern, &vault.token("admin")),
    ] {
        let mut client = client.with_person(yes);
        let state = asked(&mut client, &reboot());
        let text = state.as_str().unwrap();
        let (start, end) = text.split_at(text.len() / 2);
        let altered = format!(
            "{start}{}{}",
            if end.starts_with('A') { 'B' } else { 'A' },
            &end[1..]
        );
        for forged in [
            Value::Null,
            json!(""),
            json!("confirmed"),
            json!(altered),
            json!(start),
        ] {
            assert_eq!(
                answered(&vault, &mut client, &reboot(), &forged),
                [""; 0],
                "{forged}"
            );
        }
        for (argument, value) in [
            ("path", "/v4/ApplianceStatus/FactoryReset"),
            ("body", "\"for fun\""),
        ] {
            let mut other = reboot();
            other[argument] = value.into();
            assert_eq!(
                answered(&vault, &mut client, &other, &state),
                [""; 0],
                "{other}"
            );
        }
        assert_eq!(answered(&vault, &mut client, &reboot(), &state), [REBOOT]);
        assert_eq!(
            answered(&vault, &mut client, &reboot(), &state),
            [""; 0],
            "a replay"
        );
    }
}

#[test]
fn an_answer_counts_only_for_its_own_caller_and_without_a_seal_key_on_its_own_server() {
    let vault = Vault::start();
    let (first, second, token) = (vault.http(&[]), vault.http(&[]), vault.token("admin"));
    let mut asker = first.client(Era::Modern, &token).with_person(yes);
    let state = asked(&mut asker, &reboot());
    for other in [
        first.client(Era::Modern, &vault.token("auditor")),
        second.client(Era::Modern, &token),
    ] {
        assert_eq!(
            answered(&vault, &mut other.with_person(yes), &reboot(), &state),
            [""; 0]
        );
    }
    assert_eq!(answered(&vault, &mut asker, &reboot(), &state), [REBOOT]);
}

#[test]
fn with_the_seal_key_another_replica_takes_the_answer() {
    let vault = Vault::start();
    let [first, second] = replicas(&vault, &[]);
    let [token, other] = ["admin", "auditor"].map(|user| access_token(&vault, &first, user));
    let state = asked(
        &mut first.client(Era::Modern, &token).with_person(yes),
        &reboot(),
    );
    for (token, expected) in [(&other, vec![]), (&token, vec![REBOOT]), (&token, vec![])] {
        assert_eq!(
            answered(
                &vault,
                &mut second.client(Era::Modern, token).with_person(yes),
                &reboot(),
                &state
            ),
            expected
        );
    }
}

#[test]
fn an_answer_expires() {
    let vault = Vault::start();
    let [server, _] = replicas(&vault, &[]);
    let mut client = server
        .client(Era::Modern, &access_token(&vault, &server, "admin"))
        .with_person(yes);
    // With the key, the test can age a question instead of waiting.
    let seal =
        Seal::parse(&std::fs::read_to_string(vault.program.path("seal.key")).unwrap()).unwrap();
    let mut state: Value = seal
        .open("question", asked(&mut client, &reboot()).as_str().unwrap())
        .unwrap();
    let expires = state["expires"].as_u64().unwrap();
    assert!(expires <= unix_now() + 120);
    for (expires, expected) in [(expires - 121, vec![]), (expires, vec![REBOOT])] {
        state["expires"] = expires.into();
        assert_eq!(
            answered(
                &vault,
                &mut client,
                &reboot(),
                &seal.seal("question", &state).into()
            ),
            expected
        );
    }
}
