//! Pure decisions about what may leave for an appliance and what may come back. No I/O.
//!
//! The native host and the edge egress both call [`Policy::admit`] before a request and
//! [`Screen::reply`] after it, so the two enforce the same rules.

mod admit;
mod claims;
mod dialect;
mod headers;
mod mask;
mod path;
mod probe;
#[cfg(test)]
mod properties;
mod render;
mod routes;
mod rules;
mod safeline;
mod scope;
mod screen;
mod scrub;
mod secret;
mod settings;

pub use admit::{Admitted, Decision, Deferred, Policy, Refusal, Request, Unconfirmed};
pub use claims::{claimed_expiry, claimed_subject};
pub use dialect::Dialect;
pub use headers::ReplyHeaders;
pub use mask::MASK;
pub use path::{CanonicalPath, Method, Service};
pub use render::{Content, Rendered, Written, render};
pub use routes::{Effect, Effects, Route, routes};
pub use rules::{RuleError, Rules};
pub use scope::{RETRIEVE_CREDENTIAL, SAFELINE_TOOLS};
pub use screen::{Body, Screen, Screened, location_segments};
pub use scrub::scrub_tokens;
pub use secret::Secret;
pub use settings::{Access, Confirm, Credentials, Guards};
