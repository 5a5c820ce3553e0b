//! How this server names itself to clients: RFC 9728, RFC 8414 and RFC 8707.

use serde_json::{Value, json};
use url::Url;

use super::fault::Fault;
use crate::page::params::Params;

/// The well-known document at `path`, if there is one.
pub(super) fn document(path: &str, public_url: &str) -> Option<Value> {
    let name = path.strip_prefix("/.well-known/")?;
    let (name, subject) = name.split_at(name.find('/').unwrap_or(name.len()));
    // If the public URL has a path, clients put that after the well-known name.
    let public = Url::parse(public_url).ok()?;
    let subject = subject
        .strip_prefix(public.path().trim_end_matches('/'))
        .unwrap_or(subject);
    match (name, subject.trim_end_matches('/')) {
        ("oauth-protected-resource", endpoint @ ("" | "/mcp")) => Some(json!({
            "resource": format!("{public_url}{endpoint}"),
            "authorization_servers": [public_url],
            "bearer_methods_supported": ["header"],
            "resource_signing_alg_values_supported": ["RS256"],
        })),
        ("oauth-authorization-server", "" | "/mcp") => Some(json!({
            "issuer": public_url,
            "authorization_endpoint": format!("{public_url}/authorize"),
            "token_endpoint": format!("{public_url}/token"),
            "registration_endpoint": format!("{public_url}/register"),
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none"],
            "authorization_response_iss_parameter_supported": true,
        })),
        _ => None,
    }
}

/// Each `resource` must be this server. Clients of MCP 2025-03-26 send none.
pub(super) fn check_resource(params: &Params, public_url: &str) -> Result<(), Fault> {
    let normal = |text: &str| {
        Url::parse(text)
            .ok()
            .map(|url| url.as_str().trim_end_matches('/').to_owned())
    };
    let ours = [normal(public_url), normal(&format!("{public_url}/mcp"))];
    if params
        .all("resource")
        .map(normal)
        .all(|resource| resource.is_some() && ours.contains(&resource))
    {
        return Ok(());
    }
    Err(Fault::new(
        "invalid_target",
        format!("resource must be {public_url}/mcp. Give the client that URL."),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_resource_is_this_server_however_it_is_spelt() {
        for (query, accepted) in [
            ("", true),
            ("resource=https://mcp.example", true),
            ("resource=https://mcp.example/", true),
            ("resource=HTTPS://MCP.example:443/mcp", true),
            ("resource=https://mcp.example/other", false),
            ("resource=https://mcp.example.net/mcp", false),
            ("resource=https://mcp.example&resource=mcp", false),
        ] {
            let checked = check_resource(&Params::parse(query.as_bytes()), "https://mcp.example");
            assert_eq!(checked.is_ok(), accepted, "{query}");
        }
    }

    #[test]
    fn resource_metadata_names_the_url_that_it_was_asked_about() {
        for (public_url, suffix, expected) in [
            ("https://a.example", "", Some("https://a.example")),
            ("https://a.example", "/mcp", Some("https://a.example/mcp")),
            (
                "https://a.example/vault",
                "/vault/mcp",
                Some("https://a.example/vault/mcp"),
            ),
            ("https://a.example", "/other", None),
        ] {
            let found = document(
                &format!("/.well-known/oauth-protected-resource{suffix}"),
                public_url,
            );
            assert_eq!(
                found.as_ref().and_then(|found| found["resource"].as_str()),
                expected,
                "{public_url} {suffix}"
            );
        }
    }
}
