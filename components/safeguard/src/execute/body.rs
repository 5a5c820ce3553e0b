//! What the catalog says of a request's body: misspelt names, wrong types, and what a PUT leaves out.

use serde_json::Value;

use super::{
    call::{Call, QUOTE_IT},
    merge,
    route::Route,
};
use crate::{
    failure::clip,
    glue::{Method, catalog, hints},
    notice::Notice,
};

const MAX_LINE_BYTES: usize = 300;

pub struct Problem {
    pub path: String,
    pub text: String,
    /// The appliance would ignore this property and report success.
    pub is_unknown_name: bool,
}

/// Plain text passes for a body only where the catalog says that the body is one string.
pub fn settle_plain_text(call: &mut Call, route: &Route) -> Result<(), String> {
    let is_text = || route.operation.as_ref().is_some_and(takes_text);
    // A password or comment such as 123456 is valid JSON by accident.
    if let Some(body) = call.body.as_mut().filter(|body| !body.starts_with(['{', '[', '"', 'n']) && is_text()) {
        *body = Value::from(body.as_str()).to_string();
    }
    if !call.body_was_quoted || is_text() {
        return Ok(());
    }
    Err(format!("`body` is not JSON; Safeguard_Schema shows an example. {QUOTE_IT}"))
}

fn takes_text(operation: &catalog::Operation) -> bool {
    let admits = |json| catalog::check_body(operation.id, json, false).is_empty();
    admits(r#""text""#) && !admits("{}")
}

pub fn problems(call: &Call, route: &Route) -> Vec<Problem> {
    let Some(operation) = &route.operation else { return Vec::new() };
    if operation.takes == catalog::Upload::Binary {
        let text = "This operation takes a file, and only JSON can be sent. A person can use the web client.".into();
        return vec![Problem { path: String::new(), text, is_unknown_name: false }];
    }
    let body = match &call.body {
        Some(body) => body,
        // A comment may be left out. Any other missing body lacks whatever an empty one does.
        None if operation.takes == catalog::Upload::Nothing || takes_text(operation) => return Vec::new(),
        None => "{}",
    };
    let described = catalog::check_body(operation.id, body, call.method == Method::Patch).into_iter().map(|found| {
        let is_unknown_name = !found.known_names.is_empty();
        let name = found.path.rsplit('.').next().unwrap_or_default();
        let similar = match name.strip_suffix("Id").filter(|owner| found.known_names.iter().any(|known| known == owner))
        {
            Some(owner) => vec![format!(r#""{owner}":{{"Id":…}}"#)],
            None if is_unknown_name => hints::similar(name, &found.known_names),
            None => Vec::new(),
        };
        let guess = if similar.is_empty() { String::new() } else { format!(" Did you mean {}?", similar.join(", ")) };
        let text = format!("`{}` {}.{guess}", clip(&found.path, 100), clip(&found.message, MAX_LINE_BYTES));
        Problem { path: found.path, text, is_unknown_name }
    });
    described.collect()
}

pub fn listed<'a>(problems: impl IntoIterator<Item = &'a Problem>) -> String {
    problems.into_iter().flat_map(|problem| ["\n- ", problem.text.as_str()]).collect()
}

/// For a request that succeeded all the same.
pub fn ignored_names(problems: &[Problem]) -> Option<Notice> {
    let unknown = listed(problems.iter().filter(|problem| problem.is_unknown_name));
    (!unknown.is_empty()).then(|| {
        Notice::new("unknown_body_properties", format!("The appliance ignores properties it does not know:{unknown}"))
            .suggest("Those values were not set. Mend the result with PATCH; do not create it again.")
    })
}

pub fn omitted_by_put(call: &Call, route: &Route) -> Option<Notice> {
    let replaces_entity = call.method == Method::Put && route.methods.contains(&Method::Get);
    let operation = route.operation.as_ref().filter(|_| replaces_entity)?;
    let body: Value = serde_json::from_str(call.body.as_ref()?).ok()?;
    let given = body.as_object()?;
    let mut omitted = catalog::writable(operation.id);
    omitted.retain(|name| name != "Id" && merge::member(given, name).is_none());
    (!omitted.is_empty()).then(|| {
        let names = clip(&omitted.join(", "), MAX_LINE_BYTES);
        let message = format!("PUT resets every property that it omits. This body omits {}: {names}", omitted.len());
        Notice::new("put_omits_properties", message).suggest("Use method PATCH to change only what you name.")
    })
}
