//! What the state of a request that was just opened means for the caller.

use chrono::DateTime;
use serde_json::{Value, json};

use sallyport_guest::Notice;

#[derive(PartialEq)]
enum Phase {
    Undecided,
    Scheduled,
    PreparingAccount,
    Ready,
    Over,
}

pub fn id_of(request: &Value) -> String {
    request["Id"]
        .as_str()
        .map_or_else(|| request["Id"].to_string(), str::to_owned)
}

/// Whether a few more seconds of polling would change nothing.
pub fn is_settled(request: &Value) -> bool {
    let count = |key: &str| request[key].as_i64().unwrap_or(0);
    let awaits_a_person = request["State"] == "PendingApproval"
        && request["IsEmergency"] != true
        && count("RequiredApprovalCount") > count("CurrentApprovalCount");
    awaits_a_person || !is_on_its_way(request)
}

pub fn is_on_its_way(request: &Value) -> bool {
    matches!(phase(request), Phase::Undecided | Phase::PreparingAccount)
}

/// `retrieval` holds the next call's arguments, and `clock` is the appliance's `Date` header.
pub fn next_step(request: &Value, retrieval: &Value, clock: Option<&str>) -> Notice {
    let (id, state) = (
        id_of(request),
        request["State"].as_str().unwrap_or("unknown"),
    );
    let retrieve = format!("Safeguard_RetrieveCredential {retrieval}");
    let check = |when: &str| {
        let call = json!({"method": "GET", "path": format!("/v4/AccessRequests/{id}"), "query": "fields=State"});
        format!(
            "Do not submit it again. Check {when} with Safeguard_Execute {call}; at RequestAvailable, call {retrieve}"
        )
    };
    match phase(request) {
        Phase::Ready => Notice::new("auto_approved_ready", "The request is approved and ready.")
            .suggest(format!(
                "Call {retrieve}, and Safeguard_CloseAccessRequest when the person has finished."
            )),
        Phase::Scheduled => {
            let start = request["RequestedFor"].as_str().unwrap_or("its start time");
            let wait =
                minutes_until(start, clock).map(|minutes| format!(", in about {minutes} minutes"));
            Notice::new(
                "pending_scheduled",
                format!(
                    "The request is approved for {start}{}.",
                    wait.unwrap_or_default()
                ),
            )
            .suggest(check("after that"))
        }
        Phase::PreparingAccount => Notice::new(
            "pending_account_action",
            format!("The appliance is preparing the account ({state})."),
        )
        .suggest(check("within a minute")),
        Phase::Over => Notice::new(
            "terminated_before_ready",
            format!("The request ended before it was ready ({state})."),
        )
        .suggest("Its WorkflowActions say why. Submit a new request if access is still needed."),
        Phase::Undecided => Notice::new(
            "pending_approval_check_back",
            format!("The request is submitted but not yet available ({state})."),
        )
        .suggest(format!(
            "{}. With waitSeconds, that call waits for the approval.",
            check("later")
        )),
    }
}

fn phase(request: &Value) -> Phase {
    match request["State"].as_str().unwrap_or_default() {
        "PendingTimeRequested" => Phase::Scheduled,
        "PendingAccountRestored" | "PendingAccountElevated" => Phase::PreparingAccount,
        "RequestAvailable" | "PasswordCheckedOut" | "SshKeyCheckedOut" | "ApiKeyCheckedOut"
        | "FileCheckedOut" | "SessionInitialized" => Phase::Ready,
        "Terminated"
        | "Expired"
        | "Closed"
        | "Complete"
        | "Reclaimed"
        | "RequestCheckedIn"
        | "PendingReview"
        | "PendingAcknowledgment"
        | "PendingPasswordReset"
        | "PendingSshKeyReset"
        | "PendingAccountSuspended"
        | "PendingAccountDemoted" => Phase::Over,
        _ => Phase::Undecided,
    }
}

fn minutes_until(start: &str, clock: Option<&str>) -> Option<i64> {
    let wait =
        DateTime::parse_from_rfc3339(start).ok()? - DateTime::parse_from_rfc2822(clock?).ok()?;
    Some(wait.num_minutes().max(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_state_has_its_notice_and_only_passing_ones_are_polled() {
        for (state, approvals, kind, settled) in [
            ("New", 1, "pending_approval_check_back", false),
            ("PendingApproval", 0, "pending_approval_check_back", false),
            ("PendingApproval", 1, "pending_approval_check_back", true),
            ("PendingAccountElevated", 0, "pending_account_action", false),
            ("PendingTimeRequested", 0, "pending_scheduled", true),
            ("RequestAvailable", 0, "auto_approved_ready", true),
            ("Terminated", 0, "terminated_before_ready", true),
            ("PendingAcknowledgment", 0, "terminated_before_ready", true),
        ] {
            let request = json!({"Id": "1-2", "State": state, "RequiredApprovalCount": approvals});
            let notice = next_step(&request, &Value::Null, None);
            assert_eq!(
                (notice.kind, is_settled(&request)),
                (kind, settled),
                "{state}"
            );
        }
    }

    #[test]
    fn a_scheduled_start_is_measured_by_the_appliance_s_clock() {
        let request = json!({"Id": "1", "State": "PendingTimeRequested", "RequestedFor": "2026-06-01T09:30:00Z"});
        let notice = next_step(
            &request,
            &Value::Null,
            Some("Mon, 01 Jun 2026 08:00:00 GMT"),
        );
        assert!(
            notice.message.contains("in about 90 minutes"),
            "{}",
            notice.message
        );
    }
}
