//! Access requests: entitlements, and each request's way from creation through approval and checkout to its end.

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use super::error::{ApiError, Outcome};
use super::phase::{LIST, Phase, is_open, phase};
use super::request::Request;
use super::users::has_role;
use super::{entities, query, sample, time, writes};
use crate::store::{Store, items, merge};
use crate::tokens::random_hex;
use crate::wire::{Reply, text};

const ENTITLEMENTS: &str = "Me/RequestEntitlements";
const SESSION_TYPES: [&str; 4] = ["Ssh", "RemoteDesktop", "Telnet", "RemoteDesktopApplication"];

pub fn entitlements(store: &Store, request: &Request) -> Outcome {
    let params = &request.call.params;
    let is_listed = |name: &str, value: &Value| {
        params.get(name).is_none_or(|list| {
            list.split(',')
                .any(|item| item.trim().eq_ignore_ascii_case(&text(value)))
        })
    };
    let mut rows = entitled(store, request.user).to_vec();
    rows.retain(|row| {
        is_listed("accountIds", &row["Account"]["Id"])
            && is_listed("assetIds", &row["Asset"]["Id"])
            && is_listed("accessRequestType", type_of(row))
    });
    if params.is_true("includeActiveRequests") {
        for row in &mut rows {
            let active = active(store, row).map(|open| {
                json!({
                    "RequestId": open["Id"],
                    "IsMyRequest": is_own(request.user, open),
                    "AssetId": open["AssetId"],
                    "AccessRequestType": open["AccessRequestType"],
                    "ExpiresOn": open["ExpiresOn"],
                    "State": open["State"],
                })
            });
            let active: Vec<Value> = active.collect();
            merge(row, json!({"ActiveRequests": active}));
        }
    }
    query::list(request, &rows)
}

/// An asset as a requester may read it.
pub fn requestable_asset(store: &Store, request: &Request, id: &str) -> Outcome {
    let asset = &store.rows("Assets")[writes::position(store, "Assets", id)?];
    let shown = [
        "Id",
        "Name",
        "NetworkAddress",
        "SshHostKey",
        "SessionAccessProperties",
    ]
    .map(|name| (name, asset[name].clone()));
    query::one(request, &Value::from_iter(shown))
}

pub fn actionable(store: &Store, request: &Request, role: Option<&str>) -> Outcome {
    let user = request.user;
    let those = |wanted: &dyn Fn(&Value) -> bool| -> Vec<Value> {
        store
            .rows(LIST)
            .iter()
            .filter(|row| wanted(row))
            .cloned()
            .collect()
    };
    let by_role = json!({
        "Admin": those(&|row| has_role(user, "PolicyAdmin") && phase(row) == Phase::Ending),
        "Approver": those(&|row| user["IsApprover"] == true && phase(row) == Phase::Submitted),
        "Requester": those(&|row| is_own(user, row) && (is_open(row) || row["NeedsAcknowledgement"] == true)),
        "Reviewer": those(&|row| user["IsApprover"] == true && row["State"] == "PendingReview"),
    });
    let Some(role) = role else {
        return Ok(Reply::json(200, &by_role));
    };
    let (_, rows) = by_role
        .as_object()
        .and_then(|lists| {
            lists
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(role))
        })
        .ok_or_else(|| {
            ApiError::invalid(
                "accessRequestRole",
                "Use Admin, Approver, Requester or Reviewer.",
            )
        })?;
    query::list(request, items(rows))
}

/// An operation at or below `/AccessRequests`.
pub fn answer(store: &mut Store, request: &Request, rest: &[&str]) -> Outcome {
    store.edit(LIST, |rows| rows.iter_mut().for_each(follow_the_clock));
    match (request.call.method.as_str(), rest) {
        ("GET", []) => {
            let visible = store
                .rows(LIST)
                .iter()
                .filter(|row| may_see(request.user, row));
            query::list(request, &visible.cloned().collect::<Vec<_>>())
        }
        ("GET", [id]) => query::one(request, &store.rows(LIST)[find(store, request, id)?]),
        ("POST", []) => Ok(Reply::json(
            200,
            &create(store, request, request.call.json())?,
        )),
        ("POST", ["BatchCreate"]) => entities::each(request, |item| {
            Ok((200, create(store, request, item.clone())?))
        }),
        ("POST", [batch @ ("BatchApprove" | "BatchDeny" | "BatchReview")]) => {
            entities::each(request, |item| {
                let action = batch.trim_start_matches("Batch");
                Ok((
                    200,
                    act(
                        store,
                        request,
                        &text(&item["RequestId"]),
                        action,
                        &item["Comment"],
                    )?,
                ))
            })
        }
        ("POST", [id, action])
            if action.starts_with("CheckOut") || *action == "InitializeSession" =>
        {
            check_out(store, request, id, action)
        }
        ("POST", [id, action]) => Ok(Reply::json(
            200,
            &act(store, request, id, action, &request.call.json())?,
        )),
        _ => sample::answer(request),
    }
}

fn entitled<'a>(store: &'a Store, user: &Value) -> &'a [Value] {
    if user["IsRequester"] == true {
        store.rows(ENTITLEMENTS)
    } else {
        &[]
    }
}

fn type_of(entitlement: &Value) -> &Value {
    &entitlement["Policy"]["AccessRequestProperties"]["AccessRequestType"]
}

/// The open requests for an entitlement's account and type.
fn active<'a>(store: &'a Store, entitlement: &'a Value) -> impl Iterator<Item = &'a Value> {
    store.rows(LIST).iter().filter(move |row| {
        is_open(row)
            && row["AccountId"] == entitlement["Account"]["Id"]
            && row["AccessRequestType"] == *type_of(entitlement)
    })
}

/// A seeded row that names no requester is everyone's.
fn is_own(user: &Value, row: &Value) -> bool {
    row["RequesterId"].is_null() || row["RequesterId"] == user["Id"]
}

fn may_see(user: &Value, row: &Value) -> bool {
    is_own(user, row) || user["IsApprover"] == true || has_role(user, "PolicyAdmin")
}

fn find(store: &Store, request: &Request, id: &str) -> Outcome<usize> {
    let position = writes::position(store, LIST, id)?;
    if may_see(request.user, &store.rows(LIST)[position]) {
        Ok(position)
    } else {
        Err(ApiError::not_found(LIST, id))
    }
}

fn create(store: &mut Store, request: &Request, body: Value) -> Outcome<Value> {
    let body = writes::validated(request, body)?;
    let kind = body["AccessRequestType"].as_str().unwrap_or("Password");
    let entitlement = entitled(store, request.user)
        .iter()
        .find(|row| {
            row["Account"]["Id"] == body["AccountId"]
                && row["Asset"]["Id"] == body["AssetId"]
                && type_of(row) == kind
        })
        .ok_or_else(|| {
            ApiError::bad_request(90408, "You are not authorized to use this request type.")
        })?;
    let (account, asset, policy) = (
        &entitlement["Account"],
        &entitlement["Asset"],
        &entitlement["Policy"],
    );
    let minutes = check_against(policy, &body)?;
    let is_exclusive = policy["AccessRequestProperties"]["AllowSimultaneousAccess"] != true;
    if is_exclusive && active(store, entitlement).next().is_some() {
        return Err(ApiError::bad_request(
            90001,
            "The request overlaps an existing request for this account.",
        ));
    }

    let needs_approval = body["IsEmergency"] != true
        && store
            .by_id("AccessPolicies", &policy["Id"])
            .is_some_and(|full| full["ApproverProperties"]["RequireApproval"] == true);
    let has_totp = store
        .by_id("AssetAccounts", &account["Id"])
        .is_some_and(|full| full["HasTotpAuthenticator"] == true);
    let start = time::of(&body["RequestedFor"]).unwrap_or_else(Utc::now);
    let mut row = json!({
        "Id": format!("{}-{}-{}-{}", account["Id"], asset["Id"], request.user["Id"], random_hex(11)),
        "AccessRequestType": kind,
        "AccountId": account["Id"],
        "AccountName": account["Name"],
        "AccountDomainName": account["DomainName"],
        "AccountAssetId": account["AssetId"],
        "AccountAssetName": account["AssetName"],
        "AccountHasTotpAuthenticator": has_totp,
        "AssetId": asset["Id"],
        "AssetName": asset["Name"],
        "AssetNetworkAddress": asset["NetworkAddress"],
        "PolicyId": policy["Id"],
        "PolicyName": policy["Name"],
        "RequesterId": request.user["Id"],
        "RequesterUsername": request.user["Name"],
        "RequesterDisplayName": request.user["DisplayName"],
    });
    let terms = json!({
        "CreatedOn": time::now(),
        "RequestedFor": time::stamp(start),
        "ExpiresOn": start.checked_add_signed(TimeDelta::minutes(minutes)).map(time::stamp),
        "DurationInMinutes": minutes,
        "RequestedDurationDays": minutes / 1440,
        "RequestedDurationHours": minutes / 60 % 24,
        "RequestedDurationMinutes": minutes % 60,
        "IsEmergency": body["IsEmergency"] == true,
        "ReasonCode": store.by_id("ReasonCodes", &body["ReasonCodeId"]),
        "ReasonComment": body["ReasonComment"],
        "TicketNumber": body["TicketNumber"],
        "RequiredApprovalCount": u8::from(needs_approval),
        "CurrentApprovalCount": 0,
    });
    merge(&mut row, terms);
    if let Some(stored) = store.by_id("Assets", &asset["Id"]) {
        merge(
            &mut row,
            json!({"AssetNetworkAddress": stored["NetworkAddress"], "AssetSshHostKey": stored["SshHostKey"]["SshHostKey"]}),
        );
    }
    for flag in [
        "NeedsAcknowledgement",
        "WasCancelled",
        "WasCheckedOut",
        "WasDenied",
        "WasExpired",
        "WasRevoked",
    ] {
        row[flag] = json!(false);
    }
    enter(
        &mut row,
        if needs_approval {
            "PendingApproval"
        } else {
            "PendingTimeRequested"
        },
        &[],
    );
    follow_the_clock(&mut row);
    store.edit(LIST, |rows| rows.push(row.clone()));
    Ok(row)
}

/// Holds a new request to its policy, and returns its length in minutes.
fn check_against(policy: &Value, body: &Value) -> Outcome<i64> {
    let rules = &policy["RequesterProperties"];
    for (rule, property) in [
        ("RequireReasonCode", "ReasonCodeId"),
        ("RequireReasonComment", "ReasonComment"),
        ("RequireServiceTicket", "TicketNumber"),
    ] {
        if rules[rule] == true && text(&body[property]).is_empty() {
            return Err(ApiError::invalid(
                property,
                format!("The policy requires {property}."),
            ));
        }
    }
    let codes = items(&policy["ReasonCodes"]);
    if rules["RequireReasonCode"] == true
        && !codes.iter().any(|code| code["Id"] == body["ReasonCodeId"])
    {
        return Err(ApiError::invalid(
            "ReasonCodeId",
            "The policy does not offer this reason code.",
        ));
    }
    if body["IsEmergency"] == true
        && policy["EmergencyAccessProperties"]["AllowEmergencyAccess"] != true
    {
        return Err(ApiError::invalid(
            "IsEmergency",
            "The policy does not allow emergency access.",
        ));
    }
    let default = duration(rules, "DefaultRelease");
    let longest = if rules["AllowCustomDuration"] == true {
        duration(rules, "MaximumRelease")
    } else {
        default
    };
    match duration(body, "Requested") {
        0 => Ok(default),
        asked if asked == default || (rules["AllowCustomDuration"] == true && asked <= longest) => {
            Ok(asked)
        }
        _ => Err(ApiError::invalid(
            "RequestedDurationHours",
            format!(
                "The policy does not allow this duration; its default is {default} minutes, its most {longest}."
            ),
        )),
    }
}

fn duration(holder: &Value, prefix: &str) -> i64 {
    let part = |unit: &str| {
        holder[format!("{prefix}Duration{unit}")]
            .as_i64()
            .unwrap_or(0)
            .clamp(0, 1_000_000)
    };
    (part("Days") * 24 + part("Hours")) * 60 + part("Minutes")
}

fn follow_the_clock(row: &mut Value) {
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

fn enter(row: &mut Value, state: &str, flags: &[&str]) {
    merge(
        row,
        json!({"State": state, "StateChangedOn": time::now(), "NeedsAcknowledgement": false}),
    );
    for &flag in flags {
        merge(row, json!({flag: true}));
    }
}

/// Takes a workflow action. The reply shows the state it leads to; where the appliance moves on by itself, the
/// stored request already has.
fn act(
    store: &mut Store,
    request: &Request,
    id: &str,
    action: &str,
    comment: &Value,
) -> Outcome<Value> {
    let position = find(store, request, id)?;
    let mut row = store.rows(LIST)[position].clone();
    match comment {
        Value::String(comment) if comment.chars().count() > 255 => {
            return Err(ApiError::bad_request(
                70004,
                "The comment is longer than 255 characters.",
            ));
        }
        Value::Null | Value::String(_) => {}
        _ if action == "CheckIn" => {}
        _ => {
            return Err(ApiError::invalid(
                "comment",
                "The comment must be a JSON string.",
            ));
        }
    }
    let is_allowed = match action {
        "Approve" | "Review" => request.user["IsApprover"] == true,
        "Deny" => request.user["IsApprover"] == true || has_role(request.user, "PolicyAdmin"),
        "Close" => has_role(request.user, "PolicyAdmin"),
        _ => is_own(request.user, &row),
    };
    if !is_allowed {
        return Err(ApiError::unauthorized(403));
    }
    let state = text(&row["State"]);
    match (action, phase(&row)) {
        ("Approve", Phase::Submitted) => {
            let is_early = time::of(&row["RequestedFor"]).is_some_and(|start| start > Utc::now());
            merge(&mut row, json!({"CurrentApprovalCount": 1}));
            enter(
                &mut row,
                if is_early {
                    "PendingTimeRequested"
                } else {
                    "RequestAvailable"
                },
                &[],
            );
        }
        ("Deny", Phase::Submitted) => enter(
            &mut row,
            "Terminated",
            &["WasDenied", "NeedsAcknowledgement"],
        ),
        ("Deny", Phase::Approved | Phase::Ready | Phase::InUse) => {
            enter(
                &mut row,
                "Terminated",
                &["WasRevoked", "NeedsAcknowledgement"],
            );
        }
        ("Cancel", Phase::Submitted | Phase::Approved | Phase::Ready) => {
            enter(&mut row, "Terminated", &["WasCancelled"]);
        }
        ("CheckIn", Phase::InUse) => enter(&mut row, "RequestCheckedIn", &[]),
        ("Close", phase) if phase == Phase::Ending || state == "PendingAcknowledgment" => {
            enter(&mut row, "Closed", &[])
        }
        ("Review", _) if state == "PendingReview" => enter(&mut row, "Complete", &[]),
        ("Acknowledge", _)
            if state == "PendingAcknowledgment" || row["NeedsAcknowledgement"] == true =>
        {
            enter(&mut row, "Complete", &[]);
        }
        _ => return Err(wrong_state(action, &row)),
    }
    let mut stored = row.clone();
    if phase(&row) == Phase::Ending {
        let settled = if row["NeedsAcknowledgement"] == true {
            "PendingAcknowledgment"
        } else {
            "Complete"
        };
        merge(&mut stored, json!({"State": settled}));
    }
    store.edit(LIST, |rows| rows[position] = stored);
    Ok(row)
}

fn check_out(store: &mut Store, request: &Request, id: &str, action: &str) -> Outcome {
    let position = find(store, request, id)?;
    let row = &store.rows(LIST)[position];
    if !is_own(request.user, row) {
        return Err(ApiError::unauthorized(403));
    }
    if !matches!(phase(row), Phase::Ready | Phase::InUse) {
        return Err(wrong_state(action, row));
    }
    let kind = text(&row["AccessRequestType"]);
    let (fits, state) = match action {
        "CheckOutPassword" => (kind == "Password", "PasswordCheckedOut"),
        "CheckOutSshKey" => (kind == "SshKey", "SshKeyCheckedOut"),
        "CheckOutApiKeys" => (kind == "ApiKey", "ApiKeyCheckedOut"),
        "CheckOutFile" => (kind == "File", "FileCheckedOut"),
        "InitializeSession" => (SESSION_TYPES.contains(&kind.as_str()), "SessionInitialized"),
        // One-time codes go with any request, and leave its state alone.
        _ => return sample::answer(request),
    };
    if !fits {
        return Err(ApiError::bad_request(
            90114,
            format!("{action} does not apply to a request of type {kind}."),
        ));
    }
    store.edit(LIST, |rows| {
        enter(&mut rows[position], state, &["WasCheckedOut"])
    });
    sample::answer(request)
}

fn wrong_state(action: &str, row: &Value) -> ApiError {
    ApiError::bad_request(
        90114,
        format!(
            "{action} is not possible while the request is {}.",
            text(&row["State"])
        ),
    )
}
