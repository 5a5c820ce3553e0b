//! The WIT exports and imports.

pub use bindings::{
    exports::sallyport::core::hints::{Attempt, Hint, Rejection},
    sallyport::core::{catalog, types::Method},
};

#[allow(unsafe_code, reason = "generated glue for the component ABI")]
mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "hints-service" });
    #[cfg(target_family = "wasm")]
    export!(Component);
    pub struct Component;
}

impl bindings::exports::sallyport::core::hints::Guest for bindings::Component {
    fn explain(attempt: Attempt, operation: Option<u32>, rejection: Rejection) -> Option<Hint> {
        crate::explain::explain(&attempt, operation, &rejection)
    }

    fn similar(wrong: String, known: Vec<String>) -> Vec<String> {
        crate::similar(&wrong, &known)
    }
}
