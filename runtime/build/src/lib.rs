//! Build-time half of the sandbox: compiles components, strips their WASI imports, precompiles them.
//!
//! Build scripts call this, so that the shipped binary holds machine code and no compiler.

mod compile;
#[cfg(feature = "precompile")]
mod embed;
#[cfg(feature = "precompile")]
#[path = "../../sandbox/src/engine_config.rs"]
mod engine_config;
mod strip_wasi;

pub use compile::{Components, workspace};
#[cfg(feature = "precompile")]
pub use embed::embed;
pub use strip_wasi::{componentize, without_wasi};
