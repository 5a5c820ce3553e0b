//! The `catalog-service` world.
#![allow(unsafe_code, reason = "generated glue for the component ABI")]

wit_bindgen::generate!({
    path: "../../wit",
    world: "catalog-service",
    additional_derives: [serde::Serialize, serde::Deserialize],
});

pub use self::{
    exports::sallyport::core::catalog::Upload,
    sallyport::core::types::{Method, Service},
};
