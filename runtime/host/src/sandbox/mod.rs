//! Runs the components. Every instance has a memory limit and a budget of running time, and no WASI.

mod bindings;
mod budget;
mod code;
mod engine_config;
mod index;
mod services;
mod toolset;

pub(crate) use bindings::{http, log, tools, types};
pub use budget::Limits;
pub(crate) use budget::Stopped;
pub use code::Precompiled;
pub(crate) use index::Index;
pub(crate) use toolset::Toolset;
