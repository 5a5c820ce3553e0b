//! The command line as the replaced servers spell it, turned into ours.

use std::{ffi::OsString, path::Path, process::ExitCode};

use clap::{
    Arg, Command, CommandFactory, FromArgMatches,
    error::{ContextKind, ErrorKind},
};

use crate::{command_line::Cli, output::VERSION, unexpanded};

const SAFEGUARD: &str = "safeguard";
const SAFELINE: &str = "safeline";

pub struct Spelling {
    /// The name that errors begin with.
    pub program: &'static str,
    words: Vec<OsString>,
}

impl Spelling {
    pub fn of(mut words: impl Iterator<Item = OsString>) -> Self {
        let called = words.next().unwrap_or_default();
        let (program, server) = match Path::new(&called)
            .file_stem()
            .unwrap_or_default()
            .to_ascii_lowercase()
            .to_str()
        {
            Some("safeguard-mcp" | "safeguardmcp") => ("safeguard-mcp", Some(SAFEGUARD)),
            Some("safeline-mcp" | "mcp-server") => ("safeline-mcp", Some(SAFELINE)),
            _ => ("sallyport", None),
        };
        let mut words: Vec<_> = ["sallyport"]
            .into_iter()
            .chain(server)
            .map(OsString::from)
            .chain(words)
            .collect();
        let server = words.get(1).cloned().unwrap_or_default();
        for (position, word) in words.iter_mut().enumerate().skip(2) {
            let respelt = match word.to_str() {
                Some(text) if server == SAFEGUARD => as_dotnet_takes_it(text, position == 2),
                Some(text) if server == SAFELINE => as_go_takes_it(text),
                _ => None,
            };
            *word = respelt.map_or_else(|| word.clone(), OsString::from);
        }
        Self { program, words }
    }

    /// The error is the exit code, once help or the fault has been printed.
    pub fn parse(&self) -> Result<Cli, ExitCode> {
        let mut words = self.words.clone();
        if words
            .iter()
            .skip(1)
            .any(|word| ["--version", "-v", "-V"].iter().any(|flag| word == flag))
        {
            return Err(crate::output::print(VERSION).unwrap_or(ExitCode::FAILURE));
        }
        loop {
            let parsed = prepared(Cli::command())
                .try_get_matches_from(&words)
                .and_then(|matches| {
                    let unexpanded =
                        |error| clap::Error::raw(ErrorKind::InvalidValue, format!("{error}\n"));
                    unexpanded::check_arguments(&Cli::command(), &matches).map_err(unexpanded)?;
                    Cli::from_arg_matches(&matches)
                });
            let Err(error) = parsed else {
                return parsed.map_err(|_| ExitCode::FAILURE);
            };
            if self.program == "safeguard-mcp" && drop_unknown_flag(&error, &mut words) {
                continue;
            }
            let _ = error.print();
            if let Some(name) = variable_behind(&error, &Cli::command()) {
                eprintln!("That value comes from the variable {name}.");
            }
            // SafeLine's server exits with 1 on every failure.
            let failure = if words.get(1).is_some_and(|server| server == SAFELINE) {
                1
            } else {
                2
            };
            return Err(ExitCode::from(if error.use_stderr() { failure } else { 0 }));
        }
    }
}

/// Flags and subcommands in any case.
fn as_dotnet_takes_it(word: &str, is_first: bool) -> Option<String> {
    let (name, value) = word.split_at(word.find('=').unwrap_or(word.len()));
    match word {
        "-?" | "/?" | "-H" => Some("--help".into()),
        _ => (is_first || word.starts_with("--")).then(|| name.to_ascii_lowercase() + value),
    }
}

/// Long flags with one dash.
fn as_go_takes_it(word: &str) -> Option<String> {
    matches!(
        word.split('=').next(),
        Some("-config" | "-state-file" | "-help")
    )
    .then(|| format!("-{word}"))
}

/// safeguard-mcp ignores flags that it does not know. A near miss of one of ours could be a guard, so that stays an error.
fn drop_unknown_flag(error: &clap::Error, words: &mut Vec<OsString>) -> bool {
    let is_unknown = error.kind() == ErrorKind::UnknownArgument
        && error.get(ContextKind::SuggestedArg).is_none();
    let Some(flag) = error
        .get(ContextKind::InvalidArg)
        .map(ToString::to_string)
        .filter(|flag| is_unknown && flag.starts_with("--"))
    else {
        return false;
    };
    let Some(at) = words
        .iter()
        .position(|word| word.to_string_lossy().split('=').next() == Some(&flag))
    else {
        return false;
    };
    let is_subcommand = |word| {
        Cli::command()
            .find_subcommand(SAFEGUARD)
            .is_some_and(|server| server.find_subcommand(word).is_some())
    };
    let is_value =
        |next: &OsString| !next.to_string_lossy().starts_with('-') && !is_subcommand(next.clone());
    let has_value = words[at] == *flag && words.get(at + 1).is_some_and(is_value);
    words.drain(at..=at + usize::from(has_value));
    eprintln!("safeguard-mcp: ignoring the unknown flag {flag}");
    true
}

/// clap names only the flag, which puzzles someone who never typed it.
fn variable_behind(error: &clap::Error, command: &Command) -> Option<String> {
    let shown = error.get(ContextKind::InvalidArg)?.to_string();
    let flag = shown.trim_start_matches('-').split([' ', '[', '=']).next();
    let value = error.get(ContextKind::InvalidValue)?.to_string();
    let mut names = command
        .get_arguments()
        .filter(|argument| argument.get_long() == flag)
        .filter_map(Arg::get_env);
    let name = names.find(|name| std::env::var(name).is_ok_and(|set| set == value));
    name.map(|name| name.display().to_string()).or_else(|| {
        command
            .get_subcommands()
            .find_map(|below| variable_behind(error, below))
    })
}

/// Compose and client files often set a variable to nothing, which means unset. Help never shows a variable's value.
fn prepared(command: Command) -> Command {
    let prepare = |argument: Arg| {
        let is_blank = |name| {
            name != "LISTEN_ADDRESS"
                && std::env::var(name).is_ok_and(|value| value.trim().is_empty())
        };
        if argument.get_env().is_some_and(is_blank) {
            argument.env(None)
        } else {
            argument.hide_env_values(true)
        }
    };
    command.mut_args(prepare).mut_subcommands(prepared)
}
