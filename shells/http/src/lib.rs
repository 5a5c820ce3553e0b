//! The HTTP shell: listeners, Streamable HTTP at `/mcp`, and client authentication.
//!
//! No request leaves state that a later one needs, so any replica can answer any of them.

mod admission;
mod connection;
mod descriptors;
mod listener;
mod mcp;
mod reply;
mod router;
mod safeguard;
mod safeline;

pub use listener::{Listener, serve_metrics, tls_acceptor};
pub use router::{HttpSettings, Router};
