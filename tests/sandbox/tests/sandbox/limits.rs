//! Time, memory, stack, WASI and the log: running out of one, or reaching for one, costs one call.

use sallyport_test_support::{CANARY, Era, PASSWORD, eventually, json};

use crate::{EXECUTE, order, vault};

#[test]
fn each_runaway_is_stopped_and_the_next_call_works() {
    let vault = vault();
    for (seconds, attempts) in [
        ("1", vec![("loop", "time limit")]),
        (
            "100",
            vec![
                ("allocate", "memory limit"),
                ("recurse", "trapped"),
                ("panic", "trapped"),
                ("environment", "trapped"),
                ("file", "trapped"),
                ("print", "trapped"),
                ("forge", "not valid"),
            ],
        ),
    ] {
        vault.on_every_transport(
            &[("SALLYPORT_COMPUTE_SECONDS", seconds)],
            |mut client, _, _| {
                for (attempt, cause) in &attempts {
                    let reply = client.call(EXECUTE, json!({"do": attempt}));
                    reply
                        .fails_with("The sandbox stopped this call")
                        .fails_with(cause)
                        .fails_with("Nothing was changed");
                    assert!(
                        client
                            .call(EXECUTE, order("GET Me", json!({})))
                            .ok()
                            .contains("status: 200"),
                        "{attempt}"
                    );
                }
            },
        );
    }
}

#[test]
fn a_trap_after_a_write_says_so_and_the_write_is_not_repeated() {
    let vault = vault();
    vault.on_every_transport(&[], |mut client, _, _| {
        client
            .call(EXECUTE, order("DELETE Users/99", json!({"do": "panic"})))
            .fails_with("Outcome unknown");
        assert_eq!(vault.writes(), ["DELETE /v4/Users/99"]);
    });
}

#[test]
fn spinning_calls_do_not_block_another() {
    let vault = vault();
    // They outnumber the threads and outlast the test, so the other call ends only if they give way.
    let mut client = vault.stdio(
        Era::Legacy,
        &[
            ("SALLYPORT_COMPUTE_SECONDS", "100000"),
            ("TOKIO_WORKER_THREADS", "2"),
        ],
    );
    for _ in 0..6 {
        client.begin(
            "tools/call",
            json!({"name": EXECUTE, "arguments": order("GET Me", json!({"do": "loop"}))}),
        );
    }
    eventually("all of them are running", || vault.routes().len() == 6);
    assert!(
        client
            .call(EXECUTE, order("GET Users/1", json!({})))
            .ok()
            .contains("status: 200")
    );
}

#[test]
fn every_call_gets_a_fresh_instance() {
    vault().on_every_transport(&[], |mut client, _, _| {
        for _ in 0..3 {
            assert_eq!(client.call(EXECUTE, json!({"do": "remember"})).ok(), "1");
            assert_eq!(client.call(EXECUTE, json!({"do": "scavenge"})).ok(), "0");
        }
    });
}

#[test]
fn one_call_sends_a_bounded_number_of_requests() {
    let vault = vault();
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_COMPUTE_SECONDS", "100")]);
    let reply = client.call(
        EXECUTE,
        order(
            "GET Version",
            json!({"service": "appliance", "times": 2100}),
        ),
    );
    assert!(
        reply.ok().contains("may make 2000 requests"),
        "{}",
        reply.text
    );
    assert_eq!(vault.routes().len(), 2000);
}

#[test]
fn the_log_cannot_be_flooded_forged_or_given_a_secret() {
    let vault = vault();
    let mut client = vault.stdio(Era::Modern, &[]);
    let text = format!(
        "flood {}\nforged line {}",
        vault.token("admin"),
        "x".repeat(5000)
    );
    client
        .call(EXECUTE, json!({"do": "log", "text": text}))
        .ok();
    client
        .call(
            "Safeguard_RetrieveCredential",
            order("GET AssetAccounts/1/Passwords", json!({"do": "leak"})),
        )
        .ok();
    let log = client.close();
    assert_eq!(log.matches("flood").count(), 20);
    assert!(
        log.lines()
            .all(|line| line.len() < 1000 && !line.starts_with("forged")),
        "{log}"
    );
    assert!(
        log.contains("Secret(0)") && !log.contains(CANARY) && !log.contains(PASSWORD),
        "{log}"
    );
}
