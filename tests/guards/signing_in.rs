//! Sign-in in the browser: for the server where the device grant is off, and for each link.

use sallyport_test_support::{CANARY, Client, Era, Vault, fetch, free_port, json};

use crate::{
    RETRIEVE, answer_once,
    browser::{Browser, log_in},
    link_in, password_history,
};

fn login_in(text: &str) -> String {
    let word = text
        .split_whitespace()
        .find(|word| word.contains("/RSTS/Login?"))
        .expect(text);
    word.to_owned()
}

fn without_device_grant() -> Vault {
    let vault = Vault::start();
    vault.configure(|behaviour| behaviour.device_grant = false);
    vault
}

#[test]
fn any_tool_gives_a_link_and_works_once_the_person_has_used_it() {
    let vault = without_device_grant();
    let fixed = format!("127.0.0.1:{}", free_port());
    for (era, page_listen) in [
        (Era::Legacy, ""),
        (Era::Modern, ""),
        (Era::Modern, fixed.as_str()),
    ] {
        let variables = [
            ("SAFEGUARD_PROVIDER", "ad2"),
            ("SALLYPORT_PAGE_LISTEN", page_listen),
        ];
        let mut client = Client::stdio(&vault.program.env(&variables), era);
        let login = login_in(
            &client
                .get("/v4/Me", "")
                .fails_with("Sign-in is needed")
                .text,
        );
        assert!(
            login.contains("primaryProviderID=ad2") && login.contains("S256"),
            "{login}"
        );

        let back = log_in(&vault, &login, "operator");
        assert!(back.contains(page_listen), "{back}");
        let (port, _) = back.split_once("/?").unwrap();
        assert_eq!(
            fetch("GET", &format!("{port}/?oauth=wrong"), &[], "").status,
            403
        );
        assert!(
            fetch("GET", &back, &[], "")
                .body
                .contains("You are signed in")
        );
        assert_eq!(client.get("/v4/Me", "").json()["data"]["Name"], "operator");
        assert!(!client.close().contains(CANARY));
        assert_eq!(vault.live_tokens(), 0);
    }
}

#[test]
fn login_does_the_same() {
    let vault = without_device_grant();
    let path = vault.program.path("token");
    let mut process = vault.program.args(&["login", "--output", &path]).start();
    process.await_log("/RSTS/Login?");
    let login = login_in(&process.log());
    assert!(!login.contains("primaryProviderID"), "{login}");
    assert_eq!(
        fetch("GET", &log_in(&vault, &login, "admin"), &[], "").status,
        200
    );
    assert_eq!(process.wait(), Some(0));
    assert!(vault.is_valid(&std::fs::read_to_string(path).unwrap()));
}

#[test]
fn a_client_that_can_open_a_url_is_asked_to() {
    for has_device_grant in [true, false] {
        let vault = Vault::start();
        vault.configure(|behaviour| {
            (behaviour.device_grant, behaviour.device_auto_approve) = (has_device_grant, false)
        });
        let mut client =
            Client::stdio(&vault.program, Era::Modern).with_person(|_| json!({"action": "cancel"}));
        client.call("Safeguard_Connect", json!({}));
        let question = &client.questions[0];
        assert!(
            question["mode"] == "url" && question["url"].as_str().unwrap().contains("/RSTS/Login?"),
            "{question}"
        );
    }
}

#[test]
fn two_links_can_be_signed_in_to_at_once() {
    let vault = Vault::start();
    let (mut client, mut browser) = (vault.client(), Browser::default());
    let logins = [1, 2].map(|account| {
        let arguments = json!({"kind": "asset-account-password-history", "accountId": account});
        browser.depart(&vault, &link_in(client.call(RETRIEVE, arguments).ok()))
    });
    for (login, title) in logins.iter().zip(["root on web-01", "postgres on db-01"]) {
        assert!(
            login.contains("login_hint=admin") && !login.contains("=&"),
            "{login}"
        );
        let back = browser.log_in(&vault, login, "admin");
        let page = browser.open(&back).body;
        assert!(page.contains(title) && page.contains(CANARY), "{page}");
    }
}

#[test]
fn a_code_that_another_node_issued_names_the_load_balancer() {
    let vault = Vault::start();
    let mut client = vault.client();
    let link = link_in(client.call(RETRIEVE, password_history()).ok());
    let error =
        json!({"Error": "invalid_request", "error_description": "Code was already redeemed."});
    answer_once(&vault, "/RSTS/oauth2/token", 400, "application/json", error);
    let page = Browser::default().follow(&vault, &link, "admin").body;
    assert!(
        page.contains("load balancer") && client.close().contains("load balancer"),
        "{page}"
    );
}
