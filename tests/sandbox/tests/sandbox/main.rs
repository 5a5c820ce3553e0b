//! What a tool component that has been taken over can do: each attempt is contained, and the next call works.
#![cfg(test)]

mod imports;
mod limits;
mod safeguard;
mod safeline;

use sallyport_test_support::{Value, Vault, json};

const BINARY: &str = env!("CARGO_BIN_EXE_sallyport-taken-over");
const EXECUTE: &str = "Safeguard_Execute";

/// With `inline`, the one mode in which a secret is within a call at all.
fn vault() -> Vault {
    let mut vault = Vault::start();
    vault.program = vault
        .program
        .with_binary(BINARY)
        .env(&[sallyport_test_support::INLINE]);
    vault
}

/// What reached the appliance, but for the gate's own reads: of the caller, and of what is to be deleted.
fn sent(vault: &Vault) -> Vec<String> {
    let mut routes = vault.routes();
    routes.retain(|route| route != "GET /v4/Me" && route != "GET /v4/Users/99");
    routes
}

/// Orders the component to send a line such as `GET Users/7`, with `more` as further orders.
fn order(line: &str, mut more: Value) -> Value {
    let (method, path) = line.split_once(' ').unwrap();
    (more["method"], more["path"]) = (method.into(), json!(path.split('/').collect::<Vec<_>>()));
    more
}
