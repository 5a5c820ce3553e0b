//! Masks secret fields in Safeguard JSON, by name and at any depth, whatever the route.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

/// What stands in for a secret. A request body that holds it is refused.
pub const MASK: &str = "[masked by Sallyport]";

const SECRET_ENDINGS: [&str; 24] = [
    "password",
    "passwords",
    "passphrase",
    "secret",
    "secrets",
    "token",
    "privatekey",
    "apikey",
    "secretkey",
    "clientkey",
    "credential",
    "credentials",
    "community",
    "base64certificatedata",
    "authorization",
    "authorization_header",
    "authenticationstring",
    // A hardware security module's configuration, which for a cloud module holds a client secret.
    "inifile",
    "connectionstring",
    "connectionfile",
    "connectionuri",
    "private_key",
    "api_key",
    "secret_key",
];
/// In an audit row's `Changes`, the words of a property's display name that make its values secret.
const SECRET_CHANGE_WORDS: [&str; 3] = ["value", "code", "parameters"];
/// Numbers under other secret-like names are counts and ids.
const NUMERIC_SECRETS: [&str; 3] = ["password", "passphrase", "secret"];
const MAX_EMBEDDING: u8 = 4;

pub(crate) fn is_secret_name(name: &str) -> bool {
    let name = name.as_bytes();
    SECRET_ENDINGS.iter().any(|ending| {
        name.len().checked_sub(ending.len()).is_some_and(|start| name[start..].eq_ignore_ascii_case(ending.as_bytes()))
    })
}

/// The lower-case words of `CamelCase`, `snake_case` or spaced text.
pub(crate) fn words(name: &str) -> impl Iterator<Item = String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for letter in name.chars() {
        if letter.is_uppercase() && after_lower {
            spaced.push(' ');
        }
        after_lower = letter.is_lowercase();
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect::<Vec<_>>().into_iter()
}

/// One pass of masking, with what it found.
#[derive(Default)]
pub(crate) struct Masker<'a> {
    /// Field names that are secret on this route only.
    pub(crate) also: &'a [&'a str],
    /// Secrets that went out with the request, in case the reply repeats them.
    pub(crate) echoes: &'a [&'a str],
    pub(crate) fields: BTreeSet<String>,
    pub(crate) values: Vec<String>,
    embedding: u8,
}

impl<'a> Masker<'a> {
    pub(crate) fn new(also: &'a [&'a str], echoes: &'a [&'a str]) -> Self {
        Self { also, echoes, ..Self::default() }
    }

    /// Whether well-formed JSON could hold anything to mask. Most replies do not, and skip being rebuilt.
    pub(crate) fn may_apply(&self, json: &str) -> bool {
        let bytes = json.as_bytes();
        let mut position = 0;
        while let Some(start) = bytes[position..].iter().position(|byte| *byte == b'"').map(|at| position + at + 1) {
            let mut end = start;
            while bytes.get(end).is_some_and(|byte| *byte != b'"') {
                end += if bytes[end] == b'\\' { 2 } else { 1 };
            }
            let (Some(text), Some(rest)) = (json.get(start..end), bytes.get(end + 1..)) else { return true };
            position = end + 1;
            let suspicious = match rest.trim_ascii_start() {
                [b':', value @ ..] => {
                    !matches!(value.trim_ascii_start(), [b'n' | b't' | b'f', ..] | [b'[', b']', ..])
                        && (text.contains('\\') || self.is_secret(text) || depends_on_context(text))
                }
                _ => text.trim_start().starts_with(['{', '[', '\\']) || holds_private_key(text),
            };
            if suspicious {
                return true;
            }
        }
        false
    }

    pub(crate) fn mask(&mut self, value: &mut Value) {
        self.walk("", value);
    }

    fn is_secret(&self, name: &str) -> bool {
        is_secret_name(name) || self.also.iter().any(|also| also.eq_ignore_ascii_case(name))
    }

    fn walk(&mut self, name: &str, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.walk(name, item)),
            Value::Object(fields) => self.walk_object(name, fields),
            Value::String(_) if self.is_secret(name) => self.hide(name, value),
            Value::Number(_) if NUMERIC_SECRETS.iter().any(|word| word.eq_ignore_ascii_case(name)) => {
                self.hide(name, value);
            }
            Value::String(text) => {
                self.mask_embedded(text);
                self.mask_echoes(name, text);
                if holds_private_key(text) {
                    self.hide(name, value);
                }
            }
            _ => {}
        }
    }

    fn walk_object(&mut self, parent: &str, fields: &mut Map<String, Value>) {
        let mut labels = ["DisplayName", "PropertyName", "Name"].iter().filter_map(|key| fields.get(*key)?.as_str());
        // With its label projected away by `fields=`, a change could be to anything.
        let secret_change = labels.next().is_none_or(is_secret_label) || labels.any(is_secret_label);
        let holds_values = parent.eq_ignore_ascii_case("CustomScriptParameters") || is_secret_name(parent);
        // With its type projected away, a platform script's parameter could be of the secret kind.
        let kind =
            fields.iter().find(|(name, _)| name.eq_ignore_ascii_case("Type")).and_then(|(_, kind)| kind.as_str());
        let secret_default =
            kind.map_or(parent.eq_ignore_ascii_case("Parameters"), |kind| kind.eq_ignore_ascii_case("Secret"));
        for (name, value) in fields {
            let in_context = match value.as_str() {
                Some(text) if is_change(name) && is_container(text) => serde_json::from_str::<Value>(text).is_err(),
                Some(text) if is_change(name) => secret_change && !matches!(text, "True" | "False" | "true" | "false"),
                Some(_) if name.eq_ignore_ascii_case("DefaultValue") => secret_default,
                Some(_) => holds_values && name.eq_ignore_ascii_case("Value"),
                None => false,
            };
            let snapshot_of_secret = is_change(name) && parent.eq_ignore_ascii_case("Changes") && secret_change;
            if in_context || (snapshot_of_secret && value.as_str().is_some_and(is_container)) {
                self.hide(name, value);
            } else {
                self.walk(name, value);
            }
        }
    }

    /// Audit snapshots and some echoes are JSON inside a string.
    fn mask_embedded(&mut self, text: &mut String) {
        if !is_container(text) {
            return;
        }
        let Ok(mut inner) = serde_json::from_str::<Value>(text) else { return };
        if self.embedding == MAX_EMBEDDING {
            MASK.clone_into(text);
            return;
        }
        let before = inner.clone();
        self.embedding += 1;
        self.walk("", &mut inner);
        self.embedding -= 1;
        if inner != before {
            *text = inner.to_string();
        }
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
        self.values.push(match std::mem::replace(value, MASK.into()) {
            Value::String(secret) => secret,
            other => other.to_string(),
        });
    }
}

/// A PEM key that someone pasted into a description or a note.
fn holds_private_key(text: &str) -> bool {
    text.contains("PRIVATE KEY-----")
}

fn is_change(name: &str) -> bool {
    name.eq_ignore_ascii_case("OldValue") || name.eq_ignore_ascii_case("NewValue")
}

fn depends_on_context(name: &str) -> bool {
    is_change(name) || name.eq_ignore_ascii_case("Value") || name.eq_ignore_ascii_case("DefaultValue")
}

fn is_container(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

fn is_secret_label(label: &str) -> bool {
    let words: Vec<_> = words(label).collect();
    is_secret_name(&words.concat()) || words.last().is_some_and(|last| SECRET_CHANGE_WORDS.contains(&last.as_str()))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn masked(mut value: Value) -> Value {
        Masker::new(&["Code"], &["hunter2"]).mask(&mut value);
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
            json!({"RemedyProperties": {"AuthenticationString": "canary"}, "IniFile": "canary"}),
            json!([{"DefaultValue": "canary", "Type": "Secret"}]),
            json!({"Parameters": [{"DefaultValue": "canary"}]}),
        ] {
            assert!(Masker::new(&["Code"], &[]).may_apply(&value.to_string()), "{value}");
            assert!(!masked(value.clone()).to_string().contains("canary"), "{value}");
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
        assert_eq!(masked(json!({"Message": "'hunter2' is weak"})), json!({"Message": format!("'{MASK}' is weak")}));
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
        let leaf = prop_oneof![Just(Value::Null), any::<bool>().prop_map(Value::from), ".{0,6}".prop_map(Value::from)];
        leaf.prop_recursive(4, 24, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                inner.clone().prop_map(|value| Value::from(value.to_string())),
                prop::collection::vec((name.clone(), inner), 0..3).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_quick_scan_never_skips_what_masking_would_change(value in any_json()) {
            for text in [value.to_string(), format!("{value:#}")] {
                prop_assert!(Masker::default().may_apply(&text) || masked(value.clone()) == value);
            }
        }
    }
}
