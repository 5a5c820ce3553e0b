//! Sign-in by device code: the person learns the code at once, and polling goes on behind.

use sallyport_test_support::{Client, Era, Fault, FaultKind, Reply, Vault, eventually, json};

use crate::{answer, connect, last_token, received};

const PROMPT: &str = "Sign-in is needed";
const POLL: &str = "/RSTS/oauth2/token";

/// An appliance at which nobody has approved yet, and a client that cannot be asked.
fn waiting(era: Era) -> (Vault, Client) {
    let vault = Vault::start();
    vault.configure(|behaviour| behaviour.device_auto_approve = false);
    let client = Client::stdio(&vault.program, era);
    (vault, client)
}

fn code_in(reply: &Reply) -> String {
    reply
        .fails_with(PROMPT)
        .text
        .split_once("the code ")
        .unwrap()
        .1
        .split('.')
        .next()
        .unwrap()
        .to_owned()
}

fn approve_and_connect(vault: &Vault, client: &mut Client) {
    vault.approve_device();
    eventually("the sign-in is taken in", || !connect(client).is_error);
}

#[test]
fn url_and_code_come_in_the_result_and_on_stderr_while_polling_goes_on() {
    let (vault, mut client) = waiting(Era::Legacy);
    let reply = client.get("/v4/Users", "");
    let code = code_in(&reply);
    let url = format!(
        "https://{}/RSTS/Login?device={}",
        vault.host(),
        code.replace('-', "")
    );
    reply.fails_with(&url);
    let line = client.process().await_log("SAFEGUARD_DEVICE_CODE: ");
    assert_eq!(
        line,
        format!("host={} url={url} code={code} expires_in=300", vault.host())
    );
    assert_eq!(
        code_in(&connect(&mut client)),
        code,
        "a second call must not start a second sign-in"
    );
    assert!(vault.requests().is_empty());

    vault.approve_device();
    eventually(
        "the polling finds the approval with no call under way",
        || vault.live_tokens() == 1,
    );
    client.get("/v4/Users", "").ok();
    assert_eq!(received(&vault, "DeviceLogin").len(), 1);
}

#[test]
fn a_modern_client_asks_the_person_and_the_same_call_succeeds() {
    let vault = Vault::start();
    let mut client = Client::stdio(&vault.program, Era::Modern)
        .with_person(|_| json!({"action": "accept", "content": {"continue": true}}));
    assert_eq!(client.get("/v4/Me", "").json()["data"]["Name"], "admin");
    let [question] = &client.questions[..] else {
        panic!("{:?}", client.questions)
    };
    assert!(
        question["message"]
            .as_str()
            .unwrap()
            .contains("/RSTS/Login?device=")
    );
}

#[test]
fn a_legacy_client_is_shown_the_code_and_its_answer_is_not_needed() {
    let (vault, client) = waiting(Era::Legacy);
    let mut client = client.with_person(|_| json!({"action": "cancel"}));
    let code = code_in(&connect(&mut client));
    approve_and_connect(&vault, &mut client);
    let [question] = &client.questions[..] else {
        panic!("{:?}", client.questions)
    };
    assert!(question["message"].as_str().unwrap().contains(&code));
}

#[test]
fn a_revoked_token_leads_to_a_new_code_with_no_restart() {
    let (vault, mut client) = waiting(Era::Modern);
    let first = code_in(&connect(&mut client));
    approve_and_connect(&vault, &mut client);
    vault.revoke(&last_token(&vault));
    assert_ne!(code_in(&client.get("/v4/Users", "")), first);
    approve_and_connect(&vault, &mut client);
}

#[test]
fn a_sign_in_that_ends_after_a_write_never_has_the_write_repeated() {
    let vault = Vault::start();
    let mut client = Client::stdio(&vault.program, Era::Modern)
        .with_person(|_| json!({"action": "accept", "content": {"continue": true}}));
    client.process().await_log("the API catalog is loaded");
    connect(&mut client).ok();
    vault.clear();
    vault.configure(|behaviour| behaviour.device_auto_approve = false);
    vault.inject(answer("/service/", 1, 401, &[], "{}").method("GET"));
    let reply = client.execute("POST", "/v4/AssetAccounts/1/ChangePassword", json!({}));
    let methods: Vec<_> = vault
        .requests()
        .into_iter()
        .map(|request| request.method)
        .collect();
    assert_eq!(
        methods,
        ["POST", "GET"],
        "the write, and the one poll of its task"
    );
    assert!(
        reply.text.contains("do not repeat the write") && reply.text.contains("/RSTS/Login?"),
        "{}",
        reply.text
    );
    assert!(
        !reply.text.contains("repeat this call") && !reply.text.contains("nothing was sent"),
        "{}",
        reply.text
    );
}

#[test]
fn a_token_near_its_end_is_used_without_troubling_the_person() {
    let (vault, mut client) = waiting(Era::Modern);
    vault.configure(|behaviour| behaviour.token_lifetime_seconds = 290);
    code_in(&connect(&mut client));
    approve_and_connect(&vault, &mut client);
    client.get("/v4/Users", "").ok();
    assert_eq!(received(&vault, "DeviceLogin").len(), 1);
}

#[test]
fn a_failed_poll_does_not_cost_the_code() {
    let (vault, mut client) = waiting(Era::Modern);
    vault.inject(Fault::on(POLL, 1, FaultKind::Reset));
    vault.inject(answer(POLL, 1, 503, &[], "busy"));
    code_in(&connect(&mut client));
    approve_and_connect(&vault, &mut client);
    assert_eq!(received(&vault, "DeviceLogin").len(), 1);
}

#[test]
fn a_denied_or_expired_code_is_replaced() {
    for error in ["access_denied", "expired_token"] {
        let (vault, mut client) = waiting(Era::Modern);
        vault.inject(answer(
            POLL,
            1,
            400,
            &[],
            json!({"error": error}).to_string(),
        ));
        let first = code_in(&connect(&mut client));
        eventually("a new code is given", || {
            let text = connect(&mut client).text;
            text.contains(PROMPT) && !text.contains(&first)
        });
        assert_eq!(
            (received(&vault, "DeviceLogin").len(), vault.live_tokens()),
            (2, 0),
            "{error}"
        );
    }
}

#[test]
fn a_password_without_its_provider_warns_and_is_never_sent() {
    let vault = Vault::start();
    let mut client = vault.stdio(Era::Modern, &[("SAFEGUARD_PROVIDER", "")]);
    code_in(&connect(&mut client));
    assert!(
        client
            .close()
            .contains("a password needs all of SAFEGUARD_PROVIDER")
    );
    assert!(received(&vault, "LoginController").is_empty());
}
