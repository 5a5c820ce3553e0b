//! Getting, keeping and ending a Safeguard sign-in.

mod custody;
mod device;
mod password;
mod rsts;
mod token;

pub(crate) use custody::{Custody, Progress};
pub use device::DevicePrompt;
pub use password::Password;
pub use rsts::{Rsts, SignInError, pkce_challenge};
pub use token::Token;
