//! The `egress` world.
#![allow(unsafe_code, reason = "generated glue for the component ABI")]

wit_bindgen::generate!({ path: ["../../../wit", "../wit"], world: "sallyport:edge/egress", generate_all });

pub use self::{
    exports::sallyport::{
        core::{http, log},
        edge::gate,
    },
    sallyport::core::types,
};
