//! Changes that are more than ordinary work, whichever operation makes them.

use sallyport_policy::{Change, Target, WriteKind, fold};
use serde_json::Value;

const GRANTS_ROLE: &str = "This grants an administrator role.";
const SKIPS_APPROVAL: &str = "This lets requests under the policy go ahead with no approval.";
const CHANGES_SIGN_IN: &str = "This changes how a user proves who they are.";
const SHARES: &str = "This changes who else can read a personal password.";

pub(crate) fn review(target: &Target, kind: WriteKind, change: &Change) -> Option<&'static str> {
    let family = fold(&target.path.segments()[0]);
    let field = fold(&change.field);
    let name = field.rsplit('.').next().unwrap_or_default();
    let is_existing = matches!(kind, WriteKind::Replace | WriteKind::ReplaceRows);
    let is_provider = field.starts_with("primaryauthenticationprovider")
        || field.starts_with("secondaryauthenticationprovider");
    match name {
        // An event subscription's roles only choose who is notified.
        "adminroles" if family != "eventsubscribers" && gains_item(change) => Some(GRANTS_ROLE),
        // The appliance may read other values, such as "false" or 0, as a flag too.
        "requireapproval" if change.old == true => Some(SKIPS_APPROVAL),
        "allowemergencyaccess" if is_existing && change.old != true && is_set(&change.new) => {
            Some(SKIPS_APPROVAL)
        }
        "requirecertificateauthentication" if change.old == true => Some(CHANGES_SIGN_IN),
        _ if is_provider && is_existing => Some(CHANGES_SIGN_IN),
        _ if family == "me" && field.starts_with("sharedwith") && is_set(&change.new) => {
            Some(SHARES)
        }
        _ => None,
    }
}

fn gains_item(change: &Change) -> bool {
    let held = change.old.as_array().map(Vec::as_slice).unwrap_or_default();
    match &change.new {
        Value::Array(items) => items.iter().any(|item| !held.contains(item)),
        other => !other.is_null(),
    }
}

fn is_set(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false))
}
