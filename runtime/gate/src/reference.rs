//! References in a step to the reply of an earlier one, such as the id of what that one creates.
//!
//! A reference is a dotted path between two [`MARK`]s, in a path segment, an option or a string of
//! the body. The gate fills it, so a tool cannot change a request after the person has seen it.

use sallyport_policy::{Refusal, Request, Rule};
use serde_json::Value;

use crate::diff;

/// A private-use character.
pub(crate) const MARK: char = '\u{e000}';

pub(crate) fn to(field: &str) -> String {
    format!("{MARK}{field}{MARK}")
}

/// The first segment of the path that holds a reference.
pub(crate) fn position_in_path(request: &Request) -> Option<usize> {
    request
        .path
        .iter()
        .position(|segment| segment.contains(MARK))
}

/// The request as it is judged and shown before step `number` has run.
pub(crate) fn with_stand_ins(request: &Request, number: u32) -> Result<Request, Refusal> {
    let mut request = request.clone();
    for segment in request
        .path
        .iter_mut()
        .filter(|segment| segment.contains(MARK))
    {
        "0".clone_into(segment);
    }
    fill(&request, &|field| {
        Ok(format!("<{field} from step {number}>").into())
    })
}

pub(crate) fn filled(request: &Request, reply: &Value) -> Result<Request, Refusal> {
    fill(request, &|field| match diff::at(reply, field) {
        Value::Null if diff::member(reply, field).is_none() => Err(Refusal::new(
            Rule::Malformed,
            format!("the reply that it builds on has no {field}"),
        )),
        value => Ok(value.clone()),
    })
}

type Lookup<'a> = &'a dyn Fn(&str) -> Result<Value, Refusal>;

fn fill(request: &Request, lookup: Lookup<'_>) -> Result<Request, Refusal> {
    let mut request = request.clone();
    let options = request.query.iter_mut().map(|(_, value)| value);
    for text in request.path.iter_mut().chain(options) {
        *text = fill_text(text, lookup)?;
    }
    // A body that is not JSON is refused when it is admitted.
    if let Some(Ok(mut body)) = request.body.as_deref().map(serde_json::from_str) {
        fill_value(&mut body, lookup)?;
        request.body = Some(body.to_string());
    }
    Ok(request)
}

fn fill_value(value: &mut Value, lookup: Lookup<'_>) -> Result<(), Refusal> {
    match value {
        Value::String(text) => {
            *value = match text.split(MARK).collect::<Vec<_>>()[..] {
                ["", field, ""] => lookup(field)?,
                _ => fill_text(text, lookup)?.into(),
            };
            Ok(())
        }
        Value::Array(items) => items
            .iter_mut()
            .try_for_each(|item| fill_value(item, lookup)),
        Value::Object(members) => members
            .values_mut()
            .try_for_each(|member| fill_value(member, lookup)),
        _ => Ok(()),
    }
}

fn fill_text(text: &str, lookup: Lookup<'_>) -> Result<String, Refusal> {
    let part = |(position, part): (usize, &str)| {
        if position.is_multiple_of(2) {
            return Ok(part.to_owned());
        }
        Ok(match lookup(part)? {
            Value::String(text) => text,
            Value::Null => String::new(),
            other => other.to_string(),
        })
    };
    text.split(MARK).enumerate().map(part).collect()
}
