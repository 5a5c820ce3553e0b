//! Access requests: their lists, and the way of each through approval and checkout to its end.

use chrono::Utc;
use serde_json::{Value, json};

use super::error::{ApiError, Outcome};
use super::opening::{active, create, entitled, type_of};
use super::phase::{LIST, Phase, enter, follow_the_clock, is_open, phase};
use super::request::Request;
use super::users::has_role;
use super::{entities, query, sample, time, writes};
use crate::store::{Store, items, merge};
use crate::wire::{Reply, text};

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
