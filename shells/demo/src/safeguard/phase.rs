//! How far an access request has come.

use serde_json::Value;

pub const LIST: &str = "AccessRequests";

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Submitted,
    Approved,
    Ready,
    InUse,
    Ending,
    Done,
}

pub fn phase(row: &Value) -> Phase {
    match row["State"].as_str().unwrap_or_default() {
        "New" | "PendingApproval" => Phase::Submitted,
        "Approved"
        | "PendingTimeRequested"
        | "PendingAccountRestored"
        | "PendingAccountElevated" => Phase::Approved,
        "RequestAvailable" => Phase::Ready,
        state if state.ends_with("CheckedOut") || state == "SessionInitialized" => Phase::InUse,
        "Closed" | "PendingAcknowledgment" | "Complete" => Phase::Done,
        _ => Phase::Ending,
    }
}

pub fn is_open(row: &Value) -> bool {
    phase(row) != Phase::Done
}
