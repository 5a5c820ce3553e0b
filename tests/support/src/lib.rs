//! What the black-box tests share: simulated appliances, the built binary as a child process, and an MCP client
//! written apart from the server's library. Everything here panics on a fault, as a test should.

mod appliances;
mod client;
mod process;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
pub mod tls;
mod web;

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

pub use appliances::{Transport, Vault, Waf};
pub use client::{Client, Era, Reply};
pub use process::{Finished, Process, Program};
pub use sallyport_demo::{CANARY, CUSTOMER, Fault, FaultKind, PASSWORD, Received, Simulator};
pub use serde_json::{Value, json};
pub use system::{chmod, is_private};
pub use web::{HttpServer, Response, fetch, free_port};

/// Variables for the binary. An empty value means unset.
pub type Variables<'a> = &'a [(&'a str, &'a str)];

/// Credentials in the result, as safeguard-mcp gives them.
pub const INLINE: (&str, &str) = ("SALLYPORT_CREDENTIALS", "inline");
pub const UNCONFIRMED: (&str, &str) = ("SALLYPORT_CONFIRM", "none");

/// How long a test waits for anything before it calls that a hang. No test measures speed.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A file or folder of the reference data that lies beside the checkout. None, with a word on stderr, if none lies there.
pub fn shared_data(name: &str) -> Option<PathBuf> {
    let path = repository().join("../shared/data").join(name);
    if !path.exists() {
        assert!(
            !repository().join("../shared").exists(),
            "../shared is there, but lacks data/{name}"
        );
        // Written directly, since the test runner hides what a passing test prints.
        let note = format!(
            "skipped {}: it needs ../shared/data/{name}\n",
            std::thread::current().name().unwrap_or("a test")
        );
        std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
    }
    path.exists().then_some(path)
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
