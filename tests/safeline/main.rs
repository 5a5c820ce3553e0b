//! `sallyport safeline` as its clients and its operator see it.
#![cfg(test)]

mod audit;
mod auth;
mod check_sites;
mod commands;
mod config;
mod events;
mod failures;
#[cfg(unix)]
mod file_modes;
mod pasted;
mod protocol;
mod search;
mod slips;
mod triage;

use sallyport_test_support::{
    CANARY, Client, Era, Fault, FaultKind, HttpServer, Program, Reply, Response, Simulator, Value,
    Waf, json,
};

const JSON: (&str, &str) = ("content-type", "application/json");
const ALL_TOOLS: &str = "tools: [get_attack_records, get_attack_record, get_sites, get_statistics, search_logs, check_sites]\n";

/// Calls a tool on instance `a`, unless the arguments name another.
fn call(client: &mut Client, tool: &str, mut arguments: Value) -> Reply {
    arguments
        .as_object_mut()
        .unwrap()
        .entry("instance_id")
        .or_insert("a".into());
    client.call(tool, arguments)
}

fn events(client: &mut Client, arguments: Value) -> Reply {
    call(client, "get_attack_events", arguments)
}

/// A stdio server whose config has each of these replacements made once.
fn edited(waf: &Waf, replacements: &[(&str, &str)]) -> Client {
    edit(waf, replacements);
    waf.stdio(Era::Modern)
}

fn edit(waf: &Waf, replacements: &[(&str, &str)]) {
    let config = replacements
        .iter()
        .fold(waf.config.clone(), |config, (from, to)| {
            assert!(config.contains(from), "the config has no `{from}`");
            config.replacen(from, to, 1)
        });
    waf.program.write("config.yaml", config);
}

/// Asserts that the program ends with code 1, saying `words` and no secret.
#[track_caller]
fn refuses(program: &Program, words: &str) {
    let ended = program.run("");
    assert_eq!(
        (ended.code, ended.stdout.as_str()),
        (Some(1), ""),
        "{words}: {}",
        ended.stderr
    );
    assert!(
        ended.stderr.contains(words) && !ended.stderr.contains(CANARY),
        "{words}: {}",
        ended.stderr
    );
}

/// Has the console give this answer to its next request.
fn answer_next(console: &Simulator, status: u16, headers: &[(&str, &str)], body: impl ToString) {
    let headers = headers
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect();
    console.inject(Fault::on(
        "/",
        1,
        FaultKind::Reply {
            status,
            headers,
            body: body.to_string().into(),
        },
    ));
}

/// One request with no `Accept`, no handshake and no protocol header.
fn post(
    server: &HttpServer,
    headers: &[(&str, &str)],
    method: &str,
    parameters: Value,
) -> Response {
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters});
    server.fetch(
        "POST",
        "/mcp",
        &[&[JSON], headers].concat(),
        &message.to_string(),
    )
}

fn notices(result: &Value) -> Vec<&str> {
    result["notices"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|notice| notice["kind"].as_str().unwrap())
        .collect()
}
