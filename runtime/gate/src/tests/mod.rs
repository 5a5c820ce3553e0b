//! The gate between a small product and an appliance in memory.
//!
//! Each case states how many writes the appliance may receive. Its snapshot holds all that happened, in order.

mod appliance;
mod commands;
mod credentials;
#[path = "../../../policy/src/tests/directory.rs"]
mod directory;
mod edits;
mod journal;
mod outcome;
mod page;
mod parts;
mod plans;
mod questions;
mod sending;
mod shell;
mod summaries;
mod undo;
mod world;
