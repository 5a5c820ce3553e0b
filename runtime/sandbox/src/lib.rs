//! Runs the components. Every instance has a memory limit and a budget of running time, and no WASI.

mod bindings;
mod budget;
mod code;
pub mod convert;
mod engine_config;
mod engines;
mod heavy;
mod imports;
mod in_place;
mod index;
mod instance;
mod toolset;

pub use bindings::{http, tools, types};
pub use budget::{Limits, Stopped};
pub use code::Precompiled;
pub use imports::Imports;
pub use index::Index;
pub use toolset::Toolset;
