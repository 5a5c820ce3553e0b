//! The nine Safeguard tools. They hold no token and see no secret: the host's gate does that.

mod access_request;
mod age;
mod arguments;
mod credential;
mod discover;
mod execute;
mod failure;
mod glue;
mod library;
mod listing;
mod notice;
mod reference;
mod schema;
mod sign_in;
mod target;

use serde::Deserialize;

use crate::{
    arguments::Arguments,
    glue::{Block, Outcome},
};

/// A tool's result, or the text of its error.
type Answer = Result<Outcome, String>;

/// The operator's settings that shape replies. What is allowed is the host's decision alone.
#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    max_results: usize,
    max_response_chars: usize,
    default_limit: usize,
    auto_inject_limit: bool,
    /// No request can change anything.
    read_only: bool,
    /// `inline`, `link` or `off`.
    credentials: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_results: 100,
            max_response_chars: 30_000,
            default_limit: 50,
            auto_inject_limit: true,
            read_only: false,
            credentials: "inline".into(),
        }
    }
}

#[derive(Default)]
struct Context {
    settings: Settings,
    now_ms: u64,
}

fn invoke(tool: &str, arguments: &str, context: &Context) -> Answer {
    let run = match tool {
        "Safeguard_Connect" => sign_in::connect,
        "Safeguard_Disconnect" => sign_in::disconnect,
        "Safeguard_Discover" => discover::run,
        "Safeguard_Schema" => schema::run,
        "Safeguard_Reference" => reference::run,
        "Safeguard_Execute" => execute::run,
        "Safeguard_OpenAccessRequest" => access_request::open,
        "Safeguard_CloseAccessRequest" => access_request::close,
        "Safeguard_RetrieveCredential" => credential::retrieve,
        _ => return Err(format!("There is no tool named {tool}.")),
    };
    run(&Arguments::parse(arguments)?, context)
}

fn text(text: impl Into<String>) -> Outcome {
    Outcome { blocks: vec![Block::Text(text.into())], structured: None, is_error: false }
}
