//! Every `console` block of the manual is run, and must print what it shows.
//!
//! A line that starts with `$ ` is a command. A page's commands run in one shell, signed in as
//! `admin` at one simulated appliance. In the output, `...` stands for any text, and white space
//! does not count.

use std::fs;

use sallyport_test_support::{Vault, repository};

const SEPARATOR: &str = "=== next command ===";

#[derive(Default)]
struct Example {
    command: String,
    output: String,
}

fn examples(page: &str) -> Vec<Example> {
    let mut examples: Vec<Example> = Vec::new();
    for block in page.split("```console\n").skip(1) {
        let mut is_in_command = false;
        for line in block.lines().take_while(|line| *line != "```") {
            if line.starts_with("$ ") {
                examples.push(Example::default());
                is_in_command = true;
            }
            let example = examples.last_mut().expect("a block starts with a command");
            if is_in_command {
                example.command += line.strip_prefix("$ ").unwrap_or(line);
                example.command += "\n";
                let is_in_quotes = example.command.matches('\'').count() % 2 == 1;
                is_in_command = is_in_quotes || line.ends_with('\\');
            } else {
                example.output += line;
            }
        }
    }
    examples
}

fn fits(shown: &str, printed: &str) -> bool {
    let [shown, printed] = [shown, printed].map(|text| text.split_whitespace().collect::<String>());
    let Some((first, later)) = shown.split_once("...") else {
        return shown == printed;
    };
    let (middle, last) = later.rsplit_once("...").unwrap_or(("", later));
    let inner = printed
        .strip_prefix(first)
        .and_then(|rest| rest.strip_suffix(last));
    let mut rest = inner;
    for part in middle.split("...") {
        rest = rest.and_then(|rest| Some(rest.split_once(part)?.1));
    }
    rest.is_some()
}

#[test]
fn every_example_prints_what_its_page_shows() {
    let pages = fs::read_dir(repository().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let (mut count, mut faults) = (0, Vec::new());
    for page in pages
        .filter(|path| path.is_file())
        .chain([repository().join("README.md")])
    {
        let examples = examples(&fs::read_to_string(&page).unwrap());
        let vault = Vault::start();
        let program = vault.as_user("admin");
        let path = format!(
            "{}:/usr/bin:/bin",
            program.binary().parent().unwrap().display()
        );
        let script: String = examples
            .iter()
            .map(|example| format!("{}echo {SEPARATOR}\n", example.command))
            .collect();
        let printed = program
            .env(&[("PATH", &path)])
            .shell(&format!("exec 2>&1\n{script}"))
            .run("")
            .stdout;
        let printed: Vec<_> = printed.split(SEPARATOR).collect();
        assert_eq!(printed.len(), examples.len() + 1, "{}", page.display());
        for (example, printed) in examples.iter().zip(printed) {
            count += 1;
            if !fits(&example.output, printed) {
                faults.push(format!(
                    "{}: {}printed: {printed}",
                    page.display(),
                    example.command
                ));
            }
        }
    }
    assert!(count > 0 && faults.is_empty(), "{}", faults.join("\n"));
}
