//! Where deleted assets, accounts and users wait.

use serde_json::{Value, json};

use super::time;
use crate::store::{Store, merge};

pub const LISTS: [&str; 3] = ["Assets", "AssetAccounts", "Users"];
/// What the bin does not keep.
const LOST: [&str; 4] = ["Tags", "ManagedBy", "SshHostKey", "AltLoginName"];

pub fn name(list: &str) -> String {
    format!("Deleted/{list}")
}

/// An asset takes its accounts with it.
pub fn put(store: &mut Store, list: &str, mut row: Value) {
    if list == "Assets" {
        let is_own = |account: &mut Value| account["Asset"]["Id"] == row["Id"];
        for account in store.edit("AssetAccounts", |rows| {
            Vec::from_iter(rows.extract_if(.., is_own))
        }) {
            put(store, "AssetAccounts", account);
        }
    }
    if let (true, Some(members)) = (LISTS.contains(&list), row.as_object_mut()) {
        members.retain(|name, _| !LOST.contains(&name.as_str()));
        merge(&mut row, json!({"DeletedDate": time::now()}));
        store.edit(&name(list), |rows| rows.push(row));
    }
}
