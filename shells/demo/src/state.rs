//! All that a simulated appliance remembers.

use std::collections::{HashMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::fault::Fault;
use crate::sign_ins::SignIns;
use crate::store::Store;
use crate::tokens::Tokens;
use crate::wire::Call;

const RECEIVED_KEPT: usize = 20_000;

/// Switches that take effect with the next request. SafeLine heeds only `latency_ms` and the last.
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
    /// Records that reach SafeLine's attack log after each request for a page of it.
    pub arrivals_per_request: usize,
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
            arrivals_per_request: 0,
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

#[derive(Default)]
pub struct State {
    pub behaviour: Behaviour,
    pub faults: Vec<Fault>,
    pub received: VecDeque<Received>,
    pub sign_ins: SignIns,
    pub store: Store,
    /// By task id: the polls still to come, and whether the task will then have failed.
    pub tasks: HashMap<String, (u32, bool)>,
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
