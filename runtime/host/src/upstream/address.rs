//! `SAFEGUARD_HOST` as people type it.

use std::net::Ipv6Addr;

use anyhow::{Context, Result, ensure};
use url::Url;

/// The appliance's `https` origin. No error quotes the text, which could hold a password.
pub(super) fn safeguard_url(typed: &str) -> Result<Url> {
    let text = typed.trim().trim_matches(['"', '\'']).trim();
    let url = match text.parse::<Ipv6Addr>() {
        Ok(address) => format!("https://[{address}]"),
        Err(_) if text.contains("://") => text.to_owned(),
        Err(_) => format!("https://{text}"),
    };
    let advice = "give a name or address with an optional port, such as vault.example.com:443";
    let url = Url::parse(&url).with_context(|| format!("the appliance's host is not usable; {advice}"))?;
    ensure!(url.scheme() == "https", "an appliance speaks only https; {advice}");
    let is_bare = url.username().is_empty() && url.password().is_none() && url.query().is_none();
    ensure!(
        is_bare && url.path().trim_matches('/').is_empty(),
        "the appliance's host has a user, path or query; {advice}"
    );
    Ok(url)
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
            assert_eq!(safeguard_url(typed).unwrap().origin().ascii_serialization(), origin);
        }
    }

    #[test]
    fn anything_but_an_https_origin_is_refused_unquoted() {
        for typed in ["http://vault.test", "me:hunter2@vault.test", "vault.test/service/core", "vault test", ""] {
            let error = format!("{:#}", safeguard_url(typed).unwrap_err());
            assert!(error.contains("optional port") && !error.contains("hunter2"), "{error}");
        }
    }
}
