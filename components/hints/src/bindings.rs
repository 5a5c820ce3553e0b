//! The WIT exports and imports.

#![allow(unsafe_code, reason = "generated glue for the component ABI")]

pub use self::{
    exports::sallyport::core::hints::{Attempt, Guest, Hint, Rejection},
    sallyport::core::{catalog, types::Method},
};

wit_bindgen::generate!({ path: "../../wit", world: "hints-service" });
