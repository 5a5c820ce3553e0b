//! The person's files. No component reaches one: the host reads and writes them around a call.

mod folder;
pub mod private;
#[cfg(windows)]
mod private_windows;
mod rows;
pub mod text;
pub mod yaml;

pub use folder::Folder;
pub use rows::parse_rows;
