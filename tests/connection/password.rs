//! Sign-in by PKCE with a password: once, renewed in silence, and never so often that the user is locked out.

use sallyport_test_support::{Era, PASSWORD, Vault, eventually, json};

use crate::{answer, connect, last_token, received};

fn password_checks(vault: &Vault) -> usize {
    received(vault, "loginRequestStep=3").len()
}

#[test]
fn the_first_call_signs_in_and_later_calls_cost_one_request_each() {
    let vault = Vault::start();
    let mut client = vault.client();
    client.get("/v4/Users/2", "").ok();
    assert_eq!(received(&vault, "code_challenge_method=S256").len(), 3);
    assert!(
        received(&vault, "/oauth2/token")[0]
            .body
            .contains("code_verifier")
    );
    assert!(
        vault
            .received()
            .iter()
            .all(|request| !request.query.contains(PASSWORD))
    );

    vault.clear();
    for _ in 0..3 {
        client.get("/v4/Users/2", "").ok();
    }
    assert_eq!(vault.received().len(), 3, "{:?}", vault.routes());
}

#[test]
fn connect_names_appliance_person_and_expiry() {
    let vault = Vault::start();
    let reply = connect(&mut vault.stdio(
        Era::Legacy,
        &[
            ("SAFEGUARD_USER", " auditor "),
            ("SAFEGUARD_PROVIDER", "LOCAL"),
        ],
    ));
    let start = format!(
        "Connected and authenticated to Safeguard appliance at {}.\nPrincipal: Auditor (Local).\nThe token expires in 14",
        vault.host()
    );
    assert!(reply.ok().starts_with(&start), "{}", reply.text);
}

#[test]
fn calls_that_arrive_together_share_one_sign_in() {
    let vault = Vault::start();
    let mut client = vault.client();
    for _ in 0..8 {
        client.begin(
            "tools/call",
            json!({"name": "Safeguard_Connect", "arguments": {}}),
        );
    }
    eventually("all eight are sent", || vault.requests().len() == 8);
    assert_eq!((password_checks(&vault), vault.live_tokens()), (1, 1));
}

#[test]
fn a_token_under_five_minutes_from_expiry_is_replaced_and_revoked() {
    let vault = Vault::start();
    vault.configure(|behaviour| behaviour.token_lifetime_seconds = 290);
    let mut client = vault.client();
    connect(&mut client).ok();
    let first = last_token(&vault);
    vault.configure(|behaviour| behaviour.token_lifetime_seconds = 3600);
    connect(&mut client).ok();
    connect(&mut client).ok();
    assert!(!vault.is_valid(&first));
    assert_eq!((password_checks(&vault), vault.live_tokens()), (2, 1));
}

#[test]
fn a_failed_early_renewal_leaves_the_call_on_the_token_that_is_still_valid() {
    let vault = Vault::start();
    vault.configure(|behaviour| behaviour.token_lifetime_seconds = 290);
    let mut client = vault.client();
    connect(&mut client).ok();
    let first = last_token(&vault);
    vault.clear();
    vault.inject(answer("/RSTS/", usize::MAX, 503, &[], "busy"));
    assert_eq!(client.get("/v4/Me", "").json()["data"]["Name"], "admin");
    assert!(
        !received(&vault, "/RSTS/").is_empty(),
        "no renewal was tried"
    );
    assert!(last_token(&vault) == first && vault.is_valid(&first));
}

#[test]
fn a_write_that_meets_a_revoked_token_signs_in_again_and_takes_effect_once() {
    let vault = Vault::start();
    let mut client = vault.client();
    connect(&mut client).ok();
    vault.revoke(&last_token(&vault));
    client
        .execute(
            "POST",
            "/v4/Users",
            json!({"body": {"Name": "nightshift", "PrimaryAuthenticationProvider": {"Id": -1}}}),
        )
        .ok();
    assert_eq!(
        vault
            .rows("Users")
            .iter()
            .filter(|user| user["Name"] == "nightshift")
            .count(),
        1
    );
    assert_eq!(password_checks(&vault), 2);
}

#[test]
fn a_rejected_sign_in_is_tried_once_in_three_calls() {
    for (variable, second_factor, cause) in [
        (
            ("SAFEGUARD_PASSWORD", "not-the-password"),
            false,
            "rejected SAFEGUARD_USER or SAFEGUARD_PASSWORD",
        ),
        (("SAFEGUARD_USER", "dba"), false, "locked"),
        (("SAFEGUARD_USER", "admin"), true, "second factor"),
    ] {
        let vault = Vault::start();
        vault.configure(|behaviour| behaviour.second_factor = second_factor);
        let mut client = vault.stdio(Era::Modern, &[variable]);
        for _ in 0..3 {
            connect(&mut client).fails_with(cause);
            client.call("Safeguard_Disconnect", json!({})).ok();
        }
        assert_eq!(
            (password_checks(&vault), vault.live_tokens()),
            (1, 0),
            "{cause}"
        );
    }
}

#[test]
fn an_outage_during_sign_in_is_no_rejection() {
    for step in ["LoginController", "/oauth2/token", "/Token/LoginResponse"] {
        let vault = Vault::start();
        vault.inject(answer(step, 1, 503, &[], "<html>Maintenance</html>"));
        let mut client = vault.client();
        connect(&mut client).fails_with("HTTP 503");
        connect(&mut client).ok();
    }
}

#[test]
fn a_refusal_that_does_not_judge_the_password_is_not_final() {
    let answered = |step, status| answer(step, 1, status, &[], "{}");
    for (faults, cause, checks) in [
        (vec![answered("/oauth2/token", 400)], "HTTP 400", 2),
        (vec![answered("/Token/LoginResponse", 401)], "HTTP 401", 2),
        // The password check is the second request to this path.
        (
            vec![
                answered("LoginController", 200),
                answered("LoginController", 429),
            ],
            "HTTP 429",
            2,
        ),
        (vec![answered("LoginController", 400)], "HTTP 400", 1),
    ] {
        let vault = Vault::start();
        faults.iter().for_each(|fault| vault.inject(fault.clone()));
        let mut client = vault.client();
        connect(&mut client).fails_with(cause);
        connect(&mut client).ok();
        assert_eq!(password_checks(&vault), checks, "{faults:?}");
    }
}

#[test]
fn an_unknown_provider_lists_the_real_ones_before_any_password_is_sent() {
    let vault = Vault::start();
    connect(&mut vault.stdio(Era::Modern, &[("SAFEGUARD_PROVIDER", "nowhere")]))
        .fails_with("has: Local");
    assert!(received(&vault, "LoginController").is_empty());
}

#[test]
fn only_a_rejection_of_the_password_is_final_and_the_appliances_reason_is_given() {
    for (status, reason, is_final) in [
        (500, "The directory is not available", false),
        (400, "Your password has expired", true),
        (203, "Enter the next code", true),
    ] {
        let vault = Vault::start();
        let body = json!({"Message": format!("{reason} ({PASSWORD})")}).to_string();
        // The password check is the second request to this path.
        vault.inject(answer("LoginController", 1, 200, &[], "{}"));
        vault.inject(answer("LoginController", 1, status, &[], body));
        let mut client = vault.client();
        assert!(
            !connect(&mut client)
                .fails_with(reason)
                .text
                .contains(PASSWORD)
        );
        assert_eq!(connect(&mut client).is_error, is_final, "{status}");
        assert_eq!(password_checks(&vault), if is_final { 1 } else { 2 });
    }
}
