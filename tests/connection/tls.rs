//! Which certificates are believed. A distrusted appliance gets no request at all, so no token and no password.

use rcgen::{
    BasicConstraints, CertificateParams, DnType, IsCa, KeyPair, PKCS_ECDSA_P256_SHA256,
    date_time_ymd,
};
use sallyport_test_support::{Client, Era, HttpServer, Program, Vault, json};

use crate::{ERAS, connect};

fn without_ca(vault: &Vault) -> Program {
    vault.as_user("admin").env(&[("SAFEGUARD_CA_FILE", "")])
}

#[test]
fn an_unknown_issuer_gets_nothing_and_the_error_shows_fingerprint_and_settings() {
    let vault = Vault::start();
    let mut client = Client::stdio(&without_ca(&vault), Era::Modern);
    for reply in [
        connect(&mut client),
        client.get("/v4/Users", ""),
        client.call("Safeguard_Discover", json!({"search": "users"})),
    ] {
        reply
            .fails_with("issuer is not trusted")
            .fails_with(&vault.cert_sha256());
        reply
            .fails_with("SAFEGUARD_CA_FILE")
            .fails_with("SAFEGUARD_CERT_SHA256")
            .fails_with("SAFEGUARD_IGNORE_SSL");
    }
    assert!(vault.connections() > 0 && vault.received().is_empty());
}

#[test]
fn each_way_to_give_trust_works_and_only_skipping_warns() {
    let (vault, other) = (Vault::start(), Vault::start());
    let (program, pin) = (without_ca(&vault), vault.cert_sha256());
    let bundle =
        format!("\u{feff}{}# Second CA\n{}", other.ca_pem(), vault.ca_pem()).replace('\n', "\r\n");
    let (ca, bundle) = (program.path("ca.pem"), program.write("bundle.pem", bundle));
    let pairs: Vec<_> = (0..64)
        .step_by(2)
        .map(|at| pin[at..at + 2].to_uppercase())
        .collect();
    for (name, value, warns) in [
        ("SAFEGUARD_CA_FILE", ca.as_str(), false),
        ("SAFEGUARD_CA_FILE", &bundle, false),
        ("SSL_CERT_FILE", &ca, false),
        ("SAFEGUARD_CERT_SHA256", &pin, false),
        (
            "SAFEGUARD_CERT_SHA256",
            &format!("sha256 Fingerprint={}", pairs.join(":")),
            false,
        ),
        ("SAFEGUARD_IGNORE_SSL", "True", true),
    ] {
        let mut client = Client::stdio(&program.env(&[(name, value)]), Era::Modern);
        assert!(
            connect(&mut client).ok().contains("Principal: Admin"),
            "{name}={value}"
        );
        assert_eq!(
            client.close().contains("WARN TLS verification is OFF"),
            warns,
            "{name}={value}"
        );
    }
}

#[test]
fn a_ca_file_adds_to_ssl_cert_file() {
    let (vault, other) = (Vault::start(), Vault::start());
    let (ours, theirs) = (vault.program.path("ca.pem"), other.program.path("ca.pem"));
    connect(&mut vault.stdio(
        Era::Modern,
        &[("SAFEGUARD_CA_FILE", &theirs), ("SSL_CERT_FILE", &ours)],
    ))
    .ok();
}

#[test]
fn trust_in_something_else_admits_nothing() {
    let (vault, other) = (Vault::start(), Vault::start());
    let (other_ca, other_pin) = (other.program.path("ca.pem"), other.cert_sha256());
    for (variables, check) in [
        (
            vec![("SAFEGUARD_CA_FILE", other_ca.as_str())],
            "issuer is not trusted",
        ),
        (
            vec![("SAFEGUARD_CERT_SHA256", &other_pin)],
            "not the pinned one",
        ),
        (
            vec![
                ("SAFEGUARD_CERT_SHA256", &other_pin),
                ("SAFEGUARD_IGNORE_SSL", "true"),
            ],
            "not the pinned one",
        ),
        (
            vec![("SAFEGUARD_CA_FILE", ""), ("SAFEGUARD_IGNORE_SSL", "1")],
            "issuer is not trusted",
        ),
    ] {
        connect(&mut vault.stdio(Era::Modern, &variables))
            .fails_with(check)
            .fails_with(&vault.cert_sha256());
        assert!(vault.received().is_empty(), "{variables:?}");
    }
}

#[test]
fn a_self_signed_certificate_is_trusted_only_if_listed_current_and_for_this_name() {
    let vault = Vault::start();
    let authority = IsCa::Ca(BasicConstraints::Unconstrained);
    for (name, is_ca, last_year, when_listed) in [
        ("127.0.0.1", IsCa::NoCa, 2999, "ok   TLS"),
        ("127.0.0.1", authority, 2999, "ok   TLS"),
        ("127.0.0.1", authority, 2020, "the certificate has expired"),
        (
            "vault.test",
            authority,
            2999,
            "the certificate is for another name",
        ),
        ("CN=127.0.0.1", authority, 2999, "ok   TLS"),
        ("CN=vault.test", authority, 2999, "it can only be pinned"),
    ] {
        let mut parameters = match name.strip_prefix("CN=") {
            Some(common_name) => {
                let mut parameters = CertificateParams::default();
                parameters
                    .distinguished_name
                    .push(DnType::CommonName, common_name);
                parameters
            }
            None => CertificateParams::new([name.to_owned()]).unwrap(),
        };
        (parameters.is_ca, parameters.not_after) = (is_ca, date_time_ymd(last_year, 1, 1));
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).unwrap();
        vault
            .program
            .write("own.pem", parameters.self_signed(&key).unwrap().pem());
        vault.program.write("own.key", key.serialize_pem());
        // Only the handshake matters, so Sallyport's own listener stands in for the appliance.
        let listen = [
            "--http",
            "--urls",
            "https://127.0.0.1:0",
            "--tls-cert",
            "own.pem",
            "--tls-key",
            "own.key",
        ];
        let server = HttpServer::start(&vault.program.args(&listen));
        let doctor = vault.program.args(&["doctor", "--host", &server.url]);
        let unlisted = doctor.run("").stdout;
        assert!(
            unlisted.contains("FAIL TLS") && unlisted.contains("SAFEGUARD_CERT_SHA256"),
            "{unlisted}"
        );
        let listed = doctor.args(&["--ca-file", "own.pem"]).run("").stdout;
        assert!(listed.contains(when_listed), "{name} {last_year}: {listed}");
    }
}

#[test]
fn an_unusable_trust_setting_stops_the_start() {
    let vault = Vault::start();
    vault.program.write("der.cer", [0x30, 0x82, 0x01, 0xff]);
    for (name, value, cause) in [
        (
            "SAFEGUARD_CA_FILE",
            "missing.pem",
            "cannot read the CA file missing.pem",
        ),
        ("SAFEGUARD_CA_FILE", "der.cer", "export it as PEM"),
        ("SAFEGUARD_CERT_SHA256", &"ab".repeat(20), "64 hex digits"),
    ] {
        let ended = vault.program.env(&[(name, value)]).run("");
        assert!(
            ended.code == Some(2) && ended.stderr.contains(cause),
            "{value}: {}",
            ended.stderr
        );
    }
}

#[test]
fn the_person_is_shown_the_fingerprint_and_asked_once() {
    let vault = Vault::start();
    for era in ERAS {
        let mut client = Client::stdio(&without_ca(&vault), era)
            .with_person(|_| json!({"action": "accept", "content": {"trust": true}}));
        client.get("/v4/Users", "").ok();
        assert!(
            client
                .call("Safeguard_Discover", json!({"search": "users"}))
                .ok()
                .contains("/v4/Users")
        );
        let [question] = &client.questions[..] else {
            panic!("{era:?}: {:?}", client.questions)
        };
        assert!(
            question["message"]
                .as_str()
                .unwrap()
                .contains(&vault.cert_sha256())
        );
        assert_eq!(
            question["requestedSchema"]["properties"]["trust"]["default"],
            false
        );
    }
}

#[test]
fn anything_but_a_yes_leaves_the_certificate_distrusted() {
    let vault = Vault::start();
    for era in ERAS {
        for no in [
            json!({"action": "decline"}),
            json!({"action": "cancel"}),
            json!({"action": "accept", "content": {"trust": false}}),
        ] {
            let mut client =
                Client::stdio(&without_ca(&vault), era).with_person(move |_| no.clone());
            client
                .get("/v4/Users", "")
                .fails_with("SAFEGUARD_CERT_SHA256");
            assert_eq!(
                (client.questions.len(), vault.received().len()),
                (1, 0),
                "{era:?}"
            );
        }
    }
}

#[test]
fn the_person_is_not_asked_to_overrule_the_operators_pin() {
    let (vault, pin) = (Vault::start(), "ab".repeat(32));
    let mut client = vault
        .stdio(Era::Modern, &[("SAFEGUARD_CERT_SHA256", &pin)])
        .with_person(|_| json!({"action": "accept", "content": {"trust": true}}));
    connect(&mut client).fails_with("not the pinned one");
    assert!(client.questions.is_empty() && vault.received().is_empty());
}

#[test]
fn over_http_no_caller_may_grant_trust() {
    let vault = Vault::start();
    let server = vault.http(&[("SAFEGUARD_CA_FILE", "")]);
    let mut client = server
        .client(Era::Modern, &vault.token("admin"))
        .with_person(|_| json!({"action": "accept", "content": {"trust": true}}));
    connect(&mut client).fails_with(&vault.cert_sha256());
    assert!(client.questions.is_empty() && vault.received().is_empty());
}

#[test]
fn a_ca_bundle_is_read_however_it_was_put_together() {
    let (vault, other) = (Vault::start(), Vault::start());
    let (ours, theirs) = (vault.ca_pem(), other.ca_pem());
    let indented: String = ours.lines().map(|line| format!("    {line}\r\n")).collect();
    for bundle in [
        format!("{theirs}\u{feff}{ours}"),
        format!("{}{ours}", theirs.trim_end()),
        format!("{}{theirs}", ours.trim_end()),
        indented,
    ] {
        vault.program.write("ca.pem", bundle);
        crate::connect(&mut vault.client()).ok();
    }
    vault
        .program
        .write("ca.pem", format!("{}{ours}", &theirs[..200]));
    let log = vault.program.run("").stderr;
    assert!(
        log.contains("certificate 1 of") && log.contains("cut short"),
        "{log}"
    );
}
