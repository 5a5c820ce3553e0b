//! Rewrites `filter`, `orderby` and `fields` from the dialects that agents know into the appliance's.

const OPERATORS: [(&str, &str); 15] = [
    ("=", "eq"),
    ("==", "eq"),
    ("!=", "ne"),
    ("<>", "ne"),
    (">", "gt"),
    (">=", "ge"),
    ("<", "lt"),
    ("<=", "le"),
    ("gte", "ge"),
    ("lte", "le"),
    ("neq", "ne"),
    ("equals", "eq"),
    ("startswith", "sw"),
    ("endswith", "ew"),
    ("&&", "and"),
];
const COMPARISONS: [&str; 13] = [
    "eq",
    "ne",
    "gt",
    "ge",
    "lt",
    "le",
    "contains",
    "sw",
    "ew",
    "ieq",
    "icontains",
    "isw",
    "iew",
];
const OTHER_KEYWORDS: [&str; 7] = ["and", "or", "not", "in", "true", "false", "null"];

/// Quoted literals, words, runs of symbols, and single brackets or commas.
fn tokens(text: &str) -> Vec<&str> {
    let class = |letter: char| match letter {
        _ if letter.is_alphanumeric() || "._-:/$".contains(letter) => 1,
        '=' | '!' | '<' | '>' | '&' | '|' => 2,
        _ => 0,
    };
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let mut escaped = false;
        let length = match first {
            '\'' | '"' => rest[1..]
                .find(|letter| {
                    let closes = letter == first && !escaped;
                    escaped = letter == '\\' && !escaped;
                    closes
                })
                .map(|at| at + 2),
            _ if class(first) == 0 => Some(first.len_utf8()),
            _ => rest.find(|letter| class(letter) != class(first)),
        };
        let (token, after) = rest.split_at(length.unwrap_or(rest.len()));
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}

fn join(tokens: &[impl AsRef<str>]) -> String {
    let mut text = String::new();
    for token in tokens.iter().map(AsRef::as_ref) {
        if !text.is_empty() && !text.ends_with(['(', '[', ',']) && !matches!(token, ")" | "]" | ",")
        {
            text.push(' ');
        }
        text.push_str(token);
    }
    text
}

/// The filter in the appliance's operators, if it used others.
pub fn operators(filter: &str) -> Option<String> {
    let written = tokens(filter);
    let lower: Vec<_> = written.iter().map(|token| token.to_lowercase()).collect();
    let lower: Vec<_> = lower.iter().map(String::as_str).collect();
    let mut repaired: Vec<String> = Vec::new();
    let mut at = 0;
    while at < written.len() {
        let here = &written[at..];
        let (text, used) = match lower[at..] {
            [_, "not_in" | "nin", ..] => negated_list(here, 2),
            [_, "not", "in", ..] => negated_list(here, 3),
            [_, "between", _, "and", _, ..] => (
                format!("({0} ge {1} and {0} le {2})", here[0], here[2], here[4]),
                5,
            ),
            [
                "contains" | "startswith" | "endswith",
                "(",
                _,
                ",",
                _,
                ")",
                ..,
            ] => (
                format!("{} {} {}", here[2], plain(here[0]), literal(here[4])),
                6,
            ),
            ["in", "(", ..] => {
                let (list, used) = list(&here[1..]);
                (format!("in {list}"), used + 1)
            }
            [like @ ("like" | "ilike"), pattern, ..] => {
                let operator = match (pattern.starts_with("'%"), pattern.ends_with("%'")) {
                    (false, true) => "sw",
                    (true, false) => "ew",
                    _ => "contains",
                };
                (
                    format!(
                        "{}{operator} {}",
                        &like[..like.len() - 4],
                        literal(&here[1].replace('%', ""))
                    ),
                    2,
                )
            }
            ["is", "not", "null", ..] => ("ne null".into(), 3),
            ["is", "null", ..] => ("eq null".into(), 2),
            ["||", ..] => ("or".into(), 1),
            [first, next, ..] if first.starts_with('\'') && next.starts_with('\'') => (
                format!("{}\\{}", here[0].trim_end_matches('\''), here[1]),
                2,
            ),
            _ => (literal(plain(here[0])), 1),
        };
        repaired.push(text);
        at += used;
    }
    Some(quote_words(&join(&repaired))).filter(|repaired| *repaired != join(&written))
}

/// A bare word where a value belongs is text that lost its quotes.
fn quote_words(filter: &str) -> String {
    let (mut is_compared, mut in_list) = (false, false);
    let quoted = tokens(filter).into_iter().map(|token| {
        let text = if (is_compared || in_list) && is_name(token) {
            format!("'{token}'")
        } else {
            token.to_owned()
        };
        is_compared = COMPARISONS
            .iter()
            .any(|operator| operator.eq_ignore_ascii_case(token));
        in_list = token == "[" || (in_list && token != "]");
        text
    });
    join(&quoted.collect::<Vec<_>>())
}

fn is_name(token: &str) -> bool {
    token.starts_with(char::is_alphabetic)
        && !COMPARISONS
            .iter()
            .chain(&OTHER_KEYWORDS)
            .any(|keyword| keyword.eq_ignore_ascii_case(token))
}

/// The distinct property names that an option uses.
pub fn properties(option: &str) -> Vec<String> {
    let mut seen = std::collections::BTreeSet::new();
    let names = tokens(option)
        .into_iter()
        .map(|token| token.trim_start_matches('-'));
    names
        .filter(|name| is_name(name) && seen.insert(name.to_lowercase()))
        .map(str::to_owned)
        .collect()
}

fn plain(token: &str) -> &str {
    OPERATORS
        .iter()
        .find(|(foreign, _)| foreign.eq_ignore_ascii_case(token))
        .map_or(token, |(_, ours)| ours)
}

/// Strings and dates take single quotes.
fn literal(token: &str) -> String {
    match token
        .strip_prefix('"')
        .and_then(|inner| inner.strip_suffix('"'))
    {
        Some(inner) => format!("'{}'", inner.replace('\'', "\\'")),
        None if token.starts_with(|first: char| first.is_ascii_digit())
            && token.matches('-').count() >= 2 =>
        {
            format!("'{token}'")
        }
        None => token.to_owned(),
    }
}

fn list(tokens: &[&str]) -> (String, usize) {
    let end = tokens
        .iter()
        .position(|token| matches!(*token, ")" | "]"))
        .unwrap_or(tokens.len());
    (
        format!("[{}]", join(tokens.get(1..end).unwrap_or_default())),
        end + 1,
    )
}

fn negated_list(tokens: &[&str], list_start: usize) -> (String, usize) {
    let (list, used) = list(&tokens[list_start..]);
    (format!("not ({} in {list})", tokens[0]), list_start + used)
}

/// `Name desc` as `-Name`, if any key is written that way.
pub fn directions(orderby: &str) -> Option<String> {
    let keys = orderby
        .split(',')
        .map(|key| match key.trim().split_once([' ', ':']) {
            Some((name, direction)) if direction.trim().to_lowercase().starts_with("desc") => {
                format!("-{name}")
            }
            Some((name, _)) => name.to_owned(),
            None => key.trim().to_owned(),
        });
    Some(keys.collect::<Vec<_>>().join(","))
        .filter(|repaired| *repaired != orderby.replace(", ", ","))
}

/// The option with one property renamed; quoted literals are left alone.
pub fn rename(option: &str, wrong: &str, right: &str) -> String {
    let renamed = tokens(option)
        .into_iter()
        .map(|token| match token.trim_start_matches('-') {
            name if name.eq_ignore_ascii_case(wrong) => token.replace(name, right),
            _ => token.to_owned(),
        });
    join(&renamed.collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_dialects_are_translated_and_literals_kept() {
        for (written, meant) in [
            (
                "Name='a = b' && Id != 3",
                Some("Name eq 'a = b' and Id ne 3"),
            ),
            (
                "Id not in (1, 2) or Id not_in [3]",
                Some("not (Id in [1,2]) or not (Id in [3])"),
            ),
            ("Id between 1 and 5", Some("(Id ge 1 and Id le 5)")),
            ("Name ilike 'db%'", Some("Name isw 'db'")),
            ("startswith(Name,\"db\")", Some("Name sw 'db'")),
            ("Name eq 'it''s'", Some("Name eq 'it\\'s'")),
            ("LogTime gt 2026-01-01", Some("LogTime gt '2026-01-01'")),
            (
                "Name = web-01 or Name in [a, 2] or Locked eq true",
                Some("Name eq 'web-01' or Name in ['a',2] or Locked eq true"),
            ),
            ("Name eq 'like' and not (Id in [1, 2])", None),
        ] {
            assert_eq!(operators(written).as_deref(), meant, "{written}");
        }
    }

    #[test]
    fn order_and_names_are_repaired() {
        assert_eq!(directions("Name desc, Id asc").as_deref(), Some("-Name,Id"));
        assert_eq!(rename("Nmae eq 'Nmae'", "Nmae", "Name"), "Name eq 'Nmae'");
        assert_eq!(rename("Id,-Nmae", "Nmae", "Name"), "Id,-Name");
    }
}
