//! `"$ask"`: the person types a secret on the page, and it reaches the appliance only.

use std::fs;

use sallyport_test_support::{Era, Vault, json};

use crate::{
    INLINE, UNCONFIRMED, answer_once, approval::reviewing, assert_refused, browser::Browser,
    link_in, send,
};

const TYPED: &str = "typed \"by\" the person & é";
const SET_PASSWORD: &str = r#"PUT /v4/AssetAccounts/1/Password "$ask""#;

fn sending(secret: &str) -> [(&str, &str); 2] {
    [("decision", "send"), ("secret-0", secret)]
}

#[test]
fn the_value_reaches_the_appliance_and_nothing_else() {
    let vault = Vault::start();
    let audit = vault.program.path("audit");
    let variables = [
        ("SALLYPORT_AUDIT_FILE", audit.as_str()),
        ("SALLYPORT_LOG_LEVEL", "trace"),
    ];
    let mut client = vault.stdio(Era::Legacy, &variables);
    let connection = json!({"ServiceAccountName": "svc", "ServiceAccountPassword": "$ask"});
    let asset = json!({"Name": "new", "PlatformId": 1, "ConnectionProperties": connection});
    for (line, label) in [
        (SET_PASSWORD.to_owned(), ">Password<"),
        (
            format!("POST /v4/Assets {asset}"),
            ">Service account password<",
        ),
        (
            format!(
                "PATCH /v4/Assets/1 {}",
                json!({"ConnectionProperties": connection})
            ),
            ">Service account password<",
        ),
    ] {
        vault.clear();
        let (mut browser, link, review) = reviewing(&vault, &mut client, &line);
        assert!(review.body.contains(label), "{}", review.body);
        let page = browser.submit(&link, &review, &sending(TYPED));
        assert!(page.body.contains("The change was sent"), "{}", page.body);
        let sent = vault.requests().pop().unwrap().body;
        assert!(
            sent.contains(&json!(TYPED).to_string()) && !sent.contains("$ask"),
            "{sent}"
        );
    }
    assert!(!client.get("/v4/Assets", "").ok().contains("the person"));
    let (log, audit) = (client.close(), fs::read_to_string(audit).unwrap());
    assert!(!log.contains("the person &") && !audit.contains("the person &"));
    assert_eq!(audit.matches("secret-typed").count(), 3);
}

#[test]
fn the_word_itself_is_never_sent_whatever_the_settings_or_the_client() {
    let vault = Vault::start();
    for variables in [
        &[][..],
        &[INLINE, UNCONFIRMED],
        &[("SALLYPORT_CREDENTIALS", "off")],
    ] {
        vault.on_every_transport(variables, |client, _, _| {
            let mut client = client.with_person(crate::yes);
            send(&mut client, SET_PASSWORD).fails_with("/reveal?");
            client
                .execute("PUT", "/v4/Users/2/Password", json!({"body": "$ask"}))
                .fails_with("/reveal?");
            assert_eq!(vault.writes(), [""; 0]);
        });
    }
}

#[test]
fn it_stands_only_for_a_secret_and_lifts_no_rule() {
    let vault = Vault::start();
    let mut client = vault.client();
    assert_refused(
        &vault,
        &mut client,
        r#"PATCH /v4/Users/4 {"Description":"$ask"}"#,
        "malformed",
    );
    let both = r#"POST /v4/Unheard {"Password":"$ask","Passphrase":"chosen"}"#;
    assert_refused(&vault, &mut client, both, "sets-secret").fails_with("$ask");
    let mut reader = vault.stdio(Era::Modern, &[("SALLYPORT_ACCESS", "read-only")]);
    assert_refused(&vault, &mut reader, SET_PASSWORD, "access");
}

#[test]
fn an_empty_or_rejected_value_is_asked_for_again() {
    let vault = Vault::start();
    let mut client = vault.client();
    let (mut browser, link, review) = reviewing(&vault, &mut client, SET_PASSWORD);
    let again = browser.submit(&link, &review, &sending(""));
    assert!(
        again.body.contains("fill in every field") && vault.writes().is_empty(),
        "{}",
        again.body
    );

    answer_once(
        &vault,
        "/1/Password",
        400,
        "application/json",
        json!({"Message": "'hunter2' is too weak."}),
    );
    let again = browser.submit(&link, &again, &sending("hunter2"));
    assert!(
        again.body.contains("too weak") && !again.body.contains("hunter2"),
        "{}",
        again.body
    );
    assert!(
        browser
            .submit(&link, &again, &sending(TYPED))
            .body
            .contains("The change was sent")
    );
}

#[test]
fn call_waits_for_the_value() {
    let vault = Vault::start();
    let arguments =
        json!({"method": "PUT", "path": "/v4/AssetAccounts/1/Password", "body": "$ask"});
    let mut process = vault
        .as_user("admin")
        .args(&["call", "Execute", &arguments.to_string()])
        .start();
    process.await_log("/reveal?");
    let (link, mut browser) = (link_in(&process.log()), Browser::default());
    let review = browser.follow(&vault, &link, "admin");
    assert_eq!(browser.submit(&link, &review, &sending(TYPED)).status, 200);
    assert_eq!(
        (process.wait(), vault.writes().len(), vault.live_tokens()),
        (Some(0), 1, 0)
    );
}
