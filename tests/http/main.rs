//! `sallyport safeguard --http` as its clients and its operator see it.
#![cfg(test)]

mod bridge;
mod consent;
mod fairness;
mod limits;
mod operations;
mod other_clients;
mod perimeter;
mod relay;
mod sealed;
mod sign_in;
mod stored;

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use sallyport_test_support::{
    Era, Fault, FaultKind, HttpServer, PATIENCE, Response, Value, Variables, Vault, eventually,
    json,
};

const ERAS: [Era; 2] = [Era::Legacy, Era::Modern];
const JSON: (&str, &str) = ("content-type", "application/json");

/// A server whose catalog has loaded, so that all the appliance receives from here on is the test's doing.
fn ready(vault: &Vault, variables: Variables) -> HttpServer {
    let mut server = vault.http(variables);
    server.process.await_log("the API catalog is loaded");
    vault.clear();
    server
}

/// The parameters of a `tools/call` that reads `path`.
fn reading(path: &str) -> Value {
    json!({"name": "Safeguard_Execute", "arguments": {"method": "GET", "path": path}})
}

fn ask_who(server: &HttpServer, bearer: &str, headers: &[(&str, &str)]) -> Response {
    server
        .client(Era::Modern, bearer)
        .post("tools/call", reading("/v4/Me"), headers)
}

/// The user that the appliance takes this bearer for.
#[track_caller]
fn who(server: &HttpServer, bearer: &str) -> String {
    server.client(Era::Modern, bearer).get("/v4/Me", "").json()["data"]["Name"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// Sends these bytes and leaves the connection open.
fn open(server: &HttpServer, bytes: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(bytes.as_bytes()).unwrap();
    stream
}

/// All that arrives until the server closes the connection.
fn rest(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

/// The head of a POST to `/mcp`, with `more` as its last lines.
fn head(bearer: &str, more: &str) -> String {
    format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\ncontent-type: application/json\r\n\
         authorization: Bearer {bearer}\r\n{more}\r\n\r\n"
    )
}

/// Starts a call that the appliance never answers. It lasts as long as the connection.
fn hanging_call(vault: &Vault, server: &HttpServer, era: Era, bearer: &str) -> TcpStream {
    padded_hanging_call(vault, server, era, bearer, 0)
}

fn padded_hanging_call(
    vault: &Vault,
    server: &HttpServer,
    era: Era,
    bearer: &str,
    padding: usize,
) -> TcpStream {
    vault.inject(Fault::on("/v4/Assets", 1, FaultKind::Hang));
    let (mut parameters, mut headers) = (reading("/v4/Assets"), "");
    if era == Era::Modern {
        parameters["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
        parameters["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
        headers = "mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: Safeguard_Execute\r\n";
    }
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": parameters})
        .to_string();
    let body = body + &" ".repeat(padding);
    let before = vault.in_flight();
    let stream = open(
        server,
        &(head(bearer, &format!("{headers}content-length: {}", body.len())) + &body),
    );
    eventually("the call reaches the appliance", || {
        vault.in_flight() > before
    });
    stream
}

/// Stops the server in good order, and returns its whole log.
fn stop(mut server: HttpServer) -> String {
    server.process.terminate();
    assert_eq!(server.process.wait(), Some(0));
    server.process.log()
}

fn answer(status: u16, body: &str) -> FaultKind {
    FaultKind::Reply {
        status,
        headers: vec![(JSON.0.into(), JSON.1.into())],
        body: body.into(),
    }
}
