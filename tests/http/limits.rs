//! What one client may cost: bytes, time and calls at once.

use std::{io::Write, thread};

use sallyport_test_support::{Era, Fault, Value, Vault, eventually, json};

use crate::{
    JSON, answer, ask_who, hanging_call, head, open, padded_hanging_call, ready, rest, stop, who,
};

const MAX_BODY_BYTES: usize = 4 << 20;

#[test]
fn a_body_over_the_limit_gets_413_before_it_is_sent() {
    let vault = Vault::start();
    let server = ready(&vault, &[]);
    let bearer = vault.token("admin");
    let announced = rest(open(
        &server,
        &head(&bearer, &format!("content-length: {}", MAX_BODY_BYTES + 1)),
    ));
    assert!(
        announced.starts_with("HTTP/1.1 413") && announced.contains("4194304 bytes"),
        "{announced}"
    );

    let mut chunked = open(&server, &head(&bearer, "transfer-encoding: chunked"));
    write!(
        chunked,
        "{:x}\r\n{}\r\n0\r\n\r\n",
        MAX_BODY_BYTES + 1,
        " ".repeat(MAX_BODY_BYTES + 1)
    )
    .unwrap();
    assert!(rest(chunked).starts_with("HTTP/1.1 413"));

    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).to_string();
    let largest = " ".repeat(MAX_BODY_BYTES - list.len()) + &list;
    let headers = [JSON, ("authorization", &format!("Bearer {bearer}"))];
    assert!(server.fetch("POST", "/mcp", &headers, &largest).json()["result"]["tools"].is_array());
    assert_eq!(
        server
            .fetch("POST", "/register", &[JSON], &" ".repeat((64 << 10) + 1))
            .status,
        413
    );
}

#[test]
fn a_head_over_the_limit_gets_431() {
    let vault = Vault::start();
    let server = ready(&vault, &[]);
    let response = rest(open(
        &server,
        &head("any", &format!("x-padding: {}", "a".repeat(200 << 10))),
    ));
    assert!(response.starts_with("HTTP/1.1 431"), "{response}");
}

#[test]
fn a_body_that_is_not_one_message_gets_400() {
    let vault = Vault::start();
    let server = ready(&vault, &[]);
    for (body, code) in [
        ("", -32700),
        ("{", -32700),
        ("[]", -32700),
        ("7", -32700),
        ("{}", -32600),
    ] {
        let response = server.fetch(
            "POST",
            "/mcp",
            &[JSON, ("authorization", "Bearer any")],
            body,
        );
        assert_eq!(
            (response.status, response.json()["error"]["code"].as_i64()),
            (400, Some(code)),
            "{body}"
        );
    }
}

#[test]
fn large_bodies_share_a_budget_that_small_ones_never_need() {
    let vault = Vault::start();
    let server = ready(&vault, &[]);
    let known = vault.token("admin");
    who(&server, &known);
    let hold =
        |bearer| padded_hanging_call(&vault, &server, Era::Legacy, bearer, MAX_BODY_BYTES - 1000);
    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).to_string()
        + &" ".repeat(1 << 20);
    let send = |bearer| {
        rest(open(
            &server,
            &(head(bearer, &format!("content-length: {}", list.len())) + &list),
        ))
    };
    let strangers = ["invented"; 6].map(hold);
    assert!(send("invented").starts_with("HTTP/1.1 429"));
    let _verified = [known.as_str(); 2].map(hold);
    assert!(send(&known).contains("Too many large requests"));
    assert_eq!(who(&server, &vault.token("operator")), "operator");
    drop(strangers);
    eventually("there is room again", || {
        send("invented").starts_with("HTTP/1.1 200")
    });
}

/// One test, so that the waits overlap.
#[test]
fn a_stalled_head_body_or_drain_comes_to_an_end_while_others_are_served() {
    let vault = Vault::start();
    let (server, draining) = (
        ready(&vault, &[]),
        ready(&vault, &[("SALLYPORT_TIMEOUT_SECONDS", "1000")]),
    );
    let heads = ["", "POST /mcp HTTP/1.1\r\nhost: loc"].map(|start| open(&server, start));
    let body = open(&server, &(head("any", "content-length: 2") + "{"));
    let endless = hanging_call(&vault, &draining, Era::Modern, "any");
    assert_eq!(who(&server, &vault.token("admin")), "admin");
    stop(draining);
    assert!(rest(endless).contains("The call was cancelled. Nothing was changed."));
    assert_eq!(heads.map(rest), ["", ""]);
    assert!(rest(body).starts_with("HTTP/1.1 408"));
}

#[test]
fn more_large_replies_than_there_are_slots_all_complete() {
    const CALLS: usize = 12;
    let vault = Vault::start();
    let server = ready(&vault, &[("SALLYPORT_TIMEOUT_SECONDS", "1000")]);
    let rows: Value = (1..=600)
        .map(|id| json!({"Id": id, "Description": "x".repeat(1 << 10)}))
        .collect();
    vault.inject(Fault::on(
        "/v4/Users",
        CALLS,
        answer(200, &rows.to_string()),
    ));
    // Long enough for the calls to overlap.
    vault.configure(|behaviour| behaviour.latency_ms = 500);
    thread::scope(|scope| {
        for mut client in [(); CALLS].map(|()| server.client(Era::Modern, &vault.token("admin"))) {
            scope.spawn(move || {
                let reply = client.get("/v4/Users", "").json();
                assert_eq!(
                    reply["data"][0]["Description"].as_str().map(str::len),
                    Some(1 << 10)
                );
            });
        }
    });
    assert_eq!(vault.routes(), ["GET /v4/Users"; CALLS]);
}

#[test]
fn a_caller_at_their_limit_gets_429_and_others_do_not() {
    let vault = Vault::start();
    let server = ready(&vault, &[("SALLYPORT_MAX_CALLS_PER_CALLER", "2")]);
    let (busy, other) = (vault.token("admin"), vault.token("operator"));
    who(&server, &busy);
    let calls = [(); 2].map(|()| hanging_call(&vault, &server, Era::Modern, &busy));
    vault.clear();
    let refused = ask_who(&server, &busy, &[]);
    assert_eq!((refused.status, refused.header("retry-after")), (429, "1"));
    assert!(refused.body.contains("SALLYPORT_MAX_CALLS_PER_CALLER") && vault.received().is_empty());
    assert_eq!(who(&server, &other), "operator");
    drop(calls);
    eventually("there is room again", || {
        ask_who(&server, &busy, &[]).status == 200
    });
}

#[test]
fn unverified_bearers_share_the_limit_of_their_address() {
    let vault = Vault::start();
    let server = ready(&vault, &[("SALLYPORT_MAX_CALLS_PER_CALLER", "2")]);
    let known = vault.token("admin");
    who(&server, &known);
    let _calls =
        ["one", "two"].map(|invented| hanging_call(&vault, &server, Era::Modern, invented));
    assert_eq!(ask_who(&server, "three", &[]).status, 429);
    assert_eq!(
        ask_who(&server, "three", &[("x-forwarded-for", "198.51.100.1")]).status,
        401
    );
    assert_eq!(who(&server, &known), "admin");
}

#[test]
fn a_full_server_keeps_a_quarter_for_verified_callers_and_answers_its_probes() {
    let vault = Vault::start();
    let server = ready(&vault, &[("SALLYPORT_MAX_CALLS", "4")]);
    let known = vault.token("admin");
    who(&server, &known);
    let _strangers = ["one", "two", "three"]
        .map(|invented| hanging_call(&vault, &server, Era::Modern, invented));
    assert_eq!(ask_who(&server, "four", &[]).status, 429);
    let _last = hanging_call(&vault, &server, Era::Modern, &known);
    let refused = ask_who(&server, &known, &[]);
    assert!(
        refused.status == 429 && refused.body.contains("(SALLYPORT_MAX_CALLS)"),
        "{}",
        refused.body
    );
    assert_eq!(
        ["/healthz", "/readyz"].map(|probe| server.fetch("GET", probe, &[], "").status),
        [200, 200]
    );
}
