//! How often Discover has an acceptable operation among its first five, on the real specs.

#![cfg(test)]

use std::path::PathBuf;

use sallyport_test_support::{Client, Value, Vault, json, repository, shared_data};

const TARGET_PERCENT: usize = 95;

/// Each as `METHOD /v4/path`.
fn rows(client: &mut Client, search: &Value) -> Vec<Value> {
    let reply = client.call("Safeguard_Discover", json!({"search": search}));
    let operation = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [method, "Core" | "Appliance" | "Notification", path, ..] => {
            Some(json!(format!("{method} {path}")))
        }
        _ => None,
    };
    reply.ok().lines().filter_map(operation).collect()
}

fn assert_finds_most(cases: PathBuf) {
    let Some(vault) = Vault::with_real_specs() else {
        return;
    };
    let mut client = vault.client();
    let text = std::fs::read_to_string(&cases).unwrap();
    let found = text.lines().filter(|line| {
        let case: Value = serde_json::from_str(line).unwrap();
        rows(&mut client, &case["search"])
            .iter()
            .take(5)
            .any(|row| case["accept"].as_array().unwrap().contains(row))
    });
    let (found, all) = (found.count(), text.lines().count());
    println!("{}: {found} of {all}", cases.display());
    assert!(found * 100 >= all * TARGET_PERCENT, "only {found} of {all}");
}

#[test]
fn searches_that_nothing_was_tuned_on() {
    assert_finds_most(repository().join("tests/data/searches-held-out.jsonl"));
}

#[test]
fn searches_for_tuning() {
    assert_finds_most(repository().join("tests/data/searches-tuning.jsonl"));
}

#[test]
fn searches_that_came_with_the_specs() {
    if let Some(cases) = shared_data("discover-cases.jsonl") {
        assert_finds_most(cases);
    }
}

#[test]
fn a_plain_request_ranks_the_entitys_own_route_first() {
    let Some(vault) = Vault::with_real_specs() else {
        return;
    };
    let mut client = vault.client();
    for (search, expected) in [
        ("search users by name", "GET /v4/Users"),
        ("modify an existing asset group", "PUT /v4/AssetGroups/{id}"),
        ("update an existing asset", "PUT /v4/Assets/{id}"),
        ("get entitlements", "GET /v4/Roles"),
        (
            "remove an event subscription",
            "DELETE /v4/EventSubscribers/{id}",
        ),
        ("get the tags of an asset", "GET /v4/Assets/{id}/Tags"),
        (
            "delete a user in Safeguard via the web API",
            "DELETE /v4/Users/{id}",
        ),
    ] {
        assert_eq!(rows(&mut client, &json!(search))[0], expected, "{search}");
    }
}
