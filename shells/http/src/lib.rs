//! The HTTP shell: Streamable HTTP at `/mcp`, client authentication, the OAuth bridge and the pages.
//!
//! No request leaves state that a later one needs, so any replica can answer any of them.

mod admission;
mod bridge;
mod connection;
mod listener;
mod mcp;
mod page;
mod peer;
mod reply;
mod reveal;
mod router;
mod safeguard;
mod safeline;

pub use bridge::{BridgeSettings, DEFAULT_REDIRECTS};
pub use listener::{Listener, serve_metrics, tls_acceptor};
pub use peer::Perimeter;
pub use router::{HttpSettings, Router};
