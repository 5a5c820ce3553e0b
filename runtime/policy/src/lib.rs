//! Pure decisions about what may leave for an appliance. No I/O, and no product by name.
//!
//! A [`Product`] says what a request would do, the operator's [`Guards`] say what may be done,
//! and [`Policy`] puts the two together. Sending is the gate's job.

// The gate's tests share the product of ours, which therefore imports this crate by its name.
#[cfg(test)]
extern crate self as sallyport_policy;

mod ask;
mod claims;
mod density;
mod effects;
mod entities;
mod guards;
mod login;
mod path;
mod policy;
mod product;
mod refusal;
mod reply;
mod request;
mod reversal;
mod rules;
mod scrub;
mod secret;
#[cfg(test)]
mod tests;
mod text;
mod upload;

pub use ask::{ASK, Blank};
pub use claims::{claimed_expiry, claimed_subject};
pub use density::{TOO_DENSE, is_too_dense};
pub use effects::{Effects, Review};
pub use entities::{Change, Entities, Part, Unmasked, Write, WriteKind};
pub use guards::{Access, Confirm, Credentials, Guards, parse_choice};
pub use login::{Login, LoginSecret, Logins};
pub use path::CanonicalPath;
pub use policy::{Admitted, Inspected, Policy};
pub use product::{Actor, Product, Route, Wire};
pub use refusal::{Refusal, Rule};
pub use reply::{Body, Reply, Screened, describe_body};
pub use request::{Method, Request, Target};
pub use reversal::{Bin, Receipt, Reversal};
pub use rules::{Operation, RuleError, Rules, Segment};
pub use scrub::scrub_tokens;
pub use secret::Secret;
pub use text::{MASK, fold, is_invisible, visible};
pub use upload::{Attached, Carriage, Upload};
