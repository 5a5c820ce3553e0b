//! The gate at the edge: the only component that can reach the network, and the holder of a call's secrets.
//!
//! It runs the same gate as the native host, on a platform made of `wasi:http`.

mod bindings;
mod component;
#[path = "../../../../runtime/sandbox/src/convert.rs"]
mod convert;
mod exchange;
mod guards;
mod log;
mod platform;

pub use component::Egress;
