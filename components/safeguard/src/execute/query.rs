//! Reading and changing a query's options. Their names match in any case.

use serde_json::Value;

use crate::target::{self, Pairs};

/// If the appliance ignores one of these, the reply is longer or in another order, but not wrong.
pub const SHAPING: [&str; 5] = ["fields", "orderby", "page", "limit", "count"];

pub fn get<'a>(query: &'a [(String, String)], name: &str) -> Option<&'a str> {
    query
        .iter()
        .find(|(given, _)| given.eq_ignore_ascii_case(name))
        .map(|(_, value)| value.as_str())
}

pub fn number(query: &[(String, String)], name: &str) -> Option<u32> {
    get(query, name)?.trim().parse().ok()
}

/// The page size. A limit of 0 is sent as given, but makes no pages.
pub fn limit(query: &[(String, String)]) -> Option<u32> {
    number(query, "limit").filter(|limit| *limit > 0)
}

pub fn set(query: &mut Pairs, name: &str, value: impl ToString) {
    match query
        .iter_mut()
        .find(|(given, _)| given.eq_ignore_ascii_case(name))
    {
        Some((_, old)) => *old = value.to_string(),
        None => query.push((name.to_owned(), value.to_string())),
    }
}

pub fn from_value(query: &Value) -> Result<Pairs, String> {
    match query {
        Value::String(text) => target::parse_query(text),
        Value::Object(options) => Ok(options
            .iter()
            .map(|(name, value)| (name.clone(), value_text(value)))
            .collect()),
        _ => Err("`query` must be a string such as filter=Name eq 'x'&limit=5.".into()),
    }
}

/// Narrows the filter by one more condition.
pub fn add_filter(query: &mut Pairs, condition: &str) {
    let both = get(query, "filter").map(|earlier| format!("({earlier}) and ({condition})"));
    set(query, "filter", both.as_deref().unwrap_or(condition));
}

/// The options to send, each once, and those left out: the empty ones, and a replaced page or limit.
pub fn one_of_each(query: Pairs) -> Result<(Pairs, Pairs), String> {
    let (mut distinct, mut left_out) = (Pairs::new(), Pairs::new());
    for (name, value) in query {
        let earlier = get(&distinct, &name)
            .filter(|earlier| *earlier != value)
            .map(str::to_owned);
        match (name.to_ascii_lowercase().as_str(), earlier) {
            _ if value.is_empty() => left_out.push((name, value)),
            (_, None) => set(&mut distinct, &name, value),
            ("filter", Some(_)) => add_filter(&mut distinct, &value),
            (list, Some(earlier))
                if matches!(list, "fields" | "orderby") || list.ends_with("ids") =>
            {
                set(&mut distinct, &name, format!("{earlier},{value}"));
            }
            (shaping, Some(earlier)) if SHAPING.contains(&shaping) => {
                set(&mut distinct, &name, value);
                left_out.push((name, earlier));
            }
            _ => {
                return Err(format!(
                    "`{name}` is given twice; nothing was sent. Keep the value that you mean."
                ));
            }
        }
    }
    Ok((distinct, left_out))
}

pub fn value_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(value_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
