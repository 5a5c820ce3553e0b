//! The Safeguard tools. They hold no token and see no secret: the host's gate does that.

mod access_request;
mod age;
mod apply;
mod component;
mod context;
mod credential;
mod discover;
mod execute;
mod failure;
mod kinds;
mod library;
mod listing;
mod reference;
mod run;
mod schema;
mod sign_in;
mod target;
mod undo;

pub use component::Component;
