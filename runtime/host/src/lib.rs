//! The native host: it holds the tokens, interprets no reply, and lets out only what the policy admits.
//!
//! A shell builds one [`Server`] and hands it to rmcp. Each tool call then gets a fresh sandbox
//! instance whose only way out is that call's gate.

mod ask;
mod call;
mod caller;
mod catalog;
mod gate;
mod link;
mod mcp;
mod observe;
mod random;
mod safeguard;
mod sandbox;
mod seal;
mod server;
mod sign_in;
mod upstream;
mod used_once;

pub use caller::Caller;
pub use catalog::{CatalogError, fetch_index};
pub use link::Link;
pub use mcp::Handler;
pub use observe::{Audit, Console, LogSettings, count_refusal, render_metrics, scrub, start_logging, verify_audit};
pub use random::random_text;
pub use safeguard::{Identity, SafeguardSettings};
pub use sandbox::{Limits, Precompiled};
pub use seal::Seal;
pub use server::{SafeLineInstance, Server, ServerSettings};
pub use sign_in::{DevicePrompt, Password, Rsts, SignInError, Token, pkce_challenge};
pub use upstream::{Origin, Trust, WireError, crypto_provider};
pub use used_once::UsedOnce;

/// Seconds since 1970.
pub fn unix_now() -> u64 {
    chrono::Utc::now().timestamp().unsigned_abs()
}

/// No lock here guards a state that a panic could leave half changed, so poison is ignored.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
