//! Finds query options that would let a caller guess a masked value piece by piece.

use crate::names::{is_private_text, is_secret_name, words};

/// Masked only beside certain other fields, but never worth a filter or a sort.
const MASKED_IN_CONTEXT: [&str; 2] = ["OldValue", "NewValue"];
const FLAG_WORDS: [&str; 7] = ["has", "is", "allow", "require", "use", "can", "change"];

/// The first secret property that a `filter` or `orderby` names.
pub(crate) fn secret_in(expression: &str, route_masks: &[&str]) -> Option<String> {
    let outside = outside_quotes(expression).unwrap_or_else(|| expression.to_owned());
    let tokens: Vec<_> = outside
        .split(|letter: char| !(letter.is_alphanumeric() || matches!(letter, '.' | '_' | '/')))
        .filter(|token| !token.is_empty())
        .collect();
    tokens.iter().enumerate().find_map(|(position, token)| {
        let compared_with = tokens
            .get(position + 2)
            .map(|value| value.to_ascii_lowercase());
        let is_flag_test = tokens
            .get(position + 1)
            .is_some_and(|operator| matches!(*operator, "eq" | "ne"))
            && matches!(compared_with.as_deref(), Some("true" | "false"));
        (!is_flag_test && names_secret(token, route_masks)).then(|| (*token).to_owned())
    })
}

fn names_secret(path: &str, route_masks: &[&str]) -> bool {
    let lower = path.to_ascii_lowercase();
    // A name that is not ASCII is no property of the API, but may fold to one.
    !path.is_ascii()
        || (lower.contains("parameters") && lower.contains("value"))
        || path.split(['.', '/']).any(|name| {
            MASKED_IN_CONTEXT
                .iter()
                .chain(route_masks)
                .any(|masked| masked.eq_ignore_ascii_case(name))
                || is_private_text(name)
                || (is_secret_name(name) && !is_flag(name))
        })
}

fn is_flag(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    // The appliance ignores case, so the caller's capitals may not turn a secret's name into a flag's.
    lower.replace("hash", "").contains("has")
        || words(name)
            .first()
            .is_some_and(|first| FLAG_WORDS.contains(&first.as_str()) && !lower.starts_with("user"))
}

/// The expression with each quoted literal as a `0`; none if a quote is left open.
fn outside_quotes(expression: &str) -> Option<String> {
    let mut outside = String::new();
    let mut letters = expression.chars();
    while let Some(letter) = letters.next() {
        if letter != '\'' {
            outside.push(letter);
            continue;
        }
        // A single quote inside double quotes has two readings, and one of them could hide a name.
        if outside.contains('"') {
            return None;
        }
        loop {
            match letters.next()? {
                '\\' => drop(letters.next()),
                '\'' => break,
                _ => {}
            }
        }
        outside.push_str(" 0 ");
    }
    Some(outside)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_fields_are_found_and_flags_and_literals_are_not() {
        for (expression, probes) in [
            ("ApiKey sw 'a'", true),
            ("-connectionproperties.serviceaccountpassword", true),
            ("Name eq 'it\\'s' or (Password gt 'm')", true),
            ("Name eq \"'\" or Password gt \"'\"", true),
            ("NewValue contains 'x'", true),
            ("UseRToken sw 'e'", true),
            ("Password eq 'x' or true", true),
            (
                "CustomScriptProperties.Parameters.DefaultValue sw 'a'",
                true,
            ),
            ("HashiCorpToken sw 'a'", true),
            ("Notes contains '1'", true),
            ("HasPassword eq true", false),
            ("-HasPassword", false),
            ("AccessRequestType eq 'Password'", false),
            ("Name eq 'Zoë'", false),
            (
                "TaskProperties.LastPasswordChangeDate lt '2026-01-01'",
                false,
            ),
        ] {
            assert_eq!(secret_in(expression, &[]).is_some(), probes, "{expression}");
        }
    }
}
