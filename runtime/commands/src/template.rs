//! `{name}` in a command, and the values that may take its place.

use std::{collections::BTreeMap, sync::LazyLock};

use regex_lite::{Captures, Regex};

/// The placeholders that the appliance fills.
pub(crate) const ACCOUNT: &str = "account";
pub(crate) const ADDRESS: &str = "address";

pub(crate) const WORD: &str =
    "one word of at most 255 letters, digits and ._/:@+=- that does not start with -";

pub(crate) type Values = BTreeMap<String, String>;

/// `{{name}}` is the text `{name}`, and `${name}` is the remote shell's.
static BRACES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{\w+\}|\{(?<escaped>\{[A-Za-z]\w*\})\}|\{(?<name>[A-Za-z]\w*)\}")
        .expect("the pattern is valid")
});

pub(crate) fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    BRACES
        .captures_iter(template)
        .filter_map(|found| Some(found.name("name")?.as_str()))
}

/// `values` has every placeholder.
pub(crate) fn fill(template: &str, values: &Values) -> String {
    let replacement = |found: &Captures<'_>| match (found.name("name"), found.name("escaped")) {
        (Some(name), _) => values.get(name.as_str()).cloned().unwrap_or_default(),
        (_, Some(escaped)) => escaped.as_str().to_owned(),
        _ => found[0].to_owned(),
    };
    BRACES.replace_all(template, replacement).into_owned()
}

/// No shell reads syntax into such a word, and no program an option.
pub(crate) fn is_word(text: &str) -> bool {
    (1..=255).contains(&text.len())
        && !text.starts_with('-')
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._/:@+=-".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_in_single_braces_is_filled() {
        let values = Values::from([("path".into(), "/var".into())]);
        for (template, expected) in [
            ("df {path} {path}/log", "df /var /var/log"),
            ("echo ${path} {} { path }", "echo ${path} {} { path }"),
            ("awk '{{print}}' '{print $1}'", "awk '{print}' '{print $1}'"),
            (
                "docker ps --format '{{.Names}}'",
                "docker ps --format '{{.Names}}'",
            ),
        ] {
            assert_eq!(fill(template, &values), expected);
        }
    }
}
