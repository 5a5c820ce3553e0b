//! What the operator asked for. A setting that is unknown, or that the edge cannot enforce, is an error.

use std::num::NonZeroU32;

use serde_json::{Map, Value};

use crate::{
    address::Address,
    glue::gate::Guards,
    instances::{self, Instance},
    variables::Variables,
};

const NEEDS_DIGEST: &str = "set MCP_AUTH_TOKEN_SHA256 to the 64 hex digits of `token_hash` in the file that \
    `sallyport safeline auth init` writes; at the edge SafeLine is never served without a client token";

pub struct Settings {
    pub product: Product,
    /// The names that clients may use, beside loopback.
    pub hosts: Vec<Address>,
    pub origins: Vec<Address>,
}

pub enum Product {
    Safeguard {
        address: Address,
        guards: Guards,
        /// The limits on replies that are set, under the tool component's names.
        thresholds: Map<String, Value>,
    },
    SafeLine {
        instances: Vec<Instance>,
        tools: Vec<String>,
        client_token_sha256: [u8; 32],
    },
}

impl Settings {
    pub fn read(mut variables: Variables) -> Result<Self, String> {
        let product = match (variables.take("SAFEGUARD_HOST"), variables.take("SAFELINE_INSTANCES")) {
            (Some(host), None) => safeguard(&host, &mut variables)?,
            (None, Some(instances)) => safeline(&instances, &mut variables)?,
            _ => return Err("set exactly one of SAFEGUARD_HOST and SAFELINE_INSTANCES".into()),
        };
        let mut addresses = |name: &str, parse: fn(&str) -> Option<Address>, example: &str| {
            let parsed: Option<Vec<_>> = variables.list(name).iter().map(|text| parse(text)).collect();
            parsed.ok_or_else(|| format!("{name} is not usable; write it like {example}"))
        };
        let mut hosts = addresses("SALLYPORT_ALLOWED_HOSTS", Address::parse_host, "a.example.com,b.example.com:8443")?;
        let mut origins = addresses("SALLYPORT_ALLOWED_ORIGINS", Address::parse, "https://app.example.com")?;
        for public in addresses("MCP_PUBLIC_URL", Address::parse, "https://mcp.example.com")? {
            // A proxy in front may listen on another port than this server.
            hosts.push(Address { tls: true, host: public.host.clone(), port: None, path: String::new() });
            origins.push(public);
        }
        variables.refuse_the_rest()?;
        Ok(Self { product, hosts, origins })
    }
}

fn safeguard(host: &str, variables: &mut Variables) -> Result<Product, String> {
    let address = Address::parse_host(host)
        .ok_or("SAFEGUARD_HOST must be a name or address with an optional port, such as vault.example.com:443")?;
    variables.fixed("BRIDGE_DISABLED", true)?;
    variables.fixed("SAFEGUARD_IGNORE_SSL", false)?;
    let guards = Guards {
        access: variables.take("SALLYPORT_ACCESS").unwrap_or_default(),
        credentials: variables.take("SALLYPORT_CREDENTIALS").unwrap_or_default(),
        confirm: variables.take("SALLYPORT_CONFIRM").unwrap_or_default(),
        rules: variables.take("SALLYPORT_POLICY").unwrap_or_default(),
    };
    let mut thresholds = Map::new();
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
    Ok(Product::Safeguard { address, guards, thresholds })
}

fn safeline(instances: &str, variables: &mut Variables) -> Result<Product, String> {
    let instances = instances::read(instances, variables)?;
    variables.fixed("MCP_AUTH_ENABLED", true)?;
    let mut client_token_sha256 = [0; 32];
    let digest = variables.take("MCP_AUTH_TOKEN_SHA256").unwrap_or_default();
    hex::decode_to_slice(digest, &mut client_token_sha256).map_err(|_| NEEDS_DIGEST)?;
    let mut tools = variables.list("SAFELINE_TOOLS");
    if tools.is_empty() {
        tools.push("get_attack_events".into());
    }
    Ok(Product::SafeLine { instances, tools, client_token_sha256 })
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub const SAFEGUARD: &[(&str, &str)] = &[("SAFEGUARD_HOST", "vault.test")];
    pub const CLIENT_TOKEN: &str = "slmcp_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8";
    pub const SAFELINE: &[(&str, &str)] = &[
        ("SAFELINE_INSTANCES", r#"[{"id":"a","base_url":"https://waf.test","token_variable":"SAFELINE_TOKEN"}]"#),
        ("SAFELINE_TOKEN", "admin"),
        ("MCP_AUTH_TOKEN_SHA256", "f69de20b0a3991c3b1d89a14344ea074ab7c217abd8c51f80844924e4c0f821d"),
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
            (SAFEGUARD, "SALLYPORT_AUDIT_FILE", "audit.jsonl", false),
            (SAFEGUARD, "SALLYPORT_ACESS", "read-only", false),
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
            let base: Vec<_> = base.iter().copied().filter(|(other, _)| *other != name).collect();
            let error = settings(&base, &[(name, value)]).err().unwrap_or_default().to_uppercase();
            assert_eq!(error.is_empty(), serves, "{name}={value}: {error}");
            assert!(serves || error.contains(&name.to_uppercase()), "{name}={value}: {error}");
        }
    }
}
