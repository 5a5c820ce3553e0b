//! A stateless MCP server on `wasi:http/incoming-handler`, for either product.
//!
//! It reads the platform's variables and checks the caller. It cannot reach the network: the egress component does.

mod admission;
mod bindings;
mod component;
mod instances;
mod message;
mod methods;
mod protocol;
mod settings;
mod toolset;
mod variables;
mod wire;

pub use component::Server;
