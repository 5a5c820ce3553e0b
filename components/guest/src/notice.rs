//! What a reply tells the model beside its data.

use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Notice {
    pub kind: &'static str,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
}

impl Notice {
    pub fn new(kind: &'static str, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            suggestion: None,
        }
    }

    #[must_use]
    pub fn suggest(self, suggestion: impl Into<String>) -> Self {
        Self {
            suggestion: Some(suggestion.into()),
            ..self
        }
    }

    /// For arguments that the tool does not take, which are never dropped in silence.
    pub fn ignored_arguments(names: &[&str]) -> Option<Self> {
        let message = || {
            format!(
                "This tool has no argument named {}; it was not used.",
                names.join(", ")
            )
        };
        (!names.is_empty()).then(|| Self::new("arguments_ignored", message()))
    }
}
