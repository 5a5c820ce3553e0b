//! Lays out a credential. A field starts hidden unless its label is known to be harmless.

use base64::{Engine, engine::general_purpose::STANDARD};
use chrono::DateTime;
use http::StatusCode;
use sallyport_host::unix_now;
use sallyport_policy::Secret;

use crate::page::{self, Ability, Reply, escape};

const SCRIPT: &str = include_str!("view.js");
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

/// `link` replaces the callback in the address bar, so that a reload starts afresh.
pub(super) fn render(secret: &Secret, asked: &str, link: &str) -> Reply {
    let mut found = secret.entries();
    // A bare string has no label of its own.
    for (label, _) in found.iter_mut().flatten().filter(|(label, _)| label.is_empty()) {
        label.push_str(if asked.ends_with("Password") { "Password" } else { "Secret" });
    }
    let content = secret.file().map_or_else(|| entries(&found, unix_now()), file);
    let body = format!(include_str!("view.html"), asked = request_line(asked), link = escape(link), content = content);
    page::render(StatusCode::OK, "Your credential", &body, Ability::Script(SCRIPT))
}

/// As HTML that wraps between path segments.
pub(super) fn request_line(asked: &str) -> String {
    escape(asked).replace('/', "/<wbr>")
}

fn file(bytes: &[u8]) -> String {
    let (size, encoded) = (bytes.len(), STANDARD.encode(bytes));
    let button = format!(r#"<button class="primary" data-file="{encoded}">Download</button>"#);
    format!(r#"<dl><div><dt>File</dt><dd class="row"><span>{size} bytes</span>{button}</dd></div></dl>"#)
}

fn entries(entries: &[Vec<(String, String)>], now: u64) -> String {
    if entries.iter().all(Vec::is_empty) {
        return r#"<p class="caution">The appliance returned no entries.</p>"#.to_owned();
    }
    entries.iter().map(|fields| one_time_code(fields, now).unwrap_or_else(|| entry(fields))).collect()
}

fn entry(fields: &[(String, String)]) -> String {
    format!("<dl>{}</dl>", fields.iter().map(|(label, value)| field(label, value)).collect::<String>())
}

/// Its times are relative to now, so the countdown does not depend on the browser's clock being right.
fn one_time_code(fields: &[(String, String)], now: u64) -> Option<String> {
    let value = |name: &str| fields.iter().find(|(label, _)| label == name).map(|(_, value)| value.as_str());
    let starts = DateTime::parse_from_rfc3339(value("TimeStamp")?).ok()?.timestamp().checked_sub_unsigned(now)?;
    let period: u32 = value("Period")?.parse().ok()?;
    let code = field("One-time code", value("Code")?);
    let timer = format!(
        r#"<div><dt role="timer"></dt><dd><progress max="{period}" aria-label="Time left"></progress></dd></div>"#
    );
    Some(format!(r#"<dl data-starts="{starts}" data-period="{period}">{code}{timer}</dl>"#))
}

fn field(label: &str, value: &str) -> String {
    let class = if value.len() > MAX_INLINE_BYTES || value.contains('\n') { "value long" } else { "value" };
    let (name, value) = (escape(label), escape(value));
    let row = if PLAIN_LABELS.contains(&label) {
        format!(r#"<code class="{class}">{value}</code>"#)
    } else {
        format!(
            r#"<span class="mask" aria-hidden="true">••••••••••••</span><code class="{class}" hidden>{value}</code>
<button class="show">Show</button><button class="copy" aria-live="polite">Copy</button>"#
        )
    };
    format!(r#"<div><dt>{name}</dt><dd class="row">{row}</dd></div>"#)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_text_and_is_hidden_unless_its_label_is_harmless() {
        for (label, hidden) in [("", true), ("PrivateKey", true), ("NeverSeenBefore", true), ("KeyType", false)] {
            let html = field(label, "<i>");
            assert!(html.contains(">&lt;i&gt;</code>"), "{html}");
            assert_eq!(html.contains(" hidden>"), hidden, "{label}");
        }
    }

    #[test]
    fn a_code_counts_down_from_its_time_stamp_and_is_still_offered_without_one() {
        for (stamp, timed) in [("1970-01-01T00:01:30Z", true), ("soon", false)] {
            let fields = [("Code", "123456"), ("Period", "30"), ("TimeStamp", stamp)];
            let html = entries(&[fields.map(|(label, value)| (label.to_owned(), value.to_owned())).to_vec()], 100);
            assert_eq!(html.contains(r#"data-starts="-10" data-period="30""#), timed, "{html}");
            assert!(html.contains(" hidden>123456<"), "{html}");
        }
    }
}
