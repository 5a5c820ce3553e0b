//! The commands.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::{demo, edge, safeguard, safeline, setup};

/// The MCP server between an AI agent and One Identity Safeguard or SafeLine.
#[derive(Parser)]
#[command(
    name = "sallyport",
    version,
    max_term_width = 110,
    after_help = "Start with `sallyport demo`, then `sallyport setup claude-code`."
)]
pub struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve a Safeguard appliance, over stdio or with --http
    Safeguard(Box<safeguard::Arguments>),
    /// Serve SafeLine firewalls, over HTTP or with --stdio
    Safeline(Box<safeline::Arguments>),
    /// Play a short tour against simulated appliances
    Demo(demo::Arguments),
    /// Print the entry that adds Sallyport to an MCP client
    Setup(setup::Arguments),
    /// Make a key for SALLYPORT_SEAL_KEY_FILE
    Keygen {
        /// Save the key to this new, owner-only file instead of printing it
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Work with the audit file
    #[command(subcommand)]
    Audit(Audit),
    /// Prepare the edge component
    #[command(subcommand)]
    Edge(Box<edge::Command>),
    /// Print a completion script for a shell
    Completions {
        /// The shell that will load the script
        shell: clap_complete::Shell,
    },
}

#[derive(Subcommand)]
pub enum Audit {
    /// Check the hash chain, and name each changed, torn or missing line
    Verify {
        /// The file that SALLYPORT_AUDIT_FILE names
        file: PathBuf,
        /// Also check that the lines were written with one of these keys
        #[arg(long, value_name = "FILE")]
        seal_key_file: Option<PathBuf>,
    },
}
