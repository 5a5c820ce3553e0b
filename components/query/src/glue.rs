//! The WIT exports.

#![allow(unsafe_code, reason = "generated glue for the component ABI")]
#![cfg(target_family = "wasm")]

wit_bindgen::generate!({ path: "../../wit", world: "query-service" });
export!(Component);

struct Component;

impl exports::sallyport::core::query::Guest for Component {
    fn check(program: String, variables: Vec<String>) -> Result<(), String> {
        crate::check(&program, &variables)
    }

    fn run(
        program: String,
        input: String,
        variables: Vec<(String, String)>,
        now: u64,
    ) -> Result<String, String> {
        crate::run(&program, input, variables, now)
    }
}
