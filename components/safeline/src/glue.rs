//! The WIT exports and imports.

pub use bindings::{
    Component,
    exports::sallyport::core::tools::{Block, Outcome},
    sallyport::core::{
        http::{Body, Failure, Request, Response},
        types::{Method, Service},
    },
};

use bindings::{
    exports::sallyport::core::tools,
    sallyport::core::{http, log},
};

use crate::console::Console;

#[allow(unsafe_code, reason = "generated glue for the component ABI")]
mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "toolset" });
    #[cfg(target_family = "wasm")]
    export!(Component);
    pub struct Component;
}

impl tools::Guest for Component {
    fn describe(settings: String) -> String {
        log_panics();
        crate::listing::describe(&serde_json::from_str(&settings).unwrap_or_default()).to_string()
    }

    fn invoke(call: tools::Call) -> Outcome {
        log_panics();
        let settings = serde_json::from_str(&call.settings).unwrap_or_default();
        let mut console = Console::new(&http::send, call.now_ms);
        let outcome = crate::invoke(&call.tool, &call.arguments, &settings, &mut console);
        if let Some(complaint) = console.complaint {
            log::write(log::Level::Warn, &complaint);
        }
        outcome
    }

    fn document(_name: String) -> Option<String> {
        None
    }
}

fn log_panics() {
    // The message could quote a record, so only the place is logged.
    std::panic::set_hook(Box::new(|panic| log::write(log::Level::Error, &format!("panic at {:?}", panic.location()))));
}
