//! Simulated Safeguard and SafeLine appliances, served over HTTPS on 127.0.0.1.
//!
//! They follow the vendors' published clients and OpenAPI files, and were never compared with a real appliance.
//! Every secret they hand out contains [`CANARY`], so one substring search finds a leak.

mod control;
mod fault;
mod safeguard;
mod safeline;
mod secrets;
mod server;
mod shared;
mod sign_ins;
mod state;
mod store;
mod tls;
mod tokens;
mod wire;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::Value;

pub use fault::{Fault, FaultKind};
pub use safeline::week::CUSTOMER;
pub use secrets::{CANARY, PASSWORD, SECOND_FACTOR_CODE};
use shared::{Product, Shared};
pub use state::{Behaviour, Received};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A folder with `Core.json`, `Appliance.json` and `Notification.json`, served instead of the built-in files.
    pub specs: Option<PathBuf>,
    /// 0 takes any free port.
    pub port: u16,
}

/// A running appliance. It has its own thread, so a caller that blocks does not stall it, and stops when dropped.
pub struct Simulator {
    shared: Arc<Shared>,
    identity: tls::Identity,
    server: server::Server,
}

impl Simulator {
    pub async fn safeguard(options: Options) -> anyhow::Result<Self> {
        tokio::task::spawn_blocking(move || {
            let specs = safeguard::Specs::load(options.specs.as_deref())?;
            Self::start(
                Shared::new(Product::Safeguard(specs), safeguard::fixture()?),
                options.port,
            )
        })
        .await?
    }

    pub async fn safeline(options: Options) -> anyhow::Result<Self> {
        let product = Product::SafeLine {
            api_token: format!("{CANARY}-{}", tokens::random_hex(16)),
        };
        Self::start(Shared::new(product, safeline::fixture()?), options.port)
    }

    fn start(shared: Shared, port: u16) -> anyhow::Result<Self> {
        let shared = Arc::new(shared);
        let identity = tls::Identity::generate()?;
        let server = server::Server::start(port, identity.config.clone(), shared.clone())?;
        Ok(Self {
            shared,
            identity,
            server,
        })
    }

    /// `127.0.0.1:port`.
    pub fn host(&self) -> String {
        self.server.address.to_string()
    }

    /// The authority that signed this simulator's certificate, and no other's.
    pub fn ca_pem(&self) -> &str {
        &self.identity.ca_pem
    }

    /// The SHA-256 of the server's certificate, in lowercase hex.
    pub fn cert_sha256(&self) -> String {
        self.identity.leaf_sha256.clone()
    }

    /// A new Safeguard token for `user` (an unknown name acts as an administrator), or SafeLine's one API token.
    pub fn token(&self, user: &str) -> String {
        self.shared.token(user)
    }

    pub fn revoke(&self, token: &str) {
        self.shared.state().tokens.revoke(token);
    }

    pub fn is_valid(&self, token: &str) -> bool {
        self.shared.state().tokens.grant(token).is_some()
    }

    /// Tokens that are neither revoked nor expired.
    pub fn live_tokens(&self) -> usize {
        self.shared.state().tokens.live()
    }

    /// The latest 20,000 requests, oldest first, without those to `/control/`.
    pub fn received(&self) -> Vec<Received> {
        self.shared.state().received.iter().cloned().collect()
    }

    /// Forgets what was received.
    pub fn clear(&self) {
        self.shared.state().received.clear();
    }

    pub fn inject(&self, fault: Fault) {
        self.shared.state().faults.push(fault);
    }

    /// Removes the faults that have not been used up.
    pub fn heal(&self) {
        self.shared.state().faults.clear();
    }

    /// Replaces the rows of a path below `/v4`, such as `AuditLog/Logins`, or SafeLine's `events`, `records` or
    /// `sites`. The rows are served exactly as given.
    pub fn seed(&self, collection: &str, rows: Vec<Value>) {
        self.shared
            .state()
            .store
            .set(collection, Value::Array(rows));
    }

    /// Gives a SafeLine console a week of rows in each log, with this many attack records.
    pub fn add_week(&self, seed: u64, records: usize) {
        safeline::week::add(&mut self.shared.state().store, seed, records);
    }

    pub fn rows(&self, collection: &str) -> Vec<Value> {
        self.shared.state().store.rows(collection).to_vec()
    }

    pub fn configure(&self, change: impl FnOnce(&mut Behaviour)) {
        change(&mut self.shared.state().behaviour);
    }

    /// Completes every waiting device sign-in as `admin`.
    pub fn approve_device(&self) {
        self.shared.state().sign_ins.approve_devices();
    }

    /// Closes every open connection, as a restart would. Data and tokens stay.
    pub fn drop_connections(&self) {
        self.shared.hang_up.notify_one();
    }

    /// Connections accepted since the start.
    pub fn connections(&self) -> usize {
        self.shared.connections.load(Ordering::Relaxed)
    }

    /// Requests that have arrived, and were neither answered nor abandoned by the client.
    pub fn in_flight(&self) -> usize {
        self.shared.in_flight.load(Ordering::Relaxed)
    }
}
