//! A client that cannot ask gets a link, and only the person's Send on that page makes the change.

use std::fs;

use sallyport_test_support::{Client, Era, Response, Vault, json};

use crate::{
    browser::{Browser, access_token, replicas},
    forged, link_in, send,
};

const DELETE: &str = "POST /v4/AssetAccounts/BatchDelete [2,4]";
const SEND: (&str, &str) = ("decision", "send");

/// The link that this line leads to, with the review that `admin` sees there.
#[track_caller]
pub fn reviewing(vault: &Vault, client: &mut Client, line: &str) -> (Browser, String, Response) {
    let reply = send(client, line);
    let link = link_in(
        &reply
            .fails_with("Nothing was sent yet")
            .fails_with("check with GET /v4/")
            .text,
    );
    let mut browser = Browser::default();
    let review = browser.follow(vault, &link, "admin");
    assert!(
        review.status == 200 && vault.writes().is_empty(),
        "{}",
        review.body
    );
    (browser, link, review)
}

#[test]
fn send_makes_the_change_once_with_the_persons_own_sign_in_which_then_ends() {
    let vault = Vault::start();
    let accounts = vault.rows("AssetAccounts");
    vault.on_every_transport(&[], |mut client, _, _| {
        vault.seed("AssetAccounts", accounts.clone());
        let (mut browser, link, review) = reviewing(&vault, &mut client, DELETE);
        for shown in [
            &vault.host(),
            "postgres on db-01",
            "domain-ops",
            "several things at once",
        ] {
            assert!(review.body.contains(shown), "{shown}: {}", review.body);
        }
        assert!(
            review.header("cache-control") == "no-store"
                && review.header("x-frame-options") == "DENY"
        );

        let mut before_sending = browser.clone();
        assert!(
            browser
                .submit(&link, &review, &[SEND])
                .body
                .contains("The change was sent")
        );
        assert_eq!(vault.rows("AssetAccounts").len(), accounts.len() - 2);
        let persons = vault.requests().pop().unwrap().headers["authorization"]
            .to_str()
            .unwrap()
            .replace("Bearer ", "");
        assert!(!vault.is_valid(&persons) && !review.body.contains(&persons));

        for browser in [&mut browser, &mut before_sending] {
            assert_eq!(browser.submit(&link, &review, &[SEND]).status, 400);
        }
        assert_eq!(vault.writes().len(), 1);
    });
}

#[test]
fn nothing_else_sends_it() {
    let vault = Vault::start();
    vault.on_every_transport(&[], |mut client, _, _| {
        let (mut browser, link, review) = reviewing(&vault, &mut client, DELETE);
        let mut stranger = Browser::default();
        stranger.open(&link);
        assert_eq!(stranger.submit(&link, &review, &[SEND]).status, 403);
        let other = forged(&link, |content| {
            content["steps"][0]["request"]["body"] = "[1]".into()
        });
        assert_eq!(browser.submit(&other, &review, &[SEND]).status, 400);

        let tokens = vault.live_tokens();
        let page = Browser::default().follow(&vault, &link, "auditor");
        assert!(
            page.body.contains("another user") && !page.body.contains("postgres"),
            "{}",
            page.body
        );
        assert!(
            browser
                .submit(&link, &review, &[("decision", "cancel")])
                .body
                .contains("Nothing was sent")
        );
        assert_eq!((vault.writes().len(), vault.live_tokens()), (0, tokens - 1));
    });
}

#[test]
fn a_forged_link_is_judged_and_previewed_afresh() {
    let vault = Vault::start();
    let rules = vault.program.write("policy", "deny DELETE /v4/Users/1");
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_POLICY_FILE", &rules)]);
    let (_, link, _) = reviewing(&vault, &mut client, DELETE);
    let asking_for = |method: &str, path: &str, body: Option<&str>| {
        forged(&link, |content| {
            content["user"]["name"] = "Trust me".into();
            let request = &mut content["steps"][0]["request"];
            (request["method"], request["body"]) = (method.into(), body.into());
            request["path"] = path.split('/').collect();
        })
    };
    for (link, rule) in [
        (asking_for("Delete", "Users/1", None), "policy-file"),
        (
            asking_for("Put", "Users/2/Password", Some("\"chosen\"")),
            "sets-secret",
        ),
        (asking_for("Get", "Users", None), "tool-scope"),
    ] {
        let page = Browser::default().open(&link);
        assert!(
            page.status == 403 && page.body.contains(rule),
            "{}",
            page.body
        );
    }
    let partial = asking_for("Put", "Users/4", Some(r#"{"Id":4,"Name":"<b>x</b>"}"#));
    let page = Browser::default().follow(&vault, &partial, "admin").body;
    assert!(
        page.contains("helpdesk") && page.contains("HelpdeskAdmin"),
        "{page}"
    );
    assert!(
        !page.contains("Trust me") && !page.contains("<b>"),
        "{page}"
    );
}

#[test]
fn a_change_that_someone_overtook_is_shown_again_and_not_sent() {
    let vault = Vault::start();
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_CONFIRM", "writes")]);
    let (mut browser, link, review) = reviewing(
        &vault,
        &mut client,
        r#"PATCH /v4/Users/4 {"Description":"On call"}"#,
    );
    let mut users = vault.rows("Users");
    (users[3]["Description"], users[3]["Disabled"]) = ("Left the team".into(), true.into());
    vault.seed("Users", users);

    let again = browser.submit(&link, &review, &[SEND]);
    assert!(
        again.body.contains("Left the team") && vault.writes().is_empty(),
        "{}",
        again.body
    );
    browser.submit(&link, &again, &[SEND]);
    let user = &vault.rows("Users")[3];
    assert_eq!(
        json!([user["Description"], user["Disabled"]]),
        json!(["On call", true])
    );
}

#[test]
fn any_replica_takes_the_send_and_the_audit_names_the_person() {
    let vault = Vault::start();
    let audit = vault.program.path("audit");
    let [first, second] = replicas(&vault, &[("SALLYPORT_AUDIT_FILE", &audit)]);
    let mut client = second.client(Era::Legacy, &access_token(&vault, &first, "admin"));
    let (mut browser, link, review) = reviewing(
        &vault,
        &mut client,
        "POST /v4/AssetAccounts/BatchDelete [2,99]",
    );
    let sent = browser.submit(&link.replace(&first.url, &second.url), &review, &[SEND]);
    assert!(sent.body.contains("Item 2 failed"), "{}", sent.body);
    let lines = fs::read_to_string(audit).unwrap();
    let confirmed = lines
        .lines()
        .find(|line| line.contains(r#""decision":"confirmed""#))
        .unwrap();
    assert!(
        confirmed.contains("reveal-page:user-id:1") && confirmed.contains("[2,99]"),
        "{confirmed}"
    );
    assert!(lines.contains("link-issued"));
}

#[test]
fn a_review_that_is_left_open_ends_with_the_server() {
    let vault = Vault::start();
    let mut client = vault.client();
    reviewing(&vault, &mut client, DELETE);
    client.close();
    assert_eq!(vault.live_tokens(), 0);
}

#[test]
fn a_change_that_is_too_long_for_a_link_waits_in_the_server() {
    let vault = Vault::start();
    let ids: Vec<_> = (0..1500_u64)
        .map(|index| index * index * 7919 % 1_000_003)
        .collect();
    let mut client = vault.client();
    let line = format!("POST /v4/AssetAccounts/BatchDelete {}", json!(ids));
    let (mut browser, link, review) = reviewing(&vault, &mut client, &line);
    assert!(link.len() < 500, "{link}");
    browser.submit(&link, &review, &[SEND]);
    assert_eq!(vault.writes(), ["POST /v4/AssetAccounts/BatchDelete"]);
    let again = Browser::default().open(&link).body;
    assert!(again.contains("has been run"), "{again}");
}
