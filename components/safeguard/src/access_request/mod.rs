//! The tools that open and close an access request. This file sends; the modules below it decide.

mod ask;
mod closing;
mod entitlement;
mod waiting;

use serde_json::{Value, json};

use self::{ask::Ask, closing::Caller};
use sallyport_guest::{Arguments, Method, Notice, http, log};

use crate::{
    context::{Answer, Context},
    failure, listing,
    target::core_request,
};

const POLLS: usize = 20;
const MAX_FAILED_POLLS: usize = 3;
const POLL_PAUSE_MS: u32 = 250;
const LONGEST_POLL_PAUSE_MS: u32 = 2000;
const MAX_ID_BYTES: usize = 128;

pub fn open(arguments: &Arguments, _: &Context) -> Answer {
    listing::OPEN.refuse_unknown(arguments)?;
    let ask = Ask::read(arguments)?;
    let rows = entitlements(&ask)?;
    let grant = entitlement::choose(&ask, &rows)?;
    let body = ask.body(grant.asset_id, grant.minutes).to_string();
    let (mut request, mut clock) = fetch_dated(&core_request(
        Method::Post,
        &["AccessRequests"],
        &[],
        Some(body),
    ))?;

    let id = waiting::id_of(&request);
    let poll = http::Request {
        delay_ms: POLL_PAUSE_MS,
        ..core_request(Method::Get, &["AccessRequests", &id], &[], None)
    };
    let mut failed_polls = 0;
    for _ in 0..POLLS {
        if waiting::is_settled(&request) || failed_polls == MAX_FAILED_POLLS {
            break;
        }
        log::progress("Waiting for the access request to become available");
        // The request exists by now, so a failed poll must not read as a failure to open it.
        match fetch_dated(&poll) {
            Ok(latest) => (request, clock) = latest,
            Err(_) => failed_polls += 1,
        }
    }
    let mut notices = vec![waiting::next_step(
        &request,
        &retrieval(&ask, &id),
        clock.as_deref(),
    )];
    notices.extend(grant.notice);
    Ok(sallyport_guest::Outcome::text(
        json!({"data": without_empties(request), "meta": {"notices": notices}}).to_string(),
    ))
}

/// The arguments of the call that gives the person what was asked for.
fn retrieval(ask: &Ask, id: &str) -> Value {
    let mut arguments = json!({"kind": ask.credential_kind, "accessRequestId": id});
    if ask.account_id.is_none() {
        arguments["accountName"] = "ask the person".into();
    }
    if ask.in_browser {
        arguments["inBrowser"] = true.into();
    }
    arguments
}

pub fn close(arguments: &Arguments, _: &Context) -> Answer {
    listing::CLOSE.refuse_unknown(arguments)?;
    let id = request_id(arguments, "requestId")?;
    let comment = arguments.text("comment")?;
    let all_fields = arguments.flag("allFields")?;
    let mut notices: Vec<Notice> = Vec::new();

    let plan = match look_up(&id)? {
        None => {
            Err("No access request has that id, or it is someone else's. GET /v4/AccessRequests lists yours.".into())
        }
        Some(request) => {
            let me = failure::fetch(&core_request(Method::Get, &["Me"], &[("fields", "Id,AdminRoles")], None))?;
            closing::plan(&request, Caller::of(&me, &request), comment.as_deref()).map(|plan| (plan, request))
        }
    };
    let (plan, mut request) = match plan {
        Ok(planned) => planned,
        Err(error) => {
            return Ok(sallyport_guest::Outcome::text(
                json!({"ok": false, "error": error, "notices": notices}).to_string(),
            ));
        }
    };
    if let Some(action) = plan.action {
        let post = core_request(
            Method::Post,
            &["AccessRequests", &id, action],
            &[],
            plan.body,
        );
        let response = http::send(&post).map_err(failure::not_sent)?;
        request = match response.status {
            403 if plan.action == closing::DENY => return Err(closing::NO_APPROVER.into()),
            _ if response.succeeded() => access_request_in(&response.body)?,
            _ => return Err(failure::rejected(&post, &response)),
        };
    }
    notices.extend(plan.notices);
    let request = if all_fields {
        request
    } else {
        closing::summary(request)
    };
    let action = plan.action.unwrap_or("None");
    Ok(sallyport_guest::Outcome::text(
        json!({"ok": true, "action": action, "request": request, "notices": notices}).to_string(),
    ))
}

/// Waits while the request is undecided or being prepared. What its state then means, the gate says.
pub fn await_approval(id: &str, seconds: u32) {
    let mut poll = core_request(
        Method::Get,
        &["AccessRequests", id],
        &[("fields", "Id,State")],
        None,
    );
    let (mut waited_ms, mut failed_polls) = (0, 0);
    while failed_polls < MAX_FAILED_POLLS {
        match fetch_dated(&poll) {
            Ok((request, _)) if !waiting::is_on_its_way(&request) => return,
            Ok(_) => log::progress("Waiting for the access request to be approved"),
            Err(_) => failed_polls += 1,
        }
        if waited_ms >= seconds * 1000 {
            return;
        }
        poll.delay_ms = (2 * poll.delay_ms)
            .clamp(POLL_PAUSE_MS, LONGEST_POLL_PAUSE_MS)
            .min(seconds * 1000 - waited_ms);
        waited_ms += poll.delay_ms;
    }
}

/// Most of a new request's properties are null, and tell the model nothing.
fn without_empties(value: Value) -> Value {
    let is_empty = |value: &Value| {
        value.is_null() || *value == "" || *value == json!([]) || *value == json!({})
    };
    match value {
        Value::Array(items) => items.into_iter().map(without_empties).collect(),
        Value::Object(members) => {
            let members = members
                .into_iter()
                .map(|(name, member)| (name, without_empties(member)));
            members.filter(|(_, member)| !is_empty(member)).collect()
        }
        other => other,
    }
}

/// An access request's id, which must stay one path segment.
pub fn request_id(arguments: &Arguments, name: &str) -> Result<String, String> {
    let id = arguments.required_text(name)?;
    if id.len() <= MAX_ID_BYTES
        && id
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    {
        return Ok(id);
    }
    Err(format!(
        "`{name}` must be the Id of an access request: letters, digits and dashes. GET /v4/AccessRequests lists them."
    ))
}

/// The rows that fit the ask, or else all the account's rows, from which the error says what would fit.
fn entitlements(ask: &Ask) -> Result<Vec<Value>, String> {
    let read = |query: &[(&str, &str)]| -> Result<Vec<Value>, String> {
        match failure::fetch(&core_request(
            Method::Get,
            &["Me", "RequestEntitlements"],
            query,
            None,
        ))? {
            Value::Array(rows) => Ok(rows),
            _ => Err(
                "The appliance's entitlements were not a list, so nothing was submitted.".into(),
            ),
        }
    };
    let [account, asset] = [ask.account_id, ask.asset_id].map(|id| id.map(|id| id.to_string()));
    let asset = asset.as_deref().map(|asset| ("assetIds", asset));
    let subject = account
        .as_deref()
        .map(|account| ("accountIds", account))
        .or(asset);
    let mut broad = Vec::from_iter(subject);
    broad.push((
        "fields",
        "Account.Id,Account.Name,Asset.Id,Asset.Name,Policy",
    ));
    let mut narrow = broad.clone();
    narrow.push(("accessRequestType", ask.request_type));
    narrow.extend(asset.filter(|_| asset != subject));
    let rows = read(&narrow)?;
    if rows.is_empty() {
        read(&broad)
    } else {
        Ok(rows)
    }
}

/// None if the appliance knows no such request.
fn look_up(id: &str) -> Result<Option<Value>, String> {
    let fields = [("fields", "Id,State,RequesterId,NeedsAcknowledgement")];
    let request = core_request(Method::Get, &["AccessRequests", id], &fields, None);
    let response = http::send(&request).map_err(failure::not_sent)?;
    match response.status {
        404 => Ok(None),
        _ if response.succeeded() => access_request_in(&response.body).map(Some),
        _ => Err(failure::rejected(&request, &response)),
    }
}

/// An access request, and the appliance's clock.
fn fetch_dated(request: &http::Request) -> Result<(Value, Option<String>), String> {
    let response = failure::send(request)?;
    Ok((access_request_in(&response.body)?, response.date))
}

fn access_request_in(body: &http::Body) -> Result<Value, String> {
    let has_id = |request: &Value| request["Id"].is_string() || request["Id"].is_number();
    match body {
        http::Body::Json(text) => serde_json::from_str(text).ok().filter(has_id),
        http::Body::Withheld(what) | http::Body::Unexpected(what) => {
            return Err(failure::not_json(what));
        }
        _ => None,
    }
    .ok_or_else(|| failure::not_json("something that is no access request"))
}
