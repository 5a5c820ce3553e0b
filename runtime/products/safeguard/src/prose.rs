//! Secrets that people type into free text, such as a description.

use std::ops::Range;

use sallyport_policy::MASK;

/// The endings of a word that announces a secret, as in `password: X` or `db_pwd=X`.
const LABELS: [&str; 12] = [
    "password",
    "passwd",
    "passwort",
    "passphrase",
    "passcode",
    "pwd",
    "secret",
    "token",
    "apikey",
    "api key",
    "api_key",
    "api-key",
];
/// These count only as a whole word.
const SHORT_LABELS: [&str; 3] = ["pw", "pass", "pin"];

/// Whether it starts as a JSON object or list does.
pub(crate) fn is_container(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

pub(crate) fn holds_private_key(text: &str) -> bool {
    // Few texts are this long and have a hyphen, which is quicker to tell.
    text.len() >= 15
        && text.bytes().any(|byte| byte == b'-')
        && ((text.contains("PRIVATE KEY") && text.contains("----"))
            || text.contains("PuTTY-User-Key-File"))
}

pub(crate) fn holds_secret(text: &str) -> bool {
    next_secret(text, 0).is_some()
}

/// Masks each secret in the text, and returns them.
pub(crate) fn mask(text: &mut String) -> Vec<String> {
    let (mut secrets, mut masked, mut position) = (Vec::new(), String::new(), 0);
    while let Some(secret) = next_secret(text, position) {
        masked.extend([&text[position..secret.start], MASK]);
        position = secret.end;
        secrets.push(text[secret].to_owned());
    }
    if !secrets.is_empty() {
        *text = masked + &text[position..];
    }
    secrets
}

fn next_secret(text: &str, from: usize) -> Option<Range<usize>> {
    let separators = text
        .bytes()
        .enumerate()
        .skip(from)
        .filter(|(_, byte)| matches!(byte, b':' | b'='));
    let mut spans = separators.filter_map(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + 1..]);
        let span = if after.starts_with("//") {
            password_in_url(after)?
        } else if ends_with_label(before) {
            labelled_value(after, text.as_bytes()[at])
        } else {
            return None;
        };
        Some(at + 1 + span.start..at + 1 + span.end)
    });
    spans.find(|span| !span.is_empty() && !text[span.start..].starts_with(MASK))
}

/// `rest` starts with the `//` of `https://bob:PASSWORD@host`.
fn password_in_url(rest: &str) -> Option<Range<usize>> {
    let authority = rest[2..]
        .split(|letter: char| letter.is_whitespace() || letter == '/')
        .next()?;
    let (user_info, _) = authority.rsplit_once('@')?;
    let (user, _) = user_info.split_once(':')?;
    Some(2 + user.len() + 1..2 + user_info.len())
}

fn ends_with_label(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '"', '\'']).as_bytes();
    let start_of = |label: &str| {
        let start = before.len().checked_sub(label.len())?;
        before[start..]
            .eq_ignore_ascii_case(label.as_bytes())
            .then_some(start)
    };
    let starts_word = |start: usize| start == 0 || !before[start - 1].is_ascii_alphanumeric();
    before.last().is_some_and(u8::is_ascii_alphabetic)
        && (LABELS.iter().any(|label| start_of(label).is_some())
            || SHORT_LABELS
                .iter()
                .any(|label| start_of(label).is_some_and(starts_word)))
}

/// After a colon the secret may have spaces, so it runs to the end of the line.
fn labelled_value(after: &str, separator: u8) -> Range<usize> {
    let value = after.trim_start();
    let start = after.len() - value.len();
    let length = match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].find(quote).map(|length| length + 2),
        _ if separator == b':' => value.find(['\r', '\n']),
        _ => value.find(|letter: char| letter.is_whitespace() || matches!(letter, ';' | '&')),
    };
    start..start + length.unwrap_or(value.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_secret_goes_and_the_rest_stays() {
        for (text, expected) in [
            ("see https://bob:p@ss@host/a", "see https://bob:[M]@host/a"),
            (
                "Password: two words\nOwner: ops",
                "Password: [M]\nOwner: ops",
            ),
            ("Password:\n  next line", "Password:\n  [M]"),
            ("user=a;DB_PWD=x;port=1", "user=a;DB_PWD=[M];port=1"),
            ("pw = 'a b' for now", "pw = [M] for now"),
            (
                "otpauth://totp/a?secret=JBSW&issuer=b",
                "otpauth://totp/a?secret=[M]&issuer=b",
            ),
            ("https://bob@host:8443/a:b@c", "https://bob@host:8443/a:b@c"),
            (
                "Bypass: on. The password is rotated at 02:00",
                "Bypass: on. The password is rotated at 02:00",
            ),
            ("password:", "password:"),
            ("pin=1 and my pass=2", "pin=[M] and my pass=[M]"),
            ("pin=[masked by Sallyport]", "pin=[M]"),
        ] {
            let mut masked = text.to_owned();
            mask(&mut masked);
            assert_eq!(masked.replace(MASK, "[M]"), expected);
            assert_eq!(holds_secret(text), text != masked, "{text}");
        }
    }
}
