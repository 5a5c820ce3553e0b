//! The tables of `docs/settings.md`, from the definition of the command line.

use std::collections::HashSet;

use clap::{Arg, Command, CommandFactory};

use crate::cell;

pub fn page() -> String {
    let root = sallyport::Cli::command();
    let [safeguard, safeline] =
        ["safeguard", "safeline"].map(|name| root.find_subcommand(name).unwrap());
    let rows = |command: &Command| command.get_arguments().filter_map(row).collect::<Vec<_>>();
    let shared: HashSet<_> = rows(safeguard)
        .into_iter()
        .filter(|row| rows(safeline).contains(row))
        .collect();
    let mut page = "\n## Commands\n\n| Command | What it does |\n|---|---|\n".to_owned();
    commands("sallyport", &root, &mut page);
    for (title, command, is_shared) in [
        ("Safeguard", safeguard, false),
        ("SafeLine", safeline, false),
        ("Both servers", safeguard, true),
    ] {
        page += &format!(
            "\n## {title}\n\n| Variable | Flag | Default | Meaning |\n|---|---|---|---|\n"
        );
        page.extend(
            rows(command)
                .into_iter()
                .filter(|row| shared.contains(row) == is_shared),
        );
    }
    page
}

fn commands(prefix: &str, parent: &Command, page: &mut String) {
    for command in parent.get_subcommands() {
        let name = format!("{prefix} {}", command.get_name());
        if !command.is_subcommand_required_set() {
            let operands: String = command
                .get_positionals()
                .map(|operand| format!(" {}", operand.get_value_names().unwrap()[0]))
                .collect();
            *page += &format!(
                "| `{name}{operands}` | {} |\n",
                cell(&command.get_about().unwrap().to_string())
            );
        }
        commands(&name, command, page);
    }
}

fn row(argument: &Arg) -> Option<String> {
    let code = |text: Option<&std::ffi::OsStr>| {
        text.map(|text| format!("`{}`", text.display()))
            .unwrap_or_default()
    };
    let default = code(argument.get_default_values().first().map(AsRef::as_ref));
    let meaning = cell(&argument.get_help()?.to_string());
    Some(format!(
        "| {} | `--{}` | {default} | {meaning} |\n",
        code(argument.get_env()),
        argument.get_long()?
    ))
}
