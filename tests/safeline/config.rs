//! `config.yaml`, token files and variables, of both generations of v2.

use std::fs;

use sallyport_test_support::{CANARY, Client, Era, HttpServer, Value, Waf, free_port, json, tls};

use crate::{JSON, edit, edited, events, post, refuses};

#[test]
fn a_config_error_stops_the_start_with_its_file_line_and_fix() {
    let waf = Waf::start("");
    let token = format!("token: {CANARY}");
    for (from, to, words) in [
        ("logger: {}\n", "", "line 1: `logger` is required"),
        ("logger: {}", "logger: {}\napi: {}", "line 3: remove `api`"),
        (
            "port: 5678",
            "port: 5678, secret: x",
            "line 1: remove `secret`",
        ),
        ("name: Test WAF", "name: ' '", "line 1: `name` is required"),
        ("version: \"2.0.0\", ", "", "line 1: `version` is required"),
        ("host: 127.0.0.1", "host: ~", "line 1: `host` is required"),
        (
            "port: 5678",
            "port: 0",
            "line 1: `port` must be given, from 1 to 65535",
        ),
        (
            "port: 5678",
            "port: 5678, tls_cert_file: a.pem",
            "line 1: `tls_key_file` or MCP_TLS_KEY",
        ),
        (
            "logger: {}",
            "logger: {level: loud}",
            "line 2: `level` must be",
        ),
        (
            "logger: {}",
            "logger: {colour: true}",
            "line 2: `colour` is not a key here",
        ),
        (
            "instances:\n",
            "instances:\n  - ~\n",
            "line 4: this must be a map",
        ),
        (
            "display_name: Production A",
            "timeout: 30s",
            "line 5: `timeout` must be a whole number",
        ),
        (
            "display_name: Production A",
            "debug: maybe",
            "line 5: `debug` must be true or false",
        ),
        (
            "display_name: Production A",
            "id: again",
            "line 5: this key is a duplicate",
        ),
        ("https://", "ftp://", "line 6: `base_url` must be"),
        (
            "\n    token_file",
            "/?a=b\n    token_file",
            "line 6: `base_url` must end",
        ),
        ("token_file: a.token", &token, "line 7: remove `token`"),
        ("a.token", CANARY, "line 7: `token_file` cannot be opened"),
        ("a.pem", "missing.pem", "line 8: `ca_file` cannot be opened"),
        ("a.pem", "a.token", "line 8: `ca_file` holds no certificate"),
        (
            "id: b",
            "id: ' a '",
            "line 9: `id` could be taken for the id",
        ),
        (
            "Staging B",
            "PRODUCTION a",
            "line 10: `display_name` could be taken for the display name",
        ),
        (
            "Staging B",
            "A",
            "line 10: `display_name` could be taken for the id",
        ),
        (
            "b.pem\n",
            "b.pem\ntools: [get_users]",
            "line 14: `tools` names an unknown tool",
        ),
    ] {
        edit(&waf, &[(from, to)]);
        refuses(
            &waf.program.args(&["--stdio"]),
            &format!("config.yaml, {words}"),
        );
    }
    for (text, words) in [
        ("", "is empty"),
        (
            waf.config.split("  - id").next().unwrap(),
            "at least one item",
        ),
    ] {
        waf.program.write("config.yaml", text);
        refuses(&waf.program.args(&["--stdio"]), words);
    }
    refuses(
        &waf.program.args(&["--config", "absent.yaml"]),
        "cannot read absent.yaml",
    );
}

#[test]
fn a_first_generation_file_works_as_yaml_v3_reads_it_and_warns_of_its_tls() {
    let waf = Waf::start("");
    let config = format!(
        "\u{feff}server: {{name: SafeLine MCP Server, version: 2.0, host: 127.0.0.1, port: 5678}}\r\n\
         logger: {{level: fatal, file_path: \"\", console: yes, caller: off, development: false}}\r\n\
         instances:\r\n\
         - &first {{id: 123, base_url: ' https://{}// ', token_file: ../a.token, timeout: 30.5, debug: true,\r\n    \
           insecure_skip_verify: true, ca_file: ''}}\r\n\
         - {{<<: *first, id: again, display_name: AGAIN, timeout: 0}}\r\n---\r\n",
        waf.a.host()
    );
    fs::create_dir(waf.program.path("etc")).unwrap();
    waf.program.write("etc/v2.yaml", config);
    for flags in [
        &["-config", "etc/v2.yaml"][..],
        &["-config=etc/v2.yaml"],
        &["--config=etc/v2.yaml"],
    ] {
        let mut client = Client::stdio(&waf.program.args(flags).args(&["--stdio"]), Era::Modern);
        for (id, name) in [("123", "123"), ("again", "AGAIN")] {
            let reply = events(&mut client, json!({"instance_id": id}));
            assert_eq!(reply.json()["source"]["display_name"], name);
            assert_eq!(
                reply.result["_meta"]["io.modelcontextprotocol/serverInfo"]["version"],
                "2.0"
            );
        }
        assert_eq!(
            client
                .close()
                .matches("has insecure_skip_verify on")
                .count(),
            2
        );
    }
}

#[test]
fn a_later_generation_file_serves_https_and_a_variable_wins_over_it() {
    let waf = Waf::start("");
    let certificate = tls::write_identity(&waf.program);
    for (files, variables) in [
        (
            "tls_cert_file: tls.crt, tls_key_file: tls.key",
            [("MCP_TLS_CERT", ""), ("MCP_TLS_KEY", "")],
        ),
        (
            "tls_cert_file: absent, tls_key_file: absent",
            [("MCP_TLS_CERT", "tls.crt"), ("MCP_TLS_KEY", "tls.key")],
        ),
    ] {
        edit(&waf, &[("port: 5678", &format!("port: 5678, {files}"))]);
        let server = waf.http(&variables);
        let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).to_string();
        let response = tls::exchange(
            "POST",
            &format!("{}/mcp", server.url),
            &certificate,
            &[JSON],
            &list,
        );
        assert!(response.contains("get_attack_events"), "{response}");
    }
}

#[test]
fn a_token_is_the_same_however_an_editor_saved_it_and_is_read_once() {
    let waf = Waf::start("");
    let token = waf.a.token("admin");
    let utf16 = format!("\u{feff}{token}\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for saved in [
        format!("\u{feff} {token}\u{a0}\r\n\r\n").into_bytes(),
        utf16,
    ] {
        waf.program.write("a.token", saved);
        let mut client = waf.stdio(Era::Modern);
        client.request("tools/list", json!({}));
        waf.program.write("a.token", "changed");
        events(&mut client, json!({})).ok();
    }
}

#[test]
fn listen_variables_replace_the_files_address_and_port() {
    let waf = Waf::start("");
    let (written, given) = (free_port(), free_port().to_string());
    edit(&waf, &[("5678", &written.to_string())]);
    for (variables, expected) in [
        (
            [
                ("LISTEN_ADDRESS", "127.0.0.2"),
                ("LISTEN_PORT", given.as_str()),
            ],
            format!("http://127.0.0.2:{given}"),
        ),
        (
            [("LISTEN_ADDRESS", "127.0.0.1"), ("LISTEN_PORT", "http")],
            format!("http://127.0.0.1:{written}"),
        ),
    ] {
        assert_eq!(
            HttpServer::start(&waf.program.env(&variables)).url,
            expected
        );
    }
    for (name, value) in [
        ("LISTEN_ADDRESS", ""),
        ("LISTEN_PORT", "0"),
        ("LISTEN_PORT", "65536"),
    ] {
        refuses(&waf.program.env(&[(name, value)]), name);
    }
    assert!(waf.a.connections() == 0 && waf.b.connections() == 0);
}

#[test]
fn version_one_and_proxy_variables_are_not_read() {
    let waf = Waf::start("");
    let other = format!("https://{}", waf.b.host());
    let names = [
        "SAFELINE_ADDRESS",
        "SAFELINE_API_TOKEN",
        "SAFELINE_SECRET",
        "HTTP_PROXY",
        "HTTPS_PROXY",
    ];
    let server = waf.http(&names.map(|name| (name, other.as_str())));
    events(&mut server.client(Era::Modern, ""), json!({})).ok();
    assert_eq!(waf.b.connections(), 0);
}

#[test]
fn a_path_in_the_base_url_goes_in_front_of_the_route() {
    let waf = Waf::start("");
    events(
        &mut edited(&waf, &[("\n    token_file", "/waf/\n    token_file")]),
        json!({}),
    )
    .fails_with("base_url");
    assert_eq!(waf.a.received()[0].path, "/waf/api/open/events");
}

#[test]
fn the_log_file_holds_json_lines_and_no_token() {
    let waf = Waf::start("");
    edit(
        &waf,
        &[(
            "logger: {}",
            "logger: {level: debug, file_path: logs/new/server.log}",
        )],
    );
    let mut server = waf.http(&[]);
    post(
        &server,
        &[],
        "tools/call",
        json!({"name": "get_attack_events", "arguments": {"instance_id": "a"}}),
    );
    server.process.terminate();
    assert_eq!(server.process.wait(), Some(0));
    let log = fs::read_to_string(waf.program.path("logs/new/server.log")).unwrap();
    let mut lines = log
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert!(lines.all(|line| {
        ["level", "time", "msg"]
            .iter()
            .all(|key| line[key].is_string())
    }));
    assert!(
        log.contains("get_attack_events") && !log.contains(CANARY),
        "{log}"
    );
}
