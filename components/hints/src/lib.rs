//! From an appliance's error to its likely cause and the next call.

mod bindings;
mod component;
mod enum_hint;
mod explain;
mod names;
mod paths;
mod query_hint;
mod query_repair;

pub use component::Component;
pub use names::similar;
