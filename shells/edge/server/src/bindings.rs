//! The `server` world.
#![allow(unsafe_code, reason = "generated glue for the component ABI")]

wit_bindgen::generate!({ path: ["../../../wit", "../wit"], world: "sallyport:edge/server", generate_all });

pub use self::sallyport::{
    core::{indexer, tools},
    edge::{gate, safeline_tools},
};
