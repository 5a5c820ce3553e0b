//! The way to the appliance, as the built binary takes it: TLS, sign-in, the catalog, faults and logs.
#![cfg(test)]

mod catalog;
mod device_code;
mod faults;
mod host;
mod logs;
mod outages;
mod password;
mod pipes;
mod sign_out;
mod tls;

use sallyport_test_support::{Client, Era, Fault, FaultKind, Received, Reply, Vault, json};

const ERAS: [Era; 2] = [Era::Legacy, Era::Modern];

fn connect(client: &mut Client) -> Reply {
    client.call("Safeguard_Connect", json!({}))
}

/// The requests whose path or query holds `part`.
fn received(vault: &Vault, part: &str) -> Vec<Received> {
    let mut all = vault.received();
    all.retain(|request| format!("{}?{}", request.path, request.query).contains(part));
    all
}

/// The token on the latest request that had one.
fn last_token(vault: &Vault) -> String {
    let header = vault
        .received()
        .iter()
        .rev()
        .find_map(|request| request.headers.get("authorization").cloned());
    header
        .unwrap()
        .to_str()
        .unwrap()
        .strip_prefix("Bearer ")
        .unwrap()
        .to_owned()
}

fn answer(
    path: &str,
    times: usize,
    status: u16,
    headers: &[(&str, &str)],
    body: impl Into<Vec<u8>>,
) -> Fault {
    let headers = headers
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect();
    Fault::on(
        path,
        times,
        FaultKind::Reply {
            status,
            headers,
            body: body.into(),
        },
    )
}
