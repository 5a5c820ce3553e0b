//! Where a request came from and which name it used, believing proxies only as far as they are trusted.

use std::net::{IpAddr, SocketAddr};

use http::{HeaderMap, header};
use ipnet::IpNet;
use url::Url;

use crate::{
    address::{appliance_url, is_loopback, web_url},
    variables::list,
};

const MAX_HOPS: usize = 2;

/// The operator's word on names and proxies, as the variables spell it.
#[derive(Default)]
pub struct Lists<'a> {
    pub public_url: Option<&'a str>,
    pub allowed_hosts: Option<&'a str>,
    pub allowed_origins: Option<&'a str>,
    pub trusted_proxies: Option<&'a str>,
}

#[derive(Default)]
pub struct Perimeter {
    public_url: Option<Url>,
    /// Each name with its port, if one was given.
    allowed_hosts: Vec<(String, Option<u16>)>,
    allowed_origins: Vec<Url>,
    /// Beside loopback and the private IPv4 ranges.
    trusted_proxies: Vec<IpNet>,
}

/// What a listener of our own knows of a connection.
#[derive(Clone, Copy)]
pub struct Socket {
    pub peer: IpAddr,
    /// The connection arrived at a loopback address.
    pub is_loopback: bool,
    pub is_tls: bool,
}

pub struct Peer {
    pub address: IpAddr,
    /// With no final slash.
    pub public_url: String,
}

/// Answered with HTTP 403.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denial {
    Host,
    Origin,
}

impl Denial {
    /// The word in metrics.
    pub fn rule(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::Origin => "origin",
        }
    }

    pub fn text(self) -> &'static str {
        match self {
            Self::Host => {
                "This Host is not allowed. An operator can list it in SALLYPORT_ALLOWED_HOSTS.\n"
            }
            Self::Origin => {
                "This Origin is not allowed. An operator can list it in SALLYPORT_ALLOWED_ORIGINS.\n"
            }
        }
    }
}

impl Perimeter {
    /// The error names the variable at fault.
    pub fn parse(lists: &Lists<'_>) -> Result<Self, String> {
        let range = |text: &str| {
            text.parse().map_err(|_| {
                format!("BRIDGE_TRUSTED_PROXIES: `{text}` is not a range such as 100.64.0.0/10")
            })
        };
        Ok(Self {
            public_url: lists
                .public_url
                .map(|url| web_url("MCP_PUBLIC_URL", url))
                .transpose()?,
            allowed_hosts: list(lists.allowed_hosts)
                .map(parse_host)
                .collect::<Result<_, _>>()?,
            allowed_origins: list(lists.allowed_origins)
                .map(parse_origin)
                .collect::<Result<_, _>>()?,
            trusted_proxies: list(lists.trusted_proxies)
                .map(range)
                .collect::<Result<_, _>>()?,
        })
    }

    /// Refuses a name that is not ours, as after DNS rebinding.
    pub fn check_host(&self, host: &str) -> Result<(), Denial> {
        let is_ours = ["http", "https"]
            .iter()
            .filter_map(|scheme| origin(scheme, host))
            .any(|url| self.is_ours(&url));
        if is_ours { Ok(()) } else { Err(Denial::Host) }
    }

    /// Refuses a web page that may not call `/mcp`. `host` is the name that the request used.
    pub fn check_origin(&self, host: &str, headers: &HeaderMap) -> Result<(), Denial> {
        let is_local_server = origin("http", host).is_some_and(|url| is_loopback(&url));
        let is_allowed = |page: Url| {
            let mut listed = self.allowed_origins.iter().chain(&self.public_url);
            (is_local_server && is_loopback(&page))
                || listed.any(|ours| ours.origin() == page.origin())
        };
        let mut pages = headers
            .get_all(header::ORIGIN)
            .iter()
            .map(|line| Url::parse(line.to_str().ok()?).ok());
        if pages.all(|page| page.is_some_and(is_allowed)) {
            Ok(())
        } else {
            Err(Denial::Origin)
        }
    }

    /// A request's target without the public URL's path, which some proxies strip and others pass on.
    pub fn local_target<'a>(&self, target: &'a str) -> &'a str {
        let prefix = self
            .public_url
            .as_ref()
            .map_or("", |url| url.path().trim_end_matches('/'));
        target
            .strip_prefix(prefix)
            .filter(|rest| rest.starts_with('/'))
            .unwrap_or(target)
    }

    /// Whether the operator listed this origin, so that its pages may read responses.
    pub fn lists_origin(&self, origin: &str) -> bool {
        Url::parse(origin).is_ok_and(|url| {
            self.allowed_origins
                .iter()
                .any(|listed| listed.origin() == url.origin())
        })
    }

    /// Checks the host, and believes proxies as far as they are trusted.
    pub fn peer(&self, socket: Socket, host: &str, headers: &HeaderMap) -> Result<Peer, Denial> {
        let has_no_names = self.public_url.is_none() && self.allowed_hosts.is_empty();
        // A server on a network that was told no name cannot know its own.
        if !has_no_names || socket.is_loopback {
            self.check_host(host)?;
        }
        let (address, hops) = self.client_address(socket.peer, headers);
        let said = |name| forwarded(headers, name).into_iter().take(hops).next_back();
        let scheme = match said("x-forwarded-proto") {
            Some(scheme @ ("http" | "https")) => scheme,
            _ if socket.is_tls => "https",
            _ => "http",
        };
        let forwarded_host =
            said("x-forwarded-host").filter(|host| has_no_names || self.check_host(host).is_ok());
        let named = forwarded_host
            .and_then(|host| origin(scheme, host))
            .or(origin(scheme, host));
        let url = self.public_url.clone().or(named).ok_or(Denial::Host)?;
        Ok(Peer {
            address,
            public_url: url.as_str().trim_end_matches('/').to_owned(),
        })
    }

    /// With the number of trusted proxies that the request passed.
    fn client_address(&self, peer: IpAddr, headers: &HeaderMap) -> (IpAddr, usize) {
        let chain = forwarded(headers, "x-forwarded-for");
        let parse = |text: &&str| {
            text.parse()
                .ok()
                .or_else(|| Some(text.parse::<SocketAddr>().ok()?.ip()))
        };
        let (mut address, mut hops) = (peer, 0);
        while hops < MAX_HOPS && self.trusts(address) && (hops == 0 || hops < chain.len()) {
            let next: Option<IpAddr> = chain.get(hops).and_then(parse);
            hops += 1;
            let Some(next) = next else { break };
            address = next.to_canonical();
        }
        (address, hops)
    }

    fn is_ours(&self, url: &Url) -> bool {
        let is_listed = |(name, port): &(String, Option<u16>)| {
            url.host_str() == Some(name) && (port.is_none() || *port == url.port_or_known_default())
        };
        // A proxy in front may listen on another port than this server.
        let is_public = self
            .public_url
            .as_ref()
            .is_some_and(|ours| ours.host() == url.host());
        is_loopback(url) || is_public || self.allowed_hosts.iter().any(is_listed)
    }

    fn trusts(&self, address: IpAddr) -> bool {
        address.is_loopback()
            || matches!(address, IpAddr::V4(address) if address.is_private())
            || self
                .trusted_proxies
                .iter()
                .any(|range| range.contains(&address))
    }
}

fn parse_host(typed: &str) -> Result<(String, Option<u16>), String> {
    let url = appliance_url(typed).ok().filter(|_| !typed.contains('*'));
    let url = url.ok_or("SALLYPORT_ALLOWED_HOSTS holds something that is not a host name; give names such as mcp.example.com")?;
    // A URL forgets its scheme's own port.
    let port = url.port().or(typed.ends_with(":443").then_some(443));
    Ok((url.host_str().unwrap_or_default().to_owned(), port))
}

fn parse_origin(typed: &str) -> Result<Url, String> {
    let url = web_url("SALLYPORT_ALLOWED_ORIGINS", typed)?;
    if url.path() == "/" {
        Ok(url)
    } else {
        Err("SALLYPORT_ALLOWED_ORIGINS: an origin has no path".into())
    }
}

/// A header's entries, nearest proxy first.
fn forwarded<'a>(headers: &'a HeaderMap, name: &str) -> Vec<&'a str> {
    let lines = headers
        .get_all(name)
        .into_iter()
        .rev()
        .filter_map(|line| line.to_str().ok());
    lines
        .flat_map(|line| line.rsplit(','))
        .map(str::trim)
        .take(MAX_HOPS)
        .collect()
}

fn origin(scheme: &str, host: &str) -> Option<Url> {
    let is_plain = host
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte));
    Url::parse(&format!("{scheme}://{host}"))
        .ok()
        .filter(|_| is_plain)
}
