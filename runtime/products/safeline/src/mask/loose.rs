//! Named secrets in a text that no parser takes: a body that was cut or is broken, a page, or prose.

use super::{
    attack,
    escapes::Escapes,
    leaf::{Leaf, offset},
    names,
};

const QUOTES: [char; 2] = ['"', '\''];
/// How far a `value` may stand from the label that makes it secret.
const LABEL_REACH: usize = 200;

/// With `reads_prose`, also the word after `password: `.
pub(super) fn secrets(text: &str, reads_prose: bool) -> Vec<Leaf<'_>> {
    let (mut leaves, mut resume, mut label_end) = (Vec::new(), 0, None);
    for (at, separator) in text.match_indices(['=', ':', '>']) {
        if at < resume {
            continue;
        }
        let (before, after) = (&text[resume..at], &text[at + 1..]);
        let unquoted = before
            .trim_end()
            .trim_end_matches(QUOTES)
            .trim_end_matches('\\');
        let is_quoted = before.trim_end().ends_with(QUOTES);
        let name = last_name(unquoted);
        let is_labelled = name.eq_ignore_ascii_case("value")
            && label_end.take().is_some_and(|end| at < end + LABEL_REACH);

        let secret = match separator {
            ">" if !after.starts_with('=') => element_text(before, after),
            _ if names::is_label(name) => {
                let label = &after[..after.floor_char_boundary(names::MAX_NAME_BYTES)];
                let label = value(label, is_quoted);
                let is_secret = names::is_secret(label);
                label_end = is_secret.then_some(at).or(label_end);
                part_content(before, after).filter(|_| is_secret)
            }
            _ if !is_labelled && !names::is_secret(name) => None,
            ":" if !is_quoted && !after.trim_start_matches(' ').starts_with(QUOTES) => {
                prose(&unquoted[..unquoted.len() - name.len()], after).filter(|_| reads_prose)
            }
            _ => Some(value(after.trim_start_matches(['=', '>']), is_quoted)),
        };
        if let Some(secret) = secret {
            leaves.push(Leaf::new(secret, Escapes::Url, true));
            resume = offset(text, secret) + secret.len();
        }
    }
    leaves
}

fn last_name(text: &str) -> &str {
    let near = &text[text.ceil_char_boundary(text.len().saturating_sub(names::MAX_NAME_BYTES))..];
    let start = near
        .trim_end_matches(|letter: char| letter.is_alphanumeric() || "_-.%[]\\".contains(letter));
    &near[start.len()..]
}

fn until(text: &str, is_end: impl Fn(char) -> bool) -> &str {
    &text[..text.find(is_end).unwrap_or(text.len())]
}

/// After a quoted name, as in JSON, the value may stand on the next line.
fn value(after: &str, follows_quoted_name: bool) -> &str {
    let rest = after.trim_start_matches(|letter: char| {
        letter == ' ' || (follows_quoted_name && letter.is_whitespace())
    });
    match rest.trim_start_matches('\\').split_at_checked(1) {
        // JSON inside a JSON string has its quotes escaped.
        Some(("\"", inside)) if rest.starts_with('\\') => {
            inside.split("\\\"").next().unwrap_or(inside)
        }
        Some((quote @ ("\"" | "'"), inside)) => {
            let mut is_escaped = false;
            let closing = inside.find(|letter: char| {
                let closes = quote.starts_with(letter) && !is_escaped;
                is_escaped = letter == '\\' && !is_escaped;
                closes
            });
            &inside[..closing.unwrap_or(inside.len())]
        }
        Some(("{" | "[", inside)) if follows_quoted_name => {
            until(inside, |letter| "}]".contains(letter))
        }
        _ if follows_quoted_name => until(rest, |letter| {
            letter.is_whitespace() || ",}]".contains(letter)
        }),
        _ => until(rest, |letter| {
            letter.is_whitespace() || "&;\"".contains(letter)
        }),
    }
}

/// A colon also stands in an address and in a program's message, so a space must follow it.
fn prose<'a>(before_name: &str, after: &'a str) -> Option<&'a str> {
    let rest = after.strip_prefix(' ')?.trim_start_matches(' ');
    let line = until(&rest[..rest.floor_char_boundary(2048)], |letter| {
        "\r\n".contains(letter)
    });
    match before_name.trim_end_matches(' ').chars().last() {
        _ if attack::find(line).is_some() => None,
        None | Some('\n') => Some(line),
        Some('/') => None,
        Some(_) => Some(until(line, char::is_whitespace)),
    }
}

/// `before` ends inside an opening tag.
fn element_text<'a>(before: &str, after: &'a str) -> Option<&'a str> {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(400))..];
    let (_, tag) = near
        .rsplit_once('<')
        .filter(|(_, tag)| !tag.starts_with('/') && !tag.ends_with('/') && !tag.contains('>'))?;
    names::is_secret(until(tag, char::is_whitespace)).then(|| {
        match after.trim_start().strip_prefix("<![CDATA[") {
            Some(data) => data.split("]]>").next().unwrap_or(data),
            None => until(after, |letter| letter == '<').trim(),
        }
    })
}

/// `before` ends in the `name` of a multipart body's part.
fn part_content<'a>(before: &str, after: &'a str) -> Option<&'a str> {
    before
        .strip_suffix("name")?
        .trim_end()
        .strip_suffix("form-data;")?;
    let near = &after[..after.floor_char_boundary(400)];
    let start = ["\r\n\r\n", "\n\n"]
        .iter()
        .filter_map(|gap| Some(near.find(gap)? + gap.len()))
        .min()?;
    after[start..].split("\n--").next().map(str::trim_end)
}
