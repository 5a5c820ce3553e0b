//! Connections to an appliance: one fixed origin each, verified TLS, no proxy, no redirect and no retry.

mod address;
mod origin;
mod tls;
mod wire_error;

pub use origin::Origin;
pub(crate) use origin::{Outgoing, Reply};
pub use tls::{Trust, crypto_provider};
pub use wire_error::WireError;
