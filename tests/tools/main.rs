//! The Safeguard tools, as an agent meets them: through the built binary, against a simulated appliance.
#![cfg(test)]

mod access_requests;
mod advice;
mod arguments;
mod brief;
mod citations;
mod credentials;
mod discover;
mod edits;
mod files;
mod hints;
mod listing;
mod numbers;
mod paging;
mod reference;
mod replies;
mod reports;
mod routing;
mod schema;
mod spec;
mod tasks;

use sallyport_test_support::{
    Client, Era, Fault, FaultKind, INLINE, UNCONFIRMED, Value, Variables, Vault, json,
};

/// The default size cap.
const CAP: usize = 30_000;
const JSON: (&str, &str) = ("content-type", "application/json");

fn connected(vault: Vault, variables: Variables) -> (Vault, Client) {
    let mut client = vault.stdio(Era::Modern, variables);
    client.call("Safeguard_Connect", json!({})).ok();
    client.call("Safeguard_Discover", json!({})).ok();
    vault.clear();
    (vault, client)
}

/// A signed-in client, and a simulator that has received nothing else.
fn start() -> (Vault, Client) {
    connected(Vault::start(), &[])
}

fn start_with_real_specs() -> Option<(Vault, Client)> {
    Vault::with_real_specs().map(|vault| connected(vault, &[]))
}

/// The next request for `path` gets this answer.
fn answer_once(
    vault: &Vault,
    path: &str,
    status: u16,
    headers: &[(&str, &str)],
    body: impl Into<Vec<u8>>,
) {
    let headers = headers
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect();
    vault.inject(Fault::on(
        path,
        1,
        FaultKind::Reply {
            status,
            headers,
            body: body.into(),
        },
    ));
}

/// The decoded query of each request since the last `clear`, its options joined by ` & `.
fn queries(vault: &Vault) -> Vec<String> {
    let decoded = |query: &str| {
        let options = url::form_urlencoded::parse(query.as_bytes())
            .map(|(name, value)| format!("{name}={value}"));
        options.collect::<Vec<_>>().join(" & ")
    };
    vault
        .requests()
        .iter()
        .map(|request| decoded(&request.query))
        .collect()
}

#[track_caller]
fn last_body(vault: &Vault) -> Value {
    let write = vault
        .requests()
        .into_iter()
        .rfind(|request| request.method != "GET")
        .expect("a write");
    serde_json::from_str(&write.body).unwrap()
}

/// The first JSON value after `marker`.
#[track_caller]
fn json_after(text: &str, marker: &str) -> Value {
    let (_, rest) = text
        .split_once(marker)
        .unwrap_or_else(|| panic!("no `{marker}` in: {text}"));
    serde_json::Deserializer::from_str(rest)
        .into_iter()
        .next()
        .unwrap()
        .unwrap()
}

/// The arguments of the call that an error offers in place of the failed one.
#[track_caller]
fn corrected(text: &str) -> Value {
    json_after(text, "flags): Safeguard_Execute ")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in: {text}");
    }
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value
        .as_array()
        .unwrap_or_else(|| panic!("not a list: {value}"))
}
