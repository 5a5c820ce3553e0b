//! The SafeLine tools. A call is checked, sent, shaped, and then leaves through `exit`, whatever its result.

mod arguments;
mod codes;
mod component;
mod console;
mod exit;
mod fields;
mod listing;
mod normalise;
mod pages;
mod prompts;
mod settings;
mod site;
#[cfg(test)]
mod tests;
mod time;
mod tools;

pub use component::Component;
