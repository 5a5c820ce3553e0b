//! Addresses, hosts and ids as people paste them. The console would match none of those, and answer with no rows.
//!
//! Each error completes a sentence that starts with the argument's name.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;

const ONE_ONLY: &str = "takes one value; make a call for each";

/// Reports write `203.0.113[.]9`, so that nobody clicks it.
fn refanged(text: &str) -> String {
    let text = text.trim_matches(['"', '\'', '`', '<', '>']);
    text.replace("[.]", ".")
        .replace("(.)", ".")
        .replace("[:]", ":")
        .to_lowercase()
}

pub fn address(text: &str) -> Option<IpAddr> {
    let padded = || {
        let octets: Vec<u8> = text
            .split('.')
            .map(|part| part.parse().ok())
            .collect::<Option<_>>()?;
        <[u8; 4]>::try_from(octets).ok().map(IpAddr::from)
    };
    let address = text
        .trim_matches(['[', ']'])
        .parse()
        .ok()
        .or_else(|| Some(text.parse::<SocketAddr>().ok()?.ip()))
        .or_else(padded);
    address.map(|address| address.to_canonical())
}

/// An address is the network of itself alone.
pub fn network(text: &str) -> Option<IpNet> {
    address(text).map(IpNet::from).or_else(|| text.parse().ok())
}

/// `may_be_part` also takes the start of an address, as v2 does.
pub fn ip(text: &str, may_be_part: bool) -> Result<String, &'static str> {
    let text = refanged(text);
    match address(&text) {
        Some(address) => Ok(address.to_string()),
        None if text.contains([',', ';', ' ']) => Err(ONE_ONLY),
        None if text.parse::<IpNet>().is_ok() => Ok(text),
        None if may_be_part
            && text
                .bytes()
                .all(|byte| byte.is_ascii_hexdigit() || b".:".contains(&byte)) =>
        {
            Ok(text)
        }
        None => Err("must be an IP address, or a range such as 203.0.113.0/24"),
    }
}

pub fn host(text: &str) -> Result<String, &'static str> {
    let text = refanged(text);
    let after_scheme = text
        .split_once("://")
        .map_or(text.as_str(), |(_, rest)| rest);
    match without_port(
        after_scheme
            .split(['/', '?', '#'])
            .next()
            .unwrap_or_default(),
    ) {
        host if host.contains([',', ';', ' ']) => Err(ONE_ONLY),
        host if host.is_empty() || host.contains('@') => {
            Err("must be a host name, such as shop.example.com")
        }
        host => Ok(host.to_owned()),
    }
}

pub fn without_port(authority: &str) -> &str {
    let split = authority.rsplit_once(':').filter(|(host, port)| {
        port.parse::<u16>().is_ok() && (!host.contains(':') || host.ends_with(']'))
    });
    split
        .map_or(authority, |(host, _)| host)
        .trim_end_matches('.')
}

/// A block page shows it as `ID: …`.
pub fn event_id(text: &str) -> Result<String, &'static str> {
    let is_label = |label: &str| {
        label
            .trim()
            .trim_end_matches([':', '：', '='])
            .trim_end()
            .to_ascii_lowercase()
            .ends_with("id")
    };
    let id = match text.rsplit_once([':', '：', '=', ' ']) {
        Some((label, id)) if is_label(label) => id,
        _ => text,
    };
    let id = id.trim_matches(['"', '\'', '`']);
    let is_id = (1..=128).contains(&id.len())
        && id
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    let is_hex = id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    match is_id {
        true if is_hex => Ok(id.to_ascii_lowercase()),
        true => Ok(id.to_owned()),
        false => Err(
            "must be up to 128 letters, digits, `_` and `-`; copy it from a record or a block page",
        ),
    }
}
