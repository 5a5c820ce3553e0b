//! The policy's decisions, for a small product.

mod admission;
mod defaults;
mod directory;
mod guards;
mod replies;
mod rules;
