//! The command line: settings, commands and the stdio transport.

mod call;
mod checkup;
mod demo;
mod edge;
mod options;
mod private_file;
mod safeguard;
mod safeline;
mod serve;
mod setup;
mod spelling;
mod text_file;

use std::{io::Write, path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use sallyport_host::{Precompiled, Seal, scrub, verify_audit};

use crate::spelling::Spelling;

const VERSION: &str = env!("CARGO_PKG_VERSION");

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
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve a Safeguard appliance, over stdio or with --http
    Safeguard(Box<safeguard::Arguments>),
    /// Serve SafeLine firewalls, over HTTP or with --stdio
    Safeline(Box<safeline::Arguments>),
    /// Play a short tour against simulated appliances
    Demo(demo::Arguments),
    /// Print the entry that adds Sallyport to an MCP client
    Setup(setup::Arguments),
    /// Print a new key for SALLYPORT_SEAL_KEY_FILE
    Keygen,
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
enum Audit {
    /// Check the hash chain, and name the first changed or missing line
    Verify {
        /// The file that SALLYPORT_AUDIT_FILE names
        file: PathBuf,
    },
}

/// Marks an error as the operator's to mend before anything can start: exit code 2.
#[derive(Debug)]
struct BadSettings(anyhow::Error);

impl std::fmt::Display for BadSettings {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:#}", self.0)
    }
}

impl std::error::Error for BadSettings {}

/// Runs the process's command line. `tools` replaces the built-in tool component, for the tests of the sandbox.
pub fn run(tools: Option<Precompiled>) -> ExitCode {
    let spelling = Spelling::of(std::env::args_os());
    let cli = match spelling.parse() {
        Ok(cli) => cli,
        Err(code) => return code,
    };
    execute(cli.command, tools).unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "{}: {}", spelling.program, scrub(&format!("{error:#}")));
        ExitCode::from(if error.is::<BadSettings>() { 2 } else { 1 })
    })
}

fn execute(command: Command, tools: Option<Precompiled>) -> Result<ExitCode> {
    let has_many_clients = match &command {
        Command::Safeguard(arguments) => arguments.serves_http(),
        Command::Safeline(arguments) => arguments.serves_http(),
        _ => false,
    };
    let mut runtime = if has_many_clients {
        tokio::runtime::Builder::new_multi_thread()
    } else {
        tokio::runtime::Builder::new_current_thread()
    };
    let runtime = runtime.enable_all().build()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Safeguard(arguments) => safeguard::run(*arguments, tools).await,
            Command::Safeline(arguments) => safeline::run(*arguments, tools).await,
            Command::Demo(arguments) => demo::run(arguments).await,
            Command::Setup(arguments) => setup::run(&arguments),
            Command::Keygen => print(&Seal::generate_key()),
            Command::Audit(Audit::Verify { file }) => {
                let (lines, last) = verify_audit(&file)?;
                print(&format!("The chain is intact: {lines} lines. The last line's SHA-256 is {last}."))
            }
            Command::Edge(command) => edge::run(*command).await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "sallyport", &mut script);
                print(&String::from_utf8(script)?)
            }
        }
    });
    // A read of stdin may still be blocked, and would hold up an orderly end.
    runtime.shutdown_background();
    outcome
}

/// Unlike `println!`, this makes a closed pipe an error and no panic.
fn print(text: &str) -> Result<ExitCode> {
    writeln!(std::io::stdout(), "{text}")?;
    Ok(ExitCode::SUCCESS)
}
