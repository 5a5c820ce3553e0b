//! Secrets that their form gives away, under any name: tokens, keys and card numbers.

use std::{ops::Range, sync::LazyLock};

use regex_lite::Regex;

/// Texts of which every match holds one, and the pattern whose first group is the secret.
const SHAPES: [(&[&str], &str); 6] = [
    (&["eyJ"], r"(eyJ[\w-]{6,}\.[\w-]{2,}(?:\.[\w-]*){0,3})"),
    (
        &["PRIVATE KEY"],
        r"PRIVATE KEY(?: BLOCK)?-----\s*((?:[A-Za-z-]+: [\w,-]+\s|[A-Za-z0-9+/=\s]|\\[nr/])*[A-Za-z0-9+/=])",
    ),
    (&["@"], r#"://([^\s/?#"'<>]+)@"#),
    (&["earer "], r"\b[Bb]earer ([\w.~+/-]{12,}=*)"),
    (
        &["AKIA", "ASIA", "AIza", "LTAI", "AKID"],
        r"\b((?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{35}|(?:LTAI|AKID)[A-Za-z0-9]{12,})",
    ),
    (
        &[
            "ghp_", "gho_", "ghs_", "ghu_", "_pat_", "glpat-", "xox", "sk-", "k_live_", "k_test_",
            "npm_", "slmcp_",
        ],
        r"\b((?:gh[posu]_|github_pat_|glpat-|xox[a-z]-|sk-|[sr]k_live_|[sr]k_test_|npm_|slmcp_)[\w-]{20,})",
    ),
];

/// Most texts hold no marker, and so run no pattern.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    static PATTERNS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
        SHAPES.map(|(_, pattern)| Regex::new(pattern).expect("the patterns are valid"))
    });
    let mut found = card_numbers(text);
    for (position, (markers, _)) in SHAPES.iter().enumerate() {
        if markers.iter().any(|marker| text.contains(marker)) {
            found.extend(
                PATTERNS[position]
                    .captures_iter(text)
                    .filter_map(|groups| Some(groups.get(1)?.range())),
            );
        }
    }
    found
}

fn card_numbers(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let is_inside_word = |at: Option<usize>| {
        at.and_then(|at| bytes.get(at))
            .is_some_and(u8::is_ascii_alphanumeric)
    };
    let number_at = |start: usize| {
        let (mut digits, mut end) = (Vec::new(), start);
        while digits.len() < 19 && bytes.get(end)?.is_ascii_digit() {
            digits.push(u32::from(bytes[end] - b'0'));
            end += 1;
            if digits.len() >= 14 && !is_inside_word(Some(end)) && has_check_digit(&digits) {
                return Some(start..end);
            }
            // Groups have four digits or six.
            end += usize::from(
                matches!(bytes.get(end), Some(b' ' | b'-'))
                    && [4, 8, 10, 12, 16].contains(&digits.len()),
            );
        }
        None
    };
    // No card starts with 1, and every time in milliseconds does.
    let starts = (0..bytes.len().saturating_sub(13))
        .filter(|at| matches!(bytes[*at], b'2'..=b'6') && !is_inside_word(at.checked_sub(1)));
    starts
        .filter(|at| bytes[*at] != b'2' || bytes[at + 1] >= b'2')
        .filter_map(number_at)
        .collect()
}

/// Luhn's formula.
fn has_check_digit(digits: &[u32]) -> bool {
    let weighed = digits
        .iter()
        .rev()
        .zip([1, 2].iter().cycle())
        .map(|(digit, weight)| digit * weight);
    weighed
        .map(|product| product / 10 + product % 10)
        .sum::<u32>()
        .is_multiple_of(10)
}
