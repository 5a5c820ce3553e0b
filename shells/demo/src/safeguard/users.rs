//! Who is calling, who may sign in, and what their roles allow.

use serde_json::{Value, json};

use crate::secrets::PASSWORD;
use crate::state::State;
use crate::store::{Store, items, merge};

const FAILURES_ALLOWED: u32 = 5;
const ROLES: [&str; 10] = [
    "GlobalAdmin",
    "Auditor",
    "AssetAdmin",
    "ApplianceAdmin",
    "PolicyAdmin",
    "UserAdmin",
    "HelpdeskAdmin",
    "OperationsAdmin",
    "ApplicationAuditor",
    "SystemAuditor",
];

/// Every call looks its user up, which must stay cheap when `Users` holds 100,000 rows.
const SEARCHED_USERS: usize = 1_000;

/// Seeded rows without `AdminRoles` are list filler, and do not take a caller's place.
fn find<'a>(store: &'a Store, name: &str) -> Option<&'a Value> {
    let mut users = store
        .rows("Users")
        .iter()
        .take(SEARCHED_USERS)
        .chain(&store.first_users);
    users.find(|user| {
        user["AdminRoles"].is_array()
            && user["Name"]
                .as_str()
                .is_some_and(|own| own.eq_ignore_ascii_case(name))
    })
}

/// A name without a row is an administrator of its own, so a test can have as many distinct callers as it needs.
pub fn caller(store: &Store, name: &str) -> Value {
    find(store, name).cloned().unwrap_or_else(|| {
        let id = name.bytes().fold(0_u32, |hash, byte| {
            (hash * 31 + u32::from(byte)) % 1_000_000
        }) + 1_000_000;
        let mut user = store.first_users.first().cloned().unwrap_or_default();
        merge(
            &mut user,
            json!({"Id": id, "Name": name, "DisplayName": name}),
        );
        user
    })
}

/// After five wrong passwords in a row, the user is turned away for the rest of the simulator's life.
pub fn check_password(state: &mut State, user: &str, password: &str) -> Result<(), &'static str> {
    let failures = state
        .sign_ins
        .failures
        .entry(user.to_lowercase())
        .or_default();
    if *failures >= FAILURES_ALLOWED {
        return Err("There have been too many authentication requests for this user.");
    }
    let outcome = authenticate(&state.store, user, password);
    *failures = if outcome.is_ok() { 0 } else { *failures + 1 };
    outcome
}

/// The error is the text that the sign-in service shows.
pub fn authenticate(store: &Store, name: &str, password: &str) -> Result<(), &'static str> {
    match find(store, name).filter(|_| password == PASSWORD) {
        None => Err("Invalid password."),
        Some(user) if user["Locked"] == true => Err("The user is locked."),
        Some(user) if user["Disabled"] == true => Err("The user is disabled."),
        Some(_) => Ok(()),
    }
}

pub fn has_role(user: &Value, role: &str) -> bool {
    items(&user["AdminRoles"]).iter().any(|held| held == role)
}

/// `refusal` is an operation's 403 text. If it names roles, one of them is needed.
pub fn is_permitted(user: &Value, refusal: &str) -> bool {
    let mut needed = refusal
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| ROLES.contains(word))
        .peekable();
    needed.peek().is_none() || needed.any(|role| has_role(user, role))
}

pub fn providers() -> Value {
    let provider = |id: i32, name: &str| {
        json!({
            "Id": id,
            "Name": name,
            "TypeReferenceName": name,
            "IdentityProviderId": -1,
            "RstsProviderId": name.to_lowercase(),
            "RstsProviderScope": format!("rsts:sts:primaryproviderid:{}", name.to_lowercase()),
            "ForceAsDefault": false,
        })
    };
    json!([provider(-1, "Local"), provider(-2, "Certificate")])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_of_the_named_roles_is_needed() {
        let user = json!({"AdminRoles": ["Auditor"]});
        for (refusal, expected) in [
            ("", true),
            ("Only on the primary.", true),
            ("Needs AssetAdmin or Auditor permission.", true),
            ("Needs SystemAuditor permission.", false),
        ] {
            assert_eq!(is_permitted(&user, refusal), expected, "{refusal}");
        }
    }
}
