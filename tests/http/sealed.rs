//! With a seal key, a client holds nothing that the appliance would take.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sallyport_test_support::{CANARY, Era, eventually, json, tls};

use crate::{
    JSON, ask_who, ready,
    sign_in::{CALLBACK, CHALLENGE, Fleet, PUBLIC, VERIFIER, authorize, new_key, parameter},
    stop, who,
};

#[test]
fn a_sealed_token_works_on_every_replica_and_not_at_the_appliance() {
    let fleet = Fleet::sealed();
    let token = fleet.access_token();
    assert!(
        !String::from_utf8_lossy(&BASE64_URL_SAFE_NO_PAD.decode(&token).unwrap()).contains(CANARY)
    );
    assert!(
        fleet
            .replicas
            .iter()
            .all(|replica| who(replica, &token) == "operator")
    );
    let me = format!("https://{}/service/core/v4/Me", fleet.vault.host());
    let direct = tls::exchange(
        "GET",
        &me,
        fleet.vault.ca_pem(),
        &[("authorization", &format!("Bearer {token}"))],
        "",
    );
    assert!(direct.starts_with("HTTP/1.1 401"), "{direct}");
    for log in fleet.replicas.into_iter().map(stop) {
        assert!(!log.contains(CANARY) && !log.contains(&token), "{log}");
    }
}

#[test]
fn only_an_access_token_sealed_for_this_server_is_relayed() {
    let fleet = Fleet::sealed();
    let (token, code) = (fleet.access_token(), fleet.code(&fleet.client_id("Editor")));
    let variables = [
        ("MCP_PUBLIC_URL", "https://other.test"),
        ("SALLYPORT_SEAL_KEY_FILE", "seal.key"),
    ];
    let elsewhere = ready(&fleet.vault, &variables);
    for (case, server, bearer) in [
        (
            "the appliance's bearer",
            fleet.next(),
            fleet.vault.token("admin"),
        ),
        ("altered", fleet.next(), format!("AAAA{}", &token[4..])),
        ("a code", fleet.next(), code),
        ("another server's", &elsewhere, token.clone()),
    ] {
        let refused = ask_who(server, &bearer, &[]);
        assert!(
            refused.status == 401 && refused.header("www-authenticate").contains("invalid_token"),
            "{case}"
        );
    }
    assert!(fleet.vault.received().is_empty());
}

#[test]
fn a_token_ends_when_the_bearer_inside_is_revoked_or_expires() {
    let fleet = Fleet::sealed();
    let token = fleet.access_token();
    who(fleet.next(), &token);
    let relayed = fleet.vault.received().pop().unwrap().headers["authorization"]
        .to_str()
        .unwrap()
        .to_owned();
    fleet.vault.revoke(relayed.trim_start_matches("Bearer "));
    assert_eq!(ask_who(fleet.next(), &token, &[]).status, 401);

    // Listing tools asks the appliance nothing, so this refusal is the seal's.
    fleet
        .vault
        .configure(|behaviour| behaviour.token_lifetime_seconds = 1);
    let mut client = fleet.next().client(Era::Modern, &fleet.access_token());
    eventually("the token expires", || {
        client.post("tools/list", json!({}), &[]).status == 401
    });
}

#[test]
fn the_first_key_seals_and_any_key_opens() {
    let mut fleet = Fleet::sealed();
    let (old_key, next_key) = (
        std::fs::read_to_string(fleet.vault.program.path("seal.key")).unwrap(),
        new_key(),
    );
    let mut tokens = vec![fleet.access_token()];
    for (keys, expected) in [
        (format!("{next_key}\r\n# retiring\n{old_key}"), vec![200]),
        (next_key.clone(), vec![401, 200]),
        (new_key(), vec![401, 401, 401]),
    ] {
        fleet.vault.program.write("seal.key", keys);
        let variables = [
            ("MCP_PUBLIC_URL", PUBLIC),
            ("SALLYPORT_SEAL_KEY_FILE", "seal.key"),
        ];
        fleet.replicas = vec![ready(&fleet.vault, &variables)];
        let statuses: Vec<_> = tokens
            .iter()
            .map(|token| ask_who(fleet.next(), token, &[]).status)
            .collect();
        assert_eq!(statuses, expected);
        tokens.push(fleet.access_token());
    }
}

#[test]
fn a_client_that_sees_the_appliances_code_cannot_redeem_it_there() {
    for fleet in [Fleet::plain(&[]), Fleet::sealed()] {
        let departure = fleet.allow(&authorize(&fleet.client_id("Editor"), &[]));
        assert_ne!(parameter(&departure.login, "code_challenge"), CHALLENGE);
        let code = parameter(&fleet.log_in(&departure, "operator"), "code");
        let grant = json!({"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER,
            "redirect_uri": CALLBACK, "client_id": PUBLIC});
        let url = format!("https://{}/RSTS/oauth2/token", fleet.vault.host());
        let direct = tls::exchange(
            "POST",
            &url,
            fleet.vault.ca_pem(),
            &[JSON],
            &grant.to_string(),
        );
        assert!(direct.contains("verifier does not match"), "{direct}");
    }
}

#[test]
fn neither_cookie_nor_code_shows_the_bridges_verifier() {
    let fleet = Fleet::sealed();
    let client_id = fleet.client_id("Editor");
    let departure = fleet.allow(&authorize(&client_id, &[]));
    let back = fleet.come_back(&fleet.log_in(&departure, "operator"), &departure.cookie);
    let code = parameter(back.header("location"), "code");
    fleet.vault.clear();
    assert_eq!(fleet.redeem(&client_id, &code, &[]).status, 200);
    let sent: serde_json::Value = serde_json::from_str(&fleet.vault.received()[0].body).unwrap();
    for carried in [code.as_str(), departure.cookie.split_once('=').unwrap().1] {
        let decoded =
            String::from_utf8_lossy(&BASE64_URL_SAFE_NO_PAD.decode(carried).unwrap()).into_owned();
        assert!(
            !decoded.contains(sent["code_verifier"].as_str().unwrap()) && !decoded.contains(CANARY)
        );
    }
}

#[test]
fn without_a_key_file_a_token_is_sealed_all_the_same_and_a_login_bearer_still_works() {
    let fleet = Fleet::plain(&[]);
    let token = fleet.access_token();
    assert!(!fleet.vault.is_valid(&token) && !token.contains(CANARY));
    assert_eq!(who(fleet.next(), &token), "operator");
    assert_eq!(who(fleet.next(), &fleet.vault.token("admin")), "admin");

    let other = ready(&fleet.vault, &[("MCP_PUBLIC_URL", PUBLIC)]);
    assert_eq!(ask_who(&other, &token, &[]).status, 401);
    assert!(fleet.vault.received().is_empty());
    assert!(stop(other).contains("SALLYPORT_SEAL_KEY_FILE"));
}
