//! What a newcomer reads first: help, the version, completions and the errors of a mistyped command line.

use clap::CommandFactory;
use sallyport_test_support::Program;

use crate::Outcome;

#[test]
fn every_command_and_argument_is_explained() {
    let mut pending = vec![sallyport::Cli::command()];
    while let Some(command) = pending.pop() {
        assert!(command.get_about().is_some(), "{command} has no summary");
        for argument in command.get_arguments() {
            assert!(
                argument.get_help().is_some(),
                "{command}: {} has no help",
                argument.get_id()
            );
        }
        pending.extend(command.get_subcommands().cloned());
    }
    sallyport::Cli::command().debug_assert();
}

#[test]
fn help_says_where_to_start_and_names_variables_but_never_their_values() {
    let program = Program::default().env(&[
        ("SAFEGUARD_HOST", "private.invalid"),
        ("SALLYPORT_ACCESS", ""),
    ]);
    assert!(
        program
            .args(&["--help"])
            .run("")
            .ok()
            .contains("Start with `sallyport demo`")
    );
    program.run("").fails(2, "Usage: sallyport");
    let ended = program.args(&["safeguard", "--help"]).run("");
    let help = ended.ok();
    assert!(
        help.contains("SAFEGUARD_HOST") && help.contains("SAFEGUARD_PASSWORD"),
        "{help}"
    );
    assert!(
        !help.contains("private.invalid") && help.lines().all(|line| line.len() <= 110),
        "{help}"
    );
}

#[test]
fn the_version_is_bare() {
    for arguments in [
        &["--version"][..],
        &["-v"],
        &["-V"],
        &["safeguard", "--version"],
        &["safeline", "--version"],
    ] {
        assert_eq!(
            Program::default().args(arguments).run("").ok(),
            concat!(env!("CARGO_PKG_VERSION"), "\n")
        );
    }
}

#[test]
fn a_mistake_is_refused_with_the_right_spelling() {
    let program = Program::default();
    program.args(&["safegard"]).run("").fails(2, "'safeguard'");
    program
        .args(&["safeguard", "--acess", "read-only"])
        .run("")
        .fails(2, "--access");
    program
        .args(&["safeguard", "--timeout-seconds", "0"])
        .run("")
        .fails(2, "--timeout-seconds");
    program
        .args(&["safeguard"])
        .env(&[("SALLYPORT_ACCESS", "browse")])
        .run("")
        .fails(2, "read-only");
}

#[test]
fn a_bad_value_from_a_variable_names_that_variable() {
    for name in [
        "SALLYPORT_ACCESS",
        "SALLYPORT_LOG_LEVEL",
        "SALLYPORT_LOG_FORMAT",
        "SALLYPORT_TIMEOUT_SECONDS",
    ] {
        Program::default()
            .args(&["safeguard"])
            .env(&[(name, "plenty")])
            .run("")
            .fails(2, name);
    }
}

#[test]
fn completions_know_the_flags_in_every_shell() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert!(
            Program::default()
                .args(&["completions", shell])
                .run("")
                .ok()
                .contains("cert-sha256"),
            "{shell}"
        );
    }
}

#[cfg(unix)]
#[test]
fn bash_completes_a_subcommand() {
    let program = Program::default();
    let script = program.write(
        "completions.bash",
        program.args(&["completions", "bash"]).run("").ok(),
    );
    let complete = r#"source "$0"; COMP_WORDS=(sallyport safeguard doc); COMP_CWORD=2
        _sallyport sallyport doc safeguard; echo "${COMPREPLY[@]}""#;
    let output = std::process::Command::new("bash")
        .args(["-c", complete, &script])
        .output()
        .unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "doctor\n");
}
