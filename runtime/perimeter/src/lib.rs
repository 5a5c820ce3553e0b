//! What every shell that listens checks first: `Host`, `Origin` and the bearer. Also the addresses
//! and variable names that an operator types. No I/O, and no product by name.

mod address;
mod bearer;
mod perimeter;
#[cfg(test)]
mod tests;
mod variables;

pub use address::{appliance_url, authority, is_loopback, web_url};
pub use bearer::{bearer, has_digest};
pub use perimeter::{Denial, Lists, Peer, Perimeter, Socket};
pub use variables::{is_kubernetes_variable, list};
