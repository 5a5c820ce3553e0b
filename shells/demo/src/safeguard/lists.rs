//! Lists below one row: those it holds, such as a role's members, and those that point to it.

use serde_json::{Value, json};

use super::error::{ApiError, Outcome};
use super::request::Request;
use super::{query, sample};
use crate::store::{Store, items, merge};
use crate::wire::Reply;

/// A list, the segment below its rows, the list that answers, and where those rows name their parent.
const CHILDREN: [(&str, &str, &str, &str); 4] = [
    ("Assets", "Accounts", "AssetAccounts", "/Asset/Id"),
    ("AssetPartitions", "Assets", "Assets", "/AssetPartitionId"),
    (
        "AssetPartitions",
        "Accounts",
        "AssetAccounts",
        "/Asset/AssetPartitionId",
    ),
    ("Roles", "Policies", "AccessPolicies", "/RoleId"),
];

pub fn answer(
    store: &mut Store,
    request: &Request,
    list: &str,
    position: usize,
    rest: &[&str],
) -> Outcome {
    let method = request.call.method.as_str();
    let row = &store.rows(list)[position];
    let Some((&name, rest)) = rest.split_first() else {
        return sample::answer(request);
    };

    if let Some(&(_, _, children, pointer)) = CHILDREN
        .iter()
        .find(|entry| (entry.0, entry.1) == (list, name))
        && method == "GET"
        && rest.is_empty()
    {
        let children = store
            .rows(children)
            .iter()
            .filter(|child| child.pointer(pointer) == row.get("Id"));
        return query::list(request, &children.cloned().collect::<Vec<_>>());
    }
    let source = match (list, name) {
        (_, "Members" | "ManagedBy") => "Users",
        ("AssetGroups", "Assets") => "Assets",
        ("AccountGroups", "Accounts") => "AssetAccounts",
        _ if row[name].is_array() => name,
        _ => return sample::answer(request),
    };

    let mut held = items(&row[name]).to_vec();
    match (method, rest.join("/").to_lowercase().as_str()) {
        ("GET", "") => return query::list(request, &held),
        ("PUT", "") => held = sent(store, request, source)?,
        ("POST", edit @ ("add" | "remove")) => {
            let named = sent(store, request, source)?;
            held.retain(|kept| !named.iter().any(|item| is_same(item, kept)));
            if edit == "add" {
                held.extend(named);
            }
        }
        _ => return sample::answer(request),
    }
    let reply = Reply::json(200, &held);
    store.edit(list, |rows| merge(&mut rows[position], json!({name: held})));
    Ok(reply)
}

/// Assets and accounts are numbered apart, and share a policy's scope.
fn is_same(left: &Value, right: &Value) -> bool {
    left["Id"] == right["Id"] && left["ScopeItemType"] == right["ScopeItemType"]
}

/// The items of the body, with the names that the list `source` has for them.
fn sent(store: &Store, request: &Request, source: &str) -> Outcome<Vec<Value>> {
    let Value::Array(mut sent) = request.call.json() else {
        return Err(ApiError::missing_body());
    };
    for item in &mut sent {
        if item["Id"].is_null() && source != "ApproverSets" {
            return Err(ApiError::bad_request(
                60009,
                "Each item of the list needs an Id.",
            ));
        }
        if let Some(known) = store.by_id(source, &item["Id"]) {
            merge(item, json!({"Name": known["Name"]}));
        }
    }
    Ok(sent)
}
