//! Masks secrets in JSON, by name and by context, at any depth and whatever the route.

use std::{borrow::Cow, collections::BTreeSet};

use sallyport_policy::{MASK, is_too_dense};
use serde_json::{Map, Value};

use crate::{
    certificate,
    mask_in_text::mask_in_text,
    names::{CERTIFICATE_DATA, is_change, is_private_text, is_secret_name, words},
    prose::{self, is_container},
};

/// In an audit row's `Changes`, the last words of a property's label that make its values secret.
const SECRET_LABEL_WORDS: [&str; 4] = ["value", "code", "parameters", "notes"];
/// In a reply, numbers under other secret-like names are counts and ids.
const NUMERIC_SECRETS: [&str; 3] = ["password", "passphrase", "secret"];
/// How deep JSON may sit inside a string of other JSON.
const MAX_EMBEDDING: u8 = 4;

#[derive(Clone, Copy, Default, PartialEq)]
enum Subject {
    /// A successful reply.
    #[default]
    Reply,
    /// An error, whose message may read like a secret: "Invalid password: too short".
    Error,
    /// A request's body. Its free text is the agent's own, so only secret fields count.
    Request,
}

/// One pass of masking, with what it found.
#[derive(Default)]
pub(crate) struct Masker<'a> {
    subject: Subject,
    /// Field names that are secret on this route only.
    also: &'a [&'a str],
    /// Secrets that went out with the request, in case the reply repeats them.
    echoes: &'a [&'a str],
    embedding: u8,
    /// The names of the fields that were masked.
    pub(crate) fields: BTreeSet<String>,
    pub(crate) secrets: Vec<String>,
}

impl<'a> Masker<'a> {
    pub(crate) fn for_reply(also: &'a [&'a str], echoes: &'a [&'a str]) -> Self {
        Self {
            also,
            echoes,
            ..Self::default()
        }
    }

    pub(crate) fn for_error(echoes: &'a [&'a str]) -> Self {
        Self {
            subject: Subject::Error,
            echoes,
            ..Self::default()
        }
    }

    pub(crate) fn for_request() -> Self {
        Self {
            subject: Subject::Request,
            ..Self::default()
        }
    }

    /// JSON text with its secrets masked, unless that takes the tree. Only `fields` is kept up to date.
    pub(crate) fn mask_in_text<'text>(&mut self, json: &'text str) -> Option<Cow<'text, str>> {
        if !self.echoes.is_empty() {
            return None;
        }
        let mut fields = BTreeSet::new();
        let masked = mask_in_text(json, |name| self.is_secret(name), &mut fields)?;
        self.fields.append(&mut fields);
        Some(masked)
    }

    /// Whether JSON text could hold anything to mask, beside an echo.
    pub(crate) fn may_apply(&self, json: &str) -> bool {
        let masked = mask_in_text(json, |name| self.is_secret(name), &mut BTreeSet::new());
        !matches!(masked, Some(Cow::Borrowed(_)))
    }

    pub(crate) fn mask(&mut self, value: &mut Value) {
        self.walk("", value);
    }

    pub(crate) fn mask_echoes(&mut self, name: &str, text: &mut String) {
        for echo in self.echoes {
            // A very short secret would match inside ordinary words.
            if text == echo || (echo.len() >= 4 && text.contains(echo)) {
                *text = text.replace(echo, MASK);
                self.fields.insert(name.to_owned());
            }
        }
    }

    pub(crate) fn hide(&mut self, name: &str, value: &mut Value) {
        if value.as_str() == Some("") {
            return;
        }
        self.fields.insert(name.to_owned());
        self.secrets
            .push(match std::mem::replace(value, MASK.into()) {
                Value::String(secret) => secret,
                other => other.to_string(),
            });
    }

    fn is_secret(&self, name: &str) -> bool {
        is_secret_name(name)
            || self.also.iter().any(|also| also.eq_ignore_ascii_case(name))
            || (self.subject != Subject::Request && is_private_text(name))
    }

    /// The appliance takes a number for a password's text.
    fn is_secret_number(&self, name: &str) -> bool {
        match self.subject {
            Subject::Request => is_secret_name(name) && !name.eq_ignore_ascii_case("MaxSecrets"),
            _ => NUMERIC_SECRETS
                .iter()
                .any(|word| word.eq_ignore_ascii_case(name)),
        }
    }

    fn walk(&mut self, name: &str, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.walk(name, item)),
            Value::Object(members) => self.walk_object(name, members),
            Value::Number(_) if self.is_secret_number(name) => self.hide(name, value),
            Value::String(text)
                if name.eq_ignore_ascii_case(CERTIFICATE_DATA) && certificate::is_public(text) => {}
            Value::String(_) if self.is_secret(name) => self.hide(name, value),
            Value::String(text) => {
                self.mask_text(name, text);
                if prose::holds_private_key(text) {
                    self.hide(name, value);
                }
            }
            _ => {}
        }
    }

    fn walk_object(&mut self, parent: &str, members: &mut Map<String, Value>) {
        if members.keys().any(|name| prose::holds_private_key(name)) {
            members.retain(|name, _| !prose::holds_private_key(name));
            members.insert(MASK.into(), MASK.into());
            self.fields.insert(parent.to_owned());
            self.secrets.push(MASK.into());
        }
        let context = Context::of(parent, members);
        for (name, value) in members {
            let is_secret = match value {
                Value::String(text) => context.makes_secret(name, text),
                Value::Number(_) => context.holds_values && name.eq_ignore_ascii_case("Value"),
                _ => false,
            };
            if is_secret {
                self.hide(name, value);
            } else {
                self.walk(name, value);
            }
        }
    }

    fn mask_text(&mut self, name: &str, text: &mut String) {
        self.mask_echoes(name, text);
        if is_container(text) && is_too_dense(text.as_bytes()) {
            if self.may_apply(text) {
                self.fields.insert(name.to_owned());
                self.secrets.push(std::mem::replace(text, MASK.into()));
            }
            return;
        }
        // Audit snapshots and some echoes are JSON inside a string.
        let embedded = is_container(text).then(|| serde_json::from_str::<Value>(text).ok());
        match embedded.flatten() {
            Some(_) if self.embedding == MAX_EMBEDDING => MASK.clone_into(text),
            Some(inner) => self.mask_embedded(text, inner),
            None if self.subject == Subject::Reply => {
                let secrets = prose::mask(text);
                self.fields.extend(secrets.first().map(|_| name.to_owned()));
                self.secrets.extend(secrets);
            }
            None => {}
        }
    }

    fn mask_embedded(&mut self, text: &mut String, mut inner: Value) {
        let before = inner.clone();
        self.embedding += 1;
        self.walk("", &mut inner);
        self.embedding -= 1;
        if inner != before {
            *text = inner.to_string();
        }
    }
}

/// What an object says of its members `OldValue`, `NewValue`, `Value` and `DefaultValue`.
struct Context {
    is_in_changes: bool,
    changes_secret: bool,
    holds_values: bool,
    has_secret_default: bool,
}

impl Context {
    /// Where `fields=` has cut away the label or the type, the value could be a secret.
    fn of(parent: &str, members: &Map<String, Value>) -> Self {
        let keys = ["DisplayName", "PropertyName", "Name"];
        let mut labels = keys
            .iter()
            .filter_map(|key| members.get(*key)?.as_str())
            .peekable();
        let has_change = members.keys().any(|name| is_change(name));
        let kind = members
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case("Type"));
        Self {
            is_in_changes: parent.eq_ignore_ascii_case("Changes"),
            changes_secret: has_change && (labels.peek().is_none() || labels.any(is_secret_label)),
            holds_values: parent.eq_ignore_ascii_case("CustomScriptParameters")
                || is_secret_name(parent),
            has_secret_default: match kind.and_then(|(_, kind)| kind.as_str()) {
                Some(kind) => kind.eq_ignore_ascii_case("Secret"),
                None => parent.eq_ignore_ascii_case("Parameters"),
            },
        }
    }

    fn makes_secret(&self, name: &str, text: &str) -> bool {
        if is_change(name) && is_container(text) {
            // A snapshot is masked field by field, unless it is cut short or is itself the secret.
            (self.is_in_changes && self.changes_secret)
                || serde_json::from_str::<Value>(text).is_err()
        } else if is_change(name) {
            self.changes_secret && !matches!(text, "True" | "False" | "true" | "false")
        } else if name.eq_ignore_ascii_case("DefaultValue") {
            self.has_secret_default
        } else {
            self.holds_values && name.eq_ignore_ascii_case("Value")
        }
    }
}

fn is_secret_label(label: &str) -> bool {
    let words = words(label);
    is_secret_name(&words.concat())
        || words
            .last()
            .is_some_and(|last| SECRET_LABEL_WORDS.contains(&last.as_str()))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn masked(mut value: Value) -> Value {
        Masker::for_reply(&["Code"], &["hunter2"]).mask(&mut value);
        value
    }

    #[test]
    fn secrets_go_wherever_they_sit() {
        for value in [
            json!([{"Deep": {"ServiceAccountPassword": "canary"}}]),
            json!({"password": ["canary"]}),
            json!({"CustomScriptParameters": [{"Value": "canary"}]}),
            json!({"NewValue": "{\"Radius\":{\"SharedSecret\":\"canary\"}}"}),
            json!({"NewValue": "{\"Password\":\"canary"}),
            json!({"Changes": [{"DisplayName": "Service Account Password", "OldValue": "canary"}]}),
            json!({"Changes": [{"DisplayName": "Password", "OldValue": "[\"canary\"]"}]}),
            json!({"Changes": [{"OldValue": "canary"}]}),
            json!({"Changes": [{"DisplayName": "Kennwort", "PropertyName": "Password", "NewValue": "canary"}]}),
            json!({"Description": "old key: -----BEGIN RSA PRIVATE KEY-----\ncanary"}),
            json!([{"Code": "canary"}]),
            json!({"Notes": "canary", "TotpSeed": "canary"}),
            json!({"Changes": [{"DisplayName": "Notes", "OldValue": "canary"}]}),
            json!({"Description": "log in at https://bob:canary@host"}),
            json!({"Comment": "Password:\ncanary"}),
            json!({"Anything": "---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----\ncanary"}),
            json!({"-----BEGIN PRIVATE KEY-----canary": 1}),
            json!({"RemedyProperties": {"AuthenticationString": "canary"}, "IniFile": "canary"}),
            json!([{"DefaultValue": "canary", "Type": "Secret"}]),
            json!({"Parameters": [{"DefaultValue": "canary"}]}),
        ] {
            assert!(
                Masker::for_reply(&["Code"], &[]).may_apply(&value.to_string()),
                "{value}"
            );
            assert!(
                !masked(value.clone()).to_string().contains("canary"),
                "{value}"
            );
        }
    }

    #[test]
    fn flags_codes_and_prose_stay() {
        let value = json!({"HasPassword": true, "Password": null, "Secret": "", "Code": 70000,
            "DefaultValue": "5", "Parameters": [{"Type": "String", "DefaultValue": "22"}],
            "Message": "Password was changed", "Changes": [{"DisplayName": "Description", "NewValue": "db"}]});
        assert_eq!(masked(value.clone()), value);
    }

    #[test]
    fn an_echo_of_the_request_is_masked() {
        assert_eq!(
            masked(json!({"Message": "'hunter2' is weak"})),
            json!({"Message": format!("'{MASK}' is weak")})
        );
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let name = prop::sample::select(vec![
            "Name",
            "Password",
            "apikey",
            "Value",
            "NewValue",
            "Changes",
            "Parameters",
            "DefaultValue",
            "é\"\\",
        ]);
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            "(pw|[:= \"\n]|.){0,6}".prop_map(Value::from)
        ];
        leaf.prop_recursive(4, 24, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                inner
                    .clone()
                    .prop_map(|value| Value::from(value.to_string())),
                prop::collection::vec((name.clone(), inner), 0..3).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
           #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

           #[test]
           fn masking_in_the_text_gives_what_the_tree_gives(value in any_json()) {
               for text in [value.to_string(), format!("{value:#}")] {
                   if let Some(quick) = Masker::for_reply(&[], &[]).mask_in_text(&text) {
    prop_assert_eq!(quick.parse::<Value>().unwrap(), masked(value.clone()));
    }
               }
           }
       }
}
