//! What every command prints, and how it fails.

use std::{io::Write, process::ExitCode};

use anyhow::Result;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Marks an error as the operator's to mend before anything can start: exit code 2.
#[derive(Debug)]
pub struct BadSettings(pub anyhow::Error);

impl std::fmt::Display for BadSettings {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:#}", self.0)
    }
}

impl std::error::Error for BadSettings {}

/// Unlike `println!`, this makes a closed pipe an error and no panic.
pub fn print(text: &str) -> Result<ExitCode> {
    writeln!(std::io::stdout(), "{text}")?;
    Ok(ExitCode::SUCCESS)
}
