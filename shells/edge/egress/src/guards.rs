//! From the operator's variables to the policy.

use std::sync::Arc;

use sallyport_gate::Seal;
use sallyport_policy::{Credentials, Guards, Policy, parse_choice};
use sallyport_product_safeguard::{self as safeguard, Safeguard};
use sallyport_product_safeline::{self as safeline, SafeLine};
use serde_json::Value;

use crate::bindings::gate::{self, Product};

const NO_PAGE: &str = "SALLYPORT_CREDENTIALS=link needs a sign-in page, which the edge lacks. \
    Use `off` or `inline`, or run the native server";

#[derive(Clone)]
pub struct Configured {
    pub policy: Arc<Policy>,
    /// Without one, nothing can be confirmed.
    pub seal: Option<Arc<Seal>>,
}

/// With the tool component's settings.
pub fn configure(product: Product) -> Result<(Configured, Value), String> {
    match product {
        Product::Safeguard(words) => for_safeguard(words),
        Product::Safeline(words) => for_safeline(words),
    }
}

fn for_safeguard(words: gate::Safeguard) -> Result<(Configured, Value), String> {
    let defaults = Guards::default();
    let rules = |text: &str| safeguard::parse_rules(text).map_err(|fault| fault.to_string());
    let guards = Guards {
        access: read("SALLYPORT_ACCESS", words.access, parse_choice)?.unwrap_or(defaults.access),
        credentials: read("SALLYPORT_CREDENTIALS", words.credentials, parse_choice)?
            .unwrap_or(Credentials::Off),
        confirm: read("SALLYPORT_CONFIRM", words.confirm, parse_choice)?
            .unwrap_or(defaults.confirm),
        rules: read("SALLYPORT_POLICY", words.rules, rules)?
            .unwrap_or(defaults.rules)
            .set_by("SALLYPORT_POLICY"),
    };
    if guards.credentials == Credentials::Link {
        return Err(NO_PAGE.into());
    }
    let keys = |text: &str| {
        Seal::parse(text)
            .map(Arc::new)
            .map_err(|fault| fault.to_string())
    };
    let seal = read("SALLYPORT_SEAL_KEY", words.seal_key, keys)?;
    let settings = safeguard::tool_settings(
        &guards,
        serde_json::from_str(&words.thresholds).unwrap_or_default(),
    );
    let policy = Arc::new(Policy {
        product: Box::new(Safeguard::default()),
        guards,
    });
    Ok((Configured { policy, seal }, settings))
}

fn for_safeline(
    gate::Safeline {
        instances,
        mut tools,
    }: gate::Safeline,
) -> Result<(Configured, Value), String> {
    let known = safeline::TOOLS.map(|(name, _)| name);
    if !tools.iter().all(|tool| known.contains(&tool.as_str())) {
        return Err(format!("SAFELINE_TOOLS: use any of: {}", known.join(", ")));
    }
    if tools.is_empty() {
        tools.push(safeline::DEFAULT_TOOL.into());
    }
    let names = instances
        .iter()
        .map(|(id, name)| (id.as_str(), name.as_str()));
    let settings = safeline::tool_settings(names, &tools);
    let guards = Guards {
        credentials: Credentials::Off,
        ..Guards::default()
    };
    let policy = Arc::new(Policy {
        product: Box::new(SafeLine { tools }),
        guards,
    });
    Ok((Configured { policy, seal: None }, settings))
}

fn read<T>(
    name: &str,
    value: Option<String>,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<T>, String> {
    value
        .map(|text| parse(&text).map_err(|fix| format!("{name}: {fix}")))
        .transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_off_unless_they_are_inline_by_name() {
        for (word, expected) in [
            (None, Some(Credentials::Off)),
            (Some("inline"), Some(Credentials::Inline)),
            (Some("link"), None),
            (Some("of"), None),
        ] {
            let words = gate::Safeguard {
                access: None,
                credentials: word.map(str::to_owned),
                confirm: None,
                rules: None,
                seal_key: None,
                thresholds: "{}".into(),
            };
            let chosen = for_safeguard(words)
                .ok()
                .map(|(configured, _)| configured.policy.guards.credentials);
            assert_eq!(chosen, expected, "{word:?}");
        }
    }
}
