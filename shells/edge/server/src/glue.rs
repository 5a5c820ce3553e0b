//! The WIT imports and the `wasi:http` export.

pub use bindings::{
    Server, baked_index,
    sallyport::{
        core::{indexer, tools},
        edge::{gate, safeline_tools},
    },
};
use wasi::{
    exports::http::incoming_handler::Guest,
    http::types::{IncomingRequest, ResponseOutparam},
};

use crate::wire;

#[allow(unsafe_code, reason = "generated glue for the component ABI")]
mod bindings {
    wit_bindgen::generate!({ path: ["../../../wit", "../wit"], world: "sallyport:edge/server", generate_all });
    #[cfg(target_family = "wasm")]
    wasi::http::proxy::export!(Server with_types_in wasi);
    pub struct Server;
}

impl Guest for Server {
    fn handle(request: IncomingRequest, outlet: ResponseOutparam) {
        let (Ok(response) | Err(response)) = crate::serve(&wire::head(&request), || wire::body(&request));
        wire::respond(outlet, response);
    }
}
