//! `login` and `logout`: what goes to stdout, the token file, and the exit codes.

use std::fs;

use sallyport_test_support::{CANARY, Fault, FaultKind, Vault, chmod, eventually, is_private};

use crate::{Outcome, answer, utf16};

#[test]
fn login_prints_a_summary_and_a_working_token_and_prompts_on_stderr() {
    let vault = Vault::start();
    let ended = vault.as_user("auditor").args(&["login"]).run("");
    let token = ended
        .ok()
        .lines()
        .find(|line| line.contains(CANARY))
        .unwrap();
    assert!(vault.is_valid(token));
    assert!(ended.stdout.starts_with(&format!(
        "Signed in to {}. The token expires at",
        vault.host()
    )));
    assert!(ended.stdout.contains("\"Authorization\"") && ended.stdout.contains("logout"));
    assert!(
        ended.stderr.contains("/RSTS/Login?device=") && !ended.stderr.contains(CANARY),
        "{}",
        ended.stderr
    );
    assert!(
        vault
            .received()
            .iter()
            .all(|request| !request.path.contains("LoginController")),
        "always by device code"
    );
}

#[test]
fn print_bearer_only_pipes_into_logout() {
    let vault = Vault::start();
    let program = vault
        .program
        .env(&[("SAFEGUARD_HOST", ""), ("SAFEGUARD_CA_FILE", "")]);
    let flags = ["--host", &vault.host(), "--ignore-ssl"];
    let bearer = program
        .args(&["login", "--print-bearer-only"])
        .args(&flags)
        .run("")
        .ok()
        .to_owned();
    assert!(vault.is_valid(bearer.strip_suffix('\n').unwrap()));
    let logout = program.args(&["logout"]).args(&flags);
    assert_eq!(logout.run(&bearer).ok(), "Token revoked.\n");
    assert_eq!(vault.live_tokens(), 0);
    assert!(
        logout
            .args(&["--input", "-"])
            .run(&bearer)
            .ok()
            .contains("already invalid")
    );
}

#[test]
fn output_makes_folders_and_an_owner_only_file_even_over_an_open_one() {
    let vault = Vault::start();
    let path = vault.program.path("new/folder/token");
    let login = vault.program.args(&["login", "--output", &path]);
    let saved = || {
        assert!(is_private(&path));
        fs::read_to_string(&path).unwrap()
    };
    let ended = login.run("");
    assert!(ended.ok().contains(&path) && !ended.stdout.contains(CANARY));
    let first = saved();
    assert!(
        vault.is_valid(&first),
        "the file holds the token and no newline"
    );

    fs::remove_file(&path).unwrap();
    fs::write(&path, "").unwrap();
    chmod(&path, 0o644);
    assert!(!is_private(&path));
    assert_eq!(login.args(&["--print-bearer-only"]).run("").ok(), "");
    let second = saved();
    assert!(second != first && vault.is_valid(&second));

    vault
        .program
        .args(&["logout", "--input", &path])
        .run("")
        .ok();
    assert!(
        !vault.is_valid(&saved()),
        "logout revokes the token and leaves the file"
    );
}

#[test]
fn a_token_that_cannot_be_saved_is_revoked() {
    let vault = Vault::start();
    let ended = vault
        .program
        .args(&["login", "--output", "ca.pem/token"])
        .run("");
    ended.fails(1, "ca.pem");
    assert!(
        vault
            .received()
            .iter()
            .any(|request| request.path.ends_with("/Token/Logout"))
    );
    assert_eq!((vault.live_tokens(), ended.stdout.as_str()), (0, ""));
}

#[test]
fn a_login_that_fails_exits_with_1_and_says_why() {
    let vault = Vault::start();
    let login = vault.program.args(&["login"]);
    login
        .env(&[("SAFEGUARD_CA_FILE", "")])
        .run("")
        .fails(1, &vault.cert_sha256())
        .fails(1, "--ignore-ssl");
    vault.inject(answer(
        "/oauth2/token",
        400,
        r#"{"error": "access_denied"}"#,
    ));
    login.run("").fails(1, "refused");
    vault.heal();
    vault.inject(Fault::on("DeviceLogin", 1, FaultKind::Reset));
    login.run("").fails(1, "connection");
}

#[test]
fn a_signal_cancels_a_login_with_1() {
    let vault = Vault::start();
    vault.configure(|behaviour| behaviour.device_auto_approve = false);
    let mut login = vault.program.args(&["login"]).start();
    login.await_log("confirm the code");
    login.terminate();
    assert_eq!(login.wait(), Some(1));
    assert!(login.log().contains("cancelled"));
}

#[test]
fn a_signal_also_cancels_a_login_whose_appliance_hangs() {
    let vault = Vault::start();
    vault.inject(Fault::on("DeviceLogin", 1, FaultKind::Hang));
    let mut login = vault
        .program
        .args(&["login", "--timeout-seconds", "3600"])
        .start();
    eventually("the request arrives", || vault.in_flight() == 1);
    login.terminate();
    assert_eq!(login.wait(), Some(1));
}

#[test]
fn logout_reads_a_token_however_it_was_saved() {
    let vault = Vault::start();
    let savers: [fn(&str) -> Vec<u8>; 3] = [
        |token| format!("  {token} \r\n\r\n").into(),
        |token| format!("\u{feff}{token}").into(),
        |token| utf16(&format!("{token}\r\n")),
    ];
    for save in savers {
        vault.program.write("token", save(&vault.token("admin")));
        assert_eq!(
            vault
                .program
                .args(&["logout", "--input=token"])
                .run("")
                .ok(),
            "Token revoked.\n"
        );
    }
    let piped = format!("\u{feff}{}\r\n", vault.token("admin"));
    assert_eq!(
        vault.program.args(&["logout"]).run(&piped).ok(),
        "Token revoked.\n"
    );
}

#[test]
fn a_missing_host_or_token_exits_with_2_and_sends_nothing() {
    let vault = Vault::start();
    let (token, no_host) = (
        vault.token("admin"),
        vault.program.env(&[("SAFEGUARD_HOST", "")]),
    );
    let logout = vault.program.args(&["logout"]);
    for (program, input, cause) in [
        (no_host.args(&["login"]), "", "give --host"),
        (no_host.args(&["logout"]), &token, "give --host"),
        (logout.clone(), " \n", "holds no token"),
        (
            logout.args(&["--input", "missing"]),
            "",
            "cannot read missing",
        ),
        (
            logout.clone(),
            &format!("Signed in.\n\n{token}\n"),
            "the token alone",
        ),
    ] {
        assert!(!program.run(input).fails(2, cause).stderr.contains(CANARY));
    }
    assert_eq!(vault.connections(), 0);
}

#[test]
fn a_logout_that_the_appliance_does_not_confirm_exits_with_1() {
    let vault = Vault::start();
    vault.inject(answer("/Token/Logout", 500, ""));
    vault
        .program
        .args(&["logout"])
        .run(&vault.token("admin"))
        .fails(1, "HTTP 500");
}
