//! The component's entry points.

use crate::{
    bindings::{Attempt, Guest, Hint, Rejection},
    explain, names,
};

pub struct Component;

impl Guest for Component {
    fn explain(attempt: Attempt, operation: Option<u32>, rejection: Rejection) -> Option<Hint> {
        explain::explain(&attempt, operation, &rejection)
    }

    fn similar(wrong: String, known: Vec<String>) -> Vec<String> {
        names::similar(&wrong, &known)
    }
}

#[cfg(target_family = "wasm")]
#[allow(unsafe_code, reason = "generated glue for the component ABI")]
mod exported {
    use super::Component;
    crate::bindings::export!(Component with_types_in crate::bindings);
}
