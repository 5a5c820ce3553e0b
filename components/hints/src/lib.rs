//! From an appliance's error to its likely cause and the next call.

mod explain;
mod glue;
mod names;
mod paths;
mod query_hint;
mod query_repair;

pub use names::similar;
