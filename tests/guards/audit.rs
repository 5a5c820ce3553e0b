//! `SALLYPORT_AUDIT_FILE`: a line for everything, a secret in none, and a chain that shows tampering.

use std::{fs, thread};

use sallyport_test_support::{
    CANARY, Era, Fault, FaultKind, Finished, PASSWORD, Program, Transport, Value, Vault,
    eventually, is_private, json,
};
use sha2::{Digest, Sha256};

use crate::{RETRIEVE, assert_refused, assert_sent, browser::Browser, password_history, send, yes};

const FILE: &str = "SALLYPORT_AUDIT_FILE";

fn lines(path: &str) -> Vec<Value> {
    fs::read_to_string(path)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// What the tools did, each as `method route decision status`.
fn events(path: &str) -> Vec<String> {
    let event = |line: &Value| {
        let text = |name: &str| line[name].as_str().unwrap();
        let (_, route) = text("route").split_once("/v4/").unwrap();
        format!(
            "{} {route} {} {}",
            text("method"),
            text("decision"),
            line["status"]
        )
        .replace(" null", "")
    };
    lines(path)
        .iter()
        .filter(|line| line["tool"] != "host")
        .map(event)
        .collect()
}

fn verify(path: &str) -> Finished {
    Program::default().args(&["audit", "verify", path]).run("")
}

#[test]
fn requests_refusals_and_reveals_get_lines_without_secrets() {
    let vault = Vault::start();
    let path = vault.program.path("audit");
    vault.on_every_transport(
        &[(FILE, &path), crate::INLINE],
        |mut client, transport, _| {
            let before = events(&path).len();
            client
                .get("/v4/Users", "filter=Name eq 'in-the-query'")
                .ok();
            send(
                &mut client,
                r#"PUT /v4/AssetAccounts/1/Password "in-the-body""#,
            )
            .ok();
            send(&mut client, "GET /v4/Backups/1/Download");
            client.call(RETRIEVE, password_history()).ok();
            let expected = [
                "GET Users sent 200",
                "PUT AssetAccounts/1/Password sending",
                "PUT AssetAccounts/1/Password sent 204",
                "GET Backups/1/Download refused:never",
                "GET AssetAccounts/1/Passwords sending",
                "GET AssetAccounts/1/Passwords sent 200",
                "GET AssetAccounts/1/Passwords revealed 200",
            ];
            let mut events = events(&path).split_off(before);
            // Over HTTP the gate asks who the caller is.
            events.retain(|event| event != "GET Me sent 200");
            assert_eq!(events, expected);
            let last = lines(&path)
                .into_iter()
                .rfind(|line| line["tool"] == RETRIEVE)
                .unwrap();
            let keys: Vec<_> = last
                .as_object()
                .unwrap()
                .keys()
                .map(String::as_str)
                .collect();
            assert_eq!(
                keys.join(" "),
                "version time caller tool instance method route decision status previous hash"
            );
            assert_eq!(last["version"], 1);
            chrono::DateTime::parse_from_rfc3339(last["time"].as_str().unwrap()).unwrap();
            let caller = if transport == Transport::Stdio {
                "local"
            } else {
                "user:"
            };
            assert!(
                last["caller"].as_str().unwrap().starts_with(caller),
                "{last}"
            );
        },
    );
    let text = fs::read_to_string(&path).unwrap();
    for secret in [CANARY, PASSWORD, "in-the-query", "in-the-body"] {
        assert!(!text.contains(secret), "{secret}");
    }
    assert!(is_private(&path));
}

#[test]
fn every_request_that_the_appliance_received_has_a_line() {
    let vault = Vault::start();
    let path = vault.program.path("audit");
    let mut client = vault.stdio(Era::Legacy, &[(FILE, &path)]);
    client
        .execute(
            "PATCH",
            "/v4/Users/6",
            json!({"body": {"Description": "gone"}}),
        )
        .ok();
    client.close();
    let mut received: Vec<_> = vault
        .received()
        .into_iter()
        .map(|request| request.path)
        .collect();
    let sent = lines(&path)
        .into_iter()
        .filter(|line| line["decision"] == "sent");
    let mut recorded: Vec<_> = sent
        .map(|line| line["route"].as_str().unwrap().to_owned())
        .collect();
    received.sort();
    recorded.sort();
    assert_eq!(recorded, received);
}

#[test]
fn confirmations_and_links_get_lines() {
    let vault = Vault::start();
    let path = vault.program.path("audit");
    let mut answers = [
        json!({"action": "decline"}),
        yes(&Value::Null),
        json!({"action": "accept"}),
    ]
    .into_iter();
    let client = vault.stdio(
        Era::Modern,
        &[(FILE, &path), ("SALLYPORT_CREDENTIALS", "link")],
    );
    let mut client = client.with_person(move |_| answers.next().unwrap());
    for _ in 0..2 {
        send(&mut client, "POST /v4/ApplianceStatus/Reboot");
    }
    let link = client.call(RETRIEVE, password_history());
    let mut browser = Browser::default();
    let back = browser.sign_in(&vault, link.ok().rsplit(' ').next().unwrap(), "admin");
    assert!(browser.open(&back).body.contains(CANARY));

    let decisions = |route: &str| {
        let about = lines(&path)
            .into_iter()
            .filter(|line| line["route"].as_str().unwrap().ends_with(route));
        about
            .map(|line| line["decision"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        decisions("Reboot"),
        "confirmation-asked refused:confirmation confirmation-asked confirmed sending sent"
    );
    assert_eq!(decisions("Passwords"), "link-issued sending sent revealed");
    assert!(
        lines(&path).iter().any(|line| line["decision"] == "revealed" && line["caller"] == "reveal-page:user-id:1")
    );
    assert!(!fs::read_to_string(&path).unwrap().contains(CANARY));
}

#[test]
fn the_chain_holds_across_restarts_and_processes_that_share_the_file() {
    let vault = Vault::start();
    let path = vault.program.path("audit");
    for _ in 0..2 {
        thread::scope(|scope| {
            for mut client in [(); 3].map(|()| vault.stdio(Era::Modern, &[(FILE, &path)])) {
                scope.spawn(move || {
                    (0..20).for_each(|_| _ = client.get("/v4/Me", "").ok());
                    client.close()
                });
            }
        });
    }
    assert_eq!(events(&path), ["GET Me sent 200"; 120]);
    let finished = verify(&path);
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
    assert!(
        finished
            .stdout
            .contains(&format!(" {} lines", lines(&path).len())),
        "{}",
        finished.stdout
    );
}

#[test]
fn verify_names_the_first_changed_or_missing_line() {
    let vault = Vault::start();
    let path = vault.program.path("audit");
    let mut client = vault.stdio(Era::Modern, &[(FILE, &path)]);
    // A path is the agent's text, and must not be able to end its line or forge its hash.
    client
        .get("/v4/a%0A\",\"hash\":\"0\"}", "")
        .fails_with("rule `path`");
    client.get("/v4/Me", "").ok();
    client.close();
    assert_eq!(verify(&path).code, Some(0));

    fn rehash(line: &mut String) {
        let fields = line
            .rsplit_once(",\"hash\"")
            .unwrap()
            .0
            .replace("\"time\":\"2", "\"time\":\"1");
        *line = format!(
            "{fields},\"hash\":\"{}\"}}",
            hex::encode(Sha256::digest(&fields))
        );
    }
    type Tampering = fn(&mut Vec<String>);
    let tamperings: [(Tampering, &str); 7] = [
        (
            |lines| lines[2] = lines[2].replace("\"time\":\"2", "\"time\":\"1"),
            "line 3 was changed",
        ),
        (|lines| lines[2].truncate(40), "line 3 is torn"),
        (|lines| _ = lines.remove(2), "line 3 is missing"),
        (|lines| _ = lines.remove(0), "line 1 is missing"),
        (|lines| lines.swap(1, 2), "line 2 is missing"),
        (|lines| lines.insert(2, lines[1].clone()), "line 3 "),
        (|lines| rehash(&mut lines[2]), "line 4 "),
    ];
    for (tamper, named) in tamperings {
        let mut lines: Vec<_> = fs::read_to_string(&path)
            .unwrap()
            .lines()
            .map(str::to_owned)
            .collect();
        tamper(&mut lines);
        let finished = verify(&vault.program.write("tampered", lines.join("\n")));
        assert!(
            finished.code == Some(1) && finished.stderr.contains(named),
            "{named}: {}",
            finished.stderr
        );
    }
}

#[test]
fn a_write_or_reveal_that_cannot_be_recorded_is_not_sent() {
    let vault = Vault::start();
    let path = vault.program.path("audit");
    vault.on_every_transport(&[(FILE, &path), crate::INLINE], |mut client, _, _| {
        client
            .call("Safeguard_Discover", json!({"search": "users"}))
            .ok();
        client.get("/v4/Me", "").ok();
        // A folder in its place stops even root.
        fs::remove_file(&path).unwrap();
        fs::create_dir(&path).unwrap();
        assert_refused(&vault, &mut client, "DELETE /v4/Users/99", "audit");
        client
            .call(RETRIEVE, password_history())
            .fails_with("rule `audit`");
        assert!(
            vault
                .routes()
                .iter()
                .all(|route| ["GET /v4/Me", "GET /v4/Users/99"].contains(&route.as_str()))
        );
        assert_sent(&vault, &mut client, "GET /v4/Users");
        fs::remove_dir(&path).unwrap();
        assert_sent(&vault, &mut client, "DELETE /v4/Users/99");
    });
    let finished = vault
        .program
        .env(&[(FILE, &vault.program.path("missing/audit"))])
        .run("");
    assert!(
        finished.code == Some(2) && finished.stderr.contains("audit file"),
        "{}",
        finished.stderr
    );
}

#[test]
fn a_lock_that_another_process_holds_stalls_no_read_and_loses_no_line() {
    let vault = Vault::start();
    let path = vault.program.path("audit");
    let mut server = vault.http(&[(FILE, &path)]);
    server.process.await_log("the API catalog is loaded");
    let calls = 4;
    let holder = fs::File::open(&path).unwrap();
    holder.lock_shared().unwrap();
    for _ in 0..calls {
        let mut client = server.client(Era::Modern, &vault.token("admin"));
        client.get("/v4/Me", "").ok();
    }
    assert_eq!(server.fetch("GET", "/healthz", &[], "").status, 200);
    assert_eq!(events(&path), [""; 0]);
    assert!(!server.process.log().contains("the audit file is behind"));
    drop(holder);
    server.process.terminate();
    assert_eq!(server.process.wait(), Some(0));
    assert_eq!(events(&path), vec!["GET Me sent 200"; calls]);
    assert_eq!(verify(&path).code, Some(0));
}

#[cfg(unix)]
#[test]
fn a_fifo_as_the_file_stops_the_start() {
    let vault = Vault::start();
    let path = vault.program.path("audit");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&path)
            .status()
            .unwrap()
            .success()
    );
    let finished = vault.as_user("admin").env(&[(FILE, &path)]).run("");
    assert!(
        finished.code == Some(2) && finished.stderr.contains("must be a regular file"),
        "{}",
        finished.stderr
    );
    assert_eq!(vault.connections(), 0);
}

#[test]
fn an_invented_bearer_cannot_blank_a_route_in_another_callers_line() {
    let vault = Vault::start();
    let path = vault.program.path("audit");
    let server = vault.http(&[
        (FILE, &path),
        ("SALLYPORT_TIMEOUT_SECONDS", "1000"),
        crate::INLINE,
    ]);
    vault.inject(Fault::on("/v4/Me", 1, FaultKind::Hang));
    let mut stranger = server.client(Era::Modern, "/service/core/v4/AssetAccounts/1/Passwords");
    let call =
        json!({"name": "Safeguard_Execute", "arguments": {"method": "GET", "path": "/v4/Me"}});
    let hanging = thread::spawn(move || stranger.post("tools/call", call, &[]));
    eventually("the server holds the invented bearer", || {
        vault.routes() == ["GET /v4/Me"]
    });

    server
        .client(Era::Modern, &vault.token("admin"))
        .call(RETRIEVE, password_history())
        .ok();
    let routes = lines(&path)
        .into_iter()
        .filter(|line| line["tool"] == RETRIEVE)
        .map(|line| line["route"].clone())
        .filter(|route| route != "/service/core/v4/Me");
    assert_eq!(
        routes.collect::<Vec<_>>(),
        ["/service/core/v4/AssetAccounts/1/Passwords"; 3]
    );
    assert!(!hanging.is_finished());
    vault.drop_connections();
    hanging.join().unwrap();
}

#[test]
fn verify_reports_a_torn_line_and_checks_the_rest() {
    let vault = Vault::start();
    let path = vault.program.path("audit");
    let read_once = || {
        let mut client = vault.stdio(Era::Modern, &[(FILE, &path)]);
        client.get("/v4/Me", "").ok();
        client.close();
    };
    read_once();
    let whole = fs::read_to_string(&path).unwrap();
    fs::write(&path, &whole[..whole.len() - 30]).unwrap();
    read_once();
    let mut lines: Vec<_> = fs::read_to_string(&path)
        .unwrap()
        .lines()
        .map(str::to_owned)
        .collect();
    let last = lines.len() - 1;
    lines[last] = lines[last].replace("\"time\":\"2", "\"time\":\"1");
    let report = verify(&vault.program.write("tampered", lines.join("\n"))).stderr;
    for line in [whole.lines().count(), last + 1] {
        assert!(report.contains(&format!("line {line} ")), "{report}");
    }
}

#[test]
fn a_batchs_lines_hold_its_ids_and_name_a_caller_whose_first_call_it_is() {
    let vault = Vault::start();
    let path = vault.program.path("audit");
    let server = vault.http(&[(FILE, &path), ("SALLYPORT_CONFIRM", "none")]);
    let mut client = server.client(Era::Modern, &vault.token("ad\u{202e}min"));
    send(&mut client, "POST /v4/AssetAccounts/BatchDelete [2,4]").ok();
    let sending = lines(&path)
        .into_iter()
        .find(|line| line["decision"] == "sending")
        .unwrap();
    assert_eq!(sending["ids"], json!([2, 4]));
    let caller = sending["caller"].as_str().unwrap();
    assert!(
        caller.starts_with("user:") && !caller.contains('\u{202e}'),
        "{caller}"
    );
}
