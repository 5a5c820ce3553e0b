//! Getting, keeping and ending a Safeguard sign-in, and fetching the appliance's OpenAPI files.

mod device;
mod password;
mod rsts;
mod specs;
mod token_store;

pub use device::{DevicePrompt, finish_device, start_device};
pub use password::{Password, sign_in};
pub use rsts::{Rsts, SignInError, pkce_challenge};
pub use specs::{CatalogError, fetch_spec};
pub use token_store::{Progress, TokenStore};
