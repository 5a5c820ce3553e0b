//! What the page shows of a credential, and when there is none to show.

use sallyport_test_support::{CANARY, Client, Fault, FaultKind, Value, Vault, json};

use crate::{RETRIEVE, answer_once, browser::Browser, link_in, password_history};

const JSON: &str = "application/json";

fn with_request(vault: &Vault, kind: &str, state: &str) {
    let request = json!({"Id": "7-1", "RequesterId": 1, "AccessRequestType": kind, "State": state, "AccountName": "root", "AssetName": "web-01", "AssetNetworkAddress": "web-01.example.com"});
    vault.seed("AccessRequests", vec![request]);
}

fn asking(kind: &str) -> Value {
    json!({"kind": format!("access-request-{kind}"), "accessRequestId": "7-1"})
}

fn page(vault: &Vault, client: &mut Client, arguments: Value) -> String {
    let link = link_in(client.call(RETRIEVE, arguments).ok());
    Browser::default()
        .follow(vault, &link, "admin")
        .body
        .replace("&#39;", "'")
        .replace("&#38;", "&")
}

#[track_caller]
fn assert_shows(page: &str, parts: &[&str]) {
    let (_, main) = page.split_once("<main>").unwrap();
    for part in parts {
        assert!(main.contains(part), "no `{part}` in: {main}");
    }
}

#[test]
fn a_password_is_named_and_comes_with_its_user_name() {
    let vault = Vault::start();
    with_request(&vault, "Password", "RequestAvailable");
    let page = page(&vault, &mut vault.client(), asking("password"));
    assert_shows(
        &page,
        &[
            "Password for root on web-01",
            "User name",
            ">root</code>",
            CANARY,
        ],
    );
}

#[test]
fn a_request_that_cannot_give_it_gets_no_link() {
    let vault = Vault::start();
    let mut client = vault.client();
    client
        .call(RETRIEVE, asking("password"))
        .fails_with("no such access request");
    for (kind, state, cause) in [
        ("Password", "PendingApproval", "waits for approval"),
        ("Password", "Expired", "has ended"),
        ("File", "RequestAvailable", "of type File"),
    ] {
        with_request(&vault, kind, state);
        client.call(RETRIEVE, asking("password")).fails_with(cause);
    }
    with_request(&vault, "Ssh", "RequestAvailable");
    let link = link_in(client.call(RETRIEVE, asking("password")).ok());
    with_request(&vault, "Ssh", "Complete");
    assert_shows(
        &Browser::default().follow(&vault, &link, "admin").body,
        &["has ended", "Open a new one"],
    );
    assert_eq!(vault.writes(), [""; 0]);
}

#[test]
fn a_session_comes_as_a_command_or_a_file() {
    let vault = Vault::start();
    let mut client = vault.client();
    let ssh =
        json!({"SshConnectionString": "token=T@a b;c@web-01@proxy", "SshConnectionPort": "2222"});
    let rdp = json!({"RdpConnectionFile": "abc", "ConnectionUri": "rdp://x", "SraConnectionUri": "javascript:x"});
    for (kind, reply, shown) in [
        ("Ssh", ssh, vec!["ssh -p 2222 'token=T@a b;c@web-01@proxy'"]),
        (
            "RemoteDesktop",
            rdp,
            vec![
                r#"download="root-web-01.rdp""#,
                "base64,YWJj",
                r#"href="rdp://x""#,
            ],
        ),
    ] {
        with_request(&vault, kind, "RequestAvailable");
        answer_once(&vault, "/InitializeSession", 200, JSON, reply);
        let page = page(&vault, &mut client, asking("session"));
        assert_shows(&page, &shown);
        assert!(!page.contains("javascript:"));
    }
}

#[test]
fn a_key_and_a_file_download_under_a_name_that_tells_them_apart() {
    let vault = Vault::start();
    let mut client = vault.client();
    with_request(&vault, "SshKey", "RequestAvailable");
    answer_once(
        &vault,
        "/CheckOutSshKey",
        200,
        JSON,
        json!({"PrivateKey": "k", "Passphrase": CANARY, "PublicKey": ""}),
    );
    let key = page(&vault, &mut client, asking("ssh-key"));
    assert_shows(
        &key,
        &[
            r#"download="root-web-01.key""#,
            "ssh -i root-web-01.key",
            "Passphrase",
            CANARY,
            ">None<",
        ],
    );

    with_request(&vault, "File", "RequestAvailable");
    assert_shows(
        &page(&vault, &mut client, asking("file")),
        &[r#"download="root-web-01""#],
    );
    let headers = vec![(
        "content-disposition".into(),
        "attachment; filename=\"site.pfx\"".into(),
    )];
    vault.inject(Fault::on(
        "/CheckOutFile",
        1,
        FaultKind::Reply {
            status: 200,
            headers,
            body: vec![1],
        },
    ));
    assert_shows(
        &page(&vault, &mut client, asking("file")),
        &[r#"download="site.pfx""#],
    );
}

#[test]
fn a_link_opens_with_the_punctuation_after_it_and_a_dead_end_leads_back_to_it() {
    let vault = Vault::start();
    let mut client = vault.client();
    let (link, mut browser) = (
        link_in(client.call(RETRIEVE, password_history()).ok()),
        Browser::default(),
    );
    for end in [".", ")", ")."] {
        assert_eq!(browser.open(&format!("{link}{end}")).status, 200, "{end}");
    }
    let back = browser.sign_in(&vault, &link, "admin");
    browser.open(&back);
    let to_link = format!(r#"href="{link}""#);
    assert_shows(&browser.open(&back).body, &["already finished", &to_link]);
    let start = browser.open(&link);
    assert_shows(
        &Browser::default().submit(&link, &start, &[]).body,
        &["Allow cookies", &to_link],
    );
}
