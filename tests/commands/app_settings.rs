//! `appsettings.json`: which file is read, in which spellings, and what a bad one does.

use sallyport_test_support::{Client, Era, HttpServer, Program, Vault, json};

use crate::{Outcome, utf16};

const FILE: &str = "appsettings.json";
const LIMIT_OF_3: &str = r#"{"Safeguard": {"DefaultLimit": 3}}"#;
const IGNORE_SSL: &str = r#"{"Safeguard": {"IgnoreSsl": true}}"#;

/// The query that a plain list call sent, and the server's log.
fn listing(vault: &Vault, program: &Program) -> (String, String) {
    let mut client = Client::stdio(program, Era::Modern);
    client.get("/v4/Users", "").ok();
    (vault.requests().pop().unwrap().query, client.close())
}

#[test]
fn the_file_is_read_as_dotnet_and_editors_write_it() {
    let vault = Vault::start();
    for saved in [
        LIMIT_OF_3.into(),
        utf16(LIMIT_OF_3),
        "\u{feff}{\r\n  // Ours\r\n  \"safeguard\": {\"defaultlimit\": \" 3\", /* few */},\r\n}\r\n".into(),
        r#"{"Logging": {"LogLevel": {"Default": "Warning"}}, "Safeguard:DefaultLimit": 3.0}"#.into(),
    ] {
        vault.program.write(FILE, &saved);
        let (query, log) = listing(&vault, &vault.as_user("admin"));
        assert!(query == "limit=3" && !log.contains("WARN"), "{}: {query} {log}", String::from_utf8_lossy(&saved));
    }
}

#[test]
fn what_cannot_be_used_falls_back_with_a_warning() {
    let vault = Vault::start();
    for (saved, warning) in [
        (
            r#"{"Safeguard": {"DefaultLimit": "few"}}"#,
            "Safeguard:DefaultLimit is not usable",
        ),
        (
            r#"{"Safeguard": {"DefaultLimit": 0}}"#,
            "Safeguard:DefaultLimit is not usable",
        ),
        (
            r#"{"Safeguard": {"Colour": 3}}"#,
            "colour` is not a setting",
        ),
        (
            r#"{"DefaultLimit": 3}"#,
            "move it into the \"Safeguard\" object",
        ),
        (r#"{"Safeguard": "#, "is not valid JSON"),
    ] {
        vault.program.write(FILE, saved);
        let (query, log) = listing(&vault, &vault.as_user("admin"));
        assert!(
            query == "limit=50" && log.contains(warning),
            "{saved}: {query} {log}"
        );
    }
}

#[test]
fn each_threshold_takes_effect_and_a_variable_beats_the_file() {
    let vault = Vault::start();
    vault.program.write(FILE, LIMIT_OF_3);
    let with = |name, value| vault.as_user("admin").env(&[(name, value)]);
    assert_eq!(
        listing(&vault, &with("Safeguard__DefaultLimit", "2")).0,
        "limit=2"
    );
    assert_eq!(
        listing(&vault, &with("SAFEGUARD__AUTOINJECTLIMIT", "False")).0,
        ""
    );

    let list = |name, value| {
        Client::stdio(&with(name, value), Era::Modern).get("/v4/AuditLog/Logins", "limit=20")
    };
    assert_eq!(
        list("Safeguard__MaxResultsBeforeTruncation", "4").json()["data"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
    assert!(list("Safeguard__MaxResponseChars", "3000").ok().len() <= 3000);
    assert!(list("Safeguard__MaxResponseChars", "").ok().len() > 3000);
}

#[test]
fn a_named_file_must_be_there_and_be_json_but_may_be_empty() {
    let vault = Vault::start();
    let program = vault.program.args(&["--settings-file", "ours.json"]);
    program.run("").fails(2, "cannot read ours.json");
    for (saved, cause) in [
        ("{\n\"Safeguard\": nope}", "line 2"),
        ("[]", "one JSON object"),
    ] {
        program.write("ours.json", saved);
        program.run("").fails(2, "ours.json").fails(2, cause);
    }
    program.write("ours.json", "// Nothing yet\n");
    program.run("").fails(0, "ours.json is empty");
}

#[test]
fn a_file_in_the_agents_project_cannot_turn_tls_off() {
    let vault = Vault::start();
    vault.program.write(FILE, IGNORE_SSL);
    let connect = vault
        .as_user("admin")
        .env(&[("SAFEGUARD_CA_FILE", "")])
        .args(&["call", "Connect"]);
    connect
        .run("")
        .prints(1, "not trusted")
        .fails(1, "SALLYPORT_SETTINGS_FILE");
    let named = connect.env(&[("SALLYPORT_SETTINGS_FILE", FILE)]);
    named
        .env(&[("SAFEGUARD_IGNORE_SSL", "false")])
        .run("")
        .prints(1, "not trusted");
    assert!(vault.received().is_empty());
    named.run("").ok();
}

#[test]
fn over_stdio_the_file_beside_the_binary_wins() {
    let vault = Vault::start();
    let binary = std::fs::canonicalize(vault.program.binary()).unwrap();
    // A hard link needs the binary's own file system.
    let installed = tempfile::tempdir_in(binary.parent().unwrap()).unwrap();
    std::fs::hard_link(binary, installed.path().join("sallyport")).unwrap();
    std::fs::write(installed.path().join(FILE), LIMIT_OF_3).unwrap();
    vault
        .program
        .write(FILE, r#"{"Safeguard": {"DefaultLimit": 9}}"#);
    assert_eq!(
        listing(
            &vault,
            &vault
                .as_user("admin")
                .with_binary(installed.path().join("sallyport"))
        )
        .0,
        "limit=3"
    );
}

#[test]
fn over_http_the_working_folder_gives_urls_and_thresholds() {
    let vault = Vault::start();
    vault.program.write(
        FILE,
        json!({"Urls": "http://127.0.0.1:0", "Safeguard": {"DefaultLimit": 3}}).to_string(),
    );
    let server = HttpServer::start(
        &vault
            .program
            .args(&["--http"])
            .env(&[("ASPNETCORE_URLS", "overruled")]),
    );
    server
        .client(Era::Modern, &vault.token("admin"))
        .get("/v4/Users", "")
        .ok();
    assert_eq!(vault.requests().pop().unwrap().query, "limit=3");
}
