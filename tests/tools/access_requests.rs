//! Opening and closing access requests, in every state.

use sallyport_test_support::{Client, Era, Reply, Value, json};

use crate::{JSON, answer_once, assert_has, last_body, spec::members, start};

/// Each state with its notice after opening, and the action that ends it for a requester who is no administrator.
const STATES: [(&str, &str, &str); 24] = [
    ("New", "pending_approval_check_back", "Cancel"),
    ("PendingApproval", "pending_approval_check_back", "Cancel"),
    ("Approved", "pending_approval_check_back", "Cancel"),
    ("PendingTimeRequested", "pending_scheduled", "Cancel"),
    ("PendingAccountRestored", "pending_account_action", "Cancel"),
    ("PendingAccountElevated", "pending_account_action", "Cancel"),
    ("RequestAvailable", "auto_approved_ready", "Cancel"),
    ("PasswordCheckedOut", "auto_approved_ready", "CheckIn"),
    ("SshKeyCheckedOut", "auto_approved_ready", "CheckIn"),
    ("ApiKeyCheckedOut", "auto_approved_ready", "CheckIn"),
    ("FileCheckedOut", "auto_approved_ready", "CheckIn"),
    ("SessionInitialized", "auto_approved_ready", "CheckIn"),
    ("PendingPasswordReset", "terminated_before_ready", "Cancel"),
    ("PendingSshKeyReset", "terminated_before_ready", "Cancel"),
    ("PendingReview", "terminated_before_ready", "refused"),
    ("RequestCheckedIn", "terminated_before_ready", "refused"),
    ("Terminated", "terminated_before_ready", "refused"),
    (
        "PendingAccountSuspended",
        "terminated_before_ready",
        "refused",
    ),
    (
        "PendingAccountDemoted",
        "terminated_before_ready",
        "refused",
    ),
    ("Expired", "terminated_before_ready", "Acknowledge"),
    (
        "PendingAcknowledgment",
        "terminated_before_ready",
        "Acknowledge",
    ),
    ("Closed", "terminated_before_ready", "None"),
    ("Complete", "terminated_before_ready", "None"),
    ("Reclaimed", "terminated_before_ready", "None"),
];

/// Asks for account 1's password for an hour, but for `changes`.
pub fn open(client: &mut Client, changes: Value) -> Reply {
    let mut arguments = json!({"accountId": 1, "accessRequestType": "password", "durationHours": 1, "reasonComment": "Patching"});
    members(&changes).for_each(|(name, value)| arguments[name] = value.clone());
    client.call("Safeguard_OpenAccessRequest", arguments)
}

fn close(client: &mut Client, arguments: Value) -> Value {
    client
        .call("Safeguard_CloseAccessRequest", arguments)
        .json()
}

#[test]
fn the_table_has_every_state_of_the_spec() {
    let Some(specs) = crate::spec::Specs::load() else {
        return;
    };
    let (_, schema) = specs
        .schemas()
        .find(|(name, _)| *name == "AccessRequestState")
        .unwrap();
    assert!(
        crate::list(&schema["enum"])
            .iter()
            .all(|state| STATES.iter().any(|(ours, ..)| state == ours))
    );
}

#[test]
fn open_submits_the_entitled_asset_and_the_canonical_type() {
    let (vault, mut client) = start();
    let reply = open(
        &mut client,
        json!({"durationMinutes": "90", "ticketNumber": "T-1"}),
    );
    assert_eq!(reply.notices(), ["auto_approved_ready"]);
    assert_eq!(
        vault.routes(),
        ["GET /v4/Me/RequestEntitlements", "POST /v4/AccessRequests"]
    );
    let expected = json!({"AccountId": 1, "AssetId": 1, "AccessRequestType": "Password", "IsEmergency": false,
        "ReasonComment": "Patching", "TicketNumber": "T-1", "RequestedDurationHours": 2, "RequestedDurationMinutes": 30});
    assert_eq!(last_body(&vault), expected);
    assert_eq!(
        open(&mut client, json!({"accountId": 2})).notices(),
        ["pending_approval_check_back"]
    );
    open(&mut client, json!({}))
        .fails_with("90001")
        .fails_with("use or close it");
}

#[test]
fn open_submits_nothing_that_the_entitlement_or_policy_would_reject() {
    let (vault, mut client) = start();
    let nothing = json!({"accountId": 0, "accessRequestType": "RDP", "durationHours": null, "reasonComment": " "});
    for (changes, expected) in [
        (
            nothing,
            &["`accountId`", "RemoteDesktop", "`reasonComment`"][..],
        ),
        (json!({"durationMinutes": -1}), &["negative"]),
        (json!({"accountId": 9}), &["no entitlement for account 9"]),
        (
            json!({"accountId": 2, "accessRequestType": "Ssh"}),
            &["Its types are: Password"],
        ),
        (json!({"assetId": 2}), &["90408", "AssetId=1 (web-01)"]),
        (
            json!({"accountId": 4}),
            &["AssetId=3 (win-01), AssetId=4 (win-02)"],
        ),
        (json!({"durationDays": 1}), &["durationHours=8"]),
        (json!({"isEmergency": true}), &["does not allow emergency"]),
        (
            json!({"accountId": 3, "durationHours": 2}),
            &[
                "reasonCodeId=2 (Maintenance)",
                "`ticketNumber`",
                "durationHours=1",
            ],
        ),
    ] {
        assert_has(
            &open(&mut client, changes)
                .fails_with("Nothing was submitted")
                .text,
            expected,
        );
    }
    assert!(
        vault.rows("AccessRequests").is_empty()
            && vault
                .requests()
                .iter()
                .all(|request| request.method == "GET")
    );
    open(
        &mut client,
        json!({"accountId": 3, "reasonCodeId": 2, "ticketNumber": "T-1"}),
    )
    .ok();
}

#[test]
fn open_names_the_next_step_for_every_state_even_if_a_poll_fails() {
    let (vault, mut client) = start();
    for (state, notice, _) in STATES {
        answer_once(
            &vault,
            "/v4/AccessRequests",
            200,
            &[JSON],
            json!({"Id": "gone", "State": state}).to_string(),
        );
        let reply = open(&mut client, json!({}));
        assert_eq!(
            (&reply.json()["data"]["State"], reply.notices()),
            (&json!(state), vec![notice.to_owned()])
        );
    }
}

#[test]
fn open_waits_for_a_request_that_is_about_to_be_ready() {
    let (vault, mut client) = start();
    vault.seed(
        "AccessRequests",
        vec![json!({"Id": "4-2", "State": "RequestAvailable"})],
    );
    answer_once(
        &vault,
        "/v4/AccessRequests",
        200,
        &[JSON],
        r#"{"Id":"4-2","State":"New"}"#,
    );
    assert_eq!(
        open(&mut client, json!({})).notices(),
        ["auto_approved_ready"]
    );
    assert_eq!(vault.routes()[2..], ["GET /v4/AccessRequests/4-2"]);
}

#[test]
fn close_picks_the_action_for_every_state_and_caller() {
    let (vault, _) = start();
    for (user, requester) in [("operator", 2), ("admin", 1), ("admin", 2), ("approver", 2)] {
        let mut client = Client::stdio(&vault.as_user(user), Era::Modern);
        for (state, _, own) in STATES {
            let expected = match (user, requester, own) {
                ("approver", ..) => "refused",
                (.., "None") => "None",
                ("admin", 2, "Cancel" | "CheckIn") if !state.ends_with("Reset") => "Deny",
                ("admin", 2, _) | ("admin", _, "refused") => "Close",
                _ => own,
            };
            let request = json!({"Id": "4-2", "State": state, "RequesterId": requester});
            vault.seed("AccessRequests", vec![request.clone()]);
            vault.heal();
            vault.clear();
            // Which actions an appliance takes in its rarer states is unknown, so only the choice is tested.
            answer_once(&vault, "/4-2/", 200, &[JSON], request.to_string());
            let reply = close(&mut client, json!({"requestId": "4-2"}));
            assert_eq!(
                reply["action"].as_str().unwrap_or("refused"),
                expected,
                "{user} {state}"
            );
            assert_eq!(reply["ok"], expected != "refused");
            let posts: Vec<_> = vault
                .routes()
                .into_iter()
                .filter(|route| route.starts_with("POST"))
                .collect();
            let action = (!["refused", "None"].contains(&expected))
                .then(|| format!("POST /v4/AccessRequests/4-2/{expected}"));
            assert_eq!(posts, Vec::from_iter(action), "{user} {state}");
        }
    }
}

#[test]
fn close_reports_on_its_comment_and_trims_the_request() {
    let (vault, mut client) = start();
    for all_fields in [false, true] {
        let id = open(&mut client, json!({})).json()["data"]["Id"].take();
        let reply = close(
            &mut client,
            json!({"requestId": id, "comment": "x".repeat(300), "allFields": all_fields}),
        );
        assert_eq!(
            (last_body(&vault), &reply["notices"][0]["kind"]),
            (json!("x".repeat(255)), &json!("comment_truncated"))
        );
        assert_eq!(reply["request"]["AccountName"], "root");
        assert_eq!(reply["request"]["PolicyName"].is_string(), all_fields);
    }
    vault.seed(
        "AccessRequests",
        vec![json!({"Id": "4-2", "State": "FileCheckedOut", "RequesterId": 1})],
    );
    let reply = close(&mut client, json!({"requestId": "4-2", "comment": "Done"}));
    assert_has(
        &reply.to_string(),
        &[
            "RequestCheckedIn",
            "comment_ignored",
            "inferred-not-verified-on-this-appliance",
        ],
    );
}

#[test]
fn an_unknown_request_is_a_refusal_and_a_bad_id_an_error() {
    let (vault, mut client) = start();
    for id in [" ", "../Users/17/Unlock?"] {
        client
            .call("Safeguard_CloseAccessRequest", json!({"requestId": id}))
            .fails_with("`requestId`");
    }
    assert!(vault.requests().is_empty());
    assert_eq!(close(&mut client, json!({"requestId": "9-9"}))["ok"], false);
}

#[test]
fn a_reply_that_is_not_the_request_is_never_taken_for_it() {
    let (vault, mut client) = start();
    let terms = json!({"accountId": 1, "accessRequestType": "Password", "durationHours": 1, "reasonComment": "Patch night"});
    for stray in ["{}", r#"{"Message":"Down for maintenance"}"#] {
        let created = r#"{"Id":"4-2","State":"Approved","AccessRequestType":"Password"}"#;
        crate::answer_once(&vault, "/v4/AccessRequests", 201, &[crate::JSON], created);
        crate::answer_once(&vault, "/AccessRequests/4-2", 200, &[crate::JSON], stray);
        let reply = client.call("Safeguard_OpenAccessRequest", terms.clone());
        assert!(
            vault
                .routes()
                .contains(&"GET /v4/AccessRequests/4-2".into())
        );
        assert_eq!(reply.json()["data"]["Id"], "4-2", "{}", reply.text);
    }
}

#[test]
fn a_policy_without_custom_durations_is_sent_none() {
    let (vault, mut client) = start();
    let mut rows = vault.rows("Me/RequestEntitlements");
    for row in &mut rows {
        row["Policy"]["RequesterProperties"]["AllowCustomDuration"] = false.into();
    }
    vault.seed("Me/RequestEntitlements", rows);
    for changes in [
        json!({"durationHours": null}),
        json!({"accountId": 2, "durationHours": 1}),
    ] {
        open(&mut client, changes).ok();
        assert!(!last_body(&vault).to_string().contains("Duration"));
    }
}

#[test]
fn an_administrator_revokes_anothers_active_request() {
    let (vault, mut client) = start();
    vault.seed(
        "AccessRequests",
        vec![json!({"Id": "4-2", "State": "PasswordCheckedOut", "RequesterId": 2})],
    );
    client
        .execute("POST", "/v4/AccessRequests/4-2/Close", json!({}))
        .fails_with("90114");
    answer_once(&vault, "/4-2/Deny", 403, &[JSON], "{}");
    client
        .call("Safeguard_CloseAccessRequest", json!({"requestId": "4-2"}))
        .fails_with("An approver of its policy");
    assert_eq!(
        close(&mut client, json!({"requestId": "4-2"}))["action"],
        "Deny"
    );
    assert_eq!(vault.rows("AccessRequests")[0]["WasRevoked"], true);
}
