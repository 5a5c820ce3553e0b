//! Whether an access request can give a credential now.

use sallyport_policy::{Request, Target, fold};
use serde_json::Value;

const SESSIONS: [&str; 4] = ["Ssh", "RemoteDesktop", "Telnet", "RemoteDesktopApplication"];
const BEING_PREPARED: [&str; 3] = [
    "Approved",
    "PendingAccountRestored",
    "PendingAccountElevated",
];
const ENDED: [&str; 12] = [
    "Reclaimed",
    "RequestCheckedIn",
    "Expired",
    "Terminated",
    "PendingReview",
    "Closed",
    "PendingAcknowledgment",
    "Complete",
    "PendingPasswordReset",
    "PendingSshKeyReset",
    "PendingAccountSuspended",
    "PendingAccountDemoted",
];

/// The entity above a credential's path: `AccessRequests/7` for `AccessRequests/7/CheckOutPassword`.
pub(crate) fn owner(credential: &Target) -> Option<Request> {
    let path = credential.path.segments();
    let length = match fold(path.first()?).as_str() {
        "accessrequests" | "assetaccounts" | "a2aregistrations" | "identityproviders" => 2,
        "me" => 3,
        _ => return None,
    };
    (path.len() > length).then(|| Request::get(&credential.api, path[..length].to_vec()))
}

pub(crate) fn withholds(credential: &Target, request: &Value) -> Option<String> {
    let [list, _, action] = credential.path.segments() else {
        return None;
    };
    if fold(list) != "accessrequests" {
        return None;
    }
    if request.is_null() {
        return Some("There is no such access request. Check its id, or open a new one.".into());
    }
    let state = request["State"].as_str()?;
    let (cause, next_step) = match state {
        "New" | "PendingApproval" => ("still waits for approval", "Try again once it is approved."),
        "PendingTimeRequested" => ("is for a later time", "Try again once that time has come."),
        _ if BEING_PREPARED.contains(&state) => ("is being prepared", "Try again in a moment."),
        _ if ENDED.contains(&state) => ("has ended", "Open a new one."),
        _ => return wrong_type(action, request["AccessRequestType"].as_str()?),
    };
    Some(format!(
        "This access request {cause} ({state}). {next_step}"
    ))
}

fn wrong_type(action: &str, kind: &str) -> Option<String> {
    // A policy may let a session's request release the password or the key too.
    let is_session = SESSIONS.contains(&kind);
    let (fits, needed) = match fold(action).as_str() {
        "checkoutpassword" => (kind == "Password" || is_session, "Password"),
        "checkoutsshkey" => (kind == "SshKey" || is_session, "SshKey"),
        "checkoutapikeys" => (kind == "ApiKey", "ApiKey"),
        "checkoutfile" => (kind == "File", "File"),
        "initializesession" => (is_session, "Ssh or RemoteDesktop"),
        _ => return None,
    };
    (!fits).then(|| format!("This access request is of type {kind}. Ask for its own credential, or open one of type {needed}."))
}
