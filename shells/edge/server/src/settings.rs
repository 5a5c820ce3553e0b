//! What the operator asked for. A setting that is unknown, or that the edge cannot enforce, is an error.

use std::num::NonZeroU32;

use sallyport_perimeter::{Lists, Perimeter, appliance_url, authority, is_loopback, list, web_url};
use serde_json::{Map, Value};
use url::Url;

use crate::{
    bindings::gate,
    instances::{self, Instance},
    variables::Variables,
};

const NEEDS_DIGEST: &str = "set MCP_AUTH_TOKEN_SHA256 to the 64 hex digits of `token_hash` in the file that \
    `sallyport safeline auth init` writes; at the edge SafeLine is never served without a client token";

pub struct Settings {
    pub product: Product,
    pub perimeter: Perimeter,
}

pub enum Product {
    Safeguard {
        address: Url,
        choices: gate::Safeguard,
    },
    SafeLine {
        instances: Vec<Instance>,
        tools: Vec<String>,
        client_token_sha256: [u8; 32],
    },
}

impl Settings {
    pub fn read(mut variables: Variables) -> Result<Self, String> {
        let product = match (
            variables.take("SAFEGUARD_HOST"),
            variables.take("SAFELINE_INSTANCES"),
        ) {
            (Some(host), None) => safeguard(&host, &mut variables)?,
            (None, Some(instances)) => safeline(&instances, &mut variables)?,
            _ => return Err("set exactly one of SAFEGUARD_HOST and SAFELINE_INSTANCES".into()),
        };
        let [public_url, hosts, origins] = [
            "MCP_PUBLIC_URL",
            "SALLYPORT_ALLOWED_HOSTS",
            "SALLYPORT_ALLOWED_ORIGINS",
        ]
        .map(|name| variables.take(name));
        let perimeter = Perimeter::parse(&Lists {
            public_url: public_url.as_deref(),
            allowed_hosts: hosts.as_deref(),
            allowed_origins: origins.as_deref(),
            trusted_proxies: None,
        })?;
        variables.refuse_the_rest()?;
        Ok(Self { product, perimeter })
    }
}

impl Product {
    pub fn max_message_bytes(&self) -> usize {
        match self {
            Self::Safeguard { .. } => sallyport_product_safeguard::WIRE.max_message_bytes,
            Self::SafeLine { .. } => sallyport_product_safeline::WIRE.max_message_bytes,
        }
    }
}

fn safeguard(host: &str, variables: &mut Variables) -> Result<Product, String> {
    // For a platform that takes no private CA, a neighbour on loopback can open the TLS connection.
    let neighbour = web_url("SAFEGUARD_HOST", host)
        .ok()
        .filter(|url| is_loopback(url) && url.path() == "/");
    let address = neighbour
        .map_or_else(|| appliance_url(host), Ok)
        .map_err(|fix| format!("SAFEGUARD_HOST: {fix}"))?;
    variables.fixed("BRIDGE_DISABLED", true)?;
    variables.fixed("SAFEGUARD_IGNORE_SSL", false)?;
    let mut thresholds = Map::from_iter([("appliance".to_owned(), authority(&address).into())]);
    for (name, key) in [
        ("Safeguard__MaxResultsBeforeTruncation", "maxResults"),
        ("Safeguard__MaxResponseChars", "maxResponseChars"),
        ("Safeguard__DefaultLimit", "defaultLimit"),
    ] {
        if let Some(number) = variables.parsed::<NonZeroU32>(name, "a whole number above 0")? {
            thresholds.insert(key.into(), number.get().into());
        }
    }
    if let Some(inject) = variables.parsed::<bool>("Safeguard__AutoInjectLimit", "true or false")? {
        thresholds.insert("autoInjectLimit".into(), inject.into());
    }
    let choices = gate::Safeguard {
        access: variables.take("SALLYPORT_ACCESS"),
        credentials: variables.take("SALLYPORT_CREDENTIALS"),
        confirm: variables.take("SALLYPORT_CONFIRM"),
        rules: variables.take("SALLYPORT_POLICY"),
        seal_key: variables.take("SALLYPORT_SEAL_KEY"),
        thresholds: Value::Object(thresholds).to_string(),
    };
    Ok(Product::Safeguard { address, choices })
}

fn safeline(instances: &str, variables: &mut Variables) -> Result<Product, String> {
    let instances = instances::read(instances, variables)?;
    variables.fixed("MCP_AUTH_ENABLED", true)?;
    let mut client_token_sha256 = [0; 32];
    let digest = variables.take("MCP_AUTH_TOKEN_SHA256").unwrap_or_default();
    hex::decode_to_slice(digest, &mut client_token_sha256).map_err(|_| NEEDS_DIGEST)?;
    let tools = list(variables.take("SAFELINE_TOOLS").as_deref())
        .map(str::to_owned)
        .collect();
    Ok(Product::SafeLine {
        instances,
        tools,
        client_token_sha256,
    })
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub const SAFEGUARD: &[(&str, &str)] = &[("SAFEGUARD_HOST", "vault.test")];
    pub const CLIENT_TOKEN: &str = "slmcp_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8";
    pub const SAFELINE: &[(&str, &str)] = &[
        (
            "SAFELINE_INSTANCES",
            r#"[{"id":"a","base_url":"https://waf.test","token_variable":"SAFELINE_TOKEN"}]"#,
        ),
        ("SAFELINE_TOKEN", "admin"),
        (
            "MCP_AUTH_TOKEN_SHA256",
            "f69de20b0a3991c3b1d89a14344ea074ab7c217abd8c51f80844924e4c0f821d",
        ),
    ];

    pub fn settings(base: &[(&str, &str)], more: &[(&str, &str)]) -> Result<Settings, String> {
        Settings::read(Variables::of(&[base, more].concat()))
    }

    #[test]
    fn a_setting_that_cannot_be_enforced_stops_the_server_and_is_named() {
        for (base, name, value, serves) in [
            (SAFEGUARD, "SALLYPORT_ACCESS", "read-only", true),
            (SAFEGUARD, "Safeguard__DefaultLimit", "20", true),
            (SAFEGUARD, "BRIDGE_DISABLED", "True", true),
            (SAFEGUARD, "SALLYPORT_AUDIT_FILE", " ", true),
            (SAFEGUARD, "PATH", "/bin", true),
            (SAFEGUARD, "SALLYPORT_SERVICE_HOST", "10.0.0.1", true),
            (SAFEGUARD, "SALLYPORT_AUDIT_FILE", "audit.jsonl", false),
            (SAFEGUARD, "SALLYPORT_ACESS", "read-only", false),
            (SAFEGUARD, "SAFEGUARD_HOST", "http://127.0.0.1:8443", true),
            (SAFEGUARD, "SAFEGUARD_HOST", "http://vault.test", false),
            (SAFEGUARD, "SAFEGUARD_CERT_SHA256", "00", false),
            (SAFEGUARD, "SAFEGUARD_IGNORE_SSL", "true", false),
            (SAFEGUARD, "Safeguard__DefaultLimit", "0", false),
            (SAFEGUARD, "SAFELINE_INSTANCES", "[]", false),
            (SAFELINE, "MCP_AUTH_ENABLED", "true", true),
            (SAFELINE, "MCP_AUTH_ENABLED", "false", false),
            (SAFELINE, "MCP_AUTH_TOKEN_SHA256", "", false),
            (SAFELINE, "SALLYPORT_POLICY", "deny * /**", false),
            (SAFELINE, "SALLYPORT_ALLOWED_ORIGINS", "*", false),
        ] {
            // The platform gives each name once.
            let base: Vec<_> = base
                .iter()
                .copied()
                .filter(|(other, _)| *other != name)
                .collect();
            let error = settings(&base, &[(name, value)])
                .err()
                .unwrap_or_default()
                .to_uppercase();
            assert_eq!(error.is_empty(), serves, "{name}={value}: {error}");
            assert!(
                serves || error.contains(&name.to_uppercase()),
                "{name}={value}: {error}"
            );
        }
    }
}
