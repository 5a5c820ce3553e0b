//! The platform's variables. Each is taken as it is applied, so any that is left was not enforced.
//!
//! Errors name a variable and never quote its value.

use std::{collections::BTreeMap, str::FromStr};

use sallyport_perimeter::is_kubernetes_variable;

const FAMILIES: [&str; 6] = [
    "SALLYPORT_",
    "SAFEGUARD_",
    "SAFELINE_",
    "MCP_",
    "BRIDGE_",
    "RSTS_",
];

pub struct Variables(BTreeMap<String, String>);

impl Variables {
    /// Names ignore case, and a blank value counts as unset.
    pub fn new(environment: Vec<(String, String)>) -> Self {
        let all = environment
            .into_iter()
            .map(|(name, value)| (name.to_ascii_uppercase(), value.trim().to_owned()));
        let is_ours = |name: &str| FAMILIES.iter().any(|family| name.starts_with(family));
        Self(
            all.filter(|(name, value)| is_ours(name) && !value.is_empty())
                .collect(),
        )
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(&name.to_ascii_uppercase())
    }

    pub fn parsed<T: FromStr>(&mut self, name: &str, expected: &str) -> Result<Option<T>, String> {
        let parse = |text: String| {
            text.to_ascii_lowercase()
                .parse()
                .map_err(|_| format!("{name} must be {expected}"))
        };
        self.take(name).map(parse).transpose()
    }

    /// Accepts a switch of the native server only where it asks for what the edge always does.
    pub fn fixed(&mut self, name: &str, always: bool) -> Result<(), String> {
        match self.parsed::<bool>(name, "true or false")? {
            Some(value) if value != always => {
                Err(format!("at the edge {name} is always {always}; unset it"))
            }
            _ => Ok(()),
        }
    }

    pub fn refuse_the_rest(mut self) -> Result<(), String> {
        self.0.retain(|name, _| !is_kubernetes_variable(name));
        if self.0.is_empty() {
            return Ok(());
        }
        let names = Vec::from_iter(self.0.into_keys()).join(", ");
        Err(format!(
            "the edge cannot enforce {names} for this product. Check the spelling, unset it, or run the native server"
        ))
    }

    #[cfg(test)]
    pub fn of(pairs: &[(&str, &str)]) -> Self {
        Self::new(
            pairs
                .iter()
                .map(|&(name, value)| (name.into(), value.into()))
                .collect(),
        )
    }
}
