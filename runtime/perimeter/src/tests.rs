//! Who gets in, and what is believed of a request.

use http::{HeaderMap, header};
use sha2::{Digest, Sha256};

use crate::{
    Denial, Lists, Perimeter, Socket, authority, has_digest, is_kubernetes_variable, list, web_url,
};

fn headers(lines: &[(&'static str, &str)]) -> HeaderMap {
    lines
        .iter()
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect()
}

fn socket(peer: &str) -> Socket {
    Socket {
        peer: peer.parse().unwrap(),
        is_loopback: false,
        is_tls: false,
    }
}

#[test]
fn only_listed_hosts_and_origins_get_in() {
    let lists = Lists {
        public_url: Some("https://mcp.test/"),
        allowed_hosts: Some("any.test, one.test:8443, tls.test:443"),
        ..Lists::default()
    };
    let perimeter = Perimeter::parse(&lists).unwrap();
    for (host, page, expected) in [
        ("MCP.test:8080", None, Ok(())),
        ("any.test:1", None, Ok(())),
        ("one.test:8443", None, Ok(())),
        ("tls.test", None, Ok(())),
        ("mcp.test", Some("https://mcp.test:443"), Ok(())),
        ("[::1]:8080", Some("http://localhost:6274"), Ok(())),
        ("other.test", None, Err(Denial::Host)),
        ("one.test:8444", None, Err(Denial::Host)),
        ("one.test", None, Err(Denial::Host)),
        ("tls.test:8443", None, Err(Denial::Host)),
        ("mcp.test", Some("http://mcp.test"), Err(Denial::Origin)),
        ("mcp.test", Some("http://localhost"), Err(Denial::Origin)),
        ("127.0.0.1", Some("null"), Err(Denial::Origin)),
    ] {
        let headers = page
            .iter()
            .map(|page| (header::ORIGIN, page.parse().unwrap()))
            .collect();
        assert_eq!(
            perimeter
                .check_host(host)
                .and(perimeter.check_origin(host, &headers)),
            expected,
            "{host} {page:?}"
        );
    }
}

#[test]
fn forwarded_headers_count_for_two_trusted_hops() {
    for (peer, chain, hosts, expected) in [
        (
            "203.0.113.9",
            "198.51.100.1",
            "a.test",
            ("203.0.113.9", "http://mcp.test"),
        ),
        (
            "10.0.0.1",
            "198.51.100.1",
            "a.test",
            ("198.51.100.1", "https://a.test"),
        ),
        (
            "10.0.0.1",
            "10.9.9.9, 198.51.100.1",
            "forged.test, a.test",
            ("198.51.100.1", "https://a.test"),
        ),
        (
            "10.0.0.1",
            "192.0.2.7, 10.0.0.3, 10.0.0.2",
            "c.test, b.test, a.test",
            ("10.0.0.3", "https://b.test"),
        ),
        ("10.0.0.1", "", "a.test/x", ("10.0.0.1", "https://mcp.test")),
    ] {
        let headers = [
            ("x-forwarded-for", chain),
            ("x-forwarded-host", hosts),
            ("x-forwarded-proto", "https"),
        ];
        let headers = headers
            .into_iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        let socket = Socket {
            peer: peer.parse().unwrap(),
            is_loopback: false,
            is_tls: false,
        };
        let seen = Perimeter::default()
            .peer(socket, "mcp.test", &headers)
            .unwrap();
        assert_eq!(
            (seen.address.to_string().as_str(), seen.public_url.as_str()),
            expected
        );
    }
}

#[test]
fn a_name_is_checked_once_one_is_set_or_on_loopback() {
    let named = Lists {
        allowed_hosts: Some("mcp.test"),
        ..Lists::default()
    };
    let public = Lists {
        public_url: Some("https://mcp.test"),
        ..Lists::default()
    };
    for (lists, is_loopback, expected) in [
        (&Lists::default(), false, None),
        (&Lists::default(), true, Some(Denial::Host)),
        (&named, false, Some(Denial::Host)),
        (&public, false, Some(Denial::Host)),
    ] {
        let socket = Socket {
            is_loopback,
            ..socket("203.0.113.9")
        };
        assert_eq!(
            Perimeter::parse(lists)
                .unwrap()
                .peer(socket, "evil.test", &HeaderMap::new())
                .err(),
            expected
        );
    }
}

#[test]
fn a_proxy_is_believed_only_if_it_is_trusted_and_names_one_of_ours() {
    let lists = Lists {
        allowed_hosts: Some("mcp.test,b.test"),
        trusted_proxies: Some("100.64.0.0/10"),
        ..Lists::default()
    };
    let perimeter = Perimeter::parse(&lists).unwrap();
    for (peer, is_tls, chain, host, expected) in [
        (
            "100.64.0.1",
            false,
            "192.0.2.7:80",
            "b.test",
            "192.0.2.7 http://b.test",
        ),
        (
            "127.0.0.1",
            true,
            "192.0.2.7",
            "evil.test",
            "192.0.2.7 https://mcp.test",
        ),
        (
            "10.0.0.1",
            false,
            "10.0.0.2",
            "evil.test, b.test",
            "10.0.0.2 http://b.test",
        ),
        (
            "192.0.2.1",
            false,
            "192.0.2.7",
            "b.test",
            "192.0.2.1 http://mcp.test",
        ),
    ] {
        let headers = headers(&[("x-forwarded-for", chain), ("x-forwarded-host", host)]);
        let seen = perimeter
            .peer(
                Socket {
                    is_tls,
                    ..socket(peer)
                },
                "mcp.test",
                &headers,
            )
            .unwrap();
        assert_eq!(format!("{} {}", seen.address, seen.public_url), expected);
    }
    let seen = perimeter.peer(
        socket("10.0.0.1"),
        "mcp.test",
        &headers(&[("x-forwarded-proto", "https")]),
    );
    assert_eq!(seen.unwrap().public_url, "https://mcp.test");
}

#[test]
fn only_a_listed_origin_reads_responses() {
    let with_origins = |origins| {
        Perimeter::parse(&Lists {
            allowed_origins: Some(origins),
            ..Lists::default()
        })
    };
    let perimeter = with_origins("https://app.test").unwrap();
    assert!(
        perimeter.lists_origin("https://app.test:443")
            && !perimeter.lists_origin("https://other.test")
    );
    assert!(with_origins("https://app.test/page").is_err());
    assert!(
        Perimeter::parse(&Lists {
            allowed_hosts: Some("*.test"),
            ..Lists::default()
        })
        .is_err()
    );
    let remote = headers(&[("origin", "https://evil.test")]);
    assert_eq!(
        perimeter.check_origin("localhost", &remote),
        Err(Denial::Origin)
    );
    for (denial, rule, setting) in [
        (Denial::Host, "host", "_HOSTS"),
        (Denial::Origin, "origin", "_ORIGINS"),
    ] {
        assert!(denial.rule() == rule && denial.text().contains(setting));
    }
}

#[test]
fn the_public_urls_path_is_taken_off_a_target() {
    let perimeter = Perimeter::parse(&Lists {
        public_url: Some("https://a.test/vault/"),
        ..Lists::default()
    })
    .unwrap();
    assert_eq!(
        ["/vault/mcp", "/mcp", "/vaulted"].map(|target| perimeter.local_target(target)),
        ["/mcp", "/mcp", "/vaulted"]
    );
}

#[test]
fn a_web_url_is_whole_and_plain() {
    assert_eq!(
        authority(&web_url("URL", " http://a.test:81/b").unwrap()),
        "a.test:81"
    );
    for text in [
        "a.test",
        "ftp://a.test",
        "http://me@a.test",
        "http://:pw@a.test",
        "http://a.test?b",
        "http://a.test#b",
    ] {
        assert!(web_url("URL", text).is_err(), "{text}");
    }
}

#[test]
fn only_the_right_token_has_the_digest() {
    let has = |line| {
        has_digest(
            &headers(&[("authorization", line)]),
            &Sha256::digest("abc").into(),
        )
    };
    assert!(has("Bearer abc") && !has("Bearer abd") && !has("abc"));
}

#[test]
fn variables_are_read_as_people_and_platforms_set_them() {
    assert_eq!(Vec::from_iter(list(Some(" a,, b "))), ["a", "b"]);
    for name in [
        "A_PORT",
        "A_PORT_80_TCP",
        "A_SERVICE_HOST",
        "A_SERVICE_PORT_HTTP",
    ] {
        assert!(is_kubernetes_variable(name), "{name}");
    }
    assert!(!is_kubernetes_variable("A_PORT_NAME"));
}
