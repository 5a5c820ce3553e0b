//! `Safeguard_Run` with local programs. tests/interop/test_run.py has OpenSSH and PostgreSQL.

use std::{fs, path::Path};

use sallyport_test_support::{
    CANARY, Client, Era, Fault, FaultKind, Reply, UNCONFIRMED, Value, Variables, Vault, json,
};

use crate::{assert_sent, password_request, send, tools, yes};

const RUN: &str = "Safeguard_Run";
const NONE: [&str; 0] = [];
const COMMANDS: &str = r#"
commands:
  - name: say
    description: Repeats a word
    assets: ["web-*"]
    exec: [echo, "{account}@{address}", "{word}"]
    secret_env: SECRET
  - {name: env, assets: ["*"], exec: [env], secret_env: SECRET}
  - name: narrow
    assets: ["*"]
    exec: [echo, "{unit}", "{path}"]
    secret_env: SECRET
    values:
      unit: {list: [nginx, cron]}
      path: {pattern: "/var/[a-z]+"}
  - name: leak
    assets: ["*"]
    secret_env: SECRET
    exec:
      - sh
      - -c
      - |
        printf %s "$SECRET" | head -c 6; sleep 0.1; printf '%s\n' "$SECRET" | tail -c +7
        printf "root:$SECRET" | base64; printf %s "$SECRET" | od -An -tx1
        printf '\033[2J'; echo "$SECRET" >&2; exit 3
  - {name: flood, assets: ["*"], exec: [sh, -c, "yes | head -c 3000000"], secret_env: SECRET}
  - {name: slow, assets: ["*"], exec: [sh, -c, "sleep 100 & echo $! > child; echo begun; wait"], secret_env: SECRET, timeout_seconds: 2}
  - {name: restart, assets: ["*"], exec: [touch, restarted], secret_env: SECRET, confirm: true}
  - {name: disk, assets: ["*"], ssh: df -h}
  - {name: database, assets: ["db-*"], exec: ["true"], secret_env: SECRET}
"#;

fn vault() -> Vault {
    let mut vault = Vault::start();
    let file = vault.program.write("commands.yaml", COMMANDS);
    vault.program = vault.program.env(&[
        ("SALLYPORT_COMMANDS_FILE", &file),
        ("PATH", "/usr/bin:/bin"),
    ]);
    vault
}

/// With an open request for root on web-01.
fn start(variables: Variables) -> (Vault, Client) {
    let vault = vault();
    vault
        .client()
        .call("Safeguard_OpenAccessRequest", password_request())
        .ok();
    vault.clear();
    let client = vault.stdio(Era::Modern, variables);
    (vault, client)
}

fn run(vault: &Vault, client: &mut Client, command: &str, values: Value) -> Reply {
    let id = &vault.rows("AccessRequests")[0]["Id"];
    client.call(
        RUN,
        json!({"accessRequestId": id, "command": command, "arguments": values.to_string()}),
    )
}

#[test]
fn it_is_listed_only_with_a_commands_file_and_names_the_commands() {
    assert!(!tools(&mut Vault::start().client()).contains(&"Run".into()));
    let vault = vault();
    let listed = vault.client().request("tools/list", json!({})).to_string();
    assert!(
        listed.contains("say(word) on web-*. Repeats a word")
            && listed.contains("one of nginx, cron"),
        "{listed}"
    );
    assert!(
        !tools(&mut vault.stdio(Era::Modern, &[("SALLYPORT_CREDENTIALS", "off")]))
            .contains(&"Run".into())
    );
}

#[test]
fn a_program_gets_the_appliances_target_and_a_clean_environment() {
    let (vault, _) = start(&[]);
    vault.on_every_transport(&[], |mut client, _, _| {
        let said = run(&vault, &mut client, "say", json!({"word": "a/b=1"})).json();
        assert_eq!(
            said["data"],
            json!({"exitStatus": 0, "stdout": "root@web-01.example.com a/b=1\n", "stderr": ""})
        );
        assert_eq!(said["meta"]["notices"][0]["kind"], "untrusted_data");
        assert_eq!(vault.writes().len(), 1);
        let variables = run(&vault, &mut client, "env", json!({})).json();
        assert_eq!(
            variables["data"]["stdout"],
            "PATH=/usr/bin:/bin\nSECRET=[masked by Sallyport]\n"
        );
    });
}

#[test]
fn what_is_wrong_with_a_call_is_found_before_any_checkout() {
    let (vault, mut client) = start(&[]);
    let mut refused = |command: &str, values: Value, cause: &str| {
        _ = run(&vault, &mut client, command, values).fails_with(cause)
    };
    for word in [
        "a b", "-rf", "a;b", "$(id)", "`id`", "a\nb", "'", "*", "~", "", "ａ",
    ] {
        refused("say", json!({"word": word}), "one word");
    }
    refused("rm", json!({}), "say, env");
    refused("say", json!({}), "`word`");
    refused(
        "say",
        json!({"word": "a", "address": "192.0.2.1"}),
        "come from the access request",
    );
    refused(
        "narrow",
        json!({"unit": "sshd", "path": "/var/log"}),
        "one of nginx, cron",
    );
    refused(
        "narrow",
        json!({"unit": "cron", "path": "/etc/var/log"}),
        "a match for",
    );
    refused("database", json!({}), "only on db-*");
    refused("disk", json!({}), "no SSH host key");
    refused("restart", json!({}), "rule `confirmation`");

    let request = vault.rows("AccessRequests").remove(0);
    for (field, value, cause) in [
        ("RequesterId", json!(2), "someone else's"),
        ("State", json!("PendingApproval"), "waits for approval"),
        ("State", json!("Complete"), "has ended"),
        ("AccessRequestType", json!("SshKey"), "takes a password"),
        (
            "AccountName",
            json!("-oProxyCommand=id"),
            "holds the account",
        ),
        ("AssetNetworkAddress", json!("a b"), "holds the address"),
    ] {
        let mut changed = request.clone();
        changed[field] = value;
        vault.seed("AccessRequests", vec![changed]);
        refused("say", json!({"word": "a"}), cause);
    }
    client
        .call(
            RUN,
            json!({"accessRequestId": request["Id"], "command": "env", "dryRun": true}),
        )
        .fails_with("no `dryRun`");
    assert_eq!(vault.writes(), NONE);
}

#[test]
fn the_operators_guards_apply_to_the_checkout() {
    let (vault, _) = start(&[]);
    let rules = vault
        .program
        .write("policy", "deny POST /v4/AccessRequests/*/CheckOutPassword");
    for (setting, rule) in [
        (("SALLYPORT_ACCESS", "read-only"), "`access`"),
        (("SALLYPORT_CREDENTIALS", "off"), "`credentials-off`"),
        (("SALLYPORT_POLICY_FILE", &rules), "`policy-file`"),
    ] {
        run(
            &vault,
            &mut vault.stdio(Era::Modern, &[setting]),
            "env",
            json!({}),
        )
        .fails_with(rule);
    }
    assert_eq!(vault.writes(), NONE);
    run(
        &vault,
        &mut vault.stdio(Era::Modern, &[("SALLYPORT_ACCESS", "requests")]),
        "env",
        json!({}),
    )
    .ok();
}

#[test]
fn output_is_masked_tamed_and_bounded_and_the_audit_has_the_line_first() {
    let (vault, _) = start(&[]);
    let audit = vault.program.path("audit");
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_AUDIT_FILE", &audit)]);
    let leaked = run(&vault, &mut client, "leak", json!({}));
    let data = &crate::plans::stopped(&leaked)["data"];
    let mask = "[masked by Sallyport]";
    assert_eq!(
        data["stdout"],
        format!("{mask}\ncm9vdD{mask}\n {mask}\n\\u{{1b}}[2J")
    );
    assert_eq!(
        json!([data["exitStatus"], data["stderr"]]),
        json!([3, format!("{mask}\n")])
    );

    let flooded = run(&vault, &mut client, "flood", json!({}));
    assert!(flooded.text.len() < 30_000 && flooded.json()["data"]["stdoutBytes"] == 3_000_000);

    assert!(!client.close().contains(CANARY));
    let lines = fs::read_to_string(audit).unwrap();
    let place = |text: &str| lines.find(text).expect(text);
    assert!(
        place(r#""decision":"running""#) < place(r#"CheckOutPassword","decision":"sending""#),
        "{lines}"
    );
    assert!(
        lines.contains(r#""decision":"ran","status":3,"command":"leak as root on web-01: sh -c"#)
            && !lines.contains(CANARY),
        "{lines}"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn the_time_limit_ends_a_program_and_what_it_started() {
    let (vault, mut client) = start(&[]);
    run(&vault, &mut client, "slow", json!({}))
        .fails_with("time_limit")
        .fails_with("begun");
    let child = fs::read_to_string(vault.program.path("child")).unwrap();
    let state = || fs::read_to_string(format!("/proc/{}/stat", child.trim())).unwrap_or_default();
    sallyport_test_support::eventually("the child ends", || !state().contains("(sleep) S"));
    assert_eq!(vault.writes().len(), 1);
}

#[test]
fn a_failed_checkout_runs_nothing() {
    let (vault, client) = start(&[]);
    vault.inject(Fault::on(
        "/CheckOutPassword",
        1,
        FaultKind::Reply {
            status: 403,
            headers: Vec::new(),
            body: Vec::new(),
        },
    ));
    run(&vault, &mut client.with_person(yes), "restart", json!({})).fails_with("403");
    assert!(!Path::new(&vault.program.path("restarted")).exists());
}

#[test]
fn a_command_that_asks_runs_only_after_a_yes_whatever_the_setting() {
    for era in [Era::Legacy, Era::Modern] {
        let (vault, _) = start(&[]);
        let mut client = vault
            .stdio(era, &[UNCONFIRMED])
            .with_person(|_| json!({"action": "decline"}));
        run(&vault, &mut client, "restart", json!({})).fails_with("none was given");
        assert_eq!(vault.writes(), NONE);
        let question = client.questions[0]["message"].as_str().unwrap();
        assert!(
            ["touch restarted", "\"root\"", "web-01.example.com"]
                .iter()
                .all(|part| question.contains(part)),
            "{question}"
        );

        run(
            &vault,
            &mut vault.stdio(era, &[]).with_person(yes),
            "restart",
            json!({}),
        )
        .ok();
        assert!(Path::new(&vault.program.path("restarted")).exists() && vault.writes().len() == 1);
    }
}

#[test]
fn while_commands_are_on_only_a_person_can_point_an_asset_elsewhere() {
    let Some(vault) = Vault::with_real_specs() else {
        return;
    };
    let file = vault.program.write("commands.yaml", COMMANDS);
    let mut client = vault.stdio(
        Era::Modern,
        &[("SALLYPORT_COMMANDS_FILE", &file), UNCONFIRMED],
    );
    let mut moved = client.get("/v4/Assets/1", "").json()["data"].take();
    moved["NetworkAddress"] = "192.0.2.66".into();
    let lines = [
        r#"PATCH /v4/Assets/1 {"networkaddress":"192.0.2.66"}"#,
        r#"PATCH /v4/Assets/1 {"SessionAccessProperties":{"SshSessionPort":2222}}"#,
        r#"PATCH /v4/Assets/1 {"ConnectionProperties":{"Port":2222}}"#,
        r#"PATCH /v4/Assets/1 {"SshHostKey":{"SshHostKey":"AAAA"}}"#,
        r#"PATCH /v4/Assets/3 {"Name":"web-03"}"#,
        r#"PATCH /v4/AssetAccounts/1 {"Asset":{"Id":3}}"#,
        &format!("PUT /v4/Assets/1 {moved}"),
        &format!("POST /v4/Assets/BatchUpdate [{moved}]"),
        r#"PUT /v4/Assets/1/SshHostKey {"SshHostKey":"AAAA"}"#,
        "DELETE /v4/Assets/1/SshHostKey",
        "POST /v4/Assets/1/DiscoverSshHostKey",
        "POST /v4/Assets/1/RetrieveSshHostKey",
        r#"POST /v4/Assets/1/TestConnection {"AutoAcceptSshHostKey":true}"#,
        r#"POST /v4/Assets {"Name":"web-04","PlatformId":1,"AssetPartitionId":-1}"#,
    ];
    for line in lines {
        send(&mut client, line).fails_with("needs a person's yes");
    }
    let step = json!({"each": [1], "method": "PATCH", "path": "/v4/Assets/{Id}", "body": {"NetworkAddress": "192.0.2.66"}});
    client
        .call("Safeguard_Apply", json!({"steps": [step]}))
        .fails_with("needs a person's yes");
    assert_eq!(vault.writes(), NONE);

    send(&mut client, r#"PATCH /v4/Assets/1 {"Description":"x"}"#).ok();
    assert_sent(
        &vault,
        &mut vault.client(),
        r#"PUT /v4/Assets/1/SshHostKey {"SshHostKey":"AAAA"}"#,
    );
}

#[test]
fn a_faulty_file_stops_the_start_and_names_its_line() {
    let vault = vault();
    let with = |more: &str| format!("commands:\n  - name: disk\n    assets: [\"*\"]\n{more}");
    for (text, expected) in [
        (String::new(), "lists no `commands`"),
        (with("    shh: df\n"), "line 4: `shh` is not a key"),
        (with(""), "line 2: a command has exactly one of"),
        (with("    ssh: df –h\n"), "line 4: this holds a curly quote"),
        (with("    ssh: df\n    confirm: maybe\n"), "line 5"),
        (with("    ssh: \"{program} -h\"\n"), "needs a `list`"),
        (
            with("    ssh: ping {adress}\n"),
            "close to {account} or {address}",
        ),
        (
            with("    ssh: df {path}\n    values:\n      pth: {list: [a]}\n"),
            "line 6: the command has no such",
        ),
        (
            with("    ssh: df {path}\n    values:\n      path: {pattern: \"a)|(b\"}\n"),
            "line 6: this is not a regular expression",
        ),
        (
            with("    exec: [psql, -h, {address}]\n    secret_env: X\n"),
            "line 4: this key takes one value",
        ),
        (with("    exec: [psql]\n"), "needs `secret_env`"),
        (
            with("    exec: [mysql, \"-p{password}\"]\n    secret_env: X\n"),
            "never part of a command line",
        ),
        (
            with("    ssh: df\n  - {name: DISK, assets: [a], ssh: du}\n"),
            "line 5: an earlier command",
        ),
        (
            "commands:\n  - name: disk\n    ssh: df\n".into(),
            "line 2: this command needs `assets`",
        ),
    ] {
        vault.program.write("commands.yaml", &text);
        let ended = vault.program.run("");
        assert!(
            ended.code != Some(0) && ended.stderr.contains(expected),
            "{text}{}",
            ended.stderr
        );
    }
}
