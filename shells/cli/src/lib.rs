//! The command line: settings, commands and the stdio transport.

mod call;
mod checkup;
mod command_line;
mod demo;
mod edge;
mod near_miss;
mod options;
mod output;
mod private_file;
mod proxy;
mod safeguard;
mod safeline;
mod seal_key;
mod serve;
mod setup;
mod spelling;
mod stdio;
mod unexpanded;

use std::{path::Path, process::ExitCode};

use anyhow::{Result, ensure};
use clap::CommandFactory;
use sallyport_observe::{Console, Verified, flush_console, scrub, verify_audit};
use sallyport_sandbox::Precompiled;

pub use crate::command_line::Cli;
use crate::{
    command_line::{Audit, Command},
    output::{BadSettings, print},
    spelling::Spelling,
};

/// Runs the process's command line. `tools` replaces the built-in tool component, for the tests of the sandbox.
pub fn run(tools: Option<Precompiled>) -> ExitCode {
    let spelling = Spelling::of(std::env::args_os());
    let mut cli = match spelling.parse() {
        Ok(cli) => cli,
        Err(code) => return code,
    };
    if let Command::Safeguard(arguments) = &mut cli.command {
        arguments.proxy().heeds_usual_variables = spelling.program == "safeguard-mcp";
    }
    let code = execute(cli.command, tools).unwrap_or_else(|error| {
        Console::Stderr.write(format!(
            "{}: {}\n",
            spelling.program,
            scrub(&format!("{error:#}"))
        ));
        ExitCode::from(if error.is::<BadSettings>() { 2 } else { 1 })
    });
    flush_console();
    code
}

fn execute(command: Command, tools: Option<Precompiled>) -> Result<ExitCode> {
    check_variables(&command)?;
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
            Command::Keygen { output } => seal_key::generate(output.as_deref()),
            Command::Audit(Audit::Verify {
                file,
                seal_key_file,
            }) => verify(&file, seal_key_file.as_deref()),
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

fn check_variables(command: &Command) -> Result<()> {
    let check = |server| near_miss::check_variables(&Cli::command(), server);
    match command {
        Command::Safeguard(_) => Ok(check("safeguard")
            .and_then(|()| unexpanded::check_variables(&safeguard::SIGN_IN_VARIABLES))
            .map_err(BadSettings)?),
        Command::Setup(_) => Ok(check("safeguard").map_err(BadSettings)?),
        // SafeLine's own server exits with 1 on every failure.
        Command::Safeline(_) => check("safeline"),
        _ => Ok(()),
    }
}

fn verify(file: &Path, key_file: Option<&Path>) -> Result<ExitCode> {
    let seal = key_file.map(seal_key::read).transpose()?;
    let Verified {
        lines,
        lines_before_key,
        last_hash,
        faults,
    } = verify_audit(file, seal.as_ref())?;
    ensure!(
        faults.is_empty(),
        "{}\nAll {lines} lines were checked.",
        faults.join("\n")
    );
    let keyed = match (seal, lines_before_key) {
        (None, _) => String::new(),
        (Some(_), 0) => " Every line is keyed.".into(),
        (Some(_), count) => {
            format!(" The first {count} were written without a key; the rest are keyed.")
        }
    };
    print(&format!(
        "The chain is intact: {lines} lines.{keyed} The last line's SHA-256 is {last_hash}."
    ))
}
