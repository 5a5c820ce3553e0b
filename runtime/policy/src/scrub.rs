//! Removes from a log line whatever is shaped like a token.

use std::sync::LazyLock;

use regex_lite::Regex;

/// A lower-case text that every match contains, the pattern, and its replacement.
const SHAPES: [(&str, &str, &str); 4] = [
    (
        "bearer",
        r#"(?i)(bearer\s+\\?"?)[^\s"\\]+"#,
        "${1}[REDACTED]",
    ),
    // With no dot it must start a word, or names such as RileyJones would be lost from the audit file.
    ("eyj", r"eyJ[\w-]+\.[\w.-]*|\beyJ[\w-]*", "[REDACTED-JWT]"),
    ("slmcp_", r"slmcp_[\w-]+", "[REDACTED]"),
    (
        "code",
        r#"\b((?:code|code_verifier|device_code)(?:=|\\?"\s*:\s*\\?"))[^\s&"\\]+"#,
        "${1}[REDACTED]",
    ),
];

/// Most lines hold no marker, and so neither build nor run a pattern.
pub fn scrub_tokens(mut text: String) -> String {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        SHAPES.map(|(_, pattern, _)| Regex::new(pattern).expect("the patterns are valid"))
    });
    let lower = text.to_ascii_lowercase();
    for (position, (marker, _, replacement)) in SHAPES.iter().enumerate() {
        if lower.contains(marker) {
            text = PATTERNS[position]
                .replace_all(&text, *replacement)
                .into_owned();
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_removed_by_shape() {
        for (text, expected) in [
            (
                "Authorization: bearer abc.DEF-123456",
                "Authorization: bearer [REDACTED]",
            ),
            (
                r#"sent "Bearer a!c" twice"#,
                r#"sent "Bearer [REDACTED]" twice"#,
            ),
            (
                "got eyJhbGciOi.eyJzdWIi.c2ln back",
                "got [REDACTED-JWT] back",
            ),
            (
                "t%3DeyJhbGciOi.x.y, t=eyJhbG",
                "t%3D[REDACTED-JWT], t=[REDACTED-JWT]",
            ),
            ("/cb?code=abc&state=1", "/cb?code=[REDACTED]&state=1"),
            (
                r#"{"code_verifier": "abc"}"#,
                r#"{"code_verifier": "[REDACTED]"}"#,
            ),
            ("slmcp_AAECAwQF", "[REDACTED]"),
            (
                r#"{"Code":70001,"Name":"RileyJones"}"#,
                r#"{"Code":70001,"Name":"RileyJones"}"#,
            ),
        ] {
            assert_eq!(scrub_tokens(text.into()), expected);
        }
    }
}
