//! The Safeguard appliance: routes a call, checks who makes it, and hands it to the module that answers.
//!
//! An operation exists if the loaded OpenAPI file has it. One with no behaviour here is answered from its schema.

mod access;
mod bin;
mod browser;
mod deleted;
mod entities;
mod error;
mod filter;
mod lists;
mod opening;
mod phase;
mod property;
mod query;
mod request;
mod rsts;
mod sample;
mod spec;
mod tasks;
mod time;
mod users;
mod writes;

use std::collections::HashMap;

use chrono::Utc;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::secrets::CANARY;
use crate::state::State;
use crate::store::{Store, merge, visit_scalars};
use crate::wire::{Call, Reply};
use error::{ApiError, Outcome};
use request::Request;
use spec::Service;
pub use spec::Specs;

/// The built-in data, with canaries for `@secret` and times for `@-5m`.
pub fn fixture() -> anyhow::Result<Store> {
    let mut data: Value = serde_json::from_str(
        &include_str!("../../data/safeguard.json").replace("@secret", CANARY),
    )?;
    let now = Utc::now();
    visit_scalars("", &mut data, &|_, value| {
        if let Some(age) = value.as_str().and_then(time::age) {
            *value = json!(time::stamp(now - age));
        }
    });
    merge(&mut data, json!({"AssetGroups": [], "AccountGroups": []}));
    Ok(Store::new(
        serde_json::from_value::<HashMap<String, Value>>(data)?,
    ))
}

pub fn answer(specs: &Specs, state: &mut State, call: &Call) -> Reply {
    let decoded: Vec<_> = call
        .path
        .trim_matches('/')
        .split('/')
        .map(|segment| percent_decode_str(segment).decode_utf8_lossy())
        .collect();
    let segments: Vec<&str> = decoded.iter().map(|segment| &**segment).collect();
    match &segments[..] {
        [root, ..] if root.eq_ignore_ascii_case("RSTS") => rsts::answer(state, call),
        [root, name, rest @ ..] if root.eq_ignore_ascii_case("service") => {
            match specs.service(name) {
                Some(service) => answer_service(service, state, call, rest),
                None => Reply::empty(404),
            }
        }
        _ => Reply::empty(404),
    }
}

fn answer_service(service: &Service, state: &mut State, call: &Call, segments: &[&str]) -> Reply {
    let grant = bearer(call).and_then(|token| state.tokens.grant(token));
    let minutes_left = grant.map(|grant| (grant.expires - Utc::now().timestamp()) / 60);
    let user = grant.map_or(Value::Null, |grant| {
        users::caller(&state.store, &grant.user)
    });

    let route = segments.join("/").to_lowercase();
    let outcome = match (service.name, call.method.as_str(), route.as_str()) {
        (_, "GET", "swagger/v4/swagger.json")
            if state.behaviour.specs_need_token && user.is_null() =>
        {
            Err(ApiError::unauthorized(401))
        }
        (_, "GET", "swagger/v4/swagger.json") => {
            Ok(service.download(call.header("accept-encoding").contains("gzip")))
        }
        ("Core", "GET", "v4/authenticationproviders") => Ok(Reply::json(200, &users::providers())),
        ("Core", "GET", "v4/loginmessage") => Ok(Reply::json(
            200,
            &json!({"Message": "This appliance is simulated."}),
        )),
        ("Core", "POST", "v4/token/loginresponse") => match rsts::login_response(state, call) {
            Err(_) if state.behaviour.schema_only => operate(service, state, call, segments, &user),
            outcome => outcome,
        },
        _ => operate(service, state, call, segments, &user),
    };
    let reply = outcome.unwrap_or_else(ApiError::into_reply);
    match minutes_left {
        Some(minutes) => reply.header("x-tokenlifetimeremaining", &minutes.to_string()),
        None => reply,
    }
}

fn bearer(call: &Call) -> Option<&str> {
    let (scheme, token) = call.header("authorization").split_once(' ')?;
    scheme.eq_ignore_ascii_case("Bearer").then_some(token)
}

fn operate(
    service: &Service,
    state: &mut State,
    call: &Call,
    segments: &[&str],
    user: &Value,
) -> Outcome {
    let (operation, path) = match service.route(&call.method, segments) {
        Ok(routed) => routed,
        Err(status) => return Ok(Reply::empty(status)),
    };
    if user.is_null() && service.name != "Notification" {
        return Err(ApiError::unauthorized(401));
    }
    if matches!(call.method.as_str(), "POST" | "PUT")
        && call.header("content-length").is_empty()
        && call.header("transfer-encoding").is_empty()
    {
        return Ok(Reply::text(
            411,
            "The request must be chunked or have a content length.",
        ));
    }
    let request = Request {
        call,
        operation: &operation,
        path: &path,
        user,
    };
    if state.behaviour.schema_only {
        return sample::answer(&request);
    }
    dispatch(state, &request)
}

fn dispatch(state: &mut State, request: &Request) -> Outcome {
    let Request {
        call,
        operation,
        path,
        user,
    } = *request;
    match (call.method.as_str(), path) {
        ("GET", ["Me"]) => query::one(request, user),
        ("GET", ["Me", "RequestEntitlements"]) => access::entitlements(&state.store, request),
        ("GET", ["Me", "AccessRequestAssets", id]) => {
            access::requestable_asset(&state.store, request, id)
        }
        ("GET", ["Me", "ActionableRequests", role @ ..]) => {
            access::actionable(&state.store, request, role.first().copied())
        }
        (_, ["AccessRequests", rest @ ..]) => access::answer(&mut state.store, request, rest),
        ("POST", ["Token", "Logout"]) => {
            state.tokens.revoke(bearer(call).unwrap_or_default());
            Ok(Reply::empty(204))
        }
        ("GET", ["AuditLog", "Passwords", _, id]) => tasks::poll(state, request, id),
        (_, [area, ..]) if *area != "Me" && !users::is_permitted(user, operation.refusal()) => {
            Err(ApiError::unauthorized(403))
        }
        ("POST", [.., "GeneratePassword"]) => sample::answer(request),
        ("POST" | "PUT" | "DELETE", _) if state.behaviour.replica => Err(ApiError::new(
            403,
            60418,
            "This action can only be performed on the primary appliance.",
        )),
        ("POST", _) if operation.starts_task() => tasks::start(state, request),
        _ => entities::answer(state, request),
    }
}
