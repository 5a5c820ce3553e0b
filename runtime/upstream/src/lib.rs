//! Connections to an appliance: one fixed origin each, verified TLS, no proxy, no redirect and no retry.

mod origin;
mod tls;
mod token;
mod wire_error;

pub use origin::{Origin, OwnReply, OwnRequest};
pub use tls::{Distrusted, Trust, crypto_provider, parse_fingerprint};
pub use token::Token;
pub use wire_error::WireError;
