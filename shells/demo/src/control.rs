//! The simulator's controls as JSON under `/control/`, for scripts in other languages. Any method will do.
//!
//! | Action | Body | Reply |
//! |---|---|---|
//! | `token` | `{user}`, by default `admin`; or `?user=` | `{token}` |
//! | `revoke` | `{token}` | |
//! | `received` | | `[{method, path, query, headers, body}]` |
//! | `inject` | `{path, kind, times?, method?}`; for kind `reply` also `status`, `headers?`, `body?` | |
//! | `seed` | `{collection, rows}` | |
//! | `week` | `{seed, records}`, for SafeLine | |
//! | `rows` | `{collection}`; or `?collection=` | the rows |
//! | `configure` | some fields of `Behaviour` | all of them |
//! | `stats` | | `{connections, in_flight, live_tokens, received}` |
//! | `clear`, `heal`, `approve-device`, `drop-connections` | | |

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use anyhow::{Context, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::fault::{Fault, FaultKind};
use crate::shared::Shared;
use crate::state::Received;
use crate::store::merge;
use crate::wire::{Call, Reply, text};

pub fn answer(shared: &Shared, action: &str, call: &Call) -> Reply {
    match perform(shared, action, call) {
        Ok(outcome) => Reply::json(200, &outcome),
        Err(error) => Reply::json(
            400,
            &json!({"error": format!("/control/{action}: {error:#}")}),
        ),
    }
}

fn perform(shared: &Shared, action: &str, call: &Call) -> anyhow::Result<Value> {
    if action == "token" {
        return Ok(json!({"token": shared.token(call.fields().get("user").unwrap_or("admin"))}));
    }
    let mut state = shared.state();
    match action {
        "received" => return Ok(state.received.iter().map(describe).collect()),
        "rows" => {
            return Ok(json!(
                state.store.rows(
                    call.fields()
                        .get("collection")
                        .context("give a `collection`")?
                )
            ));
        }
        "stats" => {
            return Ok(json!({
                "connections": shared.connections.load(Ordering::Relaxed),
                "in_flight": shared.in_flight.load(Ordering::Relaxed),
                "live_tokens": state.tokens.live(),
                "received": state.received.len(),
            }));
        }
        "configure" => {
            let mut behaviour = serde_json::to_value(&state.behaviour)?;
            merge(
                &mut behaviour,
                Value::Object(serde_json::from_slice(&call.body)?),
            );
            state.behaviour = serde_json::from_value(behaviour.clone())?;
            return Ok(behaviour);
        }
        "seed" => {
            let Seed { collection, rows } = serde_json::from_slice(&call.body)?;
            state.store.set(&collection, Value::Array(rows));
        }
        "week" => {
            let Week { seed, records } = serde_json::from_slice(&call.body)?;
            crate::safeline::week::add(&mut state.store, seed, records);
        }
        "inject" => state
            .faults
            .push(serde_json::from_slice::<Injection>(&call.body)?.into_fault()?),
        "revoke" => state
            .tokens
            .revoke(call.fields().get("token").context("give a `token`")?),
        "clear" => state.received.clear(),
        "heal" => state.faults.clear(),
        "approve-device" => state.sign_ins.approve_devices(),
        "drop-connections" => shared.hang_up.notify_one(),
        _ => bail!(
            "no such action; use token, revoke, received, clear, inject, heal, seed, week, rows, configure, \
             approve-device, drop-connections or stats"
        ),
    }
    Ok(json!({}))
}

fn describe(request: &Received) -> Value {
    let headers: BTreeMap<_, _> = request
        .headers
        .iter()
        .map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())))
        .collect();
    json!({
        "method": request.method,
        "path": request.path,
        "query": request.query,
        "headers": headers,
        "body": request.body,
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Week {
    seed: u64,
    records: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Seed {
    collection: String,
    rows: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Injection {
    path: String,
    kind: String,
    times: Option<usize>,
    method: Option<String>,
    status: Option<u16>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// A string is sent as it is, anything else as JSON.
    #[serde(default)]
    body: Value,
}

impl Injection {
    fn into_fault(self) -> anyhow::Result<Fault> {
        let kind = match self.kind.to_lowercase().replace(['-', '_'], "").as_str() {
            "reply" => FaultKind::Reply {
                status: self.status.context("a reply needs a `status`")?,
                headers: self.headers.into_iter().collect(),
                body: text(&self.body).into_bytes(),
            },
            "hang" => FaultKind::Hang,
            "reset" => FaultKind::Reset,
            "drip" => FaultKind::Drip,
            "stall" => FaultKind::Stall,
            "cutshort" => FaultKind::CutShort,
            "garbage" => FaultKind::Garbage,
            "gzipbomb" => FaultKind::GzipBomb,
            _ => bail!(
                "`kind` must be reply, hang, reset, drip, stall, cut-short, garbage or gzip-bomb"
            ),
        };
        let fault = Fault::on(self.path, self.times.unwrap_or(1), kind);
        Ok(match self.method {
            Some(method) => fault.method(&method),
            None => fault,
        })
    }
}
