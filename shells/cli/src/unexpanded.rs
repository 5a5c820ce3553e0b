//! Settings that a client or a shell was meant to expand, and left as typed.

use anyhow::{Result, ensure};
use clap::{Arg, ArgMatches, Command};

use crate::options::variable;

/// Checks every flag and variable that has a value, those of subcommands too.
pub fn check_arguments(command: &Command, matches: &ArgMatches) -> Result<()> {
    for argument in command
        .get_arguments()
        .filter(|argument| argument.get_action().takes_values())
    {
        for value in matches
            .get_raw(argument.get_id().as_str())
            .into_iter()
            .flatten()
        {
            check_argument(argument, &value.to_string_lossy())?;
        }
    }
    let below = matches
        .subcommand()
        .and_then(|(name, matches)| Some((command.find_subcommand(name)?, matches)));
    below.map_or(Ok(()), |(command, matches)| {
        check_arguments(command, matches)
    })
}

/// For variables that have no flag. A password may hold any text, so only a whole placeholder counts.
pub fn check_variables(names: &[&str]) -> Result<()> {
    for name in names {
        ensure!(
            !variable(name).is_some_and(|value| is_placeholder(value.trim())),
            unfilled(name)
        );
    }
    Ok(())
}

fn check_argument(argument: &Arg, value: &str) -> Result<()> {
    let Some(flag) = argument.get_long() else {
        return Ok(());
    };
    let name = argument.get_env().map_or_else(
        || format!("--{flag}"),
        |name| format!("{} (--{flag})", name.display()),
    );
    let mut parts = value.trim().split(['/', '\\', '@']);
    ensure!(
        !is_placeholder(value.trim())
            && !parts.any(|part| part.contains("${") && part.contains('}')),
        unfilled(&name)
    );
    let is_path = argument
        .get_value_names()
        .unwrap_or_default()
        .iter()
        .any(|kind| *kind == "FILE" || *kind == "FOLDER");
    ensure!(
        !(is_path && starts_at_home(value)),
        "{name} starts with ~, which only a shell expands; give the whole path"
    );
    Ok(())
}

pub fn starts_at_home(path: &str) -> bool {
    path.trim().split(['/', '\\']).next() == Some("~")
}

/// `${NAME}`, `${input:name}` or `%NAME%`.
fn is_placeholder(value: &str) -> bool {
    let braced = value
        .strip_prefix("${")
        .and_then(|rest| rest.strip_suffix('}'));
    let windows = value
        .strip_prefix('%')
        .and_then(|rest| rest.strip_suffix('%'));
    let is_name = |name: &str| {
        name.len() > 2
            && name
                .bytes()
                .all(|byte| byte.is_ascii_uppercase() || byte == b'_')
    };
    braced.is_some_and(|name| !name.is_empty()) || windows.is_some_and(is_name)
}

fn unfilled(name: &str) -> String {
    format!(
        "{name} holds a placeholder that the client did not fill, so nothing was sent; set the variable that it names where the client starts, or give the value itself"
    )
}
