//! Lays out a credential. A field starts hidden unless its label is known to be harmless.

use askama::Template;
use base64::{Engine, engine::general_purpose::STANDARD};
use chrono::DateTime;
use http::StatusCode;
use sallyport_observe::unix_now;
use sallyport_policy::Secret;

use crate::page::{
    html::{Ability, Page},
    reply::Reply,
};

const PLAIN_LABELS: [&str; 10] = [
    "ClientId",
    "Fingerprint",
    "FingerprintSha256",
    "Id",
    "KeyLength",
    "KeyType",
    "Name",
    "SshKeyFormat",
    "TimeEnded",
    "TimeStarted",
];
/// A longer value gets a line of its own.
const MAX_INLINE_BYTES: usize = 64;

#[derive(Template)]
#[template(path = "view.html")]
struct View<'a> {
    page: &'a Page,
    asked: &'a str,
    link: &'a str,
    file: Option<File>,
    entries: Vec<Entry>,
}

struct File {
    size: usize,
    base64: String,
}

struct Entry {
    fields: Vec<Field>,
    timer: Option<Timer>,
}

struct Field {
    label: String,
    value: String,
    is_hidden: bool,
}

/// In seconds from now, so that the countdown does not depend on the browser's clock being right.
struct Timer {
    starts: i64,
    period: u32,
}

/// `link` replaces the callback in the address bar, so that a reload starts afresh.
pub(super) fn render(secret: &Secret, asked: &str, link: &str) -> Reply {
    let bare_label = if asked.ends_with("Password") {
        "Password"
    } else {
        "Secret"
    };
    let entries = secret
        .entries()
        .into_iter()
        .filter(|fields| !fields.is_empty());
    let page = &Page::new("Your credential", Ability::Script);
    let view = View {
        page,
        asked,
        link,
        file: secret.file().map(|bytes| File {
            size: bytes.len(),
            base64: STANDARD.encode(bytes),
        }),
        entries: entries
            .map(|fields| Entry::new(fields, bare_label, unix_now()))
            .collect(),
    };
    page.reply(StatusCode::OK, &view)
}

impl Entry {
    /// A bare string has no label of its own, and gets `bare_label`.
    fn new(fields: Vec<(String, String)>, bare_label: &str, now: u64) -> Self {
        if let Some(code) = Self::one_time_code(&fields, now) {
            return code;
        }
        let field = |(label, value): (String, String)| {
            Field::new(if label.is_empty() { bare_label } else { &label }, value)
        };
        Self {
            fields: fields.into_iter().map(field).collect(),
            timer: None,
        }
    }

    fn one_time_code(fields: &[(String, String)], now: u64) -> Option<Self> {
        let value = |name: &str| {
            fields
                .iter()
                .find(|(label, _)| label == name)
                .map(|(_, value)| value.as_str())
        };
        let starts = DateTime::parse_from_rfc3339(value("TimeStamp")?)
            .ok()?
            .timestamp()
            .checked_sub_unsigned(now)?;
        let timer = Timer {
            starts,
            period: value("Period")?.parse().ok()?,
        };
        Some(Self {
            fields: vec![Field::new("One-time code", value("Code")?.to_owned())],
            timer: Some(timer),
        })
    }
}

impl Field {
    fn new(label: &str, value: String) -> Self {
        Self {
            label: label.to_owned(),
            value,
            is_hidden: !PLAIN_LABELS.contains(&label),
        }
    }

    fn is_long(&self) -> bool {
        self.value.len() > MAX_INLINE_BYTES || self.value.contains('\n')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn html(fields: &[(&str, &str)]) -> String {
        let fields = fields
            .iter()
            .map(|&(label, value)| (label.into(), value.into()))
            .collect();
        let page = &Page::new("", Ability::Script);
        View {
            page,
            asked: "",
            link: "",
            file: None,
            entries: vec![Entry::new(fields, "Secret", 100)],
        }
        .to_string()
    }

    #[test]
    fn a_value_is_text_and_is_hidden_unless_its_label_is_harmless() {
        for (label, hidden) in [
            ("", true),
            ("PrivateKey", true),
            ("NeverSeenBefore", true),
            ("KeyType", false),
        ] {
            let html = html(&[(label, "<i>\r")]);
            assert!(html.contains(">&#60;i&#62;&#13;</code>"), "{html}");
            assert_eq!(html.contains(" hidden>"), hidden, "{label}");
        }
    }

    #[test]
    fn a_code_counts_down_from_its_time_stamp_and_is_still_offered_without_one() {
        for (stamp, timed) in [("1970-01-01T00:01:30Z", true), ("soon", false)] {
            let html = html(&[("Code", "123456"), ("Period", "30"), ("TimeStamp", stamp)]);
            assert_eq!(
                html.contains(r#"data-starts="-10" data-period="30""#),
                timed,
                "{html}"
            );
            assert!(html.contains(" hidden>123456<"), "{html}");
        }
    }
}
