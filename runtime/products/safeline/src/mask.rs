//! Masks SafeLine replies, whose text attackers write and whose requests carry visitors' secrets.

use std::{collections::BTreeSet, fmt::Write};

use percent_encoding::percent_decode_str;
use sallyport_policy::{MASK, is_invisible};
use serde_json::Value;

const MAX_TEXT_CHARS: usize = 4096;
const SECRET_WORDS: [&str; 14] = [
    "authorization",
    "cookie",
    "passw",
    "passphrase",
    "pwd",
    "secret",
    "token",
    "apikey",
    "privatekey",
    "accesskey",
    "credential",
    "sessid",
    "session",
    "jwt",
];
const SECRET_NAMES: [&str; 4] = ["pass", "pw", "sid", "auth"];

/// Masks, shortens and makes visible every string in `value`; `masked` gets the fields that held secrets.
pub(crate) fn mask(name: &str, value: &mut Value, token: &str, masked: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| mask(name, item, token, masked)),
        Value::Object(fields) => {
            // A detection inside a cookie or a password quotes that value as its payload.
            let location = fields
                .get("location")
                .and_then(Value::as_str)
                .unwrap_or_default();
            let secret_payload = location
                .split(|letter: char| !is_name_letter(letter))
                .any(is_secret);
            *fields = (std::mem::take(fields).into_iter())
                .map(|(key, mut field)| {
                    let judged_as = if secret_payload && key == "payload" {
                        "secret"
                    } else {
                        &key
                    };
                    mask(judged_as, &mut field, token, masked);
                    // Keys can be addresses with user info, as in a site's `health_state`.
                    (visible(&mask_text(&key)), field)
                })
                .collect();
        }
        Value::String(text) if !text.is_empty() => {
            let mut clean = if is_secret(name) {
                MASK.to_owned()
            } else {
                mask_text(text)
            };
            if !token.is_empty() {
                clean = clean.replace(token, MASK);
            }
            if clean != *text {
                masked.insert(name.to_owned());
            }
            *text = visible(&clean);
        }
        _ => {}
    }
}

fn is_secret(name: &str) -> bool {
    let decoded = percent_decode_str(name).decode_utf8_lossy();
    let plain: String = decoded
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|c| c.to_ascii_lowercase())
        .collect();
    SECRET_WORDS.iter().any(|word| plain.contains(word)) || SECRET_NAMES.contains(&plain.as_str())
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-' | '.' | '%' | '[' | ']')
}

fn mask_text(text: &str) -> String {
    mask_user_info(&mask_named_values(text))
}

/// Masks the value after a secret's name in headers, queries, forms, JSON, XML and multipart bodies.
fn mask_named_values(text: &str) -> String {
    let mut clean = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find(is_name_letter) {
        let end = rest[start..]
            .find(|letter| !is_name_letter(letter))
            .map_or(rest.len(), |length| start + length);
        let (before, name, after) = (&rest[..start], &rest[start..end], &rest[end..]);
        clean.push_str(&rest[..end]);
        rest = after;
        if let Some(encoded) = encoded_value(name) {
            clean.truncate(clean.len() - encoded.len());
            clean.push_str(MASK);
        } else if is_secret(name)
            && let Some((from, to)) = value_span(before, after).filter(|(from, to)| from < to)
        {
            clean.push_str(&after[..from]);
            clean.push_str(MASK);
            rest = &after[to..];
        }
    }
    clean + rest
}

/// In `next=%2Flogin%3Fpassword%3Dx`, the text after the encoded `password=`.
fn encoded_value(run: &str) -> Option<&str> {
    let upper = run.to_ascii_uppercase();
    let mut from = 0;
    upper
        .match_indices("%3")
        .filter(|(at, _)| matches!(upper.as_bytes().get(at + 2), Some(b'D' | b'A')))
        .find_map(|(at, _)| {
            let name = &run[std::mem::replace(&mut from, at + 3)..at];
            is_secret(name)
                .then(|| &run[at + 3..])
                .filter(|value| !value.is_empty())
        })
}

/// Where in `after` the value of the name before it lies.
fn value_span(before: &str, after: &str) -> Option<(usize, usize)> {
    let until = |from: usize, stops: &[char]| {
        after[from..]
            .find(stops)
            .map_or(after.len(), |length| from + length)
    };
    let skip = |from: usize, letters: &[char]| {
        after.len() - after[from..].trim_start_matches(letters).len()
    };
    if before.ends_with('<') && after.starts_with('>') {
        return Some((1, until(1, &['<'])));
    }
    if before.ends_with("=\"") && after.starts_with(['"']) && after[1..].starts_with(['\r', '\n']) {
        let blank_line = ["\r\n\r\n", "\n\n"]
            .iter()
            .filter_map(|gap| Some(after.find(gap)? + gap.len()))
            .min();
        return Some(
            blank_line.map_or((1, after.len()), |from| (from, until(from, &['\r', '\n']))),
        );
    }
    let separator = skip(0, &['"', '\'', '\\', ' ', '\t']);
    let is_header = match after[separator..].chars().next()? {
        ':' => !after[..separator].contains(['"', '\'']),
        '=' => false,
        _ => return None,
    };
    let from = skip(separator + 1, &[' ', '\t']);
    let to = match after[from..].chars().next()? {
        _ if is_header => {
            // A header's value may continue on indented lines.
            let mut to = until(from, &['\r', '\n']);
            while to < after.len() && after[skip(to, &['\r', '\n'])..].starts_with([' ', '\t']) {
                to = until(skip(to, &['\r', '\n']), &['\r', '\n']);
            }
            to
        }
        quote @ ('"' | '\'') => {
            let mut escaped = false;
            let closing = after[from + 1..].find(|letter| {
                let closes = letter == quote && !escaped;
                escaped = letter == '\\' && !escaped;
                closes
            });
            return Some((
                from + 1,
                closing.map_or(after.len(), |length| from + 1 + length),
            ));
        }
        _ => until(from, &['&', '\r', '\n']),
    };
    // In a request line the value ends before the protocol.
    Some((
        from,
        after[from..to]
            .rfind(" HTTP/")
            .map_or(to, |length| from + length),
    ))
}

fn mask_user_info(text: &str) -> String {
    let mut pieces = text.split("://");
    let mut clean = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let authority = piece
            .split(|letter: char| letter.is_whitespace() || "/?#".contains(letter))
            .next();
        clean.push_str("://");
        match authority.and_then(|authority| authority.rfind('@')) {
            Some(at) => clean.extend([MASK, &piece[at..]]),
            None => clean.push_str(piece),
        }
    }
    clean
}

/// Spells out the characters that a reader would not see, and bounds the length.
fn visible(text: &str) -> String {
    let mut shown = String::new();
    let mut length = 0;
    for (at, letter) in text.char_indices() {
        if length >= MAX_TEXT_CHARS {
            let _ = write!(
                shown,
                "[cut: {} more characters]",
                text[at..].chars().count()
            );
            break;
        }
        if is_invisible(letter) {
            let spelt = sallyport_policy::visible(&letter.to_string());
            length += spelt.len();
            shown.push_str(&spelt);
        } else {
            length += 1;
            shown.push(letter);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn visitors_secrets_are_masked_and_the_attack_stays() {
        for text in [
            "Host: kept\r\nCookie: a=canary; b=canary\r\n",
            "authorization:Basic canary\n\tcanary\nHost: kept",
            "GET /kept?access_token=canary HTTP/1.1",
            "user=kept&user%5Bpassword%5D=canary&x=1",
            "kept=%2Flogin%3Fpassword%3Dcanary",
            r#"{"password" : "can\"canary", "user": "kept"}"#,
            "<user>kept</user><Password>canary</Password>",
            "Content-Disposition: form-data; name=\"pwd\"\r\n\r\ncanary\r\n--kept",
            "https://svc:canary@kept.example.test/",
        ] {
            let clean = mask_text(text);
            assert!(
                !clean.contains("canary") && clean.contains("kept"),
                "{text:?} became {clean:?}"
            );
        }
        for attack in ["/../../etc/passwd", "1' UNION SELECT password FROM users--"] {
            assert_eq!(mask_text(attack), attack);
        }
    }

    #[test]
    fn hidden_characters_are_spelt_out_and_long_text_is_cut() {
        assert_eq!(
            visible("a\u{202e}\u{e0041}\x1b\né"),
            "a\\u{202e}\\u{e0041}\\u{1b}\\né"
        );
        assert!(visible(&"é".repeat(5000)).ends_with("é[cut: 904 more characters]"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn no_text_comes_out_with_a_control_character(text in "(pwd|://|%3D|[=:\"'<>@&\\\\ \r\n]|\\PC){0,16}") {
            prop_assert!(!visible(&mask_text(&text)).contains(char::is_control));
        }
    }
}
