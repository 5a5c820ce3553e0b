//! Mistyped names of settings. Ignoring one would leave a guard off that the operator believes is on.

use anyhow::{Result, bail};
use clap::{Arg, Command};
use sallyport_perimeter::is_kubernetes_variable;

const PREFIXES: [&str; 3] = ["SALLYPORT", "SAFEGUARD", "SAFELINE"];
/// Safeguard's variables that have no flag.
const WITHOUT_FLAGS: [&str; 4] = [
    "SAFEGUARD_PROVIDER",
    "SAFEGUARD_USER",
    "SAFEGUARD_PASSWORD",
    "SAFEGUARD_MCP_DEBUG_SDK_LOGGING",
];
/// Guesses at a guard's name that no spelling rule would catch.
const GUESSES: [(&str, &str); 2] = [
    ("SALLYPORT_READ_ONLY", "SALLYPORT_ACCESS"),
    ("SALLYPORT_READONLY", "SALLYPORT_ACCESS"),
];

/// Whether `typed` is `known` with a slip of one letter or, in a long name, two.
pub fn is_slip(typed: &str, known: &str) -> bool {
    let allowed = if known.len() < 16 { 1 } else { 2 };
    typed.chars().count().abs_diff(known.chars().count()) <= allowed
        && strsim::osa_distance(typed, known) <= allowed
}

/// Fails if a variable is set whose name is nearly one that `server` reads.
pub fn check_variables(root: &Command, server: &str) -> Result<()> {
    let mut read_here = root
        .find_subcommand(server)
        .map(variables_of)
        .unwrap_or_default();
    if server == "safeguard" {
        read_here.extend(WITHOUT_FLAGS);
    }
    let read_anywhere = variables_of(root);
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy();
        let is_known = read_anywhere.contains(&name.as_ref()) || read_here.contains(&name.as_ref());
        if is_known || value.to_string_lossy().trim().is_empty() {
            continue;
        }
        // The meant one can have this very value: Windows ignores the case of a name.
        let differs = |meant: &&str| std::env::var_os(meant).as_ref() != Some(&value);
        if let Some(meant) = meant_by(&name, &read_here).filter(differs) {
            bail!("{name} is set, but the setting is called {meant}; rename it, or unset it");
        }
    }
    Ok(())
}

fn variables_of(command: &Command) -> Vec<&str> {
    let own = command
        .get_arguments()
        .filter_map(Arg::get_env)
        .filter_map(|name| name.to_str());
    own.chain(command.get_subcommands().flat_map(variables_of))
        .collect()
}

fn meant_by<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let typed = name.trim().to_ascii_uppercase().replace('-', "_");
    // A script's own SAFEGUARD_HOST2 is no slip.
    let is_numbered = typed.ends_with(|letter: char| letter.is_ascii_digit())
        && known.contains(
            &typed.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '_'),
        );
    if is_kubernetes_variable(name) || is_numbered {
        return None;
    }
    let guessed = GUESSES.iter().find(|(guess, _)| *guess == typed);
    let is_meant = |known: &&str| {
        is_slip(&typed, known)
            || is_cut_or_padded(&typed, known)
            || without_prefix(&typed).is_some_and(|rest| without_prefix(known) == Some(rest))
            || guessed.is_some_and(|(_, meant)| meant == known)
    };
    let candidates = known.iter().copied().filter(is_meant);
    candidates.min_by_key(|known| strsim::osa_distance(&typed, known))
}

/// Such as `SALLYPORT_POLICY` or `SALLYPORT_CONFIRMATION`.
fn is_cut_or_padded(typed: &str, known: &str) -> bool {
    typed.starts_with("SALLYPORT_")
        && (known.starts_with(&format!("{typed}_")) || typed.starts_with(known))
}

fn without_prefix(name: &str) -> Option<&str> {
    let (prefix, rest) = name.split_once('_')?;
    PREFIXES.contains(&prefix).then_some(rest)
}
