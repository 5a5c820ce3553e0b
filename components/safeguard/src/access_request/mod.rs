//! The tools that open and close an access request. This file sends; the modules below it decide.

mod ask;
mod closing;
mod entitlement;
mod waiting;

use serde_json::{Value, json};

pub use self::ask::TYPES;
use self::{ask::Ask, closing::Caller};
use crate::{
    Answer, Context,
    arguments::Arguments,
    failure,
    glue::{Method, http, log},
    listing,
    notice::Notice,
    target::core_request,
};

const POLLS: usize = 20;
const POLL_PAUSE_MS: u32 = 250;
const MAX_ID_BYTES: usize = 128;

pub fn open(arguments: &Arguments, _: &Context) -> Answer {
    let ask = Ask::read(arguments)?;
    let rows = entitlements(&ask)?;
    let grant = entitlement::choose(&ask, &rows)?;
    let body = ask.body(grant.asset_id).to_string();
    let (mut request, mut clock) = fetch_dated(&core_request(Method::Post, &["AccessRequests"], &[], Some(body)))?;

    let id = waiting::id_of(&request);
    let poll =
        http::Request { delay_ms: POLL_PAUSE_MS, ..core_request(Method::Get, &["AccessRequests", &id], &[], None) };
    for _ in 0..POLLS {
        if waiting::is_settled(&request) {
            break;
        }
        log::progress("Waiting for the access request to become available");
        // The request exists by now, so a failed poll must not read as a failure to open it.
        let Ok(latest) = fetch_dated(&poll) else { break };
        (request, clock) = latest;
    }
    let mut notices = vec![waiting::next_step(&request, ask.credential_kind, clock.as_deref())];
    notices.extend(grant.notice);
    notices.extend(listing::OPEN.ignored(arguments));
    Ok(crate::text(json!({"data": request, "meta": {"notices": notices}}).to_string()))
}

pub fn close(arguments: &Arguments, _: &Context) -> Answer {
    let id = request_id(arguments, "requestId")?;
    let comment = arguments.text("comment")?;
    let all_fields = arguments.flag("allFields")?;
    let mut notices: Vec<Notice> = listing::CLOSE.ignored(arguments).into_iter().collect();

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
        Err(error) => return Ok(crate::text(json!({"ok": false, "error": error, "notices": notices}).to_string())),
    };
    if let Some(action) = plan.action {
        request = failure::fetch(&core_request(Method::Post, &["AccessRequests", &id, action], &[], plan.body))?;
    }
    notices.extend(plan.notices);
    let request = if all_fields { request } else { closing::summary(request) };
    let action = plan.action.unwrap_or("None");
    Ok(crate::text(json!({"ok": true, "action": action, "request": request, "notices": notices}).to_string()))
}

/// An access request's id, which must stay one path segment.
pub fn request_id(arguments: &Arguments, name: &str) -> Result<String, String> {
    let id = arguments.required_text(name)?;
    if id.len() <= MAX_ID_BYTES && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        return Ok(id);
    }
    Err(format!(
        "`{name}` must be the Id of an access request: letters, digits and dashes. GET /v4/AccessRequests lists them."
    ))
}

/// The rows that fit the ask, or else all the account's rows, from which the error says what would fit.
fn entitlements(ask: &Ask) -> Result<Vec<Value>, String> {
    let read = |query: &[(&str, &str)]| -> Result<Vec<Value>, String> {
        match failure::fetch(&core_request(Method::Get, &["Me", "RequestEntitlements"], query, None))? {
            Value::Array(rows) => Ok(rows),
            _ => Err("The appliance's entitlements were not a list, so nothing was submitted.".into()),
        }
    };
    let (account, asset) = (ask.account_id.to_string(), ask.asset_id.map(|id| id.to_string()));
    let broad = [("accountIds", account.as_str()), ("fields", "Account.Id,Account.Name,Asset.Id,Asset.Name,Policy")];
    let mut narrow = broad.to_vec();
    narrow.push(("accessRequestType", ask.request_type));
    narrow.extend(asset.as_deref().map(|asset| ("assetIds", asset)));
    let rows = read(&narrow)?;
    if rows.is_empty() { read(&broad) } else { Ok(rows) }
}

/// None if the appliance knows no such request.
fn look_up(id: &str) -> Result<Option<Value>, String> {
    let fields = [("fields", "Id,State,RequesterId,NeedsAcknowledgement")];
    let request = core_request(Method::Get, &["AccessRequests", id], &fields, None);
    let response = http::send(&request).map_err(failure::not_sent)?;
    match response.status {
        404 => Ok(None),
        _ if failure::succeeded(&response) => access_request_in(&response.body).map(Some),
        _ => Err(failure::rejected(&request, &response)),
    }
}

/// An access request, and the appliance's clock.
fn fetch_dated(request: &http::Request) -> Result<(Value, Option<String>), String> {
    let response = failure::send(request)?;
    Ok((access_request_in(&response.body)?, response.date))
}

fn access_request_in(body: &http::Body) -> Result<Value, String> {
    match body {
        http::Body::Json(text) => serde_json::from_str(text).ok().filter(Value::is_object),
        http::Body::Withheld(what) => return Err(failure::not_json(what)),
        _ => None,
    }
    .ok_or_else(|| failure::not_json("something that is no access request"))
}

/// The appliance's length limits count UTF-16 units.
fn first_units(text: &str, most: usize) -> &str {
    let mut units = 0;
    let past = text.char_indices().find(|(_, letter)| {
        units += letter.len_utf16();
        units > most
    });
    past.map_or(text, |(at, _)| &text[..at])
}
