//! Getting, keeping and ending a Safeguard sign-in, and fetching the appliance's OpenAPI files.

mod attempt;
mod browser;
mod device;
mod failures;
mod loopback;
mod password;
mod rsts;
mod specs;
mod token_store;

pub use attempt::{Attempt, Interactive};
pub use browser::ReturnTo;
pub use device::start_device;
pub use loopback::{INSTALLED_URN, LISTENER_URN, Loopback};
pub use password::{Password, sign_in};
pub use rsts::{Rsts, SignInError, pkce_challenge};
pub use specs::{CatalogError, fetch_spec};
pub use token_store::{Progress, TokenStore};
