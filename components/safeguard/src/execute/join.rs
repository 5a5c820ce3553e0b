//! `with`: further lists, each read whole and bound to a jq variable.

use sallyport_guest::{Arguments, Notice};
use serde_json::Value;

use super::{call::Call, exchange::Exchange, list};
use crate::context::Context;

const MAX_LISTS: usize = 8;
const MAX_BYTES: usize = 20_000_000;
const FORM: &str = r#"`with` is a list such as ["assets=/v4/Assets?fields=Id,Name"], which `jq` then reads as $assets."#;

pub struct Join {
    name: String,
    call: Call,
}

pub fn parse(arguments: &Arguments, call: &Call) -> Result<Vec<Join>, String> {
    let given = match arguments.value("with") {
        None => return Ok(Vec::new()),
        Some(Value::String(text)) => {
            serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into())
        }
        Some(other) => other.clone(),
    };
    let entries: Option<Vec<String>> = match given {
        Value::Array(items) => items
            .iter()
            .map(|item| item.as_str().map(str::to_owned))
            .collect(),
        Value::Object(members) => members
            .iter()
            .map(|(name, path)| Some(format!("{name}={}", path.as_str()?)))
            .collect(),
        other => other.as_str().map(|text| vec![text.to_owned()]),
    };
    let entries = entries.ok_or(FORM)?;
    if entries.len() > MAX_LISTS {
        return Err(format!("`with` takes at most {MAX_LISTS} lists."));
    }
    if !entries.is_empty() && call.jq.is_none() {
        return Err(format!(
            "Nothing was sent: there is no `jq` to use `with`. {FORM}"
        ));
    }
    let mut joins = Vec::<Join>::new();
    for entry in entries {
        let (name, path) = entry.split_once('=').ok_or(FORM)?;
        let name = name.trim().trim_start_matches('$');
        let is_name = name.starts_with(|letter: char| letter.is_ascii_alphabetic())
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_name || joins.iter().any(|join| join.name == name) {
            return Err(format!(
                "Each list needs a name of its own, of letters, digits and `_`. {FORM}"
            ));
        }
        joins.push(Join {
            name: name.to_owned(),
            call: list::call_of(path)?,
        });
    }
    Ok(joins)
}

pub fn names(joins: &[Join]) -> Vec<String> {
    joins.iter().map(|join| join.name.clone()).collect()
}

/// Each name with its JSON.
pub fn read(
    joins: Vec<Join>,
    context: &Context,
    exchange: &mut Exchange,
    notices: &mut Vec<Notice>,
) -> Result<Vec<(String, String)>, String> {
    let (mut variables, mut bytes) = (Vec::new(), 0);
    for Join { name, call } in joins {
        let json = list::read_whole(call, None, context.now_ms, exchange, notices);
        let json = json.map_err(|why| {
            format!("The list `{name}` of `with` was not read, and nothing else was sent. {why}")
        })?;
        bytes += json.len();
        if bytes > MAX_BYTES {
            return Err(format!(
                "The lists of `with` are over {} MB. Give each one `fields`.",
                MAX_BYTES / 1_000_000
            ));
        }
        variables.push((name, json));
    }
    Ok(variables)
}
