//! Why nothing was sent.

use std::fmt;

/// Its name is the word in audit lines, metrics and messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    Path,
    Malformed,
    Limit,
    ToolScope,
    SecretRoute,
    Never,
    PolicyFile,
    Access,
    CredentialsOff,
    SetsSecret,
    SecretProbe,
    MaskInBody,
    NeedsFile,
    Erases,
    ReadOnlyProperty,
    Confirmation,
    ChangedMeanwhile,
    Untyped,
    OtherUser,
    Audit,
    Journal,
    Command,
    Arguments,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub rule: Rule,
    /// The cause and the way forward, with no final full stop. It quotes no value.
    pub reason: String,
    /// The properties of the body that are at fault, as dotted paths.
    pub properties: Vec<String>,
}

impl Refusal {
    pub fn new(rule: Rule, reason: impl Into<String>) -> Self {
        Self {
            rule,
            reason: reason.into(),
            properties: Vec::new(),
        }
    }

    #[must_use]
    pub fn about(self, properties: Vec<String>) -> Self {
        Self { properties, ..self }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rule, reason, .. } = self;
        write!(
            formatter,
            "Refused by rule `{rule}`; nothing was sent: {reason}."
        )
    }
}

impl std::error::Error for Refusal {}
