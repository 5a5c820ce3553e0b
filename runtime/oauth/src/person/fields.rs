//! The rows in which a credential is shown. A value starts hidden unless it is known to be harmless.

use base64::{Engine, engine::general_purpose::STANDARD};
use chrono::DateTime;

const PLAIN_LABELS: [&str; 11] = [
    "ClientId",
    "Fingerprint",
    "FingerprintSha256",
    "Id",
    "KeyLength",
    "KeyType",
    "Name",
    "PublicKey",
    "SshKeyFormat",
    "TimeEnded",
    "TimeStarted",
];
/// A longer value gets a line of its own.
const MAX_INLINE_BYTES: usize = 64;

/// One credential, or one of a history.
#[derive(Default)]
pub(super) struct Entry {
    pub fields: Vec<Field>,
    pub timer: Option<Timer>,
}

pub(super) struct Field {
    pub label: String,
    pub value: String,
    pub is_hidden: bool,
}

/// In seconds from now, so that the countdown does not depend on the browser's clock being right.
pub(super) struct Timer {
    pub starts: i64,
    pub period: u32,
}

/// A download, or a link that starts a session.
pub(super) struct Action {
    pub text: String,
    pub address: String,
    pub file_name: Option<String>,
}

/// `ServiceAccountPassword` as `Service account password`.
pub(super) fn label(property: &str) -> String {
    let mut words = String::new();
    let mut follows_lower_case = false;
    for letter in property.chars() {
        if letter.is_uppercase() && follows_lower_case {
            words.push(' ');
            words.extend(letter.to_lowercase());
        } else {
            words.push(letter);
        }
        follows_lower_case = letter.is_lowercase();
    }
    words
}

impl Entry {
    /// A bare string has no label of its own, and gets `bare_label`.
    pub fn new(fields: Vec<(String, String)>, bare_label: &str, now: u64) -> Self {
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
    pub fn new(property: &str, value: String) -> Self {
        Self {
            label: label(property),
            value,
            is_hidden: !PLAIN_LABELS.contains(&property),
        }
    }

    pub fn plain(label: &str, value: String) -> Self {
        Self {
            label: label.into(),
            value,
            is_hidden: false,
        }
    }

    pub fn is_long(&self) -> bool {
        self.value.len() > MAX_INLINE_BYTES || self.value.contains('\n')
    }
}

impl Action {
    pub fn download(name: &str, bytes: &[u8]) -> Self {
        let is_plain = |letter: char| letter.is_alphanumeric() || "._- @".contains(letter);
        let name = name.replace(|letter| !is_plain(letter), "_");
        let name = name.trim_start_matches(['.', '-', ' ']);
        Self {
            text: format!("Download {name}"),
            address: format!(
                "data:application/octet-stream;base64,{}",
                STANDARD.encode(bytes)
            ),
            file_name: Some(name.to_owned()),
        }
    }

    /// None unless the address has one of these beginnings: any other could run a script.
    pub fn launch(text: &str, address: &str, schemes: &[&str]) -> Option<Self> {
        let is_expected = schemes.iter().any(|scheme| address.starts_with(scheme));
        is_expected.then(|| Self {
            text: text.into(),
            address: address.into(),
            file_name: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(fields: &[(&str, &str)]) -> Entry {
        let fields = fields
            .iter()
            .map(|&(label, value)| (label.into(), value.into()));
        Entry::new(fields.collect(), "Secret", 100)
    }

    #[test]
    fn a_value_is_hidden_unless_its_label_is_harmless() {
        for (name, shown_as, is_hidden) in [
            ("", "Secret", true),
            ("NeverSeenBefore", "Never seen before", true),
            ("KeyType", "Key type", false),
        ] {
            let field = entry(&[(name, "x")]).fields.remove(0);
            assert_eq!(
                (field.label.as_str(), field.is_hidden),
                (shown_as, is_hidden)
            );
        }
    }

    #[test]
    fn a_code_counts_down_from_its_time_stamp_and_is_still_offered_without_one() {
        for (stamp, starts) in [("1970-01-01T00:01:30Z", Some(-10)), ("soon", None)] {
            let entry = entry(&[("Code", "123456"), ("Period", "30"), ("TimeStamp", stamp)]);
            assert_eq!(entry.timer.map(|timer| timer.starts), starts);
            assert!(entry.fields[0].value == "123456" && entry.fields[0].is_hidden);
        }
    }

    #[test]
    fn a_files_name_is_no_path_and_a_launch_link_no_script() {
        assert_eq!(
            Action::download("../a\u{202e}/b.txt", b"")
                .file_name
                .unwrap(),
            "_a__b.txt"
        );
        assert!(Action::launch("Open", "javascript:alert(1)", &["https://"]).is_none());
    }
}
