//! How other clients register and discover, and how other proxies forward.

use sallyport_test_support::{Era, Vault, json};

use crate::{
    JSON, ask_who, ready,
    sign_in::{Fleet, authorize, parameter},
};

const EDITOR: &str = "cursor://anysphere.cursor-mcp/oauth/callback";
const LOOPBACK: &str = "http://localhost:8787/callback";

#[test]
fn a_client_is_registered_with_those_of_its_redirects_that_are_allowed() {
    let metadata =
        json!({"redirect_uris": [EDITOR, "https://unlisted.test/callback", LOOPBACK]}).to_string();
    for (listed, expected) in [
        (String::new(), vec![LOOPBACK]),
        (format!("defaults,{EDITOR}"), vec![EDITOR, LOOPBACK]),
    ] {
        let fleet = Fleet::plain(&[("BRIDGE_ALLOWED_REDIRECTS", &listed)]);
        let registered = fleet.next().fetch("POST", "/register", &[JSON], &metadata);
        assert_eq!(
            (registered.status, &registered.json()["redirect_uris"]),
            (201, &json!(expected))
        );
        let client = registered.json()["client_id"].as_str().unwrap().to_owned();
        let to = |redirect| authorize(&client, &[("redirect_uri", redirect)]);
        assert_eq!(
            fleet
                .next()
                .fetch("GET", &to("https://unlisted.test/callback"), &[], "")
                .status,
            400
        );
        let departure = fleet.allow(&to(expected[0]));
        let back = fleet.come_back(&fleet.log_in(&departure, "operator"), &departure.cookie);
        let location = back.header("location");
        assert!(
            location.starts_with(expected[0]) && !parameter(location, "code").is_empty(),
            "{location}"
        );
    }
}

#[test]
fn a_final_star_stands_for_one_segment() {
    let fleet = Fleet::plain(&[(
        "BRIDGE_ALLOWED_REDIRECTS",
        "defaults, https://hub.test/connector/oauth/*",
    )]);
    for (redirect, status) in [
        ("https://hub.test/connector/oauth/a1_B-2", 201),
        ("https://vscode.dev/redirect", 201),
        ("https://hub.test/connector/oauth/a/b", 400),
        ("https://hub.test/connector/oauth/../a", 400),
        ("https://hub.test.other.test/connector/oauth/a", 400),
    ] {
        assert_eq!(fleet.register("Hub", redirect).status, status, "{redirect}");
    }
}

#[test]
fn a_public_path_is_served_whether_or_not_the_proxy_strips_it() {
    let vault = Vault::start();
    let server = ready(&vault, &[("MCP_PUBLIC_URL", "https://mcp.test/vault")]);
    for prefix in ["", "/vault"] {
        let mut client = sallyport_test_support::Client::http(
            &format!("{}{prefix}", server.url),
            Era::Modern,
            &vault.token("admin"),
        );
        client.get("/v4/Me", "").ok();
    }
    for path in [
        "/.well-known/oauth-authorization-server",
        "/.well-known/oauth-authorization-server/mcp",
        "/.well-known/oauth-authorization-server/vault",
        "/vault/.well-known/oauth-authorization-server",
    ] {
        assert_eq!(
            server.fetch("GET", path, &[], "").json()["issuer"],
            "https://mcp.test/vault",
            "{path}"
        );
    }
    for path in [
        "/.well-known/oauth-protected-resource/vault/mcp",
        "/vault/.well-known/oauth-protected-resource/mcp",
    ] {
        assert_eq!(
            server.fetch("GET", path, &[], "").json()["resource"],
            "https://mcp.test/vault/mcp",
            "{path}"
        );
    }
    assert_eq!(server.fetch("GET", "/vaulthealthz", &[], "").status, 404);
}

#[test]
fn a_server_with_a_seal_key_does_not_advise_login() {
    let fleet = Fleet::sealed();
    let refused = ask_who(fleet.next(), &fleet.vault.token("admin"), &[]);
    assert!(
        refused.status == 401
            && refused.body.contains("OAuth flow")
            && !refused.body.contains("login"),
        "{}",
        refused.body
    );
}
