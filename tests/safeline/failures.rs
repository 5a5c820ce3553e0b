//! A failed query names its cause, and never an address or a credential.

use sallyport_test_support::{CANARY, Client, Era, Fault, FaultKind, Reply, Waf, free_port, json};

use crate::{answer_next, edited, events};

#[track_caller]
fn assert_cause(reply: &Reply, words: &str) {
    assert!(
        reply
            .fails_with(words)
            .text
            .starts_with("SafeLine query failed for instance \"a\": "),
        "{}",
        reply.text
    );
    assert!(
        [CANARY, "127.0.0.1", "localhost"]
            .iter()
            .all(|private| !reply.text.contains(private)),
        "{}",
        reply.text
    );
    assert!(reply.result.get("structuredContent").is_none());
}

#[test]
fn the_envelope_and_the_status_decide_and_nothing_is_retried() {
    let waf = Waf::start("");
    let mut client = waf.stdio(Era::Modern);
    let (token, address) = (waf.a.token("admin"), waf.a.host());
    let failed = |err| {
        json!({"data": {"nodes": []}, "err": err, "msg": format!("{address} {token}")}).to_string()
    };
    let node = |node| json!({"data": {"nodes": [node]}}).to_string();
    for (status, body, words) in [
        (
            200,
            failed(json!("internal-error")),
            "err \"internal-error\"",
        ),
        (200, failed(json!("login-required")), "token was rejected"),
        (200, failed(json!(false)), "err \"false\""),
        (200, failed(json!(0)), "err \"0\""),
        (200, failed(json!({"at": address})), "not a plain code"),
        (200, failed(json!(token)), "not a plain code"),
        (403, failed(json!(null)), "forbidden"),
        (429, String::new(), "Retry-After: 7"),
        (467, "<html>Sign in</html>".into(), "sign-in gate"),
        (500, format!("<html>{address}</html>"), "HTTP 500"),
        (200, String::new(), "empty body"),
        (
            200,
            format!("<html>{address} {token}</html>"),
            "expected SafeLine's JSON",
        ),
        (200, "{\"data\":".into(), "expected SafeLine's JSON"),
        (
            200,
            node(json!({"dst_port": "443"})),
            "`dst_port` has an unexpected type",
        ),
        (200, node(json!({"id": -1})), "`id` has an unexpected type"),
        (200, " ".repeat(4 << 20) + "{}", "4 MiB"),
    ] {
        waf.a.clear();
        answer_next(
            &waf.a,
            status,
            &[("retry-after", "7")][..usize::from(status == 429)],
            body,
        );
        assert_cause(&events(&mut client, json!({})), words);
        assert_eq!(waf.a.received().len(), 1, "{words}");
    }
    waf.a.revoke(&token);
    assert_cause(&events(&mut client, json!({})), "token was rejected");
    events(&mut client, json!({"instance_id": "b"})).ok();
    let log = client.close();
    assert!(
        log.contains("internal-error") && !log.contains(CANARY),
        "{log}"
    );
}

#[test]
fn a_rejected_console_token_is_no_challenge_to_the_http_client() {
    let waf = Waf::start("");
    waf.a.revoke(&waf.a.token("admin"));
    let server = waf.http(&[]);
    assert_cause(
        &events(&mut server.client(Era::Modern, ""), json!({})),
        "token was rejected",
    );
}

#[test]
fn a_redirect_is_never_followed() {
    let waf = Waf::start("");
    let mut client = edited(&waf, &[("ca_file: a.pem", "insecure_skip_verify: true")]);
    for (status, console) in [(302, &waf.b), (307, &waf.b), (301, &waf.a)] {
        waf.a.clear();
        answer_next(
            &waf.a,
            status,
            &[(
                "location",
                &format!("https://{}/api/open/events", console.host()),
            )],
            "",
        );
        assert_cause(&events(&mut client, json!({})), "never followed");
        assert_eq!((waf.a.received().len(), waf.b.connections()), (1, 0));
    }
}

#[test]
fn a_network_failure_is_named() {
    let waf = Waf::start("");
    for (fault, timeout, words) in [
        (FaultKind::Hang, "timeout: 1", "Timeout"),
        (FaultKind::Drip, "timeout: 1", "Timeout"),
        (FaultKind::Reset, "timeout: 100", "broke"),
        (FaultKind::CutShort, "timeout: 100", "broke"),
        (FaultKind::GzipBomb, "timeout: 100", "4 MiB"),
    ] {
        waf.a.heal();
        waf.a.inject(Fault::on("/", 1, fault));
        assert_cause(
            &events(
                &mut edited(&waf, &[("display_name: Production A", timeout)]),
                json!({}),
            ),
            words,
        );
    }
    let closed = format!("127.0.0.1:{}", free_port());
    assert_cause(
        &events(&mut edited(&waf, &[(&waf.a.host(), &closed)]), json!({})),
        "refused",
    );
}

#[test]
fn each_instance_has_its_own_trust_and_a_distrusted_one_gets_no_token() {
    let waf = Waf::start("");
    let (pin, other_pin) = (waf.a.cert_sha256(), waf.b.cert_sha256());
    for (setting, is_trusted) in [
        ("ca_file: a.pem".to_owned(), true),
        ("ca_file: b.pem".to_owned(), false),
        ("ca_file: ''".to_owned(), false),
        ("insecure_skip_verify: true".to_owned(), true),
        (format!("cert_sha256: {}", pin.to_uppercase()), true),
        (
            format!("cert_sha256: {other_pin}\n    ca_file: a.pem"),
            false,
        ),
        (
            format!("cert_sha256: {other_pin}\n    insecure_skip_verify: true"),
            false,
        ),
        (
            "ca_file: a.pem\n    tls_server_name: localhost".to_owned(),
            true,
        ),
        (
            "ca_file: a.pem\n    tls_server_name: waf.test".to_owned(),
            false,
        ),
    ] {
        waf.a.clear();
        let mut client = edited(&waf, &[("ca_file: a.pem", &setting)]);
        let reply = events(&mut client, json!({}));
        assert_eq!(
            (reply.is_error, waf.a.received().len()),
            (!is_trusted, usize::from(is_trusted)),
            "{setting}"
        );
        if !is_trusted {
            assert_cause(reply.fails_with("TLS"), &pin);
        }
        events(&mut client, json!({"instance_id": "b"})).ok();
    }
}

#[test]
fn a_ca_file_replaces_the_systems_roots() {
    let waf = Waf::start("");
    let program = waf
        .program
        .args(&["--stdio"])
        .env(&[("SSL_CERT_FILE", "a.pem")]);
    for (setting, is_error) in [("ca_file: ''", false), ("ca_file: b.pem", true)] {
        crate::edit(&waf, &[("ca_file: a.pem", setting)]);
        assert_eq!(
            events(&mut Client::stdio(&program, Era::Modern), json!({})).is_error,
            is_error,
            "{setting}"
        );
    }
}
