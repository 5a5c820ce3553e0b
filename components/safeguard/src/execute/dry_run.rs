//! `dryRun`: the request, the gate's verdict and what would change. It reads, and sends no write.

use sallyport_guest::{
    Method, Notice,
    http::{self, Item, Rule, Verdict},
};
use serde_json::{Value, json};

use super::{
    advice, body_check::Problem, call::Call, envelope::Reply, exchange::Stop, patch, route::Route,
};
use crate::{credential, target};

/// `objection` is the tool's own reason not to send it.
pub fn rehearse(
    call: &Call,
    route: &Route,
    request: &http::Request,
    problems: &[Problem],
    objection: Option<String>,
) -> Result<Reply, Stop> {
    let rehearsal = http::rehearse(request).map_err(|failure| Stop::of(request, failure))?;
    let (verdict, reason) = match (rehearsal.verdict, objection) {
        (Verdict::Refused(refusal), _) if refusal.rule == Rule::SecretRoute => (
            "secret_route",
            Some("Only Safeguard_RetrieveCredential may call this route.".into()),
        ),
        (Verdict::Refused(refusal), _) => ("refused", Some(advice::refusal(call, refusal))),
        (_, Some(objection)) => ("refused", Some(objection)),
        (Verdict::NeedsConfirmation, _) => (
            "needs_confirmation",
            Some("A person would be asked first.".into()),
        ),
        (Verdict::Allowed, _) => ("allowed", None),
    };
    let problems: Vec<_> = problems
        .iter()
        .map(|problem| problem.text.as_str())
        .collect();
    let mut data =
        json!({"dryRun": true, "verdict": verdict, "reason": reason, "problems": problems});
    if !rehearsal.summary.is_empty() {
        data["summary"] = rehearsal.summary.into();
    }

    let mut notices = vec![Notice::new(
        "dry_run",
        "This request was not sent, and nothing was changed.",
    )];
    if call.jq.is_some() {
        notices.push(Notice::new(
            "jq_not_run",
            "The `jq` program is valid, but a dry run has no reply to run it on.",
        ));
    }
    notices.extend(advice::unchecked_body(call, route));
    let mut items = rehearsal.items;
    match (call.method, rehearsal.current) {
        _ if verdict == "secret_route" => {
            data["next_call"] =
                credential::next_call(call.method, &call.path, &call.query).unwrap_or_default();
        }
        (Method::Delete, Some(current)) => data["wouldDelete"] = parsed(&current),
        (Method::Delete, None) if route.methods.contains(&Method::Get) => {
            notices.push(Notice::new(
                "current_state_unread",
                "The entity could not be read. It may not exist.",
            ));
        }
        (Method::Put | Method::Patch, _) => {
            data["changes"] = json!(items.pop().map(|item| patch::changes(item.changes)))
        }
        _ if items.iter().any(|item| item.id.is_some()) => {
            data["rows"] = items.into_iter().map(row).collect()
        }
        _ => {}
    }

    let method = if call.method == Method::Patch {
        Method::Put
    } else {
        call.method
    };
    data["request"] = target::call_arguments(method, &request.path, &request.query);
    data["request"]["service"] = target::service_name(request.service).into();
    data["request"]["body"] = rehearsal.body.as_deref().map(parsed).unwrap_or_default();
    Ok(Reply::new(data.to_string(), notices))
}

fn row(item: Item) -> Value {
    json!({"id": item.id, "name": item.name, "changes": patch::changes(item.changes)})
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}
