//! What the gate must know of One Identity Safeguard: its routes, each tool's scope, its secrets
//! and its entities. No I/O.

mod certificate;
mod check;
mod checkout;
mod entities;
mod files;
mod login;
mod mask;
mod mask_in_text;
mod names;
mod probe;
mod product;
#[cfg(test)]
mod properties;
mod prose;
mod redirection;
mod reversal;
mod review;
mod routes;
mod scope;
mod screen;
#[cfg(test)]
mod screen_tests;
mod write;

pub use files::{NamedFiles, mask_rows, named_files};
pub use product::{Safeguard, WIRE, parse_rules, tool_settings};
pub use routes::{Row, SERVICES, table};
pub use scope::{APPLY, EXECUTE, RETRIEVE_CREDENTIAL, RUN};
