//! Words for a request that got no answer or a bad one: the cause, then the next call. No body is ever echoed.

use serde_json::Value;

use sallyport_guest::{Method, catalog, clip, hints, http};

use crate::target;

const MAX_LINE_BYTES: usize = 700;
const MAX_FIELDS: usize = 12;
const MAX_INNER_ERRORS: usize = 3;
const UNREADABLE: &str = "Nothing was changed, because the present state could not be read.";

/// Sends a request for JSON. An empty reply is null.
pub fn fetch(request: &http::Request) -> Result<Value, String> {
    match send(request)?.body {
        http::Body::Empty => Ok(Value::Null),
        http::Body::Json(text) => {
            serde_json::from_str(&text).map_err(|_| not_json("JSON that is nested too deeply"))
        }
        http::Body::Withheld(what) | http::Body::Unexpected(what) => Err(not_json(&what)),
        http::Body::Text(_) => Err(not_json("plain text")),
        http::Body::Secret(_) | http::Body::Link(_) => Err(not_json("a credential")),
    }
}

/// Sends a request, and turns all but a 2xx answer into an error.
pub fn send(request: &http::Request) -> Result<http::Response, String> {
    let response = http::send(request).map_err(not_sent)?;
    if response.succeeded() {
        Ok(response)
    } else {
        Err(rejected(request, &response))
    }
}

pub fn not_sent(failure: http::Failure) -> String {
    match failure {
        http::Failure::Refused(http::Refusal { text, .. }) | http::Failure::Unavailable(text) => {
            text
        }
        http::Failure::Unreadable(response) => {
            format!("{UNREADABLE}\n{}", rejection(&response))
        }
        http::Failure::SignedOut => "Not signed in. Call Safeguard_Connect.".into(),
        http::Failure::OutcomeUnknown(text) => format!(
            "Outcome unknown: {text}\nThe change may have been applied, and was not sent again. \
             Read the object to check before you repeat it."
        ),
    }
}

/// For a 2xx answer that holds `what` in place of JSON.
pub fn not_json(what: &str) -> String {
    format!(
        "The appliance reported success but sent {what} where JSON was expected. A proxy or a maintenance page \
         may be in the way; GET /v4/Status shows the appliance's state. If this was a write, check whether it \
         was applied before you repeat it."
    )
}

pub fn rejected(request: &http::Request, response: &http::Response) -> String {
    let (lines, rejection) = describe(response);
    with_hint(lines, request, &rejection)
}

/// For a request that the gate made itself, where only the error's code can give a hint.
pub fn rejection(response: &http::Response) -> String {
    let (lines, rejection) = describe(response);
    if rejection.code.is_none() || response.status != 400 {
        return lines.join("\n");
    }
    with_hint(
        lines,
        &target::core_request(Method::Get, &[], &[], None),
        &rejection,
    )
}

/// For a write whose entity the gate could not read.
pub fn unreadable(write: &http::Request, response: &http::Response) -> String {
    let read = http::Request::new(write.service, Method::Get, write.path.clone());
    format!("{UNREADABLE}\n{}", rejected(&read, response))
}

/// A query that is refused for naming a secret often only guessed at a flag, such as `MustChangePassword`.
pub fn refused(request: &http::Request, refusal: http::Refusal) -> String {
    if refusal.rule != http::Rule::SecretProbe {
        return refusal.text;
    }
    let rejection = hints::Rejection {
        status: 0,
        code: None,
        message: "filter".into(),
        names_fields: false,
    };
    with_hint(vec![refusal.text], request, &rejection)
}

fn with_hint(
    mut lines: Vec<String>,
    request: &http::Request,
    rejection: &hints::Rejection,
) -> String {
    // Without the catalog, every path would pass for an unknown one.
    if rejection.status == 404 && catalog::status().is_err() {
        return lines.join("\n");
    }
    let operations = catalog::route(&request.path);
    let operation = operations
        .iter()
        .find(|found| found.method == request.method && found.service == request.service);
    let attempt = hints::Attempt {
        method: request.method,
        path: request.path.clone(),
        query: request.query.clone(),
    };
    if let Some(hint) = hints::explain(&attempt, operation.map(|found| found.id), rejection) {
        lines.push(format!("Hint: {}", clip(&hint.text, 2 * MAX_LINE_BYTES)));
        lines.extend(hint.corrected.map(|call| {
            corrected_call(&target::call_arguments(
                call.method,
                &call.path,
                &call.query,
            ))
        }));
        lines.extend(hint.recipe.map(|id| {
            format!(r#"Recipe: Safeguard_Reference {{"topic":"workflows","id":"{id}"}}"#)
        }));
    }
    lines.join("\n")
}

pub fn corrected_call(arguments: &Value) -> String {
    format!("Corrected call (keep any body, jq and flags): Safeguard_Execute {arguments}")
}

/// What the appliance said, as lines to show and as the facts that a hint rests on.
fn describe(response: &http::Response) -> (Vec<String>, hints::Rejection) {
    let error: Value = match &response.body {
        http::Body::Json(text) => serde_json::from_str(text).unwrap_or_default(),
        http::Body::Text(text) => text.trim().into(),
        http::Body::Withheld(what) | http::Body::Unexpected(what) => {
            format!("The reply was {what}, and is not shown.").into()
        }
        _ => Value::Null,
    };
    let fields = invalid_fields(&error);
    let code = error["Code"]
        .as_u64()
        .and_then(|code| u32::try_from(code).ok());
    let message = clip(&message_of(&error), MAX_LINE_BYTES);

    let mut lines = vec![format!("Safeguard API error (HTTP {}).", response.status)];
    lines.extend((!message.is_empty()).then(|| format!("Message: {message}")));
    lines.extend(code.map(|code| format!("Code: {code}")));
    let causes = std::iter::successors(Some(&error), |outer| {
        outer.get("InnerError").filter(|inner| !inner.is_null())
    });
    for inner in causes.skip(1).take(MAX_INNER_ERRORS) {
        let code = inner["Code"]
            .as_u64()
            .map(|code| format!(" (code {code})"))
            .unwrap_or_default();
        lines.push(format!(
            "InnerError: {}{code}",
            clip(&message_of(inner), MAX_LINE_BYTES / 2)
        ));
    }
    if !fields.is_empty() {
        lines.push("Validation errors:".into());
        lines.extend(
            fields
                .iter()
                .take(MAX_FIELDS)
                .map(|field| format!("- {}", clip(field, MAX_LINE_BYTES / 2))),
        );
        lines.extend(
            (fields.len() > MAX_FIELDS)
                .then(|| format!("- and {} more", fields.len() - MAX_FIELDS)),
        );
    }
    if let Some(wait) = &response.retry_after {
        let unit = if wait.parse::<u32>().is_ok() {
            " seconds"
        } else {
            ""
        };
        lines.push(format!("Retry-After: {}{unit}", clip(wait, 60)));
    }
    if (300..400).contains(&response.status) {
        lines.push(
            "Redirects are never followed. An operator should check the appliance's address."
                .into(),
        );
    }
    (
        lines,
        hints::Rejection {
            status: response.status,
            code,
            message,
            names_fields: !fields.is_empty(),
        },
    )
}

/// The text of an appliance error, a token service error, or whatever came in their place.
pub fn message_of(error: &Value) -> String {
    let said = ["Message", "message", "error_description"]
        .into_iter()
        .find_map(|key| error.get(key));
    match said.unwrap_or(error) {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// `field: texts` for each entry of `ModelState` or `ValidationErrors`.
pub fn invalid_fields(error: &Value) -> Vec<String> {
    let texts = |value: &Value| match value {
        Value::Array(texts) => texts.iter().map(message_of).collect::<Vec<_>>().join(" "),
        other => message_of(other),
    };
    let by_name = error["ModelState"].as_object().into_iter().flatten();
    let listed = error["ValidationErrors"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|entry| match entry {
            Value::Object(parts) => parts.values().map(texts).collect::<Vec<_>>().join(": "),
            other => texts(other),
        });
    by_name
        .map(|(field, value)| format!("{field}: {}", texts(value)))
        .chain(listed)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(status: u16, body: http::Body, retry_after: Option<&str>) -> Vec<String> {
        let retry_after = retry_after.map(str::to_owned);
        describe(&http::Response {
            status,
            body,
            masked: Vec::new(),
            location: None,
            retry_after,
            date: None,
            changes: None,
        })
        .0
    }

    #[test]
    fn every_part_of_an_error_gets_its_line() {
        let body = r#"{"Code":70000,"Message":"Invalid.","InnerError":{"Code":1,"Message":"Deeper."},
            "ModelState":{"entity.Name":["Required.","Too short."]}}"#;
        let expected = [
            "Safeguard API error (HTTP 400).",
            "Message: Invalid.",
            "Code: 70000",
            "InnerError: Deeper. (code 1)",
            "Validation errors:",
            "- entity.Name: Required. Too short.",
        ];
        assert_eq!(lines(400, http::Body::Json(body.into()), None), expected);
        assert_eq!(
            lines(429, http::Body::Empty, Some("7")),
            ["Safeguard API error (HTTP 429).", "Retry-After: 7 seconds"]
        );
    }

    #[test]
    fn a_huge_error_stays_short() {
        let body = format!(r#"{{"Message":"{}"}}"#, "é".repeat(100_000));
        assert!(lines(500, http::Body::Json(body), None).concat().len() < 2 * MAX_LINE_BYTES);
    }
}
