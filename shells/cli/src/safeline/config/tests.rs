//! The config file's rules, on files in a scratch folder.

use std::fs;

use secrecy::ExposeSecret;

use super::*;
use crate::private_file::tests::{scratch, utf16};

const CLEAN: &str = "\
server:
  name: SafeLine
  version: 2.0
  host: 127.0.0.1
  port: 5678
logger: {console: yes}
instances:
  - &first
    id: 123
    display_name: Zürich
    base_url: https://waf.example.test:9443/prefix//
    token_file: a.token
    timeout: 12
";

fn load(saved: impl AsRef<[u8]>, overrides: &Overrides) -> anyhow::Result<Config> {
    let (_root, path) = scratch("config.yaml");
    private_file::write(&path.with_file_name("a.token"), b"canary\n").unwrap();
    private_file::write(&path.with_file_name("two.token"), b"canary\ncanary").unwrap();
    fs::write(&path, saved).unwrap();
    Config::load(&path, overrides)
}

fn loaded(saved: impl AsRef<[u8]>) -> Config {
    let mut config = load(saved, &Overrides::default()).unwrap();
    // Each load has a scratch folder of its own.
    config
        .instances
        .iter_mut()
        .for_each(|instance| instance.token_file = None);
    config
}

fn second(fields: &str) -> String {
    format!("{CLEAN}  - {{<<: *first, {fields}}}\n")
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = loaded(CLEAN);
    let first = &clean.instances[0];
    assert_eq!(
        (clean.version.as_str(), clean.port, clean.log_console),
        ("2.0", 5678, true)
    );
    assert_eq!(
        (
            first.id.as_str(),
            first.token.expose_secret(),
            first.timeout.as_secs()
        ),
        ("123", "canary", 12)
    );
    assert_eq!(
        first.base_url.as_str(),
        "https://waf.example.test:9443/prefix"
    );
    for saved in [
        format!("\u{feff}{CLEAN}").into_bytes(),
        utf16(&CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "  \r\n").into_bytes(),
        CLEAN
            .replace("5678", "\"5678\"")
            .replace("yes", "'True'")
            .into_bytes(),
        CLEAN
            .replace(
                "timeout: 12",
                "timeout: 12.9 # seconds\n    ca_file: \"\"\n    debug: ~",
            )
            .into_bytes(),
        format!("---\n{CLEAN}---\n").into_bytes(),
        CLEAN
            .replace("5678", "!!int 5678")
            .replace("123", "!!str 123")
            .into_bytes(),
    ] {
        assert_eq!(
            format!("{:?}", loaded(&saved)),
            format!("{clean:?}"),
            "{}",
            String::from_utf8_lossy(&saved)
        );
    }
}

#[test]
fn an_error_gives_the_line_and_the_cause_but_no_token() {
    for (text, expected) in [
        (String::new(), "the file is empty"),
        (
            format!("{CLEAN}---\ntools: [get_sites]\n"),
            "a second YAML document",
        ),
        (
            format!("```yaml\n{CLEAN}```\n"),
            "line 1: this is a Markdown fence",
        ),
        ("canary".to_owned(), "line 1: this must be a map"),
        (
            CLEAN.replace("  host", "\thost"),
            "line 4: YAML does not allow a tab",
        ),
        (
            CLEAN.replace("  host", "\u{a0} host"),
            "line 4: the indentation holds",
        ),
        (
            CLEAN.replace("name: S", "name:\u{a0}S"),
            "line 2: a non-breaking space or wide character",
        ),
        (
            CLEAN.replace("port: ", "port："),
            "line 5: a non-breaking space or wide character",
        ),
        (CLEAN.replace("5678", "70000"), "line 5: `port` must be"),
        (
            CLEAN.replace("console: yes", "level: loud"),
            "line 6: `level` must be",
        ),
        (
            CLEAN.replace("logger: {console: yes}\n", ""),
            "`logger` is required",
        ),
        (
            CLEAN.replace("https://", ""),
            "line 11: `base_url` must be the console's address",
        ),
        (
            CLEAN.replace("https://", "https://admin:canary@"),
            "line 11: `base_url` must not hold",
        ),
        (
            CLEAN.replace("prefix//", "?token=canary"),
            "line 11: `base_url` must end",
        ),
        (
            CLEAN.replace("a.token", "canary"),
            "line 12: `token_file` cannot be opened",
        ),
        (CLEAN.replace("a.token", "two.token"), "several lines"),
        (
            CLEAN.replace("token_file: a.token", "token: canary"),
            "line 12: remove `token`",
        ),
        (
            CLEAN.replace("timeout: 12", "timeout: 30s"),
            "line 13: `timeout` must be a whole number",
        ),
        (
            CLEAN.replace("timeout: 12", "timout: 12"),
            "line 13: `timout` is not a key here",
        ),
        (
            CLEAN.replace("timeout: 12", "id: other"),
            "line 13: this key is a duplicate",
        ),
        (
            CLEAN.replace("timeout: 12", "ca_file: a.token"),
            "line 13: `ca_file` holds no certificate",
        ),
        (
            CLEAN.replace("timeout: 12", "cert_sha256: canary"),
            "line 13: `cert_sha256` must be",
        ),
        (
            CLEAN.replace("timeout: 12", "timeout: canary: 1"),
            "line 13: this is not valid YAML",
        ),
        (
            format!("{CLEAN}tools: [get_users]\n"),
            "line 14: `tools` names an unknown tool",
        ),
        (format!("{CLEAN}  - ~\n"), "line 14: "),
        (
            second("id: 123, display_name: B"),
            "line 14: `id` could be taken for the id",
        ),
        (
            second("id: b, display_name: ZÜRICH"),
            "line 14: `display_name` could be taken for the display name",
        ),
        (
            second("id: b, display_name: 123"),
            "line 14: `display_name` could be taken for the id",
        ),
        (
            second("id: zürich, display_name: B"),
            "line 14: `id` could be taken for the display name",
        ),
    ] {
        let error = format!("{:#}", load(&text, &Overrides::default()).unwrap_err());
        assert!(
            error.contains("config.yaml") && error.contains(expected),
            "{expected}: {error}"
        );
        assert!(!error.contains("canary"), "{error}");
    }
}

#[test]
fn merged_keys_yield_to_an_instances_own() {
    let config = loaded(second("id: b, display_name: ' ', timeout: -1"));
    let [first, other] = config.instances.as_slice() else {
        panic!("{config:?}")
    };
    assert_eq!(
        (other.display_name.as_str(), other.timeout.as_secs()),
        ("b", 30)
    );
    assert_eq!(other.base_url, first.base_url);
}

#[test]
fn any_number_of_instances_may_merge_one() {
    let more: String = (0..150)
        .map(|id| format!("  - {{<<: *first, id: w{id}, display_name: ~}}\n"))
        .collect();
    assert_eq!(loaded(CLEAN.to_owned() + &more).instances.len(), 151);
}

#[test]
fn listed_tools_add_to_the_one_that_is_always_there() {
    assert_eq!(loaded(CLEAN).tools, ["get_attack_events"]);
    assert_eq!(
        loaded(format!("{CLEAN}tools: [get_sites, get_sites]")).tools,
        ["get_attack_events", "get_sites"]
    );
}

#[test]
fn variables_replace_the_listeners_address_and_port() {
    for (address, port, expected) in [
        (Some("[::1]"), Some("9000"), Some(("::1", 9000, 0))),
        (None, Some(""), Some(("127.0.0.1", 5678, 0))),
        (None, Some("http"), Some(("127.0.0.1", 5678, 1))),
        (None, Some("0"), None),
        (Some(""), None, None),
    ] {
        let overrides = Overrides {
            address: address.map(str::to_owned),
            port: port.map(str::to_owned),
            ..Overrides::default()
        };
        let config = load(CLEAN, &overrides).ok();
        let found = config
            .as_ref()
            .map(|config| (config.host.as_str(), config.port, config.warnings.len()));
        assert_eq!(found, expected, "{address:?} {port:?}");
    }
}

#[test]
fn a_tls_listener_needs_both_files_from_either_source() {
    let text = CLEAN.replace("  port", "  tls_cert_file: tls.crt\n  port");
    assert!(
        load(&text, &Overrides::default())
            .unwrap_err()
            .to_string()
            .contains("MCP_TLS_KEY")
    );
    let overrides = Overrides {
        tls_cert: Some("".into()),
        tls_key: Some("tls.key".into()),
        ..Overrides::default()
    };
    let (certificate, key) = load(&text, &overrides).unwrap().tls.unwrap();
    assert!(certificate.ends_with("private/tls.crt"), "{certificate:?}");
    assert_eq!(key, Path::new("tls.key"));
}

#[test]
fn a_token_that_the_network_could_read_gets_a_warning() {
    let pinned = format!(
        "insecure_skip_verify: true, cert_sha256: '{}'",
        ["AB"; 32].join(":")
    );
    for (fields, warnings) in [
        ("insecure_skip_verify: false", 0),
        ("insecure_skip_verify: true", 1),
        (pinned.as_str(), 0),
        ("base_url: 'http://waf.example.test'", 1),
        ("base_url: 'http://[::1]:9000'", 0),
    ] {
        assert_eq!(
            loaded(second(&format!("id: b, display_name: B, {fields}")))
                .warnings
                .len(),
            warnings,
            "{fields}"
        );
    }
}
