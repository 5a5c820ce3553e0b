//! `dryRun`: the request, the policy's verdict and what would change. It may read the entity, and sends no write.

use serde_json::{Value, json};

use super::{
    body::Problem,
    call::Call,
    envelope::Reply,
    exchange::{Exchange, Stop},
    merge, patch,
    route::Route,
};
use crate::{
    credential,
    glue::{Method, catalog, http},
    notice::Notice,
    target,
};

pub fn rehearse(call: &Call, route: &Route, problems: &[Problem], exchange: &mut Exchange) -> Result<Reply, Stop> {
    let (request, changes) = if patch::is_emulated(call, route) {
        let edit = patch::prepare(call, route, problems, exchange)?;
        (edit.put, Some(edit.changes))
    } else {
        (route.request(call, call.query.clone()), None)
    };
    let rehearsal = http::rehearse(&request);
    let shown = rehearsal.body.as_deref().map(parsed);
    let mut described = target::call_arguments(request.method, &request.path, &request.query);
    described["service"] = target::service_name(request.service).into();
    described["body"] = shown.clone().unwrap_or_default();
    let (verdict, reason) = match &rehearsal.verdict {
        http::Verdict::Allowed => ("allowed", None),
        http::Verdict::NeedsConfirmation => ("needs_confirmation", Some("A person would be asked first.")),
        http::Verdict::SecretRoute => ("secret_route", Some("Only Safeguard_RetrieveCredential may call this route.")),
        http::Verdict::Refused(reason) => ("refused", Some(reason.as_str())),
    };
    let problems: Vec<_> = problems.iter().map(|problem| problem.text.as_str()).collect();
    let mut data = json!({ "dryRun": true, "verdict": verdict, "reason": reason, "problems": problems });
    let mut notices = vec![Notice::new("dry_run", "This request was not sent, and nothing was changed.")];
    if call.jq.is_some() {
        notices.push(Notice::new("jq_not_run", "The `jq` program is valid, but a dry run has no reply to run it on."));
    }
    if route.operation.is_none() {
        notices
            .push(Notice::new("schema_not_checked", "The catalog lacks this operation, so its body was not checked."));
    }

    let is_readable = route.methods.is_empty() || route.methods.contains(&Method::Get);
    if let Some(changes) = changes {
        data["changes"] = json!(changes);
    } else if matches!(rehearsal.verdict, http::Verdict::SecretRoute) {
        data["next_call"] = credential::next_call(call.method, &call.path, &call.query).unwrap_or_default();
    } else if is_readable && matches!(call.method, Method::Put | Method::Delete) {
        match (exchange.send(&route.plain_read(call)), call.body.as_deref().zip(shown)) {
            (Ok(current), _) if call.method == Method::Delete => data["wouldDelete"] = parsed(&current.data),
            (Ok(current), Some((body, shown))) => {
                let mut changes = merge::changes(&parsed(&current.data), &parsed(body), &shown);
                let writable = route.operation.as_ref().map(|put| catalog::writable(put.id)).unwrap_or_default();
                changes.retain(|change| !is_kept_anyway(change, &writable));
                data["changes"] = json!(changes);
            }
            (Ok(_), None) => {}
            (Err(stop), _) => {
                let message = format!("The present state could not be read, so the effect is unknown. {}", stop.text());
                notices.push(Notice::new("current_state_unread", message));
            }
        }
    }
    data["request"] = described;
    Ok(Reply::new(data.to_string(), notices))
}

/// Omitting the id or a read-only property does not erase it.
fn is_kept_anyway(change: &merge::Change, writable: &[String]) -> bool {
    let top = change.field.split('.').next().unwrap_or_default();
    let is_read_only = !writable.is_empty() && !writable.iter().any(|name| name.eq_ignore_ascii_case(top));
    change.new.is_null() && (change.field == "Id" || is_read_only)
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}
