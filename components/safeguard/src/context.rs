//! What every tool is given, and what it gives back.

use sallyport_guest::Outcome;
use serde::Deserialize;

/// A tool's result, or the text of its error.
pub type Answer = Result<Outcome, String>;

/// The operator's settings that shape replies. What is allowed is the host's decision alone.
#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub max_results: usize,
    pub max_response_chars: usize,
    pub default_limit: usize,
    pub auto_inject_limit: bool,
    /// No request can change anything.
    pub read_only: bool,
    /// `inline`, `link` or `off`.
    pub credentials: String,
    /// The result goes to a terminal or a pipe, which has no size cap.
    pub terminal: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_results: 100,
            max_response_chars: 30_000,
            default_limit: 50,
            auto_inject_limit: true,
            read_only: false,
            credentials: "link".into(),
            terminal: false,
        }
    }
}

#[derive(Default)]
pub struct Context {
    pub settings: Settings,
    pub now_ms: u64,
}
