//! What a browser meets: the OAuth bridge with its consent page, and the person's page.
//!
//! No request leaves state that a later one needs, so any replica with the same key can answer it.

mod bridge;
mod page;
mod person;

pub use bridge::{Bridge, BridgeSettings, DEFAULT_REDIRECTS, Opened, open_token};
pub use person::{PersonsPage, ReturnBy, sign_in_outcome};
