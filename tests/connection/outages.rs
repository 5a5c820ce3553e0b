//! Many calls while sign-in or the OpenAPI files fail, and tokens that only seem to have ended.

use sallyport_test_support::{Client, Era, Fault, FaultKind, Vault, eventually, json};

use crate::{answer, connect, received};

/// Sends them all at once, and waits for the last.
fn many(client: &mut Client, tool: &str) {
    let ids: Vec<_> = (0..40)
        .map(|_| {
            client.begin(
                "tools/call",
                json!({"name": tool, "arguments": {"search": "users"}}),
            )
        })
        .collect();
    client.finish(ids[39]);
}

#[test]
fn calls_share_a_failing_sign_in() {
    for by_password in [true, false] {
        let vault = Vault::start();
        vault.inject(Fault::on("/RSTS/", usize::MAX, FaultKind::Hang));
        let program = if by_password {
            vault.as_user("admin")
        } else {
            vault.program.clone()
        };
        let mut client = Client::stdio(
            &program.env(&[("SALLYPORT_TIMEOUT_SECONDS", "3")]),
            Era::Modern,
        );
        many(&mut client, "Safeguard_Connect");
        assert!((1..=3).contains(&received(&vault, "/RSTS/").len()));
    }
}

#[test]
fn calls_share_a_failing_download_of_the_catalog() {
    let vault = Vault::start();
    vault.inject(answer("swagger", usize::MAX, 503, &[], ""));
    let mut client = vault.client();
    many(&mut client, "Safeguard_Discover");
    client.close();
    // One load asks three times for each of three files.
    assert!(received(&vault, "swagger").len() < 9 * 20);
}

#[test]
fn a_route_that_always_answers_401_costs_one_renewal_and_leaves_one_token() {
    let vault = Vault::start();
    vault.inject(answer("/v4/Users", usize::MAX, 401, &[], ""));
    let mut client = vault.client();
    for _ in 0..5 {
        client.get("/v4/Users", "").fails_with("HTTP 401");
    }
    connect(&mut client).ok();
    assert_eq!(
        (
            received(&vault, "loginRequestStep=3").len(),
            vault.live_tokens()
        ),
        (2, 1)
    );
}

#[test]
fn the_appliances_count_of_minutes_outranks_our_clock() {
    let vault = Vault::start();
    vault.configure(|behaviour| behaviour.token_lifetime_seconds = 200);
    vault.inject(answer(
        "/LoginMessage",
        usize::MAX,
        200,
        &[("x-tokenlifetimeremaining", "1440")],
        "\"\"",
    ));
    let mut client = vault.client();
    for _ in 0..4 {
        connect(&mut client).ok();
    }
    assert_eq!(
        [
            received(&vault, "loginRequestStep=3").len(),
            received(&vault, "/LoginMessage").len()
        ],
        [1, 1]
    );
}

#[test]
fn disconnect_ends_a_running_call() {
    let vault = Vault::start();
    vault.seed("Users", (1..=1500).map(|id| json!({"Id": id})).collect());
    let mut client = vault.client();
    let arguments =
        json!({"method": "GET", "path": "/v4/Users", "query": "limit=1", "allPages": true});
    let reading = client.begin(
        "tools/call",
        json!({"name": "Safeguard_Execute", "arguments": arguments}),
    );
    eventually("pages are being read", || vault.requests().len() > 2);
    client.begin(
        "tools/call",
        json!({"name": "Safeguard_Disconnect", "arguments": {}}),
    );
    let reply = client.finish(reading).to_string();
    assert!(reply.contains("a sign-out ended"), "{reply}");
    assert_eq!(
        (
            received(&vault, "loginRequestStep=3").len(),
            vault.live_tokens()
        ),
        (1, 0)
    );
}
