//! One caller, known or not, cannot take the server from the others.

use std::{fs, net::TcpStream, sync::mpsc, thread};

use sallyport_test_support::{
    CANARY, Era, Fault, FaultKind, HttpServer, Value, Vault, Waf, eventually, json,
};

use crate::{JSON, answer, ask_who, open, ready, stop, who};

#[test]
fn a_message_of_two_million_zeros_is_refused() {
    let vault = Vault::start();
    let server = ready(&vault, &[]);
    let ping = format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"ping","params":{{"a":[{}0]}}}}"#,
        "0,".repeat(2_000_000)
    );
    let refused = server.fetch(
        "POST",
        "/mcp",
        &[JSON, ("authorization", "Bearer x")],
        &ping,
    );
    assert!(
        refused.status == 400 && refused.body.contains("too many small values"),
        "{}",
        refused.body
    );
}

#[test]
fn a_dense_reply_is_masked_row_by_row_or_withheld() {
    let vault = Vault::start();
    let mut client = vault.client();
    let (zeros, secret) = (
        "[0],".repeat(100_000),
        format!(r#"{{"Password":"{CANARY}"}}"#),
    );
    for (body, expected) in [
        (format!("[{secret},{zeros}0]"), "masked by Sallyport"),
        (
            format!(r#"{{"Rows":[{secret},{zeros}0]}}"#),
            "masked by Sallyport",
        ),
        (format!(r#"{{"Value":[{secret},{zeros}0]}}"#), "bytes"),
        (
            json!({"OldValue": format!("[{secret},{zeros}0]")}).to_string(),
            "masked by Sallyport",
        ),
    ] {
        vault.inject(Fault::on("/v4/Assets", 1, answer(200, &body)));
        let text = client.get("/v4/Assets", "").text;
        assert!(text.contains(expected) && !text.contains(CANARY), "{text}");
    }
}

#[test]
fn an_unverified_bearer_gets_little_computing() {
    let vault = Vault::start();
    // With this limit, a program that got it would outlast the test's patience.
    let server = ready(&vault, &[("SALLYPORT_COMPUTE_SECONDS", "300")]);
    let endless = json!({"jq": "last(range(1e18))"});
    server
        .client(Era::Modern, "x")
        .execute("GET", "/v4/Status", endless)
        .fails_with("time limit");
    vault.clear();
    let arguments =
        json!({"method": "POST", "path": "/v4/Users", "dryRun": true, "body": "x".repeat(1 << 20)});
    let refused = server.client(Era::Modern, "x").post(
        "tools/call",
        json!({"name": "Safeguard_Execute", "arguments": arguments}),
        &[],
    );
    assert_eq!(
        (refused.status, vault.routes()),
        (401, vec!["GET /v4/Me".to_owned()])
    );
}

#[test]
fn one_users_endless_programs_keep_no_other_user_waiting() {
    let vault = Vault::start();
    let server = ready(&vault, &[("SALLYPORT_COMPUTE_SECONDS", "300")]);
    let arguments = json!({"method": "GET", "path": "/v4/Me", "jq": "last(range(1e18))"});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "Safeguard_Execute", "arguments": arguments}}).to_string();
    let head = || {
        crate::head(
            &vault.token("operator"),
            &format!("content-length: {}", call.len()),
        )
    };
    let _running: Vec<_> = (0..4).map(|_| open(&server, &(head() + &call))).collect();
    eventually("all four have their rows", || vault.requests().len() == 4);
    let heavy = json!({"jq": "[range(400000) | tostring] | length"});
    assert_eq!(
        server
            .client(Era::Modern, &vault.token("admin"))
            .execute("GET", "/v4/Me", heavy)
            .json()["data"],
        400_000
    );
}

#[test]
fn one_users_waiting_reports_leave_memory_for_another_users() {
    const WAITING: usize = 7;
    let vault = Vault::start();
    let server = ready(&vault, &[("SALLYPORT_TIMEOUT_SECONDS", "300")]);
    let run = |user, path, jq| {
        let mut client = server.client(Era::Modern, &vault.token(user));
        client.execute("GET", path, json!({"jq": jq}))
    };
    let large = json!({"Id": 1, "Text": "x".repeat(13_000_000)}).to_string();

    // This report takes its user's turn before it asks for a second page, which never comes.
    vault.inject(Fault::on(
        "/v4/Assets",
        1,
        answer(200, &format!("[{large}]")),
    ));
    vault.inject(Fault::on("/v4/Assets", 1, FaultKind::Hang));
    let arguments =
        json!({"method": "GET", "path": "/v4/Assets", "query": "limit=1", "allPages": true});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "Safeguard_Execute", "arguments": arguments}}).to_string();
    let head = crate::head(
        &vault.token("operator"),
        &format!("content-length: {}", call.len()),
    );
    let stalled = open(&server, &(head + &call));
    eventually("it asks for more", || {
        vault
            .requests()
            .iter()
            .filter(|request| request.path.ends_with("/v4/Assets"))
            .count()
            == 2
    });

    // Each of these holds its reply twice while it waits, so all but one have room.
    vault.inject(Fault::on("/v4/Users/1", WAITING + 1, answer(200, &large)));
    let (ended, replies) = mpsc::channel();
    thread::scope(|scope| {
        for _ in 0..WAITING {
            scope.spawn(|| ended.send(run("operator", "/v4/Users/1", ".Text | length").text));
        }
        let first = replies.recv().unwrap();
        let others = run("admin", "/v4/Users/1", ".Text | length").text;
        drop(stalled);
        assert!(first.contains("already waiting for their turn"), "{first}");
        assert!(others.contains("13000000"), "{others}");
        for reply in replies.iter().take(WAITING - 1) {
            assert!(reply.contains("13000000"), "{reply}");
        }
    });
}

#[test]
fn a_flood_of_strangers_is_summed_up_in_the_audit() {
    let vault = Vault::start();
    let path = vault.program.path("audit");
    let server = ready(&vault, &[("SALLYPORT_AUDIT_FILE", &path)]);
    for _ in 0..200 {
        assert_eq!(ask_who(&server, "x", &[]).status, 401);
    }
    who(&server, &vault.token("admin"));
    stop(server);
    let lines: Vec<serde_json::Value> = fs::read_to_string(path)
        .unwrap()
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    let count = |caller: &str| {
        lines
            .iter()
            .filter(|line| line["caller"].as_str().unwrap().starts_with(caller))
            .count() as u64
    };
    let summed: u64 = lines.iter().filter_map(|line| line["count"].as_u64()).sum();
    assert!(count("unverified:") <= 40);
    assert_eq!((count("unverified:") + summed, count("user:")), (200, 1));
}

#[test]
fn unfinished_forms_keep_nobody_from_signing_in() {
    let vault = Vault::start();
    let server = ready(&vault, &[("SALLYPORT_MAX_CALLS", "8")]);
    let unfinished = "POST /register HTTP/1.1\r\nhost: localhost\r\nexpect: 100-continue\r\ncontent-length: 99\r\n\r\n";
    let mut held: Vec<_> = (0..20).map(|_| open(&server, unfinished)).collect();
    for stream in &mut held {
        let mut status = [0; 12];
        std::io::Read::read_exact(stream, &mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 100");
    }
    let client = json!({"redirect_uris": ["http://localhost/callback"]}).to_string();
    assert_eq!(
        server.fetch("POST", "/register", &[JSON], &client).status,
        201
    );
}

#[cfg(unix)]
#[test]
fn a_low_limit_on_descriptors_is_raised() {
    let vault = Vault::start();
    let script = format!(
        "ulimit -S -n 64; exec '{}' safeguard --http --urls http://127.0.0.1:0",
        vault.program.binary().display()
    );
    let server = sallyport_test_support::HttpServer::start(&vault.program.shell(&script));
    let _idle: Vec<_> = (0..100).map(|_| open(&server, "")).collect();
    let name = server.client(Era::Modern, &vault.token("admin")).execute(
        "GET",
        "/v4/Me",
        json!({"jq": ".Name"}),
    );
    assert_eq!(name.json()["data"], "admin");
    assert!(!stop(server).contains("cannot accept"));
}

#[test]
fn a_stop_while_a_task_is_followed_answers_with_the_next_call() {
    let vault = Vault::start();
    vault.configure(|behaviour| behaviour.task_polls = 9999);
    let server = ready(&vault, &[]);
    let mut client = server.client(Era::Modern, &vault.token("admin"));
    let following = thread::spawn(move || {
        client.execute(
            "POST",
            "/v4/AssetAccounts/1/CheckPassword",
            json!({"waitSeconds": 60}),
        )
    });
    eventually("the task is started", || !vault.writes().is_empty());
    stop(server);
    let reply = following.join().unwrap();
    assert!(
        reply.json()["meta"]["task"]["next_call"].is_object()
            && reply.text.contains("shutting down"),
        "{}",
        reply.text
    );
}

/// Eight calls whose replies stop after a megabyte. They last as long as their connections are kept.
fn stall(server: &HttpServer, bearer: &str, call: Value) -> Vec<TcpStream> {
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).to_string();
    let head = crate::head(bearer, &format!("content-length: {}", call.len()));
    (0..8)
        .map(|_| open(server, &format!("{head}{call}")))
        .collect()
}

#[test]
fn one_users_stalled_replies_keep_no_other_user_waiting() {
    let vault = Vault::start();
    // With this limit, a call that waited for them would outlast the test's patience.
    let server = ready(&vault, &[("SALLYPORT_TIMEOUT_SECONDS", "280")]);
    vault.inject(Fault::on("/v4/Assets", 8, FaultKind::Stall));
    let _stalled = stall(
        &server,
        &vault.token("operator"),
        crate::reading("/v4/Assets"),
    );
    eventually("all eight have arrived", || vault.requests().len() == 8);
    vault.inject(Fault::on(
        "/v4/Users",
        1,
        answer(200, &format!("[{}]", " ".repeat(1 << 20))),
    ));
    let large = server
        .client(Era::Modern, &vault.token("admin"))
        .get("/v4/Users", "");
    assert_eq!(large.json()["data"], json!([]));
}

#[test]
fn stalled_replies_of_one_safeline_instance_spare_the_others() {
    let waf = Waf::start("");
    let server = waf.http(&[]);
    waf.a.inject(Fault::on("/open/events", 8, FaultKind::Stall));
    let _stalled = stall(
        &server,
        "none",
        json!({"name": "get_attack_events", "arguments": {"instance_id": "a"}}),
    );
    eventually("all eight have arrived", || waf.a.received().len() == 8);
    let page = json!({"data": {"nodes": [], "total": 0}, "err": null, "msg": " ".repeat(1 << 20)});
    waf.b
        .inject(Fault::on("/open/events", 1, answer(200, &page.to_string())));
    server
        .client(Era::Modern, "")
        .call("get_attack_events", json!({"instance_id": "b"}))
        .ok();
    assert_eq!(waf.a.in_flight(), 8);
}

#[test]
fn a_dense_reply_of_safeline_is_refused() {
    let waf = Waf::start("");
    waf.a.inject(Fault::on(
        "/open/events",
        1,
        answer(200, &format!("[{}0]", "[0],".repeat(100_000))),
    ));
    waf.stdio(Era::Modern)
        .call("get_attack_events", json!({"instance_id": "a"}))
        .fails_with("too many small values");
}
