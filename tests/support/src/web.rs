//! Plain HTTP to a server under test. It follows no redirect and keeps no cookie.

use std::{
    net::TcpListener,
    sync::atomic::{AtomicU32, Ordering},
};

use serde_json::Value;
use ureq::{Agent, http};

use crate::{Client, Era, PATIENCE, Process, Program};

pub struct Response {
    pub status: u16,
    pub headers: http::HeaderMap,
    pub body: String,
}

impl Response {
    /// Empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body)
            .unwrap_or_else(|_| panic!("HTTP {} is not JSON: {}", self.status, self.body))
    }
}

pub(crate) fn agent() -> Agent {
    Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .proxy(None)
        .timeout_global(Some(PATIENCE))
        .build()
        .into()
}

pub(crate) fn send(
    agent: &Agent,
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> Response {
    let request = headers.iter().fold(
        http::Request::builder().method(method).uri(url),
        |request, (name, value)| request.header(*name, *value),
    );
    let sent = if matches!(method, "POST" | "PUT") {
        agent.run(request.body(body).unwrap())
    } else {
        agent.run(request.body(()).unwrap())
    };
    let (head, mut body) = sent
        .unwrap_or_else(|error| panic!("{method} {url}: {error}"))
        .into_parts();
    Response {
        status: head.status.as_u16(),
        headers: head.headers,
        body: body.read_to_string().unwrap(),
    }
}

pub fn fetch(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Response {
    send(&agent(), method, url, headers, body)
}

pub struct HttpServer {
    pub process: Process,
    /// With no path.
    pub url: String,
}

impl HttpServer {
    /// Starts a program that listens, and reads its address from its log.
    pub fn start(program: &Program) -> Self {
        let mut process = program.start();
        let url = process
            .await_log("listening on ")
            .split("/mcp")
            .next()
            .unwrap()
            .to_owned();
        Self { process, url }
    }

    pub fn fetch(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Response {
        fetch(method, &format!("{}{path}", self.url), headers, body)
    }

    /// An empty bearer sends no `Authorization` header.
    pub fn client(&self, era: Era, bearer: &str) -> Client {
        Client::http(&self.url, era, bearer)
    }
}

/// For a server that takes no port 0. It lies below the range that the system hands out, so no other test gets it.
pub fn free_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    let next = || {
        (12_000 + (std::process::id() % 200 * 100 + TRIED.fetch_add(1, Ordering::Relaxed)) % 20_000)
            as u16
    };
    std::iter::repeat_with(next)
        .take(1000)
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .expect("a free port")
}
