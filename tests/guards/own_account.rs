//! Sessions whose account the person supplies, and sessions in the browser.

use sallyport_test_support::{Client, Era, INLINE, Value, Vault, json};

use crate::{RETRIEVE, browser::Browser, link_in};

/// Opens a session on an asset whose policy names no account, and returns the arguments that launch it.
fn open_session(vault: &Vault, client: &mut Client, in_browser: bool) -> Value {
    let mut row = vault.rows("Me/RequestEntitlements").remove(0);
    row["Account"] = Value::Null;
    row["Policy"]["AccessRequestProperties"] =
        json!({"AccessRequestType": "Ssh", "SessionAccessAccountType": "UserSupplied"});
    vault.seed("Me/RequestEntitlements", vec![row]);
    let terms = json!({"assetId": 1, "accessRequestType": "Ssh", "reasonComment": "Patching", "inBrowser": in_browser});
    let id = client.call("Safeguard_OpenAccessRequest", terms).json()["data"]["Id"].take();
    json!({"kind": "access-request-session", "accessRequestId": id, "inBrowser": in_browser})
}

fn body_sent_to(vault: &Vault, end: &str) -> Value {
    let request = vault
        .requests()
        .into_iter()
        .rfind(|request| request.path.ends_with(end));
    serde_json::from_str(&request.expect(end).body).unwrap()
}

#[test]
fn the_person_types_the_password_of_their_own_account() {
    for variables in [&[][..], &[INLINE]] {
        let vault = Vault::start();
        let mut client = vault.stdio(Era::Modern, variables);
        let mut arguments = open_session(&vault, &mut client, false);
        assert!(
            body_sent_to(&vault, "/AccessRequests")
                .get("AccountId")
                .is_none()
        );
        arguments["accountName"] = r"CORP\deploy".into();
        let (link, mut browser) = (
            link_in(&client.call(RETRIEVE, arguments).text),
            Browser::default(),
        );
        let form = browser.follow(&vault, &link, "admin");
        assert!(
            form.body.contains("Password of deploy@CORP") && form.body.contains("web-01"),
            "{}",
            form.body
        );
        assert_eq!(vault.writes(), ["POST /v4/AccessRequests"]);
        let page = browser.submit(
            &link,
            &form,
            &[("decision", "send"), ("secret-0", "typed here")],
        );
        assert!(
            page.status == 200 && !page.body.contains("typed here"),
            "{}",
            page.body
        );
        let expected = json!({"SessionAccessAccountName": "deploy", "SessionAccessAccountDomainName": "CORP", "SessionAccessAccountPassword": "typed here"});
        assert_eq!(body_sent_to(&vault, "/InitializeSession"), expected);
        assert_eq!(vault.live_tokens(), 1, "the person's sign-in is revoked");
    }
}

#[test]
fn a_session_in_the_browser_is_asked_for_and_launched_as_one() {
    let vault = Vault::start();
    let mut client = vault.client();
    let arguments = open_session(&vault, &mut client, true);
    assert_eq!(
        body_sent_to(&vault, "/AccessRequests")["AllowSraSessionLaunch"],
        true
    );
    let link = link_in(client.call(RETRIEVE, arguments).ok());
    assert_eq!(
        Browser::default().follow(&vault, &link, "admin").status,
        200
    );
    assert_eq!(
        body_sent_to(&vault, "/InitializeSession"),
        json!({"UseSra": true})
    );
}
