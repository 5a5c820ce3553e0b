//! An appliance that misbehaves: each call gets a clear error, no write is repeated, and service resumes.

use sallyport_demo::Options;
use sallyport_test_support::{
    Client, Era, Fault, FaultKind, Value, Vault, eventually, free_port, json,
};

use crate::{ERAS, answer, connect, received};

const USERS: &str = "/v4/Users";
const BROKE: &str = "broke before its answer was complete";

/// A client that has signed in, with nothing of that left in the appliance's record.
fn ready(vault: &Vault, era: Era, timeout_seconds: &str) -> Client {
    let mut client = vault.stdio(era, &[("SALLYPORT_TIMEOUT_SECONDS", timeout_seconds)]);
    // A busy machine can overrun a short timeout with no fault at all.
    eventually("the client has signed in", || {
        !client.get(USERS, "").is_error
    });
    client.process().await_log("the API catalog is loaded");
    vault.clear();
    client
}

fn new_user() -> Value {
    json!({"body": {"Name": "nightshift", "PrimaryAuthenticationProvider": {"Id": -1}}})
}

fn strikes_a_read_and_a_write(kind: FaultKind, timeout_seconds: &str, cause: &str) {
    let vault = Vault::start();
    let mut client = ready(&vault, Era::Modern, timeout_seconds);
    vault.inject(Fault::on(USERS, 2, kind.clone()));
    let read = client.get(USERS, "");
    assert!(
        !read.fails_with(cause).text.contains("Outcome unknown"),
        "{kind:?}: {}",
        read.text
    );
    let write = client.execute("POST", USERS, new_user());
    write
        .fails_with(cause)
        .fails_with("Outcome unknown")
        .fails_with("check before you repeat it");
    eventually("both requests are let go", || vault.in_flight() == 0);
    assert_eq!(
        vault.routes(),
        ["GET /v4/Users", "GET /v4/Me", "POST /v4/Users"],
        "{kind:?}"
    );
    let created = vault
        .rows("Users")
        .iter()
        .filter(|user| user["Name"] == "nightshift")
        .count();
    assert_eq!(
        created,
        usize::from(matches!(kind, FaultKind::CutShort)),
        "{kind:?}"
    );
    // Only a timeout earns another try, since a busy machine can cause one by itself.
    eventually("service resumes", || {
        let reply = client.get(USERS, "");
        assert!(
            !reply.is_error || reply.text.contains(" within "),
            "{kind:?}: {}",
            reply.text
        );
        !reply.is_error
    });
}

#[test]
fn a_broken_reply_is_named_and_nothing_is_sent_again() {
    for kind in [FaultKind::Reset, FaultKind::CutShort, FaultKind::Garbage] {
        strikes_a_read_and_a_write(kind, "60", BROKE);
    }
}

#[test]
fn a_hang_ends_at_the_timeout() {
    strikes_a_read_and_a_write(FaultKind::Hang, "2", "did not finish answering within 2 s");
}

#[test]
fn dripping_bytes_do_not_extend_the_timeout() {
    strikes_a_read_and_a_write(FaultKind::Drip, "2", "did not finish answering within 2 s");
}

#[test]
fn the_size_cap_counts_bytes_after_decompression() {
    strikes_a_read_and_a_write(FaultKind::GzipBomb, "60", "over the limit of 16 MiB");
}

#[test]
fn an_unusable_reply_is_named_and_never_passed_off_as_data() {
    let vault = Vault::start();
    let mut client = ready(&vault, Era::Modern, "60");
    let (html, json) = (
        ("content-type", "text/html"),
        ("content-type", "application/json"),
    );
    for (status, header, body, cause) in [
        (
            200,
            html,
            "<html>Down for maintenance</html>".into(),
            "where JSON was expected",
        ),
        (
            200,
            json,
            r#"[{"Id": 1, "Na"#.into(),
            "where JSON was expected",
        ),
        (
            200,
            json,
            " ".repeat((16 << 20) + 1),
            "over the limit of 16 MiB",
        ),
        (200, ("content-encoding", "gzip"), "not gzip".into(), BROKE),
        (
            429,
            ("retry-after", "7"),
            String::new(),
            "Retry-After: 7 seconds",
        ),
        (503, html, "<p>x</p>".repeat(25_000), "HTTP 503"),
    ] {
        vault.clear();
        vault.inject(answer(USERS, 1, status, &[header], body));
        assert!(
            client.get(USERS, "").fails_with(cause).text.len() < 2000,
            "{cause}"
        );
        assert_eq!(vault.requests().len(), 1, "{cause}");
    }
    client.get(USERS, "").ok();
}

#[test]
fn no_redirect_is_followed_by_a_tool() {
    let (vault, other) = (Vault::start(), Vault::start());
    // Trusting both leaves the rule about redirects as the only thing in the way.
    let mut client = vault.stdio(
        Era::Modern,
        &[("SSL_CERT_FILE", &other.program.path("ca.pem"))],
    );
    for host in [other.host(), vault.host()] {
        for status in [301, 302, 303, 307, 308] {
            vault.inject(answer(
                USERS,
                1,
                status,
                &[("location", &format!("https://{host}/service/core/v4/Me"))],
                "",
            ));
            client
                .get(USERS, "")
                .fails_with("Redirects are never followed");
        }
    }
    assert_eq!(
        (other.connections(), received(&vault, "/v4/Me").len()),
        (0, 0)
    );
}

#[test]
fn no_redirect_is_followed_by_sign_in_or_the_catalog() {
    let (vault, other) = (Vault::start(), Vault::start());
    for path in ["/RSTS/", "/swagger/"] {
        vault.inject(answer(
            path,
            usize::MAX,
            307,
            &[("location", &format!("https://{}/", other.host()))],
            "",
        ));
    }
    let mut client = vault.stdio(
        Era::Modern,
        &[("SSL_CERT_FILE", &other.program.path("ca.pem"))],
    );
    connect(&mut client).fails_with("HTTP 307");
    client
        .call("Safeguard_Discover", json!({"search": "users"}))
        .fails_with("HTTP 307");
    assert_eq!(other.connections(), 0);
}

#[test]
fn connections_are_kept_alive() {
    let vault = Vault::start();
    let mut client = ready(&vault, Era::Modern, "60");
    let before = vault.connections();
    for _ in 0..20 {
        client.get(USERS, "").ok();
    }
    assert_eq!(vault.connections(), before);
}

#[test]
fn cancelling_a_call_drops_its_request() {
    let vault = Vault::start();
    for era in ERAS {
        // The timeout outlasts the test's patience, so only the cancellation can end the request.
        let mut client = ready(&vault, era, "3600");
        vault.inject(Fault::on(USERS, 1, FaultKind::Hang));
        let call =
            json!({"name": "Safeguard_Execute", "arguments": {"method": "GET", "path": USERS}});
        let id = client.begin("tools/call", call);
        eventually("the request arrives", || vault.requests().len() == 1);
        assert!(
            !client.get("/v4/Me", "").is_error && vault.in_flight() == 1,
            "a hung call must not block another"
        );
        client.notify("notifications/cancelled", json!({"requestId": id}));
        eventually("the request is dropped", || vault.in_flight() == 0);
        client.get(USERS, "").ok();
    }
}

#[test]
fn service_resumes_by_itself_after_a_restart_that_ended_every_token() {
    let options = Options {
        specs: None,
        port: free_port(),
    };
    let vault = Vault::serving(options.clone());
    // Each start of a simulator makes a new certificate.
    let mut client = vault.stdio(Era::Modern, &[("SAFEGUARD_IGNORE_SSL", "true")]);
    client.get(USERS, "").ok();
    drop(vault);
    eventually("the outage is named", || {
        client
            .get(USERS, "")
            .text
            .contains("the connection was refused")
    });
    let write = client.execute("POST", USERS, new_user());
    assert!(
        !write.fails_with("refused").text.contains("Outcome unknown"),
        "a write that never left has no outcome"
    );

    let vault = Vault::serving(options);
    client.get(USERS, "").ok();
    assert_eq!(
        vault.routes(),
        ["GET /v4/Users"; 2],
        "one 401, one success, and no late write"
    );
}
