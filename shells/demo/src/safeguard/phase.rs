//! How far an access request has come, and its moves from state to state.

use chrono::Utc;
use serde_json::{Value, json};

use super::time;
use crate::store::merge;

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

pub fn follow_the_clock(row: &mut Value) {
    let has_passed = |value: &Value| time::of(value).is_some_and(|time| time <= Utc::now());
    if row["State"] == "PendingTimeRequested" && has_passed(&row["RequestedFor"]) {
        enter(row, "RequestAvailable", &[]);
    }
    if matches!(phase(row), Phase::Submitted | Phase::Ready | Phase::InUse)
        && has_passed(&row["ExpiresOn"])
    {
        enter(
            row,
            "PendingAcknowledgment",
            &["WasExpired", "NeedsAcknowledgement"],
        );
    }
}

pub fn enter(row: &mut Value, state: &str, flags: &[&str]) {
    merge(
        row,
        json!({"State": state, "StateChangedOn": time::now(), "NeedsAcknowledgement": false}),
    );
    for &flag in flags {
        merge(row, json!({flag: true}));
    }
}
