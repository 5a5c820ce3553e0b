//! Which names and origins the server answers to, and how far it believes proxies.

use sallyport_test_support::{HttpServer, Vault};

use crate::{ask_who, ready};

const METADATA: &str = "/.well-known/oauth-authorization-server";

fn issuer(server: &HttpServer, headers: &[(&str, &str)]) -> String {
    server.fetch("GET", METADATA, headers, "").json()["issuer"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn a_host_must_be_loopback_the_public_urls_or_listed() {
    let vault = Vault::start();
    let plain = ready(&vault, &[]);
    let named = ready(
        &vault,
        &[
            ("MCP_PUBLIC_URL", "https://mcp.test"),
            ("SALLYPORT_ALLOWED_HOSTS", "a.test, b.test"),
        ],
    );
    let bearer = vault.token("admin");
    for (server, host, status) in [
        (&plain, "localhost:9", 200),
        (&plain, "[::1]", 200),
        (&plain, "rebound.test", 403),
        (&plain, "localhost.rebound.test", 403),
        (&named, "mcp.test", 200),
        (&named, "B.test:8443", 200),
        (&named, "127.0.0.1", 200),
        (&named, "c.test", 403),
    ] {
        vault.clear();
        let headers = [("host", host)];
        assert_eq!(ask_who(server, &bearer, &headers).status, status, "{host}");
        assert_eq!(vault.received().len(), usize::from(status == 200), "{host}");
        assert_eq!(
            server.fetch("GET", METADATA, &headers, "").status,
            status,
            "{host}"
        );
        assert_eq!(
            server.fetch("GET", "/healthz", &headers, "").status,
            200,
            "{host}"
        );
    }
}

#[test]
fn an_origin_must_be_loopback_the_public_urls_or_listed_and_only_a_listed_one_gets_cors() {
    let vault = Vault::start();
    let variables = [
        ("MCP_PUBLIC_URL", "https://mcp.test"),
        ("SALLYPORT_ALLOWED_ORIGINS", "https://app.test"),
    ];
    let server = ready(&vault, &variables);
    for (origin, status, is_shared) in [
        ("https://app.test", 200, true),
        ("https://mcp.test", 200, false),
        ("http://localhost:6274", 200, false),
        ("http://app.test", 403, false),
        ("https://app.test:8443", 403, false),
        ("https://other.test", 403, false),
        ("null", 403, false),
    ] {
        vault.clear();
        let response = ask_who(&server, &vault.token("admin"), &[("origin", origin)]);
        assert_eq!(response.status, status, "{origin}");
        assert_eq!(
            response.header("access-control-allow-origin") == origin,
            is_shared,
            "{origin}"
        );
        assert_eq!(
            vault.received().len(),
            usize::from(status == 200),
            "{origin}"
        );
    }
    let listed = [("origin", "https://app.test")];
    assert_eq!(server.fetch("OPTIONS", "/mcp", &listed, "").status, 204);
    assert!(
        ask_who(&server, "", &listed)
            .header("access-control-expose-headers")
            .contains("WWW-Authenticate")
    );
}

#[test]
fn a_trusted_proxy_names_the_public_url_for_at_most_two_hops() {
    let vault = Vault::start();
    let server = ready(
        &vault,
        &[("BRIDGE_TRUSTED_PROXIES", "100.64.0.0/10, fd00::/8")],
    );
    for (chain, hosts, expected) in [
        ("198.51.100.1", "near.test", "https://near.test"),
        (
            "192.0.2.1, 198.51.100.1",
            "forged.test, near.test",
            "https://near.test",
        ),
        (
            "198.51.100.1, 10.0.0.2",
            "far.test, near.test",
            "https://far.test",
        ),
        (
            "198.51.100.1, 100.64.0.2",
            "far.test, near.test",
            "https://far.test",
        ),
        (
            "198.51.100.1, fd00::2",
            "far.test, near.test",
            "https://far.test",
        ),
        (
            "198.51.100.1, 10.0.0.3, 10.0.0.2",
            "third.test, far.test, near.test",
            "https://far.test",
        ),
        ("198.51.100.1", "near.test/\"x", "https://localhost"),
    ] {
        let headers = [
            ("host", "localhost"),
            ("x-forwarded-for", chain),
            ("x-forwarded-host", hosts),
            ("x-forwarded-proto", "https"),
        ];
        assert_eq!(issuer(&server, &headers), expected, "{chain}; {hosts}");
    }
}

#[test]
fn no_forwarded_header_overrides_the_operators_names() {
    let vault = Vault::start();
    let forged = [
        ("host", "mcp.test"),
        ("x-forwarded-host", "forged.test"),
        ("x-forwarded-proto", "http"),
    ];
    for (variable, expected) in [
        (("MCP_PUBLIC_URL", "https://mcp.test/"), "https://mcp.test"),
        (("SALLYPORT_ALLOWED_HOSTS", "mcp.test"), "http://mcp.test"),
    ] {
        let server = ready(&vault, &[variable]);
        assert_eq!(issuer(&server, &forged), expected);
        assert!(
            ask_who(&server, "", &forged)
                .header("www-authenticate")
                .contains(&format!("\"{expected}/.well"))
        );
    }
}
