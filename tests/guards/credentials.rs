//! `SALLYPORT_CREDENTIALS`: who gets to see a credential, and who may choose one.

use sallyport_test_support::{CANARY, Client, Era, Value, Vault, json};

use crate::{
    RETRIEVE, assert_refused, assert_sent,
    browser::{Browser, access_token, replicas},
    forged, open_request, password_history, tools,
};

const LINK: (&str, &str) = ("SALLYPORT_CREDENTIALS", "link");

fn link(client: &mut Client, arguments: Value) -> String {
    let reply = client.call(RETRIEVE, arguments);
    assert!(!reply.result.to_string().contains(CANARY));
    crate::link_in(reply.ok())
}

#[test]
fn inline_puts_the_secret_in_the_users_block_alone() {
    let vault = Vault::start();
    vault.on_every_transport(&[crate::INLINE], |mut client, _, _| {
        let result = client.call(RETRIEVE, password_history()).result;
        let blocks = result["content"].as_array().unwrap().iter();
        let blocks: Vec<_> = blocks
            .map(|it| {
                json!([
                    it["annotations"]["audience"],
                    it.to_string().contains(CANARY)
                ])
            })
            .collect();
        assert_eq!(
            blocks,
            [json!([["assistant"], false]), json!([["user"], true])]
        );
        assert_eq!(result.get("structuredContent"), None);
    });
}

#[test]
fn off_releases_nothing_whatever_the_policy_file_allows() {
    let vault = Vault::start();
    let rules = vault
        .program
        .write("policy", "allow GET /v4/AssetAccounts/*/Passwords");
    vault.on_every_transport(
        &[
            ("SALLYPORT_CREDENTIALS", "off"),
            ("SALLYPORT_POLICY_FILE", &rules),
        ],
        |mut client, _, _| {
            assert!(!tools(&mut client).contains(&"RetrieveCredential".into()));
            client
                .call(RETRIEVE, password_history())
                .fails_with("rule `credentials-off`");
            assert_eq!(vault.routes(), [""; 0]);
            assert_refused(
                &vault,
                &mut client,
                "GET /v4/AssetAccounts/1/Passwords",
                "credentials-off",
            );
        },
    );
}

#[test]
fn under_link_and_off_the_agent_chooses_no_secret_unless_a_rule_allows_it() {
    let vault = Vault::start();
    let rules = vault
        .program
        .write("policy", "allow PUT /v4/AssetAccounts/11/Password");
    for mode in ["link", "off"] {
        let variables = [
            ("SALLYPORT_CREDENTIALS", mode),
            ("SALLYPORT_POLICY_FILE", &rules),
        ];
        vault.on_every_transport(&variables, |mut client, _, _| {
            for line in [
                r#"PUT /v4/AssetAccounts/1/Password "chosen-by-agent""#,
                r#"PUT /v4/Users/2/Password "chosen-by-agent""#,
                r#"POST /v4/Assets {"ConnectionProperties":{"serviceaccountpassword":"chosen-by-agent"}}"#,
                r#"POST /v4/Users/BatchCreate [{"Name":"a"},{"Name":"b","Password":"chosen-by-agent"}]"#,
                r#"POST /v4/Users {"Name":"a","Password":12345678}"#,
                r#"PUT /v4/Unheard/1/Password "chosen-by-agent""#,
            ] {
                let reply = assert_refused(&vault, &mut client, line, "sets-secret");
                assert!(reply.text.contains("ChangePassword") && !reply.text.contains("chosen-by-agent"), "{line}");
            }
            assert_sent(&vault, &mut client, r#"PUT /v4/AssetAccounts/11/Password "chosen-by-agent""#);
            assert_sent(&vault, &mut client, r#"POST /v4/Unheard {"Name":"a","Password":null}"#);
            assert_sent(
                &vault,
                &mut client,
                r#"POST /v4/Unheard {"Name":"a","Password":"chosen-by-agent","Password":""}"#,
            );
            assert!(!vault.requests().last().unwrap().body.contains("chosen-by-agent"));
        });
    }
    assert_sent(
        &vault,
        &mut vault.stdio(Era::Modern, &[crate::INLINE]),
        r#"PUT /v4/AssetAccounts/1/Password "chosen-by-agent""#,
    );
}

#[test]
fn a_link_fetches_nothing_until_the_person_signs_in_and_then_ends_that_sign_in() {
    let vault = Vault::start();
    let arguments = open_request(&mut vault.client());
    let check_out = format!(
        "POST /v4/AccessRequests/{}/CheckOutPassword",
        arguments["accessRequestId"].as_str().unwrap()
    );
    vault.on_every_transport(&[LINK], |mut client, _, _| {
        let link = link(&mut client, arguments.clone());
        assert!(link.starts_with("http://127.0.0.1:"), "{link}");
        let seen_by_agent = Browser::default().open(&link);
        assert!(seen_by_agent.status == 200 && !seen_by_agent.body.contains(CANARY));
        assert_eq!(vault.writes(), [""; 0]);

        let (mut browser, agents) = (
            Browser::default(),
            vault.requests()[0].headers["authorization"].clone(),
        );
        let back = browser.sign_in(&vault, &link, "admin");
        assert_eq!(
            Browser::default().open(&back).status,
            400,
            "the code is of no use without the cookie"
        );
        let page = browser.open(&back);
        assert!(
            page.body.contains(&format!(" hidden>{CANARY}")),
            "{}",
            page.body
        );
        assert!(page.header("cache-control").contains("no-store"));
        assert!(
            page.header("content-security-policy")
                .contains("default-src 'none'")
        );
        assert_eq!(vault.writes(), [check_out.as_str()]);

        let persons = &vault.requests().pop().unwrap().headers["authorization"];
        assert_ne!(persons, agents);
        assert!(!vault.is_valid(persons.to_str().unwrap().strip_prefix("Bearer ").unwrap()));
        assert!(!browser.open(&back).body.contains(CANARY));
    });
}

#[test]
fn a_link_is_offered_by_url_elicitation() {
    let vault = Vault::start();
    let server = vault.http(&[LINK]);
    for client in [
        vault.stdio(Era::Modern, &[LINK]),
        server.client(Era::Modern, &vault.token("admin")),
    ] {
        let mut client = client.with_person(|_| json!({"action": "accept"}));
        let link = link(&mut client, password_history());
        assert_eq!(
            (&client.questions[0]["mode"], &client.questions[0]["url"]),
            (&json!("url"), &json!(link))
        );
    }
}

#[test]
fn a_link_shows_nothing_to_another_user() {
    let vault = Vault::start();
    vault.on_every_transport(&[LINK], |mut client, _, _| {
        let (link, mut browser) = (link(&mut client, password_history()), Browser::default());
        let tokens = vault.live_tokens();
        let back = browser.sign_in(&vault, &link, "auditor");
        let page = browser.open(&back);
        assert!(
            page.status == 403 && page.body.contains("another user"),
            "{}",
            page.body
        );
        assert!(
            vault
                .routes()
                .iter()
                .all(|route| !route.ends_with("/Passwords"))
        );
        assert_eq!(vault.live_tokens(), tokens);
    });
}

#[test]
fn a_forged_link_meets_the_policy_again() {
    let vault = Vault::start();
    let rules = vault
        .program
        .write("policy", "deny GET /v4/AssetAccounts/2/Passwords");
    vault.on_every_transport(
        &[LINK, ("SALLYPORT_POLICY_FILE", &rules)],
        |mut client, _, _| {
            let link = link(&mut client, password_history());
            vault.clear();
            for (method, path, rule) in [
                ("Get", "AssetAccounts/2/Passwords", "policy-file"),
                ("Delete", "Users/6", "tool-scope"),
                ("Get", "Backups/1/Download", "never"),
                ("Get", "AssetAccounts/../Passwords", "path"),
            ] {
                let page = Browser::default().open(&forged(&link, |content| {
                    content["steps"][0]["request"]["method"] = method.into();
                    content["steps"][0]["request"]["path"] = path.split('/').collect();
                }));
                assert!(
                    page.status == 403 && page.body.contains(rule) && !page.body.contains("csrf"),
                    "{}",
                    page.body
                );
            }
            assert_eq!(vault.routes(), [""; 0]);
        },
    );
}

#[test]
fn any_replica_finishes_a_reveal() {
    let vault = Vault::start();
    let [first, second] = replicas(&vault, &[LINK]);
    let token = access_token(&vault, &first, "admin");
    let link = link(&mut second.client(Era::Modern, &token), password_history());
    let mut browser = Browser::default();
    let back = browser.sign_in(&vault, &link, "admin");
    assert!(
        back.starts_with(&format!("{}/authorize/callback?", first.url)),
        "{back}"
    );
    assert!(
        browser
            .open(&back.replace(&first.url, &second.url))
            .body
            .contains(CANARY)
    );
}

#[test]
fn with_no_setting_a_credential_goes_by_link_and_the_web_client_is_named() {
    let vault = Vault::start();
    vault.on_every_transport(&[], |mut client, _, _| {
        let reply = client.call(RETRIEVE, password_history());
        assert!(
            reply.ok().contains("/reveal?") && reply.text.contains("web client"),
            "{}",
            reply.text
        );
        assert_eq!(vault.routes(), ["GET /v4/Me", "GET /v4/AssetAccounts/1"]);
    });
}

#[test]
fn the_pages_port_can_be_fixed() {
    let vault = Vault::start();
    let address = format!("127.0.0.1:{}", sallyport_test_support::free_port());
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_PAGE_LISTEN", &address)]);
    let link = link(&mut client, password_history());
    assert!(
        link.starts_with(&format!("http://{address}/reveal?")),
        "{link}"
    );
    assert_eq!(Browser::default().open(&link).status, 200);
}

#[test]
fn call_serves_its_link_and_waits_for_it() {
    let vault = Vault::start();
    let arguments = password_history().to_string();
    let mut process = vault
        .as_user("admin")
        .args(&["call", "RetrieveCredential", &arguments])
        .start();
    process.await_log("/reveal?");
    let (link, mut browser) = (crate::link_in(&process.log()), Browser::default());
    let back = browser.sign_in(&vault, &link, "admin");
    assert!(browser.open(&back).body.contains(CANARY));
    assert_eq!((process.wait(), vault.live_tokens()), (Some(0), 0));
    assert!(!process.log().contains(CANARY));
}

#[test]
fn a_link_that_no_tool_could_have_issued_is_refused() {
    let vault = Vault::start();
    let mut client = vault.client();
    let link = link(&mut client, password_history());
    for (part, value) in [
        ("query", json!([["filter", "Id eq 1"]])),
        ("body", json!(r#"{"a":1}"#)),
    ] {
        let page = Browser::default().open(&forged(&link, |content| {
            content["steps"][0]["request"][part] = value
        }));
        assert!(
            page.status == 403 && !page.body.contains("csrf"),
            "{part}: {}",
            page.body
        );
    }
}

#[test]
fn a_checkout_whose_reply_breaks_off_has_an_unknown_outcome() {
    use sallyport_test_support::{Fault, FaultKind};
    let vault = Vault::start();
    let mut client = vault.client();
    let arguments = open_request(&mut client);
    let (link, mut browser) = (link(&mut client, arguments), Browser::default());
    let back = browser.sign_in(&vault, &link, "admin");
    vault.inject(Fault::on("/CheckOutPassword", 1, FaultKind::CutShort));
    let page = browser.open(&back);
    assert!(page.body.contains("Outcome unknown"), "{}", page.body);
}
