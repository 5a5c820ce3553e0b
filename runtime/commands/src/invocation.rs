//! A listed command with the values of one call.

use std::sync::Arc;

use async_trait::async_trait;
use sallyport_gate::{Command, Connected, Intent};
use sallyport_policy::{Login, is_invisible};
use serde_json::{Map, Value};

use crate::{
    exec::Program,
    listed::{Action, LINE, Listed},
    ssh,
    template::{self, ACCOUNT, ADDRESS, Values, WORD},
};

/// A person must be able to read it.
const MAX_LINE_CHARS: usize = 2000;

pub(crate) struct Invocation {
    command: Arc<Listed>,
    values: Values,
}

impl Invocation {
    /// `arguments` is a JSON object, or the text of one.
    pub fn new(command: Arc<Listed>, arguments: &Value) -> Result<Self, String> {
        let mut given = object(arguments)
            .ok_or(r#"`arguments` must be a JSON object, such as {"path":"/var"}"#)?;
        let mut values = Values::new();
        for (name, allowed) in &command.values {
            let value = match given.remove(name) {
                Some(Value::String(text)) => text,
                Some(Value::Number(number)) => number.to_string(),
                _ => return Err(format!("`arguments` needs a text for `{name}`")),
            };
            match command.action {
                Action::FreeText => check_line(&value)?,
                _ if !template::is_word(&value) => return Err(format!("`{name}` must be {WORD}")),
                _ if !allowed.includes(&value) => {
                    return Err(format!(
                        "`{name}` must be {}",
                        allowed.describe().unwrap_or_default()
                    ));
                }
                _ => {}
            }
            values.insert(name.clone(), value);
        }
        if !given.is_empty() {
            let names: Vec<_> = values.keys().map(String::as_str).collect();
            let takes = if names.is_empty() {
                "no `arguments`".into()
            } else {
                format!("only these `arguments`: {}", names.join(", "))
            };
            return Err(format!(
                "this command takes {takes}. The account and the address come from the access request"
            ));
        }
        Ok(Self { command, values })
    }

    /// For SSH one line. For a program, its name and its arguments.
    fn words(&self, login: &Login) -> Result<Vec<String>, String> {
        if let (Action::FreeText, Some(line)) = (&self.command.action, self.values.get(LINE)) {
            return Ok(vec![line.clone()]);
        }
        let templates = self.command.action.templates();
        let mut values = self.values.clone();
        for (name, value) in [
            (ACCOUNT, Some(&login.account)),
            (ADDRESS, login.address.as_ref()),
        ] {
            if templates
                .iter()
                .any(|text| template::placeholders(text).any(|own| own == name))
            {
                let word = value.filter(|value| template::is_word(value));
                let word = word.ok_or_else(|| {
                    format!("the command holds the {name}, which on the appliance is not {WORD}")
                })?;
                values.insert(name.to_owned(), word.clone());
            }
        }
        Ok(templates
            .iter()
            .map(|text| template::fill(text, &values))
            .collect())
    }
}

#[async_trait]
impl Command for Invocation {
    fn uses_ssh(&self) -> bool {
        !matches!(self.command.action, Action::Exec { .. })
    }

    fn intent(&self, login: &Login) -> Result<Intent, String> {
        let command = &self.command;
        if !command.asset_names.is_match(&login.asset) {
            return Err(format!(
                "`{}` runs only on {}, and this access request is for {}",
                command.name,
                command.assets.join(", "),
                login.asset
            ));
        }
        if login.is_by_key && !self.uses_ssh() {
            return Err(format!(
                "`{}` takes a password. Open an access request of type Password",
                command.name
            ));
        }
        let server = self
            .uses_ssh()
            .then(|| ssh::Server::of(login))
            .transpose()?;
        Ok(Intent {
            name: command.name.clone(),
            line: self.words(login)?.join(" "),
            fingerprint: server.map(|server| server.fingerprint()),
            needs_yes: command.needs_yes,
        })
    }

    async fn connect(&self, login: &Login) -> Result<Box<dyn Connected>, String> {
        let (words, time_limit) = (self.words(login)?, self.command.time_limit);
        Ok(match &self.command.action {
            Action::Exec { secret_env, .. } => Box::new(Program {
                words,
                secret_env: secret_env.clone(),
                time_limit,
            }),
            _ => Box::new(
                ssh::Server::of(login)?
                    .connect(login, words.concat(), time_limit)
                    .await?,
            ),
        })
    }
}

/// Nulls are left out: some clients fill every place with one.
fn object(arguments: &Value) -> Option<Map<String, Value>> {
    let mut members = match arguments {
        Value::Null => Map::new(),
        Value::String(text) if text.trim().is_empty() => Map::new(),
        Value::String(text) => serde_json::from_str::<Option<_>>(text)
            .ok()?
            .unwrap_or_default(),
        other => other.as_object()?.clone(),
    };
    members.retain(|_, value| !value.is_null());
    Some(members)
}

/// It only makes sure that the person sees all of the line. Whether that is safe is theirs to judge.
fn check_line(line: &str) -> Result<(), String> {
    let is_padded = line.contains(&" ".repeat(20));
    let is_hidden =
        |letter: char| is_invisible(letter) || (letter.is_whitespace() && letter != ' ');
    if line.trim().is_empty()
        || line.chars().count() > MAX_LINE_CHARS
        || line.contains(is_hidden)
        || is_padded
    {
        return Err(format!(
            "`{LINE}` must be one line of at most {MAX_LINE_CHARS} characters, with no invisible character and no long gap"
        ));
    }
    Ok(())
}
