//! What every tool is given, and what it gives back.

use sallyport_guest::{Outcome, tools::Files};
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
    pub commands: Vec<Command>,
    /// Its host, if that was known at the start.
    pub appliance: Option<String>,
}

/// One of the operator's commands for `Safeguard_Run`.
#[derive(Deserialize)]
pub struct Command {
    pub name: String,
    pub description: String,
    pub assets: Vec<String>,
    /// The name of each, and what it must be if it is narrowed.
    pub values: Vec<(String, Option<String>)>,
    /// The person confirms each run.
    pub asks: bool,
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
            commands: Vec::new(),
            appliance: None,
        }
    }
}

pub struct Context {
    pub settings: Settings,
    pub now_ms: u64,
    pub files: Files,
}

/// For an argument that names a file, where the host has no folder for files.
pub fn no_folder(argument: &str) -> String {
    format!(
        "Nothing was sent: `{argument}` names a file, and this server has no folder for files. The person can set \
    SALLYPORT_FILES_DIR to one, or run `sallyport setup` with --files-dir. That works over stdio, not over HTTP."
    )
}
