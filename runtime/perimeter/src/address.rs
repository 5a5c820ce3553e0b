//! Addresses as people type them. No error quotes the text, which could hold a password.

use std::net::Ipv6Addr;

use url::{Host, Position, Url};

/// An appliance's `https` origin, from a name or address with an optional port.
pub fn appliance_url(typed: &str) -> Result<Url, String> {
    let text = typed.trim().trim_matches(['"', '\'']).trim();
    let url = match text.parse::<Ipv6Addr>() {
        Ok(address) => format!("https://[{address}]"),
        Err(_) if text.contains("://") => text.to_owned(),
        Err(_) => format!("https://{text}"),
    };
    let problem = match Url::parse(&url) {
        Err(_) => "the appliance's host is not usable",
        Ok(url) if url.scheme() != "https" => "an appliance speaks only https",
        Ok(url) if is_plain(&url) && url.path().trim_matches('/').is_empty() => return Ok(url),
        Ok(_) => "the appliance's host has a user, path or query",
    };
    Err(format!(
        "{problem}; give a name or address with an optional port, such as vault.example.com:443"
    ))
}

/// A whole `http` or `https` URL with no user, query or fragment. `name` is the setting's.
pub fn web_url(name: &str, text: &str) -> Result<Url, String> {
    let url = Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url));
    url.ok_or_else(|| {
        format!("{name} needs a whole http or https URL, such as https://mcp.example.com")
    })
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// The host, and the port unless it is the scheme's own.
pub fn authority(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

fn is_plain(url: &Url) -> bool {
    url.username().is_empty()
        && url.password().is_none()
        && url.query().is_none()
        && url.fragment().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_taken_as_typed() {
        for (typed, origin) in [
            ("vault.test", "https://vault.test"),
            (" HTTPS://Vault.test:443/ ", "https://vault.test"),
            ("vault.test:8443", "https://vault.test:8443"),
            ("fd00::1", "https://[fd00::1]"),
            ("[fd00::1]:8443/", "https://[fd00::1]:8443"),
        ] {
            assert_eq!(
                appliance_url(typed).unwrap().origin().ascii_serialization(),
                origin
            );
        }
    }

    #[test]
    fn anything_but_an_https_origin_is_refused_unquoted() {
        for typed in [
            "http://vault.test",
            "me:hunter2@vault.test",
            "vault.test/service/core",
            "vault test",
            "",
        ] {
            let error = appliance_url(typed).unwrap_err();
            assert!(
                error.contains("optional port") && !error.contains("hunter2"),
                "{error}"
            );
        }
    }
}
