//! The WIT exports and imports.

pub use bindings::{
    exports::sallyport::core::tools::{Block, Outcome, SecretBlock},
    sallyport::core::{
        catalog, hints, http, log, query,
        types::{Method, Service},
    },
};

use bindings::exports::sallyport::core::tools;

#[allow(unsafe_code, reason = "generated glue for the component ABI")]
mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "toolset" });
    #[cfg(target_family = "wasm")]
    export!(Component);
    pub struct Component;
}

impl tools::Guest for bindings::Component {
    fn describe(settings: String) -> String {
        crate::listing::describe(&serde_json::from_str(&settings).unwrap_or_default())
    }

    fn invoke(call: tools::Call) -> Outcome {
        // The message could quote an argument, so only the place is logged.
        std::panic::set_hook(Box::new(|panic| {
            log::write(log::Level::Error, &format!("panic at {:?}", panic.location()))
        }));
        let context =
            crate::Context { settings: serde_json::from_str(&call.settings).unwrap_or_default(), now_ms: call.now_ms };
        crate::invoke(&call.tool, &call.arguments, &context)
            .unwrap_or_else(|error| Outcome { is_error: true, ..crate::text(error) })
    }

    fn document(name: String) -> Option<String> {
        crate::library::document(&name).map(str::to_owned)
    }
}
