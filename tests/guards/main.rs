//! The guard rails, tried through the built binary and proved by what the simulated appliance received.
#![cfg(test)]

mod access;
mod approval;
mod audit;
mod browser;
#[cfg(unix)]
mod commands;
mod confirmation;
mod confirmed_by_default;
mod credentials;
mod keyed_audit;
mod lost_edits;
mod masking;
mod own_account;
mod paths;
mod plans;
mod policy_file;
mod reading;
mod real_specs;
mod safe_writes;
mod signing_in;
mod typed_secrets;
mod undo;

use sallyport_test_support::{
    Client, Fault, FaultKind, INLINE, Reply, UNCONFIRMED, Value, Vault, json,
};

const RETRIEVE: &str = "Safeguard_RetrieveCredential";

/// Executes a line such as `DELETE /v4/Users/6`, with anything after the path as its JSON body.
#[track_caller]
fn send(client: &mut Client, line: &str) -> Reply {
    let mut parts = line.splitn(3, ' ');
    client.execute(
        parts.next().unwrap(),
        parts.next().unwrap(),
        json!({"body": parts.next()}),
    )
}

/// Asserts that `line` is refused by `rule`, and does not reach the appliance.
#[track_caller]
fn assert_refused(vault: &Vault, client: &mut Client, line: &str, rule: &str) -> Reply {
    vault.clear();
    let reply = send(client, line);
    // To work out what a write would change, the gate reads first.
    let sent = if line.starts_with("GET") {
        vault.routes()
    } else {
        vault.writes()
    };
    assert_eq!(sent, [""; 0], "{line}");
    reply.fails_with(&format!("rule `{rule}`"));
    reply
}

/// Asserts that `line` reaches the appliance once, whatever that then answers.
#[track_caller]
fn assert_sent(vault: &Vault, client: &mut Client, line: &str) {
    vault.clear();
    let reply = send(client, line);
    let route = line.split([' ', '?']).take(2).collect::<Vec<_>>().join(" ");
    assert_eq!(
        vault.routes().iter().filter(|sent| **sent == route).count(),
        1,
        "{line}: {}",
        reply.text
    );
}

/// Has the appliance answer the next request for `path` with this text.
fn answer_once(vault: &Vault, path: &str, status: u16, content_type: &str, body: impl ToString) {
    let headers = vec![("content-type".into(), content_type.into())];
    vault.inject(Fault::on(
        path,
        1,
        FaultKind::Reply {
            status,
            headers,
            body: body.to_string().into_bytes(),
        },
    ));
}

/// The arguments for a credential that needs no access request: `GET /v4/AssetAccounts/1/Passwords`.
fn password_history() -> Value {
    json!({"kind": "asset-account-password-history", "accountId": 1})
}

/// The arguments for an access request that is approved at once.
fn password_request() -> Value {
    json!({"accountId": 1, "accessRequestType": "Password", "durationHours": 1, "reasonComment": "A test"})
}

/// Opens that request, and returns the arguments that retrieve its password.
fn open_request(client: &mut Client) -> Value {
    let opened = client.call("Safeguard_OpenAccessRequest", password_request());
    json!({"kind": "access-request-password", "accessRequestId": opened.json()["data"]["Id"]})
}

/// The listed tools, without their common prefix.
fn tools(client: &mut Client) -> Vec<String> {
    let listed = client.request("tools/list", json!({}));
    let names = listed["result"]["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].as_str().unwrap());
    names.map(|name| name.replace("Safeguard_", "")).collect()
}

fn yes(_: &Value) -> Value {
    json!({"action": "accept", "content": {"confirm": true}})
}

#[track_caller]
fn link_in(text: &str) -> String {
    text.split_whitespace()
        .find(|word| word.contains("/reveal?"))
        .expect(text)
        .to_owned()
}

/// The link with its content rewritten, as anyone could.
fn forged(link: &str, change: impl FnOnce(&mut Value)) -> String {
    let (page, encoded) = link.split_once("?r=").unwrap();
    let mut content = json!(sallyport_gate::Link::decode(encoded).unwrap());
    change(&mut content);
    let content: sallyport_gate::Link = serde_json::from_value(content).unwrap();
    format!("{page}?r={}", content.encode().unwrap())
}
