//! `SAFELINE_INSTANCES`: the `instances` of `config.yaml` as JSON, each token in a variable of its own.

use sallyport_perimeter::{is_loopback, web_url};
use serde::Deserialize;
use url::Url;

use crate::variables::Variables;

const TOKEN_FAMILY: &str = "SAFELINE_TOKEN";
const DEFAULT_TIMEOUT_SECONDS: u32 = 30;

/// It has no `Debug`, since it holds an administrator's token.
pub struct Instance {
    pub id: String,
    pub display_name: String,
    pub address: Url,
    pub token: String,
    pub timeout_seconds: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    id: String,
    #[serde(default)]
    display_name: String,
    base_url: String,
    token_variable: String,
    #[serde(default)]
    timeout: u32,
}

pub fn read(json: &str, variables: &mut Variables) -> Result<Vec<Instance>, String> {
    // The parser's own message could quote a token that was pasted in the wrong place.
    let entries: Vec<Entry> = serde_json::from_str(json).map_err(|error| {
        format!(
            "SAFELINE_INSTANCES, line {}, column {}: give a JSON array of objects with id, base_url and \
             token_variable, and optionally display_name and timeout. The edge can enforce no other key",
            error.line(),
            error.column()
        )
    })?;
    if entries.is_empty() {
        return Err("SAFELINE_INSTANCES is empty; list at least one instance".into());
    }
    let mut instances = Vec::new();
    for (entry, number) in entries.into_iter().zip(1..) {
        let instance = instance(entry, &instances, variables)
            .map_err(|fault| format!("SAFELINE_INSTANCES, instance {number}: {fault}"))?;
        instances.push(instance);
    }
    Ok(instances)
}

fn instance(
    entry: Entry,
    earlier: &[Instance],
    variables: &mut Variables,
) -> Result<Instance, String> {
    let id = entry.id.trim().to_owned();
    if id.is_empty() {
        return Err("id is blank".into());
    }
    let display_name = match entry.display_name.trim() {
        "" => id.clone(),
        name => name.to_owned(),
    };
    let same = |ours: &str, theirs: &str| ours.to_lowercase() == theirs.to_lowercase();
    let clashes = |other: &Instance| {
        other.id == id
            || same(&other.display_name, &display_name)
            || same(&other.id, &display_name)
            || same(&other.display_name, &id)
    };
    if earlier.iter().any(clashes) {
        return Err(
            "its id or display_name could be taken for an earlier instance's; rename one".into(),
        );
    }
    let address = web_url("base_url", &entry.base_url)
        .ok()
        .filter(|url| url.scheme() == "https" || is_loopback(url))
        .ok_or("base_url must be an https URL with no user, query or fragment")?;
    // Any other name would let this setting send one of the platform's unrelated secrets to an address.
    let name = entry.token_variable.trim();
    if !name.starts_with(TOKEN_FAMILY) {
        return Err(format!(
            "token_variable must be the name of a variable that starts with {TOKEN_FAMILY}"
        ));
    }
    let token = (variables
        .take(name)
        .filter(|token| token.bytes().all(|byte| byte.is_ascii_graphic())))
    .ok_or_else(|| {
        format!("set {name} to the API token, and use that variable for this instance alone")
    })?;
    let timeout_seconds = if entry.timeout == 0 {
        DEFAULT_TIMEOUT_SECONDS
    } else {
        entry.timeout
    };
    Ok(Instance {
        id,
        display_name,
        address,
        token,
        timeout_seconds,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_faulty_instance_is_named_and_no_value_is_quoted() {
        for (key, value, fault) in [
            ("display_name", "Second", None),
            ("display_name", "A", Some("earlier instance")),
            ("base_url", "http://127.0.0.1:9443/waf/", None),
            ("base_url", "http://waf.test", Some("https")),
            ("base_url", "https://me:hunter2@waf.test", Some("no user")),
            ("token_variable", "hunter2", Some("starts with")),
            (
                "token_variable",
                "SAFELINE_TOKEN_A",
                Some("this instance alone"),
            ),
            ("cert_sha256", "00", Some("no other key")),
            ("timeout", "hunter2", Some("JSON array")),
        ] {
            let mut entries = json!([
                {"id": "a", "base_url": "https://a.test", "token_variable": "SAFELINE_TOKEN_A"},
                {"id": "b", "base_url": "https://b.test", "token_variable": "SAFELINE_TOKEN_B"},
            ]);
            entries[1][key] = value.into();
            let mut variables =
                Variables::of(&[("SAFELINE_TOKEN_A", "one"), ("SAFELINE_TOKEN_B", "two")]);
            let error = read(&entries.to_string(), &mut variables)
                .err()
                .unwrap_or_default();
            assert!(
                fault.map_or(error.is_empty(), |fault| error.contains(fault)),
                "{key}={value}: {error}"
            );
            assert!(!error.contains("hunter2"), "{error}");
        }
    }
}
