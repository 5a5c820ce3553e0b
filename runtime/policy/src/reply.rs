//! A reply on its way through a product's screening, and what comes out.

use crate::secret::Secret;

/// What the gate hands a product to screen. No other code is given one.
pub struct Reply<'a> {
    pub status: u16,
    pub content_type: &'a str,
    pub bytes: Vec<u8>,
    /// The token that went with the request, in case the appliance repeats it. It may be empty.
    pub token: &'a str,
    /// The secrets in the request's body, for the same reason.
    pub sent_secrets: &'a [String],
}

impl Reply<'_> {
    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

pub enum Body {
    Empty,
    /// Well-formed JSON, with its secrets masked.
    Json(String),
    Text(String),
    /// What was kept back, in words.
    Withheld(String),
    /// What came where JSON was expected, in words.
    Unexpected(String),
    Secret(Secret),
}

pub struct Screened {
    pub body: Body,
    /// The names of the fields that were masked.
    pub masked: Vec<String>,
}

/// For bytes that cannot be masked. A file is withheld by design; a page or text means trouble.
pub fn describe_body(content_type: &str, bytes: &[u8]) -> Body {
    let length = bytes.len();
    let declared = content_type.split(';').next().unwrap_or_default().trim();
    let kind = match bytes.trim_ascii_start() {
        [b'{' | b'[', ..] if declared.is_empty() => "json",
        [b'<', ..] if declared.is_empty() || declared.contains("json") => "html",
        _ => declared,
    };
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "/+-.".contains(letter);
    if kind.contains("json") {
        Body::Unexpected(format!("{length} bytes of broken JSON"))
    } else if kind.contains("html") {
        Body::Unexpected(format!("an HTML page of {length} bytes"))
    } else if !(1..80).contains(&kind.len()) || !kind.chars().all(is_plain) {
        Body::Unexpected(format!("{length} bytes that are not JSON"))
    } else if kind.starts_with("text/") || kind == "application/xml" {
        Body::Unexpected(format!("{length} bytes of {kind}"))
    } else {
        Body::Withheld(format!("{length} bytes of {kind}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_with_no_type_or_a_false_one_is_named_by_its_start() {
        for (content_type, body, expected) in [
            ("", "<html>", "an HTML page of 6 bytes"),
            ("application/json", " <html>", "an HTML page of 7 bytes"),
            ("", "[{", "2 bytes of broken JSON"),
            ("application/xml", "<a>", "3 bytes of application/xml"),
        ] {
            let described = describe_body(content_type, body.as_bytes());
            assert!(
                matches!(described, Body::Unexpected(words) if words == expected),
                "{expected}"
            );
        }
        assert!(matches!(
            describe_body("image/png", b"PNG"),
            Body::Withheld(_)
        ));
    }
}
