//! Reads the commands file. Whatever is wrong with it stops the start, and names the line.

use std::{collections::BTreeMap, path::Path, sync::Arc, time::Duration};

use anyhow::anyhow;
use regex_lite::Regex;
use sallyport_files::yaml::{self, Fault};
use sallyport_gate::Chosen;
use sallyport_policy::is_invisible;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use serde_saphyr::Spanned;

use crate::{
    invocation::Invocation,
    listed::{Action, Allowed, LINE, Listed},
    template::{self, ACCOUNT, ADDRESS},
};

const DEFAULT_SECONDS: u64 = 60;
/// A whole call has 300.
const MAX_SECONDS: u64 = 240;

type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    commands: Option<Vec<Spanned<Entry>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    name: Option<Text>,
    description: Option<String>,
    assets: Option<Vec<Text>>,
    ssh: Option<Text>,
    exec: Option<Vec<Text>>,
    secret_env: Option<Text>,
    free_text: bool,
    values: BTreeMap<String, Spanned<Narrowing>>,
    confirm: bool,
    timeout_seconds: Option<Spanned<u64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Narrowing {
    list: Option<Vec<Text>>,
    pattern: Option<Text>,
}

pub struct Commands(Vec<Arc<Listed>>);

impl Commands {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        Self::parse(&sallyport_files::text::read(path)?).map_err(|Fault { line, problem }| {
            match line {
                Some(line) => anyhow!("{}, line {line}: {problem}", path.display()),
                None => anyhow!("{}: {problem}", path.display()),
            }
        })
    }

    pub fn parse(text: &str) -> Result<Self, Fault> {
        let file: Option<File> = yaml::parse(text, |_| None)?;
        let entries = file
            .and_then(|file| file.commands)
            .filter(|entries| !entries.is_empty());
        let mut commands = Vec::<Arc<Listed>>::new();
        for entry in
            entries.ok_or("it lists no `commands`; add one, or unset SALLYPORT_COMMANDS_FILE")?
        {
            let command = listed(&entry.value).map_err(|fault| fault.within(&entry))?;
            if commands
                .iter()
                .any(|earlier| earlier.name.eq_ignore_ascii_case(&command.name))
            {
                return Err(at(&entry, "an earlier command has this name; rename one"));
            }
            commands.push(Arc::new(command));
        }
        Ok(Self(commands))
    }

    /// What the tool is told, for its description. It holds no command line.
    pub fn listing(&self) -> Value {
        let describe = |command: &Arc<Listed>| {
            let values = command
                .values
                .iter()
                .map(|(name, allowed)| json!([name, allowed.describe()]));
            json!({
                "name": command.name, "description": command.description, "assets": command.assets,
                "values": values.collect::<Value>(), "asks": command.needs_yes,
            })
        };
        self.0.iter().map(describe).collect()
    }

    /// The command that a call's arguments name, with its values checked.
    pub fn choose(&self, arguments: &Map<String, Value>) -> Chosen {
        let given = |name: &str| {
            arguments
                .iter()
                .find(|(own, _)| own.eq_ignore_ascii_case(name))
                .map_or(&Value::Null, |(_, value)| value)
        };
        let name = given("command").as_str().unwrap_or_default().trim();
        let Some(command) = self
            .0
            .iter()
            .find(|command| command.name.eq_ignore_ascii_case(name))
        else {
            let names: Vec<_> = self.0.iter().map(|command| command.name.as_str()).collect();
            return Err(format!(
                "`command` must be the name of a listed command: {}",
                names.join(", ")
            ));
        };
        Ok(Arc::new(Invocation::new(
            command.clone(),
            given("arguments"),
        )?))
    }
}

fn at<T>(place: &Spanned<T>, problem: &str) -> Fault {
    Fault::from(problem).within(place)
}

fn listed(entry: &Entry) -> Result<Listed, Fault> {
    let name = entry.name.as_ref().ok_or("this command needs a `name`")?;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    if !(1..=64).contains(&name.value.len()) || !name.value.bytes().all(is_plain) {
        return Err(at(
            name,
            "a name has only letters, digits, `_`, `-` and `.`, and at most 64",
        ));
    }
    let seconds = match &entry.timeout_seconds {
        None => DEFAULT_SECONDS,
        Some(seconds) if (1..=MAX_SECONDS).contains(&seconds.value) => seconds.value,
        Some(seconds) => {
            return Err(at(
                seconds,
                &format!("`timeout_seconds` must be from 1 to {MAX_SECONDS}"),
            ));
        }
    };
    let assets = entry.assets.as_deref().filter(|assets| !assets.is_empty());
    let assets =
        assets.ok_or(r#"this command needs `assets`, such as ["web-*"], or ["*"] for all"#)?;
    let action = action(entry)?;
    Ok(Listed {
        name: name.value.clone(),
        description: entry
            .description
            .as_deref()
            .unwrap_or_default()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" "),
        assets: assets.iter().map(|asset| asset.value.clone()).collect(),
        asset_names: asset_names(assets)?,
        values: values(entry, &action)?,
        action,
        needs_yes: entry.confirm || entry.free_text,
        time_limit: Duration::from_secs(seconds),
    })
}

/// Text from a web page or a word processor looks right, and would run or match as something else.
fn as_typed(text: &Text) -> Result<&str, Fault> {
    let is_odd = |letter: char| {
        !letter.is_ascii()
            && (letter.is_whitespace() || is_invisible(letter) || "‘’“”–—，＊".contains(letter))
    };
    match text.value.trim() {
        _ if text.value.contains(is_odd) => Err(at(
            text,
            "this holds a curly quote, a long dash, or a wide or invisible character; retype it",
        )),
        "" => Err(at(text, "this is empty; fill it in, or remove it")),
        trimmed => Ok(trimmed),
    }
}

fn asset_names(assets: &[Text]) -> Result<Regex, Fault> {
    let mut patterns = Vec::new();
    for asset in assets {
        let parts: Vec<_> = as_typed(asset)?
            .split('*')
            .map(regex_lite::escape)
            .collect();
        patterns.push(parts.join(".*"));
    }
    Regex::new(&format!("(?i)^(?:{})$", patterns.join("|")))
        .map_err(|_| "there are too many `assets`; use `*`".into())
}

fn action(entry: &Entry) -> Result<Action, Fault> {
    if let (Some(variable), None) = (&entry.secret_env, &entry.exec) {
        return Err(at(
            variable,
            "`secret_env` goes only with `exec`; over SSH the credential signs in",
        ));
    }
    match (&entry.ssh, &entry.exec, entry.free_text) {
        (Some(line), None, false) => Ok(Action::Ssh(as_typed(line)?.to_owned())),
        (None, Some(words), false) => exec(words, entry.secret_env.as_ref()),
        (None, None, true) => Ok(Action::FreeText),
        _ => Err("a command has exactly one of `ssh`, `exec` and `free_text: true`".into()),
    }
}

fn exec(words: &[Text], secret_env: Option<&Text>) -> Result<Action, Fault> {
    let program = words
        .first()
        .ok_or("`exec` lists a program, and then its arguments")?;
    if words.len() == 1 && as_typed(program)?.contains(" -") {
        return Err(at(
            program,
            "no shell splits this; give the program and each argument as an item of the list",
        ));
    }
    // An empty argument is one too.
    words
        .iter()
        .filter(|word| !word.value.is_empty())
        .try_for_each(|word| as_typed(word).map(drop))?;
    let variable = secret_env
        .ok_or("`exec` needs `secret_env`, the variable in which the program gets the password")?;
    let is_name = variable
        .value
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_name || as_typed(variable)?.eq_ignore_ascii_case("PATH") {
        return Err(at(
            variable,
            "`secret_env` is the name of a variable, such as PGPASSWORD",
        ));
    }
    Ok(Action::Exec {
        words: words.iter().map(|word| word.value.clone()).collect(),
        secret_env: variable.value.clone(),
    })
}

fn values(entry: &Entry, action: &Action) -> Result<Vec<(String, Allowed)>, Fault> {
    let mut values = Vec::<(String, Allowed)>::new();
    for name in action
        .templates()
        .iter()
        .flat_map(|text| template::placeholders(text))
    {
        if [ACCOUNT, ADDRESS].contains(&name) || values.iter().any(|(earlier, _)| earlier == name) {
            continue;
        }
        // The agent would fill these, where the operator means the appliance to.
        let lower = name.to_ascii_lowercase();
        if [ACCOUNT, ADDRESS]
            .iter()
            .any(|own| strsim::osa_distance(&lower, own) <= 1)
        {
            return Err(format!(
                "{{{name}}} is close to {{account}} or {{address}}; write it so, or rename it"
            )
            .as_str()
            .into());
        }
        if ["password", "secret"].contains(&lower.as_str()) {
            return Err(
                "the credential is never part of a command line; `exec` gets it under `secret_env`"
                    .into(),
            );
        }
        values.push((
            name.to_owned(),
            entry.values.get(name).map_or(Ok(Allowed::Any), allowed)?,
        ));
    }
    if let Some((_, unused)) = entry
        .values
        .iter()
        .find(|(name, _)| values.iter().all(|(own, _)| own != *name))
    {
        return Err(at(
            unused,
            "the command has no such {value} for the agent to give; check its spelling",
        ));
    }

    let program = action
        .templates()
        .first()
        .and_then(|text| text.split_whitespace().next())
        .unwrap_or_default();
    let is_listed = |name| {
        values
            .iter()
            .any(|(own, allowed)| own == name && matches!(allowed, Allowed::OneOf(_)))
    };
    if !template::placeholders(program).all(is_listed) {
        return Err("a value chooses the program, so it needs a `list` under `values`".into());
    }
    if matches!(action, Action::FreeText) {
        values.push((LINE.to_owned(), Allowed::Any));
    }
    Ok(values)
}

fn allowed(narrowing: &Spanned<Narrowing>) -> Result<Allowed, Fault> {
    match (&narrowing.value.list, &narrowing.value.pattern) {
        (Some(words), None) if !words.is_empty() => {
            match words.iter().find(|word| !template::is_word(&word.value)) {
                Some(word) => Err(at(word, &format!("a value is {}", template::WORD))),
                None => Ok(Allowed::OneOf(
                    words.iter().map(|word| word.value.clone()).collect(),
                )),
            }
        }
        (None, Some(pattern)) => {
            let written = as_typed(pattern)?;
            // Compiled alone first, since `a)|(b` would escape the anchors.
            let whole = Regex::new(written).and_then(|_| Regex::new(&format!("^(?:{written})$")));
            let whole = whole.map_err(|error| {
                at(
                    pattern,
                    &format!("this is not a regular expression: {error}"),
                )
            })?;
            Ok(Allowed::Pattern(written.to_owned(), whole))
        }
        _ => Err(at(
            narrowing,
            "a value has either a `list` of words or a `pattern`",
        )),
    }
}
