//! The gate at the edge: the only component that can reach the network, and the holder of a call's secrets.
//!
//! It asks the same `sallyport-policy` as the native host. What would need a person is refused.

mod call;
mod exchange;
mod glue;
mod guards;
mod log;

pub use glue::Egress;
