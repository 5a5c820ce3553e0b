//! The appliance's address: as people type it, or as the person answers when none is set.

use sallyport_test_support::{Client, Era, Vault, json};

use crate::{ERAS, connect};

#[test]
fn a_host_works_as_people_type_it() {
    let vault = Vault::start();
    let host = vault.host();
    let by_name = host.replace("127.0.0.1", "LocalHost");
    for typed in [
        format!("https://{host}"),
        format!(" HTTPS://{host}/ \t"),
        format!("\"{host}/\""),
        by_name,
    ] {
        let reply = connect(&mut vault.stdio(Era::Modern, &[("SAFEGUARD_HOST", &typed)]));
        assert!(!reply.is_error, "{typed}: {}", reply.text);
    }
}

// Windows lets no IPv6 socket reach an IPv4 address.
#[cfg(unix)]
#[test]
fn an_ipv6_address_is_reached_and_checked_against_the_certificate() {
    if std::net::TcpListener::bind("[::1]:0").is_err() {
        return eprintln!("skipped: this machine has no IPv6");
    }
    let vault = Vault::start();
    // This reaches the simulator's IPv4 socket under a name that its certificate lacks.
    let mapped = vault.host().replace("127.0.0.1", "[::ffff:127.0.0.1]");
    connect(&mut vault.stdio(Era::Modern, &[("SAFEGUARD_HOST", &mapped)]))
        .fails_with("is for another name");
    assert!(vault.received().is_empty());
    let pinned = [
        ("SAFEGUARD_HOST", mapped.as_str()),
        ("SAFEGUARD_CERT_SHA256", &vault.cert_sha256()),
    ];
    connect(&mut vault.stdio(Era::Modern, &pinned)).ok();
}

#[test]
fn a_host_that_is_no_https_origin_stops_the_start_and_is_not_quoted() {
    let vault = Vault::start();
    let host = vault.host();
    for typed in [
        format!("http://{host}"),
        format!("admin:hunter2@{host}"),
        format!("{host}/service/core"),
    ] {
        let ended = vault.program.env(&[("SAFEGUARD_HOST", &typed)]).run("");
        assert_eq!(ended.code, Some(2), "{typed}");
        assert!(
            ended.stderr.contains("optional port") && !ended.stderr.contains("hunter2"),
            "{}",
            ended.stderr
        );
    }
    assert_eq!(vault.connections(), 0);
}

#[test]
fn with_no_host_the_person_is_asked_once() {
    let vault = Vault::start();
    for era in ERAS {
        let typed = format!("https://{}/", vault.host());
        let mut client = vault
            .stdio(era, &[("SAFEGUARD_HOST", " ")])
            .with_person(move |_| json!({"action": "accept", "content": {"host": typed}}));
        assert!(
            client
                .call("Safeguard_Discover", json!({"search": "users"}))
                .ok()
                .contains("/v4/Users")
        );
        assert!(connect(&mut client).ok().contains(&vault.host()));
        let [question] = &client.questions[..] else {
            panic!("{era:?}: {:?}", client.questions)
        };
        assert_eq!(question["requestedSchema"]["required"], json!(["host"]));
    }
}

#[test]
fn with_no_host_and_no_usable_answer_the_variable_is_named() {
    let vault = Vault::start();
    for era in ERAS {
        let start = || vault.stdio(era, &[("SAFEGUARD_HOST", "")]);
        let declines = start().with_person(|_| json!({"action": "decline"}));
        let mistypes =
            start().with_person(|_| json!({"action": "accept", "content": {"host": "two words"}}));
        for mut client in [start(), declines, mistypes] {
            client.get("/v4/Users", "").fails_with("Set SAFEGUARD_HOST");
            assert!(
                client.questions.len() <= 1,
                "{era:?}: {:?}",
                client.questions
            );
        }
    }
}

#[test]
fn with_nothing_set_one_call_asks_for_host_then_trust_then_sign_in() {
    let vault = Vault::start();
    let program = vault
        .program
        .env(&[("SAFEGUARD_HOST", ""), ("SAFEGUARD_CA_FILE", "")]);
    let host = vault.host();
    let mut client = Client::stdio(&program, Era::Modern).with_person(move |question| {
        let content = match question["requestedSchema"]["required"][0].as_str() {
            Some("host") => json!({"host": host}),
            Some("trust") => json!({"trust": true}),
            _ => json!({"continue": true}),
        };
        json!({"action": "accept", "content": content})
    });
    assert_eq!(client.get("/v4/Me", "").json()["data"]["Name"], "admin");
    assert_eq!(client.questions.len(), 3);
}
