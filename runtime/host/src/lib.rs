//! The native host: the MCP handler, and the platform that the gate runs on.
//!
//! A shell builds one [`Server`] and hands it to rmcp. Each tool call then gets a fresh sandbox
//! instance, whose only way out is that call's gate.

mod appliances;
mod asker;
mod call;
mod context;
mod files;
mod imports;
mod journal;

mod mcp;
mod page;
mod platform;
mod progress;
mod safeguard;
mod safeline;
mod server;
mod used_once;

pub use context::CallContext;
pub use journal::JournalFolder;
pub use mcp::Handler;
pub use page::page_gate;
pub use platform::Native;
pub use safeguard::{Identity, SafeguardServer, SafeguardSettings, fetch_index};
pub use safeline::{SafeLineInstance, safeline_server};
pub use server::{LinkState, Server, ServerSettings};
pub use used_once::{Use, UsedOnce};
