//! Connections to an appliance: one fixed origin each, verified TLS, no redirect and no retry.

mod ca_file;
mod diagnosis;
mod origin;
mod proxy;
mod signatures;
mod tls;
mod token;
mod wire_error;

pub use origin::{Network, Origin, OwnReply, OwnRequest};
pub use proxy::Proxy;
pub use tls::{Distrusted, Trust, crypto_provider, parse_fingerprint};
pub use token::Token;
pub use wire_error::WireError;
