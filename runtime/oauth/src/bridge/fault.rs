//! OAuth errors.

use http::StatusCode;

use crate::page::{html, reply::Reply};

/// An OAuth error. Its description never holds a code, a verifier or a token.
pub(super) struct Fault {
    pub error: &'static str,
    pub description: String,
}

impl Fault {
    pub fn new(error: &'static str, description: impl Into<String>) -> Self {
        Self {
            error,
            description: description.into(),
        }
    }

    pub fn missing(parameter: &str) -> Self {
        Self::new(
            "invalid_request",
            format!("{parameter} must be given, once."),
        )
    }

    /// For an error that cannot be sent to the client, and so is shown to the person.
    pub fn page(&self) -> Reply {
        let cause = format!("{}: {}", self.error, self.description);
        let next_step = "Start again from your MCP client. If this comes back, clear the client's saved sign-in for this server.";
        html::problem(
            StatusCode::BAD_REQUEST,
            "The sign-in cannot go on",
            &cause,
            next_step,
            None,
        )
    }
}
