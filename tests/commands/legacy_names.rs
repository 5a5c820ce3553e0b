//! Called by a replaced server's name, the binary takes that server's arguments.

use sallyport_test_support::{Client, Era, HttpServer, Program, Vault, Waf, free_port, json};

use crate::Outcome;

fn called(name: &str) -> Program {
    Program::default().called(name)
}

fn safeguard(name: &str, vault: &Vault) -> Program {
    called(name).env(&[
        ("SAFEGUARD_HOST", &vault.host()),
        ("SAFEGUARD_CERT_SHA256", &vault.cert_sha256()),
    ])
}

#[test]
fn safeguards_names_serve_stdio_with_no_arguments_and_http_in_any_case() {
    let vault = Vault::start();
    for name in ["safeguard-mcp", "SafeguardMcp", "SafeguardMcp.exe"] {
        let program = safeguard(name, &vault);
        Client::stdio(&program, Era::Legacy)
            .get("/v4/Status", "")
            .ok();
        let server = HttpServer::start(&program.args(&["--HTTP", "--Urls=http://127.0.0.1:0"]));
        server
            .client(Era::Legacy, &vault.token("admin"))
            .get("/v4/Me", "")
            .ok();
    }
}

#[test]
fn safeguards_subcommands_and_flags_ignore_case_but_their_values_do_not() {
    let vault = Vault::start();
    let (program, host) = (called("safeguard-mcp"), vault.host());
    program
        .args(&[
            "LOGIN",
            "--Host",
            &host,
            "--IGNORE-SSL",
            "--Output",
            "My Token",
        ])
        .run("")
        .ok();
    assert!(vault.is_valid(&std::fs::read_to_string(program.path("My Token")).unwrap()));
    program
        .args(&[
            "Logout",
            &format!("--HOST={host}"),
            "--ignore-ssl",
            "--Input=My Token",
        ])
        .run("")
        .ok();
    assert_eq!(vault.live_tokens(), 0);
}

#[test]
fn safeguards_help_and_version_answer_to_every_spelling() {
    let program = called("SafeguardMcp");
    for flag in ["-h", "-H", "--help", "--HELP", "-?", "/?"] {
        assert!(
            program.args(&[flag]).run("").ok().contains("--http"),
            "{flag}"
        );
    }
    for flags in [
        &["-v"][..],
        &["--version"],
        &["--Version"],
        &["--http", "--version"],
    ] {
        assert_eq!(
            program.args(flags).run("").ok().trim(),
            env!("CARGO_PKG_VERSION"),
            "{flags:?}"
        );
    }
}

#[test]
fn an_unknown_flag_is_ignored_aloud_unless_it_is_nearly_one_of_ours() {
    let vault = Vault::start();
    let program = safeguard("safeguard-mcp", &vault);
    let ended = program
        .args(&["--environment", "Production", "--verbose", "--mode=x"])
        .run("");
    ended.ok();
    assert_eq!(
        ended.stderr.matches("ignoring the unknown flag").count(),
        3,
        "{}",
        ended.stderr
    );
    program
        .args(&["--acess", "read-only"])
        .run("")
        .fails(2, "--access");
    vault
        .program
        .args(&["--environment", "Production"])
        .run("")
        .fails(2, "--environment");
}

#[test]
fn an_unknown_flag_does_not_swallow_the_subcommand_after_it() {
    let vault = Vault::start();
    let ended = safeguard("safeguard-mcp", &vault)
        .args(&["--verbose", "logout"])
        .run(&vault.token("admin"));
    assert_eq!(ended.ok(), "Token revoked.\n");
}

#[test]
fn bad_http_settings_exit_with_2_under_safeguards_name() {
    let vault = Vault::start();
    let program =
        safeguard("SafeguardMcp", &vault).args(&["--http", "--urls", "http://127.0.0.1:0"]);
    for (name, value) in [
        ("SAFEGUARD_HOST", ""),
        ("SAFEGUARD_USER", "admin"),
        ("MCP_PUBLIC_URL", "mcp.example.com"),
        ("RSTS_CLIENT_ID", "not a uri"),
        ("BRIDGE_AUTH_CODE_TTL_SECONDS", "301"),
        ("BRIDGE_TRUSTED_PROXIES", "10.0.0.0/33"),
    ] {
        assert!(
            program
                .env(&[(name, value)])
                .run("")
                .fails(2, name)
                .stderr
                .starts_with("safeguard-mcp: ")
        );
    }
}

#[test]
fn safelines_names_serve_http_with_gos_flag_spellings() {
    let waf = Waf::start("");
    let config = waf.program.path("config.yaml");
    for (name, flags) in [
        ("mcp-server", vec!["-config", &config]),
        ("mcp-server", vec![&format!("-config={config}")]),
        ("safeline-mcp", vec!["--config", &config]),
        ("safeline-mcp", vec![&format!("--config={config}")]),
    ] {
        let server = HttpServer::start(
            &called(name)
                .args(&flags)
                .env(&[("LISTEN_PORT", &free_port().to_string())]),
        );
        server
            .client(Era::Legacy, "")
            .call("get_attack_events", json!({"instance_id": "a"}))
            .ok();
    }
}

#[test]
fn safelines_auth_works_and_every_failure_exits_with_1() {
    let program = called("mcp-server");
    let ended = program
        .args(&["auth", "init", "-state-file", "state/auth.json"])
        .run("");
    assert!(ended.ok().lines().nth(1).unwrap().starts_with("slmcp_"));
    program.run("").fails(1, "config.yaml");
    for (arguments, cause) in [
        ("stray", "stray"),
        ("auth", "init"),
        ("--unknown", "--unknown"),
    ] {
        program.args(&[arguments]).run("").fails(1, cause);
    }
}
