//! Where a request came from and which name it used, believing proxies only as far as they are trusted.

use std::net::{IpAddr, SocketAddr};

use http::{HeaderMap, header};
use ipnet::IpNet;
use url::{Host, Url};

const MAX_HOPS: usize = 2;

#[derive(Clone, Copy)]
pub(crate) struct Socket {
    pub peer: IpAddr,
    /// The connection arrived at a loopback address.
    pub is_loopback: bool,
    pub is_tls: bool,
}

/// The operator's word on names and proxies.
#[derive(Default)]
pub struct Perimeter {
    pub public_url: Option<Url>,
    /// Host names, on any port.
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<Url>,
    /// Beside loopback and the private IPv4 ranges.
    pub trusted_proxies: Vec<IpNet>,
}

pub(crate) struct Peer {
    pub address: IpAddr,
    /// With no final slash.
    pub public_url: String,
}

impl Perimeter {
    /// None if the request names a host that is not ours, as after DNS rebinding.
    pub(crate) fn peer(&self, socket: Socket, headers: &HeaderMap) -> Option<Peer> {
        let scheme = if socket.is_tls { "https" } else { "http" };
        let named = origin(scheme, headers.get(header::HOST)?.to_str().ok()?)?;
        let is_unnamed = self.public_url.is_none() && self.allowed_hosts.is_empty();
        if !(self.is_ours(&named) || (is_unnamed && !socket.is_loopback)) {
            return None;
        }
        let chain = forwarded(headers, "x-forwarded-for");
        let (mut address, mut hops) = (socket.peer, 0);
        while hops < MAX_HOPS && self.trusts(address) && (hops == 0 || hops < chain.len()) {
            let next = chain
                .get(hops)
                .and_then(|text| text.parse().ok().or_else(|| Some(text.parse::<SocketAddr>().ok()?.ip())));
            hops += 1;
            let Some(next) = next else { break };
            address = next.to_canonical();
        }
        let said = |name| forwarded(headers, name).into_iter().take(hops).next_back();
        let scheme = said("x-forwarded-proto").filter(|scheme| matches!(*scheme, "http" | "https")).unwrap_or(scheme);
        let url = said("x-forwarded-host")
            .and_then(|host| origin(scheme, host))
            .filter(|url| is_unnamed || self.is_ours(url));
        let url =
            self.public_url.clone().or(url).or_else(|| origin(scheme, headers.get(header::HOST)?.to_str().ok()?))?;
        Some(Peer { address, public_url: url.as_str().trim_end_matches('/').to_owned() })
    }

    /// Whether a page at this origin may call `/mcp`.
    pub(crate) fn admits_origin(&self, origin: &str) -> bool {
        let is_ours = |url: Url| is_loopback(&url) || self.public_url.iter().any(|ours| ours.origin() == url.origin());
        self.lists_origin(origin) || Url::parse(origin).is_ok_and(is_ours)
    }

    pub(crate) fn lists_origin(&self, origin: &str) -> bool {
        Url::parse(origin).is_ok_and(|url| self.allowed_origins.iter().any(|listed| listed.origin() == url.origin()))
    }

    fn is_ours(&self, url: &Url) -> bool {
        let name = url.host_str().unwrap_or_default();
        is_loopback(url)
            || self.public_url.as_ref().is_some_and(|ours| ours.host() == url.host())
            || self.allowed_hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(name))
    }

    fn trusts(&self, address: IpAddr) -> bool {
        address.is_loopback()
            || matches!(address, IpAddr::V4(address) if address.is_private())
            || self.trusted_proxies.iter().any(|range| range.contains(&address))
    }
}

/// A header's entries, nearest proxy first.
fn forwarded<'a>(headers: &'a HeaderMap, name: &str) -> Vec<&'a str> {
    let lines = headers.get_all(name).into_iter().rev().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.rsplit(',')).map(str::trim).take(MAX_HOPS).collect()
}

fn origin(scheme: &str, host: &str) -> Option<Url> {
    let is_plain = host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte));
    Url::parse(&format!("{scheme}://{host}")).ok().filter(|_| is_plain)
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forwarded_headers_count_for_two_trusted_hops() {
        for (peer, chain, hosts, expected) in [
            ("203.0.113.9", "198.51.100.1", "a.test", ("203.0.113.9", "http://mcp.test")),
            ("10.0.0.1", "198.51.100.1", "a.test", ("198.51.100.1", "https://a.test")),
            ("10.0.0.1", "10.9.9.9, 198.51.100.1", "forged.test, a.test", ("198.51.100.1", "https://a.test")),
            ("10.0.0.1", "192.0.2.7, 10.0.0.3, 10.0.0.2", "c.test, b.test, a.test", ("10.0.0.3", "https://b.test")),
            ("10.0.0.1", "", "a.test/x", ("10.0.0.1", "https://mcp.test")),
        ] {
            let headers = [
                ("host", "mcp.test"),
                ("x-forwarded-for", chain),
                ("x-forwarded-host", hosts),
                ("x-forwarded-proto", "https"),
            ];
            let headers =
                headers.into_iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            let socket = Socket { peer: peer.parse().unwrap(), is_loopback: false, is_tls: false };
            let seen = Perimeter::default().peer(socket, &headers).unwrap();
            assert_eq!((seen.address.to_string().as_str(), seen.public_url.as_str()), expected);
        }
    }
}
