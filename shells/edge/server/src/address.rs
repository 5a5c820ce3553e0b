//! Web addresses from settings and headers, in one form that can be compared.

use std::net::IpAddr;

use http::Uri;

use crate::glue::gate::Appliance;

pub struct Address {
    pub tls: bool,
    /// In lower case; an IPv6 address keeps its brackets.
    pub host: String,
    /// Absent if it is the scheme's default.
    pub port: Option<u16>,
    /// With no final slash.
    pub path: String,
}

impl Address {
    /// An absolute `http` or `https` URL with no user, query or fragment.
    pub fn parse(url: &str) -> Option<Self> {
        if url.contains(['@', '?', '#', '\\']) {
            return None;
        }
        let uri: Uri = url.trim().parse().ok()?;
        let (tls, default_port) = match uri.scheme_str()?.to_ascii_lowercase().as_str() {
            "https" => (true, 443),
            "http" => (false, 80),
            _ => return None,
        };
        let host = uri.host().filter(|host| !host.is_empty())?;
        // `Uri` reads a port that is not a number as no port.
        let port = match uri.authority()?.as_str().strip_prefix(host)? {
            "" => default_port,
            rest => rest.strip_prefix(':')?.parse::<u16>().ok()?,
        };
        let path = uri.path().trim_end_matches('/').to_owned();
        Some(Self { tls, host: host.to_ascii_lowercase(), port: (port != default_port).then_some(port), path })
    }

    /// A name or address with an optional port, as people type it. The scheme, if given, must be `https`.
    pub fn parse_host(typed: &str) -> Option<Self> {
        let text = typed.trim().trim_matches(['"', '\'']).trim();
        let url = match text.parse::<IpAddr>() {
            Ok(IpAddr::V6(address)) => format!("https://[{address}]"),
            _ if text.contains("://") => text.to_owned(),
            _ => format!("https://{text}"),
        };
        Self::parse(&url).filter(|address| address.tls && address.path.is_empty())
    }

    pub fn is_loopback(&self) -> bool {
        let address = self.host.trim_matches(['[', ']']).parse::<IpAddr>();
        self.host == "localhost" || address.is_ok_and(|address| address.is_loopback())
    }

    pub fn has_origin_of(&self, other: &Self) -> bool {
        (self.tls, &self.host, self.port) == (other.tls, &other.host, other.port)
    }

    pub fn appliance(&self, token: &str, timeout_seconds: u32) -> Appliance {
        let authority = self.port.map_or_else(|| self.host.clone(), |port| format!("{}:{port}", self.host));
        Appliance { tls: self.tls, authority, prefix: self.path.clone(), token: token.into(), timeout_seconds }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_taken_as_typed_and_anything_more_is_refused() {
        for (typed, authority) in [
            (" HTTPS://Vault.test:443/ ", Some("vault.test")),
            ("vault.test:8443", Some("vault.test:8443")),
            ("fd00::1", Some("[fd00::1]")),
            ("[fd00::1]:8443/", Some("[fd00::1]:8443")),
            ("http://vault.test", None),
            ("me:secret@vault.test", None),
            ("vault.test/service/core", None),
            ("vault.test:https", None),
            ("", None),
        ] {
            let parsed = Address::parse_host(typed).map(|address| address.appliance("", 1).authority);
            assert_eq!(parsed.as_deref(), authority, "{typed}");
        }
    }
}
