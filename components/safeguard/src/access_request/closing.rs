//! Which action ends a request, given its state and who is asking.

use serde_json::{Value, json};

use sallyport_guest::Notice;
use sallyport_guest::first_utf16_units;

const MAX_COMMENT_UNITS: usize = 255;
const SUMMARY_FIELDS: [&str; 11] = [
    "Id",
    "AccessRequestType",
    "State",
    "TicketNumber",
    "IsEmergency",
    "AssetId",
    "AssetName",
    "AssetNetworkAddress",
    "AccountId",
    "AccountDomainName",
    "AccountName",
];

const CANCEL: Option<&str> = Some("Cancel");
const CHECK_IN: Option<&str> = Some("CheckIn");
const ACKNOWLEDGE: Option<&str> = Some("Acknowledge");
/// Only a policy administrator may.
const CLOSE: Option<&str> = Some("Close");

/// Revokes someone else's request. Close fits only those that have ended.
pub const DENY: Option<&str> = Some("Deny");
pub const NO_APPROVER: &str = "The request is still open: the appliance did not let you revoke it (HTTP 403). An approver of its policy can deny it, or its requester can end it.";
/// The appliance is cleaning up, though the requester may still cancel.
const RESETTING: [&str; 2] = ["PendingPasswordReset", "PendingSshKeyReset"];

#[derive(Clone, Copy, PartialEq)]
enum Basis {
    /// The vendor reports that it works.
    Reported,
    /// Follows from the API's descriptions and from similar states.
    Inferred,
}

/// Every state, with the requester's action. None: the request is already over.
const STATES: [(&str, Option<&str>, Basis); 24] = [
    ("New", CANCEL, Basis::Reported),
    ("PendingApproval", CANCEL, Basis::Reported),
    ("Approved", CANCEL, Basis::Reported),
    ("RequestAvailable", CANCEL, Basis::Reported),
    ("PendingTimeRequested", CANCEL, Basis::Inferred),
    ("PendingAccountRestored", CANCEL, Basis::Inferred),
    ("PendingAccountElevated", CANCEL, Basis::Inferred),
    ("PendingPasswordReset", CANCEL, Basis::Inferred),
    ("PendingSshKeyReset", CANCEL, Basis::Inferred),
    ("PasswordCheckedOut", CHECK_IN, Basis::Reported),
    ("SshKeyCheckedOut", CHECK_IN, Basis::Inferred),
    ("ApiKeyCheckedOut", CHECK_IN, Basis::Inferred),
    ("FileCheckedOut", CHECK_IN, Basis::Inferred),
    ("SessionInitialized", CHECK_IN, Basis::Inferred),
    ("PendingReview", CLOSE, Basis::Reported),
    ("RequestCheckedIn", CLOSE, Basis::Inferred),
    ("Terminated", CLOSE, Basis::Inferred),
    ("PendingAccountSuspended", CLOSE, Basis::Inferred),
    ("PendingAccountDemoted", CLOSE, Basis::Inferred),
    ("Expired", ACKNOWLEDGE, Basis::Inferred),
    ("PendingAcknowledgment", ACKNOWLEDGE, Basis::Inferred),
    ("Closed", None, Basis::Reported),
    ("Complete", None, Basis::Reported),
    ("Reclaimed", None, Basis::Reported),
];

#[derive(Clone, Copy, Debug)]
pub struct Caller {
    is_requester: bool,
    is_admin: bool,
}

impl Caller {
    pub fn of(me: &Value, request: &Value) -> Self {
        Self {
            is_requester: !me["Id"].is_null() && me["Id"] == request["RequesterId"],
            is_admin: me["AdminRoles"]
                .as_array()
                .is_some_and(|roles| roles.iter().any(|role| role == "PolicyAdmin")),
        }
    }
}

pub struct Plan {
    /// The last segment of the path to POST to, if there is anything to do.
    pub action: Option<&'static str>,
    pub body: Option<String>,
    pub notices: Vec<Notice>,
}

/// The error says why this caller cannot end the request.
pub fn plan(request: &Value, caller: Caller, comment: Option<&str>) -> Result<Plan, String> {
    if !caller.is_requester && !caller.is_admin {
        return Err("Only its requester or a PolicyAdmin can end this request.".into());
    }
    let given = request["State"].as_str().unwrap_or_default();
    let (state, own_action, basis) = (STATES.into_iter().find(|(state, ..)| state.eq_ignore_ascii_case(given)))
        .ok_or_else(|| {
            format!("The state {given:?} is unknown. With Safeguard_Execute, POST to the request's Cancel, CheckIn or Close.")
        })?;
    let action = match own_action {
        None => None,
        CANCEL | CHECK_IN if !caller.is_requester && !RESETTING.contains(&state) => DENY,
        _ if !caller.is_requester => CLOSE,
        _ if state == "Terminated" && request["NeedsAcknowledgement"] == true => ACKNOWLEDGE,
        CLOSE if !caller.is_admin => {
            return Err(format!(
                "The request is in state {state}: your access has ended, and only a PolicyAdmin can close it now. \
                 It otherwise completes after its review or clean-up."
            ));
        }
        own => own,
    };

    let mut plan = Plan {
        action,
        body: None,
        notices: Vec::new(),
    };
    match comment {
        Some(_) if action.is_none() || action == CHECK_IN => {
            plan.notices.push(Notice::new(
                "comment_ignored",
                "This action takes no comment, so none was sent.",
            ));
        }
        Some(comment) => {
            let kept = first_utf16_units(comment, MAX_COMMENT_UNITS);
            if kept.len() < comment.len() {
                let message = format!("The comment was cut to {MAX_COMMENT_UNITS} characters.");
                plan.notices.push(Notice::new("comment_truncated", message));
            }
            plan.body = Some(json!(kept).to_string());
        }
        None => {}
    }
    if basis == Basis::Inferred {
        let message = format!(
            "The action for state {state} is inferred from the API; check the State returned."
        );
        plan.notices.push(Notice::new(
            "inferred-not-verified-on-this-appliance",
            message,
        ));
    }
    Ok(plan)
}

pub fn summary(mut request: Value) -> Value {
    if let Some(fields) = request.as_object_mut() {
        fields.retain(|name, _| SUMMARY_FIELDS.contains(&name.as_str()));
    }
    request
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUESTER: Caller = Caller {
        is_requester: true,
        is_admin: false,
    };
    const ADMIN: Caller = Caller {
        is_requester: false,
        is_admin: true,
    };
    const BOTH: Caller = Caller {
        is_requester: true,
        is_admin: true,
    };
    const STRANGER: Caller = Caller {
        is_requester: false,
        is_admin: false,
    };

    #[test]
    fn the_action_follows_the_state_and_the_caller() {
        for (state, expected) in [
            ("requestavailable", ["Cancel", "Deny", "Cancel"]),
            ("PendingAccountElevated", ["Cancel", "Deny", "Cancel"]),
            ("PendingSshKeyReset", ["Cancel", "Close", "Cancel"]),
            ("ApiKeyCheckedOut", ["CheckIn", "Deny", "CheckIn"]),
            ("FileCheckedOut", ["CheckIn", "Deny", "CheckIn"]),
            ("PendingReview", ["refused", "Close", "Close"]),
            ("Terminated", ["refused", "Close", "Close"]),
            ("Expired", ["Acknowledge", "Close", "Acknowledge"]),
            ("Complete", ["None", "None", "None"]),
            ("Pending", ["refused", "refused", "refused"]),
        ] {
            let action = |caller| {
                plan(&json!({"State": state}), caller, None)
                    .map_or("refused", |plan| plan.action.unwrap_or("None"))
            };
            assert_eq!([REQUESTER, ADMIN, BOTH].map(action), expected, "{state}");
            assert_eq!(action(STRANGER), "refused", "{state}");
        }
    }

    #[test]
    fn a_denied_request_is_acknowledged_by_its_requester() {
        let request = json!({"State": "Terminated", "NeedsAcknowledgement": true});
        assert_eq!(plan(&request, REQUESTER, None).unwrap().action, ACKNOWLEDGE);
    }

    #[test]
    fn a_comment_is_a_json_string_and_is_never_lost_in_silence() {
        for (state, comment, sent, notice) in [
            (
                "New",
                "say \"no\"".to_owned(),
                Some("say \"no\"".to_owned()),
                None,
            ),
            (
                "New",
                "😀".repeat(200),
                Some("😀".repeat(127)),
                Some("comment_truncated"),
            ),
            (
                "PasswordCheckedOut",
                "done".to_owned(),
                None,
                Some("comment_ignored"),
            ),
        ] {
            let plan = plan(&json!({"State": state}), REQUESTER, Some(&comment)).unwrap();
            assert_eq!(
                plan.body
                    .map(|body| serde_json::from_str::<String>(&body).unwrap()),
                sent,
                "{state}"
            );
            assert_eq!(
                plan.notices.first().map(|notice| notice.kind),
                notice,
                "{state}"
            );
        }
    }
}
