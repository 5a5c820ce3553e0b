//! What the server thread and the owner of a simulator share.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use crate::fault::Fault;
use crate::safeguard::{self, RunningTasks, SignIns, Specs};
use crate::safeline;
use crate::store::Store;
use crate::tokens::Tokens;
use crate::wire::{Call, Reply};

const RECEIVED_KEPT: usize = 20_000;

/// Switches that take effect with the next request. SafeLine heeds only `latency_ms`.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Behaviour {
    /// When off, starting a device sign-in gets the appliance's HTML error page.
    pub device_grant: bool,
    /// A device sign-in succeeds as `admin` at its first poll.
    pub device_auto_approve: bool,
    /// Seconds between polls. An appliance states none, which means 5; so 5 is left out of the reply.
    pub device_interval: u64,
    pub token_lifetime_seconds: u64,
    pub specs_need_token: bool,
    /// A pause before every reply.
    pub latency_ms: u64,
    /// Polls until a task ends. With 0 it has ended in the first reply.
    pub task_polls: u32,
    pub tasks_fail: bool,
    /// Refuses configuration writes, and still serves access requests.
    pub replica: bool,
    /// The password flow also asks for [`crate::SECOND_FACTOR_CODE`].
    pub second_factor: bool,
    /// Answers every operation from its response schema, whatever the ids, and changes nothing.
    pub schema_only: bool,
}

impl Default for Behaviour {
    fn default() -> Self {
        Self {
            device_grant: true,
            device_auto_approve: true,
            device_interval: 1,
            token_lifetime_seconds: 86_400,
            specs_need_token: false,
            latency_ms: 0,
            task_polls: 1,
            tasks_fail: false,
            replica: false,
            second_factor: false,
            schema_only: false,
        }
    }
}

/// One request. `path` and `query` are as sent, still percent-encoded.
#[derive(Clone, Debug)]
pub struct Received {
    pub method: String,
    pub path: String,
    pub query: String,
    pub headers: http::HeaderMap,
    pub body: String,
}

pub enum Product {
    Safeguard(Specs),
    SafeLine { api_token: String },
}

#[derive(Default)]
pub struct State {
    pub behaviour: Behaviour,
    pub faults: Vec<Fault>,
    pub received: VecDeque<Received>,
    pub sign_ins: SignIns,
    pub store: Store,
    pub tasks: RunningTasks,
    pub tokens: Tokens,
}

impl State {
    pub fn record(&mut self, call: &Call) {
        if self.received.len() == RECEIVED_KEPT {
            self.received.pop_front();
        }
        // Parsed values borrow hyper's read buffer; copies let go of it.
        let copies = call.headers.iter().filter_map(|(name, value)| {
            Some((
                name.clone(),
                http::HeaderValue::from_bytes(value.as_bytes()).ok()?,
            ))
        });
        self.received.push_back(Received {
            method: call.method.clone(),
            path: call.path.clone(),
            query: call.query.clone(),
            headers: copies.collect(),
            body: String::from_utf8_lossy(&call.body).into_owned(),
        });
    }
}

pub struct Shared {
    product: Product,
    state: Mutex<State>,
    pub connections: AtomicUsize,
    pub in_flight: AtomicUsize,
    pub hang_up: Notify,
}

impl Shared {
    pub fn new(product: Product, store: Store) -> Self {
        let mut state = State {
            store,
            ..State::default()
        };
        if let Product::SafeLine { api_token } = &product {
            state.tokens.admit(api_token, "admin", i64::MAX);
        }
        Self {
            product,
            state: Mutex::new(state),
            connections: AtomicUsize::new(0),
            in_flight: AtomicUsize::new(0),
            hang_up: Notify::new(),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn token(&self, user: &str) -> String {
        match &self.product {
            Product::SafeLine { api_token } => api_token.clone(),
            Product::Safeguard(_) => {
                let mut state = self.state();
                let lifetime = state.behaviour.token_lifetime_seconds;
                state.tokens.issue(user, lifetime)
            }
        }
    }

    pub fn answer(&self, call: &Call) -> Reply {
        let mut state = self.state();
        match &self.product {
            Product::Safeguard(specs) => safeguard::answer(specs, &mut state, call),
            Product::SafeLine { api_token } => safeline::answer(api_token, &state, call),
        }
    }
}
