//! OpenAPI files to a compact index, and the questions that the index answers.

mod body_check;
mod describe;
mod example;
mod glue;
mod guidance;
mod index;
mod openapi;
mod ranking;
mod search_index;
mod words;

pub use glue::{Method, Service};
pub use index::Index;
