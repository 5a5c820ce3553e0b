//! One command of the file, once it has been checked.

use std::time::Duration;

use regex_lite::Regex;

/// The one value of a free-text command.
pub(crate) const LINE: &str = "line";

pub(crate) struct Listed {
    pub name: String,
    pub description: String,
    /// As the file has them.
    pub assets: Vec<String>,
    /// Matches the name of each of those assets.
    pub asset_names: Regex,
    pub action: Action,
    /// What the agent must give, in the order of first use.
    pub values: Vec<(String, Allowed)>,
    pub needs_yes: bool,
    pub time_limit: Duration,
}

pub(crate) enum Action {
    Ssh(String),
    FreeText,
    Exec {
        words: Vec<String>,
        secret_env: String,
    },
}

/// Which words a value may be.
pub(crate) enum Allowed {
    Any,
    OneOf(Vec<String>),
    /// As the file has it, and as it matches a whole word.
    Pattern(String, Regex),
}

impl Action {
    /// The texts that may hold placeholders.
    pub fn templates(&self) -> &[String] {
        match self {
            Self::Ssh(line) => std::slice::from_ref(line),
            Self::FreeText => &[],
            Self::Exec { words, .. } => words,
        }
    }
}

impl Allowed {
    pub fn includes(&self, word: &str) -> bool {
        match self {
            Self::Any => true,
            Self::OneOf(words) => words.iter().any(|own| own == word),
            Self::Pattern(_, whole) => whole.is_match(word),
        }
    }

    /// None if any word will do.
    pub fn describe(&self) -> Option<String> {
        match self {
            Self::Any => None,
            Self::OneOf(words) => Some(format!("one of {}", words.join(", "))),
            Self::Pattern(written, _) => Some(format!("a match for {written}")),
        }
    }
}
