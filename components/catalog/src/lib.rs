//! OpenAPI files to a compact index, and the questions that the index answers.

mod bindings;
mod component;
mod describe;
mod example;
mod guidance;
mod index;
mod openapi;
mod openapi_types;
mod ranking;
mod search_index;
mod sentence;
mod terms;
mod words;

pub use bindings::{Method, Service};
pub use index::Index;
